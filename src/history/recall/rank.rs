//! Orders sessions by their words, then by their meaning if there are vectors, and says whether the first fits.

use rusqlite::Connection;

use super::judge::Judge;
use super::{Question, by_meaning, by_words, evidence};
use crate::error::Result;
use crate::history::projects::PlaceId;
use crate::models::Document;
use crate::search::feedback::Nudges;
use crate::search::index::{Label, Snapshot};
use crate::search::rerank::RERANKED;
use crate::search::retrieve::{Match, Matches, rarity};
use crate::search::{Query, TermSet};
use crate::time::Moment;

/// What recency adds is halved in this many days.
const HALF_LIFE: f32 = 60.0;
/// How many times more it counts when the question asks for the latest.
const WHEN_ASKED: f32 = 10.0;
/// It is then halved for each newer session with this share of the best score.
const RIVAL: f32 = 0.75;

/// A match is strong when its best passage and its session hold, on average, this share of the question's worth.
const MOST_OF_IT: f32 = 0.5;
/// With vectors to go by too, words alone decide only at this share, and meaning alone at this likeness.
const NEARLY_ALL: f32 = 0.75;
const ALIKE: f32 = 0.62;
/// Below those, evidence must come to `ENOUGH`: likeness, this much for each rare word that the best passage holds, and
/// this much each time the question's length grows e-fold. A short question misses a word when it is about something
/// else, and a long description does so anyway.
const RARE_WORD: f32 = 0.43;
const WORDINESS: f32 = 0.2;
const ENOUGH: f32 = 1.35;

/// Those figures are for so many passages or more. With fewer, down to the second number, likeness counts for more.
const MANY_PASSAGES: f32 = 20_000.0;
const FEW_PASSAGES: f32 = 100.0;

pub struct Ranking {
    pub families: Vec<Family>,
    pub worth: Vec<f32>,
    pub is_strong: bool,
    pub better_in: Option<PlaceId>,
}

/// A session with its subagents.
pub struct Family {
    pub id: u32,
    /// About 1 for the best.
    pub score: f32,
    /// Best first, and never empty.
    pub passages: Vec<Match>,
    /// That of its nearest passage, if it has vectors.
    pub likeness: Option<f32>,
}

pub fn rank(db: &Connection, index: &Snapshot, question: &Question, judge: &Judge, query: &Query) -> Result<Ranking> {
    let mut matches = index.matches(query)?;
    let (within, elsewhere) = by_words::judged(judge, std::mem::take(&mut matches.passages));
    let (mut families, has_phrases) = by_words::order(index, question, query, &matches, &within)?;
    // A quoted phrase that is found says all that there is to say.
    if let Some(meaning) = question.meaning.filter(|_| query.phrases.is_empty() || !has_phrases) {
        families = by_meaning::Blend { index, question, meaning, judge, matches: &matches }.order(&within, families)?;
    }
    let nudges = Nudges::<u32>::load(db, query, question.weights.feedback)?;
    nudge(index, question, &nudges, &mut families);
    if let Some(reranker) = question.reranker {
        let best = families.len().min(RERANKED);
        let document = |family: &Family| {
            let (turn, span) = evidence::source(db, index, &family.passages[0])?;
            Ok(Document { text: turn.map(|turn| turn.text).unwrap_or_default(), windows: vec![span] })
        };
        let documents: Vec<_> = families[..best].iter().map(document).collect::<Result<_>>()?;
        reranker.rescore(&mut families[..best], &documents, |family| &mut family.score);
        families[..best].sort_by(|a, b| b.score.total_cmp(&a.score));
    }
    families.truncate(question.limit);

    let fits = |families: &[Family]| families.first().is_some_and(|best| fits(index, question, query, &matches, best));
    let is_strong = has_phrases && fits(&families);
    let mut better_in = None;
    if !is_strong
        && let (others, true) = by_words::order(index, question, query, &matches, &elsewhere)?
        && fits(&others)
    {
        better_in = Some(index.label(others[0].passages[0].passage, Label::Place) as PlaceId);
    }
    Ok(Ranking { families, worth: matches.worth, is_strong, better_in })
}

/// Recency is reckoned from the newest of the rivals, so a project that has lain idle ranks as it did then.
fn nudge(index: &Snapshot, question: &Question, nudges: &Nudges<u32>, families: &mut [Family]) {
    let second = |family: &Family| index.label(family.passages[0].passage, Label::Second);
    let newest = families.iter().map(second).max().unwrap_or_default().min(Moment::now().0 as u64 / 1000);
    let best = families.iter().map(|family| family.score).fold(0.0, f32::max);
    let rivals: Vec<_> = families.iter().filter(|family| family.score >= RIVAL * best).map(second).collect();
    let recency = question.weights.recency * if question.cues.wants_latest { WHEN_ASKED } else { 1.0 };
    for family in families.iter_mut() {
        // The last word on something may be only an hour later than the one before.
        let age = match question.cues.wants_latest {
            true => rivals.iter().filter(|rival| **rival > second(family)).count() as f32,
            false => newest.saturating_sub(second(family)) as f32 / 86_400.0 / HALF_LIFE,
        };
        family.score *= nudges.factor(&family.id) * (1.0 + recency * (-age).exp2()) / (1.0 + recency);
    }
    families.sort_by(|a, b| b.score.total_cmp(&a.score));
}

fn fits(index: &Snapshot, question: &Question, query: &Query, matches: &Matches, family: &Family) -> bool {
    // Being of the right project, agent or week is no evidence of being on the subject. Nor is a guess by itself.
    let cues = Some(question.cues.terms).filter(|cues| (cues.len() as usize) < query.terms.len()).unwrap_or_default();
    let worth: Vec<_> =
        (0..).zip(&matches.worth).map(|(n, worth)| if cues.contains(n) { 0.0 } else { *worth }).collect();
    let held =
        || family.passages.iter().map(|found| found.terms).filter(|terms| terms.without(query.guesses()).len() > 0);
    let best = held().map(|terms| terms.share_of(&worth)).fold(0.0, f32::max);
    let share = best.midpoint(held().fold(TermSet::default(), TermSet::union).share_of(&worth));
    let rare_words = best * worth.iter().sum::<f32>() / rarity(0, index.len());
    let caution = question.weights.caution;
    // The nearest of many passages is nearer by chance than the nearest of few, by the root of the logarithm.
    let surprise = (MANY_PASSAGES.ln() / (index.len() as f32).clamp(FEW_PASSAGES, MANY_PASSAGES).ln()).sqrt();
    match family.likeness.map(|likeness| likeness * surprise) {
        None => share >= MOST_OF_IT * caution,
        Some(likeness) => {
            share >= NEARLY_ALL * caution
                || likeness >= ALIKE * caution
                || likeness + RARE_WORD * rare_words + WORDINESS * (matches.worth.len() as f32).ln() >= ENOUGH * caution
        }
    }
}
