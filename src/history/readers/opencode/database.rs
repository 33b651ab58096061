//! Only the tables `session`, `message` and `part` are read. Others in the same file hold credentials.

use std::path::Path;

use foldhash::HashSet;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::history::model::{Key, SessionFacts};
use crate::history::readers::sqlite::{self, Large};
use crate::history::readers::{Fallible, Halt, Sink};
use crate::history::recorder::Recorder;
use crate::store::database::Sql;
use crate::time::Moment;

/// Rows are updated in place while they are streamed, which is when they are among this many of the last.
const RECENT: i64 = 1000;
const TABLES: [&str; 2] = ["message", "part"];

struct Database(Connection);

pub fn read(path: &Path, sink: &mut Sink) -> Fallible {
    let db = sqlite::open(path)?;
    let has_rows = |table: &str| db.value::<bool>(&format!("SELECT 1 FROM {table} LIMIT 1"), []);
    if has_rows("message")?.is_none() && matches!(has_rows("session_message"), Ok(Some(_))) {
        return Err(Halt::unknown_format("rows in `message`"));
    }
    sqlite::read_changes(path, &Database(db), sink)
}

impl Large for Database {
    fn sessions(&self) -> Fallible<Vec<String>> {
        Ok(self.0.column("SELECT id FROM session ORDER BY time_updated DESC", [])?)
    }

    fn mark(&self) -> Fallible<Value> {
        let mut mark = json!({ "session": [0, self.0.value::<i64>("SELECT max(time_updated) FROM session", [])?] });
        for table in TABLES {
            let sql = format!(
                "SELECT max(rowid), max(time_updated) FROM {table} WHERE rowid > (SELECT max(rowid) FROM {table}) - ?"
            );
            mark[table] = json!(self.0.one::<(Option<i64>, Option<i64>)>(&sql, [RECENT], |row| row.try_into())?);
        }
        Ok(mark)
    }

    fn touched(&self, since: &Value) -> Fallible<HashSet<String>> {
        let of = |table: &str| [0, 1].map(|n| since[table][n].as_i64().unwrap_or_default().min(Moment::now().0));
        let mut touched: Vec<String> =
            self.0.column("SELECT id FROM session WHERE time_updated >= ?", [of("session")[1]])?;
        for table in TABLES {
            // The numbers of deleted rows are given again.
            let sql = format!(
                "SELECT DISTINCT session_id FROM {table} NOT INDEXED
                 WHERE rowid > min(?1, (SELECT max(rowid) FROM {table})) - {RECENT}
                     AND (rowid > ?1 OR time_updated > ?2)"
            );
            touched.extend(self.0.column::<String>(&sql, of(table))?);
        }
        Ok(touched.into_iter().collect())
    }

    fn stamp(&self, session: &str) -> Fallible<Key> {
        let rows = |table| {
            format!(
                "(SELECT count(*) || ' ' || total(time_updated % 1000000007) || ' ' || total(octet_length(data))
                 FROM {table} WHERE session_id = ?1)"
            )
        };
        let sql = format!("SELECT concat(title, {}, {}) FROM session WHERE id = ?1", rows("message"), rows("part"));
        Ok(Key::of(self.0.value::<String>(&sql, [session])?.unwrap_or_default()))
    }

    fn read(&self, session: &str, stamp: Key, sink: &mut Sink) -> Fallible {
        let sql = "SELECT parent_id, directory, coalesce(title, ''), time_created FROM session WHERE id = ?";
        let Some((parent, cwd, title, born)) =
            self.0.one::<(_, _, String, Moment)>(sql, [session], |row| row.try_into())?
        else {
            return Ok(());
        };
        let facts =
            SessionFacts { native_id: session.into(), parent, cwd, born: Some(born), ..SessionFacts::default() };
        sink.session(facts, stamp, |out| {
            let sql = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id";
            let messages: Vec<(String, Value)> =
                self.0.all(sql, [session], |row| Ok((row.get(0)?, sqlite::json(row, 1, out))))?;
            let mut opening = None;
            for (id, info) in &messages {
                super::message(&mut opening, info, &self.parts(id, out)?, out);
            }
            super::title(&title, out);
            Ok(())
        })
    }
}

impl Database {
    fn parts(&self, message: &str, out: &mut Recorder) -> Fallible<Vec<Value>> {
        Ok(self.0.all("SELECT data FROM part WHERE message_id = ? ORDER BY id", [message], |row| {
            Ok(sqlite::json(row, 0, out))
        })?)
    }
}
