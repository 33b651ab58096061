//! Marks on the turns that no longer hold. Nothing is ever deleted for being replaced.

use std::fmt;

use foldhash::HashSet;
use rusqlite::Connection;
use serde::Serialize;

use crate::error::{Result, refuse};
use crate::history::archive::{Session, StoredTurn};
use crate::history::projects::Scope;
use crate::ids::Id;
use crate::store::database::{self, Json, Sql};
use crate::text;
use crate::time::{Moment, Period};

#[derive(Debug, Clone, Serialize)]
pub struct Mark {
    /// The turn that no longer holds.
    pub id: Id,
    /// Only this part of it, unless the mark was made by hand.
    pub sentence: Option<String>,
    pub replaced_by: Option<Id>,
    pub at: Moment,
    /// What replaced it, or why it was marked.
    pub reason: String,
    pub is_manual: bool,
    #[serde(skip)]
    pub turn: i64,
    #[serde(skip)]
    pub family: i64,
    /// The row of the turn that replaces it, and where in that.
    #[serde(skip)]
    pub successor: Option<(i64, usize)>,
}

impl Mark {
    /// Whether a quotation from its turn holds what is marked.
    pub fn covers(&self, quotation: &str) -> bool {
        const ENOUGH: usize = 30;
        let plain = |words: &str| text::line(&words.replace("**", ""), usize::MAX);
        self.sentence.as_deref().is_none_or(|it| {
            let own = it.rsplit(" → ").next().unwrap_or(it);
            plain(quotation).contains(&own[..own.floor_char_boundary(ENOUGH)])
        })
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.replaced_by {
            Some(successor) => write!(out, "replaced by {successor}"),
            None => write!(out, "invalidated {}", self.at.local().date()),
        }
    }
}

/// Some marks, oldest first.
pub struct Marks {
    pub all: Vec<Mark>,
    pub known_until: Moment,
}

impl Marks {
    /// Those on the turns of `families`, or of all, that the viewer may see and that were known before `known_until`.
    pub fn load(db: &Connection, scope: &Scope, families: Option<&[i64]>, known_until: Moment) -> Result<Self> {
        let sql = "SELECT m.turn, t.session, t.n, sentence, successor, start, m.at, reason, is_manual
                   FROM marks m CROSS JOIN turns t ON t.id = m.turn CROSS JOIN sessions s ON s.id = t.session
                   WHERE m.at < ?1 AND (?2 IS NULL OR s.family IN (SELECT value FROM json_each(?2))) ORDER BY m.at";
        type Stored = (i64, i64, u32, Option<String>, Option<i64>, u32, Moment, String, bool);
        let (mut all, mut seen) = (Vec::new(), HashSet::default());
        for stored in db.all::<Stored>(sql, (known_until, families.map(Json)), |row| row.try_into())? {
            let (turn, session, n, sentence, successor, start, at, reason, is_manual) = stored;
            let Some((id, family)) = Session::locate(db, scope, session, n)? else { continue };
            let replaced_by = successor.map(|turn| StoredTurn::id(db, scope, turn)).transpose()?.flatten();
            // What was said out of the viewer's sight does not show through a mark.
            if successor.is_some() == replaced_by.is_some() && seen.insert((turn, sentence.clone())) {
                let successor = successor.map(|it| (it, start as usize));
                all.push(Mark { id, sentence, replaced_by, at, reason, is_manual, turn, family, successor });
            }
        }
        Ok(Self { all, known_until })
    }

    /// Those on one turn. Few turns have any, so the scope is made only then.
    pub fn on_turn(
        db: &Connection,
        session: &Session,
        turn: i64,
        scope: impl Fn() -> Result<Scope>,
    ) -> Result<Vec<Mark>> {
        if db.value::<bool>("SELECT 1 FROM marks WHERE turn = ?", [turn])?.is_none() {
            return Ok(Vec::new());
        }
        Ok(Self::load(db, &scope()?, Some(&[session.family]), Period::ALWAYS.end)?.on(turn).cloned().collect())
    }

    pub fn on(&self, turn: i64) -> impl Iterator<Item = &Mark> {
        self.all.iter().filter(move |mark| mark.turn == turn)
    }
}

/// Marks a turn by hand, in place of any mark that it has.
pub fn invalidate(db: &Connection, turn: i64, successor: Option<i64>, reason: &str) -> Result<()> {
    let transaction = database::begin(db)?;
    let sql = "WITH RECURSIVE later(turn, by_hand) AS (
                   VALUES (?1, 1) UNION SELECT successor, by_hand AND is_manual FROM marks JOIN later USING (turn)
               ) SELECT by_hand FROM later WHERE turn = ?2";
    let leads_back: Vec<bool> = db.column(sql, (successor, turn))?;
    if leads_back.contains(&true) {
        refuse!("That would make a cycle: a turn cannot be replaced by itself, or by one that it replaces.");
    }
    // A person's word outweighs a detected mark that says the opposite.
    if let Some(successor) = successor.filter(|_| !leads_back.is_empty()) {
        restore(db, successor)?;
    }
    let sql = "INSERT OR REPLACE INTO invalidations
               SELECT key, (SELECT key FROM turns WHERE id = ?2), ?3, ?4, 0 FROM turns WHERE id = ?1";
    db.run(sql, (turn, successor, reason, Moment::now()))?;
    Ok(transaction.commit()?)
}

/// Takes the marks off a turn, and keeps detected ones from coming back. False if it had none.
pub fn restore(db: &Connection, turn: i64) -> Result<bool> {
    let sql = "INSERT OR REPLACE INTO invalidations
               SELECT key, NULL, '', ?2, 1 FROM turns WHERE id = ?1 AND id IN (SELECT turn FROM marks)";
    Ok(db.run(sql, (turn, Moment::now()))? > 0)
}
