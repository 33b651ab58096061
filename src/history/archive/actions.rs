//! Reading stored edits and commands.

use std::fmt;

use rusqlite::{Connection, Row, named_params};
use serde::Serialize;

use super::SessionFilter;
use crate::error::Result;
use crate::history::projects::{Scope, path};
use crate::history::{ActionKind, Outcome};
use crate::store::database::{Json, Sql};
use crate::text;
use crate::time::Moment;

const COLUMNS: &str = "SELECT a.session, a.turn, a.kind, a.at, a.outcome, a.exit_code, a.target FROM actions a";

#[derive(Debug, Clone, Serialize)]
pub struct StoredAction {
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
    /// The end of an edited path, or a folder in it.
    pub file: Option<&'a str>,
    /// A part of a command line.
    pub command: Option<&'a str>,
    /// Words that the path or the command line must all hold.
    pub words: Vec<&'a str>,
    pub outcome: Option<Outcome>,
}

impl StoredAction {
    /// Those that follow turns `first` to `last`, in order.
    pub fn after_turns(db: &Connection, session: i64, first: u32, last: u32) -> Result<Vec<Self>> {
        let sql = format!("{COLUMNS} WHERE session = ? AND turn BETWEEN ? AND ? AND kind != 'tool' ORDER BY turn, id");
        db.all(&sql, (session, first, last), Self::read)
    }

    /// Newest first. An edit that failed is no edit, unless failures are what is asked for.
    pub fn find(
        db: &Connection,
        scope: &Scope,
        sessions: &SessionFilter,
        filter: &ActionFilter,
        limit: usize,
    ) -> Result<Vec<Self>> {
        let sql = format!(
            "{COLUMNS} JOIN sessions s ON s.id = a.session
             WHERE s.place IN (SELECT value FROM json_each(:places)) AND a.at >= :start AND a.at < :end
                AND a.kind != 'tool'
                AND (:harness IS NULL OR s.harness = :harness)
                AND (:sessions IS NULL OR s.id IN (SELECT value FROM json_each(:sessions)))
                AND iif(:outcome IS NULL, a.kind != 'edit' OR a.outcome IN ('ok', 'unknown'), a.outcome = :outcome)
                AND (:file IS NULL AND :command IS NULL
                    OR a.kind = 'edit' AND '/' || replace(a.target, '\\', '/') || '/' LIKE :file ESCAPE '!'
                    OR a.kind = 'command' AND a.target LIKE :command ESCAPE '!')
                AND (:word IS NULL OR a.target LIKE :word ESCAPE '!'
                    AND NOT EXISTS (SELECT 1 FROM json_each(:words) WHERE a.target NOT LIKE value ESCAPE '!'))
                AND (:branch IS NULL
                    OR :branch = coalesce((SELECT branch FROM turns WHERE session = s.id AND n = a.turn), s.branch))
             ORDER BY a.at DESC, a.id DESC LIMIT :limit"
        );
        let words: Vec<_> = filter.words.iter().map(|word| holding(word)).collect();
        let params = named_params! {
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
        db.all(&sql, params, Self::read)
    }

    /// As far as is known. An edit that failed is no edit.
    pub fn took_effect(&self) -> bool {
        matches!(self.outcome, Outcome::Ok | Outcome::Unknown)
    }

    /// Shortens an edited path to what it is from `cwd`.
    pub fn seen_from(mut self, cwd: &str) -> Self {
        if self.kind == ActionKind::Edit
            && let Some(relative) = path::below(cwd, &path::join("", &self.target))
        {
            self.target = relative.into();
        }
        self
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let (session, turn, kind, at, outcome, exit_code, target) = row.try_into()?;
        Ok(Self { session, turn, kind, at, outcome, exit_code, target })
    }
}

impl fmt::Display for StoredAction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.kind == ActionKind::Edit { "edit" } else { "run" };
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
