//! Codex: one JSONL rollout for each thread, holding both what the model saw and what the user was shown.

mod mcp;
mod messages;
pub mod script;
mod tools;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::{self, Content, Later, Prose, Text};
use super::{Format, Reader, Reading, Unread, Whereabouts};
use crate::history::model::{Key, Role};
use crate::history::projects::remote;
use crate::history::recorder::Recorder;
use crate::ids::{Harness, is_timed};

pub const FORMAT: Format = Format {
    harness: Harness::Codex,
    version: 5,
    roots,
    below: &["**"],
    is_transcript,
    reading: Reading::Lines(|state| Box::new(serde_json::from_value::<Codex>(state).unwrap_or_default())),
    resume: Some("codex resume"),
};

const BOOKKEEPING: &[&str] = &["world_state", "token_usage_record", "inter_agent_communication_metadata"];

/// Threads that Codex runs for itself. They quote another thread.
const MACHINE_SOURCES: &[&str] = &["guardian", "guardian_review", "compact", "memory_consolidation"];

/// A fork's copy of its parent is written in one burst. A pause this long, in milliseconds, means it is over.
const REPLAY_PAUSE: i64 = 2000;

fn roots(machine: &Whereabouts) -> Vec<PathBuf> {
    let homes = machine.folders("CODEX_HOME", ".codex");
    homes.iter().flat_map(|home| [home.join("sessions"), home.join("archived_sessions")]).collect()
}

fn is_transcript(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".jsonl") || name.ends_with(".jsonl.zst") && !path.with_extension("").exists()
}

#[derive(Default, Serialize, Deserialize)]
struct Codex {
    has_header: bool,
    /// Records before this one are a copy of the parent's.
    first_own_ordinal: u64,
    /// The same for older forks, which do not say where the copy ends.
    is_replaying: bool,
    messages: messages::Messages,
    calls: tools::Calls,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    timestamp: Text<'a>,
    ordinal: Option<u64>,
    r#type: Text<'a>,
    payload: Later<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    id: String,
    session_id: Option<String>,
    parent_thread_id: Option<String>,
    forked_from_id: Option<String>,
    cwd: Option<String>,
    git: Option<Git>,
    source: Value,
    thread_source: Value,
    history_mode: Option<String>,
    history_base: Option<serde::de::IgnoredAny>,
    subagent_history_start_ordinal: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Git {
    branch: Option<String>,
    repository_url: Option<String>,
}

/// The fields of every response item, event and completed item. Each uses a few.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Payload<'a> {
    r#type: Text<'a>,
    role: Text<'a>,
    turn_id: Text<'a>,
    call_id: Text<'a>,
    name: Text<'a>,
    thread_name: Text<'a>,
    id: Later<'a>,
    cwd: Later<'a>,
    status: Later<'a>,
    exit_code: Later<'a>,
    message: Later<'a>,
    text: Later<'a>,
    content: Later<'a>,
    item: Later<'a>,
    #[serde(alias = "input")]
    arguments: Later<'a>,
    action: Later<'a>,
    command: Later<'a>,
    changes: Later<'a>,
    invocation: Later<'a>,
    server: Later<'a>,
    tool: Later<'a>,
    result: Later<'a>,
    output: Later<'a>,
    aggregated_output: Later<'a>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    metadata: Later<'a>,
}

impl Reader for Codex {
    fn begin(&mut self, path: &Path, out: &mut Recorder) {
        // In case the header is damaged: the name is `rollout-<19 characters of time>-<thread id>`.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let id = name.strip_prefix("rollout-").and_then(|rest| rest.get(20..)).unwrap_or(&name);
        out.session.native_id = id.split(['.', '_']).next().unwrap_or_default().into();
    }

    fn read(&mut self, line: &[u8], out: &mut Recorder) -> Result<(), Unread> {
        let record: Record = serde_json::from_slice(line)?;
        let before = out.now;
        out.tick(&record.timestamp);
        let kind = &*record.r#type;
        match kind {
            "session_meta" if !self.has_header => {
                self.header(json::parse(record.payload)?, out);
                return Ok(());
            }
            "response_item" | "event_msg" | "turn_context" | "compacted" => {}
            _ if kind == "session_meta" || BOOKKEEPING.contains(&kind) => return Ok(()),
            _ => return Err(Unread::UnknownType(kind.into())),
        }
        let payload: Payload = json::parse(record.payload)?;
        self.is_replaying &=
            out.now.0 - before.0 < REPLAY_PAUSE && !is_later_id(&payload.turn_id, &out.session.native_id);
        if self.is_replaying || record.ordinal.is_some_and(|ordinal| ordinal < self.first_own_ordinal) {
            // A fork knows what its original saw.
            if kind == "turn_context" {
                out.in_folder(&json::parse::<Text>(payload.cwd)?);
            }
            return Ok(());
        }
        // Most records have no id, so a thread, a time and the words are their identity.
        let key = Key::of(&out.session.native_id).and(&*record.timestamp);
        match (kind, &*payload.r#type) {
            ("response_item", "message") => self.messages.seen_by_model(&payload, key, out)?,
            ("response_item", "agent_message") => messages::between_agents(&prose(payload.content)?, key, out),
            ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
                self.calls.begin(&payload, out)
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.calls.finish(&payload, key, out)
            }
            ("event_msg", "user_message") => self.messages.shown(Role::User, &prose(payload.message)?, key, out),
            ("event_msg", "agent_message") => self.messages.shown(Role::Agent, &prose(payload.message)?, key, out),
            ("event_msg", "exec_command_end") => self.calls.command_ended(&payload, out),
            ("event_msg", "patch_apply_end") => self.calls.patch_ended(&payload.call_id, &payload, out),
            ("event_msg", "mcp_tool_call_end") => mcp::tool_ended(&payload.call_id, &payload, out),
            ("event_msg", "thread_name_updated") => out.title(&payload.thread_name),
            ("event_msg", "item_completed") => self.item(&json::parse(payload.item)?, key, out)?,
            ("turn_context", _) => self.calls.move_to(&json::parse::<Text>(payload.cwd)?, out),
            ("compacted", _) => {
                out.session.compacted = out.now;
                out.say(key.and("summary"), Role::Summary, &prose(payload.message)?);
            }
            _ => {}
        }
        Ok(())
    }

    fn save(&self) -> Value {
        serde_json::json!(self)
    }
}

impl Codex {
    fn header(&mut self, header: Header, out: &mut Recorder) {
        self.has_header = true;
        self.calls.has_items = header.history_mode.as_deref() == Some("paginated");
        self.first_own_ordinal = header.subagent_history_start_ordinal.unwrap_or_default();
        self.is_replaying =
            header.forked_from_id.is_some() && header.history_base.is_none() && self.first_own_ordinal == 0;

        let git = header.git.unwrap_or_default();
        out.on_branch(&git.branch.unwrap_or_default());
        let subagent = &header.source["subagent"];
        let kinds = [subagent, &subagent["other"], &header.source["internal"], &header.thread_source];
        let spawner = subagent["thread_spawn"]["parent_thread_id"].as_str().map(str::to_owned);
        let session = &mut out.session;
        session.machine_made = kinds.into_iter().filter_map(Value::as_str).any(|kind| MACHINE_SOURCES.contains(&kind));
        session.parent = header.parent_thread_id.or(spawner);
        session.root = header.session_id.filter(|root| session.parent.is_some() && *root != header.id);
        session.forked_from = header.forked_from_id.filter(|_| session.parent.is_none());
        session.cwd = header.cwd;
        session.remote = git.repository_url.as_deref().and_then(remote::normalise);
        if !header.id.is_empty() {
            session.native_id = header.id;
        }
    }

    fn item(&mut self, item: &Payload, key: Key, out: &mut Recorder) -> Result<(), Unread> {
        let id: Text = json::parse_or_default(item.id);
        match &*item.r#type {
            "UserMessage" => self.messages.shown(Role::User, &prose(item.content)?, key, out),
            "AgentMessage" => self.messages.shown(Role::Agent, &prose(item.content)?, key, out),
            "Plan" => self.messages.shown(Role::Plan, &prose(item.text)?, key, out),
            "CommandExecution" => self.calls.command_ran(&id, item, out),
            "McpToolCall" => mcp::tool_ended(&id, item, out),
            "FileChange" => self.calls.patch_ended(&id, item, out),
            _ => {}
        }
        Ok(())
    }
}

fn prose(value: Later) -> serde_json::Result<String> {
    Ok(json::parse::<Prose>(value)?.joined().into_owned())
}

/// Version 7 ids begin with their time, so a turn with a later id than its thread's is the thread's own.
fn is_later_id(turn: &str, thread: &str) -> bool {
    is_timed(turn) && is_timed(thread) && turn > thread
}

/// A command as a string, or as an argument list.
type CommandLine<'a> = Content<'a, Text<'a>>;
