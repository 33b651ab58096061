//! A file for each session, message and part, or all of one session in the file that `opencode export` writes.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::history::model::SessionFacts;
use crate::history::readers::value::{self, Fields};
use crate::history::readers::{Fallible, Halt, Sink, stem};

/// The folder of the messages of `storage/session/PROJECT/ID.json`.
pub fn messages(session: &Path) -> Option<PathBuf> {
    Some(session.ancestors().nth(3)?.join("message").join(stem(session)))
}

pub fn read(path: &Path, sink: &mut Sink) -> Fallible {
    let whole = value::read(path)?;
    let info = whole.get("info").unwrap_or(&whole);
    let Some(native_id) = info.given("id") else {
        // Under the same name, OpenCode keeps a list of each session's diffs.
        return if whole.is_object() { Err(Halt::unknown_format("id")) } else { Ok(()) };
    };
    let cwd = info.given("directory");
    let parent = info.given("parentID");
    let born = info["time"]["created"].moment();
    sink.only_session(SessionFacts { native_id, cwd, parent, born, ..SessionFacts::default() }, |out| {
        let mut opening = None;
        for message in whole.list("messages") {
            super::message(&mut opening, &message["info"], message.list("parts"), out);
        }
        let folder = messages(path).filter(|_| whole["messages"].is_null()).unwrap_or_default();
        let mut stored = value::each_in(&folder, out);
        stored.sort_by_key(|message: &Value| message["time"]["created"].as_i64());
        for message in &stored {
            let id = crate::history::readers::sink::session_id(message.text("id"));
            let parts = value::each_in(&folder.parent().unwrap_or(&folder).with_file_name("part").join(&id), out);
            super::message(&mut opening, message, &parts, out);
        }
        super::title(info.text("title"), out);
        Ok(())
    })
}
