//! Orders sessions by their best passage and by what they are about as a whole. A subagent counts for its parent.

use super::Question;
use super::judge::Judge;
use super::rank::Family;
use crate::error::Result;
use crate::search::Query;
use crate::search::index::Snapshot;
use crate::search::retrieve::{Match, Matches};

/// A passage's score grows with the count of the question's words in it, to this power. Many common words together say
/// more than BM25 allows, and one rare word less.
const BREADTH: f32 = 0.2;
/// What a session's second-best passage adds, as a share of its score.
pub const RUNNER_UP: f32 = 0.3;
/// Word order is weighed only for this many sessions, and this many passages of each.
const SHORTLIST: usize = 16;
const PASSAGES_EACH: usize = 12;

/// Those that were asked about, and those that are only there to be widened to.
pub fn judged(judge: &Judge, passages: Vec<Match>) -> (Vec<Match>, Vec<Match>) {
    let breadth: Vec<_> = (0..=u64::BITS).map(|terms| (terms as f32).powf(BREADTH)).collect();
    let (mut within, mut elsewhere) = (Vec::new(), Vec::new());
    for found in passages {
        let Some(verdict) = judge.judge(found.passage) else { continue };
        let score = found.score * verdict.lean * breadth[found.terms.len() as usize];
        let list = if verdict.is_within { &mut within } else { &mut elsewhere };
        list.push(Match { score, terms: found.terms.union(verdict.terms), ..found });
    }
    (within, elsewhere)
}

/// The best families of `passages`, best first, and whether they hold the quoted phrases.
pub fn order(
    index: &Snapshot,
    question: &Question,
    query: &Query,
    matches: &Matches,
    passages: &[Match],
) -> Result<(Vec<Family>, bool)> {
    let exact = if query.phrases.is_empty() { Vec::new() } else { index.with_phrases(query, passages)? };
    let mut shortlist = Vec::new();
    for family in families(if exact.is_empty() { passages } else { &exact }, question, matches) {
        shortlist.extend(family.passages.into_iter().take(PASSAGES_EACH));
    }
    shortlist.sort_by_key(|found: &Match| found.passage);
    let closeness = index.closeness(query, &matches.worth, &shortlist)?;
    for (found, closeness) in shortlist.iter_mut().zip(closeness) {
        found.score += question.weights.closeness * closeness.min(found.score);
    }
    Ok((families(&shortlist, question, matches), query.phrases.is_empty() || !exact.is_empty()))
}

/// By family. Each kind of score is scaled to its best and added, which finds the right one more often than adding
/// ranks does.
pub fn scores(passages: &[Match], question: &Question, matches: &Matches) -> Vec<f32> {
    let mut best_two = vec![(0.0_f32, 0.0_f32); matches.groups.len()];
    for found in passages {
        let (first, second) = &mut best_two[found.group as usize];
        (*first, *second) = (first.max(found.score), second.max(first.min(found.score)));
    }
    let best: Vec<_> = best_two.into_iter().map(|(first, second)| first + RUNNER_UP * second).collect();
    let wholes = || best.iter().zip(&matches.groups).map(|(best, whole)| if *best > 0.0 { whole.score } else { 0.0 });
    let top_passage = best.iter().copied().fold(f32::EPSILON, f32::max);
    let top_whole = wholes().fold(f32::EPSILON, f32::max);
    let weight = question.weights.whole_session;
    best.iter()
        .zip(wholes())
        .map(|(best, whole)| (best / top_passage + weight * whole / top_whole) / (1.0 + weight))
        .collect()
}

fn families(passages: &[Match], question: &Question, matches: &Matches) -> Vec<Family> {
    let scores = scores(passages, question, matches).into_iter().enumerate().filter(|(_, score)| *score > 0.0);
    let mut families: Vec<_> =
        scores.map(|(id, score)| Family { id: id as u32, score, passages: Vec::new(), likeness: None }).collect();
    families.sort_by(|a, b| b.score.total_cmp(&a.score));
    families.truncate(SHORTLIST.max(question.limit));

    let mut places = vec![usize::MAX; matches.groups.len()];
    for (place, family) in families.iter().enumerate() {
        places[family.id as usize] = place;
    }
    for found in passages {
        if let Some(family) = families.get_mut(places[found.group as usize]) {
            family.passages.push(*found);
        }
    }
    for family in families.iter_mut() {
        family.passages.sort_by(|a, b| b.score.total_cmp(&a.score));
    }
    families
}
