//! How far a transcript has been read, and whether it is still the same file up to there.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};

use crate::history::model::{Key, SessionFacts};
use crate::time::Moment;

/// A rewrite changes how a file starts, or shifts what stood just before the cursor.
const SAMPLE: u64 = 4096;
/// More kinds of skipped line than this are noise, and are counted together.
const MOST_REASONS: usize = 16;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Cursor {
    pub reader_version: u32,
    pub offset: u64,
    pub lines: u64,
    /// Of the first bytes, and the last before `offset`.
    pub fingerprint: Key,
    /// The file's length when it was last read to its end.
    pub length: u64,
    pub now: Moment,
    pub session: SessionFacts,
    pub reader: serde_json::Value,
    pub skipped: Skipped,
}

impl Cursor {
    pub fn fits(&self, file: &File, length: u64) -> io::Result<bool> {
        // It is only opened because it changed. If it has not grown, it was edited in place.
        Ok(length > self.length && length >= self.offset && fingerprint(file, self.offset)? == self.fingerprint)
    }
}

/// Leaves the file's position where it was.
pub fn fingerprint(mut file: &File, offset: u64) -> io::Result<Key> {
    let position = file.stream_position()?;
    let mut sample = Vec::with_capacity(2 * SAMPLE as usize);
    for start in [0, offset.saturating_sub(SAMPLE)] {
        file.seek(SeekFrom::Start(start))?;
        file.take(SAMPLE.min(offset)).read_to_end(&mut sample)?;
    }
    file.seek(SeekFrom::Start(position))?;
    Ok(Key::of(sample))
}

/// For each reason that lines were skipped: how many, and the number of the first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Skipped(pub BTreeMap<String, (u64, u64)>);

impl Skipped {
    pub fn count(&mut self, reason: &str, line: u64) {
        let reason = if self.0.len() < MOST_REASONS || self.0.contains_key(reason) { reason } else { "other" };
        self.0.entry(reason.into()).or_insert((0, line)).0 += 1;
    }
}
