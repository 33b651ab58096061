//! Guesses what a word that is nowhere in the index was meant to be.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{Query, Term, TermSet, tokens};
use crate::error::Result;

/// A shorter word is one slip away from too many others.
const SHORTEST: usize = 5;
const LONGEST: usize = 24;
/// A question with more unknown words than this is about something else, or in another language.
const MOST_GUESSES: usize = 3;

impl Query {
    /// With each unknown word of `text` replaced by the commonest that is one slip away, at `weight` of its own.
    /// `frequency` says how many documents hold a term. A text with quotes in it is taken as it is spelt.
    pub fn mended(&self, text: &str, weight: f32, frequency: impl Fn(&str) -> Result<u64>) -> Result<Self> {
        let mut mended = self.clone();
        let words = super::query::opening(text).split(|c: char| !c.is_alphanumeric() && c != '_');
        let words = words.filter(|word| (SHORTEST..=LONGEST).contains(&word.len()) && weight > 0.0);
        let mut tried = HashSet::default();
        for word in words.filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic())) {
            let Some(term) = self.index_of(&tokens::stem(word)).filter(|_| !text.contains('"')) else { continue };
            if tried.len() == MOST_GUESSES || frequency(&self.terms[term].text)? > 0 || !tried.insert(term) {
                continue;
            }
            // Of the slips with one stem the shortest stays, which is the likeliest to be a word.
            let mut guesses = slips(&word.to_ascii_lowercase());
            guesses.sort_by_key(|guess| Reverse(guess.len()));
            let guesses: HashMap<_, _> = guesses.into_iter().map(|guess| (tokens::stem(&guess), guess)).collect();
            let counted = guesses.into_iter().map(|(stem, guess)| Ok((frequency(&stem)?, stem, guess)));
            let best = counted.collect::<Result<Vec<_>>>()?.into_iter().max();
            let is_new = |(_, stem, guess): &(u64, String, String)| {
                mended.index_of(stem).is_none() && !Self::subject(guess).terms.is_empty()
            };
            if let Some((1.., stem, guess)) = best.filter(is_new) {
                let respelt = Some(format!("{word} as {guess}"));
                mended.terms[term] = Term { text: stem, weight: self.terms[term].weight * weight, respelt };
            }
        }
        Ok(mended)
    }

    /// The terms that are guesses.
    pub fn guesses(&self) -> TermSet {
        (0..self.terms.len()).filter(|term| self.terms[*term].respelt.is_some()).collect()
    }
}

/// Every word with one letter less, more, changed or swapped with the next. The first letter is seldom the wrong one.
fn slips(word: &str) -> Vec<String> {
    let mut slips = Vec::new();
    for (before, after) in (1..=word.len()).map(|at| word.split_at(at)) {
        slips.extend(('a'..='z').map(|letter| format!("{before}{letter}{after}")));
        if let Some((letter, rest)) = after.split_at_checked(1) {
            slips.push(format!("{before}{rest}"));
            slips.extend(('a'..='z').map(|other| format!("{before}{other}{rest}")));
            slips.extend(rest.split_at_checked(1).map(|(next, rest)| format!("{before}{next}{letter}{rest}")));
        }
    }
    slips
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slip_anywhere_but_at_the_start_is_mended_and_known_words_are_left() {
        let known = ["configur", "migrat", "retri", "retir"];
        let mend = |text: &str| {
            let query = Query::parse(text).mended(text, 0.5, |term| Ok(known.contains(&term).into())).unwrap();
            crate::text::list(query.terms.into_iter().map(|term| term.text))
        };
        for typo in ["configuraiton", "confguration", "Configurattion", "configuratoon"] {
            assert_eq!(mend(typo), "configur", "{typo}");
        }
        assert_eq!(mend("retires nigration"), "retir, nigrat");
    }
}
