//! Gathers the turns of a ranked session that may hold the answer, and has the best of their sentences quoted.

use std::ops::Range;

use rusqlite::Connection;

use super::rank::Family;
use super::{Hit, Passage};
use crate::error::Result;
use crate::history::Role;
use crate::history::archive::{Session, StoredTurn};
use crate::history::projects::Scope;
use crate::search::excerpt::{Quoter, Source};
use crate::search::index::{Label, Snapshot};

/// One more matching passage is considered for each this many bytes of room.
const ROOM_PER_PASSAGE: usize = 160;
/// A matching passage lends this share of its relevance to what surrounds it in its turn, this far each way.
const SURROUNDINGS: f32 = 0.6;
const AROUND: usize = 1200;
/// A matching request or error lends this share to the answer that closed it, which may share no word with it.
const ITS_ANSWER: f32 = 0.7;
/// The asker knows what was asked. The agent's words are the ones that answer.
const REQUEST: f32 = 0.8;

struct Candidate {
    turn: StoredTurn,
    /// They may overlap.
    spans: Vec<(Range<usize>, f32)>,
}

pub fn gather(
    db: &Connection,
    index: &Snapshot,
    scope: &Scope,
    family: &Family,
    quoter: &mut Quoter,
    room: usize,
) -> Result<Option<Hit>> {
    let candidates = candidates(db, index, family, room / ROOM_PER_PASSAGE)?;
    let mut sessions: Vec<Session> = Session::get(db, scope, family.id.into())?.into_iter().collect();
    for candidate in &candidates {
        if sessions.iter().all(|session| session.row != candidate.turn.session) {
            sessions.extend(Session::get(db, scope, candidate.turn.session)?);
        }
    }
    // The index may be a moment behind the archive, and name turns that have gone.
    let Some(heading) = sessions.first() else { return Ok(None) };
    let mut passages = Vec::new();
    let mut sources = Vec::new();
    for Candidate { turn, spans } in &candidates {
        let Some(session) = sessions.iter().find(|session| session.row == turn.session) else { continue };
        let passage = Passage { id: session.turn_id(turn.n), role: turn.role, at: turn.at, text: String::new() };
        sources.push(Source {
            text: &turn.text,
            parts: flatten(&turn.text, spans),
            overhead: passage.to_string().len() + 1,
        });
        passages.push((turn.n, passage));
    }
    let quotes = quoter.quote(&sources, room.saturating_sub(Hit::heading(heading).len() + 2));
    passages.iter_mut().zip(quotes).for_each(|((_, passage), quote)| passage.text = quote);
    passages.retain(|(_, passage)| !passage.text.is_empty());
    let Some(best) = passages.first().map(|(_, passage)| passage.id.clone()) else { return Ok(None) };
    passages.sort_by_key(|(n, passage)| (passage.at, *n));
    let passages = passages.into_iter().map(|(_, passage)| passage).collect();
    Ok(Some(Hit { session: sessions.swap_remove(0), score: family.score, passages, best }))
}

/// Best first.
fn candidates(db: &Connection, index: &Snapshot, family: &Family, most: usize) -> Result<Vec<Candidate>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    let mut add = |turn: StoredTurn, span: Range<usize>, relevance: f32| {
        let relevance = relevance * if matches!(turn.role, Role::User | Role::Task) { REQUEST } else { 1.0 };
        let spans =
            [(span.start.saturating_sub(AROUND)..span.end + AROUND, relevance * SURROUNDINGS), (span, relevance)];
        match candidates.iter_mut().find(|known| known.turn.row == turn.row) {
            Some(known) => known.spans.extend(spans),
            None => candidates.push(Candidate { turn, spans: spans.into() }),
        }
    };
    for found in family.passages.iter().take(most.max(1)) {
        let label = |label| index.label(found.passage, label) as usize;
        let Some(turn) = StoredTurn::get(db, label(Label::Turn) as i64)? else { continue };
        let relevance = found.score / family.passages[0].score;
        let answer = if turn.role == Role::Agent { None } else { StoredTurn::answer_after(db, turn.session, turn.n)? };
        add(turn, label(Label::Start)..label(Label::End), relevance);
        if let Some(answer) = answer {
            add(answer, 0..AROUND, relevance * ITS_ANSWER);
        }
    }
    Ok(candidates)
}

/// Overlapping spans as parts that follow each other, each as relevant as the best span over it. Edges move to line ends.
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
    let (from, at) = (text.floor_char_boundary(at.saturating_sub(NEAR)), text.floor_char_boundary(at));
    let before = &text[from..at];
    let start = before.rfind('\n').map(|end| end + 1).max(before.rfind(". ").map(|end| end + 2));
    start.map_or(if from == 0 { 0 } else { at }, |start| from + start)
}
