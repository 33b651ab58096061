//! Tool calls that still await a result.

use crate::history::model::Key;

/// Some never get one, so the oldest are let go.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Pending<T>(Vec<(Key, T)>);

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Pending<T> {
    const MOST: usize = 128;

    pub fn put(&mut self, id: &str, awaited: T) {
        if self.0.len() == Self::MOST {
            self.0.remove(0);
        }
        self.0.push((Key::of(id), awaited));
    }

    pub fn take(&mut self, id: &str) -> Option<T> {
        let id = Key::of(id);
        self.0.iter().rposition(|(key, _)| *key == id).map(|at| self.0.remove(at).1)
    }
}
