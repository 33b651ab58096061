//! The form of a server's definition that is safe to show.

use super::{Plugin, Server, variable_name};
use crate::downstream::Secret;
use crate::redact::looks_generated;
use crate::text;
use std::collections::BTreeMap;

/// Stands for a value that may be a secret.
pub const WITHHELD: &str = "<withheld>";

impl Server {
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
        let Some(Plugin { folder, .. }) = &self.plugin else { return word.into() };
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

fn is_reference(value: &str) -> bool {
    variable_name(value).is_some()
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

pub fn suggests_a_key(name: &str) -> bool {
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
    let at = if user.is_empty() { "" } else { "@" };
    let mark = if query.is_empty() { "" } else { "?" };
    format!("{scheme}://{user}{at}{}{mark}{query}", segments.collect::<Vec<_>>().join("/"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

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
}
