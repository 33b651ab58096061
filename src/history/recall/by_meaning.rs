//! Blends what passages and sessions mean with the words that they hold.
//!
//! Words count for as much of the question as the best passage holds. So an identifier or a pasted error is decided
//! by them, and a paraphrase by meaning.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Question;
use super::by_words::{self, RUNNER_UP};
use super::judge::{Judge, Verdict};
use super::rank::Family;
use crate::error::Result;
use crate::history::embedding;
use crate::search::index::{Address, Label, Snapshot};
use crate::search::retrieve::{Match, Matches};
use crate::search::vectors::{Meaning, Shelf};

/// Of this many nearest stretches, this many are read passage by passage, besides those that the words found.
const NEAREST: u32 = 120;
const READ: usize = 20;
/// What their sessions' words count for in choosing them.
const WORDS_IN_CHOICE: f32 = 0.35;
/// What a session's words as a whole count for here, as a share of their weight without vectors.
const WHOLE_SESSION: f32 = 0.65;
/// A session's nearest passage counts by itself too, since it may not be the one with the words.
const NEAREST_PASSAGE: f32 = 0.8;
/// A long session has more chances of a lucky passage. This is taken off each time its length grows e-fold.
const LENGTH: f32 = 0.06;
/// A passage that never gets a vector is taken to be this much as near as its stretch.
const UNEMBEDDED: f32 = 0.8;

pub struct Blend<'a> {
    pub index: &'a Snapshot,
    pub question: &'a Question<'a>,
    pub meaning: &'a Meaning<'a>,
    pub judge: &'a Judge<'a>,
    pub matches: &'a Matches,
}

struct Reading {
    /// Its score is that of its words, and may be nothing.
    found: Match,
    lean: f32,
    /// `None` while it waits for its vector.
    likeness: Option<f32>,
    /// That of its stretch.
    theme: f32,
}

impl Blend<'_> {
    /// `matched` is every passage with a word of the question, in order of address, and `by_words` the best families.
    pub fn order(&self, matched: &[Match], by_words: Vec<Family>) -> Result<Vec<Family>> {
        let best: HashMap<_, _> = by_words.iter().flat_map(|it| &it.passages).map(|it| (it.passage, *it)).collect();
        let words_of = |passage: Address| {
            let among_all = || matched.binary_search_by_key(&passage, |found| found.passage).ok().map(|at| matched[at]);
            best.get(&passage).copied().or_else(among_all)
        };
        let mut readings: BTreeMap<u32, Vec<Reading>> = BTreeMap::new();
        for (stretch, theme) in self.stretches(matched, &by_words)? {
            for reading in self.read(stretch, theme, words_of)? {
                readings.entry(reading.found.group).or_default().push(reading);
            }
        }
        if readings.values().flatten().all(|reading| reading.likeness.is_none()) {
            return Ok(by_words);
        }
        Ok(self.blend(readings, &by_words))
    }

    /// Those worth reading, each with its own likeness.
    fn stretches(&self, matched: &[Match], by_words: &[Family]) -> Result<BTreeMap<i64, f32>> {
        let scores = by_words::scores(matched, self.question, self.matches);
        let among = self.question.stretches(self.meaning.db)?;
        let nearest = self.meaning.nearest(Shelf::History, among.as_deref(), NEAREST)?;
        let mut promising = Vec::new();
        for (stretch, theme) in &nearest {
            if let Some((passage, verdict)) = self.passages(*stretch)?.next() {
                let words = scores[self.index.label(passage, Label::Group) as usize];
                promising.push((theme * verdict.lean.max(1.0) + WORDS_IN_CHOICE * words, *stretch, *theme));
            }
        }
        promising.sort_by(|a, b| b.0.total_cmp(&a.0));
        let promising = promising.into_iter().take(READ.max(self.question.limit));
        let mut chosen: BTreeMap<_, _> = promising.map(|(_, stretch, theme)| (stretch, theme)).collect();
        for found in by_words.iter().flat_map(|family| &family.passages) {
            let stretch = self.index.label(found.passage, Label::Stretch) as i64;
            if let std::collections::btree_map::Entry::Vacant(slot) = chosen.entry(stretch) {
                slot.insert(self.meaning.likeness_of(stretch)?.unwrap_or_default());
            }
        }
        Ok(chosen)
    }

    fn passages(&self, stretch: i64) -> Result<impl Iterator<Item = (Address, Verdict)>> {
        let all = self.index.labelled(Label::Stretch, stretch as u64)?;
        Ok(all.filter_map(|passage| Some((passage, self.judge.judge(passage).filter(|verdict| verdict.is_within)?))))
    }

    fn read(&self, stretch: i64, theme: f32, words_of: impl Fn(Address) -> Option<Match>) -> Result<Vec<Reading>> {
        let likenesses = embedding::likenesses(self.meaning, stretch)?;
        let reading = |(passage, verdict): (Address, Verdict)| {
            let label = |label| self.index.label(passage, label);
            let wordless = || Match { passage, group: label(Label::Group) as u32, score: 0.0, terms: verdict.terms };
            let likeness = match embedding::is_embedded(verdict.role, label(Label::Start) as usize) {
                true => likenesses.get(&(label(Label::Turn) as i64, label(Label::Start) as u32)).copied(),
                false => (!likenesses.is_empty()).then_some(theme * UNEMBEDDED),
            };
            Reading { found: words_of(passage).unwrap_or_else(wordless), lean: verdict.lean, likeness, theme }
        };
        Ok(self.passages(stretch)?.map(reading).collect())
    }

    fn blend(&self, readings: BTreeMap<u32, Vec<Reading>>, by_words: &[Family]) -> Vec<Family> {
        let weights = self.question.weights;
        let top = |of: &dyn Fn(&Reading) -> f32| readings.values().flatten().map(of).fold(f32::EPSILON, f32::max);
        let whole = |family: u32| self.matches.groups[family as usize].score;
        let words = top(&|it| it.found.terms.share_of(&self.matches.worth)) / top(&|it| it.found.score);
        let whole_session = WHOLE_SESSION * weights.whole_session / top(&|it| whole(it.found.group));
        let top_likeness = top(&|it| it.likeness.unwrap_or_default());
        let top_theme = top(&|it| it.theme);

        let mut families = Vec::new();
        for (id, readings) in &readings {
            // What has no vector yet is taken to mean what its words say, so that it loses no place for want of one.
            let standing = by_words.iter().find(|family| family.id == *id);
            let guess = |reading: &Reading| {
                standing.map_or(0.0, |family| family.score * (reading.found.score / family.passages[0].score))
            };
            let mut passages = Vec::new();
            let mut nearest = 0.0_f32;
            let mut theme = 0.0_f32;
            for reading in readings {
                let likeness = reading.likeness.map_or(top_likeness * guess(reading), |it| it * reading.lean);
                nearest = nearest.max(likeness);
                theme = theme.max(reading.likeness.map_or(top_theme * guess(reading), |_| reading.theme));
                let score = words * reading.found.score + weights.meaning * likeness;
                passages.extend((score > 0.0).then_some(Match { score, ..reading.found }));
            }
            passages.sort_by(|a, b| b.score.total_cmp(&a.score));
            let Some(first) = passages.first() else { continue };
            let score = first.score
                + RUNNER_UP * passages.get(1).unwrap_or(first).score
                + whole_session * whole(*id)
                + weights.meaning
                    * (weights.theme * theme + NEAREST_PASSAGE * nearest - LENGTH * self.index.length_of(*id).ln_1p());
            let is_embedded = readings.iter().any(|it| it.found.passage == first.passage && it.likeness.is_some());
            let likeness = readings.iter().filter_map(|it| it.likeness).reduce(f32::max).filter(|_| is_embedded);
            families.push(Family { id: *id, score, passages, likeness });
        }
        // A lead is a difference here, and a ratio to those who share out the room.
        let best = families.iter().map(|family| family.score).fold(f32::MIN, f32::max);
        for family in families.iter_mut() {
            family.score = (family.score - best).exp();
        }
        families
    }
}
