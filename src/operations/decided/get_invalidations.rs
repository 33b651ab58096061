use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::history::archive::Session;
use crate::history::decisions::{Mark, Marks};
use crate::history::projects::Reach;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;
use crate::time::Period;

const USUAL_LIMIT: usize = 10;
const MOST: usize = 100;

/// List the decisions that were replaced or invalidated, newest first, detected or marked by hand.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GetInvalidations {
    /// A project's name, folder or remote, or "*" for all. Default this one.
    project: Option<String>,
    /// Default 10, at most 100.
    limit: Option<usize>,
}

impl Operation for GetInvalidations {
    const NAME: &str = "get_invalidations";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["invalidations"];

    type Output = Invalidations;

    fn run(self, cx: &Context) -> Result<Invalidations> {
        let scope = cx.scope(self.project.as_deref())?;
        let all = Marks::load(cx.db, &scope, Some(&Session::rows_within(cx.db, &scope)?), Period::ALWAYS.end)?.all;
        let total = all.len();
        let most = self.limit.unwrap_or(USUAL_LIMIT).min(MOST);
        Ok(Invalidations { reach: scope.reach, total, marks: all.into_iter().rev().take(most).collect() })
    }
}

#[derive(Serialize)]
pub struct Invalidations {
    #[serde(flatten)]
    reach: Reach,
    total: usize,
    marks: Vec<Mark>,
}

impl fmt::Display for Invalidations {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{} in {}, as {}:", text::count(self.total, "mark"), self.reach, text::QUOTED_HISTORY)?;
        for mark in &self.marks {
            let how = if mark.is_manual { "by hand" } else { "detected, heuristic" };
            writeln!(out, "\n{} {mark} ({}, {how})", mark.id, mark.at.local().date())?;
            if let Some(sentence) = &mark.sentence {
                writeln!(out, "  was> {}", text::line(sentence, 140))?;
            }
            if !mark.reason.is_empty() {
                writeln!(out, "  {}> {}", if mark.is_manual { "why" } else { "now" }, text::line(&mark.reason, 140))?;
            }
        }
        Ok(())
    }
}

impl Reply for Invalidations {
    fn next(&self) -> Option<&str> {
        (self.total > 0).then_some("load a turn to read it, or invalidate it with undo if it still holds.")
    }
}
