//! Keeps the model in memory from its first use until it has been idle for a while.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::{Embedder, Encoder, Engine, Model};
use crate::error::Result;
use crate::store::held;

#[derive(Default, Clone)]
pub struct Resident(Arc<Mutex<Option<Loaded>>>);

struct Loaded {
    model: (i64, i64),
    encoder: Arc<Encoder>,
    until: Instant,
}

impl Resident {
    /// A local one then stays for `idle`.
    pub fn get(&self, model: &Model, idle: Duration) -> Result<Embedder> {
        let choice = match &model.engine {
            Engine::Local(choice) => choice,
            Engine::Hosted(service) => return Ok(Embedder::Hosted(service.clone())),
        };
        let mut slot = held(&self.0);
        let encoder = match slot.as_ref().filter(|loaded| loaded.model == (model.id, model.digest)) {
            Some(loaded) => Arc::clone(&loaded.encoder),
            None => Arc::new(model.load(choice)?),
        };
        let until = Instant::now() + idle;
        if slot.replace(Loaded { model: (model.id, model.digest), encoder: Arc::clone(&encoder), until }).is_none() {
            let resident = self.clone();
            thread::spawn(move || resident.drop_when_idle());
        }
        Ok(Embedder::Local(encoder))
    }

    /// Or on its way.
    pub fn is_loaded(&self) -> bool {
        self.0.try_lock().map_or(true, |slot| slot.is_some())
    }

    fn drop_when_idle(&self) {
        loop {
            let mut slot = held(&self.0);
            slot.take_if(|loaded| loaded.until <= Instant::now());
            let Some(until) = slot.as_ref().map(|loaded| loaded.until) else {
                // The allocator gives freed memory back only while it is in use, and an idle server does not use it.
                return mimalloc::collect(true);
            };
            drop(slot);
            thread::sleep(until.saturating_duration_since(Instant::now()));
        }
    }
}
