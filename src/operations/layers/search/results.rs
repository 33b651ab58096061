//! What a search gives.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::catalog::Found;
use crate::history::projects::Reach;
use crate::history::recall::Hit;
use crate::operations::{Context, Reply};
use crate::text;

#[derive(Default, Serialize)]
pub struct Results {
    pub is_strong: bool,
    #[serde(flatten)]
    pub reach: Option<Reach>,
    pub cards: Vec<Found>,
    pub hits: Vec<Hit>,
    /// A project outside the scope that matches well, when nothing inside does.
    pub(super) better_in: Option<String>,
    pub(super) is_history_strong: bool,
    #[serde(skip)]
    pub(super) next: String,
}

impl Results {
    pub(super) fn with_next_step(mut self, cx: &Context) -> Self {
        let widen = if cx.is_command() { "--all-projects" } else { "project \"*\"" };
        let card = self.cards.first().filter(|card| card.is_strong && !self.is_history_strong || self.hits.is_empty());
        self.next = match (&self.better_in, card, self.hits.first()) {
            (Some(project), ..) => {
                format!("project {} matches better; search again with {widen}.", text::line(project, 40))
            }
            (_, Some(card), _) => {
                format!("{} for details, or load it.", cx.step("describe", &card.entry.id, Value::Null))
            }
            (_, _, Some(hit)) => format!("{} for the turns around it.", cx.step("load", &hit.best, Value::Null)),
            _ if self.reach.as_ref().is_some_and(Reach::is_project) => format!("try other words, or {widen}."),
            _ => "try other words, or map for what there is.".into(),
        };
        self
    }
}

impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if !self.is_strong {
            let searched = self.reach.as_ref().map_or("the cards".into(), Reach::to_string);
            writeln!(out, "No strong match in {searched}.{}", if self.falls_short() { "" } else { " Nearest leads:" })?;
        }
        if !self.cards.is_empty() {
            writeln!(out, "Cards:")?;
            for found in &self.cards {
                writeln!(out, "{found}")?;
            }
            writeln!(out)?;
        }
        if let Some(reach) = self.reach.as_ref().filter(|_| !self.hits.is_empty()) {
            let heading = if self.is_strong && !self.is_history_strong { "Weaker leads from" } else { "From" };
            writeln!(out, "{heading} {reach}, as {}:", text::QUOTED_HISTORY)?;
        }
        self.hits.iter().try_for_each(|hit| write!(out, "\n{hit}"))
    }
}

impl Reply for Results {
    fn next(&self) -> Option<&str> {
        Some(&self.next)
    }

    fn falls_short(&self) -> bool {
        self.cards.is_empty() && self.hits.is_empty()
    }
}
