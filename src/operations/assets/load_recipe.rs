use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::opening::{Loaded, Opening, USUAL_BUDGET};
use crate::catalog::Card;
use crate::catalog::recipes::Recipes;
use crate::error::Result;
use crate::ids::{CardId, Kind};
use crate::operations::frame::LARGEST_BUDGET;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

/// The heading, and the note on what was left out.
const FRAME: usize = 200;
/// What is written around each member, besides its id twice.
const MEMBER_FRAME: usize = 70;

/// Load every card of a saved bundle in one call, within a budget.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoadRecipe {
    /// The recipe's name.
    name: String,
    /// The most characters to give. Default 16000, at most 32000.
    budget: Option<usize>,
}

impl Operation for LoadRecipe {
    const NAME: &str = "load_recipe";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["recipes load"];
    const POSITIONAL: &[&str] = &["name"];

    type Output = Bundle;

    fn run(self, cx: &Context) -> Result<Bundle> {
        let catalog = cx.catalog()?;
        let recipes = Recipes::read(&cx.home.recipes())?.recipes;
        let id = catalog.require_enabled(&CardId::new(Kind::Recipe, self.name.trim_start_matches("recipe:")))?.id;
        let recipe =
            recipes.into_iter().find(|(name, _)| Card::new(Kind::Recipe, name, "").id == id).unwrap_or_default().1;
        // What a profile denies is not even counted.
        let ids: Vec<_> = recipe.cards.iter().filter(|id| cx.profiles.admit(id)).collect();

        let mut left = self.budget.unwrap_or(USUAL_BUDGET).clamp(500, LARGEST_BUDGET) - FRAME;
        let mut cards = Vec::new();
        for id in &ids {
            let Some(rest) = left.checked_sub(MEMBER_FRAME + 2 * id.to_string().len()) else { break };
            left = rest;
            let text = Opening::default().whole(cx, id).unwrap_or_else(|error| format!("Not loaded. {error}"));
            cards.push(Loaded { id: (*id).clone(), text, next_offset: None, next: None });
        }
        // Short ones first, so that what they do not need goes to the long ones.
        let mut by_length: Vec<_> = cards.iter_mut().collect();
        by_length.sort_by_key(|card| card.text.len());
        let count = by_length.len();
        for (done, card) in by_length.into_iter().enumerate() {
            card.next_offset = text::page(&card.text, 0, left / (count - done)).1;
            card.text.truncate(card.next_offset.unwrap_or(usize::MAX));
            card.next = card.next_offset.map(|offset| cx.step("load", &card.id, json!({ "offset": offset })));
            left = left.saturating_sub(card.text.len());
        }
        Ok(Bundle { id, left_out: ids.len() - count, cards })
    }
}

#[derive(Serialize)]
pub struct Bundle {
    id: CardId,
    cards: Vec<Loaded>,
    /// For want of room.
    left_out: usize,
}

impl fmt::Display for Bundle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}: {}", self.id, text::count(self.cards.len(), "card"))?;
        for card in &self.cards {
            writeln!(out, "\n=== {}\n{}", card.id, card.text.trim_end())?;
            if let Some(next) = &card.next {
                writeln!(out, "[cut; {next}]")?;
            }
        }
        if self.left_out > 0 {
            writeln!(out, "\n{} did not fit the budget.", text::count(self.left_out, "more card"))?;
        }
        Ok(())
    }
}

impl Reply for Bundle {}
