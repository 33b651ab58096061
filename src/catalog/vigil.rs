//! Spares a running server from statting a large catalog before every answer.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// Up to this many files, looking at them all takes about a millisecond, and is done every time.
const FEW_FILES: usize = 1000;
/// Sources are too many to watch, so a large catalog's are looked at this often, while questions come.
const SOURCES_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Vigil {
    watcher: Option<RecommendedWatcher>,
    /// A card, or one of the gateway's own files, has changed.
    is_stirred: Arc<AtomicBool>,
    looked: Option<Instant>,
}

impl Vigil {
    /// Whether to refresh now. An edit made from here on counts for the next time.
    pub fn is_due(&mut self) -> bool {
        self.is_stirred.swap(false, SeqCst) || self.looked.is_none_or(|looked| looked.elapsed() > SOURCES_EVERY)
    }

    pub fn stir(&self) {
        self.is_stirred.store(true, SeqCst);
    }

    /// Takes note of a refresh that looked at `files`, and watches `folders` if that is many.
    pub fn refreshed(&mut self, files: usize, folders: &[PathBuf]) {
        if files > FEW_FILES && self.watcher.is_none() {
            let is_stirred = Arc::clone(&self.is_stirred);
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            self.watcher = RecommendedWatcher::new(move |_| is_stirred.store(true, SeqCst), config).ok();
            // For what changed before the watch began.
            self.stir();
        }
        let watch_all = |watcher: &mut RecommendedWatcher| {
            folders
                .iter()
                .filter(|folder| folder.is_dir())
                .all(|folder| watcher.watch(folder, RecursiveMode::NonRecursive).is_ok())
        };
        self.looked = self.watcher.as_mut().is_some_and(watch_all).then(Instant::now);
    }
}
