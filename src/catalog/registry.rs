//! Turns what a crawl found into card files: one card for each asset, each with an id that lasts.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rusqlite::Connection;

use super::card::{self, Card, Status};
use super::crawl::{Asset, Problem};
use super::refresh::{Changes, Depth};
use super::tool_cards;
use crate::error::{At, Result};
use crate::ids::{CardId, Kind};
use crate::redact::Redactor;
use crate::store::database::{self, Json, Sql};
use crate::store::{Machine, file};
use crate::text;

/// The cards of one scope: the user's own, or one project's.
pub struct Registry<'a> {
    pub db: &'a Connection,
    pub machine: &'a Machine,
    pub redactor: &'a Redactor,
    pub folder: PathBuf,
    pub scope: &'a str,
    /// What a project's card is told apart by, when its name is taken.
    pub project: Option<(&'a str, &'a Path)>,
    pub depth: Depth,
}

/// What this machine wrote for a card last time.
struct Crawled {
    /// The name that its source gives it, and that source.
    origins: Vec<(String, String)>,
    digest: i64,
}

impl Registry<'_> {
    /// `taken` has the ids of hand-written cards. A card whose source is in `problems` stays as it is.
    pub fn update(
        &self,
        assets: Vec<Asset>,
        problems: &mut Vec<Problem>,
        mut taken: HashSet<CardId>,
    ) -> Result<Changes> {
        let sql = "SELECT id, origins, digest FROM crawled_cards WHERE scope = ?";
        let rows = self.db.all(sql, [self.scope], |row| <(CardId, Json<_>, i64)>::try_from(row))?;
        let mut before: BTreeMap<_, _> =
            rows.into_iter().map(|(id, Json(origins), digest)| (id, Crawled { origins, digest })).collect();
        taken.retain(|id| !before.contains_key(id));
        // The user's own cards are the same in every project and on every machine, so they have the first claim.
        if self.project.is_some() {
            taken.extend(self.db.column("SELECT id FROM crawled_cards WHERE scope = ''", [])?);
        }
        let is_broken = |source: &str| problems.iter().any(|problem| Path::new(source).starts_with(&problem.file));
        let held: HashSet<_> = before
            .iter()
            .filter(|(_, it)| it.origins.iter().any(|(_, source)| is_broken(source)))
            .map(|(id, _)| id.clone())
            .collect();

        let transaction = database::begin(self.db)?;
        let mut changes = Changes::default();
        let mut cards = self.identify(merge(assets), &before, &held, taken.clone());
        let mut tools = Vec::new();
        for (id, server) in cards.iter_mut().filter(|(id, _)| id.kind == Kind::Server) {
            tools.extend(
                tool_cards::derive(self.db, &id.within(self.scope), id, server)?
                    .into_iter()
                    .filter(|tool| !taken.contains(&tool.id)),
            );
        }
        for (id, card) in cards.into_iter().chain(tools.into_iter().map(|tool| (tool.id.clone(), tool))) {
            let origins: Vec<_> = card.sources.iter().map(|source| (card.id.name.clone(), source.clone())).collect();
            let earlier = before.remove(&id);
            let is_outranked = |(old, crawled): &(&CardId, &Crawled)| {
                taken.contains(*old) && old.kind == id.kind && crawled.origins == origins
            };
            if earlier.is_none()
                && self.project.is_some()
                && let Some((old, _)) = before.iter().find(is_outranked)
            {
                // Its notes go with it to its new id.
                let _ = fs::rename(self.folder.join(Card::file_name(old)), self.folder.join(Card::file_name(&id)));
            }
            let lost_a_source = earlier
                .as_ref()
                .is_some_and(|it| it.origins.iter().any(|origin| is_broken(&origin.1) && !origins.contains(origin)));
            if !lost_a_source {
                self.put(Card { id, ..card }, origins, earlier, &mut changes)?;
            }
        }
        for (id, crawled) in before.into_iter().filter(|(id, _)| !held.contains(id)) {
            self.retire(&id, &crawled, problems, &mut changes)?;
        }
        transaction.commit()?;
        Ok(changes)
    }

    fn identify(
        &self,
        cards: Vec<Card>,
        before: &BTreeMap<CardId, Crawled>,
        held: &HashSet<CardId>,
        mut taken: HashSet<CardId>,
    ) -> Vec<(CardId, Card)> {
        let by_origin: HashMap<_, _> = before
            .iter()
            .flat_map(|(id, it)| it.origins.iter().map(move |(name, source)| ((id.kind, name, source), id)))
            .collect();
        let mut keep = |card: &Card| {
            let mut earlier: Vec<_> = card
                .sources
                .iter()
                .filter_map(|source| by_origin.get(&(card.id.kind, &card.id.name, source)))
                .collect();
            earlier.sort();
            earlier.into_iter().map(|id| (*id).clone()).find(|id| taken.insert(id.clone()))
        };
        let kept: Vec<_> = cards.iter().map(&mut keep).collect();
        taken.extend(held.iter().cloned());
        // Ids are compared without case in servers.yaml and in profiles.
        let mut taken: HashSet<_> = taken.iter().map(|id| id.to_string().to_lowercase()).collect();
        let mut fresh = |card: &Card| {
            let client = card.clients.first().map(|client| client.to_string());
            let place = self.project.map(|(name, _)| name.to_owned()).or(client).unwrap_or("gateway".into());
            let name = &card.id.name;
            let names = [name.clone(), format!("{name}@{place}")]
                .into_iter()
                .chain((2..).map(|n| format!("{name}@{place}-{n}")));
            names.map(|name| CardId::new(card.id.kind, name)).find(|id| {
                (before.contains_key(id) || !self.is_anothers(id, card)) && taken.insert(id.to_string().to_lowercase())
            })
        };
        cards.into_iter().zip(kept).filter_map(|(card, kept)| Some((kept.or_else(|| fresh(&card))?, card))).collect()
    }

    /// Whether another machine has shared a card of this id for some other asset.
    fn is_anothers(&self, id: &CardId, card: &Card) -> bool {
        let path = self.folder.join(Card::file_name(id));
        let theirs = file::read_text(&path).ok().flatten().and_then(|text| Card::parse(&text, &path).ok());
        theirs.is_some_and(|theirs| {
            theirs.description != text::line(&self.cleaned(card.clone()).description, usize::MAX)
                && !theirs.sources.iter().any(|it| card.sources.contains(it))
        })
    }

    fn put(
        &self,
        card: Card,
        origins: Vec<(String, String)>,
        earlier: Option<Crawled>,
        changes: &mut Changes,
    ) -> Result<()> {
        let id = card.id.clone();
        let path = self.folder.join(Card::file_name(&card.id));
        let generated = self.cleaned(card).generated();
        let digest = xxhash_rust::xxh3::xxh3_64(generated.as_bytes()) as i64;
        let is_recorded = earlier.is_some_and(|earlier| earlier.digest == digest && earlier.origins == origins);
        if !is_recorded || self.depth == Depth::Rewrite || !path.exists() {
            changes.written += usize::from(write(&path, &generated)?);
        }
        if !is_recorded {
            self.db.run(
                "INSERT OR REPLACE INTO crawled_cards VALUES (?, ?, ?, ?)",
                (id, self.scope, Json(origins), digest),
            )?;
        }
        Ok(())
    }

    /// Cards are shared through git, so they hold no secret and no path of this machine's user.
    fn cleaned(&self, card: Card) -> Card {
        let clean = |text: &String| self.machine.without_home(&self.redactor.redact(text));
        Card {
            description: clean(&card.description),
            body: clean(&card.body),
            tags: card.tags.iter().map(clean).collect(),
            ..card
        }
    }

    /// Deletes a card whose asset has gone, or marks it if it has notes or its whole configuration file is missing.
    fn retire(&self, id: &CardId, crawled: &Crawled, problems: &mut Vec<Problem>, changes: &mut Changes) -> Result<()> {
        let path = self.folder.join(Card::file_name(id));
        let bytes = read(&path)?;
        let has_notes =
            !bytes.is_empty() && card::split(&bytes).is_none_or(|(_, notes)| !bytes[notes..].trim_ascii().is_empty());
        let top = self.project.map_or(Path::new(""), |(_, top)| top);
        let is_lost = |source: &&String| source.contains('/') && !top.join(self.machine.expand(source)).exists();
        let lost = crawled.origins.iter().map(|(_, source)| source).find(is_lost);
        let lost = lost.filter(|_| {
            id.kind == Kind::Server && !id.name.contains(':') && self.depth != Depth::Rewrite && !bytes.is_empty()
        });
        if let Some(file) = lost {
            let cause = "the file is missing; its cards are kept, marked, until `acg reindex`".into();
            problems.push(Problem { file: file.clone(), line: 1, cause });
        }
        if !has_notes && lost.is_none() {
            file::remove(&path)?;
            changes.removed += 1;
            // Another server may come to have this id, and must not inherit anything.
            for table in ["health", "probed_tools", "trust"].iter().filter(|_| id.kind == Kind::Server) {
                self.db.run(&format!("DELETE FROM {table} WHERE server = ?"), [id.within(self.scope)])?;
            }
            return self.db.run("DELETE FROM crawled_cards WHERE scope = ? AND id = ?", (self.scope, id)).map(drop);
        }
        if let Ok(card) = Card::parse(&String::from_utf8_lossy(&bytes), &path) {
            changes.written +=
                usize::from(write(&path, &self.cleaned(Card { status: Some(Status::Missing), ..card }).generated())?);
        }
        self.db
            .run("UPDATE crawled_cards SET digest = 0 WHERE scope = ? AND id = ? AND digest != 0", (self.scope, id))
            .map(drop)
    }
}

/// One card for the assets of one kind, name and content, in the order they were first found.
fn merge(assets: Vec<Asset>) -> Vec<Card> {
    let mut cards: Vec<Card> = Vec::new();
    let mut known = HashMap::default();
    for Asset { mut card, content, server } in assets {
        card.status = card.status.or(server.filter(|server| server.is_off).map(|_| Status::Off));
        let at = *known.entry((card.id.clone(), content)).or_insert(cards.len());
        let Some(first) = cards.get_mut(at) else {
            cards.push(card);
            continue;
        };
        first.clients.extend(card.clients);
        first
            .sources
            .extend(card.sources.into_iter().filter(|source| !first.sources.contains(source)).collect::<Vec<_>>());
        if card.status.is_none() {
            first.status = None;
        }
    }
    for card in &mut cards {
        card.clients.sort();
        card.clients.dedup();
    }
    cards
}

fn read(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if file::is_absent(&error) => Ok(Vec::new()),
        bytes => bytes.at(path),
    }
}

/// Replaces what is above the marker, and says if that changed anything. A file without one is the user's, all of it.
fn write(path: &Path, generated: &str) -> Result<bool> {
    let before = read(path)?;
    let notes = match card::split(&before) {
        Some((_, notes)) => &before[notes..],
        None if before.trim_ascii().is_empty() => &[],
        None => return Ok(false),
    };
    let after = [generated.as_bytes(), notes].concat();
    match (after == before, notes.is_empty()) {
        (true, _) => return Ok(false),
        (_, true) => file::write_generated(path, after)?,
        (_, false) => file::write(path, after)?,
    }
    Ok(true)
}
