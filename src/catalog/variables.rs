//! Expands the variables in a server's definition as its own client would.

use std::collections::BTreeMap;
use std::env;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::definition::Definition;
use super::server;
use crate::store::{Machine, Stamp, file};

/// Whatever any client might take for a variable.
static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{([^{}]+)\}|\{((?:env|file):[^{}]+)\}|\$([A-Za-z_][A-Za-z0-9_]*)").expect("a constant")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    None,
    /// `${NAME}` and `${NAME:-default}`. One that is unset stays as it is.
    Braces,
    /// The same and `$NAME`. In a variable or a header, one that is unset is nothing.
    Shell,
    /// `${env:NAME}`, `${file:PATH}`, `${userHome}` and `${workspaceFolder}`.
    Editor,
    /// `{env:NAME}` and `{file:PATH}`.
    Bare,
}

impl Syntax {
    /// How it writes the variable `NAME`. Codex's own way is to list the name elsewhere.
    pub fn spelling(self) -> &'static str {
        match self {
            Self::None | Self::Braces | Self::Shell => "${NAME}",
            Self::Editor => "${env:NAME}",
            Self::Bare => "{env:NAME}",
        }
    }
}

pub struct Expander<'a> {
    syntax: Syntax,
    definition: &'a Definition,
    machine: &'a Machine,
    folder: &'a Path,
    /// What came from the environment or a file, and so may be secret.
    pub values: Vec<String>,
    pub unset: Vec<String>,
    pub files: Vec<(PathBuf, Stamp)>,
}

impl<'a> Expander<'a> {
    pub fn new(syntax: Syntax, definition: &'a Definition, machine: &'a Machine, folder: &'a Path) -> Self {
        Self { syntax, definition, machine, folder, values: Vec::new(), unset: Vec::new(), files: Vec::new() }
    }

    /// An entry that only passes a variable on is left out when that is unset.
    pub fn table(&mut self, table: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>, String> {
        let mut expanded = BTreeMap::new();
        for (key, value) in table {
            let scheme = if value.starts_with("Bearer ") { "Bearer " } else { "" };
            match server::variable_name(&value[scheme.len()..]).filter(|_| self.definition.server.passed.contains(key))
            {
                Some(name) => {
                    expanded.extend(self.variable(name).map(|value| (key.clone(), format!("{scheme}{value}"))))
                }
                None => drop(expanded.insert(key.clone(), self.substitute(value, true)?)),
            }
        }
        Ok(expanded)
    }

    /// The variables in a dotenv file, if it is there. Their values count as secret.
    pub fn read(&mut self, path: &Path) -> Result<Option<BTreeMap<String, String>>, String> {
        let Some(text) = self.text(path)? else { return Ok(None) };
        let pairs: Result<BTreeMap<_, _>, _> = dotenvy::from_read_iter(text.as_bytes()).collect();
        let pairs = pairs.map_err(|_| format!("{} has a line that is not NAME=value", path.display()))?;
        self.values.extend(pairs.values().cloned());
        Ok(Some(pairs))
    }

    fn text(&mut self, path: &Path) -> Result<Option<String>, String> {
        self.files.push((path.into(), Stamp::at(path)));
        file::read_text(path).map_err(|cause| cause.to_string())
    }

    pub fn expand(&mut self, text: &str) -> Result<String, String> {
        self.substitute(text, false)
    }

    fn substitute(&mut self, text: &str, is_in_table: bool) -> Result<String, String> {
        let (mut expanded, mut done) = (String::new(), 0);
        for found in CANDIDATE.captures_iter(text) {
            let [braced, bare, plain] = [1, 2, 3].map(|group| found.get(group).map(|inner| inner.as_str()));
            let value = match (self.syntax, braced, bare, plain) {
                (_, Some(name), ..) if let Some(folder) = self.known_folder(name) => Some(folder),
                (Syntax::Braces, Some(inner), ..) if inner.starts_with("user_config.") => {
                    return Err(format!("only its client has the value of `{inner}`"));
                }
                (Syntax::Braces, Some(inner), ..) => self.with_default(inner),
                (Syntax::Shell, Some(inner), ..) | (Syntax::Shell, .., Some(inner)) => {
                    self.with_default(inner).or(is_in_table.then(String::new))
                }
                (Syntax::Editor, Some(inner), ..) | (Syntax::Bare, _, Some(inner), _) => self.prefixed(inner)?,
                _ => None,
            };
            if let Some(value) = value {
                expanded.extend([&text[done..found.get_match().start()], &value]);
                done = found.get_match().end();
            }
        }
        Ok(expanded + &text[done..])
    }

    fn known_folder(&self, name: &str) -> Option<String> {
        let plugin = self.definition.server.plugin.as_ref();
        let folder: &Path = match (name.split(":-").next()?, self.syntax) {
            ("CLAUDE_PLUGIN_ROOT" | "PLUGIN_ROOT" | "extensionPath", _) => &plugin?.folder,
            ("CLAUDE_PLUGIN_DATA", _) => plugin?.data.as_deref()?,
            ("CLAUDE_PROJECT_DIR", Syntax::Braces)
            | ("workspaceFolder", Syntax::Editor)
            | ("workspacePath", Syntax::Shell) => self.folder,
            ("workspaceFolderBasename", Syntax::Editor) => self.folder.file_name()?.as_ref(),
            ("userHome", Syntax::Editor) => &self.machine.home,
            ("/" | "pathSeparator", Syntax::Editor | Syntax::Shell) => MAIN_SEPARATOR_STR.as_ref(),
            _ => return None,
        };
        Some(folder.to_string_lossy().into())
    }

    fn with_default(&mut self, inner: &str) -> Option<String> {
        match inner.split_once(":-") {
            Some((name, default)) if self.look_up(name).is_none_or(|value| value.is_empty()) => Some(default.into()),
            Some((name, _)) => self.variable(name),
            None => self.variable(inner),
        }
    }

    fn look_up(&mut self, name: &str) -> Option<String> {
        let files = &self.definition.server.variable_files;
        // Such a file is shared with other programs, so a line of theirs may be in any dialect.
        let in_file =
            |text: String| dotenvy::from_read_iter(text.as_bytes()).flatten().filter(|it| it.0 == name).last();
        env::var(name).ok().or_else(|| files.iter().find_map(|file| Some(in_file(self.text(file).ok()??)?.1)))
    }

    fn prefixed(&mut self, inner: &str) -> Result<Option<String>, String> {
        match inner.split_once(':') {
            Some(("env", name)) => Ok(Some(self.variable(name).unwrap_or_default())),
            Some(("file", path)) => {
                let path = self.definition.file.with_file_name("").join(self.machine.expand(path));
                let text = self.text(&path)?.ok_or(format!("{} is missing", path.display()))?;
                self.values.push(text.trim().into());
                Ok(Some(text.trim().into()))
            }
            Some(("input", name)) => Err(format!("only its editor has the value of the input `{name}`")),
            _ => Ok(None),
        }
    }

    fn variable(&mut self, name: &str) -> Option<String> {
        let value = self.look_up(name);
        match &value {
            Some(value) => self.values.push(value.clone()),
            None if !self.unset.iter().any(|known| known == name) => self.unset.push(name.into()),
            None => {}
        }
        value
    }
}
