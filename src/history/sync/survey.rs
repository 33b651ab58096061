//! Finds out what has changed, without opening a transcript.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};
use rusqlite::Connection;

use super::roots::Root;
use super::walk;
use crate::error::Result;
use crate::history::readers::{Format, Reading};
use crate::store::Stamp;
use crate::time::Moment;

/// A transcript, or something in the way of finding them.
#[derive(Clone)]
pub struct Found {
    pub path: PathBuf,
    pub format: &'static Format,
    pub origin: Option<Arc<str>>,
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

    pub fn unopened(path: PathBuf, root: &Root) -> Self {
        let format = root.format;
        let origin = root.origin.clone();
        let modified = SystemTime::UNIX_EPOCH;
        Self { path, format, origin, stamp: Stamp::ABSENT, length: 0, modified, obstacle: None }
    }

    pub fn new(path: PathBuf, root: &Root, metadata: &Metadata) -> Self {
        let companion =
            if let Reading::Store { companion, .. } = root.format.reading { companion(&path) } else { None };
        Self {
            stamp: companion.map_or(Stamp::of(metadata), |companion| Stamp::of(metadata).with(&companion)),
            length: metadata.len(),
            modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
            obstacle: (!metadata.is_file()).then(|| "not a regular file".into()),
            ..Self::unopened(path, root)
        }
    }

    pub fn moment(&self) -> Moment {
        jiff::Timestamp::try_from(self.modified).map_or(Moment(0), Moment::from)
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
    pub fn take(roots: &[Root], only: Option<&[PathBuf]>) -> Self {
        let transcript = |path: &PathBuf| {
            Some(Found::new(path.clone(), roots.iter().find(|root| root.holds(path))?, &fs::metadata(path).ok()?))
        };
        // Anything but a transcript that grew, such as a move or a new folder, calls for a look at everything.
        match only.and_then(|paths| paths.iter().map(transcript).collect()) {
            Some(found) => Self { found, is_whole: false },
            None => Self { found: walk::walk(roots), is_whole: true },
        }
    }

    pub fn widened(self, roots: &[Root]) -> Self {
        if self.is_whole { self } else { Self::take(roots, None) }
    }

    pub fn plan(&self, db: &Connection, roots: &[Root]) -> Result<Plan> {
        let sql = "SELECT path, stamp, reader_version, ignored FROM sources WHERE harness != 'zep'";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?, row.get(3)?)));
        let mut known: HashMap<String, (Option<i64>, u32, bool)> = HashMap::default();
        if self.is_whole {
            known = db.prepare_cached(sql)?.query_map([], read)?.collect::<Result<_, _>>()?;
        } else {
            let mut one = db.prepare_cached(&format!("{sql} AND path = ?"))?;
            for found in &self.found {
                known.extend(one.query_map([found.name()], read)?.collect::<Result<Vec<_>, _>>()?);
            }
        }
        // Two roots may lead to one file.
        let (mut changed, mut seen) = (Vec::new(), HashSet::default());
        for found in self.found.iter().filter(|found| seen.insert(found.path.as_os_str())) {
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
                || path.is_file() && roots.iter().any(|root| root.holds(path))
        };
        Ok(Plan { changed, gone: known.into_keys().filter(|path| !is_there(Path::new(path))).collect() })
    }
}
