use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list_sources;
use crate::catalog::{Changes, Depth, Problem};
use crate::error::{At, Result, refuse};
use crate::history::sync::Synced;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::settings::Settings;
use crate::store::yaml_file;
use crate::text;

/// Refresh the cards and read new history now, and return when all of it is searchable.
///
/// Searching does this by itself, so it is seldom needed.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Synchronise {
    /// Read every transcript again and build the indexes anew. Archived sessions are kept.
    rebuild: bool,
    /// A folder or document to catalogue, now and from now on.
    root: Vec<String>,
}

impl Operation for Synchronise {
    const NAME: &str = "sync";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["sync"];

    type Output = Report;

    fn run(self, cx: &Context) -> Result<Report> {
        if !self.root.is_empty() {
            nominate(cx, &self.root)?;
        }
        let syncer = cx.syncer();
        syncer.retry_failures()?;
        if self.rebuild {
            syncer.start_over()?;
        }
        let history = syncer.all()?;
        cx.note_erased(&history);
        for misspelt in cx.misspelt_rules()? {
            cx.note_for_owner(misspelt);
        }
        cx.gateway.deliver()?;
        let cards = cx.refresh_catalog(if self.rebuild { Depth::Rewrite } else { Depth::Sync })?;
        cx.note_unreadable()?;
        crate::operations::upkeep::telemetry::send(cx)?;
        Ok(Report { history: Some(history), cards, problems: cx.catalog_problems()? })
    }
}

fn nominate(cx: &Context, roots: &[String]) -> Result<()> {
    let mut added = Vec::new();
    for root in roots {
        let path = cx.path(root);
        let path = dunce::canonicalize(&path).at(&path)?;
        if cx.machine.home.starts_with(&path) || path.starts_with(cx.home.root()) {
            refuse!("{} holds keys or history, so it cannot be a root. Name a folder of documents.", path.display());
        }
        added.push(cx.machine.tilde(&path));
    }
    let flags: String = added.iter().map(|root| format!(" --root {}", text::shell_word(root))).collect();
    cx.confirm(format!("Let every agent read {}?", text::list(&added)), format!("acg sync{flags}"))?;
    yaml_file::edit(cx.home, &cx.home.settings(), |Settings { mut roots, .. }| {
        for root in added {
            if roots.iter().all(|known| cx.machine.expand(known) != cx.machine.expand(&root)) {
                roots.push(root);
            }
        }
        Ok((vec!["roots".into()], roots.into()))
    })
}

#[derive(Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Synced>,
    pub cards: Changes,
    pub problems: Vec<Problem>,
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.history {
            None => {}
            Some(Synced { transcripts: 0, turns: 0, .. }) => writeln!(out, "History: up to date.")?,
            Some(Synced { transcripts, bytes, turns, .. }) => {
                let turns = text::count(*turns, "new turn");
                let transcripts = text::count(*transcripts, "file");
                writeln!(out, "History: {turns} from {transcripts} ({:.1} MB).", *bytes as f64 / 1e6)?;
            }
        }
        if let Some(Synced { commits: commits @ 1.., .. }) = &self.history {
            writeln!(out, "Git: {}.", text::count(*commits, "new commit"))?;
        }
        match self.cards {
            Changes { written: 0, removed: 0, .. } => writeln!(out, "Cards: up to date.")?,
            Changes { written, removed, .. } => writeln!(out, "Cards: {written} written, {removed} removed.")?,
        }
        if !self.problems.is_empty() {
            writeln!(out, "Could not be catalogued:")?;
        }
        list_sources::some(out, &self.problems)
    }
}

impl Reply for Report {}
