//! Gathers the turns of a ranked session that may hold the answer, and has the best of their sentences quoted.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;

use foldhash::HashSet;
use rusqlite::Connection;

use super::rank::Family;
use super::{Hit, Passage, Question};
use crate::error::Result;
use crate::history::Role;
use crate::history::archive::{Session, StoredTurn};
use crate::history::decisions::{Decision, Marks, Standing};
use crate::history::projects::path;
use crate::search::TermSet;
use crate::search::excerpt::{self, Quoter, Source};
use crate::search::index::{Label, Snapshot};
use crate::search::retrieve::Match;

/// One more matching passage is considered for each this many bytes of room.
const ROOM_PER_PASSAGE: usize = 160;
/// A matching passage lends this share of its relevance to what surrounds it in its turn, this far each way.
const SURROUNDINGS: f32 = 0.6;
const AROUND: usize = 1200;
/// A matching request or error lends this share to the reply that follows it, which may share no word with it.
const ITS_REPLY: f32 = 1.0;
/// And this share to the agent's last words before the user spoke again.
const ITS_CONCLUSION: f32 = 0.6;
/// A matching reply lends this share to the prompt just before it. Users give a short reason in their own words, and
/// the agent restates it in searchable ones.
const ITS_PROMPT: f32 = 1.0;
/// And this share to what the agent said just before and after it.
const ITS_NEIGHBOURS: f32 = 0.5;
/// Any match lends this share to the first of the next few turns that announces a finding. A diagnosis comes some
/// steps after its symptom, in other words.
const ITS_FINDING: f32 = 0.9;
const STEPS: u32 = 8;
/// Only the best passages are followed so far.
const FOLLOWED: usize = 4;
/// Relevance is a passage's share of the best one's score, to this power.
const SHARPNESS: f32 = 2.0;
/// The asker has the error already.
const ERROR: f32 = 0.6;
/// How much of a turn that is only lent relevance is considered.
const OPENING: usize = 600;

/// How well a decision fits is this much its own words, and the rest the relevance of where it stands.
const OWN_WORDS: f32 = 0.6;
const BEARS: f32 = 0.4;
const MOST_DECISIONS: usize = 3;
/// What is left of its confidence when nothing matches strongly.
const WEAK: f32 = 0.5;

struct Candidate {
    turn: StoredTurn,
    /// They may overlap.
    spans: Vec<(Range<usize>, f32)>,
    /// Those that it, or the turn that it belongs with, matched.
    terms: TermSet,
}

pub struct Gatherer<'a> {
    pub db: &'a Connection,
    pub index: &'a Snapshot,
    pub question: &'a Question<'a>,
    pub marks: &'a Marks,
    pub quoter: Quoter<'a>,
    pub is_strong: bool,
}

impl Gatherer<'_> {
    pub fn gather(&mut self, family: &Family, room: usize) -> Result<Option<Hit>> {
        let (db, scope) = (self.db, self.question.scope);
        let mut candidates = candidates(db, self.index, family, room / ROOM_PER_PASSAGE)?;
        candidates.retain(|candidate| candidate.turn.at < self.marks.known_until);
        let mut sessions: Vec<Session> = Session::get(db, scope, family.id.into())?.into_iter().collect();
        for candidate in &candidates {
            if sessions.iter().all(|session| session.row != candidate.turn.session) {
                sessions.extend(Session::get(db, scope, candidate.turn.session)?);
            }
        }
        for Candidate { turn, .. } in candidates.iter_mut().filter(|candidate| candidate.turn.role == Role::Edit) {
            let relative = sessions.iter().find_map(|session| path::below(&session.cwd, &turn.text)).map(str::to_owned);
            turn.text = relative.unwrap_or(std::mem::take(&mut turn.text));
        }
        // The index may be a moment behind the archive, and name turns that have gone.
        let Some(heading) = sessions.first() else { return Ok(None) };
        let heading_date = candidates.first().map_or(heading.updated, |best| best.turn.at);
        let mut passages = Vec::new();
        let mut sources = Vec::new();
        for Candidate { turn, spans, terms } in &candidates {
            let Some(session) = sessions.iter().find(|session| session.row == turn.session) else { continue };
            // The room for a mark is set aside before it is known whether the marked sentence is quoted.
            let mark = self.marks.on(turn.row).next().cloned();
            let passage =
                Passage { id: session.turn_id(turn.n), role: turn.role, at: turn.at, text: String::new(), mark };
            sources.push(Source {
                text: &turn.text,
                subject: *terms,
                is_terse: turn.role == Role::User && turn.text.len() < OPENING,
                parts: flatten(&turn.text, spans),
                overhead: passage.label(heading_date).len() + 2,
            });
            passages.push((turn, passage));
        }
        let room = room.saturating_sub(Hit::heading(heading, heading_date).len() + 2);
        let decisions =
            if self.question.wants_decisions { self.decisions(family, &candidates, room)? } else { Vec::new() };
        let taken: usize = decisions.iter().map(|decision| decision.to_string().len() + 1).sum();
        let quotes = self.quoter.quote(&sources, room - taken, !decisions.is_empty());
        for ((turn, passage), quote) in passages.iter_mut().zip(quotes) {
            (passage.mark, passage.text) = (self.marks.on(turn.row).find(|mark| mark.covers(&quote)).cloned(), quote);
        }
        passages.retain(|(_, passage)| !passage.text.is_empty());
        let best = decisions.first().map(|it| &it.id).or(passages.first().map(|(_, passage)| &passage.id));
        let Some(best) = best.cloned() else { return Ok(None) };
        passages.sort_by_key(|(turn, _)| (turn.at, turn.n));
        let passages = passages.into_iter().map(|(_, passage)| passage).collect();
        Ok(Some(Hit {
            session: sessions.swap_remove(0),
            at: heading_date,
            score: family.score,
            decisions,
            passages,
            best,
        }))
    }

    /// Those that bear on the question, by their own words or by standing where it is answered.
    fn decisions(&mut self, family: &Family, candidates: &[Candidate], mut room: usize) -> Result<Vec<Decision>> {
        let mut decisions = Decision::of_family(self.db, self.question.scope, family.id.into(), self.marks)?;
        let standing = family.score.min(1.0) * if self.is_strong { 1.0 } else { WEAK };
        for decision in &mut decisions {
            let spans = candidates.iter().filter(|it| it.turn.row == decision.turn).flat_map(|it| &it.spans);
            let there = spans
                .filter(|(span, _)| span.contains(&decision.start))
                .map(|(_, relevance)| *relevance)
                .fold(0.0, f32::max);
            // A decision is also about what the one that it replaces was about.
            let replaced =
                self.marks.all.iter().filter(|mark| mark.successor.is_some_and(|(turn, _)| turn == decision.turn));
            let replaced =
                replaced.filter(|mark| mark.reason == decision.conclusion).filter_map(|mark| mark.sentence.clone());
            let words: Vec<_> = replaced.chain([decision.words()]).collect();
            let fit = (OWN_WORDS * self.quoter.share_of(&words.join(" ")) + (1.0 - OWN_WORDS) * there).min(1.0);
            decision.confidence = (fit >= BEARS && there > 0.0).then_some(fit * standing);
        }
        decisions.retain(|decision| decision.confidence.is_some());
        decisions.sort_by(|a, b| b.confidence.partial_cmp(&a.confidence).unwrap_or(Ordering::Equal));
        let mut said = HashSet::default();
        decisions.retain(|decision| {
            let rest = room.checked_sub(decision.to_string().len() + 1).filter(|_| said.len() < MOST_DECISIONS);
            rest.filter(|_| said.insert(decision.conclusion.clone())).map(|rest| room = rest).is_some()
        });
        decisions.sort_by_key(|decision| (decision.standing != Standing::Decided, Reverse(decision.at)));
        for decision in &decisions {
            self.quoter.remember(&decision.words());
        }
        Ok(decisions)
    }
}

/// Best first.
fn candidates(db: &Connection, index: &Snapshot, family: &Family, most: usize) -> Result<Vec<Candidate>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    let mut add = |turn: StoredTurn, span: Range<usize>, relevance: f32, terms: TermSet| {
        let relevance = relevance * if turn.role == Role::Error { ERROR } else { 1.0 };
        let spans =
            [(span.start.saturating_sub(AROUND)..span.end + AROUND, relevance * SURROUNDINGS), (span, relevance)];
        match candidates.iter_mut().find(|known| known.turn.row == turn.row) {
            Some(known) => {
                known.spans.extend(spans);
                known.terms = known.terms.union(terms);
            }
            None => candidates.push(Candidate { turn, spans: spans.into(), terms }),
        }
    };
    for (place, found) in family.passages.iter().take(most.max(1)).enumerate() {
        let (turn, span) = source(db, index, found)?;
        let Some(turn) = turn else { continue };
        let relevance = (found.score / family.passages[0].score).powf(SHARPNESS);
        let lent = neighbours(db, &turn, if place < FOLLOWED { STEPS } else { 1 })?;
        add(turn, span, relevance, found.terms);
        for (neighbour, share) in lent {
            add(neighbour, 0..OPENING, relevance * share, found.terms);
        }
    }
    Ok(candidates)
}

/// The turns that belong with `turn`, each with the share of its relevance that they get.
fn neighbours(db: &Connection, turn: &StoredTurn, steps: u32) -> Result<Vec<(StoredTurn, f32)>> {
    let later = StoredTurn::from(db, turn.session, turn.n + 1, steps)?;
    let finding = later.iter().find(|later| later.role == Role::Agent && excerpt::opens_with_finding(&later.text));
    let mut lent: Vec<_> = finding.map(|finding| (finding.clone(), ITS_FINDING)).into_iter().collect();
    let next = later.into_iter().next().filter(|next| next.role == Role::Agent);
    if matches!(turn.role, Role::Agent | Role::Plan) {
        lent.extend(next.map(|next| (next, ITS_NEIGHBOURS)));

        let previous = StoredTurn::before(db, turn.session, turn.n, 1)?.pop();
        lent.extend(previous.and_then(|previous| match previous.role {
            Role::User => Some((previous, ITS_PROMPT)),
            Role::Agent => Some((previous, ITS_NEIGHBOURS)),
            _ => None,
        }));
    } else {
        lent.extend(next.map(|next| (next, ITS_REPLY)));
        lent.extend(StoredTurn::answer_after(db, turn.session, turn.n)?.map(|last| (last, ITS_CONCLUSION)));
    }
    Ok(lent)
}

/// Overlapping spans as parts that follow each other, each as relevant as the best span over it.
/// Edges move to line ends.
fn flatten(text: &str, spans: &[(Range<usize>, f32)]) -> Vec<(Range<usize>, f32)> {
    let spans: Vec<_> =
        spans.iter().map(|(span, relevance)| (snap(text, span.start)..snap(text, span.end), *relevance)).collect();
    let mut edges: Vec<_> = spans.iter().flat_map(|(span, _)| [span.start, span.end]).collect();
    edges.sort_unstable();
    edges.dedup();
    let part = |ends: &[usize]| {
        let over = spans.iter().filter(|(span, _)| span.contains(&ends[0])).map(|(_, relevance)| *relevance);
        Some((ends[0]..ends[1], over.reduce(f32::max)?))
    };
    edges.windows(2).filter_map(part).collect()
}

/// The start of the sentence that holds byte `at`, if that is near.
fn snap(text: &str, at: usize) -> usize {
    const NEAR: usize = 400;
    if at >= text.len() {
        return text.len();
    }
    let from = text.floor_char_boundary(at.saturating_sub(NEAR));
    let at = text.floor_char_boundary(at);
    let before = &text[from..at];
    let start = before.rfind('\n').map(|end| end + 1).max(before.rfind(". ").map(|end| end + 2));
    start.map_or(if from == 0 { 0 } else { at }, |start| from + start)
}

/// A passage's turn, unless that has gone, and its place in it.
pub fn source(db: &Connection, index: &Snapshot, found: &Match) -> Result<(Option<StoredTurn>, Range<usize>)> {
    let label = |label| index.label(found.passage, label) as usize;
    Ok(match label(Label::Turn) {
        0 => (StoredTurn::of_edit(db, label(Label::Start) as i64)?, 0..OPENING),
        turn => (StoredTurn::get(db, turn as i64)?, label(Label::Start)..label(Label::End)),
    })
}
