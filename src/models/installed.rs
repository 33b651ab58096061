//! The models that this home has vectors of.

use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::embedder::TOKENIZER;
use super::hub::Repository;
use super::{Embedder, Pace};
use crate::error::{Error, Result};
use crate::settings::EmbedderChoice;
use crate::store::Machine;
use crate::store::database::{self, Json, Sql};

/// Their likeness is what a model gives to texts with nothing in common: about 0 for some, and 0.7 for others.
const UNRELATED_QUESTION: &str = "why does the upload time out?";
const UNRELATED: &[&str] =
    &["Simmer the lentils with cumin.", "The glacier retreated in spring.", "She tuned the cello before the concert."];

#[derive(Debug, Clone)]
pub struct Model {
    pub id: i64,
    pub choice: EmbedderChoice,
    /// Kept, since the variables that name the cache do not reach every server.
    pub folder: PathBuf,
    pub width: usize,
    pub(super) digest: i64,
    baseline: f32,
}

impl Model {
    /// `None` until there has been a backfill with this choice.
    pub fn find(db: &Connection, choice: &EmbedderChoice) -> Result<Option<Self>> {
        db.one("SELECT id, folder, width, digest, baseline FROM models WHERE choice = ?", [Json(choice)], |row| {
            let (id, folder, width, digest, baseline): (_, String, u32, _, _) = row.try_into()?;
            Ok(Self { id, choice: choice.clone(), folder: folder.into(), width: width as usize, digest, baseline })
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
    ) -> Result<(PathBuf, Embedder)> {
        let load = |folder: PathBuf| Embedder::load(&folder, choice).map(|embedder| (folder, embedder));
        if choice.is_folder() {
            return load(machine.expand(&choice.model));
        }
        let (repository, files) = (Repository::new(&choice.model, &machine.home), [&*choice.file, TOKENIZER]);
        let known = Self::find(db, choice)?;
        let folders = known.iter().map(|model| model.folder.clone()).chain(repository.cached(&files));
        let is_sound =
            |(_, embedder): &(_, Embedder)| known.as_ref().is_none_or(|model| model.digest == embedder.digest);
        let at_hand = folders.filter_map(|folder| load(folder).ok()).find(is_sound);
        at_hand.map(Ok).unwrap_or_else(|| ask().and_then(|()| load(repository.fetch(&files, progress)?)))
    }

    /// Records the model. If its files are not those that the stored vectors came from, the vectors are dropped.
    pub fn install(db: &Connection, choice: &EmbedderChoice, folder: &Path, embedder: &Embedder) -> Result<Self> {
        let question = embedder.question(UNRELATED_QUESTION)?;
        let unrelated = embedder.passages(UNRELATED, Pace::AllCores)?;
        let baseline = unrelated.iter().map(|it| question.cosine(it)).sum::<f32>() / UNRELATED.len() as f32;
        let transaction = database::begin(db)?;
        if let Some(old) = Self::find(db, choice)?.filter(|old| old.digest != embedder.digest) {
            db.run("DELETE FROM models WHERE id = ?", [old.id])?;
            db.execute_batch(&format!("DROP TABLE {}", Self::table(old.id)))?;
        }
        let id = db.value(
            "INSERT INTO models (choice, folder, width, digest, baseline) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET folder = ?2 RETURNING id",
            (Json(choice), folder.to_string_lossy(), question.width() as u32, embedder.digest, baseline),
        )?;
        let (id, width) = (id.unwrap_or_default(), question.width());
        // sqlite-vec refuses a vector of any other width.
        db.execute_batch(&format!(
            "CREATE VIRTUAL TABLE IF NOT EXISTS {} USING vec0 (
                shelf TEXT PARTITION KEY, vector int8[{width}] distance_metric=cosine, chunk_size=64)",
            Self::table(id)
        ))?;
        transaction.commit()?;
        Ok(Self { id, choice: choice.clone(), folder: folder.into(), width, digest: embedder.digest, baseline })
    }

    pub(super) fn load(&self) -> Result<Embedder> {
        let embedder = Embedder::load(&self.folder, &self.choice)?;
        if embedder.digest != self.digest {
            let name = &self.choice.model;
            return Err(Error::Model(format!("the files of {name} have changed since its vectors were made")));
        }
        Ok(embedder)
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
