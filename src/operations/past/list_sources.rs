use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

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

    type Output = Sources;

    fn run(self, cx: &Context) -> Result<Sources> {
        let scope = cx.scope(Some("*"))?;
        let histories = Harness::VARIANTS.iter().map(|harness| SourceSummary::of(cx.db, &scope, &cx.machine, *harness));
        Ok(Sources { histories: histories.collect::<Result<_>>()?, catalog_problems: cx.catalog_problems()? })
    }
}

#[derive(Serialize)]
pub struct Sources {
    histories: Vec<SourceSummary>,
    catalog_problems: Vec<Problem>,
}

impl fmt::Display for Sources {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for source in &self.histories {
            let SourceSummary {
                harness,
                folders,
                transcripts,
                left_out,
                sessions,
                subagents,
                archived,
                skipped,
                problems,
            } = source;
            if *harness == Harness::Git {
                writeln!(out, "git: the commits of {sessions} branch{}", if *sessions == 1 { "" } else { "es" })?;
                continue;
            }
            if folders.is_empty() && *sessions == 0 {
                writeln!(out, "{harness}: no history on this machine")?;
                continue;
            }
            let (sessions, subagents) = (text::count(*sessions, "session"), text::count(*subagents, "subagent"));
            writeln!(out, "{harness}: {sessions} and {subagents}, {archived} archived")?;
            let folders = if folders.is_empty() { "no folder".into() } else { text::list(folders) };
            writeln!(
                out,
                "  {} in {folders}; {left_out} left out as machine-made, excluded or forgotten",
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
        if !self.catalog_problems.is_empty() {
            writeln!(out, "catalog: {} could not be used", text::count(self.catalog_problems.len(), "file"))?;
        }
        some(out, &self.catalog_problems)
    }
}

pub fn some(out: &mut fmt::Formatter, problems: &[impl fmt::Display]) -> fmt::Result {
    problems.iter().take(NAMED).try_for_each(|problem| writeln!(out, "  {problem}"))?;
    if problems.len() > NAMED {
        writeln!(out, "  and {} more, which `acg sources --json` lists", problems.len() - NAMED)?;
    }
    Ok(())
}

impl Reply for Sources {}
