//! Standing queries. A turn is matched as it is first stored, by whichever process stores it, so reading history again
//! matches nothing.

use rusqlite::{Connection, Row};
use serde::Serialize;

use super::Role;
use super::archive::Unpacked;
use super::model::Key;
use crate::error::Result;
use crate::search::Query;
use crate::store::database::Sql;
use crate::time::Moment;

/// Of each subscription. More are kept than shown, since some are of projects that it may not see.
const KEPT: u32 = 1000;
/// The waits between tries are 1, 10, 100, 1,000 and 10,000 seconds.
const TRIES: u32 = 6;
/// One that is due later than this from now was put off by a clock that has since been set back.
const LONGEST_WAIT: i64 = 100 * 10_i64.pow(TRIES - 1);

#[derive(Serialize)]
pub struct Subscription {
    pub id: i64,
    pub query: String,
    #[serde(skip)]
    pub cwd: String,
    pub project: Option<String>,
    #[serde(skip)]
    pub profile: Option<String>,
    #[serde(skip)]
    pub principal: Option<String>,
    /// It may hold a secret.
    #[serde(skip)]
    pub webhook: Option<String>,
    pub created: Moment,
}

impl Subscription {
    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        let read = |row: &Row| {
            let (id, query, cwd, project, profile, principal, webhook, created) = row.try_into()?;
            Ok(Self { id, query, cwd, project, profile, principal, webhook, created })
        };
        db.all("SELECT id, query, cwd, project, profile, principal, webhook, created FROM subscriptions", [], read)
    }

    /// Gives its id.
    pub fn add(&self, db: &Connection) -> Result<i64> {
        let sql = "INSERT INTO subscriptions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)";
        db.run(
            sql,
            (&self.query, &self.cwd, &self.project, &self.profile, &self.principal, &self.webhook, self.created),
        )?;
        Ok(db.last_insert_rowid())
    }

    pub fn remove(&self, db: &Connection) -> Result<()> {
        db.run("DELETE FROM subscriptions WHERE id = ?", [self.id])?;
        db.run("DELETE FROM matches WHERE subscription = ?", [self.id]).map(drop)
    }

    /// The rows of the matches and of their turns, newest first. With `is_due`, only those to be sent now.
    pub fn matches(&self, db: &Connection, is_due: bool) -> Result<Vec<(i64, Option<i64>)>> {
        let sql = "SELECT m.id, t.id FROM matches m LEFT JOIN turns t ON t.key = m.turn
                   WHERE subscription = ? AND (NOT ? OR due - ? NOT BETWEEN 1 AND ?) ORDER BY m.id DESC";
        db.all(sql, (self.id, is_due, Moment::now(), LONGEST_WAIT), |row| row.try_into())
    }

    /// How many wait to be sent, and why the last try failed if it did.
    pub fn outbox(&self, db: &Connection) -> Result<(u32, Option<String>)> {
        let sql =
            "SELECT count(due), (SELECT error FROM matches WHERE subscription = ?1 AND tries > 0 ORDER BY id DESC)
                   FROM matches WHERE subscription = ?1";
        Ok(db.one(sql, [self.id], |row| row.try_into())?.unwrap_or_default())
    }
}

/// When the next match is to be sent.
pub fn next_due(db: &Connection) -> Result<Option<Moment>> {
    db.value("SELECT min(iif(due - ? > ?, 0, due)) FROM matches WHERE due IS NOT NULL", (Moment::now(), LONGEST_WAIT))
}

pub fn note_try(db: &Connection, row: i64, error: Option<&str>) -> Result<()> {
    let tries: u32 = db
        .value("UPDATE matches SET tries = tries + 1, error = ? WHERE id = ? RETURNING tries", (error, row))?
        .unwrap_or(TRIES);
    let due = (error.is_some() && tries < TRIES).then(|| Moment::now().0 + 100 * 10_i64.pow(tries));
    db.run("UPDATE matches SET due = ? WHERE id = ?", (due, row)).map(drop)
}

/// The queries, parsed for one batch of turns.
pub(super) struct Matcher(Vec<(Query, Subscription)>);

impl Matcher {
    pub fn load(db: &Connection) -> Result<Self> {
        Ok(Self(Subscription::all(db)?.into_iter().map(|it| (Query::parse(&it.query), it)).collect()))
    }

    /// A turn matches if it has every word of the query, in any of their forms.
    pub fn offer(&self, db: &Connection, turn: Key, role: Role) -> Result<()> {
        if self.0.is_empty() || role == Role::Title {
            return Ok(());
        }
        let Some(Unpacked(text)) = db.value("SELECT text FROM turns WHERE key = ?", [turn.0])? else { return Ok(()) };
        for (_, subscription) in
            self.0.iter().filter(|(query, _)| query.terms_of(&text).len() as usize == query.terms.len())
        {
            let due = subscription.webhook.as_ref().map(|_| Moment::now());
            db.run(
                "INSERT OR IGNORE INTO matches (subscription, turn, due) VALUES (?, ?, ?)",
                (subscription.id, turn.0, due),
            )?;
            let sql = "DELETE FROM matches
                       WHERE id IN (SELECT id FROM matches WHERE subscription = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
            db.run(sql, (subscription.id, KEPT))?;
        }
        Ok(())
    }
}
