//! The steps that make a server available in a client.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::Card;
use super::clients::{self, LAYOUTS, Layout};
use super::definition::Definition;
use super::server::{self, Server, WITHHELD};
use super::variables::Syntax;
use crate::ids::Client;
use crate::store::Machine;
use crate::text;

/// How a client is given a server.
pub struct Registration {
    /// For one of its folders.
    pub file: fn(&Machine, &Path) -> PathBuf,
    pub key: &'static str,
    pub shape: Shape,
    pub switch_on: &'static str,
}

/// How a client spells an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// With a `type`.
    Typed,
    /// The same, given to `claude mcp add-json`, since the client keeps its own state in the file.
    ClaudeCommand,
    Toml,
    Gemini,
    Opencode,
    Windsurf,
    Cline,
}

/// The client that gives this name when it connects.
pub fn client_called(name: &str) -> Option<Client> {
    let name = name.to_lowercase();
    LAYOUTS.iter().find(|layout| name.contains(layout.calls_itself)).map(|layout| layout.client)
}

/// For `caller`, or for the two commonest clients if it is not known.
pub fn steps(card: &Card, definitions: &[Definition], caller: Option<Client>, machine: &Machine) -> String {
    let Some(Definition { server, .. }) = definitions.first() else {
        return format!(
            "None of its sources ({}) defines {} here now; `acg sources` names broken files.\n{}",
            text::list(&card.sources),
            card.id,
            card.body
        );
    };
    let for_client = |client: Client| {
        let layout = clients::layout(client);
        let registration = &layout.registration;
        let name = text::line(&server.name, 100);
        match definitions.iter().find(|it| it.clients.contains(&client)).map(|it| &it.server) {
            Some(own) if own.is_parked => {
                format!("acg has switched `{name}` off in {client}. The user can run `acg servers direct {}`.", card.id)
            }
            Some(own) if own.is_off => {
                format!("{client} has `{name}`, switched off. {}, then restart {client}.", registration.switch_on)
            }
            Some(_) => format!(
                "{client} already has `{name}`. Call its tools directly; if they are not listed, restart {client}."
            ),
            None => format!(
                "To add it to {client}, {}\nThen restart {client}.",
                addition(&card.id.name, server, layout, machine)
            ),
        }
    };
    let mut steps = caller
        .map_or(vec![Client::ClaudeCode, Client::Codex], |client| vec![client])
        .into_iter()
        .map(for_client)
        .collect::<Vec<_>>()
        .join("\n\n");
    if let Some(cwd) = server.cwd.as_ref().filter(|_| steps.contains("To add it")) {
        steps += &format!("\nIt has to start in {}: give that as `cwd`.", text::line(cwd, 200));
    }
    if definitions.iter().all(|it| it.is_foreign) && steps.contains("To add it") {
        steps += "\nThis repository defines it, and those steps add it for every project. Ask the user first.";
    }
    if steps.contains(WITHHELD) {
        steps +=
            &format!("\nEach {WITHHELD} may be a secret. The user can copy it from {}.", text::list(&card.sources));
    }
    steps
}

fn addition(name: &str, server: &Server, layout: &Layout, machine: &Machine) -> String {
    let registration = &layout.registration;
    // No client takes other characters in a tool's name.
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let entry = entry(&server.public(), layout);
    let file = machine.tilde(&(registration.file)(machine, &(layout.folders)(machine)[0]));
    let merged = json!({ registration.key: { &name: entry } });
    match registration.shape {
        Shape::ClaudeCommand => {
            format!("run:\nclaude mcp add-json -s user {name} {}", text::shell_word(&entry.to_string()))
        }
        Shape::Toml => format!("append this to {file}:\n{}", toml::to_string(&merged).unwrap_or_default().trim_end()),
        _ => format!("merge this into {file}:\n{merged}"),
    }
}

/// The gateway's entry, which runs `command`.
pub fn own_entry(command: Vec<String>, layout: &Layout) -> Value {
    let mut entry = entry(&Server { command, ..Server::default() }, layout);
    match layout.client {
        // Otherwise the model sees only the tools' names, and has to think of looking them up.
        Client::ClaudeCode => entry["alwaysLoad"] = true.into(),
        Client::CopilotCli => entry["tools"] = json!(["*"]),
        _ => {}
    }
    entry
}

/// The `acg` that an entry runs, if it is the gateway's.
pub fn gateway_program(entry: &Value) -> Option<PathBuf> {
    Server::read(entry).ok()?.gateway_program().map(PathBuf::from)
}

fn entry(server: &Server, layout: &Layout) -> Value {
    let registration = &layout.registration;
    let spelling = match (layout.variables, registration.shape) {
        (Syntax::None, Shape::Plain) => "<the value of NAME>",
        (syntax, _) => syntax.spelling(),
    };
    let spell = |value: &String| server::respell_variables(value, spelling);
    let table = |table: &BTreeMap<String, String>| -> Map<_, _> {
        table.iter().map(|(key, value)| (key.clone(), spell(value).into())).collect()
    };
    let command: Vec<_> = server.command.iter().map(spell).collect();
    let (env, headers) = (table(&server.env), table(&server.headers));
    let remote = if server.is_sse { "sse" } else { "http" };
    let mut entry = match (server.url.as_ref().map(spell), registration.shape) {
        (None, Shape::Opencode) => json!({ "type": "local", "command": command, "environment": env }),
        (None, Shape::Typed | Shape::ClaudeCommand) => {
            json!({ "type": "stdio", "command": command[0], "args": command[1..], "env": env })
        }
        (None, Shape::Toml) => {
            // Codex expands nothing, and passes on the variables that it is told to.
            let (passed, fixed): (Map<_, _>, _) =
                env.into_iter().partition(|(name, value)| *value == format!("${{{name}}}"));
            let passed: Vec<_> = passed.keys().collect();
            json!({ "command": command[0], "args": command[1..], "env_vars": passed, "env": fixed })
        }
        (None, _) => json!({ "command": command[0], "args": command[1..], "env": env }),
        (Some(url), Shape::Plain) => json!({ "url": url, "headers": headers }),
        (Some(url), Shape::Typed | Shape::ClaudeCommand) => json!({ "type": remote, "url": url, "headers": headers }),
        (Some(url), Shape::Toml) => {
            let mut entry = json!({ "url": url });
            for (header, value) in &server.headers {
                match (server::variable_name(value), value.strip_prefix("Bearer ").and_then(server::variable_name)) {
                    (Some(name), _) => entry["env_http_headers"][header] = name.into(),
                    (_, Some(name)) => entry["bearer_token_env_var"] = name.into(),
                    _ => entry["http_headers"][header] = value.as_str().into(),
                }
            }
            entry
        }
        (Some(url), Shape::Gemini) => json!({ if server.is_sse { "url" } else { "httpUrl" }: url, "headers": headers }),
        (Some(url), Shape::Opencode) => json!({ "type": "remote", "url": url, "headers": headers }),
        (Some(url), Shape::Windsurf) => json!({ "serverUrl": url, "headers": headers }),
        (Some(url), Shape::Cline) => {
            json!({ "type": remote.replace("http", "streamableHttp"), "url": url, "headers": headers })
        }
    };
    if let Some(fields) = entry.as_object_mut() {
        fields.retain(|_, value| *value != json!({}) && *value != json!([]));
    }
    entry
}
