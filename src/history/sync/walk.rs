//! Lists and stats transcripts on several threads. It is most of what a command costs when nothing has changed.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;
use std::{fs, io, thread};

use super::survey::Found;
use crate::history::readers::Format;
use crate::store::{Stamp, cores, file, held};

/// Workflow subagents sit five folders below Claude Code's root, and those of its desktop app further still.
const DEEPEST: usize = 12;
/// With fewer folders than this to list, starting a thread costs more than it saves.
const WORTH_THREADS: usize = 16;
const MOST_THREADS: usize = 4;

struct Folder {
    path: PathBuf,
    format: &'static Format,
    depth: usize,
    /// The folders that links led to on the way here, so that a ring of links is walked once.
    links: Vec<PathBuf>,
}

pub fn walk(roots: Vec<(PathBuf, &'static Format)>) -> Vec<Found> {
    let (mut found, mut folders) = (Vec::new(), Vec::new());
    for (path, format) in roots {
        let links = fs::canonicalize(&path).into_iter().collect();
        Folder { path, format, depth: 0, links }.list(&mut found, &mut folders);
    }
    let helpers = if folders.len() < WORTH_THREADS { 0 } else { cores().min(MOST_THREADS) - 1 };
    let queue = Mutex::new(folders);
    let drain = || {
        let (mut found, mut below) = (Vec::new(), Vec::new());
        loop {
            let mut queue = held(&queue);
            queue.append(&mut below);
            let Some(folder) = queue.pop() else { return found };
            drop(queue);
            folder.list(&mut found, &mut below);
        }
    };
    thread::scope(|scope| {
        let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(drain)).collect();
        found.extend(drain());
        found.extend(helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_default()));
    });
    found
}

impl Folder {
    fn list(&self, found: &mut Vec<Found>, below: &mut Vec<Folder>) {
        let entries = match fs::read_dir(&self.path) {
            Ok(entries) => entries,
            Err(error) => return found.extend(self.obstacle(self.path.clone(), error)),
        };
        for entry in entries.flatten() {
            let path = entry.path();
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) || is_link && path.is_dir() {
                let target = is_link.then(|| fs::canonicalize(&path).ok()).flatten();
                let is_ring = target.as_ref().is_some_and(|target| {
                    self.links.iter().any(|seen| seen.starts_with(target) || target.starts_with(seen))
                });
                if self.depth < DEEPEST && !is_ring {
                    let links = self.links.iter().cloned().chain(target).collect();
                    below.push(Folder { path, format: self.format, depth: self.depth + 1, links });
                }
            } else if (self.format.is_transcript)(&path) {
                match if is_link { fs::metadata(&path) } else { entry.metadata() } {
                    Ok(metadata) => found.push(Found::new(path, self.format, &metadata)),
                    Err(error) => found.extend(self.obstacle(path, error)),
                }
            }
        }
    }

    fn obstacle(&self, path: PathBuf, error: io::Error) -> Option<Found> {
        let (format, modified, obstacle) = (self.format, SystemTime::UNIX_EPOCH, Some(error.to_string()));
        (!file::is_absent(&error)).then(|| Found {
            stamp: Stamp::at(&path),
            path,
            format,
            length: 0,
            modified,
            obstacle,
        })
    }
}
