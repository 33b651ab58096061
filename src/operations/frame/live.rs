//! Keeps history current behind a running server's answers.

use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use super::Gateway;
use super::embedding::News;
use crate::error::Result;
use crate::history::sync::{A_MOMENT, A_ROUND, PATIENCE, Roots, Round, Syncer, Watch};
use crate::settings::Settings;
use crate::store::{Machine, database, held};

/// How long a first question waits for the newest work to be indexed.
const FIRST_ROUND: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nobody is watching, so each call has to look for itself.
    #[default]
    Unwatched,
    Starting,
    Watching,
    /// Another process has the lock, and there is something new that it may not know of.
    Behind,
}

#[derive(Default)]
pub(super) struct Live {
    phase: Mutex<Phase>,
    changed: Condvar,
}

impl Live {
    pub fn phase(&self) -> Phase {
        let waited = self.changed.wait_timeout_while(held(&self.phase), FIRST_ROUND, |phase| *phase == Phase::Starting);
        waited.map_or(Phase::Unwatched, |(phase, _)| *phase)
    }

    fn set(&self, phase: Phase) {
        *held(&self.phase) = phase;
        self.changed.notify_all();
    }
}

impl Gateway {
    /// Starts the thread that reads transcripts as they grow. It sleeps whenever they do not.
    pub fn stay_current(self: &Arc<Self>) {
        self.live.set(Phase::Starting);
        self.embed_behind();
        let outbox = self.deliver_behind();
        let gateway = Arc::clone(self);
        thread::spawn(move || {
            // The system may be out of watches. Calls then do as commands do.
            let mut watch = Watch::new().ok();
            let mut changed = None;
            loop {
                // After a failure too, calls look for themselves, and so report it.
                let failed = gateway.catch_up(&mut watch, changed.as_deref()).is_err();
                let _ = outbox.send(());
                let Some(watch) = &mut watch else { return gateway.live.set(Phase::Unwatched) };
                if failed {
                    gateway.live.set(Phase::Unwatched);
                }
                changed = watch.next().filter(|_| !failed);
            }
        });
    }

    fn catch_up(&self, watch: &mut Option<Watch>, mut changed: Option<&[PathBuf]>) -> Result<()> {
        let db = &database::open(&self.home)?;
        // Broken settings are watched too, so that their repair is heard.
        let settings = Settings::read(&self.home.settings());
        let machine = &Machine::survey(self.user_home.clone(), settings.as_ref().unwrap_or(&Settings::default()), db)?;
        let roots = Roots::new(Some(db), machine, settings.as_ref().unwrap_or(&Settings::default()))?.all;
        let roots =
            roots.into_iter().map(|root| (root.path, !root.below.is_empty())).chain([(self.home.settings(), false)]);
        watch.take_if(|watch| watch.arm(roots.collect()).is_err());
        let settings = &settings?;
        let syncer = Syncer { db, home: &self.home, machine, settings, progress: &|_, _| {} };
        let mut budget = A_MOMENT;
        loop {
            let synced = syncer.round(Round { budget, patience: Some(PATIENCE), only: changed, except: None })?;
            if synced.was_busy {
                self.live.set(Phase::Behind);
                continue;
            }
            changed = None;
            self.live.set(Phase::Watching);
            self.index.warm(&self.home);
            self.behind.tell(News::Turns);
            if synced.left == 0 {
                return Ok(());
            }
            budget = A_ROUND.min(budget * 4);
        }
    }
}
