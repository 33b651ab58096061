use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Layout, below, lists};
use crate::catalog::activation::{Registration, Shape};
use crate::catalog::crawl::Crawl;
use crate::catalog::exclusive::OffSwitch;
use crate::catalog::launch::Inheritance;
use crate::catalog::server::{self, Plugin};
use crate::catalog::variables::Syntax;
use crate::catalog::wiring::{HookStyle, Hooks, Instructions, Wiring};
use crate::history::projects::path;
use crate::ids::{Client, Kind, Occasion};
use crate::store::Machine;

pub const LAYOUT: Layout = Layout {
    client: Client::GeminiCli,
    calls_itself: "gemini",
    folders,
    user,
    project,
    registration: Registration {
        file: |_, folder| folder.join("settings.json"),
        key: "mcpServers",
        shape: Shape::Gemini,
        switch_on: "Run `gemini mcp enable` with its name, and take it out of `mcp.excluded`",
    },
    wiring: Wiring {
        programs: &["gemini"],
        instructions: |_, folder| Instructions::Shared(folder.join("GEMINI.md")),
        hooks: Some(Hooks {
            file: "settings.json",
            style: HookStyle::Gemini,
            events: EVENTS,
            edit_tools: "replace|write_file",
        }),
    },
    variables: Syntax::Shell,
    inheritance: Inheritance::AllButSecrets,
    off_switch: OffSwitch::Excluded,
};

/// The variable names the folder's parent.
fn folders(machine: &Machine) -> Vec<PathBuf> {
    below(machine.folders("GEMINI_CLI_HOME", ""), ".gemini")
}

/// Context from `SessionStart` goes in front of the first prompt, and a resumed session then loses that prompt.
const EVENTS: &[(Occasion, &str)] = &[
    (Occasion::SessionStart, "BeforeAgent"),
    (Occasion::Prompt, "BeforeAgent"),
    (Occasion::Edit, "AfterTool"),
    (Occasion::SessionEnd, "SessionEnd"),
];

fn user(crawl: &mut Crawl) {
    for folder in folders(crawl.machine) {
        assets(crawl, &folder);
        crawl.rules(&folder, &["GEMINI.md"]);
    }
    crawl.skills(&crawl.machine.home, &[".agents/skills"]);
}

fn project(crawl: &mut Crawl, top: &Path) {
    assets(crawl, &top.join(".gemini"));
    crawl.skills(top, &[".agents/skills"]);
    crawl.rules(top, &["GEMINI.md"]);
    let enablement = crawl.config(folders(crawl.machine)[0].join(ENABLEMENT));
    for (name, _) in enablement.value.as_object().into_iter().flatten().filter(|(_, it)| !is_enabled(it, top)) {
        crawl.switched_off.push((Client::GeminiCli, format!("plugin:{name}")));
    }
}

fn assets(crawl: &mut Crawl, folder: &Path) {
    let own = folders(crawl.machine).remove(0);
    let settings = crawl.policy(folder.join("settings.json"));
    let switches = crawl.config(own.join("mcp-server-enablement.json"));
    let first = crawl.assets.len();
    crawl.servers(&settings, &settings["mcpServers"], |_, entry, server| {
        server.is_sse |= entry["url"].is_string() && entry["httpUrl"].is_null() && entry["type"].is_null();
    });
    if folders(crawl.machine).iter().any(|users| users == folder) {
        extensions(crawl, folder);
    }
    let (allowed, excluded) = (&settings["mcp"]["allowed"], &settings["mcp"]["excluded"]);
    for server in crawl.assets[first..].iter_mut().filter_map(|asset| asset.server.as_mut()) {
        server.is_off |= lists(excluded, &server.name) || allowed.is_array() && !lists(allowed, &server.name);
        server.is_off |= switches[server.name.to_lowercase()]["enabled"] == false;
        let extension = server.plugin.iter().map(|plugin| &plugin.folder);
        server.variable_files = extension.chain([&own]).map(|folder| folder.join(".env")).collect();
    }
    denials(crawl, folder, &settings["tools"]["exclude"]);
    crawl.skills(folder, &["skills"]);
    crawl.documents(Kind::Agent, folder, &["agents"]);
    crawl.documents(Kind::Command, folder, &["commands"]);
}

const ENABLEMENT: &str = "extensions/extension-enablement.json";

fn extensions(crawl: &mut Crawl, folder: &Path) {
    let enablement = crawl.config(folder.join(ENABLEMENT));
    for installed in crawl.list(&folder.join("extensions")).into_iter().filter(|path| path.is_dir()) {
        let name = installed.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let how = crawl.config(installed.join(".gemini-extension-install.json"));
        let linked = how["source"].as_str().filter(|_| how["type"] == "link").map(PathBuf::from);
        let is_on = is_enabled(&enablement[&name], &crawl.machine.home);
        crawl.plugin(Plugin { name, folder: linked.unwrap_or(installed), data: None }, is_on);
    }
}

/// Each override is a folder, with `!` before it for off and `*` after it for all below. The last that fits counts.
fn is_enabled(extension: &Value, folder: &Path) -> bool {
    let folder = format!("/{}/", path::of(folder).trim_matches('/'));
    let fits = |rule: &str| rule.strip_suffix('*').map_or(rule == folder, |above| folder.starts_with(above));
    let last = server::strings(&extension["overrides"]).into_iter().rfind(|rule| fits(rule.trim_start_matches('!')));
    last.is_none_or(|rule| !rule.starts_with('!'))
}

/// From the settings, and from those of the policies that hold whatever the arguments and the mode.
fn denials(crawl: &mut Crawl, folder: &Path, excluded: &Value) {
    const PLAIN: &[&str] = &["toolName", "mcpName", "decision", "priority", "denyMessage"];
    let files =
        crawl.list(&folder.join("policies")).into_iter().filter(|file| file.extension().is_some_and(|it| it == "toml"));
    let mut policies: Vec<_> =
        files.filter_map(|file| crawl.policy(file).value["rule"].as_array().cloned()).flatten().collect();
    policies.retain(|rule| rule.as_object().is_some_and(|rule| rule.keys().all(|key| PLAIN.contains(&key.as_str()))));
    policies.retain(|rule| rule["decision"] == "deny" || rule["decision"] == "allow");
    policies.sort_by_key(|rule| rule["priority"].as_u64());
    policies.push(json!({ "toolName": excluded, "decision": "deny" }));

    let mut rules = Vec::new();
    for rule in &policies {
        let patterns: Vec<_> = match (rule["mcpName"].as_str(), server::strings(&rule["toolName"])) {
            (Some(server), tools) if tools.is_empty() => vec![format!("{server}_*")],
            (Some(server), tools) => tools.iter().map(|tool| format!("{server}_{tool}")).collect(),
            (None, tools) => tools.iter().filter_map(|tool| Some(tool.strip_prefix("mcp_")?.into())).collect(),
        };
        rules.extend(patterns.into_iter().map(|pattern| (pattern, rule["decision"] == "deny")));
    }
    crawl.deny(rules, "_");
}
