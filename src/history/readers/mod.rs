//! One reader for each harness. A reader knows where its transcripts are and what their records mean.

mod aider;
mod calls;
mod claude_code;
mod cline;
mod codex;
mod copilot_cli;
mod cursor;
mod gemini_cli;
mod json;
mod markup;
mod opencode;
mod openhands;
pub mod patch;
mod pending;
mod pi;
mod places;
mod sink;
mod sqlite;
mod trajectory;
mod value;
mod vscode;
mod zed;
pub mod zep;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use places::Whereabouts;
pub use sink::{Fallible, Halt, Part, Sink};

use self::pending::Pending;
use super::recorder::Recorder;
use crate::ids::Harness;

/// One way in which a harness keeps its sessions. It may have several.
pub struct Format {
    pub harness: Harness,
    /// Raise this when the reader learns something, and this format's files are read again.
    pub version: u32,
    /// Folders or files, whether or not they exist.
    pub roots: fn(&Whereabouts) -> Vec<PathBuf>,
    /// The folders between a root and its files: names, `*` for any one, and at the end `**` for any number.
    pub below: &'static [&'static str],
    pub is_transcript: fn(&Path) -> bool,
    pub reading: Reading,
    /// The command that reopens a session, up to its id.
    pub resume: Option<&'static str>,
}

pub enum Reading {
    /// One session that only grows. This gives a reader in the state that [`Reader::save`] gave, or a new one for null.
    Lines(fn(Value) -> Box<dyn Reader>),
    /// Any number of sessions that change in place.
    Store {
        read: fn(&Path, &mut Sink) -> Fallible,
        /// What may change in its stead, such as its log.
        companion: fn(&Path) -> Option<PathBuf>,
    },
}

impl Reading {
    const fn file(read: fn(&Path, &mut Sink) -> Fallible) -> Self {
        Self::Store { read, companion: |_| None }
    }

    const fn database(read: fn(&Path, &mut Sink) -> Fallible) -> Self {
        Self::Store { read, companion: |path| Some(sqlite::log(path)) }
    }
}

pub static FORMATS: &[Format] = &[
    claude_code::FORMAT,
    codex::FORMAT,
    opencode::DATABASE,
    opencode::FILES,
    gemini_cli::LOG,
    gemini_cli::DOCUMENT,
    cursor::EDITOR,
    cursor::COMMAND_LINE,
    cursor::TRANSCRIPT,
    copilot_cli::FORMAT,
    vscode::FORMAT,
    vscode::WITHOUT_FOLDER,
    cline::SESSION,
    cline::TASK,
    cline::ROO,
    pi::FORMAT,
    aider::FORMAT,
    zed::FORMAT,
    openhands::FORMAT,
    trajectory::FORMAT,
];

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn stem(path: &Path) -> &str {
    name(path).split('.').next().unwrap_or_default()
}

fn folder_name(path: &Path) -> &str {
    path.parent().map_or("", name)
}

pub trait Reader {
    /// Called before a transcript's first record, for what its path says.
    fn begin(&mut self, path: &Path, out: &mut Recorder);

    fn read(&mut self, record: &[u8], out: &mut Recorder) -> Result<(), Unread>;

    /// What it needs to go on from here in another process.
    /// It is stored as it is, so any words in it are `Recorder::cleaned`.
    fn save(&self) -> Value;
}

/// Why a record gave nothing.
pub enum Unread {
    Malformed,
    UnknownType(String),
    /// The reader panicked.
    Bug,
}

impl Unread {
    /// It is stored and shown, so it quotes only what looks like the name of a type.
    pub fn reason(&self) -> String {
        let is_name = |kind: &str| {
            (1..=32).contains(&kind.len()) && kind.bytes().all(|it| it.is_ascii_alphabetic() || b"-_".contains(&it))
        };
        match self {
            Self::Malformed => "malformed".into(),
            Self::Bug => "unknown shape".into(),
            Self::UnknownType(kind) if is_name(kind) => format!("unknown type {kind}"),
            Self::UnknownType(_) => "unknown type".into(),
        }
    }
}

impl From<serde_json::Error> for Unread {
    fn from(_: serde_json::Error) -> Self {
        Self::Malformed
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::history::model::{Key, Outcome, SessionFacts};
    use crate::redact::Redactor;
    use crate::time::Moment;

    const PIECES: &[&str] = &[
        "<task>",
        "</task>",
        "<",
        ">",
        "*** Update File: ",
        "*** Begin Patch",
        "tools.exec_command({cmd:",
        "})",
        "\"",
        "'",
        "\\",
        "`",
        "\n",
        "\r",
        " ",
        "Exit code ",
        "error: ",
        "[main 9f8e7d6c]",
        "cat <<E > ",
        "E",
        "TOKEN=",
        "://",
        "@",
        "İ",
        "界",
        "a1",
    ];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_trips_a_parser(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..30)) {
            let (text, redactor) = (&pieces.concat(), Redactor::default());
            let out = &mut Recorder::new(&redactor, SessionFacts::default(), Moment(0));
            for tool in ["bash", "apply_patch", "edit"] {
                let input = json!({ "command": text, "patch": text, "path": text });
                calls::Calls::whole(Key::default(), tool, &input, Outcome::Failed, text, out);
            }
            codex::script::Script::read(text);
            prop_assert!(markup::without(text, &["task"]).len() <= text.len());
            prop_assert!(markup::inside(text, "task").is_none_or(|inner| text.contains(inner)));
        }
    }
}
