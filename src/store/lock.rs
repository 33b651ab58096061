//! One writer at a time, across processes and within one.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{At, Result, refuse};

/// Longer than any sync should take, and short enough that a suspended holder is noticed.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const RETRY: Duration = Duration::from_millis(3);

/// A wait this long is worth a word.
const NOTICEABLE: Duration = Duration::from_secs(3);

static TELL: OnceLock<fn(&str)> = OnceLock::new();

/// An advisory file lock. The system releases it however its holder ends, so it is never stale.
pub struct Lock(File);

impl Lock {
    /// Has `tell` say whom this process is waiting for, whenever that takes a while.
    pub fn report_waits(tell: fn(&str)) {
        TELL.get_or_init(|| tell);
    }

    /// `None` if another holder keeps it for longer than `patience`.
    pub fn try_for(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let mut file = File::options().create(true).write(true).truncate(false).open(path).at(path)?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error).at(path),
                Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(None),
                Err(TryLockError::WouldBlock) => thread::sleep((started.elapsed() / 20).clamp(RETRY, 10 * RETRY)),
            }
        }
        // It is only for messages, so a full disk may leave it out.
        let _ = file.write_all(format!("{:10}", std::process::id()).as_bytes());
        Ok(Some(Self(file)))
    }

    /// For a lock that is rightly held for as long as the work takes.
    pub fn outwait(path: &Path) -> Result<Self> {
        Self::wait_for(path, Duration::MAX)
    }

    pub fn wait(path: &Path) -> Result<Self> {
        Self::wait_for(path, LONGEST_WAIT)
    }

    fn wait_for(path: &Path, patience: Duration) -> Result<Self> {
        if let Some(lock) = Self::try_for(path, NOTICEABLE)? {
            return Ok(lock);
        }
        let holder = || format!("process {}", fs::read_to_string(path).unwrap_or_default().trim());
        if let Some(tell) = TELL.get() {
            tell(&format!("Waiting for acg {}, which holds {}.", holder(), path.display()));
        }
        match Self::try_for(path, patience)? {
            Some(lock) => Ok(lock),
            None => refuse!("acg {} has held {} for two minutes. Resume or end it.", holder(), path.display()),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned still shares the descriptor.
        let _ = self.0.unlock();
    }
}

/// Nothing behind a mutex here is left half changed by a panic, so poisoning says nothing.
pub fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
