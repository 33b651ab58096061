//! A session at a glance. Every line of it is an extract.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::history::archive::{Session, StoredAction, StoredTurn};
use crate::history::recall::Passage;
use crate::history::{ActionKind, Outcome};
use crate::ids::Id;
use crate::operations::{Context, Reply};
use crate::text;

const REQUEST: usize = 600;
const OUTCOME: usize = 1200;
const NAMED: usize = 12;

#[derive(Serialize)]
pub struct Digest {
    session: Session,
    turns: u32,
    request: Option<Passage>,
    outcome: Option<Passage>,
    /// Most edited first.
    files: Vec<String>,
    commands: usize,
    failed_commands: usize,
    parent: Option<Id>,
    subagents: Vec<Id>,
    resume: Option<String>,
    #[serde(skip)]
    next: String,
}

impl Digest {
    pub fn of(cx: &Context, id: &str) -> Result<Self> {
        let (db, scope) = (cx.db, cx.scope(Some("*"))?);
        let session = Session::find(db, &scope, id)?;
        let passage = |turn: StoredTurn, room| Passage {
            id: session.turn_id(turn.n),
            role: turn.role,
            at: turn.at,
            text: text::line(&turn.text, room),
        };
        let family = session.with_descendants(db)?;
        let mut actions = Vec::new();
        for row in &family {
            actions.extend(StoredAction::after_turns(db, *row, 0, u32::MAX)?);
        }
        let (edits, commands): (Vec<_>, Vec<_>) =
            actions.into_iter().partition(|action| action.kind == ActionKind::Edit);
        let done = edits.into_iter().filter(StoredAction::took_effect);
        let mut edited: Vec<_> = done.map(|edit| edit.seen_from(&session.cwd).target).collect();
        edited.sort();
        let mut files: Vec<_> = edited.chunk_by(|a, b| a == b).collect();
        files.sort_by_key(|edits| std::cmp::Reverse(edits.len()));
        let id_of = |row: i64| Session::get(db, &scope, row).map(|found| found.map(|found| found.id)).transpose();
        Ok(Self {
            turns: StoredTurn::count(db, session.row)?,
            request: StoredTurn::request(db, session.row)?.map(|turn| passage(turn, REQUEST)),
            outcome: StoredTurn::outcome(db, session.row)?.map(|turn| passage(turn, OUTCOME)),
            files: files.into_iter().map(|edits| edits[0].clone()).collect(),
            commands: commands.len(),
            failed_commands: commands.iter().filter(|command| command.outcome == Outcome::Failed).count(),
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
        let (turns, commands) = (text::count(self.turns as usize, "turn"), text::count(self.commands, "command"));
        writeln!(
            out,
            "{} to {}: {turns}, {commands} ({} failed)",
            session.started, session.updated, self.failed_commands
        )?;
        let lines = [
            ("Title", session.title.clone()),
            ("Folder", text::line(&session.cwd, 200)),
            ("Request", self.request.as_ref().map(Passage::to_string).unwrap_or_default()),
            ("Outcome", self.outcome.as_ref().map(Passage::to_string).unwrap_or_default()),
            ("Edited", some(&self.files)),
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
