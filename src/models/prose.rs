//! Reduces a text to what a sentence model can use. Markup, hashes and the heads of paths are a third of a
//! transcript's tokens, and mean nothing to it.

use crate::text::is_hash;

pub fn of(text: &str) -> String {
    let mut prose = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        let tail = word.rmatch_indices(['/', '\\']).nth(1).map_or(word, |(at, _)| &word[at + 1..]);
        let parts = tail.split(|c: char| c.is_ascii_punctuation() && c != '\'' || is_drawing(c));
        for part in parts.map(|part| part.trim_matches('\'')).filter(|part| !part.is_empty() && !is_hash(part)) {
            prose.extend([" ", part]);
        }
        prose.extend(word.chars().next_back().filter(|last| matches!(last, '.' | ',' | '?')));
    }
    prose.trim_start().into()
}

/// Arrows, boxes and bullets.
fn is_drawing(c: char) -> bool {
    ('\u{2190}'..='\u{27bf}').contains(&c)
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_and_stops_stay() {
        let text = "## **Fixed** `read_file()` in /home/a/src/io.rs (9f8e7d6c), didn't we?\n|---|---| 时区 → 404";
        assert_eq!(super::of(text), "Fixed read file in src io rs, didn't we? 时区 404");
    }
}
