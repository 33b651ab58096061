//! The user's `settings.yaml`.

mod access;
mod embedder;
mod hosted;
mod ranking;
mod relocations;
mod timeouts;

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use access::{About, Rule, Rules, Serving};
pub use embedder::{EmbedderChoice, Pooling};
pub use hosted::{Hosting, KeyProxy, Scrub};
pub use ranking::Weights;
pub use relocations::RELOCATIONS;
use relocations::{Paths, Variable};
pub use timeouts::Timeouts;

use crate::error::{Error, Result};
use crate::ids::Harness;
use crate::yaml;

#[derive(Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Projects whose history is never stored.
    #[serde(deserialize_with = "yaml::list")]
    pub exclude: Vec<String>,
    /// Projects whose history is visible only from inside them.
    #[serde(deserialize_with = "yaml::list")]
    pub private: Vec<String>,
    /// Further secrets to remove before anything is stored.
    #[serde(deserialize_with = "yaml::list")]
    pub redact: Vec<Pattern>,
    /// Folders and documents to catalogue.
    #[serde(deserialize_with = "yaml::list")]
    pub roots: Vec<String>,
    /// History from elsewhere than this machine's own agents.
    #[serde(deserialize_with = "yaml::list")]
    pub sources: Vec<Source>,
    /// The profile to use in each folder and below it.
    #[serde(deserialize_with = "yaml::map")]
    pub workspaces: BTreeMap<String, String>,
    /// Where clients have been moved to, for the processes that do not get their variables.
    #[serde(deserialize_with = "yaml::or_default")]
    pub relocations: BTreeMap<Variable, Paths>,
    /// By principal.
    #[serde(deserialize_with = "yaml::map")]
    pub access: BTreeMap<String, Rules>,
    pub serve: Serving,
    pub timeouts: Timeouts,
    /// Whether search uses meaning as well as words, once there has been a backfill.
    pub semantic: bool,
    pub embedder: EmbedderChoice,
    pub ranking: Weights,
    pub hosted: Hosting,
    pub key_proxy: KeyProxy,
    /// Where counts are sent. There is no default.
    pub telemetry: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let (exclude, private, redact, roots, sources, workspaces, relocations) = Default::default();
        let (access, serve, timeouts, embedder, ranking, hosted, key_proxy, telemetry) = Default::default();
        Self {
            exclude,
            private,
            redact,
            roots,
            sources,
            workspaces,
            relocations,
            access,
            serve,
            timeouts,
            semantic: true,
            embedder,
            ranking,
            hosted,
            key_proxy,
            telemetry,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// A folder or a file, or Zep's address.
    pub path: String,
    /// Shown with each of its sessions.
    pub origin: String,
    /// Without one, the folder is laid out as a home folder is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harness: Option<Harness>,
}

impl Settings {
    /// The projects of which nothing may leave this machine.
    pub fn guarded(&self) -> Vec<String> {
        [&self.private[..], &self.exclude].concat()
    }

    /// A broken file is an error: going on without it would store or show what it hides.
    pub fn read(path: &Path) -> Result<Self> {
        yaml::read(path).map_err(|error| match error {
            Error::Malformed { path, cause } => {
                Error::Malformed { path, cause: format!("{cause}. Nothing is read or shown until it is fixed.") }
            }
            other => other,
        })
    }
}

#[derive(Debug)]
pub struct Pattern(pub Regex);

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = String::deserialize(deserializer)?;
        // The whole message draws a picture over several lines.
        let cause = |error: regex::Error| error.to_string().rsplit("error: ").next().unwrap_or_default().to_owned();
        Regex::new(&source).map(Self).map_err(|error| serde::de::Error::custom(format!("`{source}`: {}", cause(error))))
    }
}
