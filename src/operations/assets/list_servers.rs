use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::Entry;
use crate::error::Result;
use crate::ids::{Client, Kind};
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

/// More lines than this would pass what clients accept in one result.
const MOST: usize = 200;

/// List the MCP servers of every client, with which clients have each and whether it is proxied.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListServers {
    /// Also those that servers.yaml disables.
    include_disabled: bool,
}

impl Operation for ListServers {
    const NAME: &str = "list_servers";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["servers list"];

    type Output = Servers;

    fn run(self, cx: &Context) -> Result<Servers> {
        let catalog = cx.catalog()?;
        let manifest = catalog.manifest()?;
        let listed = |entry: Entry| {
            let clients = catalog.card(&entry, &cx.redactor).map(|card| card.clients).unwrap_or_default();
            Listed { proxy: manifest.is_proxied(&entry.id), clients, entry }
        };
        Ok(Servers {
            servers: catalog.list(Some(Kind::Server), self.include_disabled)?.into_iter().map(listed).collect(),
        })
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
}

impl fmt::Display for Servers {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", text::count(self.servers.len(), "server"))?;
        for Listed { entry, clients, proxy } in self.servers.iter().take(MOST) {
            let facts: Vec<_> = clients.iter().map(Client::to_string).chain(proxy.then(|| "proxied".into())).collect();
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
