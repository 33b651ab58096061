//! Guesses what a word that is nowhere in the index was meant to be.

use foldhash::HashSet;

use super::{Query, tokens};
use crate::error::Result;

/// A shorter word is one slip away from too many others.
const SHORTEST: usize = 5;
const LONGEST: usize = 24;
/// A question with more unknown words than this is about something else, or in another language.
const MOST_GUESSES: usize = 3;

impl Query {
    /// With each unknown word of `text` replaced by the commonest that is one slip away, at `weight` of its own.
    /// `frequency` says how many documents hold a term.
    pub fn mended(&self, text: &str, weight: f32, frequency: impl Fn(&str) -> Result<u64>) -> Result<Self> {
        let mut mended = self.clone();
        let words = super::query::opening(text).split(|c: char| !c.is_alphanumeric() && c != '_');
        let words = words.filter(|word| (SHORTEST..=LONGEST).contains(&word.len()) && weight > 0.0);
        let mut tried = HashSet::default();
        for word in words.filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic())) {
            let Some(term) = self.index_of(&tokens::stem(word)) else { continue };
            if tried.len() == MOST_GUESSES || frequency(&self.terms[term].text)? > 0 || !tried.insert(term) {
                continue;
            }
            let guesses: HashSet<_> = slips(&word.to_ascii_lowercase()).iter().map(|it| tokens::stem(it)).collect();
            let counted = guesses.into_iter().map(|guess| Ok((frequency(&guess)?, guess)));
            let best = counted.collect::<Result<Vec<_>>>()?.into_iter().max();
            if let Some((1.., guess)) = best.filter(|(_, guess)| mended.index_of(guess).is_none()) {
                mended.terms[term].text = guess;
                mended.terms[term].weight *= weight;
            }
        }
        Ok(mended)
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
