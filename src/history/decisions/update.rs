//! Extracts the decisions of new turns, sees which proposals were taken up, and which decisions replace others.

use foldhash::HashSet;
use rusqlite::Connection;

use super::subject::Subject;
use super::{cues, extract};
use crate::error::Result;
use crate::history::Role;
use crate::history::archive::{StoredTurn, Unpacked};
use crate::history::projects::{PlaceId, Projects};
use crate::store::Lock;
use crate::store::database::{self, Json, Sql};

/// Raise this when the rules change, and all turns are read again. A change to the cues does so by itself.
const RULES: u64 = 3;
/// A plan among a session's first turns is what the session was started to carry out.
const OPENING: u32 = 2;

fn edition() -> i64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(cues::LANGUAGES.concat().as_bytes(), RULES) as i64
}

pub fn is_current(db: &Connection) -> Result<bool> {
    Ok(db.fact("decisions")? == Some(Json((edition(), db.last_id("turns")?))))
}

pub fn update(db: &Connection, _: &Lock) -> Result<()> {
    if is_current(db)? {
        return Ok(());
    }
    let transaction = database::begin(db)?;
    let read = match db.fact("decisions")? {
        Some(Json::<(i64, i64)>((known, read))) if known == edition() => read,
        _ => db.run("DELETE FROM decisions", []).map(|_| 0)?,
    };
    let known = db.value("SELECT max(id) FROM decisions", [])?.unwrap_or_default();
    for session in extract_after(db, read)? {
        settle(db, session)?;
    }
    link(db, known)?;
    db.set_fact("decisions", Json((edition(), db.last_id("turns")?)))?;
    Ok(transaction.commit()?)
}

/// Gives the sessions that have new turns.
fn extract_after(db: &Connection, turn: i64) -> Result<HashSet<i64>> {
    let mut sessions = HashSet::default();
    let mut turns =
        db.prepare("SELECT id, session, role, text FROM turns WHERE id > ? AND role IN ('user', 'agent', 'plan')")?;
    for row in turns.query_map([turn], |row| row.try_into())? {
        let (turn, session, role, Unpacked(text)): (i64, i64, Role, _) = row?;
        sessions.insert(session);
        for it in extract::statements(role, &text) {
            let (takes, drops) = (it.takes.map(Json), it.drops.map(Json));
            db.run(
                "INSERT INTO decisions
                     (turn, session, start, conclusion, reason, rejected, is_firm, is_settled, takes, drops)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    turn,
                    session,
                    it.start as u32,
                    it.conclusion,
                    it.reason,
                    it.rejected,
                    it.is_firm,
                    !it.is_proposal,
                    takes,
                    drops,
                ),
            )?;
        }
    }
    Ok(sessions)
}

/// A proposal is settled by the user's next words. A plan is also settled by being carried out before they speak.
fn settle(db: &Connection, session: i64) -> Result<()> {
    let sql = "SELECT DISTINCT t.id, t.n, t.role FROM decisions d JOIN turns t ON t.id = d.turn
               WHERE d.session = ? AND NOT is_settled";
    for (turn, n, role) in db.all::<(i64, u32, Role)>(sql, [session], |row| row.try_into())? {
        let reply = StoredTurn::prompt_after(db, session, n)?;
        let sql =
            "SELECT 1 FROM actions WHERE session = ? AND turn >= ? AND turn < ? AND +kind = 'edit' AND outcome = 'ok'";
        let until = reply.as_ref().map_or(u32::MAX, |reply| reply.n);
        let is_carried_out =
            role == Role::Plan && (n <= OPENING || db.value::<bool>(sql, (session, n, until))?.is_some());
        let approval = reply.filter(|reply| extract::is_approval(&reply.text)).map(|reply| reply.n);
        if let Some(approval) = is_carried_out.then_some(n).or(approval) {
            db.run(
                "UPDATE decisions SET is_settled = 1, approval = ? WHERE turn = ? AND NOT is_settled",
                (approval, turn),
            )?;
        }
    }
    Ok(())
}

/// A decision replaces an earlier one of its project when it drops, by name, the very thing that that one took.
/// History is not read in order of time, so a new one may be on either side.
fn link(db: &Connection, known: i64) -> Result<()> {
    type Pair = (i64, i64, Json<Subject>, Json<Subject>, PlaceId, PlaceId);
    let mut pairs: Vec<Pair> = Vec::new();
    for (first, second) in [("old", "new"), ("new", "old")] {
        let sql = format!(
            "SELECT old.id, new.id, old.takes, new.drops, earlier.place, later.place
             FROM decisions {first} CROSS JOIN decisions {second} ON old.takes ->> 'key' = new.drops ->> 'key'
                CROSS JOIN turns a ON a.id = old.turn CROSS JOIN turns b ON b.id = new.turn
                CROSS JOIN sessions earlier ON earlier.id = a.session CROSS JOIN sessions later ON later.id = b.session
             WHERE {first}.id > ? AND iif(a.session = b.session, a.n < b.n, a.at < b.at)"
        );
        pairs.extend(db.all(&sql, [known], |row| row.try_into())?);
    }
    pairs.retain(|(_, _, taken, dropped, ..)| taken.0.is(&dropped.0));
    let Some(projects) = (!pairs.is_empty()).then(|| Projects::load(db, None)).transpose()? else { return Ok(()) };
    for (old, new, ..) in pairs.iter().filter(|(.., earlier, later)| projects.are_one(*earlier, *later)) {
        db.run("INSERT OR IGNORE INTO replacements VALUES (?, ?)", (old, new))?;
    }
    Ok(())
}
