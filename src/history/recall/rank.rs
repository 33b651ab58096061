//! Orders sessions by their best passage and by what they are about as a whole. A subagent counts for its parent.

use foldhash::HashMap;
use strum::VariantArray;

use super::Question;
use crate::error::Result;
use crate::history::Role;
use crate::history::index::branch_label;
use crate::history::projects::{PlaceId, Standing};
use crate::ids::Harness;
use crate::search::TermSet;
use crate::search::index::{Label, Snapshot};
use crate::search::retrieve::{Match, Matches};
use crate::search::tokens::{self, Shape};
use crate::time::{Moment, Period};

/// The whole session's score against its best passage's. More favours sessions on the topic over one lucky passage.
const WHOLE_SESSION: f32 = 0.7;
/// What a passage gains from holding the question's words in the question's order.
const CLOSENESS: f32 = 0.8;
/// For sessions of a harness that the question names.
const NAMED_HARNESS: f32 = 1.2;
/// For sessions of a project that the question names. They seldom say its name themselves.
const NAMED_PROJECT: f32 = 1.2;
/// A passage's score grows with the count of the question's words in it, to this power. Many common words together say
/// more than BM25 allows, and one rare word less.
const BREADTH: f32 = 0.2;
/// What a session's second-best passage adds, as a share of its score.
const RUNNER_UP: f32 = 0.3;
/// A prompt this many seconds old is most likely the one that the caller is trying to answer.
const JUST_ASKED: u64 = 120;
const ECHO: f32 = 0.3;
/// Word order is weighed only for this many sessions, and this many passages of each.
const SHORTLIST: usize = 20;
const PASSAGES_EACH: usize = 12;
/// A match is strong when the best passage and its session hold, on average, this share of the question's worth.
const STRONG: f32 = 0.5;

/// Summaries restate, and reports and tasks are long and name everything, so they yield to what was said first-hand.
fn weight(role: Role) -> f32 {
    match role {
        Role::User | Role::Agent | Role::Plan | Role::Title => 1.0,
        Role::Error => 0.9,
        Role::Report | Role::Summary => 0.85,
        Role::Task => 0.7,
    }
}

pub struct Ranking {
    pub families: Vec<Family>,
    pub worth: Vec<f32>,
    pub is_strong: bool,
    pub better_in: Option<PlaceId>,
}

/// A session with its subagents.
pub struct Family {
    pub id: u32,
    pub score: f32,
    /// Best first.
    pub passages: Vec<Match>,
}

pub fn rank(index: &Snapshot, question: &Question) -> Result<Ranking> {
    let Question { query, scope, .. } = question;
    let mut matches = index.matches(query)?;
    let (mut within, mut elsewhere) = (Vec::new(), Vec::new());
    let judge = Judge::new(index, question);
    for found in std::mem::take(&mut matches.passages).into_iter().filter_map(|found| judge.weigh(found)) {
        match scope.standing(index.label(found.passage, Label::Place) as PlaceId) {
            Standing::Within => within.push(found),
            Standing::Elsewhere => elsewhere.push(found),
            Standing::Hidden => {}
        }
    }
    let (families, is_strong) = order(index, question, &matches, within)?;
    let mut better_in = None;
    if !is_strong && let (others, true) = order(index, question, &matches, elsewhere)? {
        better_in = Some(index.label(others[0].passages[0].passage, Label::Place) as PlaceId);
    }
    Ok(Ranking { families, worth: matches.worth, is_strong, better_in })
}

/// Applies the filters, and what is known of a passage besides its words.
struct Judge<'a> {
    index: &'a Snapshot,
    question: &'a Question<'a>,
    branch: Option<u64>,
    named: Option<(Harness, usize)>,
    /// By place: the terms that spell its project's name, if the question has them all.
    projects: HashMap<PlaceId, TermSet>,
    now: u64,
    /// By the number of terms matched.
    breadth: Vec<f32>,
}

impl<'a> Judge<'a> {
    fn new(index: &'a Snapshot, question: &'a Question) -> Self {
        let named = Harness::VARIANTS.iter().find_map(|harness| {
            let first_word = tokens::joined(<&str>::from(harness).split('-').next()?);
            Some((*harness, question.query.index_of(first_word.trim())?))
        });
        let branch = question.filter.branch.as_deref().map(branch_label);
        let spelt = |name: &str| {
            let mut terms = Vec::new();
            tokens::each(name, |token| {
                terms.extend((token.shape != Shape::Whole).then(|| question.query.index_of(token.term)))
            });
            terms.into_iter().collect::<Option<TermSet>>().filter(|terms| terms.len() > 0)
        };
        let places = question.scope.within().0.into_iter();
        let projects = places.filter_map(|place| Some((place, spelt(question.scope.projects.name(place))?))).collect();
        let breadth = (0..=question.query.terms.len()).map(|terms| (terms as f32).powf(BREADTH)).collect();
        Self { index, question, breadth, branch, named, projects, now: Moment::now().0 as u64 / 1000 }
    }

    fn weigh(&self, mut found: Match) -> Option<Match> {
        let Question { filter, own, .. } = self.question;
        let label = |label| self.index.label(found.passage, label);
        // Reading a label is the cost here, so each is read only if it matters. The index keeps whole seconds.
        let at = || Moment(label(Label::Second) as i64 * 1000);
        let is_live = own.is_some_and(|own| {
            found.group as i64 == own.family && label(Label::Session) as i64 == own.row && at() >= own.compacted
        });
        let passes = (filter.period == Period::ALWAYS
            || filter.period.contains(at())
            || filter.period.contains(Moment(at().0 + 999)))
            && filter.harness.is_none_or(|harness| label(Label::Harness) == harness as u64)
            && self.branch.is_none_or(|branch| label(Label::Branch) == branch)
            && filter.sessions.as_ref().map_or(!is_live, |rows| rows.contains(&(label(Label::Session) as i64)));
        let role = *Role::VARIANTS.get(label(Label::Role) as usize).filter(|_| passes)?;
        found.score *= weight(role) * self.breadth[found.terms.len() as usize];
        if !self.projects.is_empty()
            && let Some(name) = self.projects.get(&(label(Label::Place) as PlaceId))
        {
            found.score *= NAMED_PROJECT;
            found.terms = found.terms.union(*name);
        }
        if role == Role::User && label(Label::Second).abs_diff(self.now) < JUST_ASKED {
            found.score *= ECHO;
        }
        if let Some((_, term)) = self.named.filter(|(harness, _)| label(Label::Harness) == *harness as u64) {
            found.score *= NAMED_HARNESS;
            found.terms.insert(term);
        }
        Some(found)
    }
}

/// The families of `passages`, best first, and whether the first is a strong match.
fn order(
    index: &Snapshot,
    question: &Question,
    matches: &Matches,
    mut passages: Vec<Match>,
) -> Result<(Vec<Family>, bool)> {
    let mut has_phrases = true;
    if !question.query.phrases.is_empty() {
        let exact = index.with_phrases(question.query, &passages)?;
        has_phrases = !exact.is_empty();
        if has_phrases {
            passages = exact;
        }
    }
    let mut shortlist = Vec::new();
    for family in families(&passages, matches, SHORTLIST.max(question.limit)) {
        shortlist.extend(family.passages.into_iter().take(PASSAGES_EACH));
    }
    shortlist.sort_by_key(|found: &Match| found.passage);
    let closeness = index.closeness(question.query, &matches.worth, &shortlist)?;
    for (found, closeness) in shortlist.iter_mut().zip(closeness) {
        found.score += CLOSENESS * closeness.min(found.score);
    }
    let families = families(&shortlist, matches, question.limit);
    let is_strong = has_phrases && families.first().is_some_and(|best| coverage(best, matches) >= STRONG);
    Ok((families, is_strong))
}

/// The `most` best. Each kind of score is scaled to its best and added, which finds the right one more often than
/// adding ranks does.
fn families(passages: &[Match], matches: &Matches, most: usize) -> Vec<Family> {
    let mut best_two = vec![(0.0_f32, 0.0_f32); matches.groups.len()];
    for found in passages {
        let (first, second) = &mut best_two[found.group as usize];
        (*first, *second) = (first.max(found.score), second.max(first.min(found.score)));
    }
    let best: Vec<_> = best_two.into_iter().map(|(first, second)| first + RUNNER_UP * second).collect();
    let matched = || best.iter().zip(&matches.groups).enumerate().filter(|(_, (best, _))| **best > 0.0);
    let top_passage = best.iter().copied().fold(f32::EPSILON, f32::max);
    let top_whole = matched().map(|(_, (_, whole))| whole.score).fold(f32::EPSILON, f32::max);
    let mut families: Vec<_> = matched()
        .map(|(id, (best, whole))| {
            let score = (best / top_passage + WHOLE_SESSION * whole.score / top_whole) / (1.0 + WHOLE_SESSION);
            Family { id: id as u32, score, passages: Vec::new() }
        })
        .collect();
    families.sort_by(|a, b| b.score.total_cmp(&a.score));
    families.truncate(most);

    let mut places = vec![usize::MAX; best.len()];
    families.iter().enumerate().for_each(|(place, family)| places[family.id as usize] = place);
    for found in passages {
        families.get_mut(places[found.group as usize]).into_iter().for_each(|family| family.passages.push(*found));
    }
    families.iter_mut().for_each(|family| family.passages.sort_by(|a, b| b.score.total_cmp(&a.score)));
    families
}

fn coverage(family: &Family, matches: &Matches) -> f32 {
    let best = family.passages.iter().map(|found| found.terms.share_of(&matches.worth)).fold(0.0, f32::max);
    let all = family.passages.iter().fold(TermSet::default(), |all, found| all.union(found.terms));
    best.midpoint(all.share_of(&matches.worth))
}
