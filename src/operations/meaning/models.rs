use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::embedding::Backlog;
use crate::error::Result;
use crate::history::embedding;
use crate::models::Model;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::search::vectors::Coverage;

/// Show which sentence model search uses, and how much of history and of the cards is embedded.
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
        let installed = Model::find(cx.db, &cx.settings.embedder)?.map(installed).transpose()?;
        Ok(Self { model: cx.settings.embedder.model.clone(), semantic: cx.settings.semantic, installed })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(Installed { folder, width, problem, turns, cards }) = &self.installed else {
            return writeln!(out, "Embedder: {}, not yet in use. Search is by keyword only.", self.model);
        };
        writeln!(out, "Embedder: {}, local, {width} dimensions\nFiles: {folder}", self.model)?;
        writeln!(out, "Turns: {turns}\nCards: {cards}")?;
        if !self.semantic {
            writeln!(out, "Search is by keyword only, since settings.yaml has `semantic: false`.")?;
        }
        problem.iter().try_for_each(|problem| writeln!(out, "Search is by keyword only, since {problem}."))
    }
}

impl Reply for Status {
    fn next(&self) -> Option<&str> {
        match &self.installed {
            None => Some("`acg backfill` fetches it, and embeds everything."),
            Some(Installed { problem: Some(_), .. }) => {
                Some("`acg backfill` fetches it again, or takes up the files that its folder now has.")
            }
            Some(it) if it.turns.is_whole() && it.cards.is_whole() => None,
            Some(_) => Some("`acg backfill` embeds the rest, as does a running server."),
        }
    }
}
