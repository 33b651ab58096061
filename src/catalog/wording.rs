//! Finds and scores cards by their words.

use super::Index;
use super::index::WEIGHTS;
use crate::error::Result;
use crate::search::retrieve::{Bm25, rarity};
use crate::search::{Query, Term, TermSet};
use crate::store::database::Sql;
use crate::text;

const CARDS: Bm25 = Bm25 { saturation: 1.2, length_penalty: 0.75 };

impl Index {
    /// The rows that hold any of the terms, roughly best first.
    pub(super) fn matching(&self, query: &Query) -> Result<Vec<i64>> {
        if query.terms.is_empty() {
            return Ok(Vec::new());
        }
        // Terms are letters and digits, so quoting them is all the escaping there is to do.
        let any: Vec<_> = query.terms.iter().map(|term| format!("\"{}\"", term.text.replace('"', ""))).collect();
        let sql = format!("SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, {})", text::list(WEIGHTS));
        self.0.column(&sql, [any.join(" OR ")])
    }

    /// How many cards hold `term`.
    pub(super) fn frequency(&self, term: &str) -> Result<u64> {
        Ok(self.0.value::<u32>("SELECT doc FROM vocabulary WHERE term = ?", [term])?.unwrap_or_default().into())
    }

    /// The terms that begin as one of the query's unknown terms does, with their frequencies. Looking up each guess
    /// at a typo would take ten times as long.
    pub(super) fn terms_like_the_unknown(&self, query: &Query) -> Result<foldhash::HashMap<String, u32>> {
        let mut letters = Vec::new();
        let mut terms = foldhash::HashMap::default();
        for term in &query.terms {
            let Some(letter) = term.text.get(..1).filter(|letter| !letters.contains(letter)) else { continue };
            if self.frequency(&term.text)? == 0 {
                letters.push(letter);
                let sql = "SELECT term, doc FROM vocabulary WHERE term >= ?1 AND term < ?1 || '{'";
                terms.extend(self.0.all::<(String, u32)>(sql, [letter], |row| row.try_into())?);
            }
        }
        Ok(terms)
    }

    pub(super) fn scorer<'a>(&'a self, query: &'a Query) -> Result<Scorer<'a>> {
        let sizes = self.0.one("SELECT count(*), total(length) FROM cards", [], |row| row.try_into())?;
        let (cards, length): (u32, f32) = sizes.unwrap_or_default();
        let worth = |term: &Term| Ok(term.weight * rarity(self.frequency(&term.text)?.max(1) as usize, cards as usize));
        let worth = query.terms.iter().map(worth).collect::<Result<_>>()?;
        Ok(Scorer { index: self, query, worth, rarest: rarity(1, cards as usize), mean_length: length / cards as f32 })
    }
}

/// FTS5's own score knows nothing of the terms' weights, and lets a long body dilute a card's name.
pub(super) struct Scorer<'a> {
    index: &'a Index,
    query: &'a Query,
    worth: Vec<f32>,
    rarest: f32,
    mean_length: f32,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Wording {
    /// About 1 for each word of the question that only this card holds.
    pub score: f32,
    /// Of the question's worth.
    pub share: f32,
}

impl Scorer<'_> {
    pub fn score(&self, row: i64) -> Result<Wording> {
        let mut frequencies = vec![0.0; self.worth.len()];
        let mut length = 0.0;
        self.index.0.one("SELECT name, description, notes, body FROM words WHERE rowid = ?", [row], |row| {
            for (column, weight) in WEIGHTS.iter().enumerate() {
                for term in row.get_ref(column)?.as_str()?.split_ascii_whitespace() {
                    if let Some(term) = self.query.index_of(term) {
                        frequencies[term] += weight;
                    }
                    length += weight;
                }
            }
            Ok(())
        })?;
        let gains = frequencies.iter().map(|frequency| CARDS.gain(*frequency, length / self.mean_length));
        let held: TermSet = (0..frequencies.len()).filter(|term| frequencies[*term] > 0.0).collect();
        let score = gains.zip(&self.worth).map(|(gain, worth)| gain * worth).sum::<f32>() / self.rarest;
        Ok(Wording { score, share: held.share_of(&self.worth) })
    }
}
