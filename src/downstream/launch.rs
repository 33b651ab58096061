//! Everything needed to reach one server, with its variables expanded. It holds secrets, so it is never stored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use globset::Glob;

use crate::ids::CardId;
use crate::redact::{MASK, Redactor};
use crate::settings::Timeouts;

/// Set for every server that the gateway starts. An `acg mcp` that finds it has been started by itself.
pub const MARK: &str = "ACG_DOWNSTREAM";

#[derive(Clone, PartialEq, Eq)]
pub enum Endpoint {
    /// `env` is the whole environment.
    Process {
        command: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: PathBuf,
    },
    Remote {
        url: String,
        headers: BTreeMap<String, String>,
        is_sse: bool,
    },
}

pub struct Secret {
    pub value: String,
    /// A plain word under a name that does not suggest a key, such as `production` under `NODE_ENV`.
    pub is_ordinary: bool,
}

pub struct Launch {
    pub id: CardId,
    /// What its health and tools are stored under.
    pub key: String,
    pub endpoint: Endpoint,
    /// Values from its definition that its errors and descriptions may echo.
    pub secrets: Vec<Secret>,
    pub redactor: Redactor,
    /// Variables that its definition names and the gateway's environment lacks.
    pub unset: Vec<String>,
    pub exclusions: Exclusions,
    pub timeouts: Timeouts,
}

/// The tools that clients exclude; and lists of patterns, each of which a tool has to be on.
#[derive(PartialEq, Eq)]
pub struct Exclusions {
    pub never: Vec<Ban>,
    pub only: Vec<Vec<String>>,
}

/// A pattern of tools, and the patterns of those that the same client lets through after all.
#[derive(Clone, PartialEq, Eq)]
pub struct Ban {
    pub tools: String,
    pub but: Vec<String>,
}

impl Launch {
    pub fn permits(&self, tool: &str) -> bool {
        let fits = |pattern: &String| {
            pattern == tool
                || pattern.contains('*') && Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(tool))
        };
        let is_banned = self.exclusions.never.iter().any(|ban| fits(&ban.tools) && !ban.but.iter().any(fits));
        !is_banned && self.exclusions.only.iter().all(|only| only.iter().any(fits))
    }

    /// For errors and standard error, where a server may echo anything that it was given.
    pub fn mask(&self, text: &str) -> String {
        self.without(text, |_| true)
    }

    /// For descriptions and schemas, which need their ordinary words even if one is also a setting's value.
    pub fn mask_keys(&self, text: &str) -> String {
        self.without(text, |secret| !secret.is_ordinary)
    }

    fn without(&self, text: &str, is_masked: impl Fn(&&Secret) -> bool) -> String {
        let masked = self
            .secrets
            .iter()
            .filter(is_masked)
            .fold(text.to_owned(), |text, secret| text.replace(&secret.value, MASK));
        self.redactor.redact(&masked).into()
    }
}
