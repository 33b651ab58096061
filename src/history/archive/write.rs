//! Stores what a reader found, so that each turn and action is there once, credited to where it first happened.

use rusqlite::Connection;

use super::{Packed, Unpacked};
use crate::error::Result;
use crate::history::model::{Action, Event, Key, Role, SessionFacts, Turn};
use crate::history::projects::PlaceId;
use crate::history::subscriptions::Matcher;
use crate::history::written::Written;
use crate::ids::Harness;
use crate::store::database::Sql;
use crate::time::Moment;

/// In seconds.
const STILL_WRITTEN: i64 = 600;

pub struct SessionWriter<'a> {
    db: &'a Connection,
    pub id: i64,
    /// The highest `n` ever given. One that a copy gave up is not given again.
    last_turn: u32,
    /// The turn that the next action follows.
    current_turn: u32,
    title: Option<u32>,
    times: Vec<Moment>,
    has_forgotten_records: bool,
    matcher: Matcher,
    pub new_turns: usize,
}

impl<'a> SessionWriter<'a> {
    pub fn open(db: &'a Connection, harness: Harness, facts: &SessionFacts, place: PlaceId) -> Result<Self> {
        let id_of = |native_id: &String| -> Result<i64> {
            db.run("INSERT OR IGNORE INTO sessions (native_id, harness) VALUES (?, ?)", (native_id, harness))?;
            let id = db.value("SELECT id FROM sessions WHERE native_id = ? AND harness = ?", (native_id, harness))?;
            Ok(id.unwrap_or_default())
        };
        let id = id_of(&facts.native_id)?;
        let parent = facts.parent.as_ref().map(id_of).transpose()?.filter(|parent| *parent != id);
        let top = facts.root.as_ref().map(id_of).transpose()?.or(parent).unwrap_or(id);
        let last_turn = db.value(
            "UPDATE sessions SET place = coalesce(place, (SELECT place FROM sessions WHERE id = ?4), ?2),
                parent = coalesce(parent, ?3),
                family = coalesce(family, (SELECT family FROM sessions WHERE id = ?4), ?4),
                forked_from = coalesce(?5, forked_from), branch = coalesce(?6, branch), born = coalesce(born, ?7),
                compacted = max(compacted, ?8), follows_clear = ?9, continues = coalesce(?10, continues)
             WHERE id = ?1 RETURNING last_turn",
            (
                id,
                place,
                parent,
                top,
                &facts.forked_from,
                &facts.branch,
                facts.born,
                facts.compacted,
                facts.follows_clear,
                &facts.continues,
            ),
        )?;
        let last_turn = last_turn.unwrap_or_default();
        // A subagent is in its parent's project wherever it ran.
        // Those that were read before their parent are moved there.
        move_family(db, id, db.value("SELECT place FROM sessions WHERE id = ?", [id])?.unwrap_or(place))?;
        let has_forgotten_records = db.value::<bool>("SELECT 1 FROM forgotten_records LIMIT 1", [])?.is_some();
        Ok(Self {
            db,
            id,
            last_turn,
            current_turn: last_turn,
            title: None,
            times: Vec::new(),
            has_forgotten_records,
            matcher: Matcher::load(db)?,
            new_turns: 0,
        })
    }

    pub fn write(&mut self, events: &[Event]) -> Result<()> {
        for event in events {
            match event {
                Event::Turn(turn) if !self.is_forgotten(turn.key)? => self.turn(turn)?,
                Event::Action(action) if !self.is_forgotten(action.key)? => self.action(action)?,
                Event::Written(action, written) => self.written(*action, written)?,
                Event::Ending(call, ending) => {
                    let sql = "UPDATE actions INDEXED BY actions_awaited SET outcome = ?, exit_code = ?
                               WHERE call = ? AND outcome = 'unknown' AND session = ?";
                    self.db.run(sql, (ending.outcome, ending.exit_code, call.0, self.id))?;
                }
                _ => {}
            }
        }
        self.db.run(
            "UPDATE sessions SET last_turn = ?2, title = coalesce(?3, title),
                started = coalesce(min(started, ?4), started, ?4), updated = coalesce(max(updated, ?5), updated, ?5)
             WHERE id = ?1",
            (self.id, self.last_turn, self.title, self.times.iter().min(), self.times.iter().max()),
        )?;
        Ok(())
    }

    fn is_forgotten(&self, key: Key) -> Result<bool> {
        let sql = "SELECT 1 FROM forgotten_records WHERE key = ?";
        Ok(self.has_forgotten_records && self.db.value::<bool>(sql, [key.0])?.is_some())
    }

    fn turn(&mut self, turn: &Turn) -> Result<()> {
        let mut n = self.last_turn + 1;
        let is_new = self.insert(turn, n)?;
        if !is_new {
            let sql = "SELECT session, n, role = ? AND text = ? FROM turns WHERE key = ?";
            let stored = self.db.one(sql, (turn.role, &turn.text, turn.key.0), |row| row.try_into())?;
            match stored {
                Some((session, stored, true)) if session == self.id => {
                    self.passed(turn, stored);
                    return Ok(());
                }
                Some((session, stored, _)) if session == self.id => n = stored,
                Some((session, _, _)) if !self.precedes(session)? => return Ok(()),
                _ => {}
            }
            self.db.run("DELETE FROM turns WHERE key = ?", [turn.key.0])?;
            self.insert(turn, n)?;
        }
        // One that was stored already is news only while it may still be being written.
        if is_new || turn.at.seconds_ago() < STILL_WRITTEN {
            self.matcher.offer(self.db, turn.key, turn.role)?;
        }
        self.times.extend((turn.role != Role::Title).then_some(turn.at));
        self.new_turns += 1;
        self.last_turn = self.last_turn.max(n);
        self.passed(turn, n);
        Ok(())
    }

    fn passed(&mut self, turn: &Turn, n: u32) {
        if turn.role == Role::Title {
            self.title = Some(n);
        } else {
            self.current_turn = n;
        }
    }

    fn insert(&self, turn: &Turn, n: u32) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO turns (key, session, n, role, at, branch, text) VALUES (?, ?, ?, ?, ?, ?, ?)";
        Ok(self.db.run(sql, (turn.key.0, self.id, n, turn.role, turn.at, &turn.branch, &turn.text))? == 1)
    }

    fn action(&mut self, action: &Action) -> Result<()> {
        let Action { key, call, kind, at, target, ending, written } = action;
        let sql = "INSERT OR IGNORE INTO actions (key, call, session, turn, kind, at, outcome, exit_code, target)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        if self
            .db
            .run(sql, (key.0, call.0, self.id, self.current_turn, kind, at, ending.outcome, ending.exit_code, target))?
            == 0
        {
            let owner = self.db.value("SELECT session FROM actions WHERE key = ?", [key.0])?.unwrap_or(self.id);
            if owner != self.id && !self.precedes(owner)? {
                return Ok(());
            }
            self.db.run(
                "UPDATE actions SET turn = iif(session = ?2, turn, ?3), session = ?2, target = ?4,
                    outcome = iif(?5 = 'unknown', outcome, ?5), exit_code = coalesce(?6, exit_code)
                 WHERE key = ?1",
                (key.0, self.id, self.current_turn, target, ending.outcome, ending.exit_code),
            )?;
            self.times.extend((owner != self.id).then_some(*at));
        } else {
            self.times.push(*at);
        }
        self.written(*key, written)
    }

    fn written(&self, action: Key, written: &Written) -> Result<()> {
        if !written.lines.is_empty() {
            let sql = "INSERT OR REPLACE INTO written SELECT id, ?, ? FROM actions WHERE key = ?";
            self.db.run(sql, (&written.lines, &written.names, action.0))?;
        }
        Ok(())
    }

    /// Two sessions hold one record, so one is a fork of the other.
    /// Says whether this is the original, and notes the fork.
    fn precedes(&self, other: i64) -> Result<bool> {
        let sql = "SELECT CASE
                       WHEN other.forked_from = this.native_id THEN 1
                       WHEN this.forked_from = other.native_id THEN 0
                       WHEN this.born != other.born THEN this.born < other.born
                       ELSE this.forked_from IS NULL AND other.forked_from IS NOT NULL
                   END FROM sessions this, sessions other WHERE this.id = ? AND other.id = ?";
        let precedes = self.db.value(sql, (self.id, other))?.unwrap_or(false);
        let (original, fork) = if precedes { (self.id, other) } else { (other, self.id) };
        let sql = "UPDATE sessions SET forked_from = (SELECT native_id FROM sessions WHERE id = ?)
                   WHERE id = ? AND forked_from IS NULL AND parent IS NULL";
        self.db.run(sql, (original, fork))?;
        Ok(precedes)
    }
}

pub fn move_family(db: &Connection, family: i64, place: PlaceId) -> Result<()> {
    for moved in db.column::<i64>(
        "UPDATE sessions SET place = ?2 WHERE family = ?1 AND place != ?2 RETURNING id",
        [family, place],
    )? {
        // The index knows a turn's place, and follows only turns that are written again.
        for (turn, Unpacked(text)) in
            db.all("SELECT id, text FROM turns WHERE session = ?", [moved], |row| row.try_into())?
        {
            replace_text(db, turn, &Packed::new(text))?;
        }
    }
    Ok(())
}

/// Gives a stored turn other words. It keeps its number, and takes a new place in the sequence.
pub fn replace_text(db: &Connection, turn: i64, text: &Packed) -> Result<()> {
    let sql = "DELETE FROM turns WHERE id = ? RETURNING key, session, n, role, at, branch";
    let old: Option<(i64, i64, u32, Role, Moment, Option<String>)> = db.one(sql, [turn], |row| row.try_into())?;
    if let Some((key, session, n, role, at, branch)) = old {
        let sql = "INSERT INTO turns (key, session, n, role, at, branch, text) VALUES (?, ?, ?, ?, ?, ?, ?)";
        db.run(sql, (key, session, n, role, at, branch, text))?;
    }
    Ok(())
}
