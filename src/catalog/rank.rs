//! Orders cards by their words and their meaning.

use foldhash::HashMap;
use rusqlite::Connection;
use serde::Serialize;

use super::{Catalog, Entry, embedding};
use crate::error::Result;
use crate::ids::Kind;
use crate::search::feedback::Nudges;
use crate::search::vectors::{Meaning, Shelf};
use crate::search::{Query, TermSet};
use crate::settings::Weights;

/// A card is a strong match when it holds this share of the question's worth, or is this much like it.
const STRONG: f32 = 0.5;
const ALIKE: f32 = 0.5;
/// A card that shares no word with the question is no lead unless it is this much like it.
const RELATED: f32 = 0.12;
/// This many of the best by words, and of the nearest, are blended.
const SHORTLIST: usize = 60;
/// Words against meaning, if the best card holds all of them. A task is seldom put in its tool's words.
const WORDS: f32 = 0.4;

pub struct CardQuestion<'a> {
    pub text: &'a str,
    pub query: &'a Query,
    pub meaning: Option<&'a Meaning<'a>>,
    pub weights: &'a Weights,
    pub kind: Option<Kind>,
    pub with_disabled: bool,
    pub limit: usize,
}

#[derive(Debug, Serialize)]
pub struct Found {
    #[serde(flatten)]
    pub entry: Entry,
    pub score: f32,
    pub is_strong: bool,
    /// For the best tool among them, so that it can be called at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
    /// `None` if it has no vector, or none was asked for.
    #[serde(skip)]
    pub likeness: Option<f32>,
    #[serde(skip)]
    row: i64,
}

impl std::fmt::Display for Found {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.entry)?;
        self.arguments.iter().try_for_each(|arguments| write!(out, "\n  args: {arguments}"))
    }
}

impl Catalog<'_> {
    /// Few words are known to a catalog, so one that is not is taken for a typo only if nothing else fits.
    pub fn search(&self, db: &Connection, question: &CardQuestion) -> Result<Vec<Found>> {
        let found = self.ranked(db, question, question.query)?;
        if found.iter().any(|found| found.is_strong) {
            return Ok(found);
        }
        let mended = question.query.mended(question.text, question.weights.typos, |term| self.index.frequency(term))?;
        let again = if mended == *question.query { Vec::new() } else { self.ranked(db, question, &mended)? };
        Ok(if again.first().is_some_and(|found| found.is_strong) { again } else { found })
    }

    fn ranked(&self, db: &Connection, question: &CardQuestion, query: &Query) -> Result<Vec<Found>> {
        let by_words = self.index.rank(query)?;
        let worth = if by_words.is_empty() { Vec::new() } else { self.index.worth(query)? };
        let share = |found: &Found| -> Result<f32> {
            let held: TermSet = self.index.terms(found.row)?.split(' ').filter_map(|it| query.index_of(it)).collect();
            Ok(held.share_of(&worth))
        };
        let most = question.limit + if question.meaning.is_some() { SHORTLIST } else { question.limit };
        let wanted = by_words.iter().filter_map(|(row, score)| self.wanted(question, *row, *score).transpose());
        let mut found: Vec<_> = wanted.take(most).collect::<Result<_>>()?;
        if let Some(meaning) = question.meaning {
            let held = found.first().map(share).transpose()?.unwrap_or_default();
            self.blend(question, meaning, &by_words.into_iter().collect(), held, &mut found)?;
        }
        let nudges = Nudges::load(db, question.query, question.weights.feedback)?;
        found.iter_mut().for_each(|found| found.score *= nudges.factor(&found.entry.id.within(&found.entry.scope)));
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.truncate(question.limit);
        for found in &mut found {
            let caution = question.weights.caution;
            found.is_strong = found.likeness >= Some(ALIKE * caution) || share(found)? >= STRONG * caution;
        }
        Ok(found)
    }

    fn wanted(&self, question: &CardQuestion, row: i64, score: f32) -> Result<Option<Found>> {
        let entry = self.index.entry(row)?.and_then(|entry| self.seen(entry)).filter(|entry| {
            question.kind.is_none_or(|kind| entry.id.kind == kind) && (question.with_disabled || !entry.disabled)
        });
        Ok(entry.map(|entry| Found { entry, score, is_strong: false, arguments: None, likeness: None, row }))
    }

    /// Adds the nearest cards to `found`, the first of which holds `held` of the question, and scores them all anew.
    fn blend(
        &self,
        question: &CardQuestion,
        meaning: &Meaning,
        by_words: &HashMap<i64, f32>,
        held: f32,
        found: &mut Vec<Found>,
    ) -> Result<()> {
        let top_words = found.first().map_or(1.0, |best| best.score);
        let shelf = question.kind.map_or(Shelf::AllCards, Shelf::Cards);
        let nearest = meaning.nearest(shelf, None, (question.limit + SHORTLIST) as u32)?;
        for (key, _) in nearest.iter().filter(|(_, likeness)| *likeness >= RELATED) {
            for row in embedding::rows_of(self.index, *key)? {
                if found.iter().all(|known| known.row != row) {
                    found.extend(self.wanted(question, row, by_words.get(&row).copied().unwrap_or_default())?);
                }
            }
        }
        for found in found.iter_mut() {
            let key = embedding::key_of(self.index, found.row)?;
            let known = nearest.iter().find(|(near, _)| *near == key);
            found.likeness = known.map_or_else(|| meaning.likeness_of(key), |(_, likeness)| Ok(Some(*likeness)))?;
        }
        let top_likeness = found.iter().filter_map(|found| found.likeness).fold(RELATED, f32::max);
        for found in found {
            // What has no vector yet is taken to mean what its words say, so that it loses no place for want of one.
            let words = found.score / top_words;
            let likeness = found.likeness.unwrap_or(top_likeness * words).max(0.0);
            found.score = WORDS * held * words + question.weights.meaning * likeness;
        }
        Ok(())
    }
}
