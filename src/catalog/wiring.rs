//! Where a client takes standing instructions and hooks.

use std::path::{Path, PathBuf};

use crate::ids::Occasion;
use crate::store::Machine;

pub struct Wiring {
    /// Its names on PATH.
    pub programs: &'static [&'static str],
    /// For one of its folders.
    pub instructions: fn(&Machine, &Path) -> Instructions,
    pub hooks: Option<Hooks>,
}

pub enum Instructions {
    /// It keeps the user's in no file.
    None,
    /// A file that the user writes in too.
    Shared(PathBuf),
    /// A file for the gateway alone, and the front matter that makes it always apply.
    Own(PathBuf, &'static str),
}

pub struct Hooks {
    /// In its folder.
    pub file: &'static str,
    pub style: HookStyle,
    pub events: &'static [(Occasion, &'static str)],
    /// A pattern for the names of its tools that edit files.
    pub edit_tools: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookStyle {
    /// Codex's too.
    Claude,
    Gemini,
    Cursor,
    Copilot,
}
