//! `acg hook`: a client's JSON in, and its JSON out. Whatever goes wrong, the agent goes on as if there were no hook.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use serde_json::{Value, json};

use crate::catalog::HookStyle;
use crate::history::caller::Hint;
use crate::history::patch;
use crate::history::projects::path;
use crate::ids::{Client, Occasion};
use crate::json;
use crate::operations::{Caller, Gateway, Happening, Hooked, Surface};

/// Short of a second by what it takes to start and to end.
const PATIENCE: Duration = Duration::from_millis(950);
const FOR_A_JUDGE: Duration = Duration::from_secs(7);
/// An edit's payload holds the whole file, twice.
const LARGEST_PAYLOAD: u64 = 64 << 20;

static IS_JUDGED: AtomicBool = AtomicBool::new(false);

/// Says whether a sync should carry on without it.
pub fn run(occasion: Occasion, home: Option<PathBuf>, caller: Caller) -> bool {
    let (sender, answers) = mpsc::channel();
    // Every write survives being cut off, so the thread is simply left behind.
    thread::spawn(move || sender.send(answer(occasion, home, caller)));
    let chosen = env::var("ACG_HOOK_SECONDS").ok().and_then(|it| Duration::try_from_secs_f64(it.parse().ok()?).ok());
    let go_on = |cause| {
        if IS_JUDGED.load(Relaxed) && chosen.is_none() { answers.recv_timeout(FOR_A_JUDGE) } else { Err(cause) }
    };
    match answers.recv_timeout(chosen.unwrap_or(PATIENCE)).or_else(go_on) {
        Ok(Some((reply, left_work))) => {
            if let Some(reply) = &reply {
                _ = writeln!(io::stdout(), "{reply}");
            }
            left_work
        }
        Ok(None) | Err(mpsc::RecvTimeoutError::Disconnected) => false,
        Err(mpsc::RecvTimeoutError::Timeout) => true,
    }
}

fn answer(occasion: Occasion, home: Option<PathBuf>, caller: Caller) -> Option<(Option<Value>, bool)> {
    let mut bytes = Vec::new();
    io::stdin().take(LARGEST_PAYLOAD).read_to_end(&mut bytes).ok()?;
    let payload = Payload(json::parse(&bytes).ok().filter(Value::is_object)?);
    let style = payload.style();
    // Cursor runs Claude Code's hooks beside its own.
    if style == HookStyle::Cursor && caller.client.is_some_and(|client| client != Client::Cursor) {
        return None;
    }
    let happening = Happening {
        occasion,
        session: payload.text(&["/session_id", "/conversation_id", "/sessionId"]).unwrap_or_default().into(),
        transcript: payload.text(&["/transcript_path"]).map(PathBuf::from),
        prompt: payload.text(&["/prompt"]).unwrap_or_default().into(),
        edited: payload.edited(),
        is_repeated: style == HookStyle::Gemini,
    };
    let caller = Caller {
        surface: Surface::Hook,
        cwd: payload.text(&["/cwd", "/workspace_roots/0"]).map_or(caller.cwd.clone(), |cwd| path::native(cwd).into()),
        session: Hint::Thread(happening.session.clone()),
        ..caller
    };
    let hooked = Gateway::open(home).and_then(|gateway| {
        IS_JUDGED.store(occasion == Occasion::Prompt && gateway.has_hosted_judge().unwrap_or(false), Relaxed);
        gateway.hook(&caller, &happening)
    });
    let Hooked { text, left_work } = hooked.inspect_err(|error| _ = writeln!(io::stderr(), "acg: {error}")).ok()?;
    Some((text.map(|text| payload.reply(occasion, text)), left_work))
}

struct Payload(Value);

impl Payload {
    fn text(&self, pointers: &[&str]) -> Option<&str> {
        pointers.iter().find_map(|pointer| self.0.pointer(pointer)?.as_str().filter(|text| !text.is_empty()))
    }

    /// By the payload, since clients run each other's hooks and plugins.
    fn style(&self) -> HookStyle {
        match self.text(&["/hook_event_name"]) {
            _ if self.0.get("conversation_id").is_some() => HookStyle::Cursor,
            _ if self.0.get("sessionId").is_some() => HookStyle::Copilot,
            Some("BeforeAgent" | "AfterTool") => HookStyle::Gemini,
            _ => HookStyle::Claude,
        }
    }

    fn edited(&self) -> Vec<String> {
        let given = self.0.get("tool_input").unwrap_or(&self.0["toolArgs"]);
        // Copilot CLI may give the arguments as JSON text.
        let parsed: Option<Value> = given.as_str().and_then(|text| serde_json::from_str(text).ok());
        let input = parsed.as_ref().unwrap_or(given);
        let field = |names: &[&str]| names.iter().find_map(|name| input[name].as_str());
        let patch = field(&["command", "input", "patch"]).or(input.as_str()).unwrap_or_default();
        let named = field(&["file_path", "notebook_path", "path"]);
        named.into_iter().chain(patch::files(patch).map(|(file, _)| file)).map(str::to_owned).collect()
    }

    fn reply(&self, occasion: Occasion, text: String) -> Value {
        let event = self.text(&["/hook_event_name"]).unwrap_or(match occasion {
            Occasion::Prompt => "UserPromptSubmit",
            Occasion::Edit => "PostToolUse",
            _ => "SessionStart",
        });
        match self.style() {
            HookStyle::Cursor if occasion == Occasion::Prompt => {
                json!({ "continue": true, "additional_context": text })
            }
            HookStyle::Cursor => json!({ "additional_context": text }),
            HookStyle::Copilot => json!({ "additionalContext": text }),
            HookStyle::Claude | HookStyle::Gemini => {
                json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
            }
        }
    }
}
