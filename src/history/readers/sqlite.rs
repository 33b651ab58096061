//! Other programs' databases. Each statement is its own short transaction, and nothing is created, written or copied.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashSet;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::Value;

use super::value::{self, Fields};
use super::{Fallible, Halt, Sink, Unread};
use crate::error::At;
use crate::history::model::Key;
use crate::history::recorder::Recorder;
use crate::time::Moment;

/// A writer's commit is over well within this.
const PATIENCE: Duration = Duration::from_millis(250);
/// Up to this size, looking at every row takes no time worth saving.
const SMALL: u64 = 32 << 20;
const A_DAY: i64 = 86_400;

pub fn log(database: &Path) -> PathBuf {
    beside(database, "-wal")
}

fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

pub fn open(path: &Path) -> Fallible<Connection> {
    /// The byte of the header that is 2 in WAL mode.
    const MODE: usize = 18;
    let mut header = Vec::new();
    File::open(path).and_then(|file| file.take(100).read_to_end(&mut header)).at(path)?;
    if header.is_empty() {
        return Err(Halt::Failed("it is empty".into()));
    }
    // Even a reader would create the log and its index. Without them nobody has it open, and a later writer changes its
    // stamp. The index of a log that was copied alone is kept in memory, which SQLite does for a sole user.
    let is_at_rest = header.get(MODE) == Some(&2) && !beside(path, "-shm").exists();
    let has_lone_log = is_at_rest && log(path).exists();
    let manner = match (has_lone_log, cfg!(windows)) {
        (true, true) => "vfs=win32-none".into(),
        (true, false) => "vfs=unix-none".into(),
        (false, _) => format!("immutable={is_at_rest}"),
    };
    let address = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(format!("file:{address}?{manner}"), flags)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    if has_lone_log {
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    db.busy_timeout(PATIENCE)?;
    db.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY")?;
    Ok(db)
}

pub fn bytes<'r>(row: &'r Row, column: usize) -> &'r [u8] {
    row.get_ref(column).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default()
}

/// Null if the column is, or if it is malformed, which is counted.
pub fn json(row: &Row, column: usize, out: &mut Recorder) -> Value {
    let bytes = bytes(row, column);
    out.bytes += bytes.len() as u64;
    value::parse(bytes).unwrap_or_else(|| {
        out.skipped.extend((!bytes.is_empty()).then(|| Unread::Malformed.reason()));
        Value::Null
    })
}

/// A database too large to look through at each change.
pub trait Large {
    /// Newest first.
    fn sessions(&self) -> Fallible<Vec<String>>;

    /// A mark of how far the rows now go.
    fn mark(&self) -> Fallible<Value>;

    /// The sessions with rows past an earlier mark. It is quick, and may miss an old row that was changed in place.
    fn touched(&self, since: &Value) -> Fallible<HashSet<String>>;

    /// It changes with any of the session's rows.
    fn stamp(&self, session: &str) -> Fallible<Key>;

    fn read(&self, session: &str, stamp: Key, sink: &mut Sink) -> Fallible;
}

/// Reads the sessions that are new or touched. All the others are checked too where that is cheap, and by a sync that
/// nobody waits for, once a day or when the change is otherwise unexplained.
pub fn read_changes(path: &Path, store: &impl Large, sink: &mut Sink) -> Fallible {
    let (mark, since) = (store.mark()?, sink.state["mark"].clone());
    let touched = if since.is_null() { None } else { Some(store.touched(&since)?) };
    let is_likely = |id: &String| sink.stamp_of(id).is_none() || touched.as_ref().is_none_or(|it| it.contains(id));
    let (likely, others): (Vec<_>, Vec<_>) = store.sessions()?.into_iter().partition(is_likely);
    let has_changed = read_each(&likely, store, sink)?;
    let is_overdue = sink.state["checked"].moment().is_none_or(|at| at.seconds_ago().abs() > A_DAY);
    let is_small = path.metadata().is_ok_and(|it| it.len() < SMALL);
    if others.is_empty() || is_small || sink.is_patient && (!has_changed || is_overdue) {
        read_each(&others, store, sink)?;
        sink.state["checked"] = Moment::now().0.into();
    }
    sink.state["mark"] = mark;
    Ok(())
}

/// Says whether any had changed.
fn read_each(sessions: &[String], store: &impl Large, sink: &mut Sink) -> Fallible<bool> {
    let mut has_changed = false;
    for id in sessions {
        let stamp = if sink.is_glance { Some(Key::default()) } else { sink.spared(store.stamp(id))? };
        if let Some(stamp) = stamp.filter(|stamp| sink.stamp_of(id) != Some(*stamp)) {
            let outcome = store.read(id, stamp, sink);
            sink.spared(outcome)?;
            has_changed = true;
        }
    }
    Ok(has_changed)
}
