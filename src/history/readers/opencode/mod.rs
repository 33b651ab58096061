//! OpenCode: sessions of messages of parts, in one database or, in older versions and exports, in JSON files.

mod database;
mod files;

use serde_json::Value;

use super::calls::{self, Calls};
use super::value::Fields;
use super::{Format, Reading, markup, name};
use crate::history::model::{Key, Outcome, Role};
use crate::history::recorder::Recorder;
use crate::ids::{Harness, Kind};

pub const DATABASE: Format = Format {
    harness: Harness::Opencode,
    version: 2,
    // It follows XDG on every system.
    roots: |here| {
        here.relocated("OPENCODE_DB").chain(here.below("XDG_DATA_HOME", ".local/share", "opencode")).collect()
    },
    below: &[],
    is_transcript: |path| name(path).starts_with("opencode") && name(path).ends_with(".db"),
    reading: Reading::database(database::read),
    resume: Some("opencode --session"),
};

pub const FILES: Format = Format {
    roots: |here| here.below("XDG_DATA_HOME", ".local/share", "opencode/storage/session"),
    below: &["*"],
    is_transcript: |path| name(path).starts_with("ses_") && name(path).ends_with(".json"),
    reading: Reading::Store { read: files::read, companion: files::messages },
    ..DATABASE
};

const BOOKKEEPING: &[&str] =
    &["reasoning", "step-start", "step-finish", "patch", "snapshot", "file", "agent", "retry", "compaction"];

fn title(title: &str, out: &mut Recorder) {
    if !title.starts_with("New session - ") && !title.starts_with("Child session - ") {
        out.title(title);
    }
}

/// A fork copies every message under a new id and does not say from where. So a message is known by its time and by
/// its conversation's `opening` words, which the first call sets.
fn message(opening: &mut Option<Key>, info: &Value, parts: &[Value], out: &mut Recorder) {
    out.at(info["time"]["created"].moment());
    let first_words = || parts.iter().find_map(|part| part["text"].as_str()).unwrap_or(&out.session.native_id);
    let key = opening.get_or_insert_with(|| Key::of(first_words())).nth(out.now.0 as usize).and(info.text("role"));
    for (n, part) in parts.iter().enumerate().filter(|(_, part)| !part.is_null()) {
        let (key, words) = (key.nth(n), part.text("text"));
        match part.text("type") {
            "text" if part["synthetic"] == true || part["ignored"] == true => {}
            "text" if info["role"] == "user" => out.prompt(key, &unquoted(words)),
            "text" if info["summary"] == true => out.compaction(key, words),
            "text" => out.say(key, Role::Agent, words),
            "subtask" => out.say(key, Role::Task, part.text("prompt")),
            "tool" => tool(key, part.text("tool"), &part["state"], out),
            kind if BOOKKEEPING.contains(&kind) => {}
            kind => out.skipped.push(super::Unread::UnknownType(kind.into()).reason()),
        }
    }
}

/// `opencode run` puts quotation marks around a prompt of several words.
fn unquoted(prompt: &str) -> String {
    let inner = prompt.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner
        .filter(|inner| !inner.replace("\\\"", "").contains('"'))
        .map_or(prompt.into(), |inner| inner.replace("\\\"", "\""))
}

fn tool(key: Key, name: &str, state: &Value, out: &mut Recorder) {
    let output = state.any(&["output", "error"]).prose();
    let about = &state["metadata"];
    let outcome = match state.text("status") {
        "completed" => Outcome::Ok,
        "error"
            if output.contains("The user rejected permission") || output.contains("The user has specified a rule") =>
        {
            Outcome::Denied
        }
        "error" => Outcome::Failed,
        _ => Outcome::Unknown,
    };
    if name == "question" {
        let answered = state["input"].list("questions").iter().zip(about.list("answers"));
        return out.answers(key, answered.map(|(asked, answer)| (asked.text("question"), answer.prose())));
    }
    // An MCP tool is `SERVER_TOOL`, and few of its own have that form.
    if name.contains('_') && !name.starts_with("plan_") && !calls::is_deed(name) {
        return out.uses(key, key, Kind::Tool, &name.replacen('_', "/", 1), outcome);
    }
    let output = markup::inside(&output, "task_result").unwrap_or(&output);
    Calls::whole(key, name, &state["input"], calls::ending(outcome, &about["exit"]), output, out);
}
