use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::usage_stats::{MostUsed, UsageStats};
use crate::catalog::Status;
use crate::error::Result;
use crate::history::archive::Session;
use crate::ids::{CardId, Client, Harness, Kind};
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

/// The clients whose histories name the server of each call. Of the others, silence says nothing.
const TELLING: &[(Client, Harness)] = &[
    (Client::ClaudeCode, Harness::ClaudeCode),
    (Client::Codex, Harness::Codex),
    (Client::GeminiCli, Harness::GeminiCli),
    (Client::Opencode, Harness::Opencode),
    (Client::CopilotCli, Harness::CopilotCli),
    (Client::Cline, Harness::Cline),
];

/// Sum up this machine: sessions, cards, what is used most, and the MCP servers that cost tokens in every session and
/// are never used.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stats {}

impl Operation for Stats {
    const NAME: &str = "stats";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["stats"];

    type Output = Summary;

    fn run(self, cx: &Context) -> Result<Summary> {
        let sessions = Session::count_by_harness(cx.db, &cx.scope(Some("*"))?)?;
        let catalog = cx.catalog()?;
        let usage = cx.usage()?;
        let anywhere = cx.usage_anywhere()?;
        let mut unused = Vec::new();
        for entry in catalog.list(Some(Kind::Server), false)? {
            let is_listed = !matches!(entry.status, Some(Status::Latent | Status::Off | Status::Missing));
            let Some(mut card) = catalog
                .card(&entry, &cx.redactor)
                .ok()
                .filter(|_| is_listed && anywhere.of(&entry.id).is_none() && !anywhere.may_have_used(&entry.id))
            else {
                continue;
            };
            card.clients.retain(|client| {
                TELLING.iter().any(|(known, harness)| known == client && sessions.contains_key(harness))
            });
            if !card.clients.is_empty() {
                unused.push(Unused { id: entry.id, tokens: card.tokens, clients: card.clients });
            }
        }
        unused.sort_by_key(|server| std::cmp::Reverse(server.tokens));
        Ok(Summary { sessions, cards: catalog.counts()?, most_used: UsageStats::default().among(cx, &usage)?, unused })
    }
}

#[derive(Serialize)]
pub struct Summary {
    sessions: BTreeMap<Harness, usize>,
    cards: BTreeMap<Kind, usize>,
    most_used: MostUsed,
    unused: Vec<Unused>,
}

#[derive(Serialize)]
struct Unused {
    id: CardId,
    /// In each session. `None` until it is probed.
    tokens: Option<usize>,
    clients: Vec<Client>,
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let harnesses: String = self.sessions.iter().map(|(harness, count)| format!(", {harness} {count}")).collect();
        writeln!(out, "History: {}{harnesses}", text::count(self.sessions.values().sum(), "session"))?;
        writeln!(
            out,
            "Cards: {}\n\n{}",
            text::list(self.cards.iter().map(|(kind, count)| kind.count(*count))),
            self.most_used
        )?;
        if !self.unused.is_empty() {
            writeln!(out, "Never used, and listed in every session:")?;
        }
        for Unused { id, tokens, clients } in &self.unused {
            let cost = tokens.map_or("cost unknown until probed".into(), |tokens| format!("about {tokens} tokens"));
            writeln!(out, "{id} - {cost}, in {}", text::list(clients))?;
        }
        Ok(())
    }
}

impl Reply for Summary {
    fn next(&self) -> Option<&str> {
        (!self.unused.is_empty())
            .then_some("`acg servers proxy NAME --exclusive` keeps a server within reach, at no cost up front.")
    }
}
