use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::catalog::embedding::Backlog;
use crate::error::Result;
use crate::history::embedding;
use crate::models::Model;
use crate::models::hosted::{COMPONENTS, Component, Job};
use crate::operations::{Context, Effect, Operation, Reply};
use crate::search::vectors::Coverage;
use crate::text;

/// Show which embedder, reranker and judge search uses, how much is embedded, and what else there is, with prices.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Models {}

impl Operation for Models {
    const NAME: &str = "models";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["models"];

    const IS_FOR_PRINCIPALS: bool = false;

    type Output = Status;

    fn run(self, cx: &Context) -> Result<Status> {
        cx.scope(Some("*"))?;
        cx.catalog()?;
        Status::of(cx)
    }
}

#[derive(Serialize)]
pub struct Status {
    model: String,
    /// The setting of that name.
    semantic: bool,
    /// `None` before the first backfill.
    installed: Option<Installed>,
    /// Where each job is done.
    chosen: BTreeMap<Job, String>,
    components: Vec<Offer>,
}

#[derive(Serialize)]
struct Offer {
    job: Job,
    name: &'static str,
    model: &'static str,
    /// Dollars for a million tokens.
    price: f64,
}

#[derive(Serialize)]
struct Installed {
    folder: String,
    width: usize,
    /// Why it cannot be loaded.
    problem: Option<String>,
    turns: Coverage,
    cards: Coverage,
}

impl Status {
    pub(super) fn of(cx: &Context) -> Result<Self> {
        let installed = |model: Model| -> Result<_> {
            Ok(Installed {
                folder: cx.machine.tilde(&model.folder),
                width: model.width,
                problem: cx.embedder(&model).err().map(|error| error.to_string()),
                turns: embedding::coverage(cx.db, &model)?,
                cards: Backlog::of(cx.db, cx.card_index()?, &model)?.coverage(),
            })
        };
        let (engine, vendors) = (cx.engine()?, cx.vendors()?);
        let chosen = |job: &Job| {
            let here = Component::all(*job).next().map_or("", |component| component.name).to_owned();
            Ok((*job, vendors.chosen(*job)?.map_or(here, |it| format!("{} at {}", it.model, it.host()))))
        };
        let offer =
            |it: &Component| Offer { job: it.job, name: it.name, model: it.model, price: vendors.price(it, it.model) };
        Ok(Self {
            model: engine.name().into(),
            semantic: cx.settings.semantic,
            installed: Model::find(cx.db, &engine)?.map(installed).transpose()?,
            chosen: Job::VARIANTS.iter().map(chosen).collect::<Result<_>>()?,
            components: COMPONENTS.iter().map(offer).collect(),
        })
    }

    fn embedder(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(Installed { folder, width, problem, turns, cards }) = &self.installed else {
            return writeln!(out, "Embedder: {}, not yet in use.", self.model);
        };
        match folder.is_empty() {
            true => writeln!(out, "Embedder: {}, {width} dimensions", self.chosen[&Job::Embedder])?,
            false => writeln!(out, "Embedder: {}, local, {width} dimensions\nFiles: {folder}", self.model)?,
        }
        writeln!(out, "Turns: {turns}\nCards: {cards}")?;
        if !self.semantic {
            writeln!(out, "Search is by keyword only, since settings.yaml has `semantic: false`.")?;
        }
        problem.iter().try_for_each(|problem| writeln!(out, "Search is by keyword only, since {problem}."))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.embedder(out)?;
        writeln!(out, "Reranker: {}\nJudge: {}", self.chosen[&Job::Reranker], self.chosen[&Job::Judge])?;
        writeln!(out, "\nTo choose from, with dollars for a million tokens:")?;
        let priced = |it: &Offer| if it.price > 0.0 { format!("{} {}", it.name, it.price) } else { it.name.into() };
        let mut jobs = self.components.chunk_by(|a, b| a.job == b.job);
        jobs.try_for_each(|offers| writeln!(out, "  {}s: {}", offers[0].job, text::list(offers.iter().map(priced))))
    }
}

impl Reply for Status {
    fn next(&self) -> Option<&str> {
        match &self.installed {
            None => Some("`acg backfill` embeds everything with it."),
            Some(Installed { problem: Some(_), .. }) => {
                Some("`acg backfill` fetches it again, or takes up the files that its folder now has.")
            }
            Some(it) if it.turns.is_whole() && it.cards.is_whole() => None,
            Some(_) => Some("`acg backfill` embeds the rest, as does a running server."),
        }
    }
}
