//! Codex writes most messages twice: as the model saw them, and as the user was shown them. Either may be missing.

use serde::{Deserialize, Serialize};

use super::Payload;
use crate::history::model::{Key, Role};
use crate::history::readers::json::{self, Content, Prose};
use crate::history::readers::{Unread, markup};
use crate::history::recorder::Recorder;
use crate::time::Moment;

/// Injected blocks that do not open with a tag.
const INJECTED: &[&str] = &["# AGENTS.md instructions", "Warning: apply_patch was requested"];

#[derive(Default, Serialize, Deserialize)]
pub struct Messages {
    /// The latest few that have been seen in one stream only, and whether that was the model's.
    unpaired: Vec<(Key, bool)>,
    /// The latest message and its time. A review's prompt is written twice in one instant.
    latest: (Key, Moment),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    content_item_kinds: Vec<String>,
}

#[derive(Deserialize)]
struct Review {
    findings: Vec<Finding>,
    overall_explanation: String,
}

#[derive(Deserialize)]
struct Finding {
    title: String,
    body: String,
}

impl Messages {
    pub fn seen_by_model(&mut self, message: &Payload, key: Key, out: &mut Recorder) -> Result<(), Unread> {
        match &*message.role {
            "assistant" => self.say(Role::Agent, &super::prose(message.content)?, true, key, out),
            "user" => {
                let content: Prose = json::parse(message.content)?;
                let blocks: Vec<&str> = match &content {
                    Content::Text(text) => vec![text],
                    Content::Parts(parts) => parts.iter().map(|part| part.text.trim()).collect(),
                };
                let kinds = json::parse_or_default::<Metadata>(message.metadata).content_item_kinds;
                let mut typed = Vec::new();
                for (n, block) in blocks.into_iter().enumerate() {
                    if block.starts_with("<subagent_notification>") {
                        out.say(key.and(block), Role::Report, &notification(block).unwrap_or_default());
                    } else if is_typed(block, kinds.get(n)) {
                        typed.push(block);
                    }
                }
                self.say(Role::User, &typed.join("\n"), true, key, out);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn shown(&mut self, role: Role, text: &str, key: Key, out: &mut Recorder) {
        self.say(role, text, false, key, out);
    }

    fn say(&mut self, role: Role, text: &str, by_model: bool, key: Key, out: &mut Recorder) {
        let is_subagent = out.session.parent.is_some();
        let mut once = |role: Role, words: &str| {
            if !words.trim().is_empty() && self.is_first_telling(words, by_model, out.now) {
                out.say(key.and(words), role, words);
            }
        };
        match role {
            Role::User if text.starts_with("<codex_delegation>") => {
                once(Role::Task, markup::inside(text, "input").unwrap_or_default());
            }
            Role::User => {
                once(if is_subagent { Role::Task } else { Role::User }, request(text));
            }
            Role::Agent => {
                let words = markup::without(text, &["oai-mem-citation", "proposed_plan"]);
                once(Role::Agent, review(&words).as_deref().unwrap_or(&words));
                once(Role::Plan, markup::inside(text, "proposed_plan").unwrap_or_default());
            }
            _ => once(role, text),
        }
    }

    fn is_first_telling(&mut self, words: &str, by_model: bool, now: Moment) -> bool {
        const AN_INSTANT: u64 = 100;
        /// Twins stand within a few records of each other.
        const REMEMBERED: usize = 4;
        // The two streams space a message's blocks differently.
        let letters: Vec<u8> = words.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let digest = Key::of(letters);
        if let Some(twin) = self.unpaired.iter().position(|earlier| *earlier == (digest, !by_model)) {
            self.unpaired.remove(twin);
            return false;
        }
        let (latest, then) = std::mem::replace(&mut self.latest, (digest, now));
        if latest == digest && then.0.abs_diff(now.0) < AN_INSTANT {
            return false;
        }
        self.unpaired.insert(0, (digest, by_model));
        self.unpaired.truncate(REMEMBERED);
        true
    }
}

/// A tagged block that a person did type is not lost: it is also in the stream that the user was shown.
fn is_typed(block: &str, kind: Option<&String>) -> bool {
    let is_injected = block.starts_with('<') || INJECTED.iter().any(|opening| block.starts_with(opening));
    !block.is_empty() && !is_injected && kind.is_none_or(|kind| kind.starts_with("user.") || kind == "unknown")
}

/// A task for a subagent, or its answer. Headers come first, and the task itself is often encrypted.
pub fn between_agents(text: &str, key: Key, out: &mut Recorder) {
    let (headers, words) = text.split_once("Payload:").unwrap_or_default();
    out.say(key.and(words), if headers.contains("NEW_TASK") { Role::Task } else { Role::Report }, words);
}

fn notification(block: &str) -> Option<String> {
    let notification: serde_json::Value = serde_json::from_str(markup::inside(block, "subagent_notification")?).ok()?;
    Some(notification["status"]["completed"].as_str()?.into())
}

/// A review thread answers in JSON.
fn review(text: &str) -> Option<String> {
    let review: Review = serde_json::from_str(text).ok()?;
    let findings = review.findings.iter().map(|finding| format!("\n\n{}\n{}", finding.title, finding.body));
    Some(review.overall_explanation.clone() + &findings.collect::<String>())
}

/// A prompt without what an editor put before it. Its short heading is one that a person might write too.
fn request(prompt: &str) -> &str {
    let opening = prompt.trim_start().lines().next().unwrap_or_default();
    let is_editors = opening.starts_with("# ") && opening.ends_with(':') || opening == "## My request:";
    let short = || prompt.split_once("## My request:").filter(|_| is_editors);
    prompt.split_once("## My request for Codex:").or_else(short).map_or(prompt, |(_, request)| request)
}
