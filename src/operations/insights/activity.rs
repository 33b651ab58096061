use std::collections::BTreeMap;
use std::fmt;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::history::archive::Session;
use crate::ids::Harness;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const PROJECTS_SHOWN: usize = 40;
const DAYS_SHOWN: usize = 14;

/// Count sessions by project, by agent and by the day that they began.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Activity {}

impl Operation for Activity {
    const NAME: &str = "activity";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["activity"];

    type Output = Counts;

    fn run(self, cx: &Context) -> Result<Counts> {
        let scope = cx.scope(Some("*"))?;
        let mut projects = BTreeMap::new();
        let mut days = BTreeMap::new();
        for (place, began) in Session::beginnings(cx.db, &scope)? {
            let new = || Project {
                name: scope.projects.name(place).into(),
                address: scope.projects.address(place).into(),
                sessions: 0,
            };
            projects.entry(scope.projects.key(place)).or_insert_with(new).sessions += 1;
            *days.entry(began.local().date()).or_default() += 1;
        }
        let mut projects: Vec<_> = projects.into_values().collect();
        projects.sort_by_key(|project| std::cmp::Reverse(project.sessions));
        Ok(Counts { projects, harnesses: Session::count_by_harness(cx.db, &scope)?, days })
    }
}

#[derive(Serialize)]
pub struct Counts {
    projects: Vec<Project>,
    harnesses: BTreeMap<Harness, usize>,
    days: BTreeMap<Date, usize>,
}

#[derive(Serialize)]
struct Project {
    name: String,
    /// What names it alone, as `project`.
    address: String,
    sessions: usize,
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let projects =
            self.projects.iter().take(PROJECTS_SHOWN).map(|it| format!("{} {}", text::line(&it.name, 40), it.sessions));
        writeln!(out, "{}: {}", text::count(self.projects.len(), "project"), text::list(projects))?;
        writeln!(
            out,
            "Agents: {}",
            text::list(self.harnesses.iter().map(|(harness, count)| format!("{harness} {count}")))
        )?;
        writeln!(
            out,
            "Latest days: {}",
            text::list(self.days.iter().rev().take(DAYS_SHOWN).map(|(day, count)| format!("{day} {count}")))
        )
    }
}

impl Reply for Counts {}
