//! Copilot CLI: one JSONL file of events for each session, its subagents' among them.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::calls::Calls;
use super::value::{self, Fields};
use super::{Format, Reader, Reading, Unread, folder_name, name, stem};
use crate::history::model::{Key, Outcome, Role};
use crate::history::recorder::Recorder;
use crate::ids::Harness;

pub const FORMAT: Format = Format {
    harness: Harness::CopilotCli,
    version: 1,
    roots: |here| here.below("COPILOT_HOME", ".copilot", "session-state"),
    below: &["**"],
    // A session's folder also holds whatever files its agent made.
    is_transcript: |path| name(path) == "events.jsonl" || name(path).ends_with(".jsonl") && !is_inside_a_session(path),
    reading: Reading::Lines(|state| Box::new(serde_json::from_value::<Copilot>(state).unwrap_or_default())),
    resume: Some("copilot --resume"),
};

fn is_inside_a_session(path: &Path) -> bool {
    path.ancestors().skip(2).any(|folder| folder.ends_with("session-state"))
}

#[derive(Default, Serialize, Deserialize)]
struct Copilot {
    calls: Calls,
}

impl Reader for Copilot {
    fn begin(&mut self, path: &Path, out: &mut Recorder) {
        out.session.native_id = if stem(path) == "events" { folder_name(path) } else { stem(path) }.into();
    }

    fn read(&mut self, record: &[u8], out: &mut Recorder) -> Result<(), Unread> {
        let event = value::record(record)?;
        out.tick(event.text("timestamp"));
        let (data, call) = (&event["data"], event["data"].text("toolCallId"));
        let key = Key::of(event["id"].as_str().map_or(record.trim_ascii(), str::as_bytes)).and(event.text("timestamp"));
        let is_subagents = event["agentId"].is_string() || data["parentToolCallId"].is_string();
        match event.text("type") {
            "session.start" | "session.resume" | "session.context_changed" => context(data, out),
            "user.message" if is_subagents => out.say(key, Role::Task, data.text("content")),
            // Reminders and skills come as the user's, and name their source.
            "user.message" if matches!(data.text("source"), "" | "user") => out.prompt(key, data.text("content")),
            "assistant.message" => {
                out.say(key, if is_subagents { Role::Report } else { Role::Agent }, data.text("content"))
            }
            "session.task_complete" => out.say(key, Role::Agent, data.text("summary")),
            "session.compaction_complete" if data["success"] != false => {
                out.compaction(key, data.text("summaryContent"))
            }
            "session.title_changed" => out.title(data.text("title")),
            "tool.execution_start" => match data["mcpServerName"].as_str() {
                Some(server) => {
                    self.calls.begin_served(call, key, server, &data.any(&["mcpToolName", "toolName"]).prose(), out)
                }
                None => self.calls.begin(call, key, data.text("toolName"), &data["arguments"], out),
            },
            "tool.execution_complete" => {
                let outcome = match data["error"].text("code") {
                    "denied" | "rejected" => Outcome::Denied,
                    _ => super::calls::outcome(data["success"] == false),
                };
                let output = data["result"]["content"].as_str().unwrap_or(data["error"].text("message"));
                self.calls.finish(call, outcome, output, out);
            }
            // It has dozens of events, and gains some with each release.
            kind if kind.contains('.') || kind == "abort" => {}
            kind => return Err(Unread::UnknownType(kind.into())),
        }
        Ok(())
    }

    fn save(&self) -> Value {
        serde_json::json!(self)
    }
}

fn context(data: &Value, out: &mut Recorder) {
    let context = data.get("context").unwrap_or(data);
    out.on_branch(context.text("branch"));
    if out.session.cwd.is_none() {
        out.session.native_id = data.given("sessionId").unwrap_or(out.session.native_id.clone());
        out.session.cwd = context.given("cwd");
        let remote = context.given("repositoryHost").zip(context.given("repository"));
        out.session.remote = remote.map(|(host, name)| format!("{host}/{name}").to_lowercase());
    }
}
