//! The earlier sessions that are worth mentioning unasked.
//! A search gives its best; this gives nothing unless it is sure.

use foldhash::HashSet;
use rusqlite::Connection;

use super::Question;
use super::judge::Judge;
use super::rank::{self, Family};
use crate::error::Result;
use crate::history::archive::{Session, StoredTurn};
use crate::search::index::{Label, Snapshot};
use crate::search::retrieve::rarity;

/// A session must come this near to the best one's score.
const RIVAL: f32 = 0.8;
/// The rare words that its best passage shares with the prompt, times the share of the prompt that they are. A long
/// prompt shares many by chance, and a short one all of its few. Less speaks more often, and is wrong more often.
const EVIDENCE: f32 = 1.7;
/// That is for so many passages or more. Among fewer, no word is as rare.
const MANY_PASSAGES: f32 = 2000.0;
/// The share of the prompt that the request must hold itself, since it is all that the agent is shown.
const ON_ITS_FACE: f32 = 0.27;
const ALIKE: f32 = 0.5;
/// A request that has this share of the prompt's very words may be the same form, filled in otherwise.
const SAME_FORM: f32 = 0.55;
const OPENING: usize = 1500;

/// Each with what the user had asked for there, the likeliest first.
pub fn related(db: &Connection, index: &Snapshot, question: &Question) -> Result<Vec<(Session, StoredTurn)>> {
    let ranking = rank::rank(db, index, question, &Judge::new(index, question), question.query)?;
    let worth = &ranking.worth;
    let best = ranking.families.first().map_or(0.0, |best| best.score);
    let rare_words = worth.iter().sum::<f32>() / rarity(0, index.len());
    let enough = EVIDENCE * ((index.len() as f32).ln_1p() / MANY_PASSAGES.ln()).min(1.0).powi(2);
    let mut related = Vec::new();
    for family in &ranking.families {
        let share = family.passages.iter().map(|found| found.terms.share_of(worth)).fold(0.0, f32::max);
        let is_near = family.likeness.map_or(family.score >= RIVAL * best, |likeness| likeness >= ALIKE);
        if !is_near || share * share * rare_words < enough {
            continue;
        }
        let session = Session::get(db, question.scope, family.id.into())?;
        related.extend(session.zip(request(db, index, family)?).filter(|(_, request)| {
            let opening = &request.text[..request.text.floor_char_boundary(OPENING)];
            question.query.terms_of(opening).share_of(worth) >= ON_ITS_FACE && !is_same_form(question.text, opening)
        }));
    }
    // What has been asked word for word time and again is a routine, and has no subject.
    let is_repeat = |(_, request): &(Session, StoredTurn)| request.text.starts_with(question.text);
    if related.iter().filter(|it| is_repeat(it)).count() > 1 {
        related.clear();
    }
    Ok(related)
}

/// "Work on ticket 41" has nothing to learn from "Work on ticket 17".
fn is_same_form(prompt: &str, request: &str) -> bool {
    let known: HashSet<_> = request.split_whitespace().collect();
    let (shared, own): (Vec<_>, Vec<_>) = prompt.split_whitespace().partition(|word| known.contains(word));
    let is_name = |word: &&str| word.contains(|c: char| c.is_ascii_digit() || c == '-');
    shared.len() as f32 >= SAME_FORM * (shared.len() + own.len()) as f32 && own.iter().any(is_name)
}

/// The one that led to its best passage.
fn request(db: &Connection, index: &Snapshot, family: &Family) -> Result<Option<StoredTurn>> {
    let turn = StoredTurn::get(db, index.label(family.passages[0].passage, Label::Turn) as i64)?;
    let n = turn.filter(|turn| turn.session == i64::from(family.id)).map_or(1, |turn| turn.n);
    let before = StoredTurn::typed_before(db, family.id.into(), n)?;
    before.map_or_else(|| StoredTurn::typed_before(db, family.id.into(), n + 8), |found| Ok(Some(found)))
}
