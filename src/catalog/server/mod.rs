//! An MCP server's definition, in any client's dialect.

mod public;

pub use public::{WITHHELD, suggests_a_key};

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// A variable, as any client writes one.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$?\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)\}|\$([A-Za-z_][A-Za-z0-9_]*)").expect("a constant")
});

/// As its file has it: secrets included, variables not expanded. It is never stored.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Server {
    /// Its key in that file.
    pub name: String,
    /// The program and its arguments. Empty for a remote server.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// It speaks HTTP+SSE, not streamable HTTP.
    pub is_sse: bool,
    /// Its client has it switched off.
    pub is_off: bool,
    /// A repository has switched it on, though it is defined elsewhere.
    pub is_foreign: bool,
    /// It was `--exclusive` that moved it out of the client's sight.
    pub is_parked: bool,
    pub description: Option<String>,
    pub cwd: Option<String>,
    pub env_file: Option<String>,
    /// The variables and headers that only pass on one of the environment, whatever the client's syntax.
    pub passed: Vec<String>,
    /// The tools that its client allows, if it lists them, and those that it excludes.
    pub only: Option<Vec<String>>,
    pub never: Vec<String>,
    /// Files whose variables its client knows, besides the environment's.
    pub variable_files: Vec<PathBuf>,
    pub plugin: Option<Plugin>,
}

/// The plugin or extension that brings a server.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
    /// Where Claude Code has it keep what outlasts an update.
    pub data: Option<PathBuf>,
}

impl Server {
    /// The word that names `acg`, if it is the gateway itself. A shell may be given the whole line as one argument.
    pub fn gateway_program(&self) -> Option<&str> {
        let is_acg = |word: &&str| Path::new(word).file_stem().is_some_and(|name| name == "acg");
        let mut words = self.command.iter().flat_map(|word| {
            let is_whole = is_acg(&word.as_str());
            word.split(move |c: char| c.is_whitespace() && !is_whole)
        });
        words.find(is_acg).filter(|_| words.any(|word| word == "mcp"))
    }

    /// The names by which it can be switched off: its own, and in a plugin that one's too.
    pub fn switches(&self) -> Vec<String> {
        let plugin = self.plugin.iter().map(|plugin| format!("plugin:{}", plugin.name));
        plugin.flat_map(|plugin| [format!("{plugin}:{}", self.name), plugin]).chain([self.name.clone()]).collect()
    }

    /// The dialects differ in spelling and never in meaning, so one reading takes them all.
    pub fn read(entry: &Value) -> Result<Self, &'static str> {
        if !entry.is_object() {
            return Err("its entry is not a mapping");
        }
        // Cline may nest under `transport`, and older Zed under `command`.
        let inner =
            [&entry["transport"], &entry["command"]].into_iter().find(|inner| inner.is_object()).unwrap_or(entry);
        let first =
            |keys: &[&str]| keys.iter().map(|key| &inner[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null);
        let listed = entry["env_vars"].as_array().into_iter().flatten();
        let passed: Vec<_> = listed.filter_map(|variable| scalar(variable.get("name").unwrap_or(variable))).collect();
        let mut server = Self {
            command: [strings(first(&["command", "path"])), strings(&inner["args"])].concat(),
            env: table(first(&["env", "environment"])),
            url: first(&["httpUrl", "url", "serverUrl"]).as_str().map(str::to_owned),
            headers: table(first(&["headers", "http_headers"])),
            is_sse: inner["type"] == "sse",
            is_off: entry["enabled"] == false || entry["disabled"] == true,
            description: entry["description"].as_str().map(str::to_owned),
            cwd: inner["cwd"].as_str().map(str::to_owned),
            env_file: inner["envFile"].as_str().map(str::to_owned),
            passed: [passed.clone(), table(&entry["env_http_headers"]).into_keys().collect()].concat(),
            only: ["enabled_tools", "includeTools", "tools"]
                .iter()
                .map(|key| &entry[key])
                .find(|it| it.is_array())
                .map(strings),
            never: ["disabled_tools", "excludeTools", "disabledTools"]
                .iter()
                .flat_map(|key| strings(&entry[key]))
                .collect(),
            ..Self::default()
        };
        // Codex names variables where the others write them in.
        let reference = |name: &str| format!("${{{name}}}");
        server.env.extend(passed.into_iter().map(|name| (name.clone(), reference(&name))));
        server
            .headers
            .extend(table(&entry["env_http_headers"]).into_iter().map(|(header, name)| (header, reference(&name))));
        if let Some(name) = entry["bearer_token_env_var"].as_str() {
            server.passed.push("Authorization".into());
            server.headers.insert("Authorization".into(), format!("Bearer {}", reference(name)));
        }
        if first(&["command", "path"]).is_null() {
            server.command.clear();
        }
        if server.command.is_empty() && server.url.is_none() {
            return Err("it has neither a command nor a URL");
        }
        Ok(server)
    }

    /// Equal for one server in two clients, though their keys and their spelling of variables differ.
    pub fn identity(&self) -> String {
        let words = self.url.iter().map(|url| url.trim_end_matches('/')).chain(self.command.iter().map(String::as_str));
        respell_variables(&words.collect::<Vec<_>>().join(" "), "$NAME")
    }
}

pub fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(scalar).collect(),
        one => scalar(one).into_iter().collect(),
    }
}

fn table(value: &Value) -> BTreeMap<String, String> {
    let entries = value.as_object().into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name.clone(), scalar(value)?))).collect()
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The name of the variable that is all of `value`. A bare `$word` is not taken for one: it may as well be a password.
pub fn variable_name(value: &str) -> Option<&str> {
    Some(VARIABLE.captures(value).filter(|found| found.get_match().len() == value.len())?.get(1)?.as_str())
}

/// `value` with its variables written as `spelling` writes `NAME`.
pub fn respell_variables(value: &str, spelling: &str) -> String {
    VARIABLE.replace_all(value, spelling.replace('$', "$$").replace("NAME", "${1}${2}")).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_server_has_one_identity_in_every_dialect() {
        let identity = |entry| Server::read(&entry).unwrap().identity();
        let claude = identity(json!({"command": "npx", "args": ["db", "${URL}"], "env": {"K": "1"}}));
        assert_eq!(claude, identity(json!({"type": "local", "command": ["npx", "db", "{env:URL}"]})));
        assert_eq!(claude, identity(json!({"command": {"path": "npx", "args": ["db", "${env:URL}"]}})));
        assert_eq!(claude, identity(json!({"transport": {"command": "npx", "args": ["db", "$URL"]}})));
        assert_ne!(claude, identity(json!({"command": "npx", "args": ["db", "${OTHER}"]})));
    }
}
