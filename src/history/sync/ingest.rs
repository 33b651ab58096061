//! Reads transcripts on several threads, and commits what they find on one.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread;

use foldhash::HashMap;

use super::cursor::Cursor;
use super::read::{self, Batch};
use super::survey::Plan;
use super::{Synced, Syncer};
use crate::error::Result;
use crate::history::archive::write::SessionWriter;
use crate::history::projects::{self, PlaceId, Projects};
use crate::redact::Redactor;
use crate::store::database::{self, Json, Sql};
use crate::store::{cores, held};

/// More readers than this only wait for the one writer.
const MOST_READERS: usize = 6;
/// Batches that may wait to be written.
const QUEUE: usize = 32;
/// Transcript bytes to a transaction: few enough that other writers of the database hardly wait.
const TRANSACTION: u64 = 192 << 20;

pub fn ingest(syncer: &Syncer, redactor: &Redactor, plan: Plan, budget: u64) -> Result<Synced> {
    let db = syncer.db;
    let mut transaction = database::begin(db)?;
    for path in &plan.gone {
        db.run("DELETE FROM sources WHERE path = ?", [path])?;
        db.run("DELETE FROM cursors WHERE path = ?", [path])?;
    }
    let mut jobs = Vec::new();
    let mut total = 0;
    for found in &plan.changed {
        let stored: Option<String> = db.value("SELECT cursor FROM cursors WHERE path = ?", [found.name()])?;
        let cursor: Option<Cursor> = stored.and_then(|json| serde_json::from_str(&json).ok());
        total += found.length.saturating_sub(cursor.as_ref().map_or(0, |cursor| cursor.offset));
        jobs.push((found, cursor));
    }

    let readers = cores().min(MOST_READERS).min(jobs.len());
    let (jobs, read_so_far) = (Mutex::new(jobs.into_iter()), AtomicU64::new(0));
    let next_job = || (read_so_far.load(Relaxed) < budget).then(|| held(&jobs).next())?;
    let mut keeper = Keeper { syncer, excluded: HashMap::default(), synced: Synced::default() };
    thread::scope(|scope| -> Result<()> {
        let (sender, batches) = mpsc::sync_channel::<Batch>(QUEUE);
        for sender in vec![sender; readers] {
            let (next_job, read_so_far) = (&next_job, &read_so_far);
            scope.spawn(move || {
                while let Some((found, cursor)) = next_job() {
                    read::read(found, cursor, redactor, |batch| {
                        read_so_far.fetch_add(batch.bytes, Relaxed);
                        if sender.send(batch).is_err() {
                            // The writer has failed.
                            read_so_far.fetch_max(budget, Relaxed);
                        }
                        if read_so_far.load(Relaxed) < budget {
                            ControlFlow::Continue(())
                        } else {
                            ControlFlow::Break(())
                        }
                    });
                }
            });
        }
        let mut committed = 0;
        for batch in batches {
            keeper.keep(&batch)?;
            let bytes = keeper.synced.bytes;
            (syncer.progress)(bytes, total.max(bytes));
            if bytes - committed > TRANSACTION {
                transaction.commit()?;
                (transaction, committed) = (database::begin(db)?, bytes);
            }
        }
        Ok(transaction.commit()?)
    })?;
    Ok(Synced { left: plan.changed.len() - keeper.synced.transcripts, ..keeper.synced })
}

struct Keeper<'a> {
    syncer: &'a Syncer<'a>,
    excluded: HashMap<PlaceId, bool>,
    synced: Synced,
}

impl Keeper<'_> {
    fn keep(&mut self, batch: &Batch) -> Result<()> {
        let (db, facts, format) = (self.syncer.db, &batch.cursor.session, batch.found.format);
        let forgotten = "SELECT 1 FROM forgotten_sessions WHERE native_id IN (?, ?, ?)";
        let mut is_ignored = facts.machine_made
            || db.value::<bool>(forgotten, (&facts.native_id, &facts.parent, &facts.root))?.is_some();
        let mut session = None;
        if !is_ignored && !batch.events.is_empty() {
            let known = "SELECT place FROM sessions WHERE native_id = ? AND harness = ?";
            let place = match db.value(known, (&facts.native_id, format.harness))? {
                Some(place) => place,
                None => projects::record(db, facts, self.syncer.machine)?,
            };
            is_ignored = self.is_excluded(place)?;
            if is_ignored {
                db.run("INSERT OR IGNORE INTO forgotten_sessions VALUES (?, 1)", [&facts.native_id])?;
            } else {
                let mut writer = SessionWriter::open(db, format.harness, facts, place)?;
                writer.write(&batch.events)?;
                self.synced.turns += writer.new_turns;
                session = Some(writer.id);
            }
        }
        let (path, stamp) = (batch.found.name(), batch.finished.map(|stamp| stamp.0));
        db.run(
            "INSERT OR REPLACE INTO sources (path, harness, reader_version, stamp, ignored, session, error, skipped)
             VALUES (?1, ?2, ?3, ?4, ?5, coalesce(?6, (SELECT session FROM sources WHERE path = ?1)), ?7, ?8)",
            (
                &path,
                format.harness,
                format.version,
                stamp,
                is_ignored,
                session,
                &batch.error,
                Json(&batch.cursor.skipped),
            ),
        )?;
        if is_ignored {
            db.run("DELETE FROM cursors WHERE path = ?", [&path])?;
        } else {
            db.run("INSERT OR REPLACE INTO cursors VALUES (?, ?)", (&path, Json(&batch.cursor)))?;
        }
        self.synced.bytes += batch.bytes;
        self.synced.transcripts += usize::from(batch.finished.is_some());
        Ok(())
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
