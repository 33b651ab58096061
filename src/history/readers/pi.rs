//! pi: one JSONL file for each session. Its entries form a tree, and abandoned branches are history too.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::calls::{self, Calls};
use super::value::{self, Fields};
use super::{Format, Reader, Reading, Unread, markup, name, stem};
use crate::history::model::{Key, Outcome, Role};
use crate::history::recorder::Recorder;
use crate::ids::Harness;

pub const FORMAT: Format = Format {
    harness: Harness::Pi,
    version: 1,
    roots: |here| {
        let usual = here.below("PI_CODING_AGENT_DIR", ".pi/agent", "sessions");
        here.relocated("PI_CODING_AGENT_SESSION_DIR").chain(usual).collect()
    },
    below: &["**"],
    is_transcript: |path| name(path).ends_with(".jsonl"),
    reading: Reading::Lines(|state| Box::new(serde_json::from_value::<Pi>(state).unwrap_or_default())),
    resume: Some("pi --session"),
};

const BOOKKEEPING: &[&str] = &["model_change", "thinking_level_change", "custom", "custom_message", "label"];

#[derive(Default, Serialize, Deserialize)]
struct Pi {
    calls: Calls,
}

/// A file is named by a time and then its session.
fn id_in(file: &Path) -> String {
    stem(file).rsplit('_').next().unwrap_or_default().into()
}

impl Reader for Pi {
    fn begin(&mut self, path: &Path, out: &mut Recorder) {
        out.session.native_id = id_in(path);
    }

    fn read(&mut self, record: &[u8], out: &mut Recorder) -> Result<(), Unread> {
        let entry = value::record(record)?;
        out.tick(entry.text("timestamp"));
        // A fork copies entries with their ids and times. The first version had no ids.
        let key = Key::of(entry["id"].as_str().map_or(record.trim_ascii(), str::as_bytes)).and(entry.text("timestamp"));
        match entry.text("type") {
            "session" => {
                out.session.native_id = entry.given("id").unwrap_or(out.session.native_id.clone());
                out.session.cwd = entry.given("cwd");
                out.session.forked_from =
                    entry.any(&["parentSession", "branchedFrom"]).as_str().map(|file| id_in(file.as_ref()));
            }
            "message" => self.message(key, &entry["message"], out),
            "compaction" => out.compaction(key, entry.text("summary")),
            "branch_summary" => out.say(key, Role::Summary, entry.text("summary")),
            "session_info" => out.title(entry.text("name")),
            kind if BOOKKEEPING.contains(&kind) => {}
            kind => return Err(Unread::UnknownType(kind.into())),
        }
        Ok(())
    }

    fn save(&self) -> Value {
        serde_json::json!(self)
    }
}

impl Pi {
    fn message(&mut self, key: Key, message: &Value, out: &mut Recorder) {
        let words = message["content"].prose();
        match message.text("role") {
            "user" => out.prompt(key, &markup::without(&words, &["skill"])),
            "assistant" => {
                out.say(key, Role::Agent, &words);
                for (n, call) in message.list("content").iter().enumerate().filter(|(_, it)| it["type"] == "toolCall") {
                    self.calls.begin(call.text("id"), key.nth(n), call.text("name"), &call["arguments"], out);
                }
            }
            "toolResult" => {
                self.calls.finish(message.text("toolCallId"), calls::outcome(message["isError"] == true), &words, out)
            }
            "bashExecution" => Calls::whole(
                key,
                "bash",
                message,
                calls::ending(Outcome::Unknown, &message["exitCode"]),
                message.text("output"),
                out,
            ),
            _ => {}
        }
    }
}
