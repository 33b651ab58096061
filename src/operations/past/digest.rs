//! A session at a glance. Every line of it is an extract.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::history::archive::{Session, StoredAction, StoredTurn};
use crate::history::artifacts::Artifact;
use crate::history::decisions::{Decision, Marks, Standing};
use crate::history::projects::Scope;
use crate::history::recall::Passage;
use crate::history::{ActionKind, Outcome, repair};
use crate::ids::Id;
use crate::operations::{Context, Reply};
use crate::text;
use crate::time::Period;

const REQUEST: usize = 600;
const DECISIONS: usize = 5;
const NAMED: usize = 12;

#[derive(Serialize)]
pub struct Digest {
    pub(super) session: Session,
    turns: u32,
    pub(super) request: Option<Passage>,
    outcome: Option<Passage>,
    pub(super) decisions: Vec<Decision>,
    /// Most edited first.
    pub(super) files: Vec<String>,
    commands: usize,
    failed_commands: usize,
    /// Of its last commands, those that failed and were not run again.
    pub(super) still_failing: Vec<StoredAction>,
    /// Its commits and pull requests.
    pub(super) published: Vec<String>,
    parent: Option<Id>,
    subagents: Vec<Id>,
    resume: Option<String>,
    #[serde(skip)]
    next: String,
}

impl Digest {
    pub fn of(cx: &Context, id: &str) -> Result<Self> {
        let scope = cx.scope(Some("*"))?;
        Self::new(cx, &scope, Session::find(cx.db, &scope, id)?, REQUEST)
    }

    /// The request gets `room`, and the outcome twice that.
    pub(super) fn new(cx: &Context, scope: &Scope, session: Session, room: usize) -> Result<Self> {
        let (db, family) = (cx.db, session.with_descendants(cx.db)?);
        let mut actions = Vec::new();
        for row in &family {
            let kinds = [ActionKind::Command, ActionKind::Commit, ActionKind::PullRequest];
            actions.extend(StoredAction::of_kinds(db, *row, 0..=u32::MAX, &kinds)?);
        }
        actions.sort_by_key(|action| action.at);
        let (commands, published): (Vec<_>, Vec<_>) =
            actions.into_iter().partition(|it| it.kind == ActionKind::Command);
        let name = |action: &StoredAction| match Artifact::pull_request(&action.target) {
            Some(pull_request) => pull_request.to_string(),
            None => format!("commit:{}", text::line(&action.target, 80)),
        };
        let marks = Marks::load(db, scope, Some(&[session.family]), Period::ALWAYS.end)?;
        let mut decisions = Decision::of_family(db, scope, session.family, &marks)?;
        let is_own = |it: &Decision| matches!(&it.id, Id::Turn(id, _) if Id::Session(id.clone()) == session.id);
        decisions.retain(|decision| decision.standing != Standing::Proposed && is_own(decision));
        let id_of = |row: i64| Session::get(db, scope, row).map(|found| found.map(|found| found.id)).transpose();
        Ok(Self {
            turns: StoredTurn::count(db, session.row)?,
            request: StoredTurn::request(db, session.row)?.map(|turn| Passage::of(&session, turn, room)),
            outcome: StoredTurn::outcome(db, session.row)?.map(|turn| Passage::of(&session, turn, 2 * room)),
            decisions,
            files: StoredAction::files(db, &family, Period::ALWAYS, &session.cwd)?,
            commands: commands.len(),
            failed_commands: commands.iter().filter(|command| command.outcome == Outcome::Failed).count(),
            still_failing: repair::still_failing(db, &commands)?,
            published: published.iter().rev().map(name).collect(),
            parent: session.parent.and_then(id_of).transpose()?,
            subagents: family
                .iter()
                .filter(|row| **row != session.row)
                .filter_map(|row| id_of(*row))
                .collect::<Result<_>>()?,
            resume: session.resume_command(),
            next: format!("{} to read it.", cx.step("load", &session.id, Value::Null)),
            session,
        })
    }
}

fn some<T: fmt::Display>(items: &[T]) -> String {
    let named = text::list(items.iter().take(NAMED).map(|item| text::line(&item.to_string(), 120)));
    if items.len() > NAMED { format!("{named} and {} more", items.len() - NAMED) } else { named }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let session = &self.session;
        writeln!(out, "{}, as {}:", session.provenance(), text::QUOTED_HISTORY)?;
        let turns = text::count(self.turns as usize, "turn");
        let commands = text::count(self.commands, "command");
        writeln!(
            out,
            "{} to {}: {turns}, {commands} ({} failed)",
            session.started, session.updated, self.failed_commands
        )?;
        let decisions = self.decisions.iter().rev().take(DECISIONS).rev();
        let decisions: Vec<_> = decisions.map(|it| format!("\n  {}", text::line(&it.to_string(), 260))).collect();
        let lines = [
            ("Title", session.title.clone()),
            ("Folder", text::line(&session.cwd, 200)),
            ("Request", self.request.as_ref().map(Passage::to_string).unwrap_or_default()),
            ("Outcome", self.outcome.as_ref().map(Passage::to_string).unwrap_or_default()),
            ("Decisions, by heuristic", decisions.join("")),
            ("Edited", some(&self.files)),
            ("Published", some(&self.published)),
            ("Parent", some(self.parent.as_slice())),
            ("Forked from", session.forked_from.iter().map(|id| format!("session:{}", text::line(id, 60))).collect()),
            ("Subagents", some(&self.subagents)),
            ("Resume", self.resume.clone().unwrap_or_default()),
        ];
        lines
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .try_for_each(|(label, value)| writeln!(out, "{label}: {value}"))
    }
}

impl Reply for Digest {
    fn next(&self) -> Option<&str> {
        Some(&self.next)
    }
}
