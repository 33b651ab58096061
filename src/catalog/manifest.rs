//! `servers.yaml`: the user's last word on what is enabled and proxied, and the servers that no client has yet.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::server::Server;
use crate::error::{Error, Result};
use crate::ids::{self, CardId, Kind};
use crate::store::{Home, yaml_file};
use crate::yaml;

/// An unknown key is an error everywhere: a misspelt `enabled` must not leave a card showing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    #[serde(deserialize_with = "yaml::map")]
    servers: BTreeMap<String, Entry>,
    /// By whole id.
    #[serde(deserialize_with = "yaml::map")]
    cards: BTreeMap<String, Entry>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    #[serde(deserialize_with = "yaml::switch", skip_serializing)]
    enabled: Option<bool>,
    #[serde(deserialize_with = "yaml::switch", skip_serializing)]
    proxy: Option<bool>,
    // The definition of a latent server, as Claude Code would have it.
    description: Option<String>,
    r#type: Option<String>,
    command: Value,
    args: Value,
    env: Value,
    cwd: Option<String>,
    url: Option<String>,
    headers: Value,
}

#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Switch {
    Enabled,
    Proxy,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let manifest: Self = yaml::read(path)?;
        for id in manifest.cards.keys() {
            id.parse::<CardId>().map_err(|cause| Error::malformed(path, format!("under `cards`, {cause}")))?;
        }
        let is_half_defined = |entry: &Entry| {
            entry.command.is_null() && entry.url.is_none() && !(entry.args.is_null() && entry.env.is_null())
        };
        match manifest.servers.iter().find(|(_, entry)| is_half_defined(entry)) {
            Some((name, _)) => {
                Err(Error::malformed(path, format!("server `{name}` has `args` or `env`, and no `command`")))
            }
            None => Ok(manifest),
        }
    }

    /// The entries about `id`, each with the keys that lead to it.
    fn entries(&self, id: &CardId) -> impl Iterator<Item = ([&str; 2], &Entry)> {
        let is_named = move |key: &str| match key.split_once(':') {
            Some((kind, name)) => {
                kind.eq_ignore_ascii_case(id.kind.into()) && ids::word(name).eq_ignore_ascii_case(&id.name)
            }
            None => false,
        };
        let servers = self.servers.iter().filter(move |(key, _)| {
            id.kind == Kind::Server
                && (ids::word(key).replace('/', "-").eq_ignore_ascii_case(&id.name) || is_named(key))
        });
        let cards = self.cards.iter().filter(move |(key, _)| is_named(key));
        servers.map(|(key, entry)| (["servers", key], entry)).chain(cards.map(|(key, entry)| (["cards", key], entry)))
    }

    /// A tool goes with its server, and anything with the plugin that brings it.
    pub fn is_disabled(&self, id: &CardId) -> bool {
        self.entries(id).any(|(_, entry)| entry.enabled == Some(false))
            || id.owners().any(|owner| self.is_disabled(&owner))
    }

    pub fn is_proxied(&self, id: &CardId) -> bool {
        let settings = || self.entries(id).filter_map(|(_, entry)| entry.proxy);
        settings().next().is_some() && settings().all(|proxy| proxy)
    }

    pub(super) fn latent(&self) -> impl Iterator<Item = (&str, Server)> {
        let defined = |entry: &Entry| Server::read(&serde_json::to_value(entry).ok()?).ok();
        self.servers.iter().filter_map(move |(name, entry)| Some((name.trim_start_matches("server:"), defined(entry)?)))
    }

    pub fn set(home: &Home, id: &CardId, switch: Switch, on: bool) -> Result<()> {
        yaml_file::edit(home, &home.manifest(), |manifest: Self| {
            let fresh = if id.kind == Kind::Server {
                ["servers".into(), id.name.clone()]
            } else {
                ["cards".into(), id.to_string()]
            };
            if manifest.entries(id).count() > 1 {
                return Err(Error::malformed(&home.manifest(), format!("it has two entries for {id}. Make them one.")));
            }
            let keys = manifest.entries(id).next().map_or(fresh, |(keys, _)| keys.map(str::to_owned));
            Ok((keys.into_iter().chain([switch.to_string()]).collect(), on.into()))
        })
    }
}
