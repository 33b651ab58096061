//! The FTS5 index of the card files. It is derived: deleting it loses nothing.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, Row};
use serde::Serialize;

use super::{Card, Status};
use crate::error::Result;
use crate::ids::{CardId, Kind};
use crate::search::tokens;
use crate::store::database::{self, Sql};
use crate::store::{Home, Lock, Stamp, file};
use crate::text;

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE scopes (scope TEXT PRIMARY KEY, state TEXT NOT NULL, inputs TEXT NOT NULL) STRICT;
    CREATE TABLE cards (
        row INTEGER PRIMARY KEY, scope TEXT NOT NULL, file TEXT NOT NULL, stamp INTEGER NOT NULL,
        id TEXT NOT NULL COLLATE NOCASE, kind TEXT NOT NULL, description TEXT NOT NULL, status TEXT,
        path TEXT, is_generated INTEGER NOT NULL, vector INTEGER NOT NULL, length REAL NOT NULL, gist TEXT NOT NULL,
        UNIQUE (scope, file)
    ) STRICT;
    CREATE INDEX cards_by_id ON cards (id, scope);
    CREATE INDEX cards_by_vector ON cards (vector, length);
    -- The text is cut into terms beforehand, as history is.
    CREATE VIRTUAL TABLE words USING fts5 (name, description, notes, body, tokenize = 'ascii');
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, 'row');
    PRAGMA user_version = 1;
    COMMIT;";

/// What a word counts for in each column of `words`. A body is mostly parameters and headings.
pub(super) const WEIGHTS: [f32; 4] = [3.0, 1.0, 1.0, 0.3];
/// More of a body than this only dilutes it.
const INDEXED_BODY: usize = 16 << 10;

const COLUMNS: &str = "SELECT scope, file, id, description, status FROM cards";

pub struct Index(pub(super) Connection);

/// What a listing shows of a card, and where the rest is.
#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    /// Empty for the user's own cards.
    #[serde(skip)]
    pub scope: String,
    #[serde(skip)]
    pub(super) file: String,
    pub id: CardId,
    pub description: String,
    pub status: Option<Status>,
    pub disabled: bool,
}

impl Entry {
    /// What this machine's records of it, or of a tool's server, are kept under.
    pub fn key(&self) -> String {
        self.id.server().as_ref().unwrap_or(&self.id).within(&self.scope)
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let scope = row.get(0)?;
        let file = row.get(1)?;
        let id = row.get(2)?;
        let description = row.get(3)?;
        let status = row.get(4)?;
        Ok(Self { scope, file, id, description, status, disabled: false })
    }
}

impl std::fmt::Display for Entry {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let marks =
            self.disabled.then(|| "disabled".into()).into_iter().chain(self.status.map(|status| status.to_string()));
        let marks: String = marks.map(|mark| format!(" [{mark}]")).collect();
        write!(out, "{}{marks} - {}", self.id, text::line(&self.description, out.precision().unwrap_or(140)))
    }
}

/// Raise the number when the schema or the terms change.
fn folder(home: &Home) -> PathBuf {
    home.derived("cards-2")
}

impl Index {
    pub fn open(home: &Home) -> Result<Self> {
        let connect = || {
            file::create_private_folder(&folder(home))?;
            database::connect(&folder(home).join("cards.db"))
        };
        let ready = || connect().ok().filter(|db| database::version(db).is_ok_and(|version| version == 1));
        if let Some(db) = ready() {
            return Ok(Self(db));
        }
        let _lock = Lock::wait(&home.lock("catalog"))?;
        if let Some(db) = ready() {
            return Ok(Self(db));
        }
        Self::discard(home)?;
        let db = connect()?;
        db.execute_batch(SCHEMA)?;
        Ok(Self(db))
    }

    pub fn discard(home: &Home) -> Result<()> {
        file::remove(&folder(home))
    }

    /// Reads every page, so it is for when something has already gone wrong.
    pub fn is_sound(&self) -> bool {
        self.0.value::<String>("PRAGMA quick_check", []).is_ok_and(|verdict| verdict.as_deref() == Some("ok"))
    }

    pub fn was_ever_filled(&self) -> Result<bool> {
        Ok(self.0.value::<bool>("SELECT 1 FROM scopes", [])?.is_some())
    }

    /// False once another process has discarded the file that this connection is to.
    pub fn is_attached(&self) -> bool {
        self.0.path().is_some_and(|path| Path::new(path).exists())
    }

    pub(super) fn stamps(&self, scope: &str) -> Result<foldhash::HashMap<String, Stamp>> {
        let sql = "SELECT file, stamp FROM cards WHERE scope = ?";
        Ok(self.0.all(sql, [scope], |row| Ok((row.get(0)?, Stamp(row.get(1)?))))?.into_iter().collect())
    }

    pub(super) fn hand_written(&self, scope: &str) -> Result<Vec<CardId>> {
        self.0.column("SELECT id FROM cards WHERE NOT is_generated AND scope IN ('', ?)", [scope])
    }

    /// Another file that already has `id`.
    pub(super) fn rival(&self, id: &CardId, scope: &str, file: &str) -> Result<Option<String>> {
        self.0.value("SELECT file FROM cards WHERE id = ? AND scope = ? AND file != ?", (id, scope, file))
    }

    pub(super) fn remove(&self, scope: &str, file: &str) -> Result<()> {
        if let Some(row) =
            self.0.value::<i64>("DELETE FROM cards WHERE scope = ? AND file = ? RETURNING row", (scope, file))?
        {
            self.0.run("DELETE FROM words WHERE rowid = ?", [row])?;
        }
        Ok(())
    }

    pub(super) fn put(&self, scope: &str, file: &str, stamp: Stamp, card: &Card) -> Result<()> {
        self.remove(scope, file)?;
        let (vector, gist) = super::embedding::gist(card);
        let name = format!("{} {}", card.id.name, card.tags.join(" "));
        // With its kind, so that "a pdf skill" finds one.
        let description = format!("{} {}", card.description, card.id.kind);
        let columns =
            [&name, &description, &card.notes, &*text::clip(&card.searchable_body(), INDEXED_BODY)].map(tokens::joined);
        let length: f32 =
            columns.iter().zip(WEIGHTS).map(|(terms, weight)| weight * terms.matches(' ').count() as f32).sum();
        self.0.run(
            "INSERT INTO cards
                 (scope, file, stamp, id, kind, description, status, is_generated, path, vector, gist, length)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                scope,
                file,
                stamp.0,
                &card.id,
                card.id.kind,
                &card.description,
                card.status,
                !card.sources.is_empty(),
                &card.path,
                vector,
                gist,
                length,
            ),
        )?;
        let [name, description, notes, body] = columns;
        let sql = "INSERT INTO words (rowid, name, description, notes, body) VALUES (?, ?, ?, ?, ?)";
        self.0.run(sql, (self.0.last_insert_rowid(), name, description, notes, body)).map(drop)
    }

    pub(super) fn get(&self, id: &CardId, scope: &str) -> Result<Option<Entry>> {
        self.0.one(&format!("{COLUMNS} WHERE id = ? AND scope IN ('', ?) ORDER BY scope"), (id, scope), Entry::read)
    }

    pub(super) fn list(&self, kind: Option<Kind>, scope: &str) -> Result<Vec<Entry>> {
        self.0.all(
            &format!("{COLUMNS} WHERE (?1 IS NULL OR kind = ?1) AND scope IN ('', ?2) ORDER BY id"),
            (kind, scope),
            Entry::read,
        )
    }

    pub(super) fn starting_with(&self, prefix: &str, scope: &str) -> Result<Vec<Entry>> {
        let sql = format!("{COLUMNS} WHERE id >= ?1 AND id < ?1 || char(0x10ffff) AND scope IN ('', ?2) ORDER BY id");
        self.0.all(&sql, (prefix, scope), Entry::read)
    }

    /// The cards that stand for a file at or below `folder`, as cards write it, each with that file.
    pub(super) fn below(&self, folder: &str, scope: &str) -> Result<Vec<(Entry, String)>> {
        let sql = "SELECT scope, file, id, description, status, path
                   FROM cards WHERE instr(path, ?) = 1 AND scope IN ('', ?)";
        self.0.all(sql, (folder, scope), |row| Ok((Entry::read(row)?, row.get(5)?)))
    }

    pub(super) fn entry(&self, row: i64) -> Result<Option<Entry>> {
        self.0.one(&format!("{COLUMNS} WHERE row = ?"), [row], Entry::read)
    }
}
