//! The layout of the gateway's home.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Lock, file};
use crate::error::{Result, refuse};

/// Written once, into a new home. After that they are the user's.
const STARTER: &[(&str, &str)] = &[
    (".gitignore", include_str!("home.gitignore")),
    ("servers.yaml", include_str!("../../servers.yaml")),
    ("recipes.yaml", include_str!("../../recipes.yaml")),
    ("profiles/default.yaml", include_str!("../../profiles/default.yaml")),
    ("profiles/dev.yaml", include_str!("../../profiles/dev.yaml")),
    ("profiles/read-only.yaml", include_str!("../../profiles/read-only.yaml")),
];

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn usual(user_home: &Path) -> PathBuf {
        user_home.join(".context-gateway")
    }

    /// Without creating it, for what has to leave no trace.
    pub fn at(root: PathBuf) -> Self {
        Self(root)
    }

    /// Opens the home at `root`, creating what it lacks if this machine has not used it before.
    pub fn open(root: PathBuf) -> Result<Self> {
        let home = Self(root);
        if home.is_anothers() {
            refuse!("{} belongs to something else. Give the gateway a folder of its own.", home.state().display());
        }
        if !home.state().is_dir() {
            for (name, text) in STARTER {
                file::write_if_absent(&home.0.join(name), text)?;
            }
            file::create_private_folder(&home.state())?;
        }
        Ok(home)
    }

    /// Its `state` was not made by the gateway.
    pub fn is_anothers(&self) -> bool {
        !self.database().exists() && self.state().is_dir() && !self.manifest().exists()
    }

    /// Whether a file is as a new home has it.
    pub fn is_starter(&self, path: &Path, bytes: &[u8]) -> bool {
        STARTER.iter().any(|(name, text)| self.0.join(name) == path && text.as_bytes() == bytes)
    }

    /// Deletes only what the gateway puts there, since `--home` may name a folder that holds more.
    pub fn purge(&self) -> Result<()> {
        let own = [self.settings(), self.keys(), self.profiles(), self.bootstrap(), self.registry(), self.state()];
        let is_ours = |(name, text): &&(&str, &str)| {
            *name != ".gitignore" || std::fs::read_to_string(self.0.join(name)).is_ok_and(|it| it == *text)
        };
        STARTER
            .iter()
            .filter(is_ours)
            .map(|(name, _)| self.0.join(name))
            .chain(own)
            .try_for_each(|path| file::remove(&path))?;
        let _ = std::fs::remove_dir(&self.0);
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn settings(&self) -> PathBuf {
        self.0.join("settings.yaml")
    }

    /// The keys that the user has stored.
    pub fn keys(&self) -> PathBuf {
        self.0.join(".env")
    }

    /// A line that makes no sense may have been meant to turn a vendor off, so it is an error.
    pub fn stored_keys(&self) -> Result<BTreeMap<String, String>> {
        let (text, mut keys) = (file::read_text(&self.keys())?.unwrap_or_default(), BTreeMap::new());
        for (n, line) in (1..).zip(text.lines()) {
            match dotenvy::from_read_iter(line.as_bytes()).next() {
                Some(Err(_)) => refuse!("line {n} of the gateway's .env is not NAME=VALUE"),
                pair => keys.extend(pair.and_then(Result::ok).filter(|(_, key)| !key.is_empty())),
            }
        }
        Ok(keys)
    }

    /// `None` removes it. The file's other lines stay, and it is left to its owner alone.
    pub fn store_key(&self, name: &str, key: Option<&str>) -> Result<()> {
        let (_lock, path) = (Lock::wait(&self.lock("authored"))?, self.keys());
        let text = file::read_text(&path)?.unwrap_or_default();
        let sets_it = |line: &&str| dotenvy::from_read_iter(line.as_bytes()).flatten().any(|(known, _)| known == name);
        let lines = text.lines().filter(|line| !sets_it(line)).map(|line| format!("{line}\n"));
        file::write_private(&path, lines.chain(key.map(|key| format!("{name}='{key}'\n"))).collect::<String>())
    }

    /// From the environment, or else a stored one.
    pub fn key(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().filter(|key| !key.is_empty()).or_else(|| self.stored_keys().ok()?.remove(name))
    }

    pub fn manifest(&self) -> PathBuf {
        self.0.join("servers.yaml")
    }

    pub fn recipes(&self) -> PathBuf {
        self.0.join("recipes.yaml")
    }

    pub fn profiles(&self) -> PathBuf {
        self.0.join("profiles")
    }

    pub fn bootstrap(&self) -> PathBuf {
        self.0.join("bootstrap")
    }

    pub fn registry(&self) -> PathBuf {
        self.0.join("registry")
    }

    /// Everything that belongs to this machine alone: owner-only, and ignored by git.
    pub fn state(&self) -> PathBuf {
        self.0.join("state")
    }

    /// The cards of one project's own assets.
    pub fn project_registry(&self, project: &str) -> PathBuf {
        self.state().join("projects").join(project)
    }

    /// Replaced whenever probed tools or trust change, so that other processes learn of it from one `stat`.
    pub fn downstream_signal(&self) -> PathBuf {
        self.state().join("downstream/signal")
    }

    /// What hooks have told each session already.
    pub fn told(&self) -> PathBuf {
        self.state().join("told")
    }

    pub fn database(&self) -> PathBuf {
        self.state().join("gateway.db")
    }

    /// State that can be deleted and rebuilt. `name` carries a version, so that two releases never share a format.
    pub fn derived(&self, name: &str) -> PathBuf {
        self.state().join("derived").join(name)
    }

    pub fn lock(&self, name: &str) -> PathBuf {
        self.state().join(name).with_extension("lock")
    }
}
