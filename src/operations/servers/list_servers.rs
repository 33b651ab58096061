use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Checked, Reacher};
use crate::catalog::Entry;
use crate::error::Result;
use crate::ids::{Client, Kind};
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

/// More lines than this would pass what clients accept in one result.
const MOST: usize = 200;

/// List the MCP servers of every client, with their health, token cost and whether they are proxied.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListServers {
    /// Also those that servers.yaml disables.
    include_disabled: bool,
    /// Only those known to work. Stale ones that were probed before are probed again.
    available_only: bool,
}

impl Operation for ListServers {
    const NAME: &str = "list_servers";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["servers list"];

    type Output = Servers;

    fn run(self, cx: &Context) -> Result<Servers> {
        let catalog = cx.catalog()?;
        let manifest = catalog.manifest()?;
        let mut servers = catalog.list(Some(Kind::Server), self.include_disabled)?;
        if self.available_only {
            Reacher::keep_available(cx, &catalog, &mut servers, |server| server)?;
        }
        let listed = |entry: Entry| {
            let (clients, tokens) =
                catalog.card(&entry, &cx.redactor).map(|card| (card.clients, card.tokens)).unwrap_or_default();
            Ok(Listed {
                proxy: manifest.is_proxied(&entry.id),
                health: Checked::stored(cx, &entry)?.brief(),
                clients,
                tokens,
                entry,
            })
        };
        Ok(Servers { servers: servers.into_iter().map(listed).collect::<Result<_>>()? })
    }
}

#[derive(Serialize)]
pub struct Servers {
    servers: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    entry: Entry,
    clients: Vec<Client>,
    proxy: bool,
    health: Option<String>,
    /// What its tools cost in each session.
    tokens: Option<usize>,
}

impl fmt::Display for Servers {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", text::count(self.servers.len(), "server"))?;
        for Listed { entry, clients, proxy, health, tokens } in self.servers.iter().take(MOST) {
            let more =
                [proxy.then(|| "proxied".into()), health.clone(), tokens.map(|tokens| format!("{tokens} tokens"))];
            let facts: Vec<_> = clients.iter().map(Client::to_string).chain(more.into_iter().flatten()).collect();
            writeln!(
                out,
                "{entry:.70}{}",
                if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) }
            )?;
        }
        if self.servers.len() > MOST {
            writeln!(out, "… and {} more, which search finds", self.servers.len() - MOST)?;
        }
        Ok(())
    }
}

impl Reply for Servers {}
