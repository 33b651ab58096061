use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalog::Card;
use crate::catalog::usage::{Tally, Verb};
use crate::error::Result;
use crate::history::artifacts::Artifact;
use crate::ids::{CardId, Id, Kind};
use crate::operations::graph::GetRelated;
use crate::operations::past::Digest;
use crate::operations::servers::Checked;
use crate::operations::{Any, Context, Effect, Operation, Reply};
use crate::text;

/// A longer body is content, which is for `load`.
const LONGEST_PART: usize = 6000;

const LONGEST_SCHEMA: usize = 24_000;

/// One id in detail: a card's usage, source and cost, or a session's request, outcome, decisions and files.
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
        if Artifact::named(&self.id).is_some() {
            return cx.delegate(GetRelated { id: self.id, project: None, limit: None });
        }
        match cx.resolve(&self.id)? {
            Id::Card(id) => cx.logged(Verb::Describe, &id, card(cx, &id).map(Any::new)),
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
    #[serde(skip_serializing_if = "Option::is_none")]
    health: Option<Checked>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<CardId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Tally>,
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
    let server = entry.id.serving();
    let proxy =
        server.as_ref().is_some_and(|server| catalog.manifest().is_ok_and(|manifest| manifest.is_proxied(server)));
    let next = match id.kind {
        _ if entry.disabled => None,
        Kind::Op => None,
        Kind::Tool if proxy => Some(format!("call {} with its arguments.", entry.id)),
        Kind::Server if proxy => Some("describe one of its tools, and call it.".into()),
        Kind::Server | Kind::Tool => Some(format!("{load} for the steps to activate it here.")),
        _ => Some(format!("{load} for its content.")),
    };
    if card.path.is_none() && !matches!(id.kind, Kind::Op | Kind::Server | Kind::Recipe) {
        card.tokens.get_or_insert(text::tokens(card.body.len()));
    }
    Ok(Described {
        disabled: entry.disabled,
        proxy,
        health: server.map(|_| Checked::stored(cx, &entry)).transpose()?,
        tools: if id.kind == Kind::Server {
            catalog.tools(&entry.id)?.into_iter().map(|tool| tool.id).collect()
        } else {
            Vec::new()
        },
        usage: (id.kind != Kind::Op).then(|| cx.usage()).transpose()?.and_then(|usage| usage.of(&entry.id).cloned()),
        body: text::clip(&card.body, if id.kind == Kind::Tool { LONGEST_SCHEMA } else { LONGEST_PART }).into(),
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
        let when = if self.health.is_some() { "in each session of a client that lists it" } else { "to load" };
        let cost = card.tokens.map(|tokens| format!("about {tokens} tokens {when}")).unwrap_or_default();
        let source = if card.sources.is_empty() { self.file.clone() } else { text::list(&card.sources) };
        let usage = self.usage.as_ref().map(|usage| {
            format!("{usage}{}", usage.source.iter().map(|turn| format!(" (see {turn})")).collect::<String>())
        });
        for (label, value) in [
            ("Clients", text::list(&card.clients)),
            ("Source", source),
            ("Tags", text::list(&card.tags)),
            ("Cost", cost),
            ("Usage", usage.unwrap_or_default()),
        ] {
            if !value.is_empty() {
                writeln!(out, "{label}: {}", text::line(&value, 600))?;
            }
        }
        if let Some(health) = &self.health {
            writeln!(out, "Health: {health}")?;
        }
        if !self.tools.is_empty() {
            writeln!(out, "Tools: {}", text::clip(&text::list(&self.tools), LONGEST_PART))?;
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
