//! An operation, and its row in the table.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Any, Context, Reply, schema};
use crate::catalog::Card;
use crate::error::{Error, Result};
use crate::ids::{CardId, Kind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// It lasts only as long as this connection, and takes rights away.
    Narrow,
    Write,
    /// It starts a program, or reaches another machine.
    Spawn,
    /// That of whatever it is given to run.
    Delegated,
}

/// The type is the operation's input, and its doc comment is the operation's description.
pub trait Operation: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const EFFECT: Effect;
    /// What follows `acg`, for each way to type it.
    const COMMANDS: &'static [&'static str];
    /// The arguments that the command takes without a flag, in order.
    const POSITIONAL: &'static [&'static str] = &[];
    /// A command, a switch among the arguments, and the value that the command's name already gives it.
    const IMPLIED: &'static [(&'static str, &'static str, bool)] = &[];

    /// A principal may run it. The others act on the whole machine, or tell of it.
    const IS_FOR_PRINCIPALS: bool = matches!(Self::EFFECT, Effect::Read | Effect::Delegated);

    type Output: Reply;

    fn run(self, cx: &Context) -> Result<Self::Output>;
}

pub struct Entry {
    pub name: &'static str,
    pub effect: Effect,
    pub commands: &'static [&'static str],
    pub positional: &'static [&'static str],
    pub implied: &'static [(&'static str, &'static str, bool)],
    pub is_for_principals: bool,
    pub schema: fn() -> Value,
    run: fn(&Context, &Value) -> Result<Any>,
}

impl Entry {
    pub(in crate::operations) const fn of<O: Operation>() -> Self {
        Self {
            name: O::NAME,
            effect: O::EFFECT,
            commands: O::COMMANDS,
            positional: O::POSITIONAL,
            implied: O::IMPLIED,
            is_for_principals: O::IS_FOR_PRINCIPALS,
            schema: schema::of::<O>,
            run: |cx, arguments| schema::read::<O>(arguments)?.run(cx).map(Any::new),
        }
    }

    /// For a name that the code spells out.
    pub fn named(name: &str) -> &'static Self {
        crate::operations::TABLE.iter().find(|entry| entry.name == name).expect("it is in the table")
    }

    pub fn id(&self) -> CardId {
        CardId::new(Kind::Op, self.name)
    }

    /// Wrong arguments get the right ones in reply.
    pub(in crate::operations) fn run(&self, cx: &Context, arguments: &Value) -> Result<Any> {
        (self.run)(cx, arguments).map_err(|error| match error {
            Error::Arguments(cause) if cx.is_command() => Error::Refused(cause),
            Error::Arguments(cause) => {
                Error::Refused(format!("{cause}\n{} takes:\n{}", self.name, schema::usage(&(self.schema)())))
            }
            other => other,
        })
    }

    pub fn card(&self) -> Card {
        let schema = (self.schema)();
        let (summary, details) = schema::description(&schema);
        let how = match self.effect {
            Effect::Read => "It changes nothing. Run it with `load`",
            _ => "Run it with `call`",
        };
        let command = self.commands.first().map(|command| format!(", or as `acg {command}`")).unwrap_or_default();
        let parts = [details, format!("{how}{command}."), schema::usage(&schema)];
        let body = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        Card { body, sources: vec!["built in".into()], ..Card::new(Kind::Op, self.name, &summary) }
    }
}
