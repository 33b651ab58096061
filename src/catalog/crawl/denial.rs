//! Clients' rules against tools, which stand apart from the servers that they are about.

use super::Crawl;
use crate::catalog::server::Server;
use crate::downstream::Ban;

/// Its patterns are a server's name, a separator and a tool's name, with `*` for any part.
pub struct Denial {
    pattern: String,
    exceptions: Vec<String>,
    separator: &'static str,
}

impl Crawl<'_> {
    /// Each rule is a pattern and whether it denies. Of those that fit a tool, the last counts.
    pub fn deny(&mut self, rules: Vec<(String, bool)>, separator: &'static str) {
        for (n, (pattern, _)) in rules.iter().enumerate().filter(|(_, (_, denies))| *denies) {
            let exceptions = rules[n..].iter().filter(|(_, denies)| !denies).map(|(pattern, _)| pattern.clone());
            self.denials.push(Denial { pattern: pattern.clone(), exceptions: exceptions.collect(), separator });
        }
    }
}

impl Denial {
    /// What it denies of this server's tools, if anything.
    pub fn of(&self, server: &Server) -> Option<Ban> {
        // Claude Code puts a plugin's name before those of its servers.
        let in_plugin = server.plugin.as_ref().map(|plugin| format!("plugin_{}_{}", plugin.name, server.name));
        [server.name.clone()].into_iter().chain(in_plugin).find_map(|name| {
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
            let but = self.exceptions.iter().filter_map(|pattern| self.tools(pattern, &name)).collect();
            // `db_*` may mean the server `db_prod` too. That is reason enough to deny, and not to allow.
            let may_be_whole = self.pattern.strip_suffix('*').is_some_and(|start| name.starts_with(start));
            Some(Ban { tools: self.tools(&self.pattern, &name).or(may_be_whole.then(|| "*".into()))?, but })
        })
    }

    fn tools(&self, pattern: &str, server: &str) -> Option<String> {
        let after = |start: &str| pattern.strip_prefix(&format!("{start}{}", self.separator));
        after(server).or([server, "*"].contains(&pattern).then_some("*")).or(after("*")).map(str::to_owned)
    }
}
