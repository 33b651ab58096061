//! What the reader of a store hands its sessions to. It knows which have been read, so that only changes are.

use std::ops::ControlFlow;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::Whereabouts;
use crate::error::Error;
use crate::history::model::{Key, SessionFacts};
use crate::history::recorder::Recorder;
use crate::redact::Redactor;
use crate::time::Moment;

pub type Fallible<T = ()> = Result<T, Halt>;

pub enum Halt {
    /// The round has read enough, and the next goes on from here.
    Paused,
    Failed(String),
}

impl Halt {
    pub(super) fn unknown_format(what: &str) -> Self {
        Self::Failed(format!("it has no {what}, so it is of another or a newer format"))
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(match error {
            Error::Database(error) if error.to_string().contains("no such") => {
                format!("it is of a newer format: {error}")
            }
            Error::Database(error) => error.to_string(),
            Error::Io { source, .. } => source.to_string(),
            Error::Malformed { cause, .. } => cause,
            other => other.to_string(),
        })
    }
}

impl From<rusqlite::Error> for Halt {
    fn from(error: rusqlite::Error) -> Self {
        Error::from(error).into()
    }
}

/// One session of a store, as it stood at `stamp`.
pub struct Part<'r> {
    pub stamp: Key,
    pub recorder: Recorder<'r>,
}

pub struct Sink<'a> {
    pub whereabouts: &'a Whereabouts,
    /// The reader's own, kept from one complete reading to the next.
    pub state: Value,
    /// Nobody is waiting for an answer.
    pub is_patient: bool,
    /// Only the facts of each session are wanted.
    pub is_glance: bool,
    /// The time of records that have none.
    pub modified: Moment,
    pub redactor: &'a Redactor,
    /// By native id.
    pub known: HashMap<String, Key>,
    pub present: HashSet<String>,
    /// The first session that could not be read. The others still are.
    pub failure: Option<String>,
    pub deliver: &'a mut dyn FnMut(Part) -> ControlFlow<()>,
}

impl Sink<'_> {
    /// Notes that the store still has the session, and gives the stamp that it was read at.
    pub fn stamp_of(&mut self, id: &str) -> Option<Key> {
        self.present.insert(id.into());
        self.known.get(id).copied()
    }

    /// Has `read` record a session, unless it has been read at this `stamp`.
    pub fn session(
        &mut self,
        facts: SessionFacts,
        stamp: Key,
        read: impl FnOnce(&mut Recorder) -> Fallible,
    ) -> Fallible {
        if self.stamp_of(&facts.native_id) == Some(stamp) {
            return Ok(());
        }
        let now = facts.born.unwrap_or(self.modified);
        let mut recorder = Recorder::new(self.redactor, facts, now);
        if !self.is_glance && self.spared(read(&mut recorder))?.is_none() {
            return Ok(());
        }
        if (self.deliver)(Part { stamp, recorder }).is_break() { Err(Halt::Paused) } else { Ok(()) }
    }

    /// For a file that is one session, and is opened only when it has changed.
    pub fn only_session(&mut self, facts: SessionFacts, read: impl FnOnce(&mut Recorder) -> Fallible) -> Fallible {
        self.known.clear();
        // There is nothing left to pause before.
        self.session(facts, Key::default(), read).or(Ok(()))
    }

    /// Keeps one session's failure from hiding the rest.
    pub fn spared<T>(&mut self, outcome: Fallible<T>) -> Fallible<Option<T>> {
        match outcome {
            Err(Halt::Failed(cause)) => {
                self.failure.get_or_insert(cause);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

/// `name` as a session's id, in which a dot would mean a subagent and a slash a turn.
pub fn session_id(name: &str) -> String {
    crate::ids::word(name).replace(['.', '/', ':'], "-")
}
