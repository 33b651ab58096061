//! The two operations that hide and show a card.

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
        if let Some(server) =
            id.owners().find(|server| cx.catalog().is_ok_and(|it| it.manifest().is_ok_and(|it| it.is_disabled(server))))
        {
            refuse!("{id} goes with {server}, which is disabled. Enable that first.");
        }
        if disabled {
            cx.confirm(format!("Enable {id}?"), format!("acg enable {id}"))?;
            set(cx, &id, true)?;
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
        set(cx, &id, false)?;
        Ok(Said { text: format!("{id} is disabled.") })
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

fn set(cx: &Context, id: &CardId, on: bool) -> Result<()> {
    Manifest::set(cx.home, id, Switch::Enabled, on)?;
    cx.refresh_catalog(Depth::Sync).map(drop)
}
