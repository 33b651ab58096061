//! Brings the archive and the index up to date with the transcripts. ARCHITECTURE.md argues the order of the steps.

mod commits;
mod cursor;
mod ingest;
mod job;
mod keeper;
mod preview;
mod read;
mod remote;
mod roots;
mod sources;
mod survey;
mod walk;
mod watch;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use serde::Serialize;

pub use commits::git;
pub use preview::{Preview, recognise};
pub use roots::Roots;
pub use sources::SourceSummary;
pub use watch::Watch;

use super::{decisions, forget, index};
use crate::error::Result;
use crate::settings::Settings;
use crate::store::database::{self, Sql};
use crate::store::{Home, Lock, Machine};
use commits::Repository;
use survey::Survey;

/// What can be read and indexed in about a tenth of a second.
pub const A_MOMENT: u64 = 48 << 20;
/// A long sync publishes what it has after this much, and lets others at the lock.
pub const A_ROUND: u64 = 1 << 30;

/// How long another process may keep the lock before questions are answered from the last commit, and say so.
pub const PATIENCE: Duration = Duration::from_millis(400);

/// The number of transcripts that a sync has found and not yet indexed.
const BACKLOG: &str = "backlog";

/// Told how many bytes have been read, of how many.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Send + Sync);

pub struct Syncer<'a> {
    pub db: &'a Connection,
    pub home: &'a Home,
    pub machine: &'a Machine,
    pub settings: &'a Settings,
    pub progress: Progress<'a>,
}

#[derive(Default)]
pub struct Round<'a> {
    /// About how many bytes to read, newest transcripts first.
    pub budget: u64,
    /// How long to wait for another writer before leaving the work to it. Without it, as long as it takes.
    pub patience: Option<Duration>,
    /// The transcripts known to have changed. Without them, all are looked at.
    pub only: Option<&'a [PathBuf]>,
    /// A transcript whose growth alone is not worth a round.
    pub except: Option<&'a Path>,
}

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    pub transcripts: usize,
    pub bytes: u64,
    pub turns: usize,
    pub commits: usize,
    /// Stored sessions that `exclude` has come to name.
    pub erased: usize,
    /// Transcripts that the budget did not reach.
    #[serde(skip)]
    pub left: usize,
    /// Another process holds the lock, so nothing was done.
    #[serde(skip)]
    pub was_busy: bool,
}

impl Syncer<'_> {
    pub fn round(&self, round: Round) -> Result<Synced> {
        let Self { db, home, machine, settings, .. } = *self;
        let had_backlog = backlog(db)? > 0;
        let Roots { all: roots, whereabouts } = &Roots::new(Some(db), machine, settings)?;
        let survey = Survey::take(roots, round.only.filter(|_| !had_backlog));
        let is_due = || forget::is_due(db, settings, &forget::redactor(db, settings)?);
        if !had_backlog
            && survey.plan(db, roots)?.is_empty_but_for(round.except)
            && !is_due()?
            && index::is_current(db, home)?
            && decisions::is_current(db)?
        {
            return Ok(Synced::default());
        }
        let Some(lock) = self.lock(round.patience)? else { return Ok(Synced { was_busy: true, ..Synced::default() }) };

        // Whoever held the lock may have done the work, or forgotten a string.
        let redactor = forget::redactor(db, settings)?;
        index::discard_if_ahead(db, home, &lock)?;
        let mut erased = 0;
        let survey = if is_due()? {
            erased += forget::enforce(db, machine, settings, &redactor, &lock)?;
            survey.widened(roots)
        } else {
            survey
        };
        let plan = survey.plan(db, roots)?;
        if plan.bytes() > A_MOMENT {
            db.set_fact(BACKLOG, plan.changed.len() as u32)?;
        }
        let places = db.last_id("places")?;
        let synced = database::in_bulk(db, || ingest::ingest(self, &redactor, whereabouts, plan, round.budget))?;
        if db.last_id("places")? != places {
            // Older Gemini CLI sessions have only the digest of a folder, which may be one of the new ones.
            let sql =
                "UPDATE sources SET stamp = NULL WHERE harness = 'gemini-cli' AND path IN (SELECT path FROM places p
                           CROSS JOIN sessions s ON s.place = p.id CROSS JOIN parts ON session = s.id WHERE cwd = '')";
            db.run(sql, [])?;
        }
        if !settings.guarded().is_empty() {
            // A new turn can show that an old session belongs to an excluded or private project.
            erased += forget::enforce(db, machine, settings, &redactor, &lock)?;
        }
        forget::finish(db, home, &lock)?;
        db.set_fact(BACKLOG, synced.left as u32)?;
        database::settle(db)?;
        Ok(Synced { erased, ..synced })
    }

    /// Returns once everything that was there at the start is searchable.
    pub fn all(&self) -> Result<Synced> {
        let synced = self.transcripts()?;
        Ok(Synced { turns: synced.turns + remote::poll(self)?, commits: self.commits(None, None)?, ..synced })
    }

    /// The same for this machine's transcripts alone.
    pub fn transcripts(&self) -> Result<Synced> {
        let mut total = Synced::default();
        loop {
            let (done, places) = (total.bytes, self.db.last_id("places")?);
            let progress = |read, of| (self.progress)(done + read, done + of);
            let synced =
                Syncer { progress: &progress, ..*self }.round(Round { budget: A_ROUND, ..Round::default() })?;
            total.transcripts += synced.transcripts;
            total.bytes += synced.bytes;
            total.turns += synced.turns;
            total.erased += synced.erased;
            // A project that has just become known may hold Aider's history.
            if synced.left == 0 && self.db.last_id("places")? == places {
                return Ok(total);
            }
        }
    }

    /// Reads the new commits of every repository, or of the one at `root`, and says how many there were.
    pub fn commits(&self, root: Option<&str>, patience: Option<Duration>) -> Result<usize> {
        let Self { db, home, settings, .. } = *self;
        if Repository::changed(db, root)?.is_empty() {
            return Ok(0);
        }
        let Some(lock) = self.lock(patience)? else { return Ok(0) };
        let redactor = forget::redactor(db, settings)?;
        index::discard_if_ahead(db, home, &lock)?;
        let read = Repository::changed(db, root)?.into_iter().map(|repository| repository.read(db, &redactor, &lock));
        let commits = read.sum::<Result<usize>>()?;
        forget::finish(db, home, &lock)?;
        Ok(commits)
    }

    fn lock(&self, patience: Option<Duration>) -> Result<Option<Lock>> {
        let path = &self.home.lock("history");
        patience.map_or_else(|| Lock::wait(path).map(Some), |patience| Lock::try_for(path, patience))
    }

    /// Has transcripts that could not be read tried again, whether or not they have changed.
    pub fn retry_failures(&self) -> Result<()> {
        if self.db.value::<bool>("SELECT 1 FROM sources WHERE error IS NOT NULL", [])?.is_some() {
            self.db.run("UPDATE sources SET stamp = NULL WHERE error IS NOT NULL", [])?;
        }
        Ok(())
    }

    /// Has every transcript read from its start, and the index built anew. Nothing leaves the archive.
    pub fn start_over(&self) -> Result<()> {
        let _lock = Lock::wait(&self.home.lock("history"))?;
        let transaction = database::begin(self.db)?;
        self.db.execute_batch(
            "DELETE FROM cursors; DELETE FROM repositories; UPDATE sources SET stamp = NULL, ignored = 0;
             UPDATE parts SET reader_version = 0",
        )?;
        index::start_epoch(self.db)?;
        Ok(transaction.commit()?)
    }
}

pub fn backlog(db: &Connection) -> Result<usize> {
    Ok(db.fact::<u32>(BACKLOG)?.unwrap_or_default() as usize)
}
