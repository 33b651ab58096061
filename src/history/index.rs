//! Keeps the passage index in step with the archive, and a running process in step with the index.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use foldhash::HashSet;
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};
use strum::EnumCount;

use super::archive::Unpacked;
use super::{Role, embedding};
use crate::error::{Error, Result};
use crate::ids::Harness;
use crate::search::index::{self, Label, Labels, Snapshot, Writer};
use crate::store::database::Sql;
use crate::store::{Home, Lock, file, held};
use crate::time::Moment;

/// Raise the number when terms or labels change, and the index is built anew from the archive.
fn folder(home: &Home) -> PathBuf {
    home.derived("history-2")
}

/// Below this many new turns, a second thread only makes a second segment.
const WORTH_THREADS: i64 = 2000;
const MOST_THREADS: usize = 4;

/// A point in the archive's sequence of changes. Each commit of the index carries the one that it has reached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Mark {
    epoch: i64,
    turn: i64,
    removal: i64,
    action: i64,
}

impl Mark {
    fn of_archive(db: &Connection) -> Result<Self> {
        let action = db.value("SELECT max(id) FROM actions", [])?.unwrap_or_default();
        Ok(Self {
            epoch: db.fact("epoch")?.unwrap_or_default(),
            turn: db.last_id("turns")?,
            removal: db.last_id("removed_turns")?,
            action,
        })
    }

    fn of_index(home: &Home) -> Option<Self> {
        serde_json::from_str(&index::payload(&folder(home))?).ok()
    }
}

pub fn is_current(db: &Connection, home: &Home) -> Result<bool> {
    Ok(Mark::of_index(home) == Some(Mark::of_archive(db)?))
}

/// Makes every index built so far invalid. The next update leaves none of its bytes.
pub fn start_epoch(db: &Connection) -> Result<()> {
    db.run("UPDATE facts SET value = random() WHERE name = 'epoch'", [])?;
    db.run("DELETE FROM removed_turns", []).map(drop)
}

/// Another release's index would still hold what has just been removed.
pub fn remove_other_versions(home: &Home) -> Result<()> {
    let all = std::fs::read_dir(home.derived("")).into_iter().flatten().flatten();
    let indexes = all.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"history-"));
    indexes.map(|entry| entry.path()).filter(|path| *path != folder(home)).try_for_each(|path| file::remove(&path))
}

/// A power cut can take the archive's last commits and spare the index's. Their numbers would be given again.
pub fn discard_if_ahead(db: &Connection, home: &Home, _: &Lock) -> Result<()> {
    let archive = Mark::of_archive(db)?;
    let is_ahead = |index: Mark| {
        index.epoch == archive.epoch
            && (index.turn > archive.turn || index.removal > archive.removal || index.action > archive.action)
    };
    if Mark::of_index(home).is_some_and(is_ahead) { start_epoch(db) } else { Ok(()) }
}

pub fn update(db: &Connection, home: &Home, _: &Lock) -> Result<()> {
    match apply(db, home, Mark::of_index(home)) {
        // On a full disk the old index is still sound, and still answers.
        Err(Error::Index(_)) if !index::is_sound(&folder(home)) => apply(db, home, None),
        applied => applied,
    }
}

fn apply(db: &Connection, home: &Home, reached: Option<Mark>) -> Result<()> {
    let target = Mark::of_archive(db)?;
    if reached == Some(target) {
        return Ok(());
    }
    let from = reached.filter(|mark| mark.epoch == target.epoch);
    let first = from.unwrap_or_default().turn;
    let threads = if target.turn - first < WORTH_THREADS { 1 } else { crate::store::cores().min(MOST_THREADS) };
    let open = if reached.is_some() { Writer::open } else { Writer::create };
    let writer = open(&folder(home), threads)?;
    match from {
        None => writer.clear()?,
        Some(from) => {
            let sql = "SELECT turn FROM removed_turns WHERE id > ? AND turn <= ?";
            for turn in db.column::<i64>(sql, (from.removal, from.turn))? {
                writer.remove(turn as u64);
            }
        }
    }
    add_turns(db, &writer, first)?;
    add_edits(db, &writer, from.unwrap_or_default().action)?;
    writer.commit(&serde_json::json!(target).to_string())
}

fn add_turns(db: &Connection, writer: &Writer, after: i64) -> Result<()> {
    let mut statement = db.prepare(
        "SELECT s.id, s.family, s.place, s.harness, t.n, t.role, t.branch, t.at, t.id, t.text
         FROM turns t CROSS JOIN sessions s ON s.id = t.session WHERE t.id > ?",
    )?;
    for row in statement.query_map([after], |row| Ok((labels(row)?, row.get(8)?, row.get(9)?)))? {
        let (mut labels, turn, Unpacked(text)): (_, i64, _) = row?;
        labels[Label::Turn as usize] = turn as u64;
        writer.add(&text, labels)?;
    }
    Ok(())
}

/// A session is also about the files that it edited and the names that it declared, though it may never say them.
/// Such a passage has no turn, and its `Start` is the action's row.
fn add_edits(db: &Connection, writer: &Writer, after: i64) -> Result<()> {
    let mut statement = db.prepare(
        "SELECT s.id, s.family, s.place, s.harness, a.turn, 'edit', s.branch, a.at, a.id, a.target, coalesce(names, '')
         FROM actions a CROSS JOIN sessions s ON s.id = a.session LEFT JOIN written ON action = a.id
         WHERE a.id > ? AND +a.kind IN ('edit', 'write') AND a.outcome IN ('ok', 'unknown')",
    )?;
    let mut added = HashSet::default();
    for row in statement.query_map([after], |row| Ok((labels(row)?, row.get(8)?, row.get(9)?, row.get(10)?)))? {
        let (mut labels, action, path, names): (Labels, i64, String, String) = row?;
        let tail = path.rmatch_indices(['/', '\\']).nth(1).map_or(&*path, |(at, _)| &path[at + 1..]);
        labels[Label::Start as usize] = action as u64;
        if added.insert((labels[Label::Session as usize], path.clone())) || !names.is_empty() {
            writer.add_whole(&format!("{tail} {names}"), labels)?;
        }
    }
    Ok(())
}

/// From the first eight columns.
fn labels(row: &Row) -> rusqlite::Result<Labels> {
    let (session, family, place, harness, n, role, branch, at): (
        i64,
        i64,
        i64,
        Harness,
        u32,
        Role,
        Option<String>,
        Moment,
    ) = row.try_into()?;
    let mut labels = [0; Label::COUNT];
    labels[Label::Session as usize] = session as u64;
    labels[Label::Group as usize] = family as u64;
    labels[Label::Stretch as usize] = embedding::stretch(session, n) as u64;
    labels[Label::Place as usize] = place as u64;
    labels[Label::Harness as usize] = harness as u64;
    labels[Label::Role as usize] = role as u64;
    labels[Label::Branch as usize] = branch.map_or(0, |branch| branch_label(&branch));
    labels[Label::Second as usize] = (at.0 / 1000).max(0) as u64;
    Ok(labels)
}

pub fn branch_label(branch: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(branch.as_bytes()) >> 32
}

/// The latest commit, kept open between questions.
#[derive(Default)]
pub struct IndexCache(Mutex<Option<Arc<Snapshot>>>);

impl IndexCache {
    /// Runs `read` on the latest commit, or gives `None` if there is none yet. A damaged index is built again first.
    pub fn read<T>(&self, db: &Connection, home: &Home, read: impl Fn(&Snapshot) -> Result<T>) -> Result<Option<T>> {
        let attempt = || index::guarded(|| self.latest(home)?.map(|index| read(&index)).transpose());
        match attempt() {
            Err(Error::Index(_)) => {
                let lock = Lock::wait(&home.lock("history"))?;
                if !index::is_sound(&folder(home)) {
                    file::remove(&folder(home))?;
                }
                update(db, home, &lock)?;
                attempt()
            }
            outcome => outcome,
        }
    }

    fn latest(&self, home: &Home) -> Result<Option<Arc<Snapshot>>> {
        let mut cached = held(&self.0);
        if !cached.as_ref().is_some_and(|snapshot| snapshot.is_latest(&folder(home))) {
            *cached = Snapshot::open(&folder(home))?.map(Arc::new);
        }
        Ok(cached.clone())
    }

    /// Opens the latest commit now, so that the next question does not have to.
    pub fn warm(&self, home: &Home) {
        let is_warm = self.0.lock().is_ok_and(|cached| cached.as_ref().is_some_and(|it| it.is_latest(&folder(home))));
        if !is_warm && let Ok(snapshot) = index::guarded(|| Snapshot::open(&folder(home))) {
            *held(&self.0) = snapshot.map(Arc::new);
        }
    }
}
