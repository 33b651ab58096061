//! Gemini CLI: a log of changes to each session, or in older versions one document. What a compaction or a rewind
//! removes was said all the same, so removals are not replayed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::calls::{self, Calls};
use super::value::{self, Fields};
use super::{Fallible, Format, Halt, Reader, Reading, Sink, Unread, Whereabouts, folder_name, markup, name, stem};
use crate::crypto;
use crate::history::model::{Key, Outcome, Role, SessionFacts};
use crate::history::projects::path;
use crate::history::recorder::Recorder;
use crate::ids::{Harness, Kind};
use crate::time::Moment;

pub const LOG: Format = Format {
    harness: Harness::GeminiCli,
    version: 2,
    roots,
    below: &["*", "chats", "**"],
    is_transcript: |path| name(path).ends_with(".jsonl"),
    reading: Reading::Lines(|state| Box::new(serde_json::from_value::<Log>(state).unwrap_or_default())),
    resume: Some("gemini --resume"),
};

pub const DOCUMENT: Format =
    Format { is_transcript: |path| name(path).ends_with(".json"), reading: Reading::file(document), ..LOG };

const INJECTED: &[&str] = &["session_context", "hook_context", "loaded_context"];
/// What follows is the text of the files that the prompt named.
const ATTACHMENTS: &str = "--- Content from referenced files ---";

/// A summary is written as the user's, and only this reply to it says what it is.
const AFTER_A_SUMMARY: &str = "Got it. Thanks for the additional context!";
/// The copies are written at once: within so many milliseconds.
const COPYING: u64 = 1000;

fn roots(here: &Whereabouts) -> Vec<PathBuf> {
    here.below("GEMINI_CLI_HOME", "", ".gemini/tmp")
}

/// What a file's place says. A subagent's is in a folder named for its parent.
fn facts(file: &Path) -> SessionFacts {
    let slug = file.ancestors().find(|folder| folder.ends_with("chats")).and_then(Path::parent);
    let marked = |slug: &Path| {
        Some(value::text_of(&slug.join(".project_root")).ok()?.trim().to_owned()).filter(|it| !it.is_empty())
    };
    let listed = |slug: &Path| {
        let list = value::read(&slug.parent()?.with_file_name("projects.json")).ok()?;
        Some(list["projects"].as_object()?.iter().find(|(_, known)| *known == name(slug))?.0.clone())
    };
    SessionFacts {
        native_id: stem(file).into(),
        cwd: slug.and_then(|slug| marked(slug).or_else(|| listed(slug))),
        parent: Some(folder_name(file)).filter(|folder| slug.is_some() && *folder != "chats").map(str::to_owned),
        ..SessionFacts::default()
    }
}

fn document(file: &Path, sink: &mut Sink) -> Fallible {
    let session = value::read(file)?;
    let Some(messages) = session["messages"].as_array() else {
        return if session.is_null() { Ok(()) } else { Err(Halt::unknown_format("messages")) };
    };
    let mut facts = facts(file);
    facts.native_id = session.given("sessionId").unwrap_or(facts.native_id);
    // Only the digest of its folder was kept. That folder is a known one, above a file that it names, or guarded.
    let calls = messages.iter().flat_map(|message| message.list("toolCalls"));
    let files = calls.filter_map(|call| calls::file(&call["args"])).flat_map(path::ancestors);
    let known = sink.whereabouts.projects.iter().map(String::as_str).chain(files).map(str::to_owned);
    let mut candidates = known.chain(sink.whereabouts.guarded_folders());
    facts.cwd = facts.cwd.or_else(|| candidates.find(|it| crypto::sha256(it) == session.text("projectHash")));
    drop(candidates);
    sink.only_session(facts, |out| {
        let mut log = Log::default();
        for it in messages {
            log.message(it, out);
        }
        out.title(session.text("summary"));
        Ok(())
    })
}

#[derive(Default, Serialize, Deserialize)]
struct Log {
    /// When a compaction began to write again, under new ids, the messages that it keeps.
    copying: Option<Moment>,
}

impl Reader for Log {
    fn begin(&mut self, path: &Path, out: &mut Recorder) {
        out.session = facts(path);
    }

    fn read(&mut self, record: &[u8], out: &mut Recorder) -> Result<(), Unread> {
        let line = value::record(record)?;
        let about = line.get("$set").unwrap_or(&line);
        if line["id"].is_string() {
            self.message(&line, out);
        } else if let Some(id) = line.given("sessionId") {
            out.session.native_id = id;
            out.tick(line.text("startTime"));
        } else if !line["$patch"].list("removeIds").is_empty() {
            (out.session.compacted, self.copying) = (out.now, None);
        } else if line.any(&["$set", "$patch", "$rewindTo"]).is_null() {
            return Err(Unread::UnknownType(line.text("type").into()));
        }
        for it in about.list("messages") {
            self.message(it, out);
        }
        out.title(about.text("summary"));
        Ok(())
    }

    fn save(&self) -> Value {
        serde_json::json!(self)
    }
}

impl Log {
    fn message(&mut self, record: &Value, out: &mut Recorder) {
        out.tick(record.text("timestamp"));
        if record["content"].prose() == AFTER_A_SUMMARY {
            self.copying = Some(out.now);
            out.last_was_a_compaction();
        } else if self.copying.is_none_or(|since| out.now.0.abs_diff(since.0) > COPYING) {
            message(record, out);
        }
    }
}

/// A message is written again as it grows, and its key makes the last telling count.
fn message(message: &Value, out: &mut Recorder) {
    out.tick(message.text("timestamp"));
    let key = Key::of(&out.session.native_id).and(message.text("id"));
    let words = message.any(&["displayContent", "content"]).prose();
    match message.text("type") {
        "user" if words.trim_start().starts_with("<state_snapshot>") => out.compaction(key, &words),
        "user" => out.prompt(key, markup::without(&words, INJECTED).split(ATTACHMENTS).next().unwrap_or_default()),
        "gemini" => out.say(key, Role::Agent, &words),
        _ => {}
    }
    for (n, call) in message.list("toolCalls").iter().enumerate() {
        let tool = call.text("name");
        let key = key.nth(n);
        let response = &call["result"][0]["functionResponse"]["response"];
        let outcome = match call.text("status") {
            "success" => Outcome::Ok,
            "error" => Outcome::Failed,
            "cancelled" => Outcome::Denied,
            _ => Outcome::Unknown,
        };
        let output = response.any(&["output", "error"]).prose();
        let output = markup::inside(&output, "untrusted_context").unwrap_or(&output);
        match tool.strip_prefix("mcp_") {
            Some(served) => out.uses(key, key, Kind::Tool, &served.replacen('_', "/", 1), outcome),
            None if tool == "ask_user" => {
                let reply = value::parse(output).unwrap_or_default();
                let answer = |n: usize| Some(reply["answers"].get(n.to_string())?.prose());
                let questions = call["args"].list("questions").iter().enumerate();
                out.answers(key, questions.filter_map(|(n, asked)| Some((asked.text("question"), answer(n)?))));
            }
            None if tool == "complete_task" => out.say(key, Role::Agent, &call["args"]["result"]["response"].prose()),
            None => Calls::whole(key, tool, &call["args"], outcome, &own_words(output), out),
        }
    }
}

/// A command's output, or a subagent's report, without its frame.
fn own_words(output: &str) -> String {
    let report = output.strip_prefix("Subagent '").and_then(|rest| Some(rest.split_once("\nResult:\n")?.1));
    let inner = report.and_then(value::parse).and_then(|result| result.given("response"));
    let framed = output.strip_prefix("Command: ").and_then(|rest| Some(rest.split_once("\nOutput: ")?.1));
    let printed = framed.unwrap_or(output.trim_start_matches("Output: "));
    inner.unwrap_or_else(|| report.unwrap_or(printed).replace("\nError: (none)", ""))
}
