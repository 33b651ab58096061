use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::catalog::usage::Verb;
use crate::error::{Result, refuse};
use crate::ids::{CardId, Id, Kind};
use crate::operations::assets::Opening;
use crate::operations::sharing::federation;
use crate::operations::{Any, Context, Effect, Entry, Operation, carded, servers};

/// Run an op, such as op:sync, or a tool of a proxied server. The only tool that changes anything.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// From search or map.
    id: String,
    /// As describe lists them.
    #[serde(default)]
    args: serde_json::Map<String, Value>,
}

impl Operation for Call {
    const NAME: &str = "call";
    const EFFECT: Effect = Effect::Delegated;
    const COMMANDS: &[&str] = &["call"];
    const POSITIONAL: &[&str] = &["id", "args"];

    type Output = Any;

    fn run(self, cx: &Context) -> Result<Any> {
        match cx.resolve(&self.id)? {
            Id::Card(id) if id.kind == Kind::Op => {
                cx.logged(Verb::Call, &id, federation::run(cx, operation(cx, &id)?, &self.args.into()))
            }
            Id::Card(id) if id.kind == Kind::Tool => servers::relay(cx, &id, self.args).map(Any::new),
            Id::Card(id) if id.kind == Kind::Server => {
                let steps = Opening::default().whole(cx, &id)?;
                refuse!("A server is not called, its tools are: tool:{}/NAME. {steps}", id.name)
            }
            Id::Card(id) => {
                let id = cx.catalog()?.require_enabled(&id)?.id;
                refuse!("{id} is not an op. Use {} to see how to use it.", cx.step("load", &id, Value::Null))
            }
            id => refuse!("{id} is history. Use {} to read it.", cx.step("load", &id, Value::Null)),
        }
    }
}

/// The operation behind a card that this caller can see, and that is not disabled.
pub fn operation(cx: &Context, id: &CardId) -> Result<&'static Entry> {
    let card = cx.catalog()?.require_enabled(id)?;
    match carded().find(|entry| entry.id() == card.id) {
        Some(entry) => Ok(entry),
        None => refuse!("{id} is only a card: this version of acg has no such operation."),
    }
}
