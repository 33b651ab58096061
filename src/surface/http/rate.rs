//! Counts requests in each window of time.

use std::hash::Hash;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::store::held;

pub struct Rate<K> {
    most: u32,
    window: Duration,
    counts: Mutex<(Instant, HashMap<K, u32>)>,
}

impl<K: Eq + Hash> Rate<K> {
    pub fn new(most: u32, window: Duration) -> Self {
        Self { most, window, counts: Mutex::new((Instant::now(), HashMap::default())) }
    }

    /// Of the present window.
    pub fn left(&self) -> Duration {
        self.window.saturating_sub(held(&self.counts).0.elapsed())
    }

    /// Counts one more for `who`.
    pub fn allows(&self, who: K) -> bool {
        let (began, counts) = &mut *held(&self.counts);
        if began.elapsed() >= self.window {
            (*began, *counts) = (Instant::now(), HashMap::default());
        }
        let count = counts.entry(who).or_default();
        *count = count.saturating_add(1);
        *count <= self.most
    }
}
