//! Where harnesses keep things, and how they name the folder that a session ran in.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use super::value::{self, Fields};
use crate::history::projects::path;
use crate::store::Machine;

/// VS Code, and the editors made from it.
const EDITORS: &[&str] = &["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"];

pub struct Whereabouts {
    pub machine: Machine,
    /// Those that are known, for the harnesses that keep their history there or name them only by a digest.
    pub projects: Vec<String>,
    /// What the settings exclude or keep private. It must be recognised even if no other harness has been there.
    pub guarded: Vec<String>,
}

impl Deref for Whereabouts {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.machine
    }
}

impl Whereabouts {
    pub fn of(machine: &Machine) -> Self {
        Self { machine: machine.clone(), projects: Vec::new(), guarded: Vec::new() }
    }

    /// The guarded folders and those in them, as deep as projects lie.
    pub(super) fn guarded_folders(&self) -> impl Iterator<Item = String> {
        let tops = self.guarded.iter().map(|rule| rule.split('*').next().unwrap_or_default());
        let walk = |top| ignore::WalkBuilder::new(top).max_depth(Some(3)).build().flatten();
        let entries = tops.filter(|top| Path::new(top).is_absolute()).flat_map(walk);
        entries.filter(|entry| entry.path().is_dir()).map(|entry| path::of(entry.path()))
    }

    /// `inner` in each folder that `variable` has named, and in the `usual` one.
    pub(super) fn below(&self, variable: &str, usual: &str, inner: &str) -> Vec<PathBuf> {
        self.folders(variable, usual).into_iter().map(|folder| folder.join(inner)).collect()
    }

    pub(super) fn in_apps(&self, inner: &str) -> Vec<PathBuf> {
        self.app_folders().into_iter().map(|folder| folder.join(inner)).collect()
    }

    pub(super) fn in_editors(&self, inner: &str) -> Vec<PathBuf> {
        EDITORS.iter().flat_map(|editor| self.in_apps(&format!("{editor}/User/{inner}"))).collect()
    }
}

/// The project of one of an editor's `workspaceStorage` folders.
pub fn workspace(storage: &Path) -> Option<String> {
    let about = value::read(&storage.join("workspace.json")).ok()?;
    let beside = || Some(path::in_uri(about.text("workspace"))?.rsplit_once('/')?.0.to_owned());
    path::in_uri(about.text("folder")).or_else(beside)
}
