//! Clients' configuration files, and the servers in them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Asset, Crawl};
use crate::catalog::exclusive::PARKED;
use crate::catalog::server::Server;
use crate::catalog::tool_cards::UNDESCRIBED;
use crate::ids::Kind;
use crate::store::file;
use crate::text;

/// A parsed file. One that is missing or broken reads as null, so a crawler needs no checks of its own.
pub struct Config {
    pub path: PathBuf,
    pub value: Value,
    text: String,
}

impl<I: serde_json::value::Index> std::ops::Index<I> for Config {
    type Output = Value;

    fn index(&self, key: I) -> &Value {
        &self.value[key]
    }
}

impl Config {
    /// The first line that names `key`.
    fn line_of(&self, key: &str) -> usize {
        let spellings = [format!("\"{key}\""), format!(".{key}]"), format!(" {key}:"), key.into()];
        spellings
            .iter()
            .find_map(|key| self.text.lines().position(|line| line.contains(key)))
            .map_or(1, |line| line + 1)
    }
}

impl Crawl<'_> {
    /// A configuration file that can deny tools.
    pub fn policy(&mut self, path: PathBuf) -> Config {
        self.policy_files.push(path.clone());
        self.config(path)
    }

    /// The servers that `--exclusive` moved out of `key`.
    pub(super) fn parked(&mut self, config: &Config, key: &str) {
        self.servers(config, &config[format!("{key}{PARKED}")], |_, _, server| {
            (server.is_off, server.is_parked) = (true, true)
        });
    }

    /// JSON, with the comments and trailing commas that some clients allow, or TOML, by the file's ending.
    pub fn config(&mut self, path: impl Into<PathBuf>) -> Config {
        let path = path.into();
        let Some(text) = self.text(&path, file::CONFIGURATION) else {
            return Config { path, value: Value::Null, text: String::new() };
        };
        // The messages are the parsers' short ones: the long ones quote the line, which may hold a secret.
        let parsed = if path.extension().is_some_and(|ending| ending == "toml") {
            let line = |error: &toml::de::Error| text::line_number(&text, error.span().unwrap_or_default().start);
            let table = toml::from_str::<Value>(&text).map_err(|error| (line(&error), error.message().to_owned()));
            table.map(|table| if table.as_object().is_some_and(|table| table.is_empty()) { Value::Null } else { table })
        } else {
            let parsed = jsonc_parser::parse_to_serde_value::<Value>(&text, &Default::default());
            parsed.map_err(|error| (error.line_display(), error.kind().to_string()))
        };
        let value = match parsed {
            Ok(value @ Value::Object(_)) => Ok(value),
            Ok(Value::Null) => Err((1, "the file is empty, or all comments".into())),
            Ok(_) => Err((1, "the file does not hold a mapping".into())),
            Err(fault) => Err(fault),
        };
        let value = value.map_err(|(line, cause)| self.fault(&path, line, cause)).unwrap_or_default();
        Config { path, value, text }
    }

    /// The servers under `key` in the file at `path`.
    pub fn servers_in(&mut self, path: impl Into<PathBuf>, key: &str) {
        let config = self.config(path);
        self.servers(&config, &config[key], |_, _, _| {});
        self.parked(&config, key);
    }

    /// The servers in `entries`, a part of `config`. `adjust` applies what the client says of one elsewhere.
    pub fn servers(&mut self, config: &Config, entries: &Value, adjust: impl Fn(&str, &Value, &mut Server)) {
        if !entries.is_null() && !entries.is_object() {
            return self.fault(
                &config.path,
                config.line_of("ervers"),
                "its servers are not a mapping of names to entries",
            );
        }
        for (name, entry) in entries.as_object().into_iter().flatten() {
            match Server::read(entry) {
                Ok(mut server) => {
                    adjust(name, entry, &mut server);
                    self.server(name, server, &config.path);
                }
                // It only adjusts a server that an extension or another file defines.
                Err(_)
                    if entry.as_object().is_some_and(|entry| {
                        entry.keys().all(|key| OVERRIDES.contains(&key.as_str())) && !entry.is_empty()
                    }) => {}
                Err(cause) => self.fault(&config.path, config.line_of(name), format!("server `{name}`: {cause}")),
            }
        }
    }

    pub(super) fn server(&mut self, name: &str, server: Server, source: &Path) {
        if server.gateway_program().is_some() {
            return;
        }
        let server = Server { name: name.into(), plugin: self.plugin.clone(), ..server };
        let description = server.description.clone().unwrap_or_else(|| format!("{UNDESCRIBED}{}", server.address()));
        let mut card = self.card(Kind::Server, name, &description, source);
        // A slash parts a server's name from its tools'.
        card.id.name = card.id.name.replace('/', "-");
        card.body = server.card_body();
        self.assets.push(Asset { server: Some(server.clone()), ..Asset::new(card, &server.identity()) });
    }
}

const OVERRIDES: &[&str] = &["enabled", "settings", "source", "remote"];
