//! The catalog as one caller sees it. Every way to a card leads through here, so a denied one is nowhere.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::refresh::{self, State};
use super::{Card, Entry, Index, Manifest, Problem, Profiles};
use crate::error::{Error, Result, refuse};
use crate::ids::{self, CardId, Kind};
use crate::redact::Redactor;
use crate::store::Home;
use crate::store::database::{Json, Sql};
use crate::text;

pub struct Catalog<'a> {
    pub index: &'a Index,
    pub home: &'a Home,
    pub profiles: &'a Profiles,
    /// A broken one hides every card but the operations', since any might be disabled.
    pub manifest: &'a Result<Manifest>,
    /// The caller's project's, or empty.
    pub scope: &'a str,
    /// Operations that the caller may not run.
    pub barred: Vec<CardId>,
}

impl Catalog<'_> {
    pub fn manifest(&self) -> Result<&Manifest> {
        self.manifest.as_ref().map_err(|error| Error::Refused(format!("{error}. Cards are hidden until it is fixed.")))
    }

    pub(super) fn seen(&self, entry: Entry) -> Option<Entry> {
        let is_admitted = (entry.scope.is_empty() || entry.scope == self.scope)
            && self.profiles.admit(&entry.id)
            && !self.barred.contains(&entry.id);
        let disabled = match self.manifest {
            Ok(manifest) => manifest.is_disabled(&entry.id),
            Err(_) if entry.id.kind == Kind::Op => false,
            Err(_) => return None,
        };
        is_admitted.then_some(Entry { disabled, ..entry })
    }

    pub fn get(&self, id: &CardId) -> Result<Option<Entry>> {
        Ok(self.index.get(id, self.scope)?.and_then(|entry| self.seen(entry)))
    }

    /// The server behind a tool. A profile may allow the tool and not show the server, so this is never shown.
    pub fn server(&self, id: &CardId) -> Result<Option<Entry>> {
        let manifest = self.manifest()?;
        Ok(self.index.get(id, self.scope)?.map(|entry| Entry { disabled: manifest.is_disabled(&entry.id), ..entry }))
    }

    /// What in a folder belongs to cards that are denied or disabled, from the folder's top.
    pub fn hidden_in(&self, folder: &str) -> Result<Vec<PathBuf>> {
        let mut cards = self.index.below(&format!("{folder}/"), self.scope)?;
        cards.retain(|(entry, _)| self.seen(entry.clone()).is_none_or(|entry| entry.disabled));
        Ok(cards.iter().map(|(_, path)| path[folder.len() + 1..].trim_end_matches("SKILL.md").into()).collect())
    }

    /// The tools of a server.
    pub fn tools(&self, server: &CardId) -> Result<Vec<Entry>> {
        let tools = self.index.starting_with(&format!("{}:{}/", Kind::Tool, server.name), self.scope)?;
        Ok(tools.into_iter().filter_map(|entry| self.seen(entry)).filter(|entry| !entry.disabled).collect())
    }

    /// A denied card gets the same error as one that does not exist.
    pub fn require(&self, id: &CardId) -> Result<Entry> {
        if let Some(entry) = self.get(id)? {
            return Ok(entry);
        }
        self.manifest()?;
        let mut known = self.list(Some(id.kind), false)?;
        known.extend(self.list(None, false)?.into_iter().filter(|other| other.id.name == id.name));
        let nearest = ids::nearest(&id.name, known.into_iter().map(|entry| entry.id.to_string()));
        let hint = if nearest.is_empty() {
            "Use search to find one".into()
        } else {
            format!("Nearest: {}", text::list(nearest))
        };
        refuse!("There is no card {id}. {hint}.")
    }

    /// The same, for a card that is to be used and not just looked at.
    pub fn require_enabled(&self, id: &CardId) -> Result<Entry> {
        let entry = self.require(id)?;
        if entry.disabled {
            refuse!("{} is disabled in servers.yaml. The user can run `acg enable {}`.", entry.id, entry.id);
        }
        Ok(entry)
    }

    /// The whole card, from its file as it is now.
    pub fn card(&self, entry: &Entry, redactor: &Redactor) -> Result<Card> {
        let path = self.file(entry);
        refresh::read(&path, redactor).map_err(|(line, cause)| Error::malformed(&path, format!("line {line}: {cause}")))
    }

    pub fn file(&self, entry: &Entry) -> PathBuf {
        if entry.scope.is_empty() { self.home.registry() } else { self.home.project_registry(&entry.scope) }
            .join(&entry.file)
    }

    pub fn list(&self, kind: Option<Kind>, with_disabled: bool) -> Result<Vec<Entry>> {
        let entries = self.index.list(kind, self.scope)?.into_iter().filter_map(|entry| self.seen(entry));
        Ok(entries.filter(|entry| with_disabled || !entry.disabled).collect())
    }

    pub fn counts(&self) -> Result<BTreeMap<Kind, usize>> {
        let mut counts = BTreeMap::new();
        for entry in &self.list(None, false)? {
            *counts.entry(entry.id.kind).or_default() += 1;
        }
        Ok(counts)
    }

    pub fn pins(&self) -> Result<Vec<Entry>> {
        let pinned =
            self.profiles.pins().iter().filter_map(|id| self.get(id).transpose()).collect::<Result<Vec<_>>>()?;
        Ok(pinned.into_iter().filter(|entry| !entry.disabled).collect())
    }

    pub fn problems(&self) -> Result<Vec<Problem>> {
        let states: Vec<Json<State>> =
            self.index.0.column("SELECT state FROM scopes WHERE scope IN ('', ?)", [self.scope])?;
        let mut problems: Vec<_> =
            states.into_iter().flat_map(|Json(state)| [state.crawl_problems, state.card_problems]).flatten().collect();
        problems.sort();
        problems.dedup();
        Ok(problems)
    }
}
