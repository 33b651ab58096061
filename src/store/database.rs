//! The durable database: opening, migrating and scrubbing it.

use std::path::Path;
use std::time::Duration;

use rusqlite::auto_extension::RawAutoExtension;
use rusqlite::config::DbConfig;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row, ToSql, Transaction, TransactionBehavior, ffi};

use super::{Home, Lock};
use crate::error::{Result, refuse};

/// Applied in order; `user_version` counts those done. A released migration is never edited.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_history_and_catalog.sql"),
    include_str!("migrations/002_downstream.sql"),
    include_str!("migrations/003_meaning.sql"),
    include_str!("migrations/004_decisions_and_insights.sql"),
    include_str!("migrations/005_stores.sql"),
    include_str!("migrations/006_serving.sql"),
    include_str!("migrations/007_hosted.sql"),
    include_str!("migrations/008_visits.sql"),
    include_str!("migrations/009_actions_by_session.sql"),
];

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// The first process to open the database reads its whole log. Up to here, that costs less than a checkpoint.
const LONG_LOG: u64 = 512 << 10;

pub fn open(home: &Home) -> Result<Connection> {
    let db = connect(&home.database())?;
    add_vector_search(&db)?;
    if version(&db)? != MIGRATIONS.len() {
        // SQLite's busy handler does not cover the switch to WAL.
        let _lock = Lock::wait(&home.lock("migrate"))?;
        migrate(&db, &home.database())?;
    }
    Ok(db)
}

/// A connection with the settings that every database here shares.
pub fn connect(path: &Path) -> Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(64);
    // Otherwise every short-lived command would pay for a checkpoint, and the next for a new log.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // Temporary files would put history outside the home.
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = OFF")?;
    Ok(db)
}

fn add_vector_search(db: &Connection) -> Result<()> {
    // SAFETY: the crate declares its entry point without arguments, and sqlite-vec.c defines it with those of any
    // extension. Linked statically, it does not use the table of routines, and it is given a place for its message.
    let code = unsafe {
        let init: RawAutoExtension = std::mem::transmute(sqlite_vec::sqlite3_vec_init as *const ());
        init(db.handle(), &mut std::ptr::null_mut(), std::ptr::null())
    };
    if code == ffi::SQLITE_OK {
        Ok(())
    } else {
        Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None).into())
    }
}

pub fn version(db: &Connection) -> Result<usize> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)
}

fn migrate(db: &Connection, path: &Path) -> Result<()> {
    let done = version(db)?;
    if done > MIGRATIONS.len() {
        refuse!(
            "{} was written by a newer acg and is left as it is. Upgrade acg. Restart it, if you have.",
            path.display()
        );
    }
    db.execute_batch("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL")?;
    for (n, migration) in MIGRATIONS.iter().enumerate().skip(done) {
        let transaction = begin(db)?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", n as u32 + 1)?;
        transaction.commit()?;
    }
    Ok(())
}

/// Takes the write lock at once: a transaction that asks for it later fails instead of waiting.
pub fn begin(db: &Connection) -> Result<Transaction<'_>> {
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    check_version(db).map(|()| transaction)
}

/// For a connection that has been open for a while.
pub fn check_version(db: &Connection) -> Result<()> {
    if db.value::<u32>("PRAGMA user_version", [])? > Some(MIGRATIONS.len() as u32) {
        refuse!("A newer acg has upgraded the gateway's data since this one started. Restart it, or its client.");
    }
    Ok(())
}

/// Empties a long log into the database, if no reader is in the way.
pub fn settle(db: &Connection) -> Result<()> {
    let log = std::fs::metadata(format!("{}-wal", db.path().unwrap_or_default()));
    if log.is_ok_and(|log| log.len() < LONG_LOG) {
        return Ok(());
    }
    with_patience(db, Duration::ZERO, || checkpoint(db)).map(drop)
}

/// Runs `work`, in which a write waits only so long for another process's.
pub fn with_patience<T>(db: &Connection, patience: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let before: u32 = db.pragma_query_value(None, "busy_timeout", |row| row.get(0))?;
    db.busy_timeout(patience)?;
    let outcome = work();
    db.busy_timeout(Duration::from_millis(before.into()))?;
    outcome
}

/// Runs `work` with room for the indexes that it writes to at random. Without it, each of their pages goes to the log
/// over and over, and a history ten times the size costs forty times the writes.
pub fn in_bulk<T>(db: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    const KIBIBYTES: i32 = 24 << 10;
    let before: i32 = db.pragma_query_value(None, "cache_size", |row| row.get(0))?;
    db.pragma_update(None, "cache_size", -KIBIBYTES)?;
    let outcome = work();
    db.pragma_update(None, "cache_size", before)?;
    outcome
}

/// Rewrites the database, so that no deleted byte is left in a free page or in the log.
pub fn scrub(db: &Connection) -> Result<()> {
    db.execute_batch("VACUUM")?;
    if !checkpoint(db)? {
        refuse!("Another program is reading the gateway's database, so its log is not yet erased. Run `acg sync`.");
    }
    Ok(())
}

fn checkpoint(db: &Connection) -> Result<bool> {
    Ok(!db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))?)
}

/// Queries through the statement cache.
pub trait Sql {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>>;

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>>;

    /// The first column of the first row, unless there is none or it is NULL.
    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.one(sql, params, |row| row.get(0))?.flatten())
    }

    fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| row.get(0))
    }

    /// The highest id that `table` has ever given.
    fn last_id(&self, table: &str) -> Result<i64> {
        Ok(self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", [table])?.unwrap_or_default())
    }

    fn fact<T: FromSql>(&self, name: &str) -> Result<Option<T>> {
        self.value("SELECT value FROM facts WHERE name = ?", [name])
    }

    /// Writes nothing if the fact already has this value.
    fn set_fact(&self, name: &str, value: impl ToSql) -> Result<()> {
        let sql = "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value IS NOT ?2";
        self.run(sql, (name, value)).map(drop)
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.prepare_cached(sql)?.query_row(params, read).optional()?)
    }
}

/// A value kept as JSON in one column. As a parameter, a list of them is read with `json_each`.
#[derive(PartialEq)]
pub struct Json<T>(pub T);

impl<T: serde::Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: rusqlite::types::Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        to.assign_transient_text(text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?)
    }
}

impl<T: serde::de::DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(rusqlite::types::FromSqlError::other)
    }
}
