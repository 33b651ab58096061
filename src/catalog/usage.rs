//! What really gets used: cards' uses through the gateway, and the calls that histories show.

use std::fmt;

use foldhash::HashMap;
use rusqlite::Connection;
use serde::Serialize;

use crate::error::Result;
use crate::ids::{CardId, Id, Kind, named};
use crate::store::database::Sql;
use crate::text;
use crate::time::Moment;

/// Only so many of the latest uses from each source count.
pub const REMEMBERED: u32 = 5000;
/// The most that use adds to a card's score, and that failure takes. More would bury the right tool under a habit.
const BOUND: f32 = 0.1;
/// What a use in another project counts for.
pub const ELSEWHERE: f32 = 0.3;

named! {
    Verb, "a way to use a card" {
        /// A look, and no use.
        Describe,
        Load,
        Call,
    }
}

#[derive(Debug, Clone)]
pub struct Use {
    pub card: CardId,
    pub verb: Verb,
    /// The session's native id, or else a name for the process.
    pub session: String,
    pub at: Moment,
    pub failed: bool,
    pub is_here: bool,
    /// The turn that it follows, if a history shows it.
    pub turn: Option<u32>,
}

impl Use {
    pub fn record(&self, db: &Connection, scope: &str, profile: &str) -> Result<()> {
        let row = (&self.card, self.verb, scope, &self.session, profile, self.at, self.failed);
        db.run("INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?)", row).map(drop)
    }

    /// Those recorded in the project `scope` or outside any, and `everywhere` else too.
    pub fn recorded(db: &Connection, scope: &str, everywhere: bool) -> Result<Vec<Self>> {
        let sql =
            "SELECT card, verb, session, at, failed, scope = ?1 OR ?1 = '' FROM usage WHERE ?2 OR scope IN ('', ?1)
                   ORDER BY at DESC LIMIT ?3";
        db.all(sql, (scope, everywhere, REMEMBERED), |row| {
            let (card, verb, session, at, failed, is_here) = row.try_into()?;
            Ok(Self { card, verb, session, at, failed, is_here, turn: None })
        })
    }
}

/// Drops the oldest of a log that has grown far past what counts.
pub fn prune(db: &Connection) -> Result<()> {
    db.run("DELETE FROM usage WHERE rowid <= (SELECT max(rowid) FROM usage) - ?", [20 * REMEMBERED]).map(drop)
}

/// Drops the log of one project.
pub fn forget(db: &Connection, scope: &str) -> Result<()> {
    db.run("DELETE FROM usage WHERE scope = ?", [scope]).map(drop)
}

/// The same for a card's id as for any client's spelling of it. To Claude Code, a command is a skill.
pub fn key(id: &CardId) -> String {
    let kind = if id.kind == Kind::Command { Kind::Skill } else { id.kind };
    // Claude Code calls a plugin's server `plugin_PLUGIN_SERVER`.
    let name = id.name.strip_prefix("plugin_").and_then(|rest| rest.split_once('_')).map_or(&*id.name, |(_, own)| own);
    let parts = name.split('/').map(|part| part.rsplit(':').next().unwrap_or(part).split('@').next().unwrap_or(part));
    let parts: Vec<_> = parts.map(|part| part.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase()).collect();
    format!("{kind}:{}", parts.join("/"))
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Tally {
    pub here: usize,
    /// Here too.
    pub uses: usize,
    pub failures: usize,
    pub looks: usize,
    pub last_used: Option<Moment>,
    pub last_failed: Option<Moment>,
    /// The turn before the last failure that a history shows, or else before the last use.
    pub source: Option<Id>,
}

impl Tally {
    /// Uses come oldest first.
    fn add(&mut self, used: &Use) {
        if used.verb == Verb::Describe {
            return self.looks += 1;
        }
        if let Some(n) = used.turn.filter(|_| used.failed || self.failures == 0) {
            self.source = Some(Id::Turn(used.session.clone(), n.max(1)));
        }
        self.uses += 1;
        self.here += usize::from(used.is_here);
        self.failures += usize::from(used.failed);
        self.last_used = Some(used.at);
        self.last_failed = used.failed.then_some(used.at).or(self.last_failed);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (count, place) = if self.here > 0 { (self.here, "here") } else { (self.uses, "elsewhere") };
        write!(out, "used {} {place}", text::count(count, "time"))?;
        self.last_failed.iter().try_for_each(|at| write!(out, ", last failed on {}", at.local().date()))
    }
}

#[derive(Default)]
pub struct Usage {
    /// Oldest first.
    pub uses: Vec<Use>,
    tallies: HashMap<String, Tally>,
}

impl Usage {
    pub fn new(mut uses: Vec<Use>) -> Self {
        uses.sort_by_key(|used| used.at);
        let mut keys: HashMap<&CardId, Vec<String>> = HashMap::default();
        let mut tallies: HashMap<_, Tally> = HashMap::default();
        for used in &uses {
            // A tool's use is also its server's.
            let keys = keys
                .entry(&used.card)
                .or_insert_with(|| used.card.server().iter().chain([&used.card]).map(key).collect());
            for key in keys {
                tallies.entry(key.clone()).or_default().add(used);
            }
        }
        Self { uses, tallies }
    }

    /// `None` if it was never used.
    pub fn of(&self, id: &CardId) -> Option<&Tally> {
        self.tallies.get(&key(id)).filter(|tally| tally.uses > 0)
    }

    /// Some clients join a server's name to a tool's with `_`, and it is then a guess where the first ends.
    pub fn may_have_used(&self, server: &CardId) -> bool {
        let start = key(&server.tool("")).replace('/', "");
        let is_cut_short = |key: &str| key.split('/').next().is_some_and(|guess| start.starts_with(guess));
        self.tallies
            .iter()
            .any(|(key, tally)| tally.uses > 0 && is_cut_short(key) && key.replace('/', "").starts_with(&start))
    }

    /// What to multiply a card's score by: more the more it has worked, and less if it mostly fails.
    pub fn factor(&self, id: &CardId) -> f32 {
        let Some(Tally { here, uses, failures, .. }) = self.of(id).filter(|_| id.kind != Kind::Op) else { return 1.0 };
        let habit = ((*here as f32 + ELSEWHERE * (uses - here) as f32) / 5.0).tanh();
        1.0 + BOUND * habit * (1.0 - 2.0 * *failures as f32 / *uses as f32)
    }
}
