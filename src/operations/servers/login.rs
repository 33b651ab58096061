use schemars::JsonSchema;
use serde::Deserialize;

use super::Reacher;
use crate::downstream::oauth;
use crate::error::{Result, refuse};
use crate::operations::assets::card;
use crate::operations::{Context, Effect, Operation, Said};

/// Log in to a remote MCP server with OAuth, in the browser. Only the user can, at the command line.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Login {
    /// A server's id or name.
    id: String,
    /// For a provider that does not register clients by itself.
    client_id: Option<String>,
    /// The port of the registered address http://127.0.0.1:PORT/callback. Default any.
    #[serde(default)]
    port: u16,
}

impl Operation for Login {
    const NAME: &str = "login";
    const EFFECT: Effect = Effect::Spawn;
    const COMMANDS: &[&str] = &["servers login"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let (server, catalog) = (card(cx, &self.id)?, cx.catalog()?);
        if !cx.is_command() {
            refuse!("Logging in opens a browser. Ask the user to run `acg servers login {}`.", server.id);
        }
        let reacher = Reacher::new(cx, &catalog)?;
        let launch = reacher.launch(&mut reacher.definitions(&server)?)?;
        cx.pool().block_on(oauth::login(cx.home, &launch, self.client_id, self.port, &cx.caller.browse))??;
        let health = reacher.probe(std::slice::from_ref(&server))?.remove(0)?;
        Ok(Said { text: format!("Logged in. {} is {health}", server.id) })
    }
}
