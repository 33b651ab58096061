//! What a session has been told already, as digests. It is in files, so that a hook never waits for the database.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use crate::error::{At, Result};
use crate::store::{Home, file};

/// A session can be resumed for about as long.
const KEPT: Duration = Duration::from_secs(30 * 86_400);

pub struct Told {
    path: PathBuf,
    digests: String,
    saved: usize,
}

fn digest(text: &str) -> String {
    format!("{:016x}", xxh3_64(text.as_bytes()))
}

impl Told {
    pub fn of(home: &Home, session: &str) -> Self {
        let path = home.told().join(digest(session));
        let digests = fs::read_to_string(&path).unwrap_or_default();
        Self { path, saved: digests.len(), digests }
    }

    /// True only the first time.
    pub fn is_news(&mut self, what: &str) -> bool {
        let line = digest(what) + "\n";
        let is_news = !self.digests.contains(&line);
        self.digests.extend(is_news.then_some(line));
        is_news
    }

    pub fn save(&self) -> Result<()> {
        let Some(folder) = self.path.parent().filter(|_| self.digests.len() > self.saved) else { return Ok(()) };
        file::create_private_folder(folder)?;
        let mut log = File::options().create(true).append(true).open(&self.path).at(&self.path)?;
        log.write_all(&self.digests.as_bytes()[self.saved..]).at(&self.path)
    }

    pub fn prune(home: &Home) {
        for entry in home.told().read_dir().into_iter().flatten().flatten() {
            if entry.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT)) {
                let _ = file::remove(&entry.path());
            }
        }
    }
}
