//! The layout of the gateway's home.

use std::path::{Path, PathBuf};

use super::file;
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
        for path in STARTER.iter().filter(is_ours).map(|(name, _)| self.0.join(name)).chain(own) {
            file::remove(&path)?;
        }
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
