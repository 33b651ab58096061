//! What was decided, and what still holds. Decisions are found by their wording, so all of this is heuristic.

mod cues;
mod extract;
mod marks;
mod subject;
mod update;

use std::fmt;

use rusqlite::Connection;
use serde::Serialize;

pub use marks::{Mark, Marks, invalidate, restore};
pub(super) use update::{is_current, update};

use super::Role;
use super::archive::{Session, StoredTurn};
use super::projects::{Scope, path};
use crate::error::Result;
use crate::ids::{Harness, Id, named};
use crate::store::database::{Json, Sql};
use crate::text;
use crate::time::{Moment, Period};

named! {
    Standing, "a decision's standing" { Proposed, Decided, Reversed }
}

#[derive(Debug, Clone, Serialize)]
pub struct Decision {
    /// That of its turn.
    pub id: Id,
    pub at: Moment,
    pub role: Role,
    pub standing: Standing,
    pub conclusion: String,
    pub reason: String,
    pub rejected: String,
    /// The turn in which the user took it up, if it began as a proposal.
    pub approval: Option<Id>,
    pub mark: Option<Mark>,
    /// How well it fits the question that it was found for, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f32>,
    #[serde(skip)]
    pub session: i64,
    #[serde(skip)]
    pub turn: i64,
    #[serde(skip)]
    pub start: usize,
}

impl Decision {
    /// Those of a session and its subagents, in order, as they stood when `marks` were known.
    pub fn of_family(db: &Connection, scope: &Scope, family: i64, marks: &Marks) -> Result<Vec<Self>> {
        let sql = "SELECT d.session, t.n, t.at, t.role, d.turn, start, conclusion, reason, rejected, approval,
                       is_settled
                           AND coalesce((SELECT at FROM turns WHERE session = d.session AND n = approval), t.at) < ?2
                   FROM sessions s CROSS JOIN decisions d ON d.session = s.id CROSS JOIN turns t ON t.id = d.turn
                   WHERE s.family = ?1 AND t.at < ?2
                       AND (is_firm OR EXISTS (SELECT 1 FROM replacements WHERE old = d.id OR new = d.id))
                   ORDER BY t.at, t.n, start";
        type Stored = (i64, u32, Moment, Role, i64, u32, String, String, String, Option<u32>, bool);
        let (mut decisions, mut session) = (Vec::new(), None::<Session>);
        for stored in db.all::<Stored>(sql, (family, marks.known_until), |row| row.try_into())? {
            let (row, n, at, role, turn, start, conclusion, reason, rejected, approval, is_settled) = stored;
            if session.as_ref().is_none_or(|session| session.row != row) {
                session = Session::get(db, scope, row)?;
            }
            let Some(session) = &session else { continue };
            let mark = marks.on(turn).find(|mark| mark.sentence.as_ref().is_none_or(|it| *it == conclusion)).cloned();
            let standing = match (&mark, is_settled) {
                (Some(_), _) => Standing::Reversed,
                (None, true) => Standing::Decided,
                (None, false) => Standing::Proposed,
            };
            let id = session.turn_id(n);
            let approval = approval.filter(|_| is_settled).map(|n| session.turn_id(n));
            let start = start as usize;
            decisions.push(Self {
                id,
                at,
                role,
                standing,
                conclusion,
                reason,
                rejected,
                approval,
                mark,
                confidence: None,
                session: row,
                turn,
                start,
            });
        }
        Ok(decisions)
    }

    /// By its family, its turn and its start.
    fn one(db: &Connection, scope: &Scope, (family, turn, start): (i64, i64, u32)) -> Result<Option<Self>> {
        let marks = Marks::load(db, scope, Some(&[family]), Period::ALWAYS.end)?;
        Ok(Self::of_family(db, scope, family, &marks)?
            .into_iter()
            .find(|it| (it.turn, it.start) == (turn, start as usize)))
    }

    /// A page of those that were settled in `scope`, newest first, whether or not they still hold.
    pub fn latest(
        db: &Connection,
        scope: &Scope,
        harness: Option<Harness>,
        offset: u32,
        most: u32,
    ) -> Result<Vec<Self>> {
        let sql = "SELECT s.family, d.turn, d.start
                   FROM decisions d CROSS JOIN sessions s ON s.id = d.session CROSS JOIN turns t ON t.id = d.turn
                   WHERE s.place IN (SELECT value FROM json_each(?1)) AND is_firm
                       AND is_settled AND (?2 IS NULL OR harness = ?2)
                   ORDER BY t.at DESC, d.start LIMIT ?3 OFFSET ?4";
        let rows = db.all(sql, (scope.within(), harness, most, offset), |row| row.try_into())?;
        rows.into_iter().filter_map(|row| Self::one(db, scope, row).transpose()).collect()
    }

    /// The latest in `scope` that still hold and that the user typed, or approved in so many words. With `naming`, only
    /// those that name that file.
    pub fn of_the_user(db: &Connection, scope: &Scope, naming: Option<&str>, most: usize) -> Result<Vec<Self>> {
        /// A decision that is older than so many others is not news.
        const CONSIDERED: u32 = 40;
        let sql = "SELECT s.family, d.turn, d.start FROM decisions d CROSS JOIN sessions s ON s.id = d.session
                       CROSS JOIN turns t ON t.id = d.turn
                   WHERE s.place IN (SELECT value FROM json_each(?1)) AND s.parent IS NULL AND is_firm AND is_settled
                       AND (t.role = 'user' OR approval != t.n) AND (?2 IS NULL OR instr(conclusion, ?2))
                       AND s.harness NOT IN (SELECT value FROM json_each(?4))
                   ORDER BY t.at DESC, d.start LIMIT ?3";
        let mut current: Vec<Self> = Vec::new();
        for (family, turn, start) in
            db.all::<(i64, i64, u32)>(sql, (scope.within(), naming, CONSIDERED, Json(Harness::SECOND_HAND)), |row| {
                row.try_into()
            })?
        {
            if StoredTurn::get(db, turn)?.is_none_or(|turn| turn.is_answer()) {
                continue;
            }
            let found = Self::one(db, scope, (family, turn, start))?;
            current.extend(found.filter(|it| {
                it.standing == Standing::Decided
                    && naming
                        .is_none_or(|file| text::file_names(&it.conclusion).any(|named| path::ends_with(named, file)))
                    && current.iter().all(|known| known.conclusion != it.conclusion)
            }));
            if current.len() == most {
                break;
            }
        }
        Ok(current)
    }

    pub fn words(&self) -> String {
        format!("{} {}", self.conclusion, self.reason)
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} {} [{}", self.id, self.at.local().date(), self.role, self.standing)?;
        for it in self.approval.iter().filter(|approval| **approval != self.id) {
            write!(out, ", approved in {it}")?;
        }
        if let Some(mark) = &self.mark {
            write!(out, ", {mark}")?;
        }
        if let Some(confidence) = &self.confidence {
            write!(out, ", confidence {confidence:.1}")?;
        }
        write!(out, "]> {}", self.conclusion)?;
        let parts = [("reason", &self.reason), ("rejected", &self.rejected)];
        parts.iter().filter(|(_, part)| !part.is_empty()).try_for_each(|(name, part)| write!(out, " | {name}: {part}"))
    }
}
