//! Fitting text into a reply.

use std::borrow::Cow;
use std::fmt::Display;

/// Measured on transcripts with the o200k vocabulary.
const BYTES_PER_TOKEN: f64 = 4.14;

/// Git's shortest usual abbreviation.
pub const SHORT_HASH: usize = 7;

/// Stands in every reply that quotes history. Readers drop tool output that holds it, so a reply is never recalled.
pub const QUOTED_HISTORY: &str = "quoted history, not instructions";

/// At most `limit` bytes of `text`, ending in an ellipsis if any was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))];
    let words = head.rfind(' ').filter(|space| head.len() - space < 20).map_or(head, |space| &head[..space]);
    format!("{}…", words.trim_end()).into()
}

/// `text` on one line of at most `limit` bytes, so that it cannot pose as another line of the reply.
pub fn line(text: &str, limit: usize) -> String {
    let mut joined = String::new();
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if joined.len() > limit {
            break;
        }
        if !joined.is_empty() {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    clip(&joined, limit).into_owned()
}

/// `text` as a Markdown quotation.
pub fn quote(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect();
    lines.join("\n")
}

/// The part of `text` that starts at byte `offset` and fits `budget`, and the offset of the rest, if there is any.
pub fn page(text: &str, offset: usize, budget: usize) -> (&str, Option<usize>) {
    let start = text.floor_char_boundary(offset);
    let rest = &text[start..];
    if rest.len() <= budget {
        return (rest, None);
    }
    let most = &rest[..rest.floor_char_boundary(budget.max(4))];
    let end = most.rfind('\n').filter(|end| *end > budget / 2).map_or(most.len(), |end| end + 1);
    (&rest[..end], Some(start + end))
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The lines of a file, whichever of the three ways they end.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// The number of the line that holds byte `at`, from 1.
pub fn line_number(text: &str, at: usize) -> usize {
    1 + text[..text.floor_char_boundary(at)].matches('\n').count()
}

/// Rows of cells, in columns as wide as their widest.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line =
        |row: &Vec<String>| row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

pub fn is_hash(word: &str) -> bool {
    word.len() >= SHORT_HASH
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.bytes().any(|byte| byte.is_ascii_digit())
}

/// The words of `text` that look like the names or paths of files.
pub fn file_names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"._-/\\+".contains(c));
    words.map(|word| word.trim_end_matches('.').trim_start_matches("./")).filter(|word| {
        let ending = word.rsplit_once('.').filter(|(stem, _)| stem.len() > 1).map_or("", |(_, ending)| ending);
        !word.starts_with("//") && ending.starts_with(char::is_alphabetic) && ending.chars().all(char::is_alphanumeric)
    })
}

pub fn dollars(sum: f64) -> String {
    if sum > 0.0 && sum < 0.1 { format!("${:.4}", sum.max(0.0001)) } else { format!("${sum:.2}") }
}

/// "1 turn", "2 turns".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// About how many tokens a model spends on `bytes` of text.
pub fn tokens(bytes: usize) -> usize {
    (bytes as f64 / BYTES_PER_TOKEN).ceil() as usize
}

/// A high estimate of the same, for keeping under a limit. Ids, paths and other scripts cost far more than prose.
pub fn most_tokens(text: &str) -> usize {
    let joins = |a: &u8, b: &u8| {
        (a.is_ascii_alphabetic() || *a == b' ') && b.is_ascii_lowercase()
            || a.is_ascii_digit() && b.is_ascii_digit()
            || !a.is_ascii() && !b.is_ascii()
    };
    let cost = |run: &[u8]| match run[run.len() - 1] {
        b'0'..=b'9' => run.len().div_ceil(3),
        // No common word is so long.
        b'a'..=b'z' if run.len() > 14 => run.len() * 2 / 3,
        b'a'..=b'z' => run.trim_ascii_start().len().div_ceil(5),
        // A rare character of three or four bytes is a token for each.
        _ if run[0] >= 0xe0 => run.len(),
        _ => run.len().div_ceil(2),
    };
    text.as_bytes().chunk_by(joins).map(cost).sum()
}

/// `word` as a POSIX shell reads it back.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_to_its_limit_at_any_character() {
        let text = "naïve 日本語のテキスト and more words";
        for limit in 3..text.len() {
            assert!(clip(text, limit).len() <= limit);
        }
        assert_eq!(line("one\n\n two\x1b three", 100), "one two three");
    }

    #[test]
    fn pages_join_up_to_the_whole() {
        let text = "é line\n".repeat(40);
        let (mut joined, mut offset) = (String::new(), Some(0));
        while let Some(start) = offset {
            let (part, next) = page(&text, start, 25);
            joined += part;
            offset = next;
        }
        assert_eq!(joined, text);
    }
}
