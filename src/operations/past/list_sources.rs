use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::Problem;
use crate::error::Result;
use crate::history::sync::SourceSummary;
use crate::ids::Harness;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

/// The text names this many problems of each kind. `--json` has them all.
const NAMED: usize = 10;

/// Show which agents' histories are read and from where, and which files and lines were skipped and why.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSources {}

impl Operation for ListSources {
    const NAME: &str = "list_sources";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["sources"];

    const IS_FOR_PRINCIPALS: bool = false;

    type Output = Sources;

    fn run(self, cx: &Context) -> Result<Sources> {
        let scope = cx.scope(Some("*"))?;
        let histories = SourceSummary::all(cx.db, &scope, &cx.machine, &cx.settings)?;
        Ok(Sources { histories, catalog_problems: cx.catalog_problems()? })
    }
}

#[derive(Serialize)]
pub struct Sources {
    histories: Vec<SourceSummary>,
    catalog_problems: Vec<Problem>,
}

impl fmt::Display for Sources {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_absent =
            |it: &&SourceSummary| it.harness != Harness::Git && it.transcripts + it.sessions + it.problems.len() == 0;
        let (absent, present): (Vec<_>, Vec<_>) = self.histories.iter().partition(is_absent);
        for source in present {
            let SourceSummary { harness, folders, transcripts, left_out, sessions, skipped, problems, .. } = source;
            if *harness == Harness::Git {
                writeln!(out, "git: the commits of {sessions} branch{}", if *sessions == 1 { "" } else { "es" })?;
                continue;
            }
            writeln!(out, "{source}")?;
            let folders = if folders.is_empty() { String::new() } else { format!(" in {}", text::list(folders)) };
            writeln!(
                out,
                "  {}{folders}; {left_out} left out as machine-made, excluded or forgotten",
                text::count(*transcripts, "transcript")
            )?;
            if !skipped.is_empty() {
                writeln!(
                    out,
                    "  lines skipped: {}",
                    text::line(&text::list(skipped.iter().map(|(why, count)| format!("{count} {why}"))), 600)
                )?;
            }
            some(out, problems)?;
        }
        if !absent.is_empty() {
            writeln!(out, "No history on this machine: {}", text::list(absent.iter().map(|source| source.harness)))?;
        }
        if !self.catalog_problems.is_empty() {
            writeln!(out, "catalog: {} could not be used", text::count(self.catalog_problems.len(), "file"))?;
        }
        some(out, &self.catalog_problems)
    }
}

pub fn some(out: &mut fmt::Formatter, problems: &[impl fmt::Display]) -> fmt::Result {
    for problem in problems.iter().take(NAMED) {
        writeln!(out, "  {problem}")?;
    }
    if problems.len() > NAMED {
        writeln!(out, "  and {} more, which `acg sources --json` lists", problems.len() - NAMED)?;
    }
    Ok(())
}

impl Reply for Sources {}
