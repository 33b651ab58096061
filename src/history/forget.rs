//! Takes things out of the archive for good: on request, and when the settings or the redaction rules change.

use std::borrow::Cow;

use rusqlite::Connection;

use super::archive::{Packed, Unpacked, write};
use super::projects::Projects;
use super::{decisions, embedding, index, visits};
use crate::error::{Error, Result};
use crate::json;
use crate::redact::{Forgotten, Redactor};
use crate::settings::Settings;
use crate::store::database::{self, Json, Sql};
use crate::store::{Home, Lock, Machine, bundle, file};

/// Set in the transaction that deletes, and cleared once the bytes are gone, so that a crash between leaves none.
const UNSCRUBBED: &str = "unscrubbed";

pub fn redactor(db: &Connection, settings: &Settings) -> Result<Redactor> {
    let forgotten: Vec<Json<Forgotten>> = db.column("SELECT fingerprint FROM forgotten_strings", [])?;
    Ok(Redactor::new(
        settings.redact.iter().map(|pattern| pattern.0.clone()).collect(),
        forgotten.into_iter().map(|json| json.0).collect(),
    ))
}

/// Removes sessions, and remembers their ids and their records' keys so that no transcript or fork brings them back.
pub fn sessions(db: &Connection, home: &Home, rows: &[i64]) -> Result<usize> {
    let lock = Lock::wait(&home.lock("history"))?;
    let transaction = database::begin(db)?;
    let rows = Json(rows);
    for sql in [
        "INSERT OR REPLACE INTO forgotten_sessions SELECT native_id, 0 FROM sessions
         WHERE id IN (SELECT value FROM json_each(?))",
        "INSERT OR IGNORE INTO forgotten_records SELECT key FROM turns
         WHERE session IN (SELECT value FROM json_each(?))",
        "INSERT OR IGNORE INTO forgotten_records SELECT key FROM actions
         WHERE session IN (SELECT value FROM json_each(?))",
        // A trajectory's ids come of its path. Its stamp is a digest of its text, and so outlasts a move.
        "INSERT OR IGNORE INTO forgotten_records SELECT p.stamp FROM parts p JOIN sessions s ON s.id = p.session
         WHERE s.harness = 'trajectory' AND s.id IN (SELECT value FROM json_each(?))",
    ] {
        db.run(sql, [&rows])?;
    }
    let turns = delete(db, &rows)?;
    let sql = "DELETE FROM places WHERE id NOT IN (SELECT place FROM sessions WHERE place IS NOT NULL
                   UNION SELECT began FROM moved UNION SELECT guarded FROM visits WHERE guarded > 0)";
    db.run(sql, [])?;
    transaction.commit()?;
    finish(db, home, &lock).map_err(unfinished)?;
    Ok(turns)
}

/// Masks `secret` wherever it is stored, now and in whatever is read later. Says how many records held it.
pub fn string(db: &Connection, home: &Home, settings: &Settings, secret: &str) -> Result<usize> {
    let lock = Lock::wait(&home.lock("history"))?;
    let transaction = database::begin(db)?;
    let salt: i64 = db.value("SELECT random()", [])?.unwrap_or_default();
    db.run("INSERT INTO forgotten_strings VALUES (?)", [Json(Forgotten::new(secret, salt as u64))])?;
    let redactor = redactor(db, settings)?;
    let changed = redact_again(db, &redactor, |text| redactor.redact_with_remains(text, secret))?;
    leave_nothing(db)?;
    transaction.commit()?;
    finish(db, home, &lock).map_err(unfinished)?;
    Ok(changed)
}

fn unfinished(error: Error) -> Error {
    Error::Refused(format!("It can no longer be found, but its bytes stay on disk until `acg sync` succeeds: {error}"))
}

/// Whether the archive was written under other rules than today's, or a removal was interrupted.
pub fn is_due(db: &Connection, settings: &Settings, redactor: &Redactor) -> Result<bool> {
    Ok(db.fact("redaction")? != Some(redactor.edition() as i64)
        || db.fact("exclusions")? != Some(digest(&settings.exclude))
        || db.fact("private")? != Some(digest(&settings.private))
        || !visits::are_judged(db, settings)?
        || db.fact(UNSCRUBBED)? == Some(true))
}

/// Brings stored history, archived sessions included, under today's settings. Says how many sessions it erased.
pub fn enforce(
    db: &Connection,
    machine: &Machine,
    settings: &Settings,
    redactor: &Redactor,
    _: &Lock,
) -> Result<usize> {
    let transaction = database::begin(db)?;
    let mut rows = Vec::new();
    if db.fact("redaction")? != Some(redactor.edition() as i64) {
        redact_again(db, redactor, |text| redactor.redact(text))?;
    }
    if db.fact("exclusions")? != Some(digest(&settings.exclude)) {
        // What is no longer excluded has to be read.
        db.execute_batch(
            "UPDATE parts SET reader_version = 0 WHERE session IS NULL;
             UPDATE sources SET stamp = NULL WHERE path IN (SELECT path FROM parts WHERE session IS NULL);
             DELETE FROM sources WHERE ignored; DELETE FROM forgotten_sessions WHERE is_excluded",
        )?;
        visits::judge_again(db)?;
        db.set_fact("exclusions", digest(&settings.exclude))?;
    }
    if db.fact("private")? != Some(digest(&settings.private)) {
        visits::judge_again(db)?;
        db.set_fact("private", digest(&settings.private))?;
    }
    visits::follow(db, machine, settings)?;
    if !settings.exclude.is_empty() {
        let places = Projects::load(db, None)?.named_by(&settings.exclude, machine)?;
        // With a subagent goes its parent, which may not have been read yet.
        let sql = "INSERT OR IGNORE INTO forgotten_sessions
                   SELECT kin.native_id, 1 FROM sessions s CROSS JOIN sessions kin ON kin.id IN (s.id, s.family)
                   WHERE s.place IN (SELECT value FROM json_each(?))";
        db.run(sql, [Json(places.iter().collect::<Vec<_>>())])?;
        let sql =
            "WITH excluded AS (SELECT id FROM sessions JOIN forgotten_sessions USING (native_id) WHERE is_excluded)
                   SELECT id FROM sessions WHERE id IN excluded OR family IN excluded";
        rows = db.column(sql, [])?;
    }
    if !rows.is_empty() {
        delete(db, &Json(&rows))?;
    }
    transaction.commit()?;
    Ok(rows.len())
}

/// Updates decisions and the index and, after a removal, erases what is left of it in old segments,
/// free pages and the log.
pub fn finish(db: &Connection, home: &Home, lock: &Lock) -> Result<()> {
    decisions::update(db, lock)?;
    if db.fact(UNSCRUBBED)? != Some(true) {
        return index::update(db, home, lock);
    }
    index::remove_other_versions(home)?;
    file::remove(&bundle::scratch(home))?;
    embedding::sum_up_all(db)?;
    index::update(db, home, lock)?;
    database::scrub(db)?;
    db.set_fact(UNSCRUBBED, false)
}

fn digest(rules: &[String]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(rules.join("\n").as_bytes()))
}

fn delete(db: &Connection, sessions: &Json<&[i64]>) -> Result<usize> {
    let turns = db.run("DELETE FROM turns WHERE session IN (SELECT value FROM json_each(?))", [sessions])?;
    for sql in [
        "DELETE FROM actions WHERE session IN (SELECT value FROM json_each(?))",
        "DELETE FROM visits WHERE session IN (SELECT value FROM json_each(?))",
        "DELETE FROM moved WHERE family IN (SELECT value FROM json_each(?))",
        "DELETE FROM links WHERE parent IN (SELECT value FROM json_each(?1))
         OR child IN (SELECT value FROM json_each(?1))",
        "DELETE FROM usage
         WHERE session IN (SELECT native_id FROM sessions WHERE id IN (SELECT value FROM json_each(?)))",
        "DELETE FROM feedback WHERE subject IN (SELECT value FROM json_each(?))",
        "DELETE FROM cursors
         WHERE path IN (SELECT path FROM sources WHERE session IN (SELECT value FROM json_each(?)))",
        "UPDATE sources SET ignored = 1, session = NULL WHERE session IN (SELECT value FROM json_each(?))",
        "UPDATE parts SET session = NULL WHERE session IN (SELECT value FROM json_each(?))",
        "UPDATE sessions SET parent = NULL, family = id WHERE family IN (SELECT value FROM json_each(?))",
        "DELETE FROM sessions WHERE id IN (SELECT value FROM json_each(?))",
    ] {
        db.run(sql, [sessions])?;
    }
    db.execute_batch(
        "DELETE FROM invalidations WHERE NOT EXISTS (SELECT 1 FROM turns WHERE key = invalidations.turn)
            OR successor IS NOT NULL AND NOT EXISTS (SELECT 1 FROM turns WHERE key = successor);
         DELETE FROM matches WHERE NOT EXISTS (SELECT 1 FROM turns WHERE key = matches.turn);
         DELETE FROM repositories",
    )?;
    leave_nothing(db)?;
    Ok(turns)
}

fn redact_again(db: &Connection, redactor: &Redactor, redact: impl Fn(&str) -> Cow<str>) -> Result<usize> {
    let changes = |sql: &str| -> Result<Vec<(i64, String)>> {
        let mut changes = Vec::new();
        for row in db.prepare(sql)?.query_map([], |row| row.try_into())? {
            let (id, Unpacked(text)) = row?;
            if let Cow::Owned(clean) = redact(&text) {
                changes.push((id, clean));
            }
        }
        Ok(changes)
    };
    let mut changed = 0;
    for (table, column) in [
        ("actions", "target"),
        ("sessions", "branch"),
        ("turns", "branch"),
        ("written", "names"),
        ("invalidations", "reason"),
        ("subscriptions", "query"),
        ("probed_tools", "description"),
        ("probed_tools", "earlier"),
    ] {
        for (id, clean) in changes(&format!("SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL"))? {
            changed += db.run(&format!("UPDATE {table} SET {column} = ? WHERE rowid = ?"), (clean, id))?;
        }
    }
    for (table, column, sql) in [
        ("probed_tools", "schema", "UPDATE probed_tools SET schema = ?1 WHERE rowid = ?2"),
        // A pattern may match its own words, such as its status. The next probe makes another.
        ("health", "snapshot", "DELETE FROM health WHERE rowid = ?2"),
    ] {
        for (id, Json(value)) in
            db.all::<(i64, _)>(&format!("SELECT rowid, {column} FROM {table}"), [], |row| row.try_into())?
        {
            let clean = json::map_strings(&value, &|text| redact(text).into());
            if clean != value {
                changed += db.run(sql, (Json(clean), id))?;
            }
        }
    }
    for (id, clean) in changes("SELECT id, text FROM turns")? {
        write::replace_text(db, id, &Packed::new(clean))?;
        changed += 1;
    }
    // A cursor holds a branch and queued prompts. Without one, a transcript that grows is just read from its start.
    if db.run("DELETE FROM cursors", [])? + changed > 0 {
        leave_nothing(db)?;
    }
    db.set_fact("redaction", redactor.edition() as i64)?;
    Ok(changed)
}

fn leave_nothing(db: &Connection) -> Result<()> {
    index::start_epoch(db)?;
    db.set_fact(UNSCRUBBED, true)
}
