//! An MCP server's definition, in any client's dialect, and the form of it that is safe to show.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::downstream::Secret;
use crate::redact::looks_generated;
use crate::text;

/// Stands for a value that may be a secret.
pub const WITHHELD: &str = "<withheld>";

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
    /// The folder of the plugin that brings it.
    pub plugin: Option<PathBuf>,
}

impl Server {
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
            passed: [strings(&entry["env_vars"]), table(&entry["env_http_headers"]).into_keys().collect()].concat(),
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
        server.env.extend(strings(&entry["env_vars"]).into_iter().map(|name| (name.clone(), reference(&name))));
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

    /// With every value withheld that is not known to be harmless. A list of what looks secret would miss some.
    pub fn public(&self) -> Self {
        let values = |table: &BTreeMap<String, String>| {
            let shown = |value: &String| {
                if is_reference(value.trim_start_matches("Bearer ")) { value.clone() } else { WITHHELD.into() }
            };
            table.iter().map(|(name, value)| (name.clone(), shown(value))).collect()
        };
        Self {
            command: public_command(&self.command.iter().map(|word| self.in_plugin(word)).collect::<Vec<_>>()),
            env: values(&self.env),
            url: self.url.as_deref().map(public_url),
            headers: values(&self.headers),
            ..self.clone()
        }
    }

    /// `word` with its plugin's folder spelt out, since other clients do not know it.
    fn in_plugin(&self, word: &str) -> String {
        let Some(folder) = &self.plugin else { return word.into() };
        ["${CLAUDE_PLUGIN_ROOT}", "${extensionPath}"]
            .iter()
            .fold(word.into(), |word: String, name| word.replace(name, &folder.to_string_lossy()))
    }

    /// Every value that its card withholds, and `more`, longest first. Shorter ones would also match ordinary words.
    pub fn secrets(&self, more: &[String]) -> Vec<Secret> {
        const SHORTEST: usize = 6;
        let shown = self.address();
        let words =
            self.command.iter().chain(&self.url).chain(self.env.values()).chain(self.headers.values()).chain(more);
        let with_parts = words.flat_map(|word| {
            // A path or a sentence is withheld whole. Its parts are ordinary words.
            let is_divided = word.contains(['=', ':']) || word.starts_with("Bearer ");
            word.split([' ', '=', ':', '/', '@', '?', '&', '#']).filter(move |_| is_divided).chain([word.as_str()])
        });
        let mut secrets: Vec<_> = with_parts
            .filter(|word| word.len() >= SHORTEST && *word != "Bearer" && !shown.contains(word))
            .map(str::to_owned)
            .collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let is_setting =
            |value: &String| self.env.iter().filter(|(_, it)| *it == value).all(|(name, _)| !suggests_a_key(name));
        let is_ordinary = |value: &String| {
            value.bytes().all(|byte| byte.is_ascii_lowercase())
                && self.env.values().any(|it| it == value)
                && is_setting(value)
        };
        secrets.into_iter().map(|value| Secret { is_ordinary: is_ordinary(&value), value }).collect()
    }

    /// The public command line or URL.
    pub fn address(&self) -> String {
        let public = self.public();
        public.url.unwrap_or_else(|| public.command.join(" "))
    }

    pub fn card_body(&self) -> String {
        let transport = match (&self.url, self.is_sse) {
            (None, _) => "stdio",
            (_, true) => "SSE",
            (_, false) => "HTTP",
        };
        let mut body = format!("Runs over {transport}: `{}`\n", self.address());
        for (label, table) in [("Environment", &self.env), ("Headers", &self.headers)] {
            if !table.is_empty() {
                body += &format!("{label}: {}\n", text::line(&text::list(table.keys()), 1000));
            }
        }
        body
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

fn is_reference(value: &str) -> bool {
    variable_name(value).is_some()
}

/// `value` with its variables written as `spelling` writes `NAME`.
pub fn respell_variables(value: &str, spelling: &str) -> String {
    VARIABLE.replace_all(value, spelling.replace('$', "$$").replace("NAME", "${1}${2}")).into_owned()
}

fn public_command(command: &[String]) -> Vec<String> {
    const RUNNERS: &[&str] = &["npx", "uvx", "bunx", "dlx", "pipx", "-m", "--from", "--package"];
    const WORDS: &[&str] = &["run", "serve", "server", "start", "stdio", "exec", "tool", "dlx", "npx", "uvx", "/c"];
    let Some((program, arguments)) = command.split_first() else { return Vec::new() };
    // Some clients take a whole command line as the program.
    let is_line = program.contains(' ') && !std::path::Path::new(program).is_file();
    let mut words: Vec<&str> = if is_line { program.split_whitespace().collect() } else { vec![program] };
    words.extend(arguments.iter().map(String::as_str));

    let mut shown = Vec::new();
    let mut awaits_package = false;
    for (n, word) in words.iter().enumerate() {
        let before = if n == 0 { "" } else { words[n - 1] };
        let is_secret = before.starts_with('-') && suggests_a_key(before);
        let is_name = word.chars().all(|c| c.is_alphanumeric() || "@/\\._-~:+".contains(c)) && !looks_generated(word);
        let is_path = word.starts_with(['/', '~', '.']) || word.get(1..3) == Some(":\\");
        let is_script = [".js", ".mjs", ".ts", ".py", ".sh", ".jar"].iter().any(|ending| word.ends_with(ending));
        let is_package = awaits_package
            || word.starts_with('@') && word.contains('/')
            || (!before.starts_with('-') || ["--rm", "-i", "--init"].contains(&before)) && word.contains("mcp")
            || before == "run";
        shown.push(match word.split_once('=') {
            _ if is_reference(word) || n == 0 && !word.contains('=') => word.to_string(),
            _ if is_secret && !word.starts_with("--") => WITHHELD.into(),
            Some((name, value)) if is_flag(name) || is_variable_name(name) => {
                format!("{name}={}", if is_reference(value) { value } else { WITHHELD })
            }
            None if is_flag(word)
                || WORDS.contains(word)
                || ["-e", "--env"].contains(&before) && is_variable_name(word) =>
            {
                word.to_string()
            }
            _ if word.contains("://") && !word.contains(char::is_whitespace) => public_url(word),
            _ if is_name && (is_path || is_script || is_package) => word.to_string(),
            _ => WITHHELD.into(),
        });
        awaits_package = RUNNERS.contains(&word.rsplit('/').next().unwrap_or(word))
            || awaits_package && ["-y", "--yes", "run"].contains(word);
    }
    shown
}

fn suggests_a_key(name: &str) -> bool {
    const CUES: &[&str] = &["key", "token", "secret", "pass", "auth", "cred", "header", "pat", "pwd"];
    CUES.iter().any(|cue| name.to_lowercase().replace("path", "").contains(cue))
}

fn is_flag(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(name) => name.len() < 40 && name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte)),
        None => word.starts_with('-') && word.len() == 2,
    }
}

fn is_variable_name(word: &str) -> bool {
    word.contains('_') && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
}

/// The scheme and host. Hosted servers put keys in the path as readily as in the query.
fn public_url(url: &str) -> String {
    const SEGMENTS: &[&str] = &["", "mcp", "sse", "api", "v1", "v2", "v3", "stream", "http", "messages"];
    let Some((scheme, rest)) =
        url.split_once("://").filter(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic()))
    else {
        return if is_reference(url) { url.into() } else { WITHHELD.into() };
    };
    let (user, rest) = rest.rsplit_once('@').map_or(("", rest), |(_, rest)| (WITHHELD, rest));
    let (rest, query) = rest.split_once(['?', '#', ';']).map_or((rest, ""), |(rest, _)| (rest, WITHHELD));
    let segments = rest.split('/').enumerate().map(|(n, segment)| {
        let is_host = n == 0 && !url.split('@').next().is_some_and(|head| !user.is_empty() && head.contains('?'));
        match segment {
            host if is_host => host
                .split('.')
                .map(|label| if label.len() >= 16 && looks_generated(label) { WITHHELD } else { label })
                .collect::<Vec<_>>()
                .join("."),
            _ if SEGMENTS.contains(&segment) || is_reference(segment) => segment.into(),
            _ => WITHHELD.into(),
        }
    });
    let (at, mark) = (if user.is_empty() { "" } else { "@" }, if query.is_empty() { "" } else { "?" });
    format!("{scheme}://{user}{at}{}{mark}{query}", segments.collect::<Vec<_>>().join("/"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn address(entry: Value) -> String {
        Server::read(&entry).unwrap().address().replace(WITHHELD, "*")
    }

    #[test]
    fn only_what_is_known_to_be_harmless_is_shown() {
        for (entry, expected) in [
            (json!({"command": "npx", "args": ["-y", "files", "/srv/docs", "plum"]}), "npx -y files /srv/docs *"),
            (json!({"command": ["uvx", "--api-key", "mcp-plum", "--db=plum", "-pplum"]}), "uvx --api-key * --db=* *"),
            (
                json!({"command": "docker", "args": ["run", "-e", "A_KEY=plum", "acme/mcp"]}),
                "docker run -e A_KEY=* acme/mcp",
            ),
            (json!({"command": "A_KEY=plum node s.js --pin plum"}), "A_KEY=* * s.js --pin *"),
            (json!({"command": "sh", "args": ["-c", "run --x plum", "${TOKEN}", "${T:-plum}"]}), "sh -c * ${TOKEN} *"),
            (json!({"command": "pg", "args": ["postgres://u:p/lum@db:5432/plum"]}), "pg postgres://*@db:5432/*"),
            (json!({"url": "https://9fq2xlm7rt4vb8nk3hd6.example.com/mcp"}), "https://*.example.com/mcp"),
            (
                json!({"command": "docker", "args": ["run", "--rm", "mcp/fetch", "-k", "mcp_plum"]}),
                "docker run --rm mcp/fetch -k *",
            ),
            (json!({"url": "https://example.com/s/plum/mcp?k=plum"}), "https://example.com/*/*/mcp?*"),
            (json!({"url": "https://example.com/mcp?k=a@plum"}), "https://*@*"),
        ] {
            assert_eq!(address(entry), expected);
        }
    }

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
