//! The user's `settings.yaml`.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result};
use crate::yaml;

#[derive(Debug, Default, Deserialize)]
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
    /// The profile to use in each folder and below it.
    #[serde(deserialize_with = "yaml::map")]
    pub workspaces: BTreeMap<String, String>,
}

impl Settings {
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

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = String::deserialize(deserializer)?;
        // The whole message draws a picture over several lines.
        let cause = |error: regex::Error| error.to_string().rsplit("error: ").next().unwrap_or_default().to_owned();
        Regex::new(&source).map(Self).map_err(|error| serde::de::Error::custom(format!("`{source}`: {}", cause(error))))
    }
}
