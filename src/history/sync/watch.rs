//! Hears which transcripts change, so that an idle server does nothing and a busy one reads only those.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// A turn is several writes. Waiting this long makes them one commit, and still shows the turn within a second.
const GATHER: Duration = Duration::from_millis(250);

pub struct Watch {
    watcher: RecommendedWatcher,
    /// A path that changed, or `None` when events were lost.
    changes: Receiver<Option<PathBuf>>,
    roots: Arc<RwLock<Vec<PathBuf>>>,
    armed: Vec<(PathBuf, RecursiveMode)>,
}

impl Watch {
    pub fn new() -> notify::Result<Self> {
        let (sender, changes) = mpsc::channel();
        let roots = Arc::<RwLock<Vec<PathBuf>>>::default();
        let wanted = Arc::clone(&roots);
        let hear = move |event: notify::Result<Event>| match event {
            Ok(event) if !event.need_rescan() => {
                let roots = wanted.read().unwrap_or_else(PoisonError::into_inner);
                // A database's log stands for the database, and its shared memory is touched by readers too.
                let subject = |path: PathBuf| {
                    path.to_str().and_then(|it| it.strip_suffix("-wal")).map_or(path.clone(), PathBuf::from)
                };
                let matters = |path: &PathBuf| {
                    !path.to_string_lossy().ends_with("-shm")
                        && roots.iter().any(|root| path.starts_with(root) || root.starts_with(path))
                };
                for path in event.paths.into_iter().map(subject).filter(matters) {
                    drop(sender.send(Some(path)));
                }
            }
            _ => drop(sender.send(None)),
        };
        // Without the mask, our own reading would be heard.
        let watcher = RecommendedWatcher::new(hear, Config::default().with_event_kinds(EventKindMask::CORE))?;
        Ok(Self { watcher, changes, roots, armed: Vec::new() })
    }

    /// Watches `roots`, each with its folders or without. For one that is a file or does not exist yet, it watches the
    /// nearest folder above.
    pub fn arm(&mut self, roots: Vec<(PathBuf, bool)>) -> notify::Result<()> {
        let target = |(root, is_deep): &(PathBuf, bool)| {
            let folder = root.ancestors().find(|folder| folder.is_dir())?;
            Some((
                folder.to_owned(),
                if folder == root && *is_deep { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive },
            ))
        };
        let mut targets: Vec<_> = roots.iter().filter_map(target).collect();
        // Watching a folder a second time would replace the first watch.
        let deep: Vec<_> =
            targets.iter().filter(|(_, mode)| *mode == RecursiveMode::Recursive).map(|(it, _)| it.clone()).collect();
        targets.retain(|(folder, mode)| {
            *mode == RecursiveMode::Recursive || !deep.iter().any(|above| folder.starts_with(above))
        });
        *self.roots.write().unwrap_or_else(PoisonError::into_inner) = roots.into_iter().map(|(root, _)| root).collect();
        self.armed.retain(|armed| targets.contains(armed));
        for target in targets {
            if !self.armed.contains(&target) {
                match self.watcher.watch(&target.0, target.1) {
                    Ok(()) => self.armed.push(target),
                    // A project's folder may be closed to us, and then holds nothing to read.
                    Err(_) if target.0.read_dir().is_err() => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }

    /// Sleeps until something changes, and says what. `None` means that it might be anything.
    pub fn next(&mut self) -> Option<Vec<PathBuf>> {
        let first = self.changes.recv().ok().flatten();
        thread::sleep(GATHER);
        let heard: Vec<_> = self.changes.try_iter().chain([first]).collect();
        // A folder that was deleted and made again has lost its watch.
        self.armed.retain(|(folder, _)| !heard.iter().any(|path| path.as_deref() == Some(Path::new(folder))));
        let mut paths: Vec<_> = heard.into_iter().collect::<Option<_>>()?;
        paths.sort();
        paths.dedup();
        Some(paths)
    }
}
