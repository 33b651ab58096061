//! A paragraph at the end of a text. Whether the text ended in a newline shows in whether the paragraph does.

use std::ops::Range;

use super::{line_end, splice};

pub fn append(text: &str, paragraph: &str) -> String {
    let end = line_end(text);
    let paragraph = paragraph.trim_end().replace('\n', end);
    match text {
        "" => paragraph + end,
        _ if text.ends_with('\n') => format!("{text}{end}{paragraph}{end}"),
        _ => format!("{text}{end}{end}{paragraph}"),
    }
}

/// With the blank line before it, wherever the user has since moved it.
pub fn cut(text: &str, paragraph: Range<usize>) -> String {
    fn without_line_end(text: &str) -> &str {
        text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
    }
    let before = &text[..paragraph.start];
    let tight = without_line_end(before);
    let rest = &text[paragraph.end..];
    match rest.find('\n') {
        // What was appended to a file with no line end is on the paragraph's last line.
        _ if rest.lines().next().is_some_and(|line| !line.trim().is_empty()) => [tight, rest].concat(),
        None => without_line_end(tight).into(),
        Some(end) => {
            let start = if tight.ends_with('\n') { tight.len() } else { before.len() };
            splice(text, start..paragraph.end + end + 1, "")
        }
    }
}
