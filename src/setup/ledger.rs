//! What has been added to other programs' files. It holds the gateway's own entries, and no copy of anything else.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::edit::Slot;
use crate::error::{Error, Result};
use crate::ids::Client;
use crate::store::{Home, Lock, Machine, file};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Client(Client),
    Schedule,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Addition {
    pub owner: Owner,
    /// What a person would call it.
    pub label: String,
    pub file: PathBuf,
    pub slot: Slot,
    pub value: Value,
}

impl Addition {
    pub fn shares_slot(&self, other: &Self) -> bool {
        self.file == other.file && self.slot == other.slot
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub(super) additions: Vec<Addition>,
    /// Objects and lists that were made to hold them. Each goes when it is empty again.
    pub(super) containers: BTreeSet<(PathBuf, Vec<String>)>,
    /// The same for files and folders.
    pub(super) paths: BTreeSet<PathBuf>,
    /// The folders of git hooks that sync.
    pub git_hooks: BTreeSet<PathBuf>,
    pub is_proactive: bool,
    /// Clients that the user wants left alone.
    pub skipped: BTreeSet<Client>,
    /// The user's home folder, if the gateway's is in its usual place there. The two are then moved or copied together.
    user_home: Option<PathBuf>,
}

impl Ledger {
    fn path(home: &Home) -> PathBuf {
        home.state().join("installed.json")
    }

    /// `home` need not exist.
    pub fn read(home: &Home) -> Result<Self> {
        let path = &Self::path(home);
        let parse = |text: String| serde_json::from_str(&text).map_err(|cause| Error::malformed(path, cause));
        let mut ledger: Self = file::read_text(path)?.map_or(Ok(Self::default()), parse)?;
        ledger.settle_in(home)?;
        Ok(ledger)
    }

    fn settle_in(&mut self, home: &Home) -> Result<()> {
        let now = Some(Machine::user_home()?).filter(|user_home| Home::usual(user_home) == home.root());
        if let Some((old, new)) = std::mem::replace(&mut self.user_home, now.clone()).zip(now) {
            let moved = |path: &PathBuf| path.strip_prefix(&old).map_or(path.clone(), |rest| new.join(rest));
            for addition in &mut self.additions {
                addition.file = moved(&addition.file);
            }
            self.containers = self.containers.iter().map(|(file, keys)| (moved(file), keys.clone())).collect();
            self.paths = self.paths.iter().map(moved).collect();
            self.git_hooks = self.git_hooks.iter().map(moved).collect();
        }
        Ok(())
    }

    /// Keeps other installers out until the lock is dropped.
    pub fn open(home: &Home) -> Result<(Self, Lock)> {
        let lock = Lock::wait(&home.lock("setup"))?;
        Ok((Self::read(home)?, lock))
    }

    pub fn write(&self, home: &Home, _: &Lock) -> Result<()> {
        if *self == Self::read(home)? {
            return Ok(());
        }
        file::write(&Self::path(home), format!("{:#}\n", serde_json::json!(self)))
    }

    pub fn has(&self, owner: Owner) -> bool {
        self.additions.iter().any(|addition| addition.owner == owner)
    }

    /// All that either records.
    pub(super) fn with(&self, earlier: &Self) -> Self {
        let mut both = self.clone();
        both.additions.extend(earlier.additions.iter().filter(|it| !self.additions.contains(it)).cloned());
        both.containers.extend(earlier.containers.iter().cloned());
        both.paths.extend(earlier.paths.iter().cloned());
        both
    }
}
