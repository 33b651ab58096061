//! Most of what Claude Code files under `user` is not the user. This finds whose words they are.

use crate::history::model::Role;
use crate::history::readers::markup;

/// Added by the harness, an editor or a wrapper, often around a real request.
pub const INJECTED: &[&str] = &[
    "system-reminder",
    "system_instruction",
    "system-instruction",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
    "bash-stdout",
    "bash-stderr",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
    "session-start-hook",
];

/// Openings of messages that the harness wrote whole. Not every version marks them `isMeta`.
const NOTICES: &[&str] = &[
    "[Request interrupted by user",
    "Base directory for this skill:",
    "Caveat: The messages below",
    "Stop hook feedback:",
    "[Image: source:",
    // The start of a background task, which goes through the queue of prompts.
    "{\"task_id\":",
];

/// Commands whose arguments are a setting, not a request.
const SETTINGS: &[&str] =
    &["/model", "/effort", "/theme", "/config", "/resume", "/plugin", "/mcp", "/login", "/rename"];

pub fn read(text: &str) -> Option<(Role, String)> {
    let text = markup::without(text, INJECTED);
    let text = text.trim();
    if text == "Tool loaded." || NOTICES.iter().any(|notice| text.starts_with(notice)) {
        return None;
    }
    if let Some(plan) = text.strip_prefix("Implement the following plan:") {
        return Some((Role::Plan, before(plan, "If you need specific details from before").into()));
    }
    if text.starts_with("This session is being continued from a previous conversation") {
        return Some((Role::Summary, summary(text).into()));
    }
    match markup::opening_tag(text) {
        Some("command-name" | "command-message" | "command-args") => {
            let name = markup::inside(text, "command-name").unwrap_or_default();
            let arguments = markup::inside(text, "command-args").unwrap_or_default();
            // Skills and custom commands come message first, and are a request even with no arguments.
            let is_request = !arguments.is_empty() || text.starts_with("<command-message>");
            (is_request && !SETTINGS.contains(&name)).then(|| (Role::User, format!("{name} {arguments}")))
        }
        Some("bash-input") => Some((Role::User, format!("! {}", markup::inside(text, "bash-input")?))),
        Some("teammate-message") => {
            let messages = text
                .split("<teammate-message")
                .filter_map(|it| Some(before(it.split_once('>')?.1, "</teammate-message>").trim()));
            // Idle and shutdown notices are JSON.
            Some((Role::Report, messages.filter(|words| !words.starts_with('{')).collect::<Vec<_>>().join("\n\n")))
        }
        _ => Some((Role::User, text.into())),
    }
}

/// The session whose transcript a handed-over plan points to.
pub fn planned_in(text: &str) -> Option<&str> {
    let (_, rest) = text.rsplit_once("read the full transcript at: ")?;
    rest.split_once(".jsonl")?.0.rsplit(['/', '\\']).next().filter(|id| id.len() == 36)
}

/// A compaction summary without the instructions around it.
pub fn summary(text: &str) -> &str {
    let opened = text.strip_prefix("This session is being continued").and_then(|rest| rest.split_once('\n'));
    let text = opened.map_or(text, |(_, rest)| rest);
    before(before(text, "If you need specific details from before"), "Please continue the conversation from where")
}

fn before<'t>(text: &'t str, end: &str) -> &'t str {
    text.split_once(end).map_or(text, |(kept, _)| kept)
}
