use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::call;
use crate::catalog::usage::Verb;
use crate::error::{Error, Result, refuse};
use crate::history::artifacts::Artifact;
use crate::ids::{Id, Kind};
use crate::operations::assets::{LoadRecipe, Opening};
use crate::operations::graph::GetRelated;
use crate::operations::past::{GetContext, GetSession};
use crate::operations::sharing::federation;
use crate::operations::{Any, Context, Effect, Operation, schema};

/// The content of an id: a skill or document, the steps to activate a server, the turns around a hit, or a read-only
/// op's result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Load {
    /// From search or map.
    id: String,
    /// section, file, offset, budget; or the op's own.
    ///
    /// For a turn: before, after and budget.
    #[serde(default)]
    args: serde_json::Map<String, Value>,
}

impl Operation for Load {
    const NAME: &str = "load";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["load"];
    const POSITIONAL: &[&str] = &["id", "args"];

    type Output = Any;

    fn run(self, cx: &Context) -> Result<Any> {
        if Artifact::named(&self.id).is_some() {
            let id = self.id.clone();
            return self.by::<GetRelated>(cx, "id", id);
        }
        match cx.resolve(&self.id)? {
            Id::Card(id) => cx.logged(Verb::Load, &id, self.open(cx, Id::Card(id.clone()))),
            history => self.open(cx, history),
        }
    }
}

impl Load {
    fn open(self, cx: &Context, id: Id) -> Result<Any> {
        match id {
            id @ Id::Turn(..) => self.by::<GetContext>(cx, "id", id.to_string()),
            id @ Id::Session(_) => self.by::<GetSession>(cx, "id", id.to_string()),
            Id::Card(id) if id.kind == Kind::Recipe => self.by::<LoadRecipe>(cx, "name", id.name),
            Id::Card(id) if id.kind == Kind::Op => {
                let operation = call::operation(cx, &id)?;
                if operation.effect != Effect::Read {
                    refuse!("{id} changes something, so it is run with call, not load.");
                }
                federation::run(cx, operation, &self.args.into())
            }
            Id::Card(id) => {
                let opening: Opening = arguments(&self.args.into())?;
                opening.open(cx, &id).map(Any::new)
            }
        }
    }

    /// Hands the id and the arguments to the operation that loads this kind of thing.
    fn by<O: Operation>(mut self, cx: &Context, key: &str, id: String) -> Result<Any> {
        self.args.insert(key.into(), id.into());
        cx.delegate(arguments::<O>(&self.args.into())?)
    }
}

fn arguments<T: serde::de::DeserializeOwned + JsonSchema>(args: &Value) -> Result<T> {
    schema::read(args).map_err(|error| {
        Error::Refused(format!("{error}\nFor this id, `args` takes:\n{}", schema::usage(&schema::of::<T>())))
    })
}
