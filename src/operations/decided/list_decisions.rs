use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::history::archive::Session;
use crate::history::decisions::Decision;
use crate::history::projects::Reach;
use crate::ids::Harness;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const USUAL_LIMIT: u32 = 15;
const MOST: u32 = 100;

/// List what was decided, newest first, with what has since been replaced marked. Decisions are found by their wording.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListDecisions {
    /// A project's name, folder or remote, or "*" for all. Default this one.
    project: Option<String>,
    /// Only this agent's history.
    harness: Option<Harness>,
    /// Default 15, at most 100.
    limit: Option<u32>,
    /// How many to skip.
    offset: u32,
}

impl Operation for ListDecisions {
    const NAME: &str = "list_decisions";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["decisions"];

    type Output = Timeline;

    fn run(self, cx: &Context) -> Result<Timeline> {
        let scope = cx.scope(self.project.as_deref())?;
        let mut decisions = Vec::new();
        for decision in
            Decision::latest(cx.db, &scope, self.harness, self.offset, self.limit.unwrap_or(USUAL_LIMIT).min(MOST))?
        {
            decisions.extend(Session::get(cx.db, &scope, decision.session)?.map(|session| Dated { decision, session }));
        }
        Ok(Timeline { reach: scope.reach, decisions })
    }
}

#[derive(Serialize)]
pub struct Timeline {
    #[serde(flatten)]
    reach: Reach,
    decisions: Vec<Dated>,
}

#[derive(Serialize)]
struct Dated {
    #[serde(flatten)]
    decision: Decision,
    session: Session,
}

impl fmt::Display for Timeline {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "{} in {}, as {}:",
            text::count(self.decisions.len(), "decision"),
            self.reach,
            text::QUOTED_HISTORY
        )?;
        self.decisions.iter().try_for_each(|it| writeln!(out, "{}", text::line(&it.decision.to_string(), 300)))
    }
}

impl Reply for Timeline {}
