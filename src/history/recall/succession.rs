//! Puts what holds now before what it replaced.

use rusqlite::Connection;

use super::Question;
use super::judge::Judge;
use super::rank::{Family, Ranking};
use crate::error::Result;
use crate::history::decisions::{Mark, Marks};
use crate::search::Query;
use crate::search::index::{Label, Snapshot};
use crate::search::retrieve::Match;

/// A replaced sentence is what was asked about if it holds this share of the question.
const ASKED_ABOUT: f32 = 0.4;
/// What a session keeps of its score when it is.
const REPLACED: f32 = 0.85;
/// A successor may have been replaced in its turn. It is followed this many times.
const GENERATIONS: usize = 4;

pub struct Succession<'a> {
    pub db: &'a Connection,
    pub index: &'a Snapshot,
    pub question: &'a Question<'a>,
    pub judge: &'a Judge<'a>,
    pub query: &'a Query,
}

impl Succession<'_> {
    /// Gives the marks on the families that are then ranked.
    pub fn apply(&self, ranking: &mut Ranking) -> Result<Marks> {
        let Question { scope, filter, limit, .. } = self.question;
        let mut followed = Vec::new();
        for _ in 0..GENERATIONS {
            let families: Vec<_> = ranking.families.iter().map(|family| family.id.into()).collect();
            let marks = Marks::load(self.db, scope, Some(&families), filter.known_until)?;
            let mut due: Vec<_> = marks.all.iter().filter(|mark| self.is_asked_about(mark, ranking)).collect();
            due.retain(|mark| !followed.contains(&mark.turn));
            if due.is_empty() {
                return Ok(marks);
            }
            for mark in due {
                followed.push(mark.turn);
                self.follow(mark, &mut ranking.families)?;
            }
            ranking.families.sort_by(|a, b| b.score.total_cmp(&a.score));
            // The old one is marked and not dropped, unless there is room for one alone.
            ranking.families.truncate(*limit);
        }
        Marks::load(self.db, scope, None, filter.known_until)
    }

    fn is_asked_about(&self, mark: &Mark, ranking: &Ranking) -> bool {
        let is_best = |family: &Family| self.index.label(family.passages[0].passage, Label::Turn) as i64 == mark.turn;
        let share = mark.sentence.as_ref().map(|sentence| self.query.terms_of(sentence).share_of(&ranking.worth));
        share >= Some(ASKED_ABOUT) || share != Some(0.0) && ranking.families.iter().any(is_best)
    }

    fn follow(&self, mark: &Mark, families: &mut Vec<Family>) -> Result<()> {
        let Some(old) = families.iter_mut().find(|family| i64::from(family.id) == mark.family) else { return Ok(()) };
        let (score, best) = (old.score, old.passages[0]);
        old.score *= REPLACED;
        let Some((turn, start)) = mark.successor else { return Ok(()) };
        let mut passages = self.index.labelled(Label::Turn, turn as u64)?;
        let holding = passages.find(|passage| self.index.label(*passage, Label::End) as usize > start);
        let Some(passage) = holding.filter(|it| self.judge.judge(*it).is_some_and(|verdict| verdict.is_within)) else {
            return Ok(());
        };
        let id = self.index.label(passage, Label::Group) as u32;
        match families.iter_mut().find(|family| family.id == id) {
            Some(new) => {
                new.score = new.score.max(score);
                new.passages.insert(0, Match { passage, group: id, score: new.passages[0].score, ..best });
            }
            None => families.push(Family {
                id,
                score,
                passages: vec![Match { passage, group: id, ..best }],
                likeness: None,
            }),
        }
        Ok(())
    }
}
