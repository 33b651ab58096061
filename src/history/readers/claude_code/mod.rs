//! Claude Code: one JSONL file for each session and for each subagent.

mod queue;
mod tools;
mod user_text;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::json::{self, Content, Later, Prose, Text};
use super::{Format, Reader, Reading, Unread, Whereabouts, markup};
use crate::history::model::{Key, Outcome, Role};
use crate::history::recorder::Recorder;
use crate::ids::{Harness, Kind};

pub const FORMAT: Format = Format {
    harness: Harness::ClaudeCode,
    version: 4,
    roots,
    below: &["**"],
    is_transcript,
    reading: Reading::Lines(|state| Box::new(serde_json::from_value::<ClaudeCode>(state).unwrap_or_default())),
    resume: Some("claude --resume"),
};

/// Records that hold no conversation, or a copy of it.
const BOOKKEEPING: &[&str] = &[
    "progress",
    "file-history-snapshot",
    "file-history-delta",
    "last-prompt",
    "permission-mode",
    "mode",
    "agent-name",
    "agent-color",
    "agent-setting",
    "bridge-session",
    "worktree-state",
    "tag",
    "call-started",
    "tools-used",
    "cost-state",
    "atis-latch",
    // A title, but often of another session than the one whose file it is in.
    "summary",
];

/// Subagents that the harness runs for itself.
const MACHINE_AGENTS: &[&str] = &["acompact", "aprompt_suggestion"];

fn roots(machine: &Whereabouts) -> Vec<PathBuf> {
    let own = machine.folders("CLAUDE_CONFIG_DIR", ".claude").into_iter().map(|folder| folder.join("projects"));
    own.chain(machine.app_folders().into_iter().map(|app| app.join("Claude/local-agent-mode-sessions"))).collect()
}

fn is_transcript(path: &Path) -> bool {
    /// That of a UUID. In a folder that was copied from elsewhere, the name is all there is to go by.
    const ID_LENGTH: usize = 36;
    let is_session = path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("projects"))
        || super::stem(path).len() == ID_LENGTH;
    path.extension().is_some_and(|ending| ending == "jsonl") && (is_session || agent_id(path).is_some())
}

fn agent_id(path: &Path) -> Option<&str> {
    path.file_stem()?.to_str()?.strip_prefix("agent-")
}

#[derive(Default, Serialize, Deserialize)]
struct ClaudeCode {
    is_subagent: bool,
    /// The latest title, which the harness writes over and over.
    title: Key,
    has_custom_title: bool,
    calls: tools::Calls,
    queue: queue::Queue,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    r#type: Text<'a>,
    subtype: Text<'a>,
    operation: Text<'a>,
    uuid: Text<'a>,
    timestamp: Text<'a>,
    session_id: Text<'a>,
    request_session_id: Text<'a>,
    cwd: Text<'a>,
    git_branch: Text<'a>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    ai_title: Text<'a>,
    custom_title: Text<'a>,
    pr_url: Text<'a>,
    forked_from: Later<'a>,
    message: Later<'a>,
    attachment: Later<'a>,
    tool_use_result: Later<'a>,
    content: Later<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    model: Text<'a>,
    content: Content<'a, Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: Text<'a>,
    text: Text<'a>,
    id: Text<'a>,
    name: Text<'a>,
    input: Later<'a>,
    tool_use_id: Text<'a>,
    content: Later<'a>,
    is_error: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Attachment<'a> {
    r#type: Text<'a>,
    prompt: Later<'a>,
}

impl Reader for ClaudeCode {
    fn begin(&mut self, path: &Path, out: &mut Recorder) {
        let agent = agent_id(path);
        self.is_subagent = agent.is_some();
        out.session.machine_made = agent.is_some_and(|id| MACHINE_AGENTS.iter().any(|kind| id.starts_with(kind)));
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        out.session.native_id = agent.unwrap_or(&stem).to_owned();
    }

    fn read(&mut self, line: &[u8], out: &mut Recorder) -> Result<(), Unread> {
        let record: Record = serde_json::from_slice(line)?;
        self.note_session(&record, out);
        // A fork copies records with their uuid and time, so both copies get one key.
        let key = match &*record.uuid {
            "" => Key::of(&out.session.native_id).and(line.trim_ascii()),
            uuid => Key::of(uuid).and(&*record.timestamp),
        };
        match (&*record.r#type, &*record.subtype) {
            ("user" | "assistant", _) => self.message(&record, key, out)?,
            ("attachment", _) => {
                let attachment: Attachment = json::parse(record.attachment)?;
                if &*attachment.r#type == "queued_command" {
                    let prompt: Prose = json::parse(attachment.prompt)?;
                    if self.queue.is_untold(&prompt.joined(), out) {
                        self.prompt(&record, key, &prompt.joined(), out);
                    }
                }
            }
            ("queue-operation", _) => {
                let content: Prose = json::parse_or_default(record.content);
                if let Some(prompt) = self.queue.apply(&record.operation, &content.joined(), out) {
                    self.prompt(&record, key, &prompt, out);
                }
            }
            ("system", "away_summary") => out.say(key, Role::Summary, &json::parse::<Text>(record.content)?),
            ("system", "compact_boundary") => out.session.compacted = out.now,
            ("system", _) => {}
            ("pr-link", _) => out.pull_request(&record.pr_url),
            ("ai-title", _) if self.has_custom_title => {}
            ("ai-title", _) => self.title(&record.ai_title, out),
            ("custom-title", _) => {
                self.has_custom_title = true;
                self.title(&record.custom_title, out);
            }
            (kind, _) if BOOKKEEPING.contains(&kind) || kind.starts_with("api-request") => {}
            (kind, _) => return Err(Unread::UnknownType(kind.into())),
        }
        Ok(())
    }

    fn save(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}

impl ClaudeCode {
    fn note_session(&self, record: &Record, out: &mut Recorder) {
        out.tick(&record.timestamp);
        out.on_branch(&record.git_branch);
        out.in_folder(&record.cwd);
        let session = &mut out.session;
        if !self.is_subagent {
            let fork: Option<Record> = record.forked_from.and_then(|fork| json::parse(Some(fork)).ok());
            let origin = fork.as_ref().map_or(&record.request_session_id, |fork| &fork.session_id);
            if !origin.is_empty() && **origin != session.native_id {
                session.forked_from = origin.nonempty();
            }
        } else if session.parent.is_none() && !record.session_id.is_empty() {
            // A subagent's records carry its parent's id, and its own is too short to stand alone.
            session.native_id = format!("{}.{}", &*record.session_id, session.native_id);
            session.parent = record.session_id.nonempty();
        }
    }

    fn title(&mut self, title: &str, out: &mut Recorder) {
        if std::mem::replace(&mut self.title, Key::of(title)) != self.title {
            out.title(title);
        }
    }

    fn message(&mut self, record: &Record, key: Key, out: &mut Recorder) -> Result<(), Unread> {
        let message: Message = json::parse(record.message)?;
        // The harness writes its own notices as replies of this model.
        if &*message.model == "<synthetic>" {
            return Ok(());
        }
        let blocks = match message.content {
            Content::Text(text) => vec![Block { text, ..Block::default() }],
            Content::Parts(blocks) => blocks,
        };
        for (n, block) in blocks.iter().enumerate() {
            let key = key.nth(n);
            match &*block.r#type {
                "text" | "" if &*record.r#type == "user" => self.prompt(record, key, &block.text, out),
                "text" | "" => out.say(key, Role::Agent, &block.text),
                "tool_use" => self.calls.begin(block, key, &record.cwd, out),
                "tool_result" => self.calls.finish(block, record.tool_use_result, key, out),
                _ => {}
            }
        }
        Ok(())
    }

    fn prompt(&mut self, record: &Record, key: Key, text: &str, out: &mut Recorder) {
        self.queue.withdraw(text, out);
        out.session.follows_clear |= text.starts_with("<command-name>/clear<");
        let from_agent = self.is_subagent || record.is_sidechain == Some(true);
        if self.is_subagent && text == "Warmup" {
            out.session.machine_made = true;
        } else if record.is_compact_summary == Some(true) {
            out.say(key, Role::Summary, user_text::summary(text));
        } else if text.starts_with("<task-notification>") {
            self.calls.notified(text, key, out);
        } else if record.is_meta != Some(true)
            && let Some((role, words)) = user_text::read(text)
        {
            if role == Role::Plan {
                out.session.continues = user_text::planned_in(text).map(str::to_owned);
            }
            let typed = text.starts_with("<command-message>").then(|| markup::inside(text, "command-name")).flatten();
            out.uses(
                key,
                key.and("command"),
                Kind::Command,
                typed.unwrap_or_default().trim_start_matches('/'),
                Outcome::Ok,
            );
            out.say(key, if role == Role::User && from_agent { Role::Task } else { role }, &words);
        }
    }
}
