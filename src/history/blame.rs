//! Finds the edit that wrote each line of a file, by the line's text. Time and path alone would credit the wrong one.

use foldhash::{HashMap, HashSet};
use rusqlite::Connection;

use super::archive::StoredAction;
use super::written;
use crate::error::Result;
use crate::redact::Redactor;
use crate::store::database::Sql;
use crate::text;

/// A line with fewer letters, such as `}` or `return nil`, could be anybody's. It goes with its neighbours.
const TELLING: usize = 14;
/// The lines each way that count as neighbours.
const NEAR: usize = 3;

/// For each line of `text`, which of `edits` wrote it. They are newest first.
pub fn authors(db: &Connection, redactor: &Redactor, text: &str, edits: &[StoredAction]) -> Result<Vec<Option<usize>>> {
    let mut wrote: Vec<HashSet<[u8; 4]>> = Vec::new();
    let mut writers: HashMap<[u8; 4], Vec<usize>> = HashMap::default();
    for (n, edit) in edits.iter().enumerate() {
        let lines: Vec<u8> = db.value("SELECT lines FROM written WHERE action = ?", [edit.row])?.unwrap_or_default();
        wrote.push(lines.as_chunks().0.iter().copied().collect());
        for line in &wrote[n] {
            writers.entry(*line).or_default().push(n);
        }
    }
    let filled = text::lines(text).enumerate().filter(|(_, line)| !line.trim().is_empty());
    let lines: Vec<_> = filled.map(|(n, line)| (n, line, written::digest(&redactor.redact(line)))).collect();
    let mut authors = vec![None; text::lines(text).count()];
    let is_telling = |line: &str| line.chars().filter(|c| c.is_alphanumeric()).count() >= TELLING;
    let around = |at: usize| &lines[at.saturating_sub(NEAR)..lines.len().min(at + NEAR + 1)];
    for (at, (n, line, digest)) in lines.iter().enumerate() {
        let has_company =
            |edit: usize| around(at).iter().any(|(_, _, other)| other != digest && wrote[edit].contains(other));
        let candidates = writers.get(digest).into_iter().flatten().copied();
        // A file that is written whole again repeats its lines,
        // so the oldest edit with a line is the one that wrote it.
        let candidates = candidates.filter(|edit| is_telling(line) || has_company(*edit));
        authors[*n] = candidates.max_by_key(|edit| (has_company(*edit), *edit));
    }
    for (at, (n, _, digest)) in lines.iter().enumerate().filter(|(_, (_, line, _))| !is_telling(line)) {
        let mut telling: Vec<_> = around(at).iter().filter(|(_, line, _)| is_telling(line)).map(|(n, ..)| *n).collect();
        telling.sort_by_key(|other| other.abs_diff(*n));
        let nearest = telling.into_iter().filter_map(|other| authors[other]).find(|edit| wrote[*edit].contains(digest));
        authors[*n] = nearest.or(authors[*n]);
    }
    Ok(authors)
}
