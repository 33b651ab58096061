//! What a decision takes or drops, and whether two decisions speak of the same thing.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::cues::{Cue, Cued};
use crate::search::Query;

/// A name from the code must come this early in its clause to be what the clause is about.
const LEAD: usize = 3;
/// A shorter name, such as `id`, is too many things' name.
const SHORTEST_NAME: usize = 6;
/// Of plain words, a longer run describes something and does not name it.
const MOST_WORDS: usize = 4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// The name, or else the first term. Only subjects with one key are compared.
    pub key: String,
    /// Empty if it is a name.
    terms: Vec<String>,
    /// The terms of what it is for, or where it is.
    purpose: Vec<String>,
}

impl Subject {
    /// Plain words make a subject only `with_words`, since a mere step is seldom about what its first word names.
    pub fn of(sentence: &Cued, clause: Range<usize>, with_words: bool) -> Option<Self> {
        let text = sentence.text[clause.clone()].trim();
        if sentence.within(&[Cue::Copies], clause.clone()).is_some() {
            return None;
        }
        let purpose =
            sentence.next(&[Cue::Purpose], clause.end).map(|(_, cue)| &sentence.text[sentence.clause(cue.end)]);
        let purpose = text.split_once(" to `").map(|(_, place)| place).or(purpose).map(terms).unwrap_or_default();
        if let Some(key) = name(text) {
            return Some(Self { key, terms: Vec::new(), purpose });
        }
        let terms = Some(terms(text)).filter(|terms| with_words && terms.len() <= MOST_WORDS)?;
        Some(Self { key: terms.first()?.clone(), terms, purpose })
    }

    pub fn is_name(&self) -> bool {
        self.terms.is_empty()
    }

    /// Redis for the queue is not Redis for the cache.
    pub fn is(&self, other: &Self) -> bool {
        let holds = |all: &Self, part: &Self| part.terms.iter().all(|term| all.terms.contains(term));
        self.key == other.key
            && (holds(self, other) || holds(other, self))
            && (self.purpose.is_empty()
                || other.purpose.is_empty()
                || self.purpose.iter().any(|it| other.purpose.contains(it)))
    }
}

fn terms(text: &str) -> Vec<String> {
    Query::subject(text)
        .terms
        .into_iter()
        .map(|term| term.text)
        .filter(|term| !["use", "our"].contains(&&**term))
        .collect()
}

/// What stands in backticks or is spelt like an identifier, without its arguments or its type.
fn name(clause: &str) -> Option<String> {
    let is_name = |word: &&str| {
        word.starts_with('`')
            || word.starts_with(char::is_lowercase) && word.contains(|c: char| c.is_uppercase() || "_-".contains(c))
    };
    let word = clause.split(' ').take(LEAD + 1).find(is_name)?;
    // "`old` → `new`" takes the new one.
    let after = clause.split_once(word)?.1;
    let word = [" → ", " -> "].iter().find_map(|arrow| after.strip_prefix(arrow)?.split(' ').next()).unwrap_or(word);
    let name = word.trim_start_matches('`').split(['`', '(', ':', '=']).next()?.to_lowercase();
    Some(name.replace(|c: char| !c.is_alphanumeric(), "")).filter(|name| name.len() >= SHORTEST_NAME)
}
