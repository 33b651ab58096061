//! Scores passages, and the groups they belong to, in one pass over the postings.

use tantivy::postings::Postings;
use tantivy::query::{EnableScoring, PhraseQuery, Query as _};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, TantivyError, Term};

use super::index::{Address, BODY, Snapshot};
use super::{Query, TermSet};
use crate::error::Result;

/// Passages are of nearly one size, except for short remarks, which should not win by brevity alone.
const PASSAGES: Bm25 = Bm25 { saturation: 1.2, length_penalty: 0.6 };
/// A huge session holds every word, so length counts in full; one that keeps returning to a word is about it.
const GROUPS: Bm25 = Bm25 { saturation: 2.0, length_penalty: 0.8 };

/// Words that follow each other in the question still count as neighbours this many words further apart.
const NEARBY: u32 = 3;
/// What such a loose pair earns, against one in the question's own order and distance.
const LOOSE_PAIR: f32 = 0.4;

pub struct Bm25 {
    pub saturation: f32,
    pub length_penalty: f32,
}

impl Bm25 {
    pub fn gain(&self, frequency: f32, relative_length: f32) -> f32 {
        let damping = self.saturation * (1.0 - self.length_penalty + self.length_penalty * relative_length);
        frequency * (self.saturation + 1.0) / (frequency + damping)
    }
}

/// How much it says about a document that it holds a term that `holding` of `all` documents hold.
pub fn rarity(holding: usize, all: usize) -> f32 {
    (1.0 + (all.saturating_sub(holding) as f32 + 0.5) / (holding as f32 + 0.5)).ln()
}

#[derive(Debug, Clone, Copy)]
pub struct Match {
    pub passage: Address,
    pub group: u32,
    pub score: f32,
    pub terms: TermSet,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct GroupMatch {
    pub score: f32,
    pub terms: TermSet,
}

pub struct Matches {
    /// Every passage with any of the terms, in order of address.
    pub passages: Vec<Match>,
    /// By group.
    pub groups: Vec<GroupMatch>,
    /// By term: its weight times its rarity.
    pub worth: Vec<f32>,
}

impl Snapshot {
    pub fn matches(&self, query: &Query) -> Result<Matches> {
        let readers = self.searcher.segment_readers();
        let passage_count = self.len();
        let group_count = self.group_lengths.iter().filter(|length| **length > 0.0).count();
        let total_length: f32 = self.group_lengths.iter().sum();
        let per_passage_length = passage_count as f32 / total_length;
        let per_group_length = group_count as f32 / total_length;

        let mut scores: Vec<Vec<(f32, TermSet)>> =
            readers.iter().map(|reader| vec![Default::default(); reader.max_doc() as usize]).collect();
        let mut groups = vec![GroupMatch::default(); self.group_lengths.len()];
        let mut frequencies = vec![0; groups.len()];
        let mut worths = Vec::new();
        for (n, term) in query.terms.iter().enumerate() {
            let key = Term::from_field_text(BODY, &term.text);
            let worth = term.weight * rarity(self.searcher.doc_freq(&key)? as usize, passage_count);
            worths.push(worth);
            for ((reader, segment), scores) in readers.iter().zip(&self.segments).zip(&mut scores) {
                let postings = reader.inverted_index(BODY)?.read_block_postings(&key, IndexRecordOption::WithFreqs);
                let Some(mut block) = postings.map_err(TantivyError::from)? else { continue };
                while !block.docs().is_empty() {
                    for (&doc, &frequency) in block.docs().iter().zip(block.freqs()) {
                        if !reader.is_deleted(doc) {
                            let length = segment.lengths.fieldnorm(doc) as f32 * per_passage_length;
                            let (score, terms) = &mut scores[doc as usize];
                            *score += worth * PASSAGES.gain(frequency as f32, length);
                            terms.insert(n);
                            frequencies[segment.groups[doc as usize] as usize] += frequency;
                        }
                    }
                    block.advance();
                }
            }
            let worth = term.weight * rarity(frequencies.iter().filter(|count| **count > 0).count(), group_count);
            for (group, frequency) in frequencies.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
                let length = self.group_lengths[group] * per_group_length;
                groups[group].score += worth * GROUPS.gain(std::mem::take(frequency) as f32, length);
                groups[group].terms.insert(n);
            }
        }

        let mut passages = Vec::new();
        for (segment, scores) in scores.into_iter().enumerate() {
            for (doc, (score, terms)) in scores.into_iter().enumerate().filter(|(_, (score, _))| *score > 0.0) {
                let passage = Address { segment: segment as u32, doc: doc as u32 };
                passages.push(Match { passage, group: self.segments[segment].groups[doc], score, terms });
            }
        }
        Ok(Matches { passages, groups, worth: worths })
    }

    /// Those of `matches`, which are in order of address, that hold every quoted phrase.
    pub fn with_phrases(&self, query: &Query, matches: &[Match]) -> Result<Vec<Match>> {
        let mut kept = matches.to_vec();
        for phrase in &query.phrases {
            let terms = phrase.iter().map(|(position, term)| (*position, Term::from_field_text(BODY, term)));
            let weight = PhraseQuery::new_with_offset(terms.collect())
                .weight(EnableScoring::disabled_from_searcher(&self.searcher))?;
            let readers = self.searcher.segment_readers().iter();
            let mut holders: Vec<_> = readers.map(|reader| weight.scorer(reader, 1.0)).collect::<Result<_, _>>()?;
            kept.retain(|found| reaches(&mut holders[found.passage.segment as usize], found.passage.doc));
        }
        Ok(kept)
    }

    /// For each of `matches`, which are in order of address: the worth of the question's neighbouring words that are
    /// neighbours there too. It tells a pasted error or a path from a passage that merely has the same words.
    pub fn closeness(&self, query: &Query, worth: &[f32], matches: &[Match]) -> Result<Vec<f32>> {
        let mut closeness = Vec::with_capacity(matches.len());
        let mut positions = vec![Vec::new(); query.terms.len()];
        for matches in matches.chunk_by(|a, b| a.passage.segment == b.passage.segment) {
            let index = self.searcher.segment_reader(matches[0].passage.segment).inverted_index(BODY)?;
            let open = |text| {
                index.read_postings(&Term::from_field_text(BODY, text), IndexRecordOption::WithFreqsAndPositions)
            };
            let postings: Result<Vec<_>, _> = query.terms.iter().map(|term| open(&term.text)).collect();
            let mut postings = postings.map_err(TantivyError::from)?;
            for found in matches {
                for (term, (postings, positions)) in postings.iter_mut().zip(&mut positions).enumerate() {
                    positions.clear();
                    if let Some(postings) = postings.as_mut().filter(|_| found.terms.contains(term))
                        && reaches(postings, found.passage.doc)
                    {
                        postings.positions(positions);
                    }
                }
                let earned = query.pairs.iter().map(|pair| {
                    let fit = fit(&positions[pair.first], &positions[pair.second], pair.gap);
                    fit * worth[pair.first].min(worth[pair.second])
                });
                closeness.push(earned.sum());
            }
        }
        Ok(closeness)
    }
}

fn reaches(docs: &mut impl DocSet, doc: u32) -> bool {
    docs.doc() <= doc && docs.seek(doc) == doc
}

fn fit(firsts: &[u32], seconds: &[u32], gap: u32) -> f32 {
    let mut best = 0.0;
    for (first, second) in firsts.iter().flat_map(|first| seconds.iter().map(move |second| (*first, *second))) {
        if second == first + gap {
            return 1.0;
        }
        if first.abs_diff(second) <= gap.min(NEARBY) + NEARBY {
            best = LOOSE_PAIR;
        }
    }
    best
}
