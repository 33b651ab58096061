use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::Entry;
use crate::error::Result;
use crate::ids::Kind;
use crate::operations::servers::Checked;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const PAGE: usize = 100;

/// List cards a hundred at a time, disabled ones too, each with its health, token cost and uses.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListCards {
    /// Only cards of this kind. Default all but operations.
    kind: Option<Kind>,
    /// Only those whose id or description holds this text.
    holding: String,
    /// How many to skip.
    offset: usize,
}

impl Operation for ListCards {
    const NAME: &str = "list_cards";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["cards"];

    type Output = Cards;

    fn run(self, cx: &Context) -> Result<Cards> {
        let catalog = cx.catalog()?;
        let usage = cx.usage()?;
        let wanted = self.holding.to_lowercase();
        let manifest = catalog.manifest()?;
        let mut entries = catalog.list(self.kind, true)?;
        entries.retain(|entry| self.kind.is_some() || entry.id.kind != Kind::Op);
        entries.retain(|entry| format!("{} {}", entry.id, entry.description).to_lowercase().contains(&wanted));
        entries.sort_by_key(|entry| entry.id.kind);
        let listed = |entry: &Entry| {
            let is_server = entry.id.kind == Kind::Server;
            Ok(Listed {
                health: is_server.then(|| Checked::stored(cx, entry)).transpose()?.and_then(|checked| checked.brief()),
                proxy: is_server && manifest.is_proxied(&entry.id),
                tokens: catalog.card(entry, &cx.redactor).ok().and_then(|card| card.tokens),
                uses: usage.of(&entry.id).map_or(0, |tally| tally.uses),
                entry: entry.clone(),
            })
        };
        Ok(Cards {
            total: entries.len(),
            cards: entries.iter().skip(self.offset).take(PAGE).map(listed).collect::<Result<_>>()?,
        })
    }
}

#[derive(Serialize)]
pub struct Cards {
    total: usize,
    cards: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    entry: Entry,
    health: Option<String>,
    proxy: bool,
    tokens: Option<usize>,
    uses: usize,
}

impl fmt::Display for Cards {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{} of {}", self.cards.len(), text::count(self.total, "card"))?;
        self.cards.iter().try_for_each(|Listed { entry, health, tokens, uses, .. }| {
            let facts =
                [health.clone(), tokens.map(|tokens| text::count(tokens, "token")), Some(text::count(*uses, "use"))];
            writeln!(out, "{entry:.70} ({})", text::list(facts.into_iter().flatten()))
        })
    }
}

impl Reply for Cards {}
