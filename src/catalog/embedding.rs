//! Gives cards their vectors. Each is kept under a digest of what was embedded, so it outlives the index.

use foldhash::HashSet;
use rusqlite::Connection;

use super::{Card, Index};
use crate::error::Result;
use crate::ids::Kind;
use crate::models::{Document, Embedder, Model, Pace, Vector};
use crate::search::tokens;
use crate::search::vectors::{Coverage, Shelf, Vectors};
use crate::store::database::{self, Json, Sql};
use crate::text;

const LONGEST_GIST: usize = 1000;
/// Name and description are embedded apart, since an odd name in front would colour all that follows.
const NAME: f32 = 0.5;
/// Keeps a card's key apart from every stretch's.
const CARD: i64 = 1 << 62;

/// What a card is for, in two lines: its own name as words, and its description with the user's notes.
pub(super) fn gist(card: &Card) -> (i64, String) {
    let name = if card.id.server().is_some() { card.id.tool_name() } else { &card.id.name };
    let about = text::line(&format!("{} {}", card.description, card.notes), LONGEST_GIST);
    let gist = format!("{}\n{about}", tokens::spaced(name));
    let digest = xxhash_rust::xxh3::xxh3_64_with_seed(gist.as_bytes(), card.id.kind as u64);
    ((digest >> 2) as i64 | CARD, gist)
}

pub(super) fn key_of(index: &Index, row: i64) -> Result<i64> {
    Ok(index.0.value("SELECT vector FROM cards WHERE row = ?", [row])?.unwrap_or_default())
}

pub(super) fn rows_of(index: &Index, keys: Vec<i64>) -> Result<Vec<i64>> {
    index.0.column("SELECT row FROM cards WHERE vector IN (SELECT value FROM json_each(?)) ORDER BY row", [Json(keys)])
}

/// How the stored vectors differ from the cards.
#[derive(Default)]
pub struct Backlog {
    waiting: Vec<i64>,
    stale: Vec<i64>,
    total: usize,
}

impl Backlog {
    pub fn of(db: &Connection, index: &Index, model: &Model) -> Result<Self> {
        let mut stored: HashSet<_> = Vectors::of(db, model.id).keys(Shelf::AllCards)?.into_iter().collect();
        let wanted: Vec<i64> = index.0.column("SELECT DISTINCT vector FROM cards", [])?;
        let total = wanted.len();
        let waiting = wanted.into_iter().filter(|key| !stored.remove(key)).collect();
        // An index with no cards is about to be filled again.
        Ok(Self { waiting, stale: stored.into_iter().filter(|_| total > 0).collect(), total })
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn coverage(&self) -> Coverage {
        Coverage { embedded: self.total - self.waiting.len(), total: self.total }
    }

    /// Drops the vectors of cards that have changed or gone.
    pub fn prune(&mut self, db: &Connection, model: &Model) -> Result<()> {
        self.stale.drain(..).try_for_each(|key| Vectors::of(db, model.id).remove(key))
    }

    /// Embeds some of those that wait, and says how many. `may_leave` is given a card's scope and path, and one that it
    /// denies gets a vector that is near nothing.
    pub fn next_batch(
        &mut self,
        db: &Connection,
        index: &Index,
        (model, embedder, pace): (&Model, &Embedder, Pace),
        may_leave: impl Fn(&str, Option<&str>) -> Result<bool>,
    ) -> Result<usize> {
        let batch = (embedder.room() / (2 * LONGEST_GIST)).min(128);
        let keys = self.waiting.split_off(self.waiting.len().saturating_sub(batch));
        let mut cards = Vec::new();
        for key in &keys {
            let sql = "SELECT kind, gist, scope, path FROM cards WHERE vector = ? ORDER BY scope";
            let card = index.0.one::<(Kind, String, String, Option<String>)>(sql, [key], |row| row.try_into())?;
            let Some((kind, text, scope, path)) = card else { continue };
            let name = text.find('\n').unwrap_or_default();
            let windows =
                if may_leave(&scope, path.as_deref())? { vec![0..name, name + 1..text.len()] } else { Vec::new() };
            cards.push((*key, kind, Document { text, windows }));
        }
        if cards.is_empty() {
            return Ok(keys.len());
        }
        let mut vectors = embedder.passages(cards.iter().map(|(.., it)| it), Some(model.width), pace)?.into_iter();
        let transaction = database::begin(db)?;
        for (key, kind, document) in &cards {
            let parts: Vec<_> = vectors.by_ref().take(document.windows.len()).zip([NAME, 1.0]).collect();
            let vector = Vector::mean(&parts).unwrap_or_else(|| Vector::towards(&vec![0.0; model.width]));
            Vectors::of(db, model.id).put(Shelf::Cards(*kind), *key, &vector)?;
        }
        transaction.commit()?;
        Ok(keys.len())
    }
}

/// Of the cards that have no vector of `model`, and `may_leave`.
pub fn unembedded_bytes(
    db: &Connection,
    index: &Index,
    model: Option<&Model>,
    may_leave: impl Fn(&str, Option<&str>) -> Result<bool>,
) -> Result<usize> {
    let stored = model.map(|model| Vectors::of(db, model.id).keys(Shelf::AllCards)).transpose()?.unwrap_or_default();
    let sql = "SELECT octet_length(gist), scope, path FROM cards WHERE vector NOT IN (SELECT value FROM json_each(?))";
    let cards = index.0.all::<(u32, String, Option<String>)>(sql, [Json(stored)], |row| row.try_into())?;
    cards
        .iter()
        .map(|(bytes, scope, path)| Ok(if may_leave(scope, path.as_deref())? { *bytes as usize } else { 0 }))
        .sum()
}
