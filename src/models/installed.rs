//! The models that this home has vectors of.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::encoder::TOKENIZER;
use super::hosted::Service;
use super::hub::Repository;
use super::{Document, Embedder, Encoder, Pace};
use crate::error::{Error, Result};
use crate::settings::EmbedderChoice;
use crate::store::Machine;
use crate::store::database::{self, Json, Sql};

/// Their likeness is what a model gives to texts with nothing in common: about 0 for some, and 0.7 for others.
const UNRELATED_QUESTION: &str = "why does the upload time out?";
const UNRELATED: [&str; 3] =
    ["Simmer the lentils with cumin.", "The glacier retreated in spring.", "She tuned the cello before the concert."];

/// Each has vectors of its own.
#[derive(Clone)]
pub enum Engine {
    Local(EmbedderChoice),
    Hosted(Box<Service>),
}

impl Engine {
    pub fn name(&self) -> &str {
        match self {
            Self::Local(choice) => &choice.model,
            Self::Hosted(service) => &service.model,
        }
    }

    pub fn service(&self) -> Option<&Service> {
        if let Self::Hosted(service) = self { Some(service) } else { None }
    }

    fn identity(&self) -> Json<serde_json::Value> {
        Json(match self {
            Self::Local(choice) => serde_json::json!(choice),
            Self::Hosted(service) => serde_json::json!({ "vendor": service.component.vendor, "model": service.model }),
        })
    }
}

#[derive(Clone)]
pub struct Model {
    pub id: i64,
    pub engine: Engine,
    /// Kept, since the variables that name the cache do not reach every server.
    pub folder: PathBuf,
    pub width: usize,
    pub(super) digest: i64,
    baseline: f32,
}

impl Model {
    /// `None` until there has been a backfill with this choice.
    pub fn find(db: &Connection, engine: &Engine) -> Result<Option<Self>> {
        db.one("SELECT id, folder, width, digest, baseline FROM models WHERE choice = ?", [engine.identity()], |row| {
            let (id, folder, width, digest, baseline): (_, String, u32, _, _) = row.try_into()?;
            Ok(Self { id, engine: engine.clone(), folder: folder.into(), width: width as usize, digest, baseline })
        })
    }

    /// The ids of all that have vectors here, in use or not.
    pub fn all(db: &Connection) -> Result<Vec<i64>> {
        db.column("SELECT id FROM models", [])
    }

    /// Finds the files, and loads them. Those of the hub are fetched if they are absent or damaged, after `ask`.
    pub fn obtain(
        db: &Connection,
        machine: &Machine,
        choice: &EmbedderChoice,
        ask: impl Fn() -> Result<()>,
        progress: &dyn Fn(u64, u64),
    ) -> Result<(PathBuf, Encoder)> {
        let load = |folder: PathBuf| Encoder::load(&folder, choice).map(|encoder| (folder, encoder));
        if choice.is_folder() {
            return load(machine.expand(&choice.model));
        }
        let repository = Repository::new(&choice.model, &machine.home);
        let files = [&*choice.file, TOKENIZER];
        let known = Self::find(db, &Engine::Local(choice.clone()))?;
        let folders = known.iter().map(|model| model.folder.clone()).chain(repository.cached(&files));
        let is_sound = |(_, encoder): &(_, Encoder)| known.as_ref().is_none_or(|model| model.digest == encoder.digest);
        let at_hand = folders.filter_map(|folder| load(folder).ok()).find(is_sound);
        at_hand.map(Ok).unwrap_or_else(|| ask().and_then(|()| load(repository.fetch(&files, progress)?)))
    }

    /// Records the model. If its files are not those that the stored vectors came from, the vectors are dropped.
    pub fn install(db: &Connection, engine: &Engine, folder: &Path, embedder: &Embedder) -> Result<Self> {
        let digest = if let Embedder::Local(encoder) = embedder { encoder.digest } else { 0 };
        let known = Self::find(db, engine)?;
        if let Some(same) = known.clone().filter(|known| known.digest == digest && known.folder == folder) {
            return Ok(same);
        }
        let question = embedder.question(db, None, UNRELATED_QUESTION, Instant::now() + Duration::from_secs(120))?;
        let unrelated =
            embedder.passages(UNRELATED.map(Document::whole).iter(), Some(question.width()), Pace::AllCores)?;
        let baseline = unrelated.iter().map(|it| question.cosine(it)).sum::<f32>() / UNRELATED.len() as f32;
        let transaction = database::begin(db)?;
        if let Some(old) = known.filter(|old| old.digest != digest) {
            db.run("DELETE FROM models WHERE id = ?", [old.id])?;
            db.execute_batch(&format!("DROP TABLE {}", Self::table(old.id)))?;
        }
        let id = db.value(
            "INSERT INTO models (choice, folder, width, digest, baseline) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET folder = ?2 RETURNING id",
            (engine.identity(), folder.to_string_lossy(), question.width() as u32, digest, baseline),
        )?;
        let (id, width) = (id.unwrap_or_default(), question.width());
        // sqlite-vec refuses a vector of any other width.
        db.execute_batch(&format!(
            "CREATE VIRTUAL TABLE IF NOT EXISTS {} USING vec0 (
                shelf TEXT PARTITION KEY, vector int8[{width}] distance_metric=cosine, chunk_size=64)",
            Self::table(id)
        ))?;
        transaction.commit()?;
        Ok(Self { id, engine: engine.clone(), folder: folder.into(), width, digest, baseline })
    }

    pub(super) fn load(&self, choice: &EmbedderChoice) -> Result<Encoder> {
        let encoder = Encoder::load(&self.folder, choice)?;
        if encoder.digest != self.digest {
            let name = &choice.model;
            return Err(Error::Model(format!("the files of {name} have changed since its vectors were made")));
        }
        Ok(encoder)
    }

    pub fn table(id: i64) -> String {
        format!("vectors_{id}")
    }

    /// A cosine on a scale that every model shares: 0 for unrelated texts, and 1 for the same.
    pub fn likeness(&self, cosine: f32) -> f32 {
        let baseline = self.baseline.clamp(0.0, 0.95);
        (cosine - baseline) / (1.0 - baseline)
    }
}
