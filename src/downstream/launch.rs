//! Everything needed to reach one server, with its variables expanded. It holds secrets, so it is never stored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use globset::GlobSet;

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

pub struct Launch {
    pub id: CardId,
    /// What its health and tools are stored under.
    pub key: String,
    pub endpoint: Endpoint,
    /// Values from its definition that its errors and descriptions may echo.
    pub secrets: Vec<String>,
    pub redactor: Redactor,
    /// Variables that its definition names and the gateway's environment lacks.
    pub unset: Vec<String>,
    /// Tools that a client excludes; and lists, each of which a tool has to be on.
    pub never: GlobSet,
    pub only: Vec<GlobSet>,
    pub timeouts: Timeouts,
}

impl Launch {
    pub fn permits(&self, tool: &str) -> bool {
        !self.never.is_match(tool) && self.only.iter().all(|only| only.is_match(tool))
    }

    /// For whatever the server says that is kept or shown, apart from the results of calls.
    pub fn mask(&self, text: &str) -> String {
        let masked = self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
        self.redactor.redact(&masked).into()
    }
}
