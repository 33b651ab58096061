//! Walks the clients' files and collects assets. It notes every path it looks at, so a change needs only a `stat`.

mod config;
mod denial;
mod documents;
mod own;
mod plugin;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use config::Config;
pub use denial::Denial;

use super::Card;
use super::clients::LAYOUTS;
use super::server::{Plugin, Server};
use crate::error::Error;
use crate::ids::{Client, Kind};
use crate::store::{Machine, Stamp, file};

/// One definition of something. Those of one kind, name and content become one card.
#[derive(Clone)]
pub struct Asset {
    pub card: Card,
    pub(super) content: u64,
    pub(super) server: Option<Server>,
}

impl Asset {
    pub fn new(card: Card, content: &str) -> Self {
        Self { card, content: xxhash_rust::xxh3::xxh3_64(content.trim().replace('\r', "").as_bytes()), server: None }
    }
}

/// A file that could not be used. The cards it gave before are kept.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    pub file: String,
    pub line: usize,
    pub cause: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&crate::text::line(&format!("{}:{}: {}", self.file, self.line, self.cause), 400))
    }
}

pub struct Crawl<'a> {
    pub machine: &'a Machine,
    /// The top of the checkout, when a project is being crawled.
    project: Option<&'a Path>,
    /// Whose files these are.
    client: Option<Client>,
    /// The one being read.
    plugin: Option<Plugin>,
    /// Skills and other prose are not read.
    is_for_servers: bool,
    pub denials: Vec<Denial>,
    /// What a client has switched off in this project, wherever it is defined, by one of [`Server::switches`].
    pub switched_off: Vec<(Client, String)>,
    /// The files that may hold denials.
    pub policy_files: Vec<PathBuf>,
    pub assets: Vec<Asset>,
    pub problems: Vec<Problem>,
    pub inputs: BTreeMap<PathBuf, Stamp>,
    /// The assets that a folder gave, for the next client that reads it.
    folders: HashMap<(Kind, PathBuf), std::ops::Range<usize>>,
}

impl<'a> Crawl<'a> {
    /// The user's own assets, in every client.
    pub fn user(machine: &'a Machine) -> Self {
        Self::run(machine, None, false)
    }

    pub fn project(machine: &'a Machine, top: &'a Path) -> Self {
        Self::run(machine, Some(top), false)
    }

    pub fn servers_only(machine: &'a Machine, top: Option<&'a Path>) -> Self {
        Self::run(machine, top, true)
    }

    fn run(machine: &'a Machine, project: Option<&'a Path>, is_for_servers: bool) -> Self {
        let mut crawl = Self {
            machine,
            project,
            client: None,
            plugin: None,
            is_for_servers,
            denials: Vec::new(),
            switched_off: Vec::new(),
            policy_files: Vec::new(),
            assets: Vec::new(),
            problems: Vec::new(),
            inputs: BTreeMap::new(),
            folders: HashMap::default(),
        };
        let mut installed = Vec::new();
        for layout in LAYOUTS {
            crawl.client = Some(layout.client);
            match project {
                None => (layout.user)(&mut crawl),
                Some(top) => (layout.project)(&mut crawl, top),
            }
            if (layout.folders)(machine).iter().any(|folder| crawl.exists(folder)) {
                installed.push(layout.client);
            }
        }
        crawl.client = None;
        // Seven clients read `.agents/skills`. Only those that are here are worth naming.
        for card in crawl.assets.iter_mut().map(|asset| &mut asset.card).filter(|card| card.clients.len() > 1) {
            card.clients.retain(|client| installed.contains(client));
            // A skill that one of them has switched off is still the others'.
            card.status.take_if(|_| card.id.kind == Kind::Skill && card.clients.len() > 1);
        }
        crawl
    }

    /// `path` as a card gives it: from the project's top, or from `~`.
    pub fn shown(&self, path: &Path) -> String {
        match self.project.and_then(|top| path.strip_prefix(top).ok()) {
            Some(inside) => self.machine.tilde(&Path::new(".").join(inside)),
            None => self.machine.tilde(path),
        }
    }

    /// For a folder of which only the presence matters, not what is in it.
    pub fn exists(&mut self, path: &Path) -> bool {
        let exists = path.exists();
        if !exists {
            self.note(path);
        }
        exists
    }

    /// Stamps `path` before it is read, so that a change during the crawl is seen by the next. Says if it is there.
    fn note(&mut self, path: &Path) -> bool {
        if let Some(stamp) = self.inputs.get(path) {
            return *stamp != Stamp::ABSENT;
        }
        let stamp = Stamp::at(path);
        // One missing folder stands for everything that might come to be in it.
        let missing = path.ancestors().take_while(|path| stamp == Stamp::ABSENT && !path.exists()).last();
        self.inputs.insert(missing.unwrap_or(path).into(), stamp);
        stamp != Stamp::ABSENT
    }

    fn fault(&mut self, path: &Path, line: usize, cause: impl Into<String>) {
        let problem = Problem { file: self.shown(path), line, cause: cause.into() };
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    fn text(&mut self, path: &Path, limit: u64) -> Option<String> {
        if !self.note(path) {
            return None;
        }
        // A repository must not get a private key read by linking CLAUDE.md to it.
        let is_foreign = |real: PathBuf| {
            self.project.is_some_and(|top| path.starts_with(top) && !real.starts_with(top))
                && real.extension() != path.extension()
        };
        let cause = match file::read_text_within(path, limit) {
            Ok(_) if self.project.is_some() && dunce::canonicalize(path).is_ok_and(is_foreign) => {
                "it links to another kind of file outside the project".into()
            }
            Ok(text) => return text,
            Err(Error::Io { source, .. }) => source.to_string(),
            Err(Error::Malformed { cause, .. }) => cause,
            Err(other) => other.to_string(),
        };
        self.fault(path, 1, cause);
        None
    }

    /// What is in `folder`, by name, without hidden files.
    pub fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        if !self.note(folder) {
            return Vec::new();
        }
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries.flatten(),
            Err(error) if file::is_absent(&error) => return Vec::new(),
            Err(error) => {
                self.fault(folder, 1, error.to_string());
                return Vec::new();
            }
        };
        let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut paths: Vec<_> = visible.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }

    fn card(&self, kind: Kind, name: &str, description: &str, source: &Path) -> Card {
        let name = self.plugin.as_ref().map_or(name.into(), |plugin| format!("{}:{name}", plugin.name));
        let card = Card::new(kind, &name, description);
        Card { clients: self.client.into_iter().collect(), sources: vec![self.shown(source)], ..card }
    }

    /// Runs `read` the first time that any client looks at `path`. Later clients are added to what it found.
    fn once(&mut self, kind: Kind, path: &Path, read: impl FnOnce(&mut Self)) {
        if self.is_for_servers && kind != Kind::Server {
            return;
        }
        let key = (kind, path.to_owned());
        if let Some(found) = self.folders.get(&key).cloned() {
            return self.assets[found].iter_mut().for_each(|asset| asset.card.clients.extend(self.client));
        }
        let first = self.assets.len();
        read(self);
        self.folders.insert(key, first..self.assets.len());
    }
}
