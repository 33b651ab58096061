//! A call's way to the sentence model. It never downloads, and never waits for vectors.

use std::sync::Arc;
use std::thread;

use super::Context;
use crate::error::{Error, Result};
use crate::history::embedding;
use crate::models::{Embedder, Model};
use crate::search::vectors::Meaning;

impl Context<'_> {
    /// The model that searches use, if any. A command starts to load it now, beside its other work.
    pub fn model(&self) -> Result<Option<Model>> {
        if !self.settings.semantic {
            return Ok(None);
        }
        let model = Model::find(self.db, &self.settings.embedder)?;
        match model.clone() {
            None => self.note("By keyword only; `acg backfill` adds meaning."),
            Some(model) if !self.gateway.resident.is_loaded() => {
                let (resident, idle) = (self.gateway.resident.clone(), self.settings.timeouts.model);
                thread::spawn(move || resident.get(&model, idle).map(drop));
            }
            Some(_) => {}
        }
        Ok(model)
    }

    pub fn embedder(&self, model: &Model) -> Result<Arc<Embedder>> {
        self.gateway.resident.get(model, self.settings.timeouts.model)
    }

    /// `None`, with a note, if the model does not work.
    pub fn meaning(&self, model: Option<&Model>, text: &str) -> Result<Option<Meaning<'_>>> {
        let Some(model) = model else { return Ok(None) };
        match self.embedder(model).and_then(|embedder| embedder.question(text)) {
            Ok(vector) => Ok(Some(Meaning { db: self.db, model: model.clone(), vector })),
            Err(Error::Model(cause)) => {
                self.note(format!(
                    "By keyword only until `acg backfill`, since {}.",
                    self.machine.without_home(&cause)
                ));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// A server is always a few turns behind, which is not worth a note.
    pub fn note_unembedded_turns(&self, model: &Model) -> Result<()> {
        const A_FEW: u32 = 20;
        const MANY: u32 = 1000;
        let waiting = embedding::waiting(self.db, model, MANY)?;
        if waiting > if self.is_command() { 0 } else { A_FEW as usize } {
            let more = if waiting == MANY as usize { "At least " } else { "" };
            let turns = crate::text::count(waiting, "turn");
            self.note_for_owner(format!(
                "{more}{turns} can be found by keyword only, until embedded; see `acg models`."
            ));
        }
        Ok(())
    }
}
