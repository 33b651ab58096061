//! The reading of one source, and the batches that come of it.

use std::ops::ControlFlow;

use foldhash::HashMap;
use rusqlite::Connection;

use super::cursor::{Cursor, Skipped};
use super::read;
use super::survey::Found;
use crate::error::{Result, unless_it_panics};
use crate::history::model::{Event, Key, SessionFacts};
use crate::history::readers::{Fallible, Halt, Part, Reading, Sink, Unread, Whereabouts};
use crate::redact::Redactor;
use crate::store::Stamp;
use crate::store::database::Sql;

pub struct Job<'a> {
    pub found: &'a Found,
    pub cursor: Option<Cursor>,
    /// A store's sessions, with their stamps unless they are to be read again.
    parts: Vec<(String, Option<i64>)>,
    pub redactor: &'a Redactor,
    whereabouts: &'a Whereabouts,
    pub is_patient: bool,
    is_glance: bool,
}

/// Events, and how far they bring their source. They are committed together or not at all.
pub struct Batch<'a> {
    pub found: &'a Found,
    pub facts: SessionFacts,
    pub events: Vec<Event>,
    pub advance: Advance,
    pub bytes: u64,
    /// The file as it was when it was opened, once there is no more to be had from that.
    pub finished: Option<Stamp>,
    pub error: Option<String>,
}

pub enum Advance {
    Lines(Cursor),
    /// One session of a store.
    Part(Key, Skipped),
    /// The end of a store, with the sessions that it no longer has.
    End(Cursor, Vec<String>),
}

impl<'a> Job<'a> {
    pub fn first(found: &'a Found, redactor: &'a Redactor, whereabouts: &'a Whereabouts) -> Self {
        Self { found, cursor: None, parts: Vec::new(), redactor, whereabouts, is_patient: false, is_glance: false }
    }

    /// From where the archive says that the source was left.
    pub fn resumed(mut self, db: &Connection) -> Result<Self> {
        let stored: Option<String> = db.value("SELECT cursor FROM cursors WHERE path = ?", [self.found.name()])?;
        self.cursor = stored.and_then(|json| serde_json::from_str(&json).ok());
        let sql = "SELECT native_id, iif(reader_version >= ?, stamp, NULL) FROM parts WHERE path = ?";
        self.parts = db.all(sql, (self.found.format.version, self.found.name()), |row| row.try_into())?;
        Ok(self)
    }

    /// Hands each batch to `deliver`, which says whether to go on.
    pub fn run(self, mut deliver: impl FnMut(Batch<'a>) -> ControlFlow<()>) {
        let found = self.found;
        match (&found.obstacle, &found.format.reading) {
            (Some(obstacle), _) => _ = deliver(self.failure(obstacle.clone())),
            (None, Reading::Lines(restore)) => read::read(self, *restore, deliver),
            (None, Reading::Store { read, .. }) => self.run_store(|sink| read(&found.path, sink), deliver),
        }
    }

    /// The facts of its sessions, with as little reading as will give them.
    pub fn glance(self) -> Vec<SessionFacts> {
        if let (None, Reading::Lines(restore)) = (&self.found.obstacle, &self.found.format.reading) {
            return Vec::from_iter(read::glance(self, *restore));
        }
        let mut all = Vec::new();
        Self { is_glance: true, ..self }.run(|batch| {
            all.extend(matches!(batch.advance, Advance::Part(..)).then_some(batch.facts));
            ControlFlow::Continue(())
        });
        all
    }

    pub fn run_store(
        self,
        read: impl FnOnce(&mut Sink) -> Fallible,
        mut deliver: impl FnMut(Batch<'a>) -> ControlFlow<()>,
    ) {
        let Self { found, redactor, whereabouts, is_patient, is_glance, .. } = self;
        let mut bytes_read = 0;
        let mut each = |Part { stamp, recorder }: Part| {
            let mut skipped = Skipped::default();
            for reason in &recorder.skipped {
                skipped.count(reason, 0);
            }
            let facts = recorder.session;
            let events = recorder.events;
            let bytes = recorder.bytes;
            bytes_read += bytes;
            deliver(Batch {
                found,
                facts,
                events,
                advance: Advance::Part(stamp, skipped),
                bytes,
                finished: None,
                error: None,
            })
        };
        let known: HashMap<_, _> =
            self.parts.iter().filter_map(|(id, stamp)| Some((id.clone(), Key((*stamp)?)))).collect();
        let state =
            self.cursor.as_ref().map(|cursor| cursor.reader.clone()).filter(|it| it.is_object()).unwrap_or_default();
        let modified = found.moment();
        let present = Default::default();
        let failure = None;
        let mut sink = Sink {
            whereabouts,
            state,
            is_patient,
            is_glance,
            modified,
            redactor,
            known,
            present,
            failure,
            deliver: &mut each,
        };
        let outcome = unless_it_panics(|| read(&mut sink)).unwrap_or_else(|| Err(Halt::Failed(Unread::Bug.reason())));
        let Sink { state, present, failure, .. } = sink;
        let end = match (outcome, failure) {
            (Err(Halt::Paused), _) => return,
            (Err(Halt::Failed(cause)), _) | (Ok(()), Some(cause)) => self.failure(cause),
            (Ok(()), None) => {
                // An empty file is being rewritten, and has lost nothing.
                let gone = self.parts.iter().map(|(id, _)| id).filter(|id| found.length > 0 && !present.contains(*id));
                let cursor = Cursor { reader: state, offset: found.length, ..Cursor::default() };
                // The reader of a file with one session does not count what it reads.
                let bytes = if bytes_read == 0 && self.parts.len() <= 1 { found.length } else { 0 };
                Batch {
                    advance: Advance::End(cursor, gone.cloned().collect()),
                    error: None,
                    bytes,
                    ..self.failure(String::new())
                }
            }
        };
        let _ = deliver(end);
    }

    /// The last batch of a source that cannot be read. Its cursor stays where it was.
    pub fn failure(&self, cause: String) -> Batch<'a> {
        let found = self.found;
        let cursor = self.cursor.clone().unwrap_or_default();
        let (facts, advance) = match found.format.reading {
            Reading::Lines(_) => (cursor.session.clone(), Advance::Lines(cursor)),
            Reading::Store { .. } => (SessionFacts::default(), Advance::End(cursor, Vec::new())),
        };
        let error = Some(self.redactor.redact(&cause).into());
        Batch { found, facts, events: Vec::new(), advance, bytes: 0, finished: Some(found.stamp), error }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::Value;

    use super::*;
    use crate::history::model::Role;
    use crate::history::readers::{Format, Reader, zep};
    use crate::history::recorder::Recorder;
    use crate::history::sync::roots::Root;
    use crate::store::Machine;

    struct Touchy;

    impl Reader for Touchy {
        fn begin(&mut self, _: &Path, _: &mut Recorder) {}

        fn read(&mut self, record: &[u8], out: &mut Recorder) -> Result<(), Unread> {
            assert_ne!(record, b"odd\n");
            out.say(Key::of(record), Role::User, "Hello");
            Ok(())
        }

        fn save(&self) -> Value {
            Value::Null
        }
    }

    static LINES: Format = Format { reading: Reading::Lines(|_| Box::new(Touchy)), ..zep::FORMAT };
    static STORE: Format =
        Format { reading: Reading::Store { read: |_, _| panic!(), companion: |_| None }, ..zep::FORMAT };

    #[test]
    fn a_reader_that_panics_loses_one_line_or_one_store() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "one\nodd\ntwo\n").unwrap();
        let whereabouts = Whereabouts::of(&Machine { home: "/".into(), os: "linux", relocations: Vec::new() });
        let outcomes = [&LINES, &STORE].map(|format| {
            let root = Root { path: file.path().into(), format, below: &[], origin: None };
            let (found, mut outcome) = (Found::unopened(root.path.clone(), &root), None);
            Job::first(&found, &Redactor::default(), &whereabouts).run(|batch| {
                outcome = Some((batch.events.len(), batch.error));
                ControlFlow::Continue(())
            });
            outcome.unwrap()
        });
        assert_eq!(outcomes, [(2, None), (0, Some("unknown shape".into()))]);
    }
}
