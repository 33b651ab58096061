//! Where transcripts are looked for: each harness's own places, and those that the user has named.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::Connection;

use crate::error::Result;
use crate::history::projects::{self, path};
use crate::history::readers::{FORMATS, Format, Whereabouts};
use crate::settings::{Settings, Source};
use crate::store::Machine;
use crate::store::database::Sql;

#[derive(Clone)]
pub struct Root {
    pub path: PathBuf,
    pub format: &'static Format,
    pub below: &'static [&'static str],
    pub origin: Option<Arc<str>>,
}

impl Root {
    /// Whether a walk from here would find `file`.
    pub fn holds(&self, file: &Path) -> bool {
        let Some(between) = file.parent().and_then(|folder| folder.strip_prefix(&self.path).ok()) else {
            return file == self.path;
        };
        let fixed = self.below.strip_suffix(&["**"]).unwrap_or(self.below);
        let depth = between.iter().count();
        (depth == fixed.len() || depth > fixed.len() && fixed != self.below)
            && between.iter().zip(fixed).all(|(name, wanted)| *wanted == "*" || name == *wanted)
            && (self.format.is_transcript)(file)
    }
}

pub struct Roots {
    pub whereabouts: Whereabouts,
    /// Whether or not they exist. This machine's own come first.
    pub all: Vec<Root>,
}

impl Roots {
    /// Without `db`, the only project known is the one that this process runs in.
    pub fn new(db: Option<&Connection>, machine: &Machine, settings: &Settings) -> Result<Self> {
        let sql = "SELECT root FROM places WHERE evidence IN ('repository', 'plain')
                   UNION SELECT cwd FROM places WHERE evidence IN ('repository', 'plain')";
        let mut projects: Vec<String> = db.map(|db| db.column(sql, [])).transpose()?.unwrap_or_default();
        let here = env::current_dir().ok().map(|here| path::of(&projects::checkout(&here, machine).unwrap_or(here)));
        let guarded: Vec<_> = settings.guarded().iter().map(|rule| path::of(&machine.expand(rule.trim()))).collect();
        projects.extend(guarded.iter().filter(|rule| Path::new(rule).is_absolute()).cloned().chain(here));
        projects.sort();
        projects.dedup();
        let whereabouts = Whereabouts { machine: machine.clone(), projects, guarded };
        let named = settings.sources.iter().flat_map(|source| of_source(source, machine));
        Ok(Self { all: usual(&whereabouts, None).into_iter().chain(named).collect(), whereabouts })
    }
}

fn usual(whereabouts: &Whereabouts, origin: Option<Arc<str>>) -> Vec<Root> {
    let of = |format: &'static Format| (format.roots)(whereabouts).into_iter().map(move |path| (path, format));
    FORMATS
        .iter()
        .flat_map(of)
        .map(|(path, format)| Root { path, format, below: format.below, origin: origin.clone() })
        .collect()
}

pub fn of_source(source: &Source, machine: &Machine) -> Vec<Root> {
    let path = machine.expand(&source.path);
    let origin = Some(Arc::from(&*source.origin));
    let Some(harness) = source.harness else {
        let home = |os| Whereabouts {
            machine: Machine { home: path.clone(), os, relocations: Vec::new() },
            ..Whereabouts::of(machine)
        };
        return ["linux", "macos", "windows"].into_iter().flat_map(|os| usual(&home(os), origin.clone())).collect();
    };
    let formats = FORMATS.iter().filter(|format| format.harness == harness);
    let root = |format| Root { path: path.clone(), format, below: &["**"], origin: origin.clone() };
    formats.filter(|format| !path.is_file() || (format.is_transcript)(&path)).map(root).collect()
}
