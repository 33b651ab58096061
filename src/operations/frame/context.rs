//! What one call has to work with. History and cards are brought up to date only if the call turns to them.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::Connection;
use serde_json::Value;

use super::gateway::Connections;
use super::live::Phase;
use super::{Answer, Any, Caller, Consent, Effect, Entry, Gateway, Surface, Work};
use crate::catalog::{
    Asset, Catalog, Changes, Depth, Index, Manifest, Problem, Profile, Profiles, Refresher, Workspace,
};
use crate::downstream::Pool;
use crate::error::{Error, Result, refuse};
use crate::history::archive::Session;
use crate::history::projects::{self, Place, Scope, Viewer};
use crate::history::sync::{self, A_MOMENT, Round, SourceSummary, Syncer};
use crate::history::{caller, forget};
use crate::ids::{CardId, Id, Kind};
use crate::operations::{TOOLS, carded};
use crate::redact::Redactor;
use crate::search::index::Snapshot;
use crate::settings::Settings;
use crate::store::{Home, Machine, held};
use crate::text;

/// How long a question waits for another process's sync before it is answered from the last commit.
const PATIENCE: Duration = Duration::from_millis(400);

pub struct Context<'a> {
    gateway: &'a Gateway,
    cards: &'a OnceCell<Index>,
    pub caller: &'a Caller,
    pub db: &'a Connection,
    pub home: &'a Home,
    pub machine: Machine,
    pub settings: Settings,
    pub profiles: Profiles,
    pub redactor: Redactor,
    workspace: OnceCell<Option<Workspace>>,
    manifest: OnceCell<Result<Manifest>>,
    has_caught_up: Cell<bool>,
    has_refreshed: Cell<bool>,
    left_work: Cell<bool>,
    notes: RefCell<Vec<String>>,
    reading: Box<dyn Fn(u64, u64) + Send + Sync>,
}

impl<'a> Context<'a> {
    pub(super) fn new(gateway: &'a Gateway, caller: &'a Caller, connections: &'a Connections) -> Result<Self> {
        let (db, home) = (&connections.db, &gateway.home);
        let machine = Machine::survey(gateway.user_home.clone(), db)?;
        let settings = Settings::read(&home.settings())?;
        let chosen = caller.profile.as_deref().unwrap_or_else(|| Profile::name_for(&caller.cwd, &settings, &machine));
        let narrowed = held(&gateway.narrowed).clone();
        let names = [chosen].into_iter().chain(narrowed.iter().map(String::as_str));
        let profiles = Profiles(names.map(|name| Profile::read(home, name)).collect::<Result<_>>()?);
        let redactor = forget::redactor(db, &settings)?;
        let (workspace, manifest, has_caught_up, has_refreshed, left_work, notes) = Default::default();
        let (cards, progress) = (&connections.cards, Arc::clone(&caller.progress));
        let reading = Box::new(move |done, total| progress(Work::Reading, done, total));
        Ok(Self {
            gateway,
            cards,
            caller,
            db,
            home,
            machine,
            settings,
            profiles,
            redactor,
            workspace,
            manifest,
            has_caught_up,
            has_refreshed,
            left_work,
            notes,
            reading,
        })
    }

    pub fn is_command(&self) -> bool {
        self.caller.surface == Surface::Command
    }

    /// At the command line it is the user who asks, and a profile holds them back only if they name it.
    fn may_run(&self, entry: &Entry) -> bool {
        let is_tool = TOOLS.iter().any(|tool| tool.name == entry.name);
        self.is_command() && self.caller.profile.is_none()
            || if is_tool { !self.profiles.deny(&entry.id()) } else { self.profiles.admit(&entry.id()) }
                && (!matches!(entry.effect, Effect::Write | Effect::Spawn) || !self.profiles.are_read_only())
    }

    pub fn permit(&self, entry: &Entry) -> Result<()> {
        if !self.may_run(entry) {
            refuse!("Profile {} does not allow this.", self.profiles.name());
        }
        Ok(())
    }

    /// Runs an operation on behalf of a tool. The tools work under any profile, unless it denies this by name.
    pub fn delegate<O: super::Operation>(&self, operation: O) -> Result<Any> {
        if self.profiles.deny(&CardId::new(Kind::Op, O::NAME)) {
            refuse!("Profile {} does not allow this.", self.profiles.name());
        }
        operation.run(self).map(Any::new)
    }

    /// Passes if the user has allowed this call. Otherwise the surface asks them `question`, or gives `command`.
    pub fn consent(&self, question: String, command: String) -> Result<()> {
        match &self.caller.consent {
            Consent::Blanket => Ok(()),
            Consent::To(asked) if *asked == question => Ok(()),
            _ => Err(Error::NeedsConsent { question, command }),
        }
    }

    /// The same for what can be undone, where typing the command is word enough.
    pub fn confirm(&self, question: String, command: String) -> Result<()> {
        if self.is_command() { Ok(()) } else { self.consent(question, command) }
    }

    pub fn pool(&self) -> &Arc<Pool> {
        &self.gateway.pool
    }

    pub fn narrow(&self, profile: &str) {
        let mut narrowed = held(&self.gateway.narrowed);
        if !narrowed.iter().any(|known| known == profile) {
            narrowed.push(profile.into());
        }
        drop(narrowed);
        self.gateway.routes.clear();
    }

    pub fn note(&self, note: impl AsRef<str>) {
        let note = text::line(note.as_ref(), 300);
        if !self.notes.borrow().contains(&note) {
            self.notes.borrow_mut().push(note);
        }
    }

    /// The room that the notes so far will take.
    pub fn notes_length(&self) -> usize {
        self.notes.borrow().iter().map(|note| note.len() + "\nNote: ".len()).sum()
    }

    pub(super) fn answer(&self, reply: Any) -> Answer {
        Answer { reply, notes: self.notes.take(), left_work: self.left_work.get() }
    }

    /// How this caller would run `tool` on `id`.
    pub fn step(&self, tool: &str, id: impl std::fmt::Display, arguments: Value) -> String {
        match (self.is_command(), arguments) {
            (true, Value::Null) => format!("acg {tool} {id}"),
            (true, arguments) => format!("acg {tool} {id} {}", text::shell_word(&arguments.to_string())),
            (false, Value::Null) => format!("{tool} {id}"),
            (false, arguments) => format!("{tool} {id} with args {arguments}"),
        }
    }

    /// An id as printed, or else a card's bare name or a session's bare id.
    pub fn resolve(&self, text: &str) -> Result<Id> {
        let error = match text.parse() {
            Ok(id) => return Ok(id),
            Err(error) => error,
        };
        let named = self
            .catalog()?
            .list(None, true)?
            .into_iter()
            .filter(|entry| entry.id.name.eq_ignore_ascii_case(text.trim()));
        match &named.map(|entry| entry.id).collect::<Vec<_>>()[..] {
            [] if text.len() >= 4 && Session::find(self.db, &self.scope(Some("*"))?, text).is_ok() => {
                Ok(Id::Session(text.into()))
            }
            [] => Err(error),
            [only] => Ok(Id::Card(only.clone())),
            several => refuse!("`{text}` could be {}.", text::list(several)),
        }
    }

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
            Phase::Starting => self.note(BEHIND),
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

    /// The files that could not be catalogued. Their names could give away a card that the agent's profile denies.
    pub fn catalog_problems(&self) -> Result<Vec<Problem>> {
        let is_users = self.is_command() && self.caller.profile.is_none();
        if is_users || !self.profiles.name_cards() { self.catalog()?.problems() } else { Ok(Vec::new()) }
    }

    pub fn sources_step(&self) -> &'static str {
        if self.is_command() { "acg sources" } else { "load op:list_sources" }
    }

    pub fn own_session(&self, scope: &Scope) -> Result<Option<Session>> {
        let own = caller::own_session(self.db, &self.caller.session)?;
        Ok(own.map(|(row, _)| Session::get(self.db, scope, row)).transpose()?.flatten())
    }

    pub fn read_index<T>(&self, read: impl Fn(&Snapshot) -> Result<T>) -> Result<Option<T>> {
        self.gateway.index.read(self.db, self.home, read)
    }

    /// The top of the caller's checkout, or its folder if that is in no repository. The home folder is no project.
    fn workspace(&self) -> Option<&Workspace> {
        let find = || {
            let top = projects::checkout(&self.caller.cwd, &self.machine).unwrap_or(self.caller.cwd.clone());
            let place = Place::inspect(&top.to_string_lossy(), &self.machine);
            (!self.machine.home.starts_with(&top)).then(|| {
                let project = place.remote.unwrap_or(place.root);
                Workspace::new(top, projects::path::last(&project), &project)
            })
        };
        self.workspace.get_or_init(find).as_ref()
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
            db: self.db,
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
        let scope = self.workspace().map_or("", |workspace| &workspace.scope);
        if !self.has_refreshed.get() && held(&self.gateway.vigil).is_due() {
            match self.refresh_catalog(Depth::Glance) {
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
                }
                Err(error @ Error::Database(_)) if !self.card_index()?.is_sound() => return Err(error),
                Err(error) => self.note(format!("The cards could not be updated, so they may be behind: {error}")),
            }
        }
        let manifest = self.manifest.get_or_init(|| Manifest::read(&self.home.manifest()));
        let barred = carded().filter(|entry| !self.may_run(entry)).map(Entry::id).collect();
        Ok(Catalog { index: self.card_index()?, home: self.home, profiles: &self.profiles, manifest, scope, barred })
    }
}
