//! Cursor: the editor's database, the command line's stores, and transcripts of both. One chat can be in two of them,
//! with no ids in common, so each record is known by what it says.

mod command_line;
mod editor;
mod transcript;

use foldhash::HashMap;
use serde_json::Value;

use super::calls::{self, Calls};
use super::value::Fields;
use super::{Format, Reading, folder_name, markup, name};
use crate::history::model::{Key, Role};
use crate::history::recorder::Recorder;
use crate::ids::Harness;

pub const EDITOR: Format = Format {
    harness: Harness::Cursor,
    version: 2,
    roots: |here| here.in_apps("Cursor/User/globalStorage"),
    below: &[],
    is_transcript: |path| {
        name(path) == "state.vscdb" && !path.ancestors().nth(2).is_some_and(|it| it.ends_with("workspaceStorage"))
    },
    reading: Reading::database(editor::read),
    resume: None,
};

pub const COMMAND_LINE: Format = Format {
    roots: |here| {
        [here.below("CURSOR_CONFIG_DIR", ".cursor", "chats"), here.below("XDG_CONFIG_HOME", ".config", "cursor/chats")]
            .concat()
    },
    below: &["*", "*"],
    is_transcript: |path| name(path) == "store.db",
    reading: Reading::database(command_line::read),
    resume: Some("cursor-agent --resume"),
    ..EDITOR
};

pub const TRANSCRIPT: Format = Format {
    roots: |here| here.below("CURSOR_CONFIG_DIR", ".cursor", "projects"),
    below: &["*", "agent-transcripts", "**"],
    is_transcript: |path| {
        name(path).ends_with(".jsonl") || name(path).ends_with(".txt") && folder_name(path) == "agent-transcripts"
    },
    reading: Reading::file(transcript::read),
    ..EDITOR
};

/// A reply that is still being written has mostly got this far, and a store may cut or mask what comes later.
const OPENING: usize = 48;

#[derive(Default)]
struct Chat {
    /// How often each thing has been said or done so far.
    seen: HashMap<Key, usize>,
    calls: Calls,
}

impl Chat {
    fn key(&mut self, kind: &str, what: &str, out: &Recorder) -> Key {
        let key = Key::of(&out.session.native_id).and(kind).and(what);
        key.nth(*self.seen.entry(key).and_modify(|count| *count += 1).or_default())
    }

    fn say(&mut self, is_user: bool, words: &str, out: &mut Recorder) {
        let words = match markup::inside(words, "user_query") {
            Some(query) if is_user => query,
            // It stands where reasoning was.
            _ => &words.replace("[REDACTED]", ""),
        };
        let opening: String =
            words.chars().filter(|c| !c.is_whitespace()).take(if is_user { usize::MAX } else { OPENING }).collect();
        let key = self.key(if is_user { "user" } else { "agent" }, &opening, out);
        if is_user { out.prompt(key, words) } else { out.say(key, Role::Agent, words) }
    }

    fn call(&mut self, id: &str, name: &str, input: &Value, out: &mut Recorder) {
        let key = self.key(if calls::is_deed(name) { "deed" } else { name }, calls::subject(input), out);
        self.calls.begin(id, key, name, input, out);
    }

    /// A message as a model sees it.
    fn message(&mut self, role: &str, content: &Value, out: &mut Recorder) {
        let words = content.prose();
        let is_context = !words.contains("<user_query>") && markup::opening_tag(words.trim_start()).is_some();
        match role {
            "user" if !is_context => self.say(true, &words, out),
            "assistant" => self.say(false, &words, out),
            _ => {}
        }
        for part in content.as_array().into_iter().flatten() {
            let id = part.any(&["toolCallId", "tool_use_id", "id"]).prose();
            match part.text("type") {
                "tool_use" | "tool-call" => {
                    self.call(&id, &part.any(&["name", "toolName"]).prose(), part.any(&["input", "args"]), out)
                }
                "tool_result" | "tool-result" => {
                    let outcome = calls::outcome(*part.any(&["isError", "is_error"]) == true);
                    self.calls.finish(&id, outcome, &part.any(&["result", "content"]).prose(), out);
                }
                _ => {}
            }
        }
    }
}
