//! Gives turns their vectors, newest first.
//!
//! Each passage has one, and so has each stretch of a session: the mean of its passages'. A question is held against
//! all stretches, which are few, and then against the passages of the best.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use rusqlite::Connection;

use super::Role;
use super::archive::StoredTurn;
use crate::error::Result;
use crate::models::{Document, Embedder, Model, Pace, Vector};
use crate::search::passages::passages;
use crate::search::vectors::{Coverage, Meaning, Shelf, Vectors};
use crate::store::Lock;
use crate::store::database::{self, Sql};

/// Turns committed at once: about a second's work, which is all that an interruption loses.
const BATCH: u32 = 96;
/// A long turn says what it is about early, and embedding is paid for by the word.
const OPENING: usize = 3000;
/// A shorter passage counts for less in its stretch's vector.
const SUBSTANTIAL: usize = 400;
/// Requests and plans say what a session is for, and the rest is how it went.
const PURPOSE: f32 = 3.0;

/// 64 turns of one session. The trigger that removes a turn's vectors does the same sum.
pub(super) fn stretch(session: i64, n: u32) -> i64 {
    (session << 26) + i64::from(n >> 6)
}

/// Those of a session whose last turn is `last`.
pub(super) fn stretches(session: i64, last: u32) -> impl Iterator<Item = i64> {
    stretch(session, 0)..=stretch(session, last)
}

/// Whether the passage that begins at byte `start` of a turn gets a vector.
pub(super) fn is_embedded(role: Role, start: usize) -> bool {
    match role {
        Role::Edit => false,
        Role::Report | Role::Summary => start == 0,
        _ => start < OPENING,
    }
}

pub fn coverage(db: &Connection, model: &Model) -> Result<Coverage> {
    let total = db.value::<u32>("SELECT count(*) FROM turns", [])?.unwrap_or_default() as usize;
    Ok(Coverage { embedded: total.saturating_sub(waiting(db, model, u32::MAX)?), total })
}

/// How many turns have no vectors yet, counting no further than `most`.
pub fn waiting(db: &Connection, model: &Model, most: u32) -> Result<usize> {
    let sql = "SELECT count(*) FROM (SELECT 1 FROM unembedded WHERE model = ?1
               UNION ALL SELECT 1 FROM turns WHERE id > (SELECT queued FROM models WHERE id = ?1) LIMIT ?2)";
    Ok(db.value::<u32>(sql, (model.id, most))?.unwrap_or_default() as usize)
}

/// Puts back in the queue the turns that have no vectors, such as those of a project that was private.
pub fn requeue(db: &Connection, model: &Model) -> Result<()> {
    enqueue(db, model)?;
    let sql = "INSERT OR IGNORE INTO unembedded SELECT ?1, at, id FROM turns
               WHERE id <= (SELECT queued FROM models WHERE id = ?1)
                   AND id NOT IN (SELECT turn FROM passage_vectors WHERE model = ?1)";
    db.run(sql, [model.id]).map(drop)
}

/// The bytes of the turns that have no vectors of `model`, in the sessions that `may_leave`.
pub fn unembedded_bytes(
    db: &Connection,
    model: Option<&Model>,
    may_leave: impl Fn(i64) -> Result<bool>,
) -> Result<usize> {
    let sql = "SELECT id FROM turns WHERE id NOT IN (SELECT turn FROM passage_vectors WHERE model = ?)";
    let bytes = |row| match StoredTurn::get(db, row)? {
        Some(turn) if may_leave(turn.session)? => Ok(embedded_parts(&turn).iter().map(Range::len).sum()),
        _ => Ok(0),
    };
    db.column::<i64>(sql, [model.map(|model| model.id)])?.into_iter().map(bytes).sum()
}

/// Embeds the newest turns that wait, and says how many there were. Those of a session that `may_leave` denies leave
/// the queue with no vectors.
pub fn next_batch(
    db: &Connection,
    (model, embedder, pace): (&Model, &Embedder, Pace),
    may_leave: impl Fn(i64) -> Result<bool>,
    _: &Lock,
) -> Result<usize> {
    enqueue(db, model)?;
    let (mut turns, mut bytes) = (Vec::new(), 0);
    let sql = "SELECT turn FROM unembedded WHERE model = ? ORDER BY at DESC LIMIT ?";
    for row in db.column::<i64>(sql, (model.id, BATCH))? {
        let Some(mut turn) = StoredTurn::get(db, row)? else { continue };
        let windows = if may_leave(turn.session)? { embedded_parts(&turn) } else { Vec::new() };
        let document = Document { text: std::mem::take(&mut turn.text), windows };
        bytes += document.bytes();
        if bytes > embedder.room() && !turns.is_empty() {
            break;
        }
        turns.push((turn, document));
    }
    let mut vectors =
        embedder.passages(turns.iter().map(|(_, document)| document), Some(model.width), pace)?.into_iter();

    let transaction = database::begin(db)?;
    let mut touched = HashSet::default();
    for (turn, document) in &turns {
        // A turn that was forgotten meanwhile has left the queue.
        let sql = "DELETE FROM unembedded WHERE model = ? AND at = ? AND turn = ?";
        let is_there = db.run(sql, (model.id, turn.at, turn.row))? == 1;
        let stretch = stretch(turn.session, turn.n);
        for (part, vector) in document.windows.iter().zip(&mut vectors).filter(|_| is_there) {
            let purpose = if matches!(turn.role, Role::User | Role::Plan) { PURPOSE } else { 1.0 };
            let weight = purpose * part.len().clamp(1, SUBSTANTIAL) as f32;
            let sql = "INSERT OR REPLACE INTO passage_vectors VALUES (?, ?, ?, ?, ?, ?)";
            db.run(sql, (model.id, stretch, turn.row, part.start as u32, weight, vector))?;
            touched.insert(stretch);
        }
    }
    for stretch in touched {
        sum_up(db, model.id, stretch)?;
    }
    transaction.commit()?;
    Ok(turns.len())
}

/// How near each embedded passage of a stretch is, by its turn and its start.
pub(super) fn likenesses(meaning: &Meaning, stretch: i64) -> Result<HashMap<(i64, u32), f32>> {
    let sql = "SELECT turn, start, vector FROM passage_vectors WHERE model = ? AND stretch = ?";
    let all = meaning.db.all(sql, (meaning.model.id, stretch), |row| {
        Ok(((row.get(0)?, row.get(1)?), meaning.likeness(row.get_ref(2)?.as_blob()?)))
    })?;
    Ok(all.into_iter().collect())
}

/// Makes every stretch's vector anew, so that none holds a trace of a turn that has gone.
pub(super) fn sum_up_all(db: &Connection) -> Result<()> {
    let transaction = database::begin(db)?;
    db.run("DELETE FROM query_vectors", [])?;
    for model in Model::all(db)? {
        for stretch in Vectors::of(db, model).keys(Shelf::History)? {
            sum_up(db, model, stretch)?;
        }
    }
    Ok(transaction.commit()?)
}

fn embedded_parts(turn: &StoredTurn) -> Vec<Range<usize>> {
    passages(&turn.text).into_iter().filter(|part| is_embedded(turn.role, part.start)).collect()
}

fn enqueue(db: &Connection, model: &Model) -> Result<()> {
    let transaction = database::begin(db)?;
    let sql =
        "INSERT INTO unembedded SELECT m.id, t.at, t.id FROM models m, turns t WHERE m.id = ? AND t.id > m.queued";
    if db.run(sql, [model.id])? > 0 {
        db.run("UPDATE models SET queued = (SELECT max(id) FROM turns) WHERE id = ?", [model.id])?;
    }
    Ok(transaction.commit()?)
}

fn sum_up(db: &Connection, model: i64, stretch: i64) -> Result<()> {
    let sql = "SELECT vector, weight FROM passage_vectors WHERE model = ? AND stretch = ?";
    match Vector::mean(&db.all(sql, (model, stretch), |row| row.try_into())?) {
        Some(mean) => Vectors::of(db, model).put(Shelf::History, stretch, &mean),
        None => Vectors::of(db, model).remove(stretch),
    }
}
