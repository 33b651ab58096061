//! Telling that a file changed without reading it.

use std::fs::{self, Metadata};
use std::path::Path;
use std::time::UNIX_EPOCH;

/// A digest of what `stat` says. Equal stamps mean that the file has not been touched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Stamp(pub i64);

impl Stamp {
    /// What a file that is not there has.
    pub const ABSENT: Self = Self(0);

    pub fn at(path: &Path) -> Self {
        fs::metadata(path).map_or(Self::ABSENT, |metadata| Self::of(&metadata))
    }

    /// What stays the same when a folder is moved, and differs when it is made again. Inodes alone are reused.
    pub fn identity(path: &Path) -> Option<String> {
        let metadata = fs::metadata(path).ok()?;
        Some(format!(
            "{}-{}",
            identity(&metadata),
            metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos()
        ))
    }

    /// With that of a file that changes on its behalf. Opening a SQLite log can touch its status, so that is left out.
    pub fn with(self, companion: &Path) -> Self {
        let Some(metadata) = fs::metadata(companion).ok().filter(|it| it.len() > 0 || it.is_dir()) else { return self };
        Self::digest([self.0 as u64, metadata.len(), modified(&metadata)])
    }

    fn digest<const N: usize>(facts: [u64; N]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(facts.map(u64::to_le_bytes).as_flattened()) as i64)
    }

    pub fn of(metadata: &Metadata) -> Self {
        Self::digest([metadata.len(), modified(metadata), identity(metadata), changed(metadata)])
    }
}

fn modified(metadata: &Metadata) -> u64 {
    metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_nanos() as u64
}

/// Catches another file being renamed over this one.
#[cfg(unix)]
fn identity(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

/// Catches a new mode, and a rewrite that restores the modification time.
#[cfg(unix)]
fn changed(metadata: &Metadata) -> u64 {
    use std::os::unix::fs::MetadataExt;
    (metadata.ctime() as u64).wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec() as u64)
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> u64 {
    metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_nanos() as u64
}

#[cfg(not(unix))]
fn changed(_: &Metadata) -> u64 {
    0
}
