//! Finding stored sessions.

use std::fmt;

use rusqlite::{Connection, Row};
use serde::Serialize;

use super::StoredTurn;
use crate::error::{Result, refuse};
use crate::history::projects::{PlaceId, Scope, Standing};
use crate::ids::{self, Harness, Id};
use crate::store::database::Sql;
use crate::text;
use crate::time::Moment;

const COLUMNS: &str = "SELECT id, native_id, harness, place, parent, family, forked_from, title, branch,
    coalesce(started, born, 0), coalesce(updated, born, 0), last_turn, compacted,
    EXISTS (SELECT 1 FROM archived WHERE session = sessions.id), origin, resume FROM sessions";

const TITLE_LENGTH: usize = 90;

#[derive(Debug, Clone, Serialize)]
pub struct Session {
    #[serde(skip)]
    pub row: i64,
    /// The shortest form that names it alone.
    pub id: Id,
    pub native_id: String,
    pub harness: Harness,
    pub project: String,
    pub cwd: String,
    pub branch: Option<String>,
    /// Its name, or else its opening request.
    pub title: String,
    pub started: Moment,
    pub updated: Moment,
    /// Its transcript is gone, and the gateway's copy is all that is left.
    pub archived: bool,
    pub forked_from: Option<String>,
    /// The user's label for where it came from, unless that is this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    #[serde(skip)]
    resume: Option<String>,
    #[serde(skip)]
    pub parent: Option<i64>,
    #[serde(skip)]
    pub family: i64,
    #[serde(skip)]
    pub place: PlaceId,
    pub last_turn: u32,
    #[serde(skip)]
    pub compacted: Moment,
    #[serde(skip)]
    title_turn: Option<u32>,
}

impl Session {
    pub fn get(db: &Connection, scope: &Scope, row: i64) -> Result<Option<Self>> {
        Self::visible(db, scope, row)?.map(|session| session.named(db, scope)).transpose()
    }

    /// The id of one of its turns, and its family. That costs much less than the session with its title.
    pub fn locate(db: &Connection, scope: &Scope, row: i64, n: u32) -> Result<Option<(Id, i64)>> {
        let located = |session: Self| Ok((Id::Turn(short_id(db, &session.native_id)?, n), session.family));
        Self::visible(db, scope, row)?.map(located).transpose()
    }

    fn visible(db: &Connection, scope: &Scope, row: i64) -> Result<Option<Self>> {
        let found = db.one(&format!("{COLUMNS} WHERE id = ? AND place IS NOT NULL"), [row], Self::read)?;
        Ok(found.filter(|session| session.is_visible(scope)))
    }

    /// The session whose id begins with `prefix`. A subagent's id is its parent's, a dot, and its own.
    pub fn find(db: &Connection, scope: &Scope, prefix: &str) -> Result<Self> {
        let prefix = prefix.trim();
        let (top, agent) = prefix.split_once('.').unwrap_or((prefix, ""));
        let sql = format!("{COLUMNS} WHERE native_id >= ?1 AND native_id < ?1 || char(0x10ffff) AND place IS NOT NULL");
        let mut found = db.all(&sql, [top], Self::read)?;
        if found.is_empty() {
            found = db.all(&sql, [top.to_lowercase()], Self::read)?;
        }
        found.retain(|session| {
            let own = session.native_id.split_once('.').map(|(_, own)| own);
            session.is_visible(scope) && own.map_or(agent.is_empty(), |own| !agent.is_empty() && own.starts_with(agent))
        });
        if let Some(exact) = found.iter().position(|session| session.native_id == prefix) {
            found = vec![found.swap_remove(exact)];
        }
        if found.len() == 1 {
            return found.remove(0).named(db, scope);
        }
        if found.is_empty() {
            let all: Vec<(String, PlaceId)> =
                db.all("SELECT native_id, place FROM sessions WHERE place IS NOT NULL", [], |row| row.try_into())?;
            let visible = all.into_iter().filter(|(_, place)| scope.standing(*place) != Standing::Hidden);
            let nearest = ids::nearest(prefix, visible.map(|(id, _)| format!("session:{id}")));
            let hint = if nearest.is_empty() {
                "There are none yet".into()
            } else {
                format!("Nearest: {}", text::list(nearest))
            };
            refuse!("No session begins with `{prefix}`. {hint}.");
        }
        let candidates = found.iter().take(5).map(|session| format!("session:{}", session.native_id));
        refuse!("{} sessions begin with `{prefix}`, such as {}.", found.len(), text::list(candidates))
    }

    /// Its own row and those of its subagents, at any depth.
    pub fn with_descendants(&self, db: &Connection) -> Result<Vec<i64>> {
        let sql = "WITH RECURSIVE tree(id) AS (
                       VALUES (?1) UNION SELECT s.id FROM tree, sessions s WHERE s.family = ?2 AND s.parent = tree.id
                   ) SELECT id FROM tree";
        db.column(sql, (self.row, self.family))
    }

    pub fn turn_id(&self, n: u32) -> Id {
        match &self.id {
            Id::Session(short) => Id::Turn(short.clone(), n),
            other => other.clone(),
        }
    }

    /// The harness's own command for it, unless there is nothing left to resume.
    pub fn resume_command(&self) -> Option<String> {
        let command = self.resume.as_ref().filter(|_| !self.archived && self.parent.is_none())?;
        Some(format!("{command} {}", text::shell_word(&self.native_id)))
    }

    /// Everything that says where a quotation comes from, on one line.
    pub fn provenance(&self) -> String {
        let branch = self
            .branch
            .as_deref()
            .filter(|branch| *branch != "HEAD")
            .map(|branch| format!("@{}", text::line(branch, 40)));
        let marks = [(self.parent.is_some(), ", subagent"), (self.archived, ", archived")];
        let marks: String = marks.iter().filter(|(is, _)| *is).map(|(_, mark)| *mark).collect();
        let origin: String = self.origin.iter().map(|origin| format!(", from {}", text::line(origin, 40))).collect();
        format!(
            "{} ({}, {}{}{marks}{origin})",
            self.id,
            self.harness,
            text::line(&self.project, 40),
            branch.unwrap_or_default()
        )
    }

    fn is_visible(&self, scope: &Scope) -> bool {
        scope.standing(self.place) != Standing::Hidden
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            row: row.get(0)?,
            id: Id::Session(row.get(1)?),
            native_id: row.get(1)?,
            harness: row.get(2)?,
            place: row.get(3)?,
            parent: row.get(4)?,
            family: row.get(5)?,
            forked_from: row.get(6)?,
            title_turn: row.get(7)?,
            branch: row.get(8)?,
            started: row.get(9)?,
            updated: row.get(10)?,
            last_turn: row.get(11)?,
            compacted: row.get(12)?,
            archived: row.get(13)?,
            origin: row.get(14)?,
            resume: row.get(15)?,
            project: String::new(),
            cwd: String::new(),
            title: String::new(),
        })
    }

    fn named(mut self, db: &Connection, scope: &Scope) -> Result<Self> {
        self.id = Id::Session(short_id(db, &self.native_id)?);
        let sql = "SELECT id, place FROM main.sessions WHERE native_id = ? AND place IS NOT NULL";
        let original = self
            .forked_from
            .as_ref()
            .map(|id| db.one::<(i64, PlaceId)>(sql, [id], |row| row.try_into()))
            .transpose()?
            .flatten();
        if original.is_some_and(|(row, place)| scope.standing(place) == Standing::Hidden || !scope.admits(|| row)) {
            self.forked_from = None;
        }
        self.project = scope.projects.name(self.place).into();
        self.cwd = scope.projects.cwd(self.place).into();
        let title = match self.title_turn {
            Some(n) => StoredTurn::numbered(db, self.row, n)?,
            None => StoredTurn::request(db, self.row)?,
        };
        self.title = title.map(|turn| text::line(turn.headline(), TITLE_LENGTH)).unwrap_or_default();
        Ok(self)
    }
}

impl fmt::Display for Session {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} {}", self.provenance(), self.updated, self.title)
    }
}

/// Long enough to name this session alone now, and almost surely later.
fn short_id(db: &Connection, native_id: &str) -> Result<String> {
    let (top, agent) = native_id.split_at(native_id.find('.').unwrap_or(native_id.len()));
    // Version 7 ids, OpenCode's and Cline's begin with a time, which sessions of one minute share.
    let least = if ids::is_timed(top) {
        18
    } else if top.starts_with("ses_") || top.bytes().take(13).all(|byte| byte.is_ascii_digit()) {
        16
    } else if top.starts_with("git-") {
        12
    } else {
        8
    };
    let neighbours: Vec<Option<String>> = db.column(
        "SELECT max(native_id) FROM sessions WHERE native_id < ?1
         UNION ALL SELECT min(native_id) FROM sessions WHERE native_id > ?1 || '.' || char(0x10ffff)",
        [top],
    )?;
    let shared = |other: &String| top.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let mut length = neighbours.iter().flatten().map(|other| shared(other) + 1).fold(least, usize::max);
    if top.as_bytes().get(length - 1) == Some(&b'-') {
        length += 1;
    }
    Ok(format!("{}{agent}", &top[..top.ceil_char_boundary(length)]))
}
