use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::habits::Habit;
use crate::catalog::Entry;
use crate::catalog::usage::{self, ELSEWHERE, Tally};
use crate::error::Result;
use crate::ids::{CardId, named};
use crate::operations::servers::Reacher;
use crate::operations::{Context, Effect, Operation, Reply};

/// Fewer uses than this show no habit.
const EVIDENCE: usize = 3;
/// A use counts half after so many days.
const HALF_LIFE: f32 = 30.0;
/// What always going with a card in hand is worth, against being the most used.
const TOGETHER: f32 = 1.5;
const USUAL_LIMIT: usize = 5;
const MOST: usize = 25;

/// Suggest the tools, skills and subagents that have worked here: used often, lately, or together with those in hand.
///
/// It never suggests a pinned card, and pins nothing. Its status is `collecting` until there is evidence.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Suggest {
    /// Cards in hand, besides those that this session has used.
    with: Vec<String>,
    /// Of servers and tools, only those known to work.
    available_only: bool,
    /// Default 5, at most 25.
    limit: Option<usize>,
}

impl Operation for Suggest {
    const NAME: &str = "suggest";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["suggest"];
    const POSITIONAL: &[&str] = &["with"];

    type Output = Suggestions;

    fn run(self, cx: &Context) -> Result<Suggestions> {
        let own = cx.own_session(&cx.scope(None)?)?.map(|own| own.native_id);
        let (catalog, usage) = (cx.catalog()?, cx.usage()?);
        let given = self
            .with
            .iter()
            .map(|id| Ok(usage::key(&catalog.require(&id.parse()?)?.id)))
            .collect::<Result<Vec<_>>>()?;
        let habits = Habit::all(cx, &usage, false)?;
        if habits.iter().map(|habit| habit.uses.len()).sum::<usize>() < EVIDENCE {
            return Ok(Suggestions { status: Status::Collecting, cards: Vec::new() });
        }
        let (in_hand, mut others): (Vec<_>, Vec<_>) = habits.iter().partition(|habit| {
            given.contains(&usage::key(&habit.entry.id))
                || own.as_deref().is_some_and(|own| habit.sessions.contains(own))
        });
        others.retain(|habit| !cx.profiles.pins().contains(&habit.entry.id));
        let newest = usage.uses.last().map_or(0, |used| used.at.0);
        let worth = |habit: &Habit| {
            let each = habit.uses.iter().filter(|used| !used.failed).map(|used| {
                (-((newest - used.at.0) as f32) / 86_400_000.0 / HALF_LIFE).exp2()
                    * if used.is_here { 1.0 } else { ELSEWHERE }
            });
            each.sum::<f32>().ln_1p()
        };
        let top = others.iter().map(|habit| worth(habit)).fold(f32::EPSILON, f32::max);
        let suggestion = |habit: &Habit| {
            let partners = in_hand.iter().map(|held| (habit.overlap(held).1, &held.entry.id));
            let partner = partners.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(share, _)| *share > 0.0);
            Some(Suggestion {
                score: Some(worth(habit) / top).filter(|it| *it > 0.0)?
                    + partner.map_or(0.0, |(share, _)| TOGETHER * share),
                goes_with: partner.map(|(_, id)| id.clone()),
                usage: usage.of(&habit.entry.id)?.clone(),
                entry: habit.entry.clone(),
            })
        };
        let mut cards: Vec<_> = others.into_iter().filter_map(suggestion).collect();
        cards.sort_by(|a, b| b.score.total_cmp(&a.score));
        cards.truncate(MOST);
        if self.available_only {
            Reacher::keep_available(cx, &catalog, &mut cards, |card| &card.entry)?;
        }
        cards.truncate(self.limit.unwrap_or(USUAL_LIMIT));
        Ok(Suggestions { status: Status::Ready, cards })
    }
}

named! {
    Status, "a status" { Collecting, Ready }
}

#[derive(Serialize)]
pub struct Suggestions {
    status: Status,
    cards: Vec<Suggestion>,
}

#[derive(Serialize)]
struct Suggestion {
    #[serde(flatten)]
    entry: Entry,
    score: f32,
    usage: Tally,
    goes_with: Option<CardId>,
}

impl fmt::Display for Suggestions {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.status, self.cards.len()) {
            (Status::Collecting, _) => writeln!(out, "Status: collecting. Too few of these cards have been used yet.")?,
            (_, 0) => writeln!(out, "Nothing to suggest besides what is pinned or in hand.")?,
            _ => {}
        }
        for Suggestion { entry, usage, goes_with, .. } in &self.cards {
            let with = goes_with.as_ref().map(|partner| format!("; goes with {partner}")).unwrap_or_default();
            writeln!(out, "{entry:.100} ({usage}{with})")?;
        }
        Ok(())
    }
}

impl Reply for Suggestions {
    fn next(&self) -> Option<&str> {
        Some(if self.cards.is_empty() { "search for what you need." } else { "describe or load one." })
    }
}
