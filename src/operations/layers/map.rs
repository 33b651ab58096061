use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::catalog::Entry;
use crate::error::{Error, Result};
use crate::history::archive::Session;
use crate::history::projects::Reach;
use crate::ids::{Harness, Kind};
use crate::operations::past::ListSessions;
use crate::operations::past::left_off::{self, LeftOff};
use crate::operations::{Any, Context, Effect, Operation, Reply};
use crate::text;

const LATEST: usize = 3;
const LEFT_OFF: usize = 750;
/// A category past this is listed by id alone, and then cut. Search is the way into a large one.
const BUDGET: usize = 6000;

/// Overview: kinds of card with counts and pins, and where this project's work left off.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Map {
    /// List one kind, such as server, skill, op or history.
    category: Option<String>,
}

impl Operation for Map {
    const NAME: &str = "map";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["map"];
    const POSITIONAL: &[&str] = &["category"];

    type Output = Any;

    fn run(self, cx: &Context) -> Result<Any> {
        match self.category.map(|category| category.trim().to_lowercase()).as_deref() {
            None | Some("" | "all") => overview(cx).map(Any::new),
            Some("history" | "session" | "sessions") => cx.delegate(ListSessions::default()),
            Some(category) => {
                let kind = Kind::deserialize(json!(category))
                    .map_err(|cause| Error::Arguments(format!("{cause}, history.")))?;
                let catalog = cx.catalog()?;
                catalog.manifest()?;
                Ok(Any::new(Category { kind, cards: catalog.list(Some(kind), false)? }))
            }
        }
    }
}

#[derive(Serialize)]
struct Overview {
    profile: String,
    cards: BTreeMap<Kind, usize>,
    pins: Vec<Entry>,
    #[serde(flatten)]
    reach: Reach,
    sessions: BTreeMap<Harness, usize>,
    latest: Vec<Session>,
    /// Where the first of them stopped.
    left_off: Option<LeftOff>,
}

fn overview(cx: &Context) -> Result<Overview> {
    let (catalog, scope) = (cx.catalog()?, cx.scope(None)?);
    if let Err(error) = catalog.manifest() {
        cx.note(error.to_string());
    }
    let problems = cx.catalog_problems()?.len();
    if problems > 0 {
        cx.note(format!("{} could not be catalogued; {} says why.", text::count(problems, "file"), cx.sources_step()));
    }
    let latest = left_off::likeliest(cx, &scope, LATEST)?;
    let left_off = latest.first().map(|session| LeftOff::of(cx, session, LEFT_OFF)).transpose()?.flatten();
    let sessions = Session::count_by_harness(cx.db, &scope)?;
    Ok(Overview {
        profile: cx.profiles.name(),
        cards: catalog.counts()?,
        pins: catalog.pins()?,
        reach: scope.reach,
        sessions,
        latest,
        left_off,
    })
}

impl fmt::Display for Overview {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cards = text::list(self.cards.iter().map(|(kind, count)| kind.count(*count)));
        writeln!(out, "Cards (profile {}): {}", self.profile, if cards.is_empty() { "none" } else { &cards })?;
        for pin in &self.pins {
            writeln!(out, "Pinned: {pin}")?;
        }
        let total = text::count(self.sessions.values().sum(), "session");
        write!(out, "History of {}: {total}", self.reach)?;
        if !self.latest.is_empty() {
            let harnesses = text::list(self.sessions.iter().map(|(harness, count)| format!("{harness} {count}")));
            writeln!(out, " ({harnesses}). Latest, as {}:", text::QUOTED_HISTORY)?;
        }
        for (n, session) in self.latest.iter().enumerate() {
            writeln!(out, "{session}")?;
            for LeftOff { request, answer } in self.left_off.iter().filter(|_| n == 0) {
                for passage in [request].into_iter().chain(answer) {
                    writeln!(out, "  {passage}")?;
                }
            }
        }
        Ok(())
    }
}

impl Reply for Overview {
    fn next(&self) -> Option<&str> {
        Some("search in plain words, map one category, or describe an id.")
    }
}

#[derive(Serialize)]
struct Category {
    kind: Kind,
    cards: Vec<Entry>,
}

impl fmt::Display for Category {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.kind.count(self.cards.len()))?;
        let room = BUDGET / self.cards.len().max(1);
        let mut left = BUDGET;
        for (shown, card) in self.cards.iter().enumerate() {
            let line = match room.checked_sub(card.id.name.len() + 12).filter(|room| *room >= 30) {
                Some(room) => format!("{card:.0$}", room.min(160)),
                None => card.id.to_string(),
            };
            let Some(rest) = left.checked_sub(line.len() + 1) else {
                return writeln!(out, "… and {} more", self.cards.len() - shown);
            };
            left = rest;
            writeln!(out, "{line}")?;
        }
        Ok(())
    }
}

impl Reply for Category {
    fn next(&self) -> Option<&str> {
        Some("describe an id, or search to narrow these down.")
    }
}
