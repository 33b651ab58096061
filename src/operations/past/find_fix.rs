use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Narrowing, find_turn};
use crate::error::Result;
use crate::history::Role;
use crate::history::archive::{Session, StoredAction, StoredTurn};
use crate::history::projects::Reach;
use crate::history::recall::Passage;
use crate::history::repair::{self, Repair};
use crate::operations::layers::{Corpus, Filters, Search};
use crate::operations::{Context, Effect, Operation, Reply};
use crate::search::Query;
use crate::settings::Weights;
use crate::text;

/// The last of them, since those are what worked.
const STEPS: usize = 14;
/// The first of them, when none is known to have worked.
const GUESSES: usize = 5;
/// An error must match more closely than a question must.
const CAUTION: f32 = 1.3;

/// For a pasted error, find what an agent ran and changed until it stopped.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindFix {
    /// The error, or its most telling lines.
    #[serde(alias = "error")]
    pub query: String,
    /// A project's name, folder or remote, or "*" for all. Default this one.
    pub project: Option<String>,
    #[serde(flatten)]
    pub narrowing: Narrowing,
}

impl Operation for FindFix {
    const NAME: &str = "find_fix";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["fix"];
    const POSITIONAL: &[&str] = &["query"];

    type Output = Fixes;

    fn run(self, cx: &Context) -> Result<Fixes> {
        let Self { query, project, narrowing } = self;
        let asked = Query::parse(&query);
        let weights = Weights { caution: cx.settings.ranking.caution * CAUTION, ..cx.settings.ranking };
        let among = |roles| {
            let filters = Filters { semantic: false, roles, history: narrowing.clone(), ..Filters::default() };
            let (query, project) = (query.clone(), project.clone());
            Search { query, r#in: Corpus::History, project, limit: Some(5), filters }.find(cx, &weights)
        };
        // A command printed it, or else the user pasted it.
        let printed = among(&[Role::Error])?;
        let results = if printed.is_strong { printed } else { among(&[Role::User])? };
        let mut fixes = Vec::new();
        // An error that is only like it has another fix, so a rival counts only if it matches as well.
        for hit in results.hits.iter().filter(|hit| results.is_strong && hit.score >= 0.9 * results.hits[0].score) {
            let (session, error) = find_turn(cx, &hit.best.to_string())?;
            let mut repair = Repair::after(cx.db, &error, &asked)?;
            repair.steps = repair.steps.into_iter().map(|step| step.seen_from(&session.cwd)).collect();
            let finding = repair.finding.take().map(|turn| Passage::of(&session, turn, 600));
            let quoted = hit.passages.iter().find(|passage| passage.id == hit.best).map(|passage| passage.text.clone());
            let error = Passage::of(&session, StoredTurn { text: quoted.unwrap_or(error.text), ..error }, 400);
            fixes.push(Fix { session, error, finding, repair });
        }
        let fix = fixes.into_iter().rev().max_by_key(|fix| fix.repair.passed.is_some());
        let next = match &fix {
            Some(fix) => format!("{} for the conversation around it.", cx.step("load", &fix.error.id, Value::Null)),
            None if results.reach.as_ref().is_some_and(Reach::is_project) => {
                "search history for it in plain words, or in all projects.".into()
            }
            None => "search history for it in plain words.".into(),
        };
        Ok(Fixes { fix, next })
    }
}

#[derive(Serialize)]
pub struct Fixes {
    fix: Option<Fix>,
    #[serde(skip)]
    next: String,
}

#[derive(Serialize)]
struct Fix {
    session: Session,
    error: Passage,
    finding: Option<Passage>,
    #[serde(flatten)]
    repair: Repair,
}

impl fmt::Display for Fixes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(Fix { session, error, finding, repair }) = &self.fix else {
            return writeln!(out, "No strong match among the errors, edits and commands on record.");
        };
        let line = |action: &StoredAction| format!("{} {action:.120}", session.turn_id(action.turn.max(1)));
        writeln!(out, "{} {}, as {}:", session.provenance(), error.at, text::QUOTED_HISTORY)?;
        if let Some(failed) = &repair.failed {
            writeln!(out, "{}", line(failed))?;
        }
        writeln!(out, "{error}")?;
        if let Some(finding) = finding {
            writeln!(out, "{finding}")?;
        }
        let skipped = if repair.passed.is_some() { repair.steps.len().saturating_sub(STEPS) } else { 0 };
        match (repair.steps.len(), skipped) {
            (0, _) => writeln!(out, "\nNothing was edited.")?,
            (_, 0) => writeln!(out, "\nThen:")?,
            _ => writeln!(out, "\nThen, after {}:", text::count(skipped, "earlier step"))?,
        }
        for step in repair.steps.iter().skip(skipped).take(if repair.passed.is_some() { STEPS } else { GUESSES }) {
            writeln!(out, "{}", line(step))?;
        }
        match &repair.passed {
            Some(passed) if repair::is_piped(passed) => {
                writeln!(out, "\nNo error showed in the piped output of:\n{}", line(passed))
            }
            Some(passed) => writeln!(out, "\nIt had stopped at:\n{}", line(passed)),
            None => writeln!(out, "\nNo later run shows that it stopped."),
        }
    }
}

impl Reply for Fixes {
    fn next(&self) -> Option<&str> {
        Some(&self.next)
    }

    fn falls_short(&self) -> bool {
        self.fix.is_none()
    }
}
