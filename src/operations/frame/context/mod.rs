//! What one call has to work with. History and cards are brought up to date only if the call turns to them.

mod cards;
mod meaning;
mod past;
mod usage;

use std::cell::{Cell, OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::Connection;
use serde_json::Value;

use super::gateway::Connections;
use super::{Answer, Any, Caller, Consent, Effect, Entry, Gateway, Surface, Work};
use crate::catalog::{Index, Manifest, Profile, Profiles, Workspace};
use crate::downstream::Pool;
use crate::error::{Error, Result, refuse};
use crate::history::archive::{self, Session};
use crate::history::{forget, subscriptions};
use crate::ids::{CardId, Id, Kind};
use crate::models::hosted::Vendors;
use crate::operations::TOOLS;
use crate::redact::Redactor;
use crate::settings::{About, Rules, Settings};
use crate::store::{Home, Machine, database, held};
use crate::text;
use crate::time::Moment;

pub struct Context<'a> {
    pub(in crate::operations) gateway: &'a Gateway,
    cards: &'a OnceCell<Index>,
    pub caller: &'a Caller,
    /// It shows only the sessions that the caller may see.
    pub db: &'a Connection,
    /// For keeping history and cards up to date.
    whole_db: &'a Connection,
    /// A principal's.
    pub rules: Option<Rules>,
    pub home: &'a Home,
    pub machine: Machine,
    pub settings: Settings,
    pub profiles: Profiles,
    pub redactor: Redactor,
    workspace: OnceCell<Option<Workspace>>,
    manifest: OnceCell<Result<Manifest>>,
    vendors: OnceCell<Vendors>,
    has_caught_up: Cell<bool>,
    has_refreshed: Cell<bool>,
    left_work: Cell<bool>,
    notes: RefCell<Vec<String>>,
    reading: Box<dyn Fn(u64, u64) + Send + Sync>,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        gateway: &'a Gateway,
        caller: &'a Caller,
        connections: &'a Connections,
        limited: Option<&'a Connection>,
    ) -> Result<Self> {
        let (db, home) = (&connections.db, &gateway.home);
        let settings = Settings::read(&home.settings())?;
        let machine = Machine::survey(gateway.user_home.clone(), &settings, db)?;
        let chosen = caller.profile.as_deref().unwrap_or_else(|| Profile::name_for(&caller.cwd, &settings, &machine));
        let narrowed = held(&gateway.narrowed).clone();
        let names = [chosen].into_iter().chain(narrowed.iter().map(String::as_str));
        let mut profiles = Profiles(names.map(|name| Profile::read(home, name)).collect::<Result<_>>()?);
        let mut rules = None;
        if let Some((principal, limited)) = caller.principal.as_ref().zip(limited) {
            let Some(own) = settings.access.get(principal) else {
                return Err(Error::Denied(format!("{principal} has no entry under `access` in the settings.")));
            };
            archive::limit(limited, own)?;
            profiles.0.push(Profile::of_principal(principal, own.allowed(About::Card), own.denied(About::Card))?);
            rules = Some(own.clone());
        }
        let redactor = forget::redactor(db, &settings)?;
        let (workspace, manifest, vendors, has_caught_up, has_refreshed, left_work, notes) = Default::default();
        let cards = &connections.cards;
        let progress = Arc::clone(&caller.progress);
        let reading = Box::new(move |done, total| progress(Work::Reading, done, total));
        Ok(Self {
            gateway,
            cards,
            caller,
            db: limited.unwrap_or(db),
            whole_db: db,
            rules,
            home,
            machine,
            settings,
            profiles,
            redactor,
            workspace,
            manifest,
            vendors,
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
        if self.rules.is_some() && !entry.is_for_principals {
            return false;
        }
        self.is_command() && self.caller.profile.is_none()
            || if is_tool { !self.profiles.deny(&entry.id()) } else { self.profiles.admit(&entry.id()) }
                && (!matches!(entry.effect, Effect::Write | Effect::Spawn) || !self.profiles.are_read_only())
    }

    pub fn permit(&self, entry: &Entry) -> Result<()> {
        if self.may_run(entry) { Ok(()) } else { Err(self.denial()) }
    }

    fn denial(&self) -> Error {
        Error::Denied(match &self.caller.principal {
            Some(principal) => format!("{principal} is not allowed this."),
            None => format!("Profile {} does not allow this.", self.profiles.name()),
        })
    }

    /// For what hands out access or sends history elsewhere. No agent and no token can do that.
    pub fn only_typed(&self, command: &str) -> Result<()> {
        if self.is_command() {
            Ok(())
        } else {
            Err(Error::Denied(format!("Only the user can do this, with `acg {command}`.")))
        }
    }

    /// For a note that counts what a principal may not see.
    pub fn note_for_owner(&self, note: impl AsRef<str>) {
        if self.rules.is_none() {
            self.note(note);
        }
    }

    /// Runs an operation on behalf of a tool. The tools work under any profile, unless it denies this by name.
    pub fn delegate<O: super::Operation>(&self, operation: O) -> Result<Any> {
        if self.profiles.deny(&CardId::new(Kind::Op, O::NAME)) {
            return Err(self.denial());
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

    /// For a write on the way to an answer. A suspended process may hold the database, and the answer must not wait.
    pub(super) fn in_passing<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        database::with_patience(self.whole_db, Duration::from_secs(1), write)
    }

    /// A path as the caller typed it.
    pub fn path(&self, typed: &str) -> PathBuf {
        self.caller.cwd.join(self.machine.expand(typed))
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

    /// For a question asked on the way to an answer, whose notes are no part of it.
    pub fn with_own_notes<T>(&self, ask: impl FnOnce() -> T) -> (T, Vec<String>) {
        let (notes, outcome) = (self.notes.take(), ask());
        (outcome, self.notes.replace(notes))
    }

    /// The room that the notes so far will take.
    pub fn notes_length(&self) -> usize {
        self.notes.borrow().iter().map(|note| note.len() + "\nNote: ".len()).sum()
    }

    pub(in crate::operations) fn answer(&self, reply: Any) -> Answer {
        let is_due = || subscriptions::next_due(self.db).is_ok_and(|due| due.is_some_and(|due| due <= Moment::now()));
        Answer {
            reply,
            notes: self.notes.take(),
            left_work: self.left_work.get() || self.has_caught_up.get() && is_due(),
        }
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
            [] if let Ok(turn) = format!("turn:{text}").parse() => Ok(turn),
            [] if text.len() >= 8 && text.bytes().take(8).all(|byte| byte.is_ascii_hexdigit()) => {
                Ok(Id::Session(text.into()))
            }
            [] => Err(error),
            [only] => Ok(Id::Card(only.clone())),
            several => refuse!("`{text}` could be {}.", text::list(several)),
        }
    }

    pub fn sources_step(&self) -> &'static str {
        if self.is_command() { "acg sources" } else { "load op:list_sources" }
    }
}
