//! A call's way to the catalog.

use super::Context;
use crate::catalog::{Asset, Catalog, Changes, Depth, Index, Manifest, Problem, Refresher, Workspace};
use crate::error::{Error, Result};
use crate::history::forget;
use crate::history::projects::{self, Place};
use crate::operations::carded;
use crate::operations::frame::Entry;
use crate::operations::frame::embedding::News;
use crate::settings::Settings;
use crate::store::held;
use std::path::{Path, PathBuf};

impl Context<'_> {
    /// The top of the caller's checkout, or its folder if that is in no repository. The home folder is no project.
    fn workspace(&self) -> Option<&Workspace> {
        let find = || {
            let top = projects::checkout(&self.caller.cwd, &self.machine).unwrap_or(self.caller.cwd.clone());
            let place = Place::inspect(&top.to_string_lossy(), &self.machine);
            (!self.machine.home.starts_with(&top)).then(|| Workspace::new(top, &place.remote.unwrap_or(place.root)))
        };
        self.workspace.get_or_init(find).as_ref()
    }

    /// What the caller's project's cards are kept under. Empty outside any project.
    pub fn card_scope(&self) -> &str {
        self.workspace().map_or("", |workspace| &workspace.scope)
    }

    pub fn project_top(&self) -> Option<&Path> {
        self.workspace().map(|workspace| &*workspace.top)
    }

    pub fn card_index(&self) -> Result<&Index> {
        if let Some(index) = self.cards.get() {
            return Ok(index);
        }
        let index = Index::open(self.home)?;
        Ok(self.cards.get_or_init(|| index))
    }

    /// Settings and rules are read again, since the call may just have changed them.
    pub fn refresh_catalog(&self, depth: Depth) -> Result<Changes> {
        self.has_refreshed.set(true);
        let settings = &Settings::read(&self.home.settings())?;
        let refresher = Refresher {
            db: self.whole_db,
            index: self.card_index()?,
            home: self.home,
            machine: &self.machine,
            settings,
            redactor: &forget::redactor(self.db, settings)?,
            workspace: self.workspace(),
            built_in: || carded().map(|entry| Asset::new(entry.card(), "")).collect(),
        };
        refresher.refresh(depth)
    }

    pub fn catalog(&self) -> Result<Catalog<'_>> {
        let scope = self.card_scope();
        if !self.has_refreshed.get() && held(&self.gateway.vigil).is_due() {
            // With no cards to fall back on, the only right answer is the one that waits.
            let refreshed = match self.card_index()?.was_ever_filled()? {
                true => self.in_passing(|| self.refresh_catalog(Depth::Glance)),
                false => self.refresh_catalog(Depth::Sync),
            };
            match refreshed {
                Ok(changes) if changes.was_busy => {
                    self.note("Another process is updating the cards, so they may be behind.")
                }
                Ok(_) if self.is_command() => {}
                Ok(changes) => {
                    let folders: [PathBuf; 4] = [
                        self.home.root().into(),
                        self.home.downstream_signal().with_file_name(""),
                        self.home.registry(),
                        self.home.project_registry(scope),
                    ];
                    held(&self.gateway.vigil).refreshed(changes.files, &folders);
                    self.gateway.behind.tell(News::Cards);
                }
                Err(error @ Error::Database(_)) if !self.card_index()?.is_sound() => return Err(error),
                Err(error) => self.note(format!("The cards could not be updated, so they may be behind: {error}")),
            }
        }
        let manifest = self.manifest.get_or_init(|| Manifest::read(&self.home.manifest()));
        let barred = carded().filter(|entry| !self.may_run(entry)).map(Entry::id).collect();
        Ok(Catalog { index: self.card_index()?, home: self.home, profiles: &self.profiles, manifest, scope, barred })
    }

    /// The files that could not be catalogued. Their names could give away a card that the agent's profile denies.
    pub fn catalog_problems(&self) -> Result<Vec<Problem>> {
        let is_users = self.is_command() && self.caller.profile.is_none();
        if is_users || !self.profiles.name_cards() && self.rules.is_none() {
            self.catalog()?.problems()
        } else {
            Ok(Vec::new())
        }
    }
}
