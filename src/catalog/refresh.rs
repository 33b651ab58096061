//! Keeps cards in step with their sources, and the index in step with the cards. With no change it only stats.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashSet;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::crawl::{Asset, Crawl, Problem};
use super::registry::Registry;
use super::{Card, Index, bootstrap};
use crate::error::Result;
use crate::history::projects::path;
use crate::ids::Kind;
use crate::redact::Redactor;
use crate::settings::Settings;
use crate::store::database::{self, Json, Sql};
use crate::store::{Home, Lock, Machine, Stamp, file};

/// How long a question waits for another process's refresh before it is answered from the cards as they were.
const PATIENCE: Duration = Duration::from_secs(2);

/// The project whose assets a caller sees beside the user's own.
#[derive(Debug, Clone)]
pub struct Workspace {
    /// The top of this checkout.
    pub top: PathBuf,
    name: String,
    /// The same for all its worktrees.
    pub scope: String,
}

impl Workspace {
    /// `project` is its remote, or else its root.
    pub fn new(top: PathBuf, project: &str) -> Self {
        let name = Card::new(Kind::Folder, &path::last(project).replace([':', '.'], "-"), "").id.name;
        Self { top, scope: format!("{name}-{:08x}", xxh3_64(project.as_bytes()) as u32), name }
    }

    pub fn scope_of(project: &str) -> String {
        Self::new(PathBuf::new(), project).scope
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// For a question: it does not wait long for the lock.
    Glance,
    Sync,
    /// Crawls whether or not anything changed, undoes hand edits above the marker, and drops cards that were only kept.
    Rewrite,
}

#[derive(Debug, Default, Serialize)]
pub struct Changes {
    pub written: usize,
    pub removed: usize,
    /// How many files had to be looked at.
    #[serde(skip)]
    pub files: usize,
    #[serde(skip)]
    pub was_busy: bool,
}

/// What one scope was like when it was last brought up to date.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    sources: u64,
    cards: u64,
    pub crawl_problems: Vec<Problem>,
    pub card_problems: Vec<Problem>,
}

pub struct Refresher<'a> {
    pub db: &'a Connection,
    pub index: &'a Index,
    pub home: &'a Home,
    pub machine: &'a Machine,
    pub settings: &'a Settings,
    pub redactor: &'a Redactor,
    pub workspace: Option<&'a Workspace>,
    /// The cards of the operations.
    pub built_in: fn() -> Vec<Asset>,
}

impl Refresher<'_> {
    pub fn refresh(&self, depth: Depth) -> Result<Changes> {
        let mut changes = Changes::default();
        for workspace in [None].into_iter().chain(self.workspace.map(Some)) {
            if depth != Depth::Rewrite && self.is_current(workspace, &mut changes)? {
                continue;
            }
            let path = self.home.lock("catalog");
            let lock = if depth == Depth::Glance { Lock::try_for(&path, PATIENCE)? } else { Some(Lock::wait(&path)?) };
            match lock {
                Some(_lock) => self.update(workspace, depth, &mut changes)?,
                None => changes.was_busy = true,
            }
        }
        if depth != Depth::Glance || changes.written + changes.removed > 0 {
            bootstrap::write_all(self.index, self.home)?;
        }
        Ok(changes)
    }

    fn folder(&self, workspace: Option<&Workspace>) -> PathBuf {
        workspace.map_or(self.home.registry(), |workspace| self.home.project_registry(&workspace.scope))
    }

    fn stored(&self, workspace: Option<&Workspace>) -> Result<(State, String)> {
        let sql = "SELECT state, inputs FROM scopes WHERE scope = ?";
        let stored = self.index.0.one(sql, [scope(workspace)], |row| <(Json<State>, String)>::try_from(row))?;
        Ok(stored.map(|(Json(state), inputs)| (state, inputs)).unwrap_or_default())
    }

    fn is_current(&self, workspace: Option<&Workspace>, changes: &mut Changes) -> Result<bool> {
        let (state, inputs) = self.stored(workspace)?;
        let files = card_files(&self.folder(workspace));
        changes.files += files.len() + inputs.split('\0').count();
        Ok(state.cards == self.cards_digest(&files)
            && state.sources == self.sources_digest(workspace, restat(&inputs))?)
    }

    /// Besides the files, cards depend on the rules, on probes, on the checkout, and on this very program.
    fn sources_digest(&self, workspace: Option<&Workspace>, stamps: impl Iterator<Item = Stamp>) -> Result<u64> {
        let program = std::env::current_exe().map(|path| Stamp::at(&path)).unwrap_or_default();
        let probed = Stamp::at(&self.home.downstream_signal());
        let sql = "SELECT count(*) FROM crawled_cards own, crawled_cards users
                   WHERE own.scope = ?1 AND ?1 != '' AND users.scope = '' AND users.id = own.id";
        let outranked: Option<u32> = self.db.value(sql, [scope(workspace)])?;
        let setting = format!(
            "{program:?} {probed:?} {outranked:?} {:?} {:?}",
            self.machine,
            workspace.map(|workspace| &workspace.top)
        );
        Ok(stamps.fold(xxh3_64_with_seed(setting.as_bytes(), self.redactor.edition()), |digest, stamp| {
            xxh3_64_with_seed(&stamp.0.to_le_bytes(), digest)
        }))
    }

    fn cards_digest(&self, files: &BTreeMap<String, Stamp>) -> u64 {
        files.iter().fold(self.redactor.edition(), |digest, (name, stamp)| {
            xxh3_64_with_seed(name.as_bytes(), digest ^ stamp.0 as u64)
        })
    }

    fn update(&self, workspace: Option<&Workspace>, depth: Depth, changes: &mut Changes) -> Result<()> {
        let (mut state, mut inputs) = self.stored(workspace)?;
        let transaction = database::begin(&self.index.0)?;
        // Hand-written cards are indexed first, so that a crawled asset does not take one's id.
        let lost_a_card = self.reindex(workspace, &mut state, depth == Depth::Rewrite)?;
        if depth == Depth::Rewrite || lost_a_card || state.sources != self.sources_digest(workspace, restat(&inputs))? {
            let mut crawl = self.crawl(workspace);
            let registry = Registry {
                db: self.db,
                machine: self.machine,
                redactor: self.redactor,
                folder: self.folder(workspace),
                scope: scope(workspace),
                project: workspace.map(|workspace| (&*workspace.name, &*workspace.top)),
                depth,
            };
            let made = registry.update(
                crawl.assets,
                &mut crawl.problems,
                HashSet::from_iter(self.index.hand_written(scope(workspace))?),
            )?;
            changes.written += made.written;
            changes.removed += made.removed;
            inputs = crawl.inputs.keys().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join("\0");
            state.sources = self.sources_digest(workspace, crawl.inputs.into_values())?;
            crawl.problems.sort();
            crawl.problems.dedup();
            for problem in crawl.problems.iter_mut() {
                problem.cause = self.redactor.redact(&problem.cause).into();
            }
            state.crawl_problems = crawl.problems;
            self.reindex(workspace, &mut state, false)?;
        }
        self.index.0.run("INSERT OR REPLACE INTO scopes VALUES (?, ?, ?)", (scope(workspace), Json(state), inputs))?;
        transaction.commit()?;
        database::settle(&self.index.0)?;
        database::settle(self.db)
    }

    fn crawl<'c>(&'c self, workspace: Option<&'c Workspace>) -> Crawl<'c> {
        let Some(workspace) = workspace else {
            let mut crawl = Crawl::user(self.machine);
            crawl.own_files(self.home, &self.settings.roots);
            crawl.assets.extend((self.built_in)());
            return crawl;
        };
        let mut crawl = Crawl::project(self.machine, &workspace.top);
        if !crawl.assets.is_empty() {
            // What the user has everywhere needs no second card here.
            let user = Crawl::user(self.machine);
            let everywhere: HashSet<_> = user.assets.iter().map(|asset| (&asset.card.id, asset.content)).collect();
            let before = crawl.assets.len();
            crawl.assets.retain(|asset| !everywhere.contains(&(&asset.card.id, asset.content)));
            if crawl.assets.len() < before {
                crawl.inputs.extend(user.inputs);
            }
        }
        crawl
    }

    /// Indexes the card files that changed, and says whether any has gone.
    fn reindex(&self, workspace: Option<&Workspace>, state: &mut State, all: bool) -> Result<bool> {
        let (folder, scope) = (self.folder(workspace), scope(workspace));
        let files = card_files(&folder);
        let indexed = self.index.stamps(scope)?;
        let gone: Vec<_> = indexed.keys().filter(|name| !files.contains_key(*name)).collect();
        for name in &gone {
            self.index.remove(scope, name)?;
        }
        state.card_problems.clear();
        for (name, stamp) in &files {
            // A new redaction rule makes every card a changed one.
            let stamp = Stamp(stamp.0 ^ self.redactor.edition() as i64);
            if !all && indexed.get(name) == Some(&stamp) {
                continue;
            }
            let path = folder.join(name);
            let (line, cause) = match read(&path, self.redactor) {
                Ok(card) => match self.index.rival(&card.id, scope, name)? {
                    None => {
                        self.index.put(scope, name, stamp, &card)?;
                        continue;
                    }
                    Some(rival) => (1, format!("{rival} already has the id {}", card.id)),
                },
                Err(fault) => fault,
            };
            state.card_problems.push(Problem { file: self.machine.tilde(&path), line, cause });
        }
        state.cards = self.cards_digest(&files);
        Ok(!gone.is_empty())
    }
}

/// People paste secrets into notes too.
pub(super) fn read(path: &Path, redactor: &Redactor) -> Result<Card, super::front_matter::Fault> {
    let text =
        file::read_text_within(path, file::DOCUMENT).map_err(|error| (1, error.to_string()))?.unwrap_or_default();
    let card = Card::parse(&text, path).map_err(|(line, cause)| (line, redactor.redact(&cause).into()))?;
    let [description, body, notes] =
        [&card.description, &card.body, &card.notes].map(|text| redactor.redact(text).into());
    Ok(Card {
        description,
        body,
        notes,
        tags: card.tags.iter().map(|tag| redactor.redact(tag).into()).collect(),
        ..card
    })
}

fn scope(workspace: Option<&Workspace>) -> &str {
    workspace.map_or("", |workspace| &workspace.scope)
}

fn restat(inputs: &str) -> impl Iterator<Item = Stamp> {
    inputs.split('\0').map(|path| Stamp::at(Path::new(path)))
}

fn card_files(folder: &Path) -> BTreeMap<String, Stamp> {
    let stamped = |entry: fs::DirEntry| {
        let name = entry
            .file_name()
            .into_string()
            .ok()
            .filter(|name| !name.starts_with('.') && name.to_ascii_lowercase().ends_with(".md"))?;
        let metadata = entry.metadata().ok()?;
        Some((name, if metadata.is_symlink() { Stamp::at(&entry.path()) } else { Stamp::of(&metadata) }))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(stamped).collect()
}
