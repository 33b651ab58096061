//! A call's way to history.

use std::time::Duration;

use super::Context;
use crate::error::{Error, Result};
use crate::history::archive::Session;
use crate::history::projects::{self, Scope, Viewer, path};
use crate::history::sync::{self, A_MOMENT, PATIENCE, Round, SourceSummary, Synced, Syncer};
use crate::history::{caller, forget};
use crate::operations::Surface;
use crate::operations::frame::live::Phase;
use crate::operations::past::session_of;
use crate::search::index::Snapshot;
use crate::store::database::Sql;
use crate::text;

impl Context<'_> {
    pub fn syncer(&self) -> Syncer<'_> {
        Syncer {
            db: self.whole_db,
            home: self.home,
            machine: &self.machine,
            settings: &self.settings,
            progress: &*self.reading,
        }
    }

    /// The history that a question about `project` covers, brought up to date as far as a moment allows.
    pub fn scope(&self, project: Option<&str>) -> Result<Scope> {
        if self.has_caught_up.replace(true) {
            return self.scope_as_it_stands(project);
        }
        self.catch_up(false)?;
        let scope = self.scope_as_it_stands(project)?;
        if let Err(error) = self.in_passing(|| self.syncer().commits(Some(scope.root()), Some(Duration::ZERO))) {
            self.note(format!("New commits could not be stored: {error}"));
        }
        Ok(scope)
    }

    /// For a question that cannot wait the moment that a server takes to hear of a change.
    pub fn catch_up_now(&self) -> Result<()> {
        self.has_caught_up.set(true);
        self.catch_up(true)
    }

    pub fn scope_as_it_stands(&self, project: Option<&str>) -> Result<Scope> {
        let family = caller::own_session(self.db, &self.caller.session)?.map(|(_, family)| family);
        let machine = &self.machine;
        let settings = &self.settings;
        let limits = self.profiles.project_limits();
        let viewer = Viewer { cwd: &self.caller.cwd, family, machine, settings, limits, rules: self.rules.as_ref() };
        let everywhere = Some("*").filter(|_| self.caller.surface == Surface::Http);
        Scope::new(self.db, &viewer, project.filter(|project| !project.trim().is_empty()).or(everywhere))
    }

    fn catch_up(&self, is_urgent: bool) -> Result<()> {
        const BEHIND: &str = "Another process is syncing, so this may miss the very latest work.";
        let is_due = forget::is_due(self.db, &self.settings, &self.redactor)?;
        match self.gateway.live.phase() {
            Phase::Starting | Phase::Behind => self.note(BEHIND),
            Phase::Watching if !is_due && !is_urgent => {}
            _ => match self.in_passing(|| {
                self.syncer().round(Round { budget: A_MOMENT, patience: Some(PATIENCE), ..Round::default() })
            }) {
                Ok(synced) if synced.was_busy => self.note(BEHIND),
                Ok(synced) => {
                    self.left_work.set(synced.left > 0);
                    self.note_erased(&synced);
                }
                Err(error) => self.note(format!("New history could not be stored, so this may be behind: {error}")),
            },
        }
        match sync::backlog(self.db)? {
            0 => {}
            left => self.note_for_owner(format!(
                "Indexing is under way, newest first, with {} to go.",
                text::count(left, "transcript")
            )),
        }
        self.note_unreadable()
    }

    pub fn note_erased(&self, synced: &Synced) {
        if synced.erased > 0 {
            let sessions = text::count(synced.erased, "stored session");
            self.note_for_owner(format!("Erased {sessions} that `exclude` in settings.yaml names."));
        }
    }

    /// What to tell the owner of each rule in the settings that guards nothing and is nearly a project's name.
    pub fn misspelt_rules(&self) -> Result<Vec<String>> {
        let rules = self.settings.guarded();
        if rules.is_empty() {
            return Ok(Vec::new());
        }
        let scope = self.scope_as_it_stands(Some("*"))?;
        let mut misspelt = Vec::new();
        for rule in rules {
            let meant =
                scope.visible_places().map(|place| scope.projects.name(place)).find(|name| is_slip(&rule, name));
            if let Some(meant) = meant
                && scope.projects.named_by(std::slice::from_ref(&rule), &self.machine)?.is_empty()
            {
                misspelt.push(format!("`{rule}` in settings.yaml names no project, so it does not guard {meant}."));
            }
        }
        Ok(misspelt)
    }

    pub fn note_unreadable(&self) -> Result<()> {
        match SourceSummary::unreadable(self.db)? {
            0 => {}
            files => self.note_for_owner(format!(
                "{} could not be read; {} says why.",
                text::count(files, "source"),
                self.sources_step()
            )),
        }
        Ok(())
    }

    /// The caller is, or its session began there.
    pub fn is_in_private_project(&self) -> Result<bool> {
        let guarded = self.settings.guarded();
        if guarded.is_empty() {
            return Ok(false);
        }
        let own = caller::own_session(self.db, &self.caller.session)?.map(|(row, _)| row);
        let began = self.db.value("SELECT place FROM sessions WHERE id = ?", [own])?;
        let places = self.scope_as_it_stands(Some("*"))?.projects.named_by(&guarded, &self.machine)?;
        Ok(places.contains(&projects::HERE) || began.is_some_and(|place| places.contains(&place)))
    }

    pub fn own_session(&self, scope: &Scope) -> Result<Option<Session>> {
        let own = caller::own_session(self.db, &self.caller.session)?;
        Ok(own.map(|(row, _)| Session::get(self.db, scope, row)).transpose()?.flatten())
    }

    pub fn named_or_own_session(&self, scope: &Scope, id: Option<&str>) -> Result<Session> {
        match id.filter(|id| !id.is_empty()) {
            Some(id) => Session::find(self.db, scope, &session_of(id)),
            None => self
                .own_session(scope)?
                .ok_or_else(|| Error::Arguments("Name a session, since the caller's own is not known.".into())),
        }
    }

    pub fn read_index<T>(&self, read: impl Fn(&Snapshot) -> Result<T>) -> Result<Option<T>> {
        self.gateway.index.read(self.whole_db, self.home, read)
    }
}

/// A rule may be a path or a remote, and ends in the name.
fn is_slip(rule: &str, name: &str) -> bool {
    strsim::damerau_levenshtein(&path::last(rule).to_lowercase(), &name.to_lowercase()) <= name.len().div_ceil(6)
}
