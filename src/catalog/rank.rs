//! Orders cards by their words and their meaning.

use foldhash::HashMap;
use rusqlite::Connection;
use serde::Serialize;

use super::usage::{Tally, Usage};
use super::wording::{Scorer, Wording};
use super::{Catalog, Entry, embedding};
use crate::error::Result;
use crate::ids::Kind;
use crate::search::Query;
use crate::search::feedback::Nudges;
use crate::search::vectors::{Meaning, Shelf};
use crate::settings::Weights;

/// A card is a strong match when it holds this share of the question's worth, or is this much like it.
const STRONG: f32 = 0.5;
const ALIKE: f32 = 0.5;
/// A card that shares no word with the question is no lead unless it is this much like it.
const RELATED: f32 = 0.12;
/// This many of the best by words, and of the nearest, are blended.
const SHORTLIST: usize = 40;
/// What one word that no other card holds counts for, against likeness. A task is seldom put in its tool's words.
const RARE_WORD: f32 = 0.11;
/// What a tool gains from the mean of its server's best few. A task that needs one of them often needs the others.
const SIBLINGS: f32 = 0.5;
const BEST_FEW: usize = 3;

pub struct CardQuestion<'a> {
    pub text: &'a str,
    pub query: &'a Query,
    pub meaning: Option<&'a Meaning<'a>>,
    pub weights: &'a Weights,
    /// It is gathered only if there are cards that it could move.
    pub usage: &'a dyn Fn() -> Result<Usage>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Tally>,
    /// `None` if it has no vector, or none was asked for.
    #[serde(skip)]
    pub likeness: Option<f32>,
    #[serde(skip)]
    row: i64,
    #[serde(skip)]
    wording: Wording,
}

impl std::fmt::Display for Found {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.entry)?;
        if let Some(usage) = &self.usage {
            write!(out, " ({usage})")?;
        }
        self.arguments.iter().try_for_each(|arguments| write!(out, "\n  args: {arguments}"))
    }
}

/// A task with each full path in it put as the kind of thing that it is. Its folders' names say nothing of the tool.
pub fn as_task(text: &str) -> String {
    let kind = |word: &str| {
        let path = word.trim_matches(|c: char| c.is_ascii_punctuation() && !"/~".contains(c));
        let name = path.strip_prefix(['/', '~']).filter(|_| path != text.trim())?.rsplit_once('/')?.1;
        Some(name.rsplit_once('.').map_or("directory".into(), |(_, ending)| format!("{ending} file")))
    };
    text.split(' ').map(|word| kind(word).unwrap_or(word.into())).collect::<Vec<_>>().join(" ")
}

impl Catalog<'_> {
    /// Few words are known to a catalog, so one that is not is taken for a typo only if nothing else fits.
    pub fn search(&self, db: &Connection, question: &CardQuestion) -> Result<Vec<Found>> {
        let found = self.ranked(db, question, question.query)?;
        if found.iter().any(|found| found.is_strong) {
            return Ok(found);
        }
        let alike = self.index.terms_like_the_unknown(question.query)?;
        let mended = question.query.mended(question.text, question.weights.typos, |term| match alike.get(term) {
            None if question.query.index_of(term).is_some() => self.index.frequency(term),
            cards => Ok(cards.copied().unwrap_or_default().into()),
        })?;
        let again = if mended == *question.query { Vec::new() } else { self.ranked(db, question, &mended)? };
        Ok(if again.first().is_some_and(|found| found.is_strong) { again } else { found })
    }

    fn ranked(&self, db: &Connection, question: &CardQuestion, query: &Query) -> Result<Vec<Found>> {
        let scorer = self.index.scorer(query)?;
        let wanted = |row| self.wanted(question, &scorer, row).transpose();
        let matching = self.index.matching(query)?.into_iter();
        let mut found: Vec<_> = matching.filter_map(wanted).take(question.limit + SHORTLIST).collect::<Result<_>>()?;
        if let Some(meaning) = question.meaning {
            let shelf = question.kind.map_or(Shelf::AllCards, Shelf::Cards);
            let nearest: HashMap<_, _> =
                meaning.nearest(shelf, None, (question.limit + SHORTLIST) as u32)?.into_iter().collect();
            let related = nearest.iter().filter(|(_, likeness)| **likeness >= RELATED).map(|(key, _)| *key).collect();
            let mut rows = embedding::rows_of(self.index, related)?;
            rows.retain(|row| found.iter().all(|known| known.row != *row));
            found.extend(rows.into_iter().filter_map(wanted).collect::<Result<Vec<_>>>()?);
            for found in &mut found {
                let key = embedding::key_of(self.index, found.row)?;
                found.likeness = nearest.get(&key).map_or_else(|| meaning.likeness_of(key), |it| Ok(Some(*it)))?;
            }
            blend(&mut found, question.weights);
            favour_siblings(&mut found);
        }
        let nudges = Nudges::load(db, question.query, question.weights.feedback)?;
        let caution = question.weights.caution;
        let usage = found
            .iter()
            .any(|found| found.entry.id.kind != Kind::Op)
            .then(question.usage)
            .transpose()?
            .unwrap_or_default();
        for found in &mut found {
            found.score *= nudges.factor(&found.entry.id.within(&found.entry.scope));
            found.score *= usage.factor(&found.entry.id);
            found.usage = usage.of(&found.entry.id).filter(|_| found.entry.id.kind != Kind::Op).cloned();
            found.is_strong = found.likeness >= Some(ALIKE * caution) || found.wording.share >= STRONG * caution;
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.truncate(question.limit);
        Ok(found)
    }

    fn wanted(&self, question: &CardQuestion, scorer: &Scorer, row: i64) -> Result<Option<Found>> {
        let entry = self.index.entry(row)?.and_then(|entry| self.seen(entry)).filter(|entry| {
            question.kind.is_none_or(|kind| entry.id.kind == kind) && (question.with_disabled || !entry.disabled)
        });
        let Some(entry) = entry else { return Ok(None) };
        let wording = scorer.score(row)?;
        Ok(Some(Found {
            entry,
            score: wording.score,
            is_strong: false,
            arguments: None,
            usage: None,
            likeness: None,
            row,
            wording,
        }))
    }
}

fn blend(found: &mut [Found], weights: &Weights) {
    let top_words = found.iter().map(|found| found.wording.score).fold(f32::EPSILON, f32::max);
    let top_likeness = found.iter().filter_map(|found| found.likeness).fold(RELATED, f32::max);
    for found in found {
        // What has no vector yet is taken to mean what its words say, so that it loses no place for want of one.
        let likeness = found.likeness.unwrap_or(top_likeness * found.wording.score / top_words).max(0.0);
        found.score = RARE_WORD * found.wording.score + weights.meaning * likeness;
    }
}

fn favour_siblings(found: &mut [Found]) {
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut best: HashMap<_, Vec<f32>> = HashMap::default();
    for found in &*found {
        best.entry(found.entry.key()).or_default().push(found.score);
    }
    for found in found {
        let few = &best[&found.entry.key()];
        found.score += SIBLINGS * few.iter().take(BEST_FEW).sum::<f32>() / few.len().min(BEST_FEW) as f32;
    }
}
