//! Where the user and their agents keep things on this machine.

use std::env;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::error::Result;

/// The variables by which clients move their files.
const RELOCATIONS: &[&str] = &[
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "CURSOR_CONFIG_DIR",
    "GEMINI_CLI_HOME",
    "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR",
    "CLINE_DIR",
    "CLINE_DATA_DIR",
    "CLINE_MCP_SETTINGS_PATH",
    "XDG_CONFIG_HOME",
    "APPDATA",
    "LOCALAPPDATA",
];

#[derive(Debug, Clone)]
pub struct Machine {
    /// The user's home folder.
    pub home: PathBuf,
    /// As [`std::env::consts::OS`] names it.
    pub os: &'static str,
    pub relocations: Vec<(String, PathBuf)>,
}

impl Machine {
    /// Codex passes almost no variables to its servers. So that every process sees the same files, a relocation
    /// that any of them has seen is remembered.
    pub fn survey(home: PathBuf, db: &Connection) -> Result<Self> {
        let mut relocations: Vec<(String, PathBuf)> = db
            .prepare_cached("SELECT variable, path FROM relocations ORDER BY rowid")?
            .query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?.into())))?
            .collect::<Result<_, _>>()?;
        for variable in RELOCATIONS {
            let Some(path) = env::var_os(variable).and_then(|path| std::path::absolute(path).ok()) else { continue };
            let relocation = (variable.to_string(), path);
            if !relocations.contains(&relocation) {
                let row = (variable, relocation.1.to_string_lossy());
                // A home that cannot be written must still answer.
                let _ = db.execute("INSERT OR IGNORE INTO relocations VALUES (?, ?)", row);
                relocations.push(relocation);
            }
        }
        Ok(Self { home, os: env::consts::OS, relocations })
    }

    pub fn relocated(&self, variable: &str) -> impl Iterator<Item = PathBuf> {
        debug_assert!(RELOCATIONS.contains(&variable));
        self.relocations.iter().filter(move |(name, _)| name == variable).map(|(_, path)| path.clone())
    }

    /// Every place that `variable` has named, and the `usual` one below the home folder.
    pub fn folders(&self, variable: &str, usual: &str) -> Vec<PathBuf> {
        let usual = self.home.join(usual);
        self.relocated(variable).filter(|path| *path != usual).chain([usual.clone()]).collect()
    }

    /// Where desktop programs keep their settings.
    pub fn app_folders(&self) -> Vec<PathBuf> {
        match self.os {
            "macos" => vec![self.home.join("Library/Application Support")],
            "windows" => self.folders("APPDATA", "AppData/Roaming"),
            _ => self.folders("XDG_CONFIG_HOME", ".config"),
        }
    }

    /// `path` as it is shown and shared: with `~` for the home folder, and forward slashes.
    pub fn tilde(&self, path: &Path) -> String {
        let shown = path.strip_prefix(&self.home).map_or(path.to_owned(), |rest| Path::new("~").join(rest));
        let shown = shown.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        if shown == "~/" { "~".into() } else { shown }
    }

    /// `text` with `~` wherever it names the home folder.
    pub fn without_home(&self, text: &str) -> String {
        let home = self.home.to_string_lossy();
        let home = home.trim_end_matches(['/', '\\']);
        let (mut shown, mut done) = (String::new(), 0);
        for (start, _) in text.match_indices(home).filter(|_| !home.is_empty()) {
            let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
            if !text[..start].ends_with(is_word) && !text[start + home.len()..].starts_with(is_word) {
                shown.extend([&text[done..start], "~"]);
                done = start + home.len();
            }
        }
        shown + &text[done..]
    }

    pub fn expand(&self, path: &str) -> PathBuf {
        Path::new(path).strip_prefix("~").map_or(path.into(), |rest| self.home.join(rest))
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
