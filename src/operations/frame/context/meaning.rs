//! A call's way to models. It never downloads or waits for vectors, and what a vendor fails at is done here.

use std::thread;
use std::time::Instant;

use super::Context;
use crate::error::{Error, Result};
use crate::history::embedding;
use crate::models::hosted::{Job, Service, Vendors};
use crate::models::{Embedder, Engine, Model};
use crate::search::vectors::Meaning;

impl Context<'_> {
    pub fn vendors(&self) -> Result<&Vendors> {
        if let Some(vendors) = self.vendors.get() {
            return Ok(vendors);
        }
        let vendors = Vendors::new(self.home, &self.settings.hosted, &self.redactor)?;
        Ok(self.vendors.get_or_init(|| vendors))
    }

    pub fn local_engine(&self) -> Engine {
        Engine::Local(self.settings.embedder.clone())
    }

    /// The one that the user has chosen.
    pub fn engine(&self) -> Result<Engine> {
        Ok(self.vendors()?.chosen(Job::Embedder)?.map_or(self.local_engine(), |it| Engine::Hosted(it.into())))
    }

    /// The vendor for `job` in this call, if any. A request that names one is told if it cannot have it.
    pub fn hosted(&self, job: Job, asked: Option<&str>) -> Result<Option<Service>> {
        let service = match asked.filter(|name| !name.is_empty()) {
            Some(name) => self.vendors()?.named(job, name)?,
            None => self.or_local(self.vendors().and_then(|vendors| vendors.chosen(job)))?.flatten(),
        };
        Ok(if service.is_some() && self.is_in_private_project()? { None } else { service })
    }

    /// `None`, with a note, if a vendor failed or is wrongly set up.
    pub fn or_local<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(Error::Model(cause) | Error::Refused(cause)) => {
                self.note(format!("Local result, since {}.", cause.trim_end_matches('.')));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// The model that searches use, if any. A command starts to load a local one now, beside its other work.
    pub fn model(&self, may_be_hosted: bool) -> Result<Option<Model>> {
        if !self.settings.semantic {
            return Ok(None);
        }
        if may_be_hosted && let Some(service) = self.hosted(Job::Embedder, None)? {
            let engine = Engine::Hosted(service.into());
            match Model::find(self.db, &engine)? {
                None => self.note(format!("Local result, until `acg backfill` embeds with {}.", engine.name())),
                found => return Ok(found),
            }
        }
        let model = Model::find(self.db, &self.local_engine())?;
        match model.clone() {
            None if !may_be_hosted || self.engine().is_ok_and(|it| it.service().is_some()) => {
                self.note("By keyword only.")
            }
            None => self.note("By keyword only; `acg backfill` adds meaning."),
            Some(model) if !self.gateway.resident.is_loaded() => {
                let resident = self.gateway.resident.clone();
                let idle = self.settings.timeouts.model;
                thread::spawn(move || resident.get(&model, idle).map(drop));
            }
            Some(_) => {}
        }
        Ok(model)
    }

    pub fn embedder(&self, model: &Model) -> Result<Embedder> {
        self.gateway.resident.get(model, self.settings.timeouts.model)
    }

    /// `None`, with a note, if no model works. The local model reads the `gist`. A vendor's text is scrubbed from the
    /// `whole`, since cutting it may leave a secret without what marks it as one.
    pub fn meaning(
        &self,
        model: Option<&Model>,
        whole: &str,
        gist: &str,
        until: Instant,
    ) -> Result<Option<Meaning<'_>>> {
        let Some(model) = model else { return Ok(None) };
        let text = if model.engine.service().is_some() { whole } else { gist };
        match self.embedder(model).and_then(|embedder| embedder.question(self.db, Some(model), text, until)) {
            Ok(vector) => Ok(Some(Meaning { db: self.db, model: model.clone(), vector })),
            Err(error) if model.engine.service().is_some() => {
                self.or_local::<()>(Err(error))?;
                self.meaning(self.model(false)?.as_ref(), whole, gist, until)
            }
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
