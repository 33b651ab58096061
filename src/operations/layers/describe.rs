use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalog::Card;
use crate::error::Result;
use crate::ids::{CardId, Id, Kind};
use crate::operations::past::Digest;
use crate::operations::{Any, Context, Effect, Operation, Reply};
use crate::text;

/// A longer body is content, which is for `load`.
const LONGEST_PART: usize = 6000;

/// One id in detail: a card's usage, source and cost, or a session's request, outcome, files and resume command.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    /// From search or map.
    id: String,
}

impl Operation for Describe {
    const NAME: &str = "describe";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["describe"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Any;

    fn run(self, cx: &Context) -> Result<Any> {
        match cx.resolve(&self.id)? {
            Id::Card(id) => card(cx, &id).map(Any::new),
            Id::Session(session) | Id::Turn(session, _) => Digest::of(cx, &session).map(Any::new),
        }
    }
}

#[derive(Serialize)]
struct Described {
    #[serde(flatten)]
    card: Card,
    disabled: bool,
    proxy: bool,
    body: String,
    user_notes: String,
    file: String,
    #[serde(skip)]
    next: Option<String>,
}

fn card(cx: &Context, id: &CardId) -> Result<Described> {
    let catalog = cx.catalog()?;
    let entry = catalog.require(id)?;
    let mut card = catalog.card(&entry, &cx.redactor)?;
    let load = cx.step("load", &entry.id, Value::Null);
    let next = match id.kind {
        _ if entry.disabled => None,
        Kind::Op => None,
        Kind::Server => Some(format!("{load} for the steps to activate it here.")),
        _ => Some(format!("{load} for its content.")),
    };
    if card.path.is_none() && !matches!(id.kind, Kind::Op | Kind::Server | Kind::Recipe) {
        card.tokens.get_or_insert(text::tokens(card.body.len()));
    }
    Ok(Described {
        disabled: entry.disabled,
        proxy: catalog.manifest().is_ok_and(|manifest| manifest.is_proxied(id)),
        body: text::clip(&card.body, LONGEST_PART).into(),
        user_notes: text::clip(&card.notes, LONGEST_PART).into(),
        file: cx.machine.tilde(&catalog.file(&entry)),
        card,
        next,
    })
}

impl fmt::Display for Described {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let card = &self.card;
        let marks = [
            self.disabled.then(|| "disabled".into()),
            card.status.map(|it| it.to_string()),
            self.proxy.then(|| "proxied".into()),
        ];
        writeln!(out, "{}{}", card.id, marks.iter().flatten().map(|mark| format!(" [{mark}]")).collect::<String>())?;
        writeln!(out, "{}", text::clip(&card.description, LONGEST_PART))?;
        let cost = card.tokens.map(|tokens| format!("about {tokens} tokens to load")).unwrap_or_default();
        let source = if card.sources.is_empty() { self.file.clone() } else { text::list(&card.sources) };
        for (label, value) in [
            ("Clients", text::list(&card.clients)),
            ("Source", source),
            ("Tags", text::list(&card.tags)),
            ("Cost", cost),
        ] {
            if !value.is_empty() {
                writeln!(out, "{label}: {}", text::line(&value, 600))?;
            }
        }
        if !self.body.is_empty() {
            writeln!(out, "\n{}", self.body)?;
        }
        if !self.user_notes.is_empty() {
            writeln!(out, "\nThe user's notes:\n{}", self.user_notes)?;
        }
        Ok(())
    }
}

impl Reply for Described {
    fn next(&self) -> Option<&str> {
        self.next.as_deref()
    }
}
