//! Claude Code's tool calls: edits, commands and their outcomes, and the words that travel inside tools.

use serde::{Deserialize, Serialize};

use super::{Block, user_text};
use crate::history::model::{Ending, Key, Outcome, Role};
use crate::history::readers::json::{self, Later, Prose, Text};
use crate::history::readers::{Pending, markup};
use crate::history::recorder::Recorder;
use crate::ids::Kind;

const REJECTION: &str = "The user doesn't want to";

/// How the results of calls that never ran begin.
const DENIALS: &[&str] = &[
    REJECTION,
    "[Request interrupted by user",
    "Permission ",
    "Claude requested permissions",
    "This command requires approval",
    "PreToolUse:",
    "Hook ",
    "<tool_use_error>Sibling tool call",
    "<tool_use_error>Cancelled",
    "<tool_use_error>Blocked",
];

#[derive(Default, Serialize, Deserialize)]
pub struct Calls {
    awaited: Pending<Awaited>,
    /// Commands left running, by task id. A notification brings their outcome.
    background: Pending<Key>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Awaited {
    Outcome,
    /// An edit so small that it may be a part of a line. Its result has the whole line.
    SmallEdit(Key),
    Command,
    Answers,
    Report,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Input<'a> {
    #[serde(alias = "notebook_path")]
    file_path: Text<'a>,
    command: Text<'a>,
    plan: Text<'a>,
    skill: Text<'a>,
    subagent_type: Text<'a>,
    old_string: Text<'a>,
    #[serde(alias = "content", alias = "new_source")]
    new_string: Text<'a>,
    edits: Vec<Input<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Edited<'a> {
    structured_patch: Vec<Hunk<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Hunk<'a> {
    lines: Vec<Text<'a>>,
}

impl Calls {
    pub fn begin(&mut self, block: &Block, key: Key, cwd: &str, out: &mut Recorder) {
        let input = || json::parse_or_default::<Input>(block.input);
        let call = Key::of(&*block.id);
        let awaited = match &*block.name {
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
                let input = input();
                let all = || input.edits.iter().chain([&input]);
                let old = all().map(|edit| &*edit.old_string).collect::<Vec<_>>().join("\n");
                let new = all().map(|edit| &*edit.new_string).collect::<Vec<_>>().join("\n");
                out.edit(call, key, &input.file_path, Outcome::Unknown, (&old, &new));
                let is_small = !input.old_string.is_empty() && input.old_string.lines().count() <= 2;
                if is_small { Awaited::SmallEdit(key) } else { Awaited::Outcome }
            }
            "Bash" | "PowerShell" => {
                out.run(call, key, &input().command, cwd, Outcome::Unknown.into());
                Awaited::Command
            }
            "AskUserQuestion" => Awaited::Answers,
            "Task" | "Agent" => {
                out.uses(call, key.and("agent"), Kind::Agent, &input().subagent_type, Outcome::Unknown);
                Awaited::Report
            }
            "Skill" => {
                let input = input();
                out.uses(
                    call,
                    key,
                    Kind::Skill,
                    if input.skill.is_empty() { &input.command } else { &input.skill },
                    Outcome::Unknown,
                );
                Awaited::Outcome
            }
            "ExitPlanMode" | "exit_plan_mode" => return out.say(key, Role::Plan, &input().plan),
            name if name.starts_with("mcp__") => {
                out.uses(call, key, Kind::Tool, &name["mcp__".len()..].replacen("__", "/", 1), Outcome::Unknown);
                Awaited::Outcome
            }
            _ => return,
        };
        self.awaited.put(&block.id, awaited);
    }

    pub fn finish(&mut self, block: &Block, details: Later, key: Key, out: &mut Recorder) {
        let call = Key::of(&*block.tool_use_id);
        let awaited = self.awaited.take(&block.tool_use_id);
        let is_error = block.is_error == Some(true);
        match (awaited, is_error) {
            (None, false) => return,
            (Some(Awaited::SmallEdit(edit)), false) => {
                out.end(call, Outcome::Ok.into());
                let Edited { structured_patch } = json::parse_or_default(details);
                let side = |sign| {
                    let lines =
                        structured_patch.iter().flat_map(|hunk| &hunk.lines).filter_map(|line| line.strip_prefix(sign));
                    lines.collect::<Vec<_>>().join("\n")
                };
                return out.rewrote(edit, (&side('-'), &side('+')));
            }
            (Some(Awaited::Outcome), false) => return out.end(call, Outcome::Ok.into()),
            _ => {}
        }
        let content: Prose = json::parse_or_default(block.content);
        let content = content.joined();
        let result = markup::without(&content, user_text::INJECTED);
        let result = result.trim();
        let is_denied = is_error && DENIALS.iter().any(|denial| result.starts_with(denial));
        match awaited {
            Some(_) if is_denied => out.end(call, Outcome::Denied.into()),
            Some(Awaited::Outcome | Awaited::SmallEdit(_)) => out.end(call, Outcome::Failed.into()),
            Some(Awaited::Command) => self.command_ended(call, key, result, is_error, out),
            Some(Awaited::Answers) if !is_error => out.say(key, Role::User, answers(result)),
            Some(Awaited::Report) if is_error => out.end(call, Outcome::Failed.into()),
            Some(Awaited::Report) => {
                out.end(call, Outcome::Ok.into());
                out.say(key, Role::Report, &report(result));
            }
            _ => {}
        }
        if let Some(reason) = rejection_reason(result).filter(|_| is_error) {
            out.say(key, Role::User, reason);
        }
    }

    fn command_ended(&mut self, call: Key, key: Key, result: &str, is_error: bool, out: &mut Recorder) {
        if let Some(rest) = result.strip_prefix("Command running in background with ID: ") {
            return self.background.put(rest.split(['.', ' ', '\n']).next().unwrap_or_default(), call);
        }
        let exit = result.strip_prefix("Exit code ").map(|rest| rest.split_once('\n').unwrap_or((rest, "")));
        let (ending, output) = match exit.and_then(|(code, output)| Some((code.trim().parse().ok()?, output))) {
            _ if !is_error => (Outcome::Ok.into(), result),
            Some((code, output)) => (Ending::exit(code), output),
            None => (Outcome::Failed.into(), result),
        };
        out.end(call, ending);
        out.output(key, output, ending.outcome);
    }

    /// A background command or subagent has finished.
    pub fn notified(&mut self, notification: &str, key: Key, out: &mut Recorder) {
        let field = |tag| markup::inside(notification, tag).unwrap_or_default();
        out.say(key, Role::Report, &report(field("result")));
        let outcome = match field("status") {
            "completed" => Outcome::Ok,
            "failed" | "killed" => Outcome::Failed,
            _ => return,
        };
        if let Some(call) = self.background.take(field("task-id")) {
            let code = field("summary")
                .rsplit_once("exit code ")
                .and_then(|(_, code)| code.trim_end_matches(')').parse().ok());
            out.end(call, code.map_or(outcome.into(), Ending::exit));
        }
    }
}

/// `"question"="answer"` pairs, without the sentences that the harness puts before and after them.
fn answers(result: &str) -> &str {
    let pairs = result.find('"').map_or(result, |start| &result[start..]);
    [". You can now continue", ". Read the answers carefully"]
        .iter()
        .find_map(|end| pairs.rsplit_once(end))
        .map_or(pairs, |(pairs, _)| pairs)
}

/// A subagent's own words, without what the harness puts around them.
fn report(result: &str) -> String {
    /// An id, how to resume it, and a count of tokens.
    const LONGEST_TRAILER: usize = 500;
    if ["Async agent launched", "Spawned successfully", "You've hit your limit"]
        .iter()
        .any(|notice| result.starts_with(notice))
    {
        return String::new();
    }
    let is_trailer = |rest: &str| {
        rest.starts_with('a')
            && rest.lines().next().is_some_and(|line| line.contains(" ("))
            && rest.len() < LONGEST_TRAILER
    };
    let result =
        result.rsplit_once("\nagentId: ").filter(|(_, rest)| is_trailer(rest)).map_or(result, |(report, _)| report);
    // Newer versions open with a paragraph of warning, and indent the report under it.
    match result.split_once("[Subagent hand-back]") {
        Some((_, framed)) => {
            framed.lines().skip(1).map(|line| line.strip_prefix("  ").unwrap_or(line)).collect::<Vec<_>>().join("\n")
        }
        None => result.into(),
    }
}

fn rejection_reason(result: &str) -> Option<&str> {
    let (_, reason) = result.strip_prefix(REJECTION)?.split_once("the user said:")?;
    let reason = reason.split_once("\n\nNote: The user's next message").map_or(reason, |(reason, _)| reason).trim();
    // The "chat about this" button writes a reason of its own.
    (!reason.starts_with("The user wants to clarify")).then_some(reason)
}
