//! The OpenHands CLI: a folder for each conversation, with a file for each event.

use std::path::Path;

use super::calls::{self, Calls};
use super::sink::session_id;
use super::value::{self, Fields};
use super::{Fallible, Format, Halt, Reading, Sink, folder_name, name};
use crate::history::model::{Key, Outcome, Role, SessionFacts};
use crate::ids::Harness;

pub const FORMAT: Format = Format {
    harness: Harness::Openhands,
    version: 1,
    roots: |here| {
        let usual = here.below("OPENHANDS_PERSISTENCE_DIR", ".openhands", "conversations");
        here.relocated("OPENHANDS_CONVERSATIONS_DIR").chain(usual).collect()
    },
    below: &["*"],
    is_transcript: |path| name(path) == "base_state.json",
    reading: Reading::Store { read, companion: |state| Some(state.with_file_name("events")) },
    resume: Some("openhands --resume"),
};

fn read(state: &Path, sink: &mut Sink) -> Fallible {
    let cwd = value::read(state)?["workspace"].given("working_dir");
    let mut is_torn = false;
    sink.only_session(
        SessionFacts { native_id: session_id(folder_name(state)), cwd, ..SessionFacts::default() },
        |out| {
            let mut calls = Calls::default();
            for (n, event) in value::each_in(&state.with_file_name("events"), out).iter().enumerate() {
                is_torn |= event.is_null();
                out.at(event["timestamp"].moment());
                let key = Key::of(&out.session.native_id).and(event.given("id").unwrap_or(n.to_string()));
                let call = event.text("tool_call_id");
                let message = &event["llm_message"];
                let seen = &event["observation"];
                match event.text("kind") {
                    "MessageEvent" if message["role"] == "user" => out.prompt(key, &message["content"].prose()),
                    "MessageEvent" if message["role"] == "assistant" => {
                        out.say(key, Role::Agent, &message["content"].prose())
                    }
                    "ActionEvent" => {
                        let last_words =
                            if event["tool_name"] == "finish" { event["action"].text("message") } else { "" };
                        out.say(key, Role::Agent, &format!("{}\n{last_words}", event["thought"].prose()));
                        calls.begin(call, key.and("call"), event.text("tool_name"), &event["action"], out);
                    }
                    "ObservationEvent" => {
                        // A command that is still running has the status -1.
                        let status = Some(&seen["exit_code"]).filter(|code| **code != -1).unwrap_or_default();
                        let ending = calls::ending(calls::outcome(seen["is_error"] == true), status);
                        calls.finish(call, ending, &seen.any(&["content", "output"]).prose(), out);
                    }
                    "UserRejectObservation" => calls.finish(call, Outcome::Denied, "", out),
                    "AgentErrorEvent" => calls.finish(call, Outcome::Failed, event.text("error"), out),
                    "Condensation" => out.compaction(key, event.text("summary")),
                    _ => {}
                }
            }
            Ok(())
        },
    )?;
    // To finish a file changes nothing in its folder, so this asks to be tried again.
    if is_torn { Err(Halt::Failed("a file in events/ is half-written or damaged".into())) } else { Ok(()) }
}
