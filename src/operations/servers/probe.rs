use schemars::JsonSchema;
use serde::Deserialize;

use super::Reacher;
use super::health_status::{Checked, Checks};
use crate::error::{Error, Result};
use crate::ids::Kind;
use crate::operations::assets::card;
use crate::operations::{Context, Effect, Operation};
use crate::text;

/// Start MCP servers to check that they work, and make their tools searchable.
///
/// Starting one for the first time needs the user's word. A server that its clients have switched off is probed only
/// by name, and one that a repository defines only once it is trusted.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Probe {
    /// These servers, by id or name.
    #[serde(alias = "id")]
    ids: Vec<String>,
    /// Those that the profile pins.
    pinned: bool,
    /// All but those that servers.yaml disables.
    enabled: bool,
    /// All of them.
    all: bool,
}

impl Operation for Probe {
    const NAME: &str = "probe";
    const EFFECT: Effect = Effect::Spawn;
    const COMMANDS: &[&str] = &["servers probe"];
    const POSITIONAL: &[&str] = &["ids"];

    type Output = Checks;

    fn run(self, cx: &Context) -> Result<Checks> {
        let catalog = cx.catalog()?;
        let reacher = Reacher::new(cx, &catalog)?;
        let mut servers = match (self.ids.is_empty(), self.pinned, self.enabled, self.all) {
            (false, false, false, false) => self.ids.iter().map(|id| card(cx, id)).collect::<Result<_>>()?,
            (true, true, false, false) => {
                catalog.pins()?.into_iter().filter(|pin| pin.id.kind == Kind::Server).collect()
            }
            (true, false, enabled, all) if enabled != all => catalog.list(Some(Kind::Server), all)?,
            _ => {
                return Err(Error::Arguments(format!(
                    "Say which servers to start: some by name, or one of {0}pinned, {0}enabled and {0}all.",
                    if cx.is_command() { "--" } else { "" }
                )));
            }
        };
        let off: Vec<_> = servers.extract_if(.., |server| self.ids.is_empty() && reacher.is_off(server)).collect();
        let new: Vec<_> = servers
            .iter()
            .filter(|server| !reacher.is_allowed(server).unwrap_or(false))
            .map(|server| server.id.to_string())
            .collect();
        if !new.is_empty() {
            cx.confirm(
                format!("Start {} to list the tools?", text::list(&new)),
                format!("acg servers probe {}", new.join(" ")),
            )?;
        }
        let probed = servers.iter().zip(reacher.probe(&servers)?).map(|(server, found)| match found {
            Ok(snapshot) => Checked { id: server.id.clone(), snapshot: Some(snapshot), is_stale: false, skipped: None },
            Err(error) => Checked::skipped(&server.id, error.to_string()),
        });
        let off = off.iter().map(|server| Checked::skipped(&server.id, "It is switched off in its clients.".into()));
        Ok(Checks { servers: probed.chain(off).collect() })
    }
}
