//! Reads transcripts on several threads, and commits what they find on one.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread;

use super::job::{Batch, Job};
use super::keeper::Keeper;
use super::survey::Plan;
use super::{A_ROUND, Synced, Syncer};
use crate::error::Result;
use crate::history::readers::Whereabouts;
use crate::redact::Redactor;
use crate::store::database::{self, Sql};
use crate::store::{cores, held};

/// More readers than this only wait for the one writer.
const MOST_READERS: usize = 6;
/// Batches that may wait to be written.
const QUEUE: usize = 32;
/// Transcript bytes to a transaction: few enough that other writers of the database hardly wait.
const TRANSACTION: u64 = 192 << 20;

pub fn ingest(
    syncer: &Syncer,
    redactor: &Redactor,
    whereabouts: &Whereabouts,
    plan: Plan,
    budget: u64,
) -> Result<Synced> {
    let db = syncer.db;
    let mut transaction = database::begin(db)?;
    for path in &plan.gone {
        drop_source(db, path)?;
    }
    let (mut jobs, mut total) = (Vec::new(), 0);
    for found in &plan.changed {
        let mut job = Job::first(found, redactor, whereabouts).resumed(db)?;
        job.is_patient = budget >= A_ROUND;
        total += found.length.saturating_sub(job.cursor.as_ref().map_or(0, |cursor| cursor.offset));
        jobs.push(job);
    }

    let readers = cores().min(MOST_READERS).min(jobs.len());
    let jobs = Mutex::new(jobs.into_iter());
    let read_so_far = AtomicU64::new(0);
    let next_job = || (read_so_far.load(Relaxed) < budget).then(|| held(&jobs).next())?;
    let mut keeper = Keeper::new(syncer);
    thread::scope(|scope| -> Result<()> {
        let (sender, batches) = mpsc::sync_channel::<Batch>(QUEUE);
        for sender in vec![sender; readers] {
            let (next_job, read_so_far) = (&next_job, &read_so_far);
            scope.spawn(move || {
                while let Some(job) = next_job() {
                    job.run(|batch| {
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

/// Its sessions stay, as archived ones.
pub fn drop_source(db: &rusqlite::Connection, path: &str) -> Result<()> {
    ["parts", "cursors", "sources"]
        .iter()
        .try_for_each(|table| db.run(&format!("DELETE FROM {table} WHERE path = ?"), [path]).map(drop))
}
