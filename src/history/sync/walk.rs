//! Lists and stats transcripts on several threads. It is most of what a command costs when nothing has changed.

use std::path::PathBuf;
use std::sync::Mutex;
use std::{fs, io, thread};

use foldhash::HashSet;

use super::roots::Root;
use super::survey::Found;
use crate::ids::Harness;
use crate::store::{Stamp, cores, file, held};

/// Workflow subagents sit five folders below Claude Code's root, and those of its desktop app further still.
const DEEPEST: usize = 12;
/// With fewer folders than this to list, starting a thread costs more than it saves.
const WORTH_THREADS: usize = 16;
const MOST_THREADS: usize = 4;

struct Folder<'a> {
    path: PathBuf,
    root: &'a Root,
    /// What is left of the root's pattern.
    below: &'static [&'static str],
    depth: usize,
    /// The folders that links led to on the way here, so that a ring of links is walked once.
    links: Vec<PathBuf>,
}

pub fn walk(roots: &[Root]) -> Vec<Found> {
    let mut found = Vec::new();
    let mut folders = Vec::new();
    let mut seen = HashSet::default();
    for root in roots {
        // Most do not exist, and cost this one call.
        match fs::metadata(&root.path) {
            Ok(metadata) if !metadata.is_dir() => found.push(Found::new(root.path.clone(), root, &metadata)),
            Ok(_) => {
                // One folder can be reached by two names.
                let real = fs::canonicalize(&root.path).unwrap_or(root.path.clone());
                if seen.insert((real.clone(), std::ptr::from_ref(root.format))) {
                    Folder { path: root.path.clone(), root, below: root.below, depth: 0, links: vec![real] }
                        .list(&mut found, &mut folders);
                }
            }
            Err(error) => found.extend(obstacle(root.path.clone(), root, error)),
        }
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

impl<'a> Folder<'a> {
    fn list(&self, found: &mut Vec<Found>, folders: &mut Vec<Self>) {
        let (has_files, inner) = match self.below {
            [] => (true, None),
            ["**"] => (true, Some(self.below)),
            ["*", rest @ ..] => (false, Some(rest)),
            [name, below @ ..] => {
                return Self { path: self.path.join(name), below, links: self.links.clone(), ..*self }
                    .list(found, folders);
            }
        };
        let entries = match fs::read_dir(&self.path) {
            Ok(entries) => entries,
            Err(error) => return found.extend(obstacle(self.path.clone(), self.root, error)),
        };
        for entry in entries.flatten() {
            let path = entry.path();
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) || is_link && path.is_dir() {
                let target = is_link.then(|| fs::canonicalize(&path).ok()).flatten();
                let is_ring = target.as_ref().is_some_and(|target| {
                    self.links.iter().any(|seen| seen.starts_with(target) || target.starts_with(seen))
                });
                if let Some(below) = inner.filter(|_| self.depth < DEEPEST && !is_ring) {
                    let links = self.links.iter().cloned().chain(target).collect();
                    folders.push(Self { path, root: self.root, below, depth: self.depth + 1, links });
                }
            } else if has_files && (self.root.format.is_transcript)(&path) {
                match if is_link { fs::metadata(&path) } else { entry.metadata() } {
                    Ok(metadata) => found.push(Found::new(path, self.root, &metadata)),
                    Err(error) => found.extend(obstacle(path, self.root, error)),
                }
            }
        }
    }
}

fn obstacle(path: PathBuf, root: &Root, error: io::Error) -> Option<Found> {
    // A project that cannot be entered says nothing of whether Aider ever ran there.
    let matters = !file::is_absent(&error) && (path != root.path || root.format.harness != Harness::Aider);
    matters.then(|| Found { obstacle: Some(error.to_string()), stamp: Stamp::at(&path), ..Found::unopened(path, root) })
}
