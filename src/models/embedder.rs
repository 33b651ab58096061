//! Turns text into vectors, here or elsewhere.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::hosted::Service;
use super::{Encoder, Model, Pace, Vector};
use crate::crypto;
use crate::error::Result;
use crate::store::database;
use crate::store::database::Sql;

/// For one batch, with its retries.
const PATIENCE: Duration = Duration::from_secs(180);
const LONGEST_QUESTION: usize = 2000;
const QUESTIONS_KEPT: u32 = 2000;

pub enum Embedder {
    Local(Arc<Encoder>),
    Hosted(Box<Service>),
}

/// A text, and the parts of it that each get a vector.
pub struct Document {
    pub text: String,
    pub windows: Vec<Range<usize>>,
}

impl Document {
    pub fn whole(text: &str) -> Self {
        Self { text: text.into(), windows: Vec::from_iter(Some(0..text.len())) }
    }

    pub fn bytes(&self) -> usize {
        self.windows.iter().map(Range::len).sum()
    }
}

impl Embedder {
    /// The bytes that fit one batch. A hosted one is one request, so that nothing paid for is lost with a later one. A
    /// token is at least a byte, and scrubbing at most doubles a text.
    pub fn room(&self) -> usize {
        if let Self::Hosted(service) = self { service.component.most_tokens / 2 } else { usize::MAX }
    }

    /// In the order of the windows.
    pub fn passages<'d>(
        &self,
        documents: impl Iterator<Item = &'d Document>,
        width: Option<usize>,
        pace: Pace,
    ) -> Result<Vec<Vector>> {
        match self {
            Self::Local(encoder) => {
                let texts = documents.flat_map(|it| it.windows.iter().map(|window| &it.text[window.clone()]));
                encoder.passages(&texts.collect::<Vec<_>>(), pace)
            }
            Self::Hosted(service) => {
                let scrubbed: Vec<_> = documents.map(|it| service.scrubber.windows(&it.text, &it.windows)).collect();
                service.embed(&scrubbed, false, width, Instant::now() + PATIENCE)
            }
        }
    }

    /// `model` is absent only before it is installed.
    pub fn question(&self, db: &Connection, model: Option<&Model>, text: &str, until: Instant) -> Result<Vector> {
        let service = match self {
            Self::Local(encoder) => return encoder.question(text),
            Self::Hosted(service) => service,
        };
        let text = service.scrubber.window(text, 0..LONGEST_QUESTION);
        let key = (model.map(|model| model.id), &crypto::sha256(&*text));
        if let Some(known) = db.value("SELECT vector FROM query_vectors WHERE model = ? AND digest = ?", key)? {
            return Ok(known);
        }
        let vector = service.embed(&[vec![text]], true, model.map(|model| model.width), until)?.remove(0);
        // A home that cannot be written, or is busy, still answers.
        let _ = database::with_patience(db, Duration::from_millis(50), || {
            db.run("INSERT OR IGNORE INTO query_vectors VALUES (NULL, ?, ?, ?)", (key.0, key.1, &vector))?;
            db.run("DELETE FROM query_vectors WHERE id <= (SELECT max(id) FROM query_vectors) - ?", [QUESTIONS_KEPT])
        });
        Ok(vector)
    }
}
