//! Writes the databases of OpenCode and of Cursor's editor, with only the columns that matter here.

use std::cell::Cell;
use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::{Value, json};

use super::Sandbox;

/// 4 March 2026.
const BEGINNING: i64 = 1_772_614_800_000;

pub fn jsonl(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn database(sandbox: &Sandbox, file: &str, schema: &str) -> Connection {
    let db = Connection::open(sandbox.write(file, "")).unwrap();
    db.execute_batch(&format!("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {schema}")).unwrap();
    db
}

pub struct Opencode {
    pub db: Connection,
    clock: Cell<i64>,
}

impl Opencode {
    pub const FILE: &str = ".local/share/opencode/opencode.db";

    pub fn new(sandbox: &Sandbox) -> Self {
        let schema =
            "CREATE TABLE session (id TEXT PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
            CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created, time_updated, data);
            CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_created, time_updated, data);
            CREATE INDEX a ON message (session_id, time_created, id);
            CREATE INDEX b ON part (message_id, id);
            CREATE INDEX c ON part (session_id);
            CREATE TABLE credential AS SELECT 'the-credential' AS secret";
        Self { db: database(sandbox, Self::FILE, schema), clock: Cell::new(BEGINNING) }
    }

    pub fn tick(&self) -> i64 {
        self.clock.replace(self.clock.get() + 1000)
    }

    pub fn session(&self, id: &str, cwd: &str) -> &Self {
        self.db
            .execute("INSERT INTO session VALUES (?, NULL, ?, 'New session - now', ?3, ?3)", (id, cwd, self.tick()))
            .unwrap();
        self
    }

    /// The session's own row is left as it was.
    pub fn part(&self, session: &str, role: &str, part: Value) -> &Self {
        let now = self.tick();
        let (message, info) = (format!("msg_{now}"), json!({ "role": role, "time": { "created": now } }));
        self.db
            .execute("INSERT INTO message VALUES (?, ?, ?3, ?3, ?)", (&message, session, now, info.to_string()))
            .unwrap();
        self.db
            .execute(
                "INSERT INTO part VALUES (?, ?, ?, ?4, ?4, ?)",
                (format!("prt_{now}"), message, session, now, part.to_string()),
            )
            .unwrap();
        self
    }

    pub fn say(&self, session: &str, role: &str, text: &str) -> &Self {
        self.part(session, role, json!({ "type": "text", "text": text }))
    }
}

pub struct CursorEditor {
    pub db: Connection,
    user: PathBuf,
    bubbles: Cell<usize>,
}

impl CursorEditor {
    const SCHEMA: &str = "CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
        CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)";

    pub fn new(sandbox: &Sandbox) -> Self {
        let db = database(sandbox, ".config/Cursor/User/globalStorage/state.vscdb", Self::SCHEMA);
        Self { db, user: sandbox.path(".config/Cursor/User"), bubbles: Cell::new(0) }
    }

    pub fn put(&self, key: &str, value: Value) {
        self.db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (key, value.to_string())).unwrap();
    }

    /// Adds bubbles to a chat, which begins now.
    pub fn chat(&self, id: &str, bubbles: impl IntoIterator<Item = Value>) {
        let mut order = Vec::new();
        for bubble in bubbles {
            let name = format!("b{}", self.bubbles.replace(self.bubbles.get() + 1));
            self.put(&format!("bubbleId:{id}:{name}"), bubble);
            order.push(json!({ "bubbleId": name }));
        }
        let header =
            json!({ "createdAt": jiff::Timestamp::now().as_millisecond(), "fullConversationHeadersOnly": order });
        self.put(&format!("composerData:{id}"), header);
    }

    pub fn workspace(&self, sandbox: &Sandbox, uri: &str, chat: &str) {
        let folder = format!("{}/workspaceStorage/{chat}", self.user.display());
        sandbox.write(&format!("{folder}/workspace.json"), json!({ "folder": uri }).to_string());
        let listing = json!({ "allComposers": [{ "composerId": chat }] }).to_string();
        let db = database(sandbox, &format!("{folder}/state.vscdb"), Self::SCHEMA);
        db.execute("INSERT INTO ItemTable VALUES ('composer.composerData', ?)", [listing]).unwrap();
    }
}
