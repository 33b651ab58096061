//! How other programs are told to run the gateway.

use std::path::PathBuf;

use crate::error::{At, Result};
use crate::store::{Home, Machine};
use crate::text;

pub struct Program {
    /// Absolute, since desktop programs do not have the shell's PATH.
    pub path: PathBuf,
    /// Unless it is the usual one. Codex would not pass `ACG_HOME` on.
    home: Option<PathBuf>,
}

impl Program {
    pub fn this(home: &Home, machine: &Machine) -> Result<Self> {
        let own = std::env::current_exe().and_then(dunce::canonicalize).at("acg".as_ref())?;
        // A package manager's link outlasts an upgrade, and the file behind it does not.
        let mut on_path = which::which_all("acg").into_iter().flatten().filter(|path| path.is_absolute());
        let link = on_path.find(|path| dunce::canonicalize(path).is_ok_and(|real| real == own));
        Ok(Self {
            path: link.unwrap_or(own),
            home: Some(home.root().into()).filter(|root| *root != Home::usual(&machine.home)),
        })
    }

    pub fn words(&self, arguments: &[&str]) -> Vec<String> {
        let home = self.home.iter().flat_map(|home| ["--home".into(), home.to_string_lossy().into()]);
        let arguments = arguments.iter().map(|argument| argument.to_string());
        [self.path.to_string_lossy().into()].into_iter().chain(arguments).chain(home).collect()
    }

    /// For a client that takes a line. On Windows that may go to bash, cmd or PowerShell, which all take `/`.
    pub fn line(&self, arguments: &[&str]) -> String {
        let spell = |word: &String| match cfg!(windows) {
            true if word.contains(' ') => format!("\"{}\"", word.replace('\\', "/")),
            true => word.replace('\\', "/"),
            false => text::shell_word(word).into(),
        };
        self.words(arguments).iter().map(spell).collect::<Vec<_>>().join(" ")
    }
}
