//! The editor's table of chats and their bubbles. Of the table that holds the log-in, only lists of chats are read.

use std::cell::{OnceCell, RefCell};
use std::path::Path;

use foldhash::{HashMap, HashSet};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::Chat;
use crate::history::model::{Key, Outcome, SessionFacts};
use crate::history::projects::path;
use crate::history::readers::sqlite::{self, Large};
use crate::history::readers::value::{self, Fields};
use crate::history::readers::{Fallible, Sink, calls, places};
use crate::history::recorder::Recorder;
use crate::store::database::Sql;

/// A new chat's workspace is saved later than the chat. It is looked for again for this many seconds.
const NEW: i64 = 86_400;
const BUBBLES: &str = "cursorDiskKV WHERE key > 'bubbleId:' || ?1 || ':' AND key < 'bubbleId:' || ?1 || ';'";

struct Editor<'a> {
    db: Connection,
    path: &'a Path,
    /// By chat.
    workspaces: OnceCell<HashMap<String, String>>,
    unplaced: RefCell<Vec<String>>,
}

pub fn read(path: &Path, sink: &mut Sink) -> Fallible {
    let editor = Editor { db: sqlite::open(path)?, path, workspaces: OnceCell::new(), unplaced: RefCell::default() };
    sqlite::read_changes(path, &editor, sink)?;
    sink.state["mark"]["unplaced"] = editor.unplaced.take().into();
    Ok(())
}

impl Large for Editor<'_> {
    fn sessions(&self) -> Fallible<Vec<String>> {
        let sql = "SELECT substr(key, 14) FROM cursorDiskKV
                   WHERE key > 'composerData:' AND key < 'composerData;' ORDER BY +rowid DESC";
        Ok(self.db.column(sql, [])?)
    }

    /// A key that is written again gets a new row.
    fn mark(&self) -> Fallible<Value> {
        Ok(json!({ "row": self.db.value::<i64>("SELECT max(rowid) FROM cursorDiskKV", [])? }))
    }

    fn touched(&self, since: &Value) -> Fallible<HashSet<String>> {
        let sql = "SELECT key FROM cursorDiskKV NOT INDEXED
                   WHERE rowid >= min(?, (SELECT max(rowid) FROM cursorDiskKV)) AND key NOT NULL";
        let keys: Vec<String> = self.db.column(sql, [since["row"].as_i64().unwrap_or_default()])?;
        let unplaced = since.list("unplaced").iter().filter_map(Value::as_str);
        Ok(keys.iter().filter_map(|key| key.split(':').nth(1)).chain(unplaced).map(str::to_owned).collect())
    }

    fn stamp(&self, chat: &str) -> Fallible<Key> {
        let sql = format!("SELECT concat(count(*), ' ', max(rowid), ' ', total(octet_length(value))) FROM {BUBBLES}");
        Ok(Key::of(self.header(chat)?).and(self.db.value::<String>(&sql, [chat])?.unwrap_or_default()))
    }

    fn read(&self, chat: &str, mut stamp: Key, sink: &mut Sink) -> Fallible {
        let header = value::parse(self.header(chat)?).unwrap_or_default();
        let cwd = folder(&header).or_else(|| self.workspaces.get_or_init(|| self.workspaces()).get(chat).cloned());
        let born = header["createdAt"].moment();
        let parent = header["subagentInfo"].given("parentComposerId");
        let order = header.list("fullConversationHeadersOnly");
        if cwd.is_none() && !order.is_empty() && born.is_some_and(|born| born.seconds_ago() < NEW) {
            self.unplaced.borrow_mut().push(chat.into());
            stamp = stamp.nth(crate::time::Moment::now().0 as usize);
        }
        sink.session(
            SessionFacts { native_id: chat.into(), cwd, born, parent, ..SessionFacts::default() },
            stamp,
            |out| {
                // Those that are not listed are of a branch that was abandoned, or not listed yet.
                let mut rows: Vec<(i64, String)> =
                    self.db.all(&format!("SELECT rowid, key FROM {BUBBLES}"), [chat], |row| row.try_into())?;
                let places: HashMap<_, _> =
                    order.iter().zip(0..).map(|(listed, n)| (listed.text("bubbleId"), n)).collect();
                rows.sort_by_cached_key(|(row, key)| {
                    (key.rsplit(':').next().and_then(|id| places.get(id)).copied().unwrap_or(u32::MAX), *row)
                });
                let mut chat = Chat::default();
                for inline in header.list("conversation") {
                    bubble(inline, &mut chat, out);
                }
                for (_, key) in &rows {
                    let stored = self.db.one("SELECT value FROM cursorDiskKV WHERE key = ?", [key], |row| {
                        Ok(sqlite::json(row, 0, out))
                    })?;
                    bubble(&stored.unwrap_or_default(), &mut chat, out);
                }
                if !out.events.is_empty() {
                    out.title(header.text("name"));
                }
                Ok(())
            },
        )
    }
}

impl Editor<'_> {
    fn header(&self, chat: &str) -> Fallible<Vec<u8>> {
        let sql = "SELECT value FROM cursorDiskKV WHERE key = 'composerData:' || ?";
        Ok(self.db.one(sql, [chat], |row| Ok(sqlite::bytes(row, 0).to_vec()))?.unwrap_or_default())
    }

    /// Until Cursor 3, each workspace's own database listed its chats. Then one key here did, and later a table.
    fn workspaces(&self) -> HashMap<String, String> {
        let storage = self.path.parent().unwrap_or(self.path).with_file_name("workspaceStorage");
        let mut projects = HashMap::default();
        let mut chats = HashMap::default();
        for entry in storage.read_dir().into_iter().flatten().flatten() {
            let Some(project) = places::workspace(&entry.path()) else { continue };
            let own = sqlite::open(&entry.path().join("state.vscdb")).map(|db| item(&db, "composer.composerData"));
            let own = own.unwrap_or_default();
            let ids =
                own.list("allComposers").iter().map(|chat| &chat["composerId"]).chain(own.list("selectedComposerIds"));
            chats.extend(ids.filter_map(Value::as_str).map(|id| (id.to_owned(), project.clone())));
            projects.insert(entry.file_name().to_string_lossy().into_owned(), project);
        }
        for header in item(&self.db, "composer.composerHeaders").list("allComposers") {
            let project = folder(header).or_else(|| projects.get(header["workspaceIdentifier"].text("id")).cloned());
            chats.extend(header.given("composerId").zip(project));
        }
        let rows = self.db.all("SELECT composerId, workspaceId, value FROM composerHeaders", [], |row| {
            let own = value::parse(sqlite::bytes(row, 2)).as_ref().and_then(folder);
            Ok(row.get(0).ok().zip(own.or_else(|| projects.get(&row.get::<_, String>(1).ok()?).cloned())))
        });
        chats.extend(rows.into_iter().flatten().flatten());
        chats
    }
}

fn item(db: &Connection, key: &str) -> Value {
    let found =
        db.one("SELECT value FROM ItemTable WHERE key = ?", [key], |row| Ok(value::parse(sqlite::bytes(row, 0))));
    found.ok().flatten().flatten().unwrap_or_default()
}

fn folder(header: &Value) -> Option<String> {
    header["workspaceIdentifier"]["uri"].given("path").map(|path| path::native(&path))
}

fn bubble(bubble: &Value, chat: &mut Chat, out: &mut Recorder) {
    out.at(bubble["createdAt"].moment());
    if out.session.cwd.is_none() {
        out.session.cwd = bubble.given("workspaceProjectDir").filter(|folder| !folder.contains(".cursor"));
    }
    chat.say(bubble["type"] == 1, &bubble.given("text").unwrap_or(bubble.text("rawText").into()), out);
    let tool = &bubble["toolFormerData"];
    let spellings = [tool["rawArgs"].unwrapped(), tool["params"].unwrapped()];
    let input = spellings.iter().find(|input| !calls::subject(input).is_empty()).unwrap_or(&spellings[0]);
    chat.call("", tool.text("name"), input, out);
    let result = tool["result"].unwrapped();
    let outcome = match tool.text("status") {
        _ if tool["userDecision"] == "rejected" || result["rejected"] == true => Outcome::Denied,
        "completed" => Outcome::Ok,
        "error" => Outcome::Failed,
        "cancelled" => Outcome::Denied,
        _ => Outcome::Unknown,
    };
    chat.calls.finish("", calls::ending(outcome, result.any(&["exitCodeV2", "exitCode"])), result.text("output"), out);
}
