//! Stores a batch, unless its session is to be left out, and notes how far its source has been read.

use foldhash::HashMap;

use super::job::{Advance, Batch};
use super::{Synced, Syncer};
use crate::error::Result;
use crate::history::archive::write::{self, SessionWriter};
use crate::history::projects::{self, PlaceId, Projects};
use crate::history::visits;
use crate::store::database::{Json, Sql};

pub struct Keeper<'a> {
    syncer: &'a Syncer<'a>,
    excluded: HashMap<PlaceId, bool>,
    pub synced: Synced,
}

impl<'a> Keeper<'a> {
    pub fn new(syncer: &'a Syncer) -> Self {
        Self { syncer, excluded: HashMap::default(), synced: Synced::default() }
    }

    pub fn keep(&mut self, batch: &Batch) -> Result<()> {
        let db = self.syncer.db;
        let path = &batch.found.name();
        let format = batch.found.format;
        let (is_ignored, session) = self.store(batch)?;
        self.synced.bytes += batch.bytes;
        self.synced.transcripts += usize::from(batch.finished.is_some());
        let cursor = match &batch.advance {
            Advance::Part(stamp, skipped) => {
                let sql = "INSERT INTO parts VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
                           SET reader_version = ?3, stamp = ?4, session = coalesce(?5, session), skipped = ?6";
                db.run(sql, (path, &batch.facts.native_id, format.version, stamp.0, session, Json(skipped)))?;
                let sql = "INSERT OR IGNORE INTO sources VALUES (?, ?, ?, NULL, 0, NULL, NULL, '{}')";
                return db.run(sql, (path, format.harness, format.version)).map(drop);
            }
            Advance::End(cursor, gone) => {
                db.run(
                    "DELETE FROM parts WHERE path = ? AND native_id IN (SELECT value FROM json_each(?))",
                    (path, Json(gone)),
                )?;
                cursor
            }
            Advance::Lines(cursor) => cursor,
        };
        db.run(
            "INSERT OR REPLACE INTO sources (path, harness, reader_version, stamp, ignored, session, error, skipped)
             VALUES (?1, ?2, ?3, ?4, ?5, coalesce(?6, (SELECT session FROM sources WHERE path = ?1)), ?7, ?8)",
            (
                path,
                format.harness,
                format.version,
                batch.finished.map(|stamp| stamp.0),
                is_ignored,
                session,
                &batch.error,
                Json(&cursor.skipped),
            ),
        )?;
        match is_ignored {
            true => db.run("DELETE FROM cursors WHERE path = ?", [path]),
            false => db.run("INSERT OR REPLACE INTO cursors VALUES (?, ?)", (path, Json(cursor))),
        }
        .map(drop)
    }

    /// Says whether the session is left out, and gives its row if anything was written.
    fn store(&mut self, Batch { found, facts, events, advance, .. }: &Batch) -> Result<(bool, Option<i64>)> {
        let (db, harness) = (self.syncer.db, found.format.harness);
        let stamp = if let Advance::Part(stamp, _) = advance { Some(stamp.0) } else { None };
        let forgotten = "SELECT 1 FROM forgotten_sessions WHERE native_id IN (?, ?, ?)
                         UNION ALL SELECT 1 FROM forgotten_records WHERE key = ?";
        let is_ignored = facts.machine_made
            || db.value::<bool>(forgotten, (&facts.native_id, &facts.parent, &facts.root, stamp))?.is_some();
        if is_ignored || events.is_empty() {
            return Ok((is_ignored, None));
        }
        let sql = "SELECT s.id, place, cwd = '' AND parent IS NULL
                   FROM sessions s JOIN places p ON p.id = place WHERE native_id = ? AND harness = ?";
        let known: Option<(i64, PlaceId, bool)> = db.one(sql, (&facts.native_id, harness), |row| row.try_into())?;
        let place = match known {
            Some((_, place, is_nowhere)) if !is_nowhere || facts.cwd.is_none() => place,
            _ => projects::record(db, facts, self.syncer.machine)?,
        };
        // Its folder has come to light only now.
        if let Some((session, ..)) = known.filter(|(_, before, _)| *before != place) {
            write::move_family(db, session, place)?;
        }
        // A subagent's folder counts as a visit, by which its whole family is judged.
        if facts.parent.is_none() && self.is_excluded(place)? {
            db.run("INSERT OR IGNORE INTO forgotten_sessions VALUES (?, 1)", [&facts.native_id])?;
            return Ok((true, None));
        }
        let mut writer = SessionWriter::open(db, harness, facts, place)?;
        writer.write(events)?;
        visits::record(db, writer.id, facts)?;
        self.synced.turns += writer.new_turns;
        // A copy from elsewhere does not make a session of this machine foreign.
        let sql = "UPDATE sessions SET origin = iif(?2 OR ?3 IS NULL, ?3, origin), resume = coalesce(?4, resume)
                   WHERE id = ?1";
        db.run(
            sql,
            (
                writer.id,
                known.is_none(),
                found.origin.as_deref(),
                found.format.resume.filter(|_| found.origin.is_none()),
            ),
        )?;
        Ok((false, Some(writer.id)))
    }

    fn is_excluded(&mut self, place: PlaceId) -> Result<bool> {
        let Syncer { db, settings, machine, .. } = self.syncer;
        if !settings.exclude.is_empty() && !self.excluded.contains_key(&place) {
            let named = Projects::load(db, None)?.named_by(&settings.exclude, machine)?;
            self.excluded.insert(place, named.contains(&place));
        }
        Ok(self.excluded.get(&place) == Some(&true))
    }
}
