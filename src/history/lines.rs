//! Takes JSON records out of lines, whatever state the lines are in.

use std::io::{self, BufRead, Read};

use serde::de::IgnoredAny;

/// Twelve times the longest line seen in real histories, which was a prompt with an image.
pub const LONGEST_LINE: usize = 32 << 20;

/// Each try may read to the end of the line, so their number is bounded.
const SALVAGE_TRIES: usize = 256;

pub enum Line {
    /// It ended in a newline.
    Whole,
    /// The input ended first. The writer may not be finished.
    Open,
    /// It was passed over without being kept.
    TooLong,
}

/// Reads the next line into `line`, and says how many bytes that took. `None` at the end of the input.
pub fn next(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<(Line, u64)>> {
    line.clear();
    let length = input.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', line)?;
    Ok(match line.last() {
        None => None,
        Some(b'\n') => Some((Line::Whole, length as u64)),
        Some(_) if length <= LONGEST_LINE => Some((Line::Open, length as u64)),
        Some(_) => {
            *line = Vec::new();
            Some((Line::TooLong, (length + input.skip_until(b'\n')?) as u64))
        }
    })
}

pub fn is_complete(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b"}") && serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

/// The whole records in a line that is not one record, and whether they account for all of it. Records get glued
/// together, and one that was torn by a crash gets the next written straight after it.
pub fn salvage(line: &str) -> (Vec<&str>, bool) {
    let (mut records, rest) = leading_records(line.trim_start_matches('\u{feff}'));
    if rest.is_empty() {
        return (records, true);
    }
    let starts = || rest.match_indices("{\"").map(|(start, _)| start).filter(|start| *start > 0);
    // An object after a colon is more likely a part of the torn record, so those are tried last.
    let is_nested = |start: &usize| rest[..*start].trim_end().ends_with([':', '[', ',']);
    let starts = starts().filter(|start| !is_nested(start)).chain(starts().filter(is_nested));
    let tail =
        starts.take(SALVAGE_TRIES).map(|start| leading_records(&rest[start..])).find(|(_, rest)| rest.is_empty());
    records.extend(tail.into_iter().flat_map(|(records, _)| records));
    (records, false)
}

fn leading_records(text: &str) -> (Vec<&str>, &str) {
    let mut records = Vec::new();
    let mut rest = text.trim();
    while rest.starts_with('{') {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let Some(Ok(_)) = values.next() else { break };
        let (record, after) = rest.split_at(values.byte_offset());
        records.push(record);
        rest = after.trim_start();
    }
    (records, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn glued_records_are_all_kept() {
        assert_eq!(salvage("\u{feff}{\"a\":1}{\"b\":2}\r\n"), (vec![r#"{"a":1}"#, r#"{"b":2}"#], true));
    }

    #[test]
    fn a_record_written_after_a_torn_one_is_kept_wherever_the_tear_is() {
        let torn = r#"{"a":{"b":[{"c":"text"},2]},"d":"é"}"#;
        let whole = r#"{"e":{"f":1}}"#;
        for (tear, _) in torn.char_indices().skip(1) {
            let line = format!("{}{whole}", &torn[..tear]);
            assert_eq!(salvage(&line).0.last(), Some(&whole), "{line}");
        }
    }
}
