//! Where text may be cut without cutting a thought.

use std::ops::Range;

/// Shorter passages rank more sharply, and longer ones keep a cause together with its subject.
const PASSAGE: usize = 900;
/// A run with no sentence end, such as a log line, is cut at a space near this length.
const LONGEST_SENTENCE: usize = 400;

/// Cuts `text` into nearly equal passages, at sentence ends.
pub fn passages(text: &str) -> Vec<Range<usize>> {
    let count = text.len().div_ceil(PASSAGE).max(1);
    let mut cuts = vec![0];
    if count > 1 {
        let length = text.len() / count;
        for sentence in sentences(text) {
            if cuts.len() < count && sentence.start.midpoint(sentence.end) >= cuts.len() * length {
                cuts.push(sentence.start);
            }
        }
    }
    cuts.push(text.len());
    cuts.windows(2).map(|ends| ends[0]..ends[1]).collect()
}

/// The sentences and lines of `text`, without the space between them.
pub fn sentences(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].find(|c: char| !c.is_whitespace())?;
        at = start + sentence_length(&text[start..]);
        Some(start..at)
    })
}

fn sentence_length(text: &str) -> usize {
    let head = &text[..text.floor_char_boundary(LONGEST_SENTENCE)];
    let bytes = head.as_bytes();
    for (at, byte) in bytes.iter().enumerate() {
        match byte {
            b'\n' => return at,
            // Not the dot of a list's number, of an abbreviation or of a file's name.
            b'.' | b'?' | b'!' if at > 8 && bytes.get(at + 1) == Some(&b' ') && bytes[at - 2] != b'.' => return at + 1,
            0xe3 if head[at..].starts_with('。') => return at + '。'.len_utf8(),
            _ => {}
        }
    }
    if head.len() == text.len() { head.len() } else { head.rfind(' ').unwrap_or(head.len()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_end_at_stops_and_lines() {
        let text = "1. Read main.rs, e.g. the top. Then stop!\n\n- 修复了。好";
        let found: Vec<_> = sentences(text).map(|range| &text[range]).collect();
        assert_eq!(found, ["1. Read main.rs, e.g. the top.", "Then stop!", "- 修复了。", "好"]);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn passages_cover_the_text_exactly(text in "([a-zé日]{1,300}(\\. |\n| |。)){0,30}") {
            let joined: String = passages(&text).into_iter().map(|range| &text[range]).collect();
            assert_eq!(joined, text);
        }
    }
}
