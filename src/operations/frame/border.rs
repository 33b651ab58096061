//! Which stored texts a hosted embedder may be sent: none of a private project's.

use std::cell::OnceCell;

use foldhash::HashSet;
use rusqlite::Connection;

use crate::catalog::Workspace;
use crate::error::Result;
use crate::history::projects::{Place, PlaceId, Projects, path};
use crate::models::Engine;
use crate::settings::Settings;
use crate::store::Machine;
use crate::store::database::Sql;

/// It knows the places that there were when it was first asked, and lets no later one through.
pub struct Border<'a> {
    db: &'a Connection,
    machine: &'a Machine,
    guarded: Vec<String>,
    open: OnceCell<Open>,
}

struct Open {
    places: HashSet<PlaceId>,
    scopes: HashSet<String>,
}

impl<'a> Border<'a> {
    pub fn new(db: &'a Connection, machine: &'a Machine, settings: &Settings, engine: &Engine) -> Self {
        let guarded = engine.service().map(|_| settings.guarded()).unwrap_or_default();
        Self { db, machine, guarded, open: OnceCell::new() }
    }

    pub fn passes_session(&self, session: i64) -> Result<bool> {
        if self.guarded.is_empty() {
            return Ok(true);
        }
        let place = self.db.value("SELECT place FROM sessions WHERE id = ?", [session])?;
        let open = self.open()?;
        Ok(place.is_some_and(|place| open.places.contains(&place)))
    }

    /// A project with no history may be a private one.
    pub fn passes_card(&self, scope: &str, file: Option<&str>) -> Result<bool> {
        match file {
            _ if self.guarded.is_empty() => Ok(true),
            _ if !scope.is_empty() => Ok(self.open()?.scopes.contains(scope)),
            None => Ok(true),
            Some(file) => {
                let there = Place::inspect(&path::of(&self.machine.expand(file)), self.machine);
                Ok(!Projects::load(self.db, Some(there))?.names_here(&self.guarded, self.machine)?)
            }
        }
    }

    fn open(&self) -> Result<&Open> {
        if let Some(open) = self.open.get() {
            return Ok(open);
        }
        let projects = Projects::load(self.db, None)?;
        let closed = projects.named_by(&self.guarded, self.machine)?;
        let scope = |place: &PlaceId| Workspace::scope_of(projects.key(*place));
        let places: HashSet<_> = projects.ids().filter(|place| !closed.contains(place)).collect();
        let scopes = &places.iter().map(scope).collect::<HashSet<_>>() - &closed.iter().map(scope).collect();
        Ok(self.open.get_or_init(|| Open { places, scopes }))
    }
}
