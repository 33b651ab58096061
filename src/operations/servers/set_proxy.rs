use schemars::JsonSchema;
use serde::Deserialize;

use super::Reacher;
use crate::catalog::{Depth, Manifest, Switch, exclusive};
use crate::downstream::{Snapshot, Tool};
use crate::error::{Error, Result};
use crate::operations::assets::card;
use crate::operations::{Context, Effect, Operation, Said};
use crate::store::Lock;
use crate::text;

/// Turn the gateway's proxy on or off for one server. Turning it on needs the user's word.
///
/// With it on, `call` runs the server's tools. Turning it off also undoes `exclusive`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetProxy {
    /// A server's id or name.
    id: String,
    /// True to turn it on.
    proxy: bool,
    /// Also switch the server off in the clients, so that its tools no longer cost tokens there.
    #[serde(default)]
    exclusive: bool,
}

impl Operation for SetProxy {
    const NAME: &str = "set_proxy";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["servers proxy", "servers direct"];
    const POSITIONAL: &[&str] = &["id"];
    const IMPLIED: &[(&str, &str, bool)] =
        &[("servers proxy", "proxy", true), ("servers direct", "proxy", false), ("servers direct", "exclusive", false)];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        if self.exclusive && !self.proxy {
            return Err(Error::Arguments("`exclusive` goes with turning the proxy on.".into()));
        }
        let (server, catalog) = (card(cx, &self.id)?, cx.catalog()?);
        let id = &server.id;
        let definitions = Reacher::new(cx, &catalog)?.definitions(&server)?;
        if self.proxy {
            let (more, flag) =
                if self.exclusive { (", and switch it off in your clients", " --exclusive") } else { ("", "") };
            cx.confirm(
                format!("Let agents start {id} and call it through the gateway{more}?"),
                format!("acg servers proxy {id}{flag}"),
            )?;
        }
        Manifest::set(cx.home, id, Switch::Proxy, self.proxy)?;
        let mut lines = vec![format!("The proxy for {id} is {}.", if self.proxy { "on" } else { "off" })];

        // Its tools are listed now, so that they can be found, and so that a client loses no server that fails here.
        let mut works = false;
        if self.proxy {
            let manifest = Manifest::read(&cx.home.manifest());
            let catalog = crate::catalog::Catalog { manifest: &manifest, ..cx.catalog()? };
            let found = Reacher::new(cx, &catalog)?.probe(std::slice::from_ref(&server))?.remove(0);
            works = found.as_ref().is_ok_and(Snapshot::is_available);
            lines.push(found.map_or_else(|error| error.to_string(), |snapshot| format!("It is {snapshot}")));
        }
        let mut switched = Vec::new();
        if !self.proxy || self.exclusive && works {
            let _lock = Lock::wait(&cx.home.lock("authored"))?;
            for definition in &definitions.all {
                match exclusive::switch(cx.db, &server.key(), definition, self.proxy) {
                    Ok(true) => switched.extend(&definition.clients),
                    Ok(false) => {}
                    Err(error) => lines.push(format!("Left as it is in {}: {error}.", text::list(&definition.clients))),
                }
            }
        }
        let tokens: usize = Tool::all_of(cx.db, &server.key())?.iter().map(Tool::tokens).sum();
        let clients = text::list::<&crate::ids::Client>(switched);
        lines.push(match (self.proxy, clients.is_empty()) {
            (true, false) => {
                format!("Switched it off in {clients}: about {tokens} tokens fewer in each session, after a restart.")
            }
            (false, false) => format!(
                "Switched it on again in {clients}: about {tokens} tokens more in each session, after a restart."
            ),
            (true, true) if !self.exclusive && works => {
                format!("No tokens are saved while clients list it too. With `exclusive`, about {tokens} would be.")
            }
            (_, true) => "No client was changed, so tokens are as before.".into(),
        });
        cx.refresh_catalog(Depth::Sync)?;
        Ok(Said { text: lines.join("\n") })
    }
}
