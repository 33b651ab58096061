//! How each client spells a hook.

use serde_json::{Value, json};

use super::Program;
use crate::catalog::{HookStyle, Hooks};
use crate::ids::{Client, Occasion};

pub fn of(hooks: &Hooks, client: Client, occasion: Occasion, program: &Program) -> Value {
    let command = program.line(&["hook", occasion.into(), "--client", client.into()]);
    // A hook keeps its own, shorter time. Codex allows no more than this at the end of a session.
    let seconds = if occasion == Occasion::SessionEnd { 3 } else { 10 };
    let mut entry = json!({});
    if occasion == Occasion::Edit {
        entry["matcher"] = hooks.edit_tools.into();
    }
    match hooks.style {
        HookStyle::Claude => entry["hooks"] = json!([{ "type": "command", "command": command, "timeout": seconds }]),
        HookStyle::Gemini => {
            // On Windows it runs them in PowerShell, which takes a quoted word for a string.
            let command = if cfg!(windows) && command.starts_with('"') { format!("& {command}") } else { command };
            entry["hooks"] = json!([{ "type": "command", "command": command, "timeout": seconds * 1000 }])
        }
        HookStyle::Cursor => (entry["command"], entry["timeout"]) = (command.into(), seconds.into()),
        HookStyle::Copilot => {
            (entry["type"], entry["command"], entry["timeoutSec"]) = ("command".into(), command.into(), seconds.into())
        }
    }
    entry
}
