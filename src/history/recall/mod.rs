//! Answers a question from history: which sessions, and which of their words.

mod by_meaning;
mod by_words;
mod cues;
mod evidence;
mod judge;
mod rank;
mod related;
mod succession;

use std::fmt;

use rusqlite::Connection;
use serde::Serialize;

pub use cues::Cues;
use evidence::Gatherer;
use judge::Judge;
pub use related::related;
use succession::Succession;

use super::archive::{Session, SessionFilter, StoredTurn};
use super::decisions::{Decision, Mark};
use super::projects::Scope;
use super::{Role, embedding};
use crate::error::Result;
use crate::ids::Id;
use crate::search::Query;
use crate::search::excerpt::Quoter;
use crate::search::index::Snapshot;
use crate::search::rerank::Reranker;
use crate::search::vectors::Meaning;
use crate::settings::Weights;
use crate::text;
use crate::time::Moment;

/// Room is shared by score to this power: a clear winner gets nearly all, and close rivals get some each.
const ROOM_BY_SCORE: f32 = 10.0;
/// And by rank, since the first is right three times in four even when it is close.
const ROOM_BY_RANK: f32 = 0.6;
/// Enough for a heading and one sentence.
const LEAST_ROOM: usize = 260;
/// A word that this many passages hold is as likely a guess as any.
const COMMON: usize = 200;
const TITLE: usize = 48;

pub struct Question<'a> {
    pub text: &'a str,
    pub query: &'a Query,
    pub cues: &'a Cues,
    pub meaning: Option<&'a Meaning<'a>>,
    pub reranker: Option<&'a Reranker<'a>>,
    pub weights: &'a Weights,
    pub scope: &'a Scope,
    /// Other projects are searched too, at a discount.
    pub prefers_project: bool,
    /// Only these speakers' words are matched, if there are any.
    pub roles: &'a [Role],
    /// Each hit also gives the decisions that bear on the question.
    pub wants_decisions: bool,
    pub filter: &'a SessionFilter,
    /// The caller's own session. What it said since its last compaction is in its context already.
    pub own: Option<&'a Session>,
    /// The most sessions to give.
    pub limit: usize,
    /// The most bytes that the hits may take when printed.
    pub budget: usize,
    /// The same, if none of them is a strong match.
    pub weak_budget: usize,
}

impl Question<'_> {
    /// The only stretches that can hold an answer, unless that is all of them.
    fn stretches(&self, db: &Connection) -> Result<Option<Vec<i64>>> {
        let places: Vec<_> =
            if self.prefers_project { self.scope.visible_places().collect() } else { self.scope.within().0 };
        if places.len() == self.scope.projects.places() && *self.filter == SessionFilter::default() {
            return Ok(None);
        }
        let sessions = Session::extents(db, &places, self.filter)?.into_iter();
        Ok(Some(sessions.flat_map(|(session, last)| embedding::stretches(session, last)).collect()))
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Recalled {
    pub hits: Vec<Hit>,
    /// The best hit holds most of what the question asks about.
    pub is_strong: bool,
    /// A project outside the scope that matches well, when nothing inside does.
    pub better_in: Option<String>,
    /// The guesses at typos that the best hit rests on, as a sentence.
    pub respelt: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Hit {
    pub session: Session,
    /// When its best passage was said.
    pub at: Moment,
    pub score: f32,
    /// Those that hold come first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
    /// In the order they were said.
    pub passages: Vec<Passage>,
    /// The turn to read on from.
    pub best: Id,
}

#[derive(Debug, Serialize)]
pub struct Passage {
    pub id: Id,
    pub role: Role,
    pub at: Moment,
    pub text: String,
    /// What it says no longer holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
}

impl Hit {
    fn heading(session: &Session, at: Moment) -> String {
        format!("{} {} {}", session.provenance(), at.local().date(), text::line(&session.title, TITLE))
    }
}

impl fmt::Display for Hit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", Self::heading(&self.session, self.at))?;
        for decision in &self.decisions {
            writeln!(out, "{decision}")?;
        }
        self.passages.iter().try_for_each(|passage| writeln!(out, "{} {}", passage.label(self.at), passage.text))
    }
}

impl Passage {
    /// As much of `turn` as fits `room`.
    pub fn of(session: &Session, turn: StoredTurn, room: usize) -> Self {
        Self {
            id: session.turn_id(turn.n),
            role: turn.role,
            at: turn.at,
            text: text::line(&turn.text, room),
            mark: None,
        }
    }

    /// With its date, unless that is the date of the heading above it.
    fn label(&self, heading: Moment) -> String {
        let date = self.at.local().date();
        let date = if date == heading.local().date() { String::new() } else { format!("{date} ") };
        let mark = self.mark.as_ref().map(|mark| format!(" [{mark}]")).unwrap_or_default();
        format!("{} {date}{}{mark}>", self.id, self.role)
    }
}

impl fmt::Display for Passage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.label(self.at), self.text)
    }
}

pub fn recall(db: &Connection, index: &Snapshot, question: &Question) -> Result<Recalled> {
    let judge = &Judge::new(index, question);
    // Only what the asker may see counts, or a guess would tell of the words in a private project.
    let frequency =
        |term: &str| Ok(index.holding(term)?.filter(|it| judge.judge(*it).is_some()).take(COMMON).count() as u64);
    let query = &question.query.mended(question.text, question.weights.typos, frequency)?;
    let mut ranking = rank::rank(db, index, question, judge, query)?;
    let marks = &Succession { db, index, question, judge, query }.apply(&mut ranking)?;
    let held = ranking.families.first().map(|best| best.passages[0].terms).unwrap_or_default();
    let respelt =
        (0..).zip(&query.terms).filter(|(n, _)| held.contains(*n)).filter_map(|(_, term)| term.respelt.as_ref());
    let respelt = Some(format!("Read {}.", text::list(respelt))).filter(|_| held != held.without(query.guesses()));
    let left = if ranking.is_strong { question.budget } else { question.weak_budget };
    let mut left = left.saturating_sub(respelt.as_ref().map_or(0, |note| note.len() + "\nNote: ".len()));
    let shown = &ranking.families[..ranking.families.len().min(question.limit).min(left / LEAST_ROOM)];
    let quoter = Quoter::new(query, &ranking.worth);
    let mut gatherer = Gatherer { db, index, question, marks, quoter, is_strong: ranking.is_strong };
    let mut hits = Vec::new();
    for (place, family) in shown.iter().enumerate() {
        let later = shown.len() - place - 1;
        let share = |(step, rival): (usize, &rank::Family)| {
            (rival.score / family.score).powf(ROOM_BY_SCORE) * ROOM_BY_RANK.powi(step as i32)
        };
        let shares: f32 = shown[place..].iter().enumerate().map(share).sum();
        let room = LEAST_ROOM + (left.saturating_sub((later + 1) * LEAST_ROOM) as f32 / shares) as usize;
        let hit = gatherer.gather(family, room)?;
        // One byte for the blank line after it.
        if let Some((length, hit)) =
            hit.map(|hit| (hit.to_string().len() + 1, hit)).filter(|(length, _)| *length <= left)
        {
            left -= length;
            hits.push(hit);
        }
    }
    let better_in = ranking.better_in.map(|place| question.scope.projects.name(place).to_owned());
    Ok(Recalled { is_strong: ranking.is_strong && !hits.is_empty(), hits, better_in, respelt })
}
