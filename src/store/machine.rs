//! Where the user and their agents keep things on this machine.

use std::env;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::error::{Result, refuse};
use crate::settings::{RELOCATIONS, Settings};

#[derive(Debug, Clone)]
pub struct Machine {
    /// The user's home folder.
    pub home: PathBuf,
    /// As [`std::env::consts::OS`] names it.
    pub os: &'static str,
    pub relocations: Vec<(String, PathBuf)>,
}

impl Machine {
    pub fn user_home() -> Result<PathBuf> {
        let Some(home) = env::home_dir().filter(|home| home.is_absolute()) else {
            refuse!("There is no home folder to look for agents in. Set HOME.");
        };
        // A working directory comes with its links resolved, and is compared with this.
        Ok(dunce::canonicalize(&home).unwrap_or(home))
    }

    /// As this process's environment and the settings have it, in that order.
    pub fn new(home: PathBuf, settings: &Settings) -> Self {
        let mut machine = Self { home, os: env::consts::OS, relocations: Self::moved_by_environment().collect() };
        for (variable, paths) in &settings.relocations {
            for path in &paths.0 {
                machine.relocate((variable.0.into(), machine.expand(path)));
            }
        }
        machine
    }

    pub fn moved_by_environment() -> impl Iterator<Item = (String, PathBuf)> {
        RELOCATIONS.iter().filter_map(|name| Some((name.to_string(), std::path::absolute(env::var_os(name)?).ok()?)))
    }

    /// Codex passes almost no variables to its servers. So that every process sees the same files in the same order,
    /// a relocation that any of them has seen is remembered.
    pub fn survey(home: PathBuf, settings: &Settings, db: &Connection) -> Result<Self> {
        let mut machine = Self::new(home, settings);
        let remembered = db
            .prepare_cached("SELECT variable, path FROM relocations ORDER BY rowid")?
            .query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?.into())))?
            .collect::<Result<_, _>>()?;
        for relocation in std::mem::replace(&mut machine.relocations, remembered) {
            if machine.relocate(relocation.clone()) && Self::moved_by_environment().any(|seen| seen == relocation) {
                // A home that cannot be written must still answer.
                let row = (&relocation.0, relocation.1.to_string_lossy());
                let _ = db.execute("INSERT OR IGNORE INTO relocations VALUES (?, ?)", row);
            }
        }
        Ok(machine)
    }

    /// False if it was known.
    fn relocate(&mut self, relocation: (String, PathBuf)) -> bool {
        let is_new = !self.relocations.contains(&relocation);
        self.relocations.extend(is_new.then_some(relocation));
        is_new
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
