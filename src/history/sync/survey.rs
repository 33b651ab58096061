//! Finds out what has changed, without opening a transcript.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};
use rusqlite::Connection;

use super::walk;
use crate::error::Result;
use crate::history::readers::{self, FORMATS, Format};
use crate::store::{Machine, Stamp};

/// A transcript, or something in the way of finding them.
#[derive(Clone)]
pub struct Found {
    pub path: PathBuf,
    pub format: &'static Format,
    pub stamp: Stamp,
    pub length: u64,
    pub modified: SystemTime,
    /// Why it cannot be read, if that is plain already.
    pub obstacle: Option<String>,
}

impl Found {
    /// What the archive knows it by.
    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        self.path.to_string_lossy()
    }

    pub fn new(path: PathBuf, format: &'static Format, metadata: &Metadata) -> Self {
        let obstacle = (!metadata.is_file()).then(|| "not a regular file".into());
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Self { path, format, stamp: Stamp::of(metadata), length: metadata.len(), modified, obstacle }
    }
}

pub struct Survey {
    pub found: Vec<Found>,
    /// Everything was looked at, so what was not found is gone.
    is_whole: bool,
}

pub struct Plan {
    /// Newest first.
    pub changed: Vec<Found>,
    pub gone: Vec<String>,
}

impl Plan {
    pub fn is_empty_but_for(&self, path: Option<&Path>) -> bool {
        self.changed.iter().all(|found| Some(&*found.path) == path) && self.gone.is_empty()
    }

    pub fn bytes(&self) -> u64 {
        self.changed.iter().map(|found| found.length).sum()
    }
}

impl Survey {
    pub fn take(machine: &Machine, only: Option<&[PathBuf]>) -> Self {
        let roots = readers::roots(machine);
        let transcript = |path: &PathBuf| {
            let format = readers::format(roots.iter().find(|(_, root)| path.starts_with(root))?.0);
            Some(Found::new(path.clone(), format, &fs::metadata(path).ok().filter(|_| (format.is_transcript)(path))?))
        };
        // Anything but a transcript that grew, such as a move or a new folder, calls for a look at everything.
        if let Some(found) = only.and_then(|paths| paths.iter().map(transcript).collect()) {
            return Self { found, is_whole: false };
        }
        // One folder can be reached by two names.
        let mut seen = HashSet::default();
        let roots = roots.into_iter().filter(|(_, root)| seen.insert(fs::canonicalize(root).unwrap_or(root.into())));
        Self {
            found: walk::walk(roots.map(|(harness, root)| (root, readers::format(harness))).collect()),
            is_whole: true,
        }
    }

    pub fn widened(self, machine: &Machine) -> Self {
        if self.is_whole { self } else { Self::take(machine, None) }
    }

    pub fn plan(&self, db: &Connection) -> Result<Plan> {
        let sql = "SELECT path, stamp, reader_version, ignored FROM sources";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?, row.get(3)?)));
        let mut known: HashMap<String, (Option<i64>, u32, bool)> = HashMap::default();
        if self.is_whole {
            known = db.prepare_cached(sql)?.query_map([], read)?.collect::<Result<_, _>>()?;
        } else {
            let mut one = db.prepare_cached(&format!("{sql} WHERE path = ?"))?;
            for found in &self.found {
                known.extend(one.query_map([found.name()], read)?.collect::<Result<Vec<_>, _>>()?);
            }
        }
        let mut changed = Vec::new();
        for found in &self.found {
            let is_read = |(stamp, version, ignored)| {
                version >= found.format.version && (ignored || stamp == Some(found.stamp.0))
            };
            if !known.remove(&*found.name()).is_some_and(is_read) {
                changed.push(found.clone());
            }
        }
        changed.sort_by(|a, b| (b.modified, &b.path).cmp(&(a.modified, &a.path)));
        // What is in an unreadable folder has not gone, and nor has what another process found after this survey.
        let obstacles: Vec<_> = self.found.iter().filter(|found| found.obstacle.is_some()).collect();
        let is_there = |path: &Path| {
            obstacles.iter().any(|found| path.starts_with(&found.path))
                || path.is_file() && FORMATS.iter().any(|format| (format.is_transcript)(path))
        };
        Ok(Plan { changed, gone: known.into_keys().filter(|path| !is_there(Path::new(path))).collect() })
    }
}
