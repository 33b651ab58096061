//! A call's way to history.

use super::Context;
use crate::error::Result;
use crate::history::archive::Session;
use crate::history::projects::{Scope, Viewer};
use crate::history::sync::{self, A_MOMENT, PATIENCE, Round, SourceSummary, Syncer};
use crate::history::{caller, forget};
use crate::operations::frame::live::Phase;
use crate::search::index::Snapshot;
use crate::text;

impl Context<'_> {
    pub fn syncer(&self) -> Syncer<'_> {
        Syncer {
            db: self.db,
            home: self.home,
            machine: &self.machine,
            settings: &self.settings,
            progress: &*self.reading,
        }
    }

    /// The history that a question about `project` covers, brought up to date as far as a moment allows.
    pub fn scope(&self, project: Option<&str>) -> Result<Scope> {
        if !self.has_caught_up.replace(true) {
            self.catch_up()?;
        }
        let family = caller::own_session(self.db, &self.caller.session)?.map(|(_, family)| family);
        let (machine, settings, limits) = (&self.machine, &self.settings, self.profiles.project_limits());
        Scope::new(self.db, &Viewer { cwd: &self.caller.cwd, family, machine, settings, limits }, project)
    }

    fn catch_up(&self) -> Result<()> {
        const BEHIND: &str = "Another process is syncing, so this may miss the very latest work.";
        let is_due = forget::is_due(self.db, &self.settings, &self.redactor)?;
        match self.gateway.live.phase() {
            Phase::Starting | Phase::Behind => self.note(BEHIND),
            Phase::Watching if !is_due => {}
            _ => match self.syncer().round(Round { budget: A_MOMENT, patience: Some(PATIENCE), only: None }) {
                Ok(synced) if synced.was_busy => self.note(BEHIND),
                Ok(synced) => self.left_work.set(synced.left > 0),
                Err(error) => self.note(format!("New history could not be stored, so this may be behind: {error}")),
            },
        }
        match sync::backlog(self.db)? {
            0 => {}
            left => self
                .note(format!("Indexing is under way, newest first, with {} to go.", text::count(left, "transcript"))),
        }
        match SourceSummary::unreadable(self.db)? {
            0 => {}
            files => self.note(format!(
                "{} could not be read; {} says why.",
                text::count(files, "source"),
                self.sources_step()
            )),
        }
        Ok(())
    }

    pub fn own_session(&self, scope: &Scope) -> Result<Option<Session>> {
        let own = caller::own_session(self.db, &self.caller.session)?;
        Ok(own.map(|(row, _)| Session::get(self.db, scope, row)).transpose()?.flatten())
    }

    pub fn read_index<T>(&self, read: impl Fn(&Snapshot) -> Result<T>) -> Result<Option<T>> {
        self.gateway.index.read(self.db, self.home, read)
    }
}
