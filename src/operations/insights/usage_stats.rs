use std::collections::BTreeMap;
use std::fmt;

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::usage::{self, Tally, Usage, Verb};
use crate::error::Result;
use crate::ids::{CardId, Kind};
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const USUAL_LIMIT: usize = 15;
const MOST: usize = 200;

/// List the most used tools, skills and subagents, with their failures, from histories and from the gateway's own log.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UsageStats {
    /// Only cards of this kind. A server counts its tools' uses.
    kind: Option<Kind>,
    /// Default 15, at most 200.
    limit: Option<usize>,
}

impl Operation for UsageStats {
    const NAME: &str = "usage_stats";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["usage"];

    type Output = MostUsed;

    fn run(self, cx: &Context) -> Result<MostUsed> {
        cx.scope(None)?;
        self.among(cx, &cx.usage()?)
    }
}

impl UsageStats {
    pub(super) fn among(self, cx: &Context, usage: &Usage) -> Result<MostUsed> {
        let catalog = cx.catalog()?;
        let carded: HashMap<_, _> =
            catalog.list(None, true)?.into_iter().map(|entry| (usage::key(&entry.id), entry.id)).collect();
        let mut sessions: BTreeMap<String, (CardId, HashSet<&str>)> = BTreeMap::new();
        for used in usage.uses.iter().filter(|used| used.verb != Verb::Describe) {
            // A tool that has no card is shown all the same, unless a profile may be hiding it under another spelling.
            let id = used.card.server().filter(|_| self.kind == Some(Kind::Server)).unwrap_or(used.card.clone());
            let key = usage::key(&id);
            let id = carded.get(&key).cloned().or((!cx.profiles.name_cards() && cx.profiles.admit(&id)).then_some(id));
            if let Some(id) = id.filter(|id| self.kind.map_or(id.kind != Kind::Op, |kind| id.kind == kind)) {
                sessions.entry(key).or_insert((id, HashSet::default())).1.insert(&used.session);
            }
        }
        let used = |(id, sessions): (CardId, HashSet<&str>)| {
            Some(Used { tally: usage.of(&id)?.clone(), sessions: sessions.len(), id })
        };
        let mut cards: Vec<_> = sessions.into_values().filter_map(used).collect();
        cards.sort_by_key(|card| std::cmp::Reverse((card.tally.here, card.tally.uses)));
        cards.truncate(self.limit.unwrap_or(USUAL_LIMIT).min(MOST));
        Ok(MostUsed { cards })
    }
}

#[derive(Serialize)]
pub struct MostUsed {
    cards: Vec<Used>,
}

#[derive(Serialize)]
struct Used {
    id: CardId,
    sessions: usize,
    #[serde(flatten)]
    tally: Tally,
}

impl fmt::Display for MostUsed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.cards.is_empty() {
            return writeln!(out, "No tool, skill or subagent has been used yet.");
        }
        let row = |Used { id, sessions, tally }: &Used| {
            let counts = [tally.here, tally.uses, *sessions, tally.failures].map(|count| count.to_string());
            let days = [tally.last_used, tally.last_failed]
                .map(|at| at.map(|at| at.local().date().to_string()).unwrap_or_default());
            [text::line(&id.to_string(), 70)].into_iter().chain(counts).chain(days).collect()
        };
        let headings =
            ["card", "here", "in all", "sessions", "failed", "last used", "last failed"].map(String::from).into();
        out.write_str(&text::table(&[headings].into_iter().chain(self.cards.iter().map(row)).collect::<Vec<_>>()))
    }
}

impl Reply for MostUsed {}
