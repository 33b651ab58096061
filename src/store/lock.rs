//! One writer at a time, across processes and within one.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{At, Result, refuse};

/// Longer than any sync should take, and short enough that a suspended holder is noticed.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const RETRY: Duration = Duration::from_millis(3);

/// An advisory file lock. The system releases it however its holder ends, so it is never stale.
pub struct Lock(File);

impl Lock {
    /// `None` if another holder keeps it for longer than `patience`.
    pub fn try_for(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let file = open(path)?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::Error(error)) => return Err(error).at(path),
                Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(None),
                Err(TryLockError::WouldBlock) => thread::sleep(RETRY.max(started.elapsed() / 20)),
            }
        }
    }

    /// For a lock that is rightly held for as long as the work takes.
    pub fn outwait(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().at(path)?;
        Ok(Self(file))
    }

    pub fn wait(path: &Path) -> Result<Self> {
        match Self::try_for(path, LONGEST_WAIT)? {
            Some(lock) => Ok(lock),
            None => refuse!("Another acg process has held {} for two minutes. Resume or end it.", path.display()),
        }
    }
}

fn open(path: &Path) -> Result<File> {
    File::options().create(true).append(true).open(path).at(path)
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
