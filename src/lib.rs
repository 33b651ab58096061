//! The Agent Context Gateway. ARCHITECTURE.md tours these modules; each imports only from those below it.

pub mod surface;

mod operations;

mod setup;

mod eval;

mod catalog;

mod downstream;

mod history;

mod search;

mod models;

mod store;

mod crypto;
mod error;
mod ids;
mod json;
mod redact;
mod settings;
mod text;
mod time;
mod web;
mod yaml;

/// Property tests give the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, cases: 128, failure_persistence: None, ..Default::default() }
}
