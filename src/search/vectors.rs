//! A model's sqlite-vec table. Stretches of history and each kind of card have a shelf of their own in it.

use rusqlite::Connection;

use crate::error::Result;
use crate::ids::Kind;
use crate::models::{Model, Vector};
use crate::store::database::{Json, Sql};

#[derive(Debug, Clone, Copy)]
pub enum Shelf {
    History,
    Cards(Kind),
    /// For reading only.
    AllCards,
}

impl Shelf {
    fn name(self) -> &'static str {
        if let Self::Cards(kind) = self { kind.into() } else { "history" }
    }

    fn comparison(self) -> &'static str {
        if let Self::AllCards = self { "!=" } else { "=" }
    }
}

pub struct Vectors<'a> {
    db: &'a Connection,
    table: String,
}

impl<'a> Vectors<'a> {
    pub fn of(db: &'a Connection, model: i64) -> Self {
        Self { db, table: Model::table(model) }
    }

    pub fn put(&self, shelf: Shelf, key: i64, vector: &Vector) -> Result<()> {
        self.remove(key)?;
        let sql = format!("INSERT INTO {} (rowid, shelf, vector) VALUES (?, ?, vec_int8(?))", self.table);
        self.db.run(&sql, (key, shelf.name(), vector)).map(drop)
    }

    /// Its bytes are overwritten.
    pub fn remove(&self, key: i64) -> Result<()> {
        self.db.run(&format!("DELETE FROM {} WHERE rowid = ?", self.table), [key]).map(drop)
    }

    pub fn keys(&self, shelf: Shelf) -> Result<Vec<i64>> {
        let sql = format!("SELECT rowid FROM {} WHERE shelf {} ?", self.table, shelf.comparison());
        self.db.column(&sql, [shelf.name()])
    }
}

/// What a question means, and the vectors to hold it against.
pub struct Meaning<'a> {
    pub db: &'a Connection,
    pub model: Model,
    pub vector: Vector,
}

impl Meaning<'_> {
    pub fn likeness(&self, vector: impl AsRef<[u8]>) -> f32 {
        self.model.likeness(self.vector.cosine(vector))
    }

    /// `None` if there is no such vector yet.
    pub fn likeness_of(&self, key: i64) -> Result<Option<f32>> {
        let sql = format!("SELECT vector FROM {} WHERE rowid = ?", Model::table(self.model.id));
        Ok(self.db.value::<Vector>(&sql, [key])?.map(|vector| self.likeness(vector)))
    }

    /// The keys and likeness of the `most` nearest on a shelf, or `among` those, nearest first.
    pub fn nearest(&self, shelf: Shelf, among: Option<&[i64]>, most: u32) -> Result<Vec<(i64, f32)>> {
        let sql = format!(
            "SELECT rowid, distance FROM {} WHERE vector MATCH vec_int8(?1) AND k = ?2 AND shelf {} ?3 AND {}",
            Model::table(self.model.id),
            shelf.comparison(),
            if among.is_some() { "rowid IN (SELECT value FROM json_each(?4))" } else { "?4 IS NULL" }
        );
        self.db.all(&sql, (&self.vector, most, shelf.name(), among.map(Json)), |row| {
            // A vector of zeros has no distance.
            Ok((row.get(0)?, self.model.likeness(1.0 - row.get::<_, Option<f32>>(1)?.unwrap_or(1.0))))
        })
    }
}

#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Coverage {
    pub embedded: usize,
    pub total: usize,
}

impl Coverage {
    pub fn is_whole(self) -> bool {
        self.embedded == self.total
    }
}

impl std::fmt::Display for Coverage {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let percent = (self.embedded * 100).checked_div(self.total).unwrap_or(100);
        write!(out, "{} of {} embedded ({percent}%)", self.embedded, self.total)
    }
}
