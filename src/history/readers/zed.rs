//! Zed: one database, with each thread as one compressed document.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::calls::{self, Calls};
use super::value::{self, Fields};
use super::{Fallible, Format, Halt, Reading, Sink, Unread, Whereabouts, name, sqlite};
use crate::history::model::{Key, Role, SessionFacts};
use crate::history::projects::path;
use crate::history::recorder::Recorder;
use crate::ids::Harness;
use crate::store::database::Sql;
use crate::time::Moment;

pub const FORMAT: Format = Format {
    harness: Harness::Zed,
    version: 1,
    roots,
    below: &[],
    is_transcript: |path| name(path) == "threads.db",
    reading: Reading::database(read),
    resume: None,
};

const WORDS: &[&str] = &["content", "segments", "text"];
const LARGEST_THREAD: u64 = 128 << 20;

fn roots(here: &Whereabouts) -> Vec<PathBuf> {
    match here.os {
        "macos" => here.in_apps("Zed/threads"),
        "windows" => here.below("LOCALAPPDATA", "AppData/Local", "Zed/threads"),
        _ => here.below("XDG_DATA_HOME", ".local/share", "zed/threads"),
    }
}

fn read(path: &Path, sink: &mut Sink) -> Fallible {
    let db = sqlite::open(path)?;
    let sql = "SELECT id, updated_at, octet_length(data) FROM threads ORDER BY updated_at DESC";
    for (id, updated, length) in db.all::<(String, String, i64)>(sql, [], |row| row.try_into())? {
        let stamp = Key::of(&updated).nth(length as usize);
        if sink.stamp_of(&id) == Some(stamp) {
            continue;
        }
        // Later versions have more columns.
        let stored = db.one("SELECT data, * FROM threads WHERE id = ?", [&id], |row| {
            let texts = ["summary", "data_type", "parent_id", "folder_paths", "created_at"];
            Ok((sqlite::bytes(row, 0).to_vec(), texts.map(|column| row.get::<_, String>(column).ok())))
        })?;
        let Some((data, [title, kind, parent, folders, born])) = stored else { continue };
        let Some((thread, bytes)) = sink.spared(decode(&data, &kind.unwrap_or_default()))? else { continue };
        let snapshot = thread["initial_project_snapshot"]["worktree_snapshots"][0].given("worktree_path");
        let cwd = folders.and_then(|all| all.lines().next().map(str::to_owned)).or(snapshot);
        let born = born.and_then(|born| Moment::parse(&born));
        let updated = Moment::parse(&updated);
        sink.session(
            SessionFacts { native_id: id, cwd, parent, born: born.or(updated), ..SessionFacts::default() },
            stamp,
            |out| {
                let mut calls = Calls::default();
                let mut branch = Key::of(&out.session.native_id);
                for (n, it) in thread.list("messages").iter().enumerate() {
                    // A prompt that is edited takes the place of all that followed it.
                    if is_prompt(it) {
                        branch = branch.and(body(it).any(WORDS).prose().as_bytes());
                    }
                    message(branch.nth(n), it, &mut calls, out);
                    // Messages have no times. All but the first are taken to be as new as the thread.
                    out.at(updated);
                }
                out.title(&title.unwrap_or_default());
                out.bytes = bytes;
                Ok(())
            },
        )?;
    }
    Ok(())
}

fn decode(data: &[u8], kind: &str) -> Fallible<(Value, u64)> {
    let mut unpacked = Vec::new();
    let json = match kind {
        "zstd" => zstd::Decoder::new(data)
            .and_then(|it| it.take(LARGEST_THREAD).read_to_end(&mut unpacked))
            .map_or(data, |_| &unpacked),
        _ => data,
    };
    let thread = value::parse(json).filter(|thread| thread["messages"].is_array());
    Ok((
        thread.ok_or_else(|| Halt::Failed("a thread is damaged, over 128 MiB, or of a newer format".into()))?,
        json.len() as u64,
    ))
}

/// Before version 0.3.0, a message named its role.
fn is_prompt(message: &Value) -> bool {
    message["User"].is_object() || message["role"] == "user"
}

fn body(message: &Value) -> &Value {
    message.get("User").or(message.get("Agent")).unwrap_or(message)
}

fn message(key: Key, message: &Value, calls: &mut Calls, out: &mut Recorder) {
    let body = body(message);
    let words = body.any(WORDS).prose();
    match message {
        _ if is_prompt(message) => out.prompt(key, &words),
        _ if message["Agent"].is_object() || message["role"] == "assistant" => out.say(key, Role::Agent, &words),
        _ if !message["Compaction"].is_null() => out.compaction(key, &message["Compaction"]["Summary"].prose()),
        _ if message.is_string() || message["role"] == "system" => {}
        _ => out.skipped.push(Unread::UnknownType(String::new()).reason()),
    }
    let uses = body.list("content").iter().filter_map(|part| part.get("ToolUse")).chain(body.list("tool_uses"));
    for (n, call) in uses.enumerate() {
        let mut input = value::parse(call.text("raw_input")).unwrap_or(call["input"].clone());
        // Its paths begin with the name of the project's folder.
        let top = format!("{}/", path::last(out.session.cwd.as_deref().unwrap_or_default()));
        if let Some(inner) = input.text("path").strip_prefix(&top).filter(|_| top != "/").map(Value::from) {
            input["path"] = inner;
        }
        calls.begin(call.text("id"), key.nth(n), call.text("name"), &input, out);
    }
    let results =
        body["tool_results"].as_object().into_iter().flat_map(|all| all.values()).chain(body.list("tool_results"));
    for result in results {
        calls.finish(
            result.text("tool_use_id"),
            calls::outcome(result["is_error"] == true),
            &result["content"].prose(),
            out,
        );
    }
}
