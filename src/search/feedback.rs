//! What agents and people said of earlier results, as a bounded nudge to later ones.

use foldhash::HashMap;
use rusqlite::types::FromSql;
use rusqlite::{Connection, ToSql};

use super::Query;
use crate::error::Result;
use crate::store::database::{Json, Sql};
use crate::time::Moment;

/// What a verdict that names no question counts for, against one on the very same question.
const IN_GENERAL: f32 = 0.3;
/// Only so many of the latest verdicts count.
const REMEMBERED: u32 = 2000;

/// `subject` is a family's number or a card's key.
pub fn record(db: &Connection, subject: impl ToSql, query: &Query, helpful: bool) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO feedback VALUES (?, ?, ?, ?)";
    db.run(sql, (subject, Json(digests(query)), helpful, Moment::now())).map(drop)
}

/// The verdicts on subjects of one type, as they bear on one question.
pub struct Nudges<S> {
    sums: HashMap<S, f32>,
    bound: f32,
}

impl<S: FromSql + Eq + std::hash::Hash> Nudges<S> {
    pub fn load(db: &Connection, query: &Query, bound: f32) -> Result<Self> {
        let (asked, mut sums) = (digests(query), HashMap::default());
        let sql = "SELECT subject, terms, helpful FROM feedback ORDER BY at DESC LIMIT ?";
        let verdicts = db.all(sql, [REMEMBERED], |row| Ok((row.get::<_, S>(0).ok(), row.get(1)?, row.get(2)?)))?;
        for (subject, Json::<Vec<u16>>(terms), helpful) in verdicts {
            let shared = terms.iter().filter(|term| asked.contains(term)).count() as f32;
            let bearing = if terms.is_empty() { IN_GENERAL } else { shared / terms.len().max(asked.len()) as f32 };
            if let Some(subject) = subject {
                *sums.entry(subject).or_default() += if helpful { bearing } else { -bearing };
            }
        }
        Ok(Self { sums, bound: bound.min(0.9) })
    }

    /// What to multiply a score by. No number of verdicts takes it past the bound.
    pub fn factor(&self, subject: &S) -> f32 {
        1.0 + self.bound * self.sums.get(subject).map_or(0.0, |sum| sum.tanh())
    }
}

/// Short enough that a term cannot be worked out from its digest.
fn digests(query: &Query) -> Vec<u16> {
    let digest = |term: &super::Term| xxhash_rust::xxh3::xxh3_64(term.text.as_bytes()) as u16;
    let mut digests: Vec<_> = query.terms.iter().map(digest).collect();
    digests.sort_unstable();
    digests
}
