//! Reading stored edits and commands.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::fmt;
use std::ops::RangeInclusive;

use foldhash::HashMap;
use rusqlite::{Connection, Row, named_params};
use serde::Serialize;

use super::{Session, SessionFilter};
use crate::error::Result;
use crate::history::projects::{PlaceId, Scope, path};
use crate::history::{ActionKind, Outcome};
use crate::store::database::{Json, Sql};
use crate::text;
use crate::time::{Moment, Period};

const COLUMNS: &str = "a.id, a.session, a.turn, a.kind, a.at, a.outcome, a.exit_code, a.target";

#[derive(Debug, Clone, Serialize)]
pub struct StoredAction {
    #[serde(skip)]
    pub row: i64,
    #[serde(skip)]
    pub session: i64,
    /// The number of the turn that it follows.
    #[serde(skip)]
    pub turn: u32,
    pub kind: ActionKind,
    pub at: Moment,
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
    /// The file's path, or the command line.
    pub target: String,
}

#[derive(Debug, Default)]
pub struct ActionFilter<'a> {
    /// Without any, edits and commands.
    pub kinds: &'a [ActionKind],
    /// The end of an edited path, or a folder in it.
    pub file: Option<&'a str>,
    /// A part of a command line.
    pub command: Option<&'a str>,
    /// Words that the path or the command line must all hold.
    pub words: Vec<&'a str>,
    pub outcome: Option<Outcome>,
}

impl StoredAction {
    /// The edits and commands that follow turns `first` to `last`, in order.
    pub fn after_turns(db: &Connection, session: i64, first: u32, last: u32) -> Result<Vec<Self>> {
        Self::of_kinds(db, session, first..=last, ActionKind::DEEDS)
    }

    pub fn of_kinds(
        db: &Connection,
        session: i64,
        turns: RangeInclusive<u32>,
        kinds: &[ActionKind],
    ) -> Result<Vec<Self>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM actions a
             WHERE session = ? AND turn BETWEEN ? AND ? AND +kind IN (SELECT value FROM json_each(?)) ORDER BY turn, id"
        );
        db.all(&sql, (session, turns.start(), turns.end(), Json(kinds)), Self::read)
    }

    /// The files that `sessions` edited within `period`, as seen from `cwd`. Most edited first.
    pub fn files(db: &Connection, sessions: &[i64], period: Period, cwd: &str) -> Result<Vec<String>> {
        let mut edited = Vec::new();
        for session in sessions {
            let edits = Self::of_kinds(db, *session, 0..=u32::MAX, ActionKind::EDITS)?.into_iter();
            edited.extend(
                edits
                    .filter(|edit| edit.took_effect() && period.contains(edit.at))
                    .map(|edit| edit.seen_from(cwd).target),
            );
        }
        edited.sort();
        let mut files: Vec<_> = edited.chunk_by(|a, b| a == b).collect();
        // Scratch files and the agent's own notes lie outside the project, and come last.
        files.sort_by_key(|edits| (edits[0].starts_with('/'), Reverse(edits.len())));
        Ok(files.into_iter().map(|edits| edits[0].clone()).collect())
    }

    /// The latest uses of cards that were let run, each with its session's native id and its place.
    pub fn calls(db: &Connection, most: u32) -> Result<Vec<(Self, String, PlaceId)>> {
        let sql = format!(
            "SELECT {COLUMNS}, s.native_id, s.place FROM actions a CROSS JOIN sessions s ON s.id = a.session
             WHERE a.kind = 'tool' AND a.outcome != 'denied' ORDER BY a.at DESC LIMIT ?"
        );
        db.all(&sql, [most], |row| Ok((Self::read(row)?, row.get(8)?, row.get(9)?)))
    }

    /// Each with its session, if the viewer may see that.
    pub fn with_sessions(db: &Connection, scope: &Scope, actions: Vec<Self>) -> Result<Vec<(Session, Self)>> {
        let mut sessions = HashMap::default();
        for action in &actions {
            if let Entry::Vacant(slot) = sessions.entry(action.session) {
                slot.insert(Session::get(db, scope, action.session)?);
            }
        }
        Ok(actions.into_iter().filter_map(|action| Some((sessions[&action.session].clone()?, action))).collect())
    }

    /// Newest first. An edit that failed is no edit, unless failures are what is asked for.
    pub fn find(
        db: &Connection,
        scope: &Scope,
        sessions: &SessionFilter,
        filter: &ActionFilter,
        limit: usize,
    ) -> Result<Vec<Self>> {
        let kinds = match filter {
            ActionFilter { kinds: [], file: Some(_), command: None, .. } => ActionKind::EDITS,
            ActionFilter { kinds: [], .. } => ActionKind::DEEDS,
            _ => filter.kinds,
        };
        // Whichever index narrows it more. That of kinds gives one kind in order, so the search can stop at the limit.
        let selective = match sessions.sessions {
            Some(_) => "a.session IN (SELECT value FROM json_each(:sessions)) AND +a.kind = :kind",
            None if scope.reach.is_project() => {
                ":sessions IS NULL AND a.kind = :kind
                 AND +a.session IN (SELECT id FROM sessions WHERE place IN (SELECT value FROM json_each(:places)))"
            }
            None => ":sessions IS NULL AND a.kind = :kind",
        };
        let sql = format!(
            "SELECT {COLUMNS} FROM actions a CROSS JOIN sessions s ON s.id = a.session
             WHERE {selective} AND +s.place IN (SELECT value FROM json_each(:places))
                AND a.at >= :start AND a.at < :end
                AND (:harness IS NULL OR s.harness = :harness)
                AND iif(:outcome IS NULL, a.kind = 'command' OR a.outcome IN ('ok', 'unknown'), a.outcome = :outcome)
                AND (:file IS NULL AND :command IS NULL
                    OR a.kind != 'command' AND '/' || replace(a.target, '\\', '/') || '/' LIKE :file ESCAPE '!'
                    OR a.kind = 'command' AND a.target LIKE :command ESCAPE '!')
                AND (:word IS NULL OR a.target LIKE :word ESCAPE '!'
                    AND NOT EXISTS (SELECT 1 FROM json_each(:words) WHERE a.target NOT LIKE value ESCAPE '!'))
                AND (:branch IS NULL
                    OR :branch = coalesce((SELECT branch FROM turns WHERE session = s.id AND n = a.turn), s.branch))
             ORDER BY a.at DESC, a.id DESC LIMIT :limit"
        );
        let words: Vec<_> = filter.words.iter().map(|word| holding(word)).collect();
        let mut found = Vec::new();
        for kind in kinds {
            let params = named_params! {
                ":kind": kind,
                ":places": scope.within(),
                ":start": sessions.period.start,
                ":end": sessions.period.end,
                ":harness": sessions.harness,
                ":sessions": sessions.sessions.as_ref().map(Json),
                ":branch": sessions.branch,
                ":outcome": filter.outcome,
                ":file": filter.file.map(|file| holding(&format!("/{}/", path::join("", file).trim_matches('/')))),
                ":command": filter.command.map(holding),
                ":word": words.iter().max_by_key(|word| word.len()),
                ":words": Json(&words),
                ":limit": limit as u32,
            };
            found.extend(db.all(&sql, params, Self::read)?);
        }
        found.sort_by_key(|action| Reverse((action.at, action.row)));
        found.truncate(limit);
        Ok(found)
    }

    /// As far as is known. An edit that failed is no edit.
    pub fn took_effect(&self) -> bool {
        matches!(self.outcome, Outcome::Ok | Outcome::Unknown)
    }

    /// Shortens an edited path to what it is from `cwd`.
    pub fn seen_from(mut self, cwd: &str) -> Self {
        if ActionKind::EDITS.contains(&self.kind)
            && let Some(relative) = path::below(cwd, &path::join("", &self.target))
        {
            self.target = relative.into();
        }
        self
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let (row, session, turn, kind, at, outcome, exit_code, target) = row.try_into()?;
        Ok(Self { row, session, turn, kind, at, outcome, exit_code, target })
    }
}

impl fmt::Display for StoredAction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.kind == ActionKind::Command { "run" } else { self.kind.into() };
        write!(out, "{verb} {}", text::line(&self.target, out.precision().unwrap_or(160)))?;
        match (self.outcome, self.exit_code) {
            (Outcome::Failed, Some(code)) => write!(out, " [exit {code}]"),
            (outcome, _) => write!(out, " [{outcome}]"),
        }
    }
}

/// A LIKE pattern for any text that holds `part` as it is written.
fn holding(part: &str) -> String {
    format!("%{}%", text::clip(part, 4096).replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}
