//! Recorded runs, in a folder that the user names: lists of steps, SWE-agent's `.traj`, and lists of chat messages.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use serde_json::{Value, json};

use super::calls::{self, Calls};
use super::sink::session_id;
use super::value::{self, Fields};
use super::{Fallible, Format, Halt, Reading, Sink, name};
use crate::error::At;
use crate::history::lines;
use crate::history::model::{Key, Outcome, Role, SessionFacts};
use crate::history::recorder::Recorder;
use crate::ids::Harness;

pub const FORMAT: Format = Format {
    harness: Harness::Trajectory,
    version: 1,
    roots: |_| Vec::new(),
    below: &["**"],
    is_transcript: |path| [".json", ".jsonl", ".traj"].iter().any(|ending| name(path).ends_with(ending)),
    reading: Reading::file(read),
    resume: None,
};

const STEPS: &[&str] = &["steps", "trajectory"];
const ACTION: &[&str] = &["action", "command", "tool_call"];
const THOUGHT: &[&str] = &["thought", "reasoning"];

fn is_run(value: &Value) -> bool {
    value.any(STEPS).is_array() || value["messages"].is_array()
}

fn is_step(value: &Value) -> bool {
    !value.any(ACTION).is_null() || !value.any(THOUGHT).is_null()
}

/// A file holds one run, many, or the steps or messages of one after an optional header.
fn read(file: &Path, sink: &mut Sink) -> Fallible {
    let (mut loose, mut malformed) = (Vec::new(), 0);
    let mut take = |item: Value, sink: &mut Sink| {
        if !is_run(&item) {
            loose.push(item);
            return Ok(());
        }
        run(file, false, &item, sink)
    };
    if name(file).ends_with(".jsonl") {
        let mut input = BufReader::new(File::open(file).at(file)?);
        let mut line = Vec::new();
        while lines::next(&mut input, &mut line).at(file)?.is_some() {
            match value::parse(&line) {
                Some(item) => take(item, sink)?,
                None => malformed += usize::from(line.is_empty() || !line.trim_ascii().is_empty()),
            }
        }
    } else {
        match value::read(file)? {
            Value::Array(items) => items.into_iter().try_for_each(|item| take(item, sink))?,
            Value::Null => {}
            item if is_run(&item) => run(file, true, &item, sink)?,
            item => take(item, sink)?,
        }
    }
    let mut whole = loose.first().filter(|first| first.is_object() && !is_step(first)).cloned().unwrap_or(json!({}));
    // Logs and predictions lie beside trajectories, and are no fault.
    if loose.iter().any(|item| is_step(item) || item["role"].is_string()) {
        let list = if loose.iter().any(is_step) { "steps" } else { "messages" };
        whole[list] = loose.into();
        run(file, true, &whole, sink)?;
    }
    if malformed > 0 {
        Err(Halt::Failed(format!("{} skipped as malformed", crate::text::count(malformed, "line"))))
    } else {
        Ok(())
    }
}

fn run(file: &Path, is_whole_file: bool, run: &Value, sink: &mut Sink) -> Fallible {
    let named = run
        .any(&["instance_id", "id"])
        .as_str()
        .or(file.file_stem().and_then(|stem| stem.to_str()))
        .unwrap_or_default();
    let steps = run.any(STEPS).as_array().map_or(&[][..], Vec::as_slice);
    // SWE-bench names a task OWNER__REPOSITORY-NUMBER.
    let by_name = named.split_once("__").and_then(|(_, rest)| Some(rest.rsplit_once('-')?.0));
    let repository = run.any(&["repo", "repo_name", "repository"]).as_str().or(by_name).map(|name| format!("/{name}"));
    let workdir = steps.first().and_then(|step| step["state"].unwrapped().given("working_dir"));
    // One task is run many times, so its name is no id. A file of one run may grow, and a run among others is over.
    let text = run.to_string();
    let identity = if is_whole_file { file.as_os_str().as_encoded_bytes() } else { text.as_bytes() };
    let label = if is_whole_file || run.any(&["instance_id", "id"]).is_string() { named } else { "run" };
    let native_id = format!("{:08x}-{}", Key::of(identity).0 as u32, session_id(label));
    sink.session(
        SessionFacts { native_id, cwd: repository.or(workdir), ..SessionFacts::default() },
        Key::of(&text),
        |out| {
            let key = Key::of(&out.session.native_id);
            let asked = run
                .list("history")
                .iter()
                .find(|it| it["role"] == "user" && it["is_demo"] != true)
                .map(|it| &it["content"]);
            out.prompt(key, &asked.unwrap_or(run.any(&["problem_statement", "task", "prompt"])).prose());
            for (n, it) in steps.iter().enumerate() {
                step(key.nth(n), it, out);
            }
            if steps.is_empty() {
                messages(key, run.list("messages"), out);
            }
            let verdict = run["resolved"]
                .as_bool()
                .map_or("", |resolved| if resolved { " (resolved)" } else { " (not resolved)" });
            out.title(&format!("{named}{verdict}"));
            out.bytes = text.len() as u64;
            Ok(())
        },
    )
}

fn step(key: Key, step: &Value, out: &mut Recorder) {
    out.say(key, Role::Agent, &step.any(THOUGHT).prose());
    let key = key.and("action");
    let action = step.any(ACTION);
    let state = step["state"].unwrapped();
    let line = action.prose();
    let seen = step.any(&["observation", "output", "result", "tool_output"]).prose();
    let words: Vec<_> = line.lines().next().unwrap_or_default().split_whitespace().collect();
    let edited = match words[..] {
        ["create", file, ..] | ["str_replace_editor", "create" | "str_replace" | "insert", file, ..] => Some(file),
        ["edit" | "insert" | "append", ..] => state["open_file"].as_str().filter(|file| *file != "n/a"),
        _ => None,
    };
    match edited {
        Some(file) => {
            let file = crate::history::projects::path::below(state.text("working_dir"), file).unwrap_or(file);
            let outcome = calls::outcome(seen.starts_with("Your proposed edit has introduced"));
            out.edit(
                key,
                key,
                file.trim_matches(['"', '\'']),
                outcome,
                ("", line.split_once('\n').unwrap_or_default().1),
            );
        }
        None if action.is_object() || calls::file(&action.unwrapped()).is_some() => {
            let tool = action["name"].as_str().unwrap_or(step.text("tool"));
            Calls::whole(key, tool, action.get("arguments").unwrap_or(action), Outcome::Unknown, &seen, out);
        }
        None => Calls::whole(key, "shell", &json!({ "command": line }), Outcome::Unknown, &seen, out),
    }
}

fn messages(key: Key, messages: &[Value], out: &mut Recorder) {
    let mut calls = Calls::default();
    for (n, message) in messages.iter().enumerate() {
        let (key, words) = (key.nth(n), message["content"].prose());
        match message.text("role") {
            "user" => out.prompt(key, &words),
            "assistant" => out.say(key, Role::Agent, &words),
            "tool" => {
                let is_error = words.trim_start_matches("OBSERVATION:\n").starts_with("ERROR:");
                calls.finish(
                    message.text("tool_call_id"),
                    if is_error { Outcome::Failed } else { Outcome::Unknown },
                    &words,
                    out,
                );
            }
            _ => {}
        }
        for (n, call) in message.list("tool_calls").iter().enumerate() {
            calls.begin(
                call.text("id"),
                key.nth(n),
                call["function"].text("name"),
                &call["function"]["arguments"],
                out,
            );
        }
    }
}
