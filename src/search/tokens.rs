//! Cuts prose, code and unspaced scripts into the terms that indexes hold.

use std::cell::RefCell;

use foldhash::HashMap;
use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use crate::text::{SHORT_HASH, is_hash};

/// Longer words are data, not names: they are cut to this and not split.
const LONGEST_WORD: usize = 96;
const REMEMBERED_STEMS: usize = 40_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Word,
    /// An identifier without its separators, so that `user_id`, `userId` and `user-id` meet.
    Whole,
    /// One word of an identifier.
    Part,
    /// A second way to find the same spot: a hash's prefix, or one character of an unspaced run.
    Alias,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub term: &'a str,
    /// Counts words, the dropped ones included, so that distances are kept.
    pub position: u32,
    pub shape: Shape,
}

thread_local! {
    /// Stemming is most of the cost of indexing, and words repeat. A dropped word's stem is empty.
    static STEMS: RefCell<HashMap<Box<str>, Box<str>>> = RefCell::default();
}

/// Hands `emit` each token of `text`, in order of position.
pub fn each(text: &str, mut emit: impl FnMut(Token)) {
    let mut stems = STEMS.take();
    if stems.len() > REMEMBERED_STEMS {
        stems.clear();
    }
    let mut cutter = Cutter { stems: &mut stems, emit: &mut emit, position: 0, parts: Vec::new() };
    let mut rest = text;
    while let Some(start) = find(rest, |c| c.is_alphanumeric()) {
        rest = &rest[start..];
        let unspaced = rest.starts_with(is_unspaced);
        let end = find(rest, |c| if unspaced { !is_unspaced(c) } else { !continues_word(c) });
        let (run, after) = rest.split_at(end.unwrap_or(rest.len()));
        if unspaced {
            cutter.unspaced(run);
        } else {
            cutter.word(run);
        }
        rest = after;
    }
    STEMS.set(stems);
}

/// The terms of `text` with spaces between them, for an index that does its own splitting.
pub fn joined(text: &str) -> String {
    let mut terms = String::with_capacity(text.len());
    each(text, |token| terms.extend([token.term, " "]));
    terms
}

/// A name as words: `github/createPullRequest` is `github create Pull Request`.
pub fn spaced(name: &str) -> String {
    let mut parts = Vec::new();
    for word in name.split(|c| !continues_word(c) && !is_unspaced(c)) {
        split_identifier(word, &mut parts);
    }
    parts.join(" ")
}

/// `str::find`, without decoding while the text is ASCII.
fn find(text: &str, wanted: impl Fn(char) -> bool) -> Option<usize> {
    let ascii = text.bytes().position(|byte| !byte.is_ascii() || wanted(char::from(byte)))?;
    if text.as_bytes()[ascii].is_ascii() { Some(ascii) } else { text[ascii..].find(wanted).map(|at| ascii + at) }
}

struct Cutter<'a, 't, F> {
    stems: &'a mut HashMap<Box<str>, Box<str>>,
    emit: &'a mut F,
    position: u32,
    parts: Vec<&'t str>,
}

impl<'t, F: FnMut(Token)> Cutter<'_, 't, F> {
    fn word(&mut self, word: &'t str) {
        if word.len() > LONGEST_WORD {
            return self.single(&word[..word.floor_char_boundary(LONGEST_WORD)], Shape::Word);
        }
        if word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) {
            return self.single(word, Shape::Word);
        }
        let mut parts = std::mem::take(&mut self.parts);
        parts.clear();
        split_identifier(word, &mut parts);
        if parts.len() > 1 {
            self.put(word, Shape::Whole);
        }
        for part in &parts {
            self.single(part, if parts.len() > 1 { Shape::Part } else { Shape::Word });
        }
        self.parts = parts;
    }

    fn single(&mut self, word: &str, shape: Shape) {
        self.put(word, shape);
        // A longer hash is also found by its short form.
        if word.len() > SHORT_HASH && is_hash(word) {
            self.put(&word[..SHORT_HASH], Shape::Alias);
        }
        self.position += 1;
    }

    fn put(&mut self, word: &str, shape: Shape) {
        let term = match self.stems.get(word) {
            Some(term) => term,
            None => self.stems.entry(word.into()).or_insert(stem(word).into()),
        };
        if !term.is_empty() {
            (self.emit)(Token { term, position: self.position, shape });
        }
    }

    /// With no spaces to go by, every pair of neighbours is a term, so any sub-phrase matches.
    fn unspaced(&mut self, run: &str) {
        let run: String = run.nfkc().collect();
        let edges: Vec<_> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
        let alone = if edges.len() == 2 { Shape::Word } else { Shape::Alias };
        for (n, pair) in edges.windows(2).enumerate() {
            let position = self.position;
            (self.emit)(Token { term: &run[pair[0]..pair[1]], position, shape: alone });
            if let Some(&end) = edges.get(n + 2) {
                (self.emit)(Token { term: &run[pair[0]..end], position, shape: Shape::Word });
            }
            self.position += 1;
        }
    }
}

fn split_identifier<'t>(word: &'t str, parts: &mut Vec<&'t str>) {
    for piece in word.split(['_', '-']).filter(|piece| !piece.is_empty()) {
        let bytes = piece.as_bytes();
        let mut start = 0;
        for at in (1..bytes.len()).filter(|at| bytes[*at].is_ascii_uppercase()) {
            // The S of HTTPServer starts a word; the L of URLs does not.
            let opens_word = bytes[at + 1..].iter().take(2).filter(|byte| byte.is_ascii_lowercase()).count() == 2;
            if bytes[at - 1].is_ascii_lowercase() || opens_word {
                parts.push(&piece[start..at]);
                start = at;
            }
        }
        parts.push(&piece[start..]);
    }
}

pub(super) fn stem(word: &str) -> String {
    let mut plain =
        if word.is_ascii() { word.to_ascii_lowercase() } else { word.nfkd().flat_map(char::to_lowercase).collect() };
    plain.retain(|c| !matches!(c, '_' | '-') && !is_accent(c));
    if is_filler(&plain) {
        String::new()
    } else if plain.bytes().all(|byte| byte.is_ascii_lowercase()) {
        Stemmer::new(Algorithm::English).stem(&plain).into_owned()
    } else {
        plain
    }
}

/// A third of all words, and they tell no passage from another.
fn is_filler(word: &str) -> bool {
    const FILLER: &[&str] = &[
        "a", "an", "and", "are", "as", "at", "be", "by", "d", "for", "i", "in", "is", "it", "ll", "m", "of", "on",
        "or", "s", "t", "that", "the", "this", "to", "ve", "was", "with",
    ];
    FILLER.contains(&word)
}

fn continues_word(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || matches!(c, '_' | '-')
        || !c.is_ascii() && (c.is_alphanumeric() && !is_unspaced(c) || is_accent(c))
}

fn is_accent(c: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&c)
}

/// Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1100}'..='\u{11ff}' | '\u{1780}'..='\u{17ff}'
        | '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{323af}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_found_whole_and_in_parts() {
        assert_eq!(joined("parseHTTPHeaders"), "parsehttphead pars http header ");
        assert_eq!(joined("parse_http_headers"), joined("parse-http-headers"));
        assert_eq!(joined("src/sync.rs: the URLs"), "src sync rs url ");
    }

    #[test]
    fn a_hash_is_found_by_its_short_form() {
        assert_eq!(joined("9F8E7D6C5B4A"), "9f8e7d6c5b4a 9f8e7d6 ");
    }

    #[test]
    fn accents_width_and_case_do_not_matter() {
        assert_eq!(joined("Café ＡＰＩ Ошибка"), joined("cafe\u{301} api ошибка"));
    }

    #[test]
    fn unspaced_text_gives_characters_and_pairs() {
        assert_eq!(joined("修复bug了"), "修 修复 复 bug 了 ");
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn positions_never_go_back_in_any_text(text in "(?s).{0,200}") {
            let mut positions = Vec::new();
            each(&text, |token| positions.push(token.position));
            assert!(positions.is_sorted());
        }
    }
}
