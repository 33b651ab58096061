//! Reads the new lines of one transcript, in batches of bounded size.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::ops::ControlFlow;

use super::cursor::{self, Cursor};
use super::job::{Advance, Batch, Job};
use super::survey::Found;
use crate::error::unless_it_panics;
use crate::history::lines::{self, LONGEST_LINE, Line};
use crate::history::model::SessionFacts;
use crate::history::readers::{Reader, Unread};
use crate::history::recorder::Recorder;
use crate::redact::Redactor;
use crate::store::Stamp;

/// Bounds what is held in memory, and what a crash makes us read again.
const BATCH: u64 = 8 << 20;
const BUFFER: usize = 128 << 10;

type Restore = fn(serde_json::Value) -> Box<dyn Reader>;

/// Hands each batch to `deliver`, which says whether to go on.
pub fn read<'a>(job: Job<'a>, restore: Restore, mut deliver: impl FnMut(Batch<'a>) -> ControlFlow<()>) {
    match Transcript::open(job.found, job.cursor.as_ref(), job.redactor, restore) {
        Ok(mut transcript) => loop {
            let batch = transcript.next_batch();
            // A compressed file cannot be entered in the middle, so it is not left there.
            let is_last = batch.finished.is_some();
            let can_pause = !transcript.is_compressed;
            if deliver(batch).is_break() && can_pause || is_last {
                break;
            }
        },
        Err(error) => _ = deliver(job.failure(error.to_string())),
    }
}

/// What the opening of a transcript says of its session.
pub fn glance(job: Job, restore: Restore) -> Option<SessionFacts> {
    let mut transcript = Transcript::open(job.found, None, job.redactor, restore).ok()?;
    while transcript.recorder.session.cwd.is_none() && transcript.cursor.offset < BATCH {
        if transcript.read_until(transcript.cursor.offset + 1).ok()? {
            break;
        }
    }
    Some(transcript.recorder.session)
}

struct Transcript<'a, 'r> {
    found: &'a Found,
    file: File,
    input: Box<dyn BufRead>,
    is_compressed: bool,
    stamp: Stamp,
    length: u64,
    cursor: Cursor,
    reader: Box<dyn Reader>,
    recorder: Recorder<'r>,
    line: Vec<u8>,
}

impl<'a, 'r> Transcript<'a, 'r> {
    fn open(found: &'a Found, cursor: Option<&Cursor>, redactor: &'r Redactor, restore: Restore) -> io::Result<Self> {
        let mut file = File::open(&found.path)?;
        let metadata = file.metadata()?;
        let is_compressed = found.path.extension().is_some_and(|ending| ending == "zst");
        let version = found.format.version;
        let cursor = match cursor {
            Some(cursor)
                if !is_compressed && cursor.reader_version == version && cursor.fits(&file, metadata.len())? =>
            {
                cursor.clone()
            }
            // Keys make reading again harmless. Records with no time of their own take the file's.
            _ => Cursor { reader_version: version, now: found.moment(), ..Cursor::default() },
        };
        let mut reader = restore(cursor.reader.clone());
        let mut recorder = Recorder::new(redactor, cursor.session.clone(), cursor.now);
        if cursor.offset == 0 {
            reader.begin(&found.path, &mut recorder);
        }
        file.seek(SeekFrom::Start(cursor.offset))?;
        let input: Box<dyn BufRead> = if is_compressed {
            Box::new(BufReader::with_capacity(BUFFER, zstd::Decoder::new(file.try_clone()?)?))
        } else {
            Box::new(BufReader::with_capacity(BUFFER, file.try_clone()?))
        };
        let (stamp, length) = (Stamp::of(&metadata), metadata.len());
        Ok(Self { found, file, input, is_compressed, stamp, length, cursor, reader, recorder, line: Vec::new() })
    }

    fn next_batch(&mut self) -> Batch<'a> {
        let start = self.cursor.offset;
        let outcome = self.read_until(start + BATCH).and_then(|is_last| {
            self.cursor.fingerprint = cursor::fingerprint(&self.file, self.cursor.offset)?;
            Ok(is_last)
        });
        let is_last = !matches!(outcome, Ok(false));
        self.cursor.length = if matches!(outcome, Ok(true)) { self.length } else { 0 };
        self.cursor.now = self.recorder.now;
        self.cursor.session = self.recorder.session.clone();
        self.cursor.reader = self.reader.save();
        Batch {
            found: self.found,
            facts: self.recorder.session.clone(),
            events: std::mem::take(&mut self.recorder.events),
            advance: Advance::Lines(self.cursor.clone()),
            bytes: self.cursor.offset - start,
            finished: is_last.then_some(self.stamp),
            error: outcome.err().map(|error| error.to_string()),
        }
    }

    /// Says whether the transcript has no more to give.
    fn read_until(&mut self, end: u64) -> io::Result<bool> {
        let mut line = std::mem::take(&mut self.line);
        while self.cursor.offset < end {
            let number = self.cursor.lines + 1;
            let Some((kind, length)) = lines::next(&mut self.input, &mut line)? else { return Ok(true) };
            match kind {
                Line::Open if !lines::is_complete(&line) => return Ok(true),
                Line::Whole if line.trim_ascii_start().is_empty() => {}
                Line::Open | Line::Whole => self.read_line(&line, number),
                Line::TooLong => self.cursor.skipped.count(&format!("longer than {} MiB", LONGEST_LINE >> 20), number),
            }
            self.cursor.offset += length;
            self.cursor.lines += u64::from(!matches!(kind, Line::Open));
            if self.recorder.session.machine_made {
                return Ok(true);
            }
        }
        self.line = line;
        Ok(false)
    }

    fn read_line(&mut self, line: &[u8], number: u64) {
        let mut read = |record: &[u8]| {
            unless_it_panics(|| self.reader.read(record, &mut self.recorder).err()).unwrap_or(Some(Unread::Bug))
        };

        let mut unread = read(line);
        if let Some(Unread::Malformed) = unread {
            let text = String::from_utf8_lossy(line);
            let (records, is_all) = lines::salvage(&text);
            let failures = records.iter().filter_map(|record| read(record.as_bytes()));
            unread = failures.last().or((!is_all).then_some(Unread::Malformed));
        }
        if let Some(unread) = unread {
            self.cursor.skipped.count(&unread.reason(), number);
        }
    }
}
