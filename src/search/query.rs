//! A question as typed, made into weighted terms. No text is a syntax error.

use std::sync::LazyLock;

use super::tokens::{self, Shape};

/// A pasted stack trace says what it has to say well within this.
const MOST_TERMS: usize = 64;
const LONGEST_QUERY: usize = 16 << 10;

/// An identifier's words count for less than the identifier, or three common words would outvote it.
const PART_WEIGHT: f32 = 0.5;
/// A hash's prefix finds its short form, and must not count the long form twice.
const ALIAS_WEIGHT: f32 = 0.5;
/// The words of the question before choose the session, and the new ones the passage.
const PREVIOUS_WEIGHT: f32 = 0.7;

/// The words that frame a question rather than name its subject.
static FRAMING: LazyLock<String> = LazyLock::new(|| format!(" {}", tokens::joined(include_str!("framing_words.txt"))));

#[derive(Debug, Clone, PartialEq)]
pub struct Term {
    pub text: String,
    pub weight: f32,
    /// "confg as config", if it is a guess at a typo.
    pub respelt: Option<String>,
}

/// Two terms that follow each other in the question, `gap` words apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pair {
    pub first: usize,
    pub second: usize,
    pub gap: u32,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Query {
    pub terms: Vec<Term>,
    pub pairs: Vec<Pair>,
    /// What stood in double quotes: terms, each with its position.
    pub phrases: Vec<Vec<(usize, String)>>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let text = opening(text);
        let mut query = Self::subject(text);
        if query.terms.is_empty() {
            query = Self::of(text, |_| true);
        }
        let pieces: Vec<_> = text.split(['"', '“', '”']).collect();
        let closed = &pieces[..pieces.len() - 1];
        query.phrases = closed.iter().skip(1).step_by(2).map(|piece| phrase(piece)).filter(|p| p.len() > 1).collect();
        query
    }

    /// Only what the text is about, which may be nothing.
    pub fn subject(text: &str) -> Self {
        Self::of(opening(text), |term| !FRAMING.contains(&format!(" {term} ")))
    }

    /// A follow-up, with the subject that it takes for granted from the question before.
    pub fn following(mut self, previous: &Self) -> Self {
        if !previous.terms.is_empty() && self.terms.iter().all(|term| FRAMING.contains(&format!(" {} ", term.text))) {
            return previous.clone();
        }
        for term in &previous.terms {
            self.add(&term.text, term.weight * PREVIOUS_WEIGHT);
        }
        self
    }

    /// Those of its terms that `text` has.
    pub fn terms_of(&self, text: &str) -> TermSet {
        let mut terms = TermSet::default();
        tokens::each(text, |token| {
            if let Some(term) = self.index_of(token.term) {
                terms.insert(term);
            }
        });
        terms
    }

    fn of(text: &str, names_subject: impl Fn(&str) -> bool) -> Self {
        let mut query = Self::default();
        let mut previous: Option<(usize, u32)> = None;
        tokens::each(text, |token| {
            let weight = match token.shape {
                Shape::Word if !names_subject(token.term) => return,
                Shape::Alias if !token.term.is_ascii() => return,
                Shape::Word | Shape::Whole => 1.0,
                Shape::Part => PART_WEIGHT,
                Shape::Alias => ALIAS_WEIGHT,
            };
            let Some(term) = query.add(token.term, weight) else { return };
            if matches!(token.shape, Shape::Word | Shape::Part) {
                let pair = previous.map(|(first, at)| Pair { first, second: term, gap: token.position - at });
                let is_new = |pair: &Pair| pair.first != term && !query.pairs.contains(pair);
                if let Some(pair) = pair.filter(is_new).filter(|_| query.pairs.len() < MOST_TERMS) {
                    query.pairs.push(pair);
                }
                previous = Some((term, token.position));
            }
        });
        query
    }

    fn add(&mut self, text: &str, weight: f32) -> Option<usize> {
        if let Some(known) = self.index_of(text) {
            self.terms[known].weight = self.terms[known].weight.max(weight);
            return Some(known);
        }
        (self.terms.len() < MOST_TERMS).then(|| {
            self.terms.push(Term { text: text.into(), weight, respelt: None });
            self.terms.len() - 1
        })
    }

    pub fn index_of(&self, term: &str) -> Option<usize> {
        self.terms.iter().position(|known| known.text == term)
    }
}

pub(super) fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_QUERY)]
}

fn phrase(text: &str) -> Vec<(usize, String)> {
    let mut words = Vec::new();
    tokens::each(text, |token| {
        if matches!(token.shape, Shape::Word | Shape::Part) && words.len() < MOST_TERMS {
            words.push((token.position as usize, token.term.to_owned()));
        }
    });
    words
}

/// Some of a query's terms, by index.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TermSet(u64);

impl FromIterator<usize> for TermSet {
    fn from_iter<I: IntoIterator<Item = usize>>(terms: I) -> Self {
        Self(terms.into_iter().fold(0, |set, term| set | 1 << term))
    }
}

impl TermSet {
    pub fn insert(&mut self, term: usize) {
        self.0 |= 1 << term;
    }

    pub fn contains(self, term: usize) -> bool {
        self.0 >> term & 1 == 1
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The part of the total of `worth` that these terms make up.
    pub fn share_of(self, worth: &[f32]) -> f32 {
        let held: f32 = worth.iter().enumerate().filter(|(term, _)| self.contains(*term)).map(|(_, worth)| worth).sum();
        held / worth.iter().sum::<f32>().max(f32::EPSILON)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        crate::text::list(Query::parse(text).terms.into_iter().map(|term| term.text))
    }

    #[test]
    fn the_frame_of_a_question_is_dropped_unless_it_is_all_there_is() {
        assert_eq!(terms("Why did we drop the retries?"), "drop, retri");
        assert_eq!(terms("why"), "whi");
    }

    #[test]
    fn only_closed_quotes_make_a_phrase() {
        assert_eq!(
            Query::parse(r#"a "lock the file" b "left open"#).phrases,
            [[(0, "lock".into()), (2, "file".into())]]
        );
    }
}
