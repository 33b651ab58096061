//! VS Code's chat: one document for each session, or a log of changes to it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::calls::{self, Calls};
use super::value::{self, Fields};
use super::{Fallible, Format, Halt, Reading, Sink, Unread, Whereabouts, folder_name, name, places, stem};
use crate::history::model::{Key, Outcome, Role, SessionFacts};
use crate::history::projects::path;
use crate::history::recorder::Recorder;
use crate::ids::Harness;

pub const FORMAT: Format = Format {
    harness: Harness::Vscode,
    version: 1,
    roots: |here| in_vscode(here, "workspaceStorage"),
    below: &["*", "chatSessions"],
    is_transcript: |path| {
        let is_beside =
            path.ancestors().any(|it| it.ends_with("workspaceStorage")) && folder_name(path) != "chatSessions";
        !is_beside && [".json", ".jsonl"].iter().any(|ending| name(path).ends_with(ending))
    },
    reading: Reading::file(read),
    resume: None,
};

pub const WITHOUT_FOLDER: Format =
    Format { roots: |here| in_vscode(here, "globalStorage/emptyWindowChatSessions"), below: &[], ..FORMAT };

/// Among the reasons that a tool was or was not run.
const NOT_RUN: [i64; 2] = [0, 5];
const DEEPEST: usize = 32;

fn in_vscode(here: &Whereabouts, inner: &str) -> Vec<PathBuf> {
    ["Code", "Code - Insiders", "VSCodium"]
        .iter()
        .flat_map(|app| here.in_apps(&format!("{app}/User/{inner}")))
        .collect()
}

fn read(file: &Path, sink: &mut Sink) -> Fallible {
    let (session, torn) =
        if name(file).ends_with(".json") { (value::read(file)?, 0) } else { replay(&value::text_of(file)?) };
    let Some(requests) = session["requests"].as_array() else {
        return if session.is_null() && torn == 0 { Ok(()) } else { Err(Halt::unknown_format("requests")) };
    };
    let base = || requests.iter().flat_map(|it| it.list("response")).find_map(|item| item["baseUri"].given("path"));
    let facts = SessionFacts {
        native_id: session.given("sessionId").unwrap_or(stem(file).into()),
        cwd: file.ancestors().nth(2).and_then(places::workspace).or_else(|| base().map(|it| path::native(&it))),
        born: session["creationDate"].moment(),
        ..SessionFacts::default()
    };
    sink.only_session(facts, |out| {
        out.skipped.extend((0..torn).map(|_| Unread::Malformed.reason()));
        for (n, request) in requests.iter().enumerate() {
            out.at(request["timestamp"].moment());
            let key = Key::of(&out.session.native_id).and(request.given("requestId").unwrap_or(n.to_string()));
            out.prompt(key, &request["message"].prose());
            response(key, request.list("response"), out);
        }
        if !requests.is_empty() {
            out.title(session.text("customTitle"));
        }
        Ok(())
    })
}

/// The document, and how many lines could not be applied.
fn replay(log: &str) -> (Value, usize) {
    let mut session = Value::Null;
    let lines = log.lines().filter(|line| !line.trim().is_empty());
    let torn = lines.filter(|line| value::parse(line).and_then(|change| apply(&mut session, change)).is_none()).count();
    (session, torn)
}

fn apply(session: &mut Value, mut change: Value) -> Option<()> {
    let new = change.get_mut("v").map(Value::take).unwrap_or_default();
    let place = change.list("k").iter().take(DEEPEST).try_fold(session, |node, step| match step {
        Value::String(key) => Some(node.as_object_mut()?.entry(key).or_insert(Value::Null)),
        index => node.get_mut(index.as_u64()? as usize),
    })?;
    match change["kind"].as_u64()? {
        0 | 1 | 3 => *place = new,
        2 => {
            let mut list = if let Value::Array(list) = place.take() { list } else { Vec::new() };
            list.truncate(change["i"].as_u64().map_or(usize::MAX, |length| length as usize));
            list.extend(if let Value::Array(more) = new { more } else { Vec::new() });
            *place = list.into();
        }
        _ => return None,
    }
    Some(())
}

/// Prose comes in fragments, with links to files between them.
fn response(key: Key, items: &[Value], out: &mut Recorder) {
    let is_prose = |item: &Value| matches!(item.text("kind"), "" | "markdownContent" | "inlineReference");
    let mut counts = [0, 0];
    for run in items.chunk_by(|a, b| is_prose(a) && is_prose(b)) {
        let mut next = |kind: usize| {
            counts[kind] += 1;
            key.nth(kind).nth(counts[kind])
        };
        let item = &run[0];
        let terminal = &item["toolSpecificData"];
        match item.text("kind") {
            _ if is_prose(item) => {
                let words: String = run.iter().map(fragment).collect();
                // An edit is shown inside a fence of its own, whose ends are left on either side.
                let is_fence = |line: &&str| line.trim().trim_matches('`').is_empty();
                let mut lines: Vec<_> = words.lines().skip_while(is_fence).collect();
                while lines.last().is_some_and(is_fence)
                    && (lines.iter().filter(|it| it.starts_with("```")).count() % 2 == 1 || lines.last() == Some(&""))
                {
                    lines.pop();
                }
                if !lines.is_empty() {
                    out.say(next(0), Role::Agent, &lines.join("\n"));
                }
            }
            "textEditGroup" | "notebookEditGroup" => {
                let (key, new) = (next(1), item["edits"].prose());
                out.edit(key, key, &path::native(item["uri"].text("path")), Outcome::Ok, ("", &new));
            }
            "toolInvocationSerialized" if terminal["kind"] == "terminal" || terminal["commandLine"].is_object() => {
                let command = terminal["commandLine"]
                    .any(&["userEdited", "original"])
                    .as_str()
                    .unwrap_or(terminal.text("command"));
                let is_denied =
                    item["isConfirmed"] == false || NOT_RUN.iter().any(|kind| item["isConfirmed"]["type"] == *kind);
                let ending = calls::ending(
                    if is_denied { Outcome::Denied } else { Outcome::Unknown },
                    &terminal["terminalCommandState"]["exitCode"],
                );
                Calls::whole(
                    next(1),
                    "shell",
                    &json!({ "command": command }),
                    ending,
                    &terminal["terminalCommandOutput"].prose(),
                    out,
                );
            }
            _ => {}
        }
    }
}

fn fragment(item: &Value) -> &str {
    let link = &item["inlineReference"];
    let named = link["name"].as_str().or(link["path"].as_str().or(link["uri"]["path"].as_str()).map(path::last));
    named.or(item["value"].as_str()).unwrap_or(item["content"].text("value"))
}
