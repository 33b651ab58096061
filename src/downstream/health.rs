//! How a server was when it was last reached.

use std::fmt;
use std::time::Duration;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::connection::Dialect;
use crate::error::Result;
use crate::ids::named;
use crate::store::database::{Json, Sql};
use crate::text;
use crate::time::Moment;

named! {
    Health, "a state of health" {
        Available,
        Timeout,
        Unavailable,
        /// Only `servers.yaml` defines it, so there was nothing to reach.
        Unconfigured,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub status: Health,
    pub checked: Moment,
    /// From starting it to the last page of its lists.
    pub latency_ms: u64,
    pub tools: usize,
    pub prompts: usize,
    pub resources: usize,
    pub error: Option<String>,
    /// The end of its standard error, redacted.
    pub stderr: Option<String>,
    /// What was wrong with a server that is available all the same.
    pub warnings: Vec<String>,
    /// What it says it is for.
    pub about: Option<String>,
    /// How it was reached, to be tried first next time.
    pub(super) dialect: Option<Dialect>,
}

impl Snapshot {
    pub fn new(status: Health) -> Self {
        let (latency_ms, tools, prompts, resources, error, stderr, warnings, about, dialect) = Default::default();
        Self {
            status,
            checked: Moment::now(),
            latency_ms,
            tools,
            prompts,
            resources,
            error,
            stderr,
            warnings,
            about,
            dialect,
        }
    }

    pub fn failed(status: Health, error: impl Into<String>) -> Self {
        Self { error: Some(error.into()), ..Self::new(status) }
    }

    pub fn of(db: &Connection, server: &str) -> Result<Option<Self>> {
        Ok(db.value("SELECT snapshot FROM health WHERE server = ?", [server])?.map(|Json(snapshot)| snapshot))
    }

    /// A failure keeps what was known of the server from before.
    pub fn store(&self, db: &Connection, server: &str) -> Result<()> {
        let (about, dialect) = Self::of(db, server)?.map(|before| (before.about, before.dialect)).unwrap_or_default();
        let snapshot = Self { about: self.about.clone().or(about), dialect: self.dialect.or(dialect), ..self.clone() };
        db.run("INSERT OR REPLACE INTO health VALUES (?, ?)", (server, Json(snapshot))).map(drop)
    }

    pub fn is_available(&self) -> bool {
        self.status == Health::Available
    }

    /// One from the future, after the clock was set back, is stale too.
    pub fn is_stale(&self, ttl: Duration) -> bool {
        self.checked.0.abs_diff(Moment::now().0) > ttl.as_millis() as u64
    }

    /// What went wrong, for the reply to a call.
    pub fn complaint(&self) -> String {
        let stderr =
            self.stderr.iter().map(|stderr| format!("\nThe end of its standard error:\n{}", text::quote(stderr)));
        self.error.iter().cloned().chain(stderr).collect()
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.status)?;
        if self.is_available() {
            let counts = [(self.tools, "tool"), (self.prompts, "prompt"), (self.resources, "resource")];
            let counts = counts
                .iter()
                .filter(|(count, noun)| *count > 0 || *noun == "tool")
                .map(|(count, noun)| text::count(*count, noun));
            write!(out, " in {} ms, {}", self.latency_ms, text::list(counts))?;
        }
        if self.error.is_some() {
            write!(out, ": {}", self.complaint())?;
        }
        self.warnings.iter().try_for_each(|warning| write!(out, "\n  {warning}"))
    }
}
