//! Cline and Roo: one document of a model's messages for each session. Older ones write tool calls as XML in the prose.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::calls::{self, Calls};
use super::sink::session_id;
use super::value::{self, Fields};
use super::{Fallible, Format, Halt, Reading, Sink, Whereabouts, folder_name, markup, name};
use crate::history::model::{Key, Outcome, Role, SessionFacts};
use crate::history::recorder::Recorder;
use crate::ids::Harness;

pub const SESSION: Format = Format {
    harness: Harness::Cline,
    version: 2,
    roots: |here| here.relocated("CLINE_SESSION_DATA_DIR").chain(in_data(here, "sessions")).collect(),
    below: &["*"],
    is_transcript: |path| name(path).ends_with(".messages.json"),
    reading: Reading::file(session),
    resume: Some("cline --id"),
};

pub const TASK: Format = Format {
    roots: |here| [here.in_editors("globalStorage/saoudrizwan.claude-dev/tasks"), in_data(here, "tasks")].concat(),
    is_transcript: |path| name(path) == "api_conversation_history.json",
    reading: Reading::file(task),
    resume: None,
    ..SESSION
};

pub const ROO: Format = Format {
    harness: Harness::Roo,
    roots: |here| here.in_editors("globalStorage/rooveterinaryinc.roo-cline/tasks"),
    ..TASK
};

const TYPED: &[&str] = &["task", "user_message", "feedback", "answer"];
const INJECTED: &[&str] =
    &["environment_details", "explicit_instructions", "file_content", "folder_content", "hook_context", "mode_notice"];
const NOTICES: &[&str] = &["[ERROR]", "[SYSTEM]", "[TASK RESUMPTION]", "# task_progress", "# TODO LIST", "\n# "];
/// Those that speak to the user, and the argument that holds the words.
const SPEECH: &[(&str, &str)] = &[
    ("attempt_completion", "result"),
    ("ask_followup_question", "question"),
    ("plan_mode_respond", "response"),
    ("submit_and_exit", "summary"),
];
const XML_TOOLS: &str = "execute_command write_to_file replace_in_file apply_diff insert_content search_and_replace \
    use_mcp_tool attempt_completion ask_followup_question plan_mode_respond read_file list_files search_files \
    list_code_definition_names browser_action access_mcp_resource update_todo_list new_task switch_mode";
const XML_ARGUMENTS: &[&str] =
    &["path", "command", "content", "diff", "server_name", "tool_name", "result", "question", "response"];

fn in_data(here: &Whereabouts, inner: &str) -> Vec<PathBuf> {
    here.relocated("CLINE_DATA_DIR")
        .chain(here.below("CLINE_DIR", ".cline", "data"))
        .map(|data| data.join(inner))
        .collect()
}

fn session(file: &Path, sink: &mut Sink) -> Fallible {
    let (document, top) = (value::read(file)?, folder_name(file));
    let manifest = value::read(&file.with_file_name(format!("{top}.json"))).unwrap_or_default();
    let own = name(file).trim_end_matches(".messages.json");
    // A subagent's messages lie in the folder of the session that it worked for.
    let is_helper = matches!(document.text("agent"), "subagent" | "teammate") && own != top;
    let facts = SessionFacts {
        native_id: if is_helper { format!("{}.{}", session_id(top), session_id(own)) } else { session_id(own) },
        parent: is_helper.then(|| session_id(top)),
        cwd: manifest.given("cwd").or(manifest.given("workspace_root")),
        born: manifest["started_at"].moment(),
        ..SessionFacts::default()
    };
    if document.is_null() { Ok(()) } else { conversation(facts, &document["messages"], sink) }
}

fn task(file: &Path, sink: &mut Sink) -> Fallible {
    let (messages, id) = (value::read(file)?, folder_name(file));
    let own = value::read(&file.with_file_name("history_item.json")).unwrap_or_default();
    let listed = || {
        let all = value::read(&file.ancestors().nth(3)?.join("state/taskHistory.json")).ok()?;
        all.as_array()?.iter().find(|task| task["id"] == id)?.given("cwdOnTaskInitialization")
    };
    let told = || {
        let opening = messages[0]["content"].prose();
        let (_, rest) = opening
            .split_once("# Current Working Directory (")
            .or(opening.split_once("# Current Workspace Directory ("))?;
        Some(rest.split_once(") Files")?.0.to_owned())
    };
    let facts = SessionFacts {
        native_id: session_id(id),
        cwd: own.given("workspace").or_else(listed).or_else(told),
        parent: own.given("parentTaskId"),
        // Cline names a task by the time at which it began.
        born: value::parse(id).and_then(|id| id.moment()).or(own["ts"].moment()),
        ..SessionFacts::default()
    };
    if messages.is_null() { Ok(()) } else { conversation(facts, &messages, sink) }
}

fn conversation(facts: SessionFacts, messages: &Value, sink: &mut Sink) -> Fallible {
    let messages = messages.as_array().ok_or_else(|| Halt::unknown_format("list of messages"))?;
    sink.only_session(facts, |out| {
        let mut calls = Calls::default();
        let mut previous = Key::of(&out.session.native_id);
        for message in messages {
            out.at(message["ts"].moment());
            // A checkpoint that is restored rewrites the end, so a position alone is no identity.
            let key = match message.given("id") {
                Some(id) => Key::of(&out.session.native_id).and(id),
                None if message["role"] == "user" => previous.and(typed(&message["content"].prose()).trim()),
                None => previous.and(message["content"].to_string()),
            };
            previous = key;
            let whole = [json!({ "type": "text", "text": message["content"].as_str() })];
            for (n, block) in message["content"].as_array().map_or(&whole[..], Vec::as_slice).iter().enumerate() {
                let (key, words) = (key.nth(n), block.text("text"));
                match (message.text("role"), block.text("type")) {
                    ("assistant", "text") if message["isSummary"] == true => out.compaction(key, words),
                    ("assistant", "text") => reply(key, words, &mut calls, out),
                    ("assistant", "tool_use") => {
                        tool(block.text("id"), key, block.text("name"), &block["input"], &mut calls, out)
                    }
                    ("user", "tool_result") => {
                        let (words, has_failed) = unpacked(&block["content"]);
                        result(
                            block.text("tool_use_id"),
                            key,
                            &words,
                            has_failed || block["is_error"] == true,
                            &mut calls,
                            out,
                        );
                    }
                    ("user", "text") if is_result(words) => {
                        // The result's heading is a block of its own, and its text is the next.
                        let rest: Vec<_> = message.list("content").iter().skip(n + 1).map(Value::prose).collect();
                        result(
                            "",
                            key,
                            &format!("{words}\n{}", markup::without(&rest.join("\n"), INJECTED)),
                            false,
                            &mut calls,
                            out,
                        );
                        break;
                    }
                    ("user", "text") => out.prompt(key, &typed(words)),
                    _ => {}
                }
            }
        }
        Ok(())
    })
}

/// A result's text, and whether it tells of a failure. Newer versions give a record for each command or edit.
fn unpacked(content: &Value) -> (String, bool) {
    let inner = content.unwrapped();
    let records = inner.as_array().map_or(std::slice::from_ref(&*inner), Vec::as_slice);
    if !records.iter().any(|record| record["success"].is_boolean()) {
        return (content.prose().into(), false);
    }
    let text = |record: &Value| record.given("result").or(record.given("error"));
    (records.iter().filter_map(text).collect::<Vec<_>>().join("\n"), records.iter().any(|it| it["success"] == false))
}

fn is_result(words: &str) -> bool {
    words.starts_with('[') && words.contains("] Result:")
}

fn typed(words: &str) -> String {
    let plain = markup::without(words, INJECTED);
    let input = plain
        .trim()
        .strip_prefix("<user_input")
        .and_then(|rest| Some(rest.split_once('>')?.1.trim_end_matches("</user_input>")));
    let tagged = input.or_else(|| TYPED.iter().find_map(|tag| markup::inside(&plain, tag)));
    tagged.unwrap_or(if NOTICES.iter().any(|notice| plain.starts_with(notice)) { "" } else { &plain }).into()
}

fn reply(key: Key, words: &str, calls: &mut Calls, out: &mut Recorder) {
    let words = markup::without(words, &["thinking"]);
    let opened = XML_TOOLS.split_whitespace().filter_map(|name| Some((words.find(&format!("<{name}>"))?, name))).min();
    out.say(key, Role::Agent, &words[..opened.map_or(words.len(), |(at, _)| at)]);
    if let Some((at, name)) = opened {
        let input =
            XML_ARGUMENTS.iter().filter_map(|argument| Some((*argument, markup::inside(&words[at..], argument)?)));
        tool("", key.and(name), name, &input.collect(), calls, out);
    }
}

fn tool(id: &str, key: Key, name: &str, input: &Value, calls: &mut Calls, out: &mut Recorder) {
    match SPEECH.iter().find(|(tool, _)| *tool == name) {
        Some((_, argument)) => out.say(key, Role::Agent, input.text(argument)),
        None => calls.begin(id, key, name, input, out),
    }
}

fn result(id: &str, key: Key, words: &str, is_error: bool, calls: &mut Calls, out: &mut Recorder) {
    let output = words.split_once("] Result:").filter(|_| is_result(words)).map_or(words, |(_, rest)| rest).trim();
    let outcome = match output {
        _ if output.starts_with("The user denied") => Outcome::Denied,
        _ => calls::outcome(is_error || output.starts_with("The tool execution failed")),
    };
    calls.finish(id, outcome, output, out);
    // A file that was read may hold the same tags, so they count only where the harness introduces them.
    let is_answer = output.starts_with("The user ") || TYPED.iter().any(|tag| markup::opening_tag(output) == Some(tag));
    if is_answer && !words.starts_with("[read_file") {
        out.prompt(key, TYPED.iter().find_map(|tag| markup::inside(output, tag)).unwrap_or_default());
    }
}
