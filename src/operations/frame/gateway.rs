//! What a process keeps between calls, and the one way in for every surface.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rusqlite::Connection;
use serde_json::Value;

use super::embedding::Behind;
use super::live::Live;
use super::usage_log::UsageLog;
use super::{Answer, Caller, Context, Entry};
use crate::catalog::{Index, Vigil};
use crate::downstream::Pool;
use crate::error::{Error, Result};
use crate::history::IndexCache;
use crate::models::Resident;
use crate::operations::servers::Routes;
use crate::operations::sharing::federation;
use crate::settings::EmbedderChoice;
use crate::store::{Home, Machine, database, file, held};
use crate::text;

pub struct Gateway {
    pub(super) user_home: PathBuf,
    pub home: Home,
    idle: Mutex<Vec<Connections>>,
    pub(super) index: IndexCache,
    pub(super) live: Live,
    pub(super) resident: Resident,
    pub(super) behind: Behind,
    pub(super) usage: UsageLog,
    pub(super) vigil: Mutex<Vigil>,
    /// The profiles that the agent has narrowed itself to.
    pub(super) narrowed: Mutex<Vec<String>>,
    pub pool: Arc<Pool>,
    pub routes: Routes,
}

pub(super) struct Connections {
    pub db: Connection,
    pub cards: OnceCell<Index>,
}

impl Gateway {
    pub fn open(home: Option<PathBuf>) -> Result<Self> {
        let user_home = Machine::user_home()?;
        let home = Home::open(home.unwrap_or_else(|| Home::usual(&user_home)))?;
        Ok(Self::over(user_home, home))
    }

    /// One in `folder` that sees nothing of the user's but their choice of model.
    pub(in crate::operations) fn apart(folder: &Path, embedder: &EmbedderChoice) -> Result<Self> {
        let home = Home::open(folder.join("gateway"))?;
        file::write_generated(&home.settings(), serde_json::json!({ "embedder": embedder }).to_string())?;
        Ok(Self::over(folder.into(), home))
    }

    fn over(user_home: PathBuf, home: Home) -> Self {
        let (idle, index, live, resident, behind, usage, vigil, narrowed, routes) = Default::default();
        let pool = Arc::new(Pool::new(home.clone()));
        Self { user_home, pool, home, idle, index, live, resident, behind, usage, vigil, narrowed, routes }
    }

    pub fn dispatch(&self, caller: &Caller, entry: &Entry, arguments: &Value) -> Result<Answer> {
        self.enter(caller, |cx| {
            cx.permit(entry)?;
            Ok(cx.answer(federation::run(cx, entry, arguments)?))
        })
    }

    /// Fails if the settings or the caller's profile would make every call fail.
    pub fn check(&self, caller: &Caller) -> Result<()> {
        self.enter(caller, |_| Ok(()))
    }

    pub(in crate::operations) fn enter<T>(&self, caller: &Caller, work: impl Fn(&Context) -> Result<T>) -> Result<T> {
        let mut connections = self.connect()?;
        let attempt = |connections: &Connections| {
            // Rules are put on a connection, so a principal's is its own.
            let limited = caller.principal.as_ref().map(|_| database::open(&self.home)).transpose()?;
            Context::new(self, caller, connections, limited.as_ref()).and_then(|cx| work(&cx))
        };
        let mut outcome = attempt(&connections);
        if let Err(Error::Database(_)) = outcome
            && connections.cards.take().is_some_and(|cards| !cards.is_sound())
        {
            Index::discard(&self.home)?;
            held(&self.vigil).stir();
            outcome = attempt(&connections);
        }
        self.release(connections);
        outcome.map_err(|error| match error {
            // The cause names the owner's files, and may quote their settings.
            Error::Malformed { .. } | Error::Io { .. } if caller.principal.is_some() => Error::Withheld,
            // It may quote what was asked, of any length.
            Error::Refused(cause) => Error::Refused(text::clip(&cause, super::LARGEST_BUDGET).into()),
            other => other,
        })
    }

    /// For what needs the database and no caller.
    pub(in crate::operations) fn with_db<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let connections = self.connect()?;
        let outcome = work(&connections.db);
        self.release(connections);
        outcome
    }

    pub(in crate::operations) fn narrowings(&self) -> usize {
        held(&self.narrowed).len()
    }

    pub(super) fn connect(&self) -> Result<Connections> {
        let Some(mut connections) = held(&self.idle).pop() else {
            return Ok(Connections { db: database::open(&self.home)?, cards: OnceCell::new() });
        };
        database::check_version(&connections.db)?;
        if connections.cards.get().is_some_and(|cards| !cards.is_attached()) {
            connections.cards.take();
            held(&self.vigil).stir();
        }
        Ok(connections)
    }

    pub(super) fn release(&self, connections: Connections) {
        held(&self.idle).push(connections);
    }
}
