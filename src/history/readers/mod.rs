//! One reader for each harness. A reader knows where its transcripts are and what their records mean.

mod claude_code;
mod codex;
mod json;
mod markup;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use codex::script::patched_files;

use super::model::Key;
use super::recorder::Recorder;
use crate::ids::Harness;
use crate::store::Machine;

pub struct Format {
    pub harness: Harness,
    /// Raise this when the reader learns something, and this harness's transcripts are read again.
    pub version: u32,
    pub roots: fn(&Machine) -> Vec<PathBuf>,
    pub is_transcript: fn(&Path) -> bool,
    /// A reader in the state that [`Reader::save`] gave, or a new one if that is null.
    pub restore: fn(Value) -> Box<dyn Reader>,
    /// The command that reopens a session, up to its id.
    pub resume: &'static str,
}

pub const FORMATS: &[Format] = &[claude_code::FORMAT, codex::FORMAT];

pub fn format(harness: Harness) -> &'static Format {
    FORMATS.iter().find(|format| format.harness == harness).expect("every harness has a format")
}

/// Every folder that may hold transcripts, whether or not it exists.
pub fn roots(machine: &Machine) -> Vec<(Harness, PathBuf)> {
    FORMATS.iter().flat_map(|format| (format.roots)(machine).into_iter().map(|root| (format.harness, root))).collect()
}

pub trait Reader {
    /// Called before a transcript's first record, for what its path says.
    fn begin(&mut self, path: &Path, out: &mut Recorder);

    fn read(&mut self, record: &[u8], out: &mut Recorder) -> Result<(), Unread>;

    /// What it needs to go on from here in another process. It is stored as it is, so any words in it are `Recorder::cleaned`.
    fn save(&self) -> Value;
}

/// Why a record gave nothing.
pub enum Unread {
    Malformed,
    UnknownType(String),
}

impl From<serde_json::Error> for Unread {
    fn from(_: serde_json::Error) -> Self {
        Self::Malformed
    }
}

/// The tool calls that still await a result. Some never get one, so the oldest are let go.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
struct Pending<T>(Vec<(Key, T)>);

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Pending<T> {
    const MOST: usize = 128;

    fn put(&mut self, id: &str, awaited: T) {
        if self.0.len() == Self::MOST {
            self.0.remove(0);
        }
        self.0.push((Key::of(id), awaited));
    }

    fn take(&mut self, id: &str) -> Option<T> {
        let id = Key::of(id);
        self.0.iter().rposition(|(key, _)| *key == id).map(|at| self.0.remove(at).1)
    }
}
