//! Where harnesses keep things, and how they name the folder that a session ran in.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::value::{self, Fields};
use crate::store::Machine;

/// VS Code, and the editors made from it.
const EDITORS: &[&str] = &["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"];

pub struct Whereabouts {
    pub machine: Machine,
    /// Those that are known, for the harnesses that keep their history there or name them only by a digest.
    pub projects: Vec<String>,
}

impl Deref for Whereabouts {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.machine
    }
}

impl Whereabouts {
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

/// The path in a `file:` or `vscode-remote:` address.
pub fn path_in(uri: &str) -> Option<String> {
    let (_, rest) = uri.split_once("://")?;
    Some(native(&percent_decode_str(&rest[rest.find('/')?..]).decode_utf8_lossy()))
}

/// An address has a slash before a drive, and the drive in lower case.
pub fn native(path: &str) -> String {
    match path.as_bytes() {
        [b'/', drive, b':', ..] => format!("{}{}", drive.to_ascii_uppercase() as char, &path[2..]),
        _ => path.into(),
    }
}

/// The project of one of an editor's `workspaceStorage` folders.
pub fn workspace(storage: &Path) -> Option<String> {
    let about = value::read(&storage.join("workspace.json")).ok()?;
    let beside = || Some(path_in(about.text("workspace"))?.rsplit_once('/')?.0.to_owned());
    path_in(about.text("folder")).or_else(beside)
}
