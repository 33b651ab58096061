use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::Entry;
use crate::downstream::Snapshot;
use crate::error::Result;
use crate::ids::{CardId, Kind};
use crate::operations::assets::card;
use crate::operations::{Context, Effect, Operation, Reply};

/// Past this, the rest are given a line each, so that many failures stay within what clients accept.
const IN_FULL: usize = 16_000;

/// Show how each MCP server was when it was last reached, without starting any.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HealthStatus {
    /// Only these servers, by id or name.
    #[serde(alias = "id")]
    ids: Vec<String>,
}

impl Operation for HealthStatus {
    const NAME: &str = "health_status";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["servers health"];
    const POSITIONAL: &[&str] = &["ids"];

    type Output = Checks;

    fn run(self, cx: &Context) -> Result<Checks> {
        let catalog = cx.catalog()?;
        catalog.manifest()?;
        let servers = if self.ids.is_empty() {
            catalog.list(Some(Kind::Server), false)
        } else {
            self.ids.iter().map(|id| card(cx, id)).collect()
        };
        Ok(Checks { servers: servers?.iter().map(|server| Checked::stored(cx, server)).collect::<Result<_>>()? })
    }
}

#[derive(Serialize)]
pub struct Checks {
    pub servers: Vec<Checked>,
}

#[derive(Serialize)]
pub struct Checked {
    pub id: CardId,
    #[serde(flatten)]
    pub snapshot: Option<Snapshot>,
    pub is_stale: bool,
    /// Why it was not started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
}

impl Checked {
    pub fn stored(cx: &Context, card: &Entry) -> Result<Self> {
        let (id, snapshot) = (&card.id, Snapshot::of(cx.db, &card.key())?);
        let is_stale = snapshot.as_ref().is_some_and(|snapshot| snapshot.is_stale(cx.settings.timeouts.health));
        Ok(Self { id: id.clone(), snapshot, is_stale, skipped: None })
    }

    pub fn skipped(id: &CardId, why: String) -> Self {
        Self { id: id.clone(), snapshot: None, is_stale: false, skipped: Some(why) }
    }

    /// A word or two for a list, or nothing if it was never probed.
    pub fn brief(&self) -> Option<String> {
        self.snapshot.as_ref().map(|snapshot| format!("{}{}", if self.is_stale { "was " } else { "" }, snapshot.status))
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.snapshot, &self.skipped) {
            (Some(snapshot), _) if self.is_stale => write!(out, "stale; at {} it was {snapshot}", snapshot.checked),
            (Some(snapshot), _) => write!(out, "{snapshot}"),
            (None, Some(why)) => write!(out, "not started. {why}"),
            (None, None) => write!(out, "never probed"),
        }
    }
}

impl fmt::Display for Checks {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut written = 0;
        for server in &self.servers {
            let state = server.brief().filter(|_| written > IN_FULL).unwrap_or_else(|| server.to_string());
            written += state.len();
            writeln!(out, "{} {state}", server.id)?;
        }
        if self.servers.is_empty() { write!(out, "There are no such servers.") } else { Ok(()) }
    }
}

impl Reply for Checks {}
