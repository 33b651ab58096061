use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::catalog::recipes::{Recipe, Recipes};
use crate::catalog::{Card, Depth};
use crate::error::{Error, Result, refuse};
use crate::ids::{CardId, Kind};
use crate::operations::{Context, Effect, Operation, Said};
use crate::text;

const MOST_CARDS: usize = 100;

/// Save a named bundle of cards in recipes.yaml, to be loaded together later.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveRecipe {
    /// One word. A recipe of this name is replaced.
    name: String,
    /// The ids of its cards, in the order to load them.
    cards: Vec<String>,
    /// What it is for. Search finds it by this.
    description: Option<String>,
}

impl Operation for SaveRecipe {
    const NAME: &str = "save_recipe";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["recipes save"];
    const POSITIONAL: &[&str] = &["name", "cards"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let name = self.name.trim().trim_start_matches("recipe:");
        let id = Card::new(Kind::Recipe, name, "").id;
        if id.name != name || !(1..=MOST_CARDS).contains(&self.cards.len()) {
            return Err(Error::Arguments(format!(
                "A recipe has a name such as `{}`, and 1 to {MOST_CARDS} cards.",
                id.name
            )));
        }
        let replaced = Recipes::read(&cx.home.recipes())?.recipes.remove(name).unwrap_or_default();
        if !cx.profiles.admit(&id) || replaced.cards.iter().any(|card| !cx.profiles.admit(card)) {
            refuse!("Profile {} does not allow a recipe of this name to be saved.", cx.profiles.name());
        }
        let catalog = cx.catalog()?;
        let mut cards: Vec<CardId> = Vec::new();
        for card in &self.cards {
            let card = catalog.require(&card.parse()?)?.id;
            if card.kind == Kind::Recipe {
                refuse!("A recipe cannot hold another. List the cards of {card} in it.");
            }
            if !cards.contains(&card) {
                cards.push(card);
            }
        }
        let description =
            self.description.map(|words| cx.machine.without_home(&text::line(&cx.redactor.redact(&words), 1024)));
        let count = text::count(cards.len(), "card");
        Recipes::save(cx.home, name, &Recipe { description, cards })?;
        cx.refresh_catalog(Depth::Sync)?;
        Ok(Said { text: format!("Saved {id} with {count}. To use it: {}", cx.step("load", &id, Value::Null)) })
    }
}
