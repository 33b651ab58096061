//! The three operations that flip a switch in `servers.yaml`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalog::{Depth, Entry, Manifest, Switch};
use crate::error::{Result, refuse};
use crate::ids::{CardId, Id, Kind};
use crate::operations::{Context, Effect, Operation, Said};

/// Show a card that was disabled again. It needs the user's word.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Enable {
    /// Any card's id, or a server's name.
    id: String,
}

impl Operation for Enable {
    const NAME: &str = "enable";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["enable", "servers enable"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let Entry { id, disabled, .. } = card(cx, &self.id)?;
        if let Some(server) = id
            .server()
            .filter(|server| cx.catalog().is_ok_and(|it| it.manifest().is_ok_and(|it| it.is_disabled(server))))
        {
            refuse!("{id} goes with {server}, which is disabled. Enable that first.");
        }
        if disabled {
            ask(cx, format!("Enable {id}?"), format!("acg enable {id}"))?;
            set(cx, &id, Switch::Enabled, true)?;
        }
        Ok(Said { text: format!("{id} is enabled.") })
    }
}

/// Hide a server, skill or any other card from every agent. Its client's own configuration is not changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Disable {
    /// Any card's id, or a server's name.
    id: String,
}

impl Operation for Disable {
    const NAME: &str = "disable";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["disable", "servers disable"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let id = card(cx, &self.id)?.id;
        set(cx, &id, Switch::Enabled, false)?;
        Ok(Said { text: format!("{id} is disabled.") })
    }
}

/// Allow or forbid calls to a server through the gateway. Allowing them needs the user's word.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetProxy {
    /// A server's id or name.
    id: String,
    /// True to allow them.
    proxy: bool,
}

impl Operation for SetProxy {
    const NAME: &str = "set_proxy";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["servers proxy", "servers direct"];
    const POSITIONAL: &[&str] = &["id"];
    const IMPLIED: &[(&str, &str, bool)] = &[("servers proxy", "proxy", true), ("servers direct", "proxy", false)];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let id = card(cx, &self.id)?.id;
        if id.kind != Kind::Server {
            refuse!("{id} is not a server, so it has no proxy.");
        }
        if self.proxy {
            ask(
                cx,
                format!("Let agents start {id} and call it through the gateway?"),
                format!("acg servers proxy {id}"),
            )?;
        }
        set(cx, &id, Switch::Proxy, self.proxy)?;
        Ok(Said { text: format!("The proxy for {id} is {}.", if self.proxy { "on" } else { "off" }) })
    }
}

/// A bare name is a server's before it is anything else's.
pub fn card(cx: &Context, id: &str) -> Result<Entry> {
    let catalog = cx.catalog()?;
    catalog.manifest()?;
    if let Some(server) = catalog.get(&CardId::new(Kind::Server, id.trim()))? {
        return Ok(server);
    }
    match cx.resolve(id) {
        Ok(Id::Card(id)) => catalog.require(&id),
        Ok(other) => refuse!("{other} is history, not a card."),
        Err(_) if !id.contains(':') => catalog.require(&CardId::new(Kind::Server, id)),
        Err(error) => Err(error),
    }
}

/// Typing the command is the user's word, and these can be undone.
fn ask(cx: &Context, question: String, command: String) -> Result<()> {
    if cx.is_command() { Ok(()) } else { cx.consent(question, command) }
}

fn set(cx: &Context, id: &CardId, switch: Switch, on: bool) -> Result<()> {
    Manifest::set(cx.home, id, switch, on)?;
    cx.refresh_catalog(Depth::Sync).map(drop)
}
