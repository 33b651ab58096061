//! Chooses the sentences to show: those that match, with the cause, reason or fix that stands beside them.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

use super::passages::sentences;
use super::{Query, TermSet, tokens};
use crate::text;

/// What any sentence of a relevant text is worth, since answers seldom repeat the question's words.
const BASE: f32 = 0.15;
/// The share of a sentence's match that passes to the next one, and to the one before. Reasons follow their subject.
const CARRY_FORWARD: f32 = 0.6;
const CARRY_BACK: f32 = 0.3;
/// How much of its known subject a text's opening counts as naming; and the same for a person's few words.
const GIVEN: f32 = 0.3;
const TERSE: f32 = 0.8;
/// For a sentence that explains or concludes.
const EXPLAINS: f32 = 0.25;
/// For a text's first sentence, and half as much for each that follows. Agents lead with the finding.
const LEADS: f32 = 0.2;
/// Code, tables and headings take room and seldom answer.
const NOT_PROSE: f32 = 0.5;
/// "Let me look at…" announces an answer and is none.
const ANNOUNCES: f32 = 0.4;
/// A sentence is a repeat once this share of its word pairs has been shown.
const REPEAT: f32 = 0.7;
/// For a sentence hardly longer than the label that it would need.
const SCRAP: f32 = 0.4;
/// Sentences worth less than this share of the best are left out even when there is room.
const WEAKEST: f32 = 0.12;

static EXPLAINING: LazyLock<HashSet<String>> = LazyLock::new(|| {
    tokens::joined(include_str!("explaining_words.txt")).split_whitespace().map(str::to_owned).collect()
});

static FINDINGS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let phrases = include_str!("finding_phrases.txt").lines();
    AhoCorasick::builder().ascii_case_insensitive(true).build(phrases).expect("a constant")
});

pub fn opens_with_finding(text: &str) -> bool {
    FINDINGS.is_match(&text[..text.floor_char_boundary(300)])
}

/// A text to quote from.
pub struct Source<'a> {
    pub text: &'a str,
    /// The parts of it to consider, in order, each with how relevant it is, from 0 to 1.
    pub parts: Vec<(Range<usize>, f32)>,
    /// The terms that it is known to be about, whether or not it uses them.
    pub subject: TermSet,
    /// It is a few words typed by a person, which take their subject for granted.
    pub is_terse: bool,
    /// The room that naming it takes in the reply.
    pub overhead: usize,
}

struct Sentence {
    source: usize,
    range: Range<usize>,
    relevance: f32,
    matched: f32,
    bonus: f32,
    factor: f32,
    word_pairs: Vec<u64>,
    value: f32,
}

/// Remembers what it has quoted, so that one reply never says a thing twice.
pub struct Quoter<'q> {
    query: &'q Query,
    worth: &'q [f32],
    shown: HashSet<u64>,
}

impl<'q> Quoter<'q> {
    pub fn new(query: &'q Query, worth: &'q [f32]) -> Self {
        Self { query, worth, shown: HashSet::default() }
    }

    /// One line for each of `sources`, empty if nothing of it was chosen. With their overheads they fit `budget`.
    pub fn quote(&mut self, sources: &[Source], mut budget: usize, may_be_silent: bool) -> Vec<String> {
        let mut all: Vec<_> = sources.iter().enumerate().flat_map(|(n, source)| self.weigh(n, source)).collect();
        all.sort_by(|a, b| b.value.total_cmp(&a.value));
        let weakest = all.first().map_or(0.0, |best| best.value * WEAKEST);
        let mut chosen = vec![Vec::new(); sources.len()];
        for sentence in all.iter().take_while(|sentence| sentence.value >= weakest) {
            let ranges = &mut chosen[sentence.source];
            let overhead = if ranges.is_empty() { sources[sentence.source].overhead + GAP.len() } else { 0 };
            let cost = sentence.range.len() + GAP.len() + overhead;
            if cost <= budget && !self.is_repeat(sentence) {
                budget -= cost;
                self.shown.extend(&sentence.word_pairs);
                ranges.push(sentence.range.clone());
            }
        }
        // A hit with no words under it would be no use, even if they repeat or have to be cut.
        if let Some(best) = all.first().filter(|_| !may_be_silent && chosen.iter().all(Vec::is_empty)) {
            let source = &sources[best.source];
            let mut lines = vec![String::new(); sources.len()];
            lines[best.source] = text::line(&source.text[best.range.clone()], budget.saturating_sub(source.overhead));
            return lines;
        }
        sources.iter().zip(chosen).map(|(source, ranges)| join(source.text, ranges)).collect()
    }

    /// The share of the question's worth that `words` hold.
    pub fn share_of(&self, words: &str) -> f32 {
        self.query.terms_of(words).share_of(self.worth)
    }

    /// For words that the reply shows by other means.
    pub fn remember(&mut self, words: &str) {
        self.shown.extend(self.read(0, 0..0, words, 0.0).word_pairs);
    }

    fn is_repeat(&self, sentence: &Sentence) -> bool {
        let seen = sentence.word_pairs.iter().filter(|pair| self.shown.contains(pair)).count();
        seen as f32 >= REPEAT * sentence.word_pairs.len() as f32
    }

    fn weigh(&self, n: usize, source: &Source) -> Vec<Sentence> {
        let mut all = Vec::new();
        for (part, relevance) in &source.parts {
            let mut in_code = source.text[..part.start].matches("```").count() % 2 == 1;
            for range in sentences(&source.text[part.clone()]) {
                let range = part.start + range.start..part.start + range.end;
                let words = &source.text[range.clone()];
                if words.starts_with("```") {
                    in_code = !in_code;
                    continue;
                }
                let lead = if source.parts[0].0.start == 0 { LEADS / (1 << all.len().min(8)) as f32 } else { 0.0 };
                let mut sentence = self.read(n, range, words, *relevance);
                sentence.bonus += lead;
                if words.len() < 2 * source.overhead && !source.is_terse {
                    sentence.factor *= SCRAP;
                }
                if in_code || words.starts_with(['#', '|']) {
                    sentence.factor *= NOT_PROSE;
                }
                all.push(sentence);
            }
        }
        let mut carried = source.subject.share_of(self.worth) * if source.is_terse { TERSE } else { GIVEN };
        for sentence in &mut all {
            carried = sentence.matched.max(carried * CARRY_FORWARD);
            sentence.value = carried;
        }
        carried = 0.0;
        for sentence in all.iter_mut().rev() {
            carried = sentence.matched.max(carried * CARRY_BACK);
            sentence.value =
                sentence.relevance * sentence.factor * (BASE + sentence.value.max(carried) + sentence.bonus);
        }
        all
    }

    fn read(&self, source: usize, range: Range<usize>, words: &str, relevance: f32) -> Sentence {
        let mut terms = TermSet::default();
        let mut explains = false;
        let mut word_pairs = Vec::new();
        let mut previous = 0;
        tokens::each(words, |token| {
            if let Some(term) = self.query.index_of(token.term) {
                terms.insert(term);
            }
            explains |= EXPLAINING.contains(token.term);
            word_pairs.push(xxhash_rust::xxh3::xxh3_64_with_seed(token.term.as_bytes(), previous));
            previous = xxhash_rust::xxh3::xxh3_64(token.term.as_bytes());
        });
        let announces =
            ["Let me ", "Now let me ", "I'll ", "I’ll ", "Now I"].iter().any(|opening| words.starts_with(opening));
        Sentence {
            source,
            range,
            relevance,
            matched: terms.share_of(self.worth),
            bonus: if explains { EXPLAINS } else { 0.0 },
            factor: if announces { ANNOUNCES } else { 1.0 },
            word_pairs,
            value: 0.0,
        }
    }
}

/// Marks words that were left out.
const GAP: &str = " … ";

fn join(source: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut joined, mut done) = (String::new(), 0);
    for range in &ranges {
        joined += if source[done..range.start].trim().is_empty() { " " } else { GAP };
        joined += &source[range.clone()];
        done = range.end;
    }
    if !ranges.is_empty() && !source[done..].trim().is_empty() {
        joined += GAP;
    }
    text::line(&joined.replace("**", ""), usize::MAX)
}
