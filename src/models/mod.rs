//! The sentence model: fetching it, keeping it loaded while it is wanted, and turning text into vectors.

mod embedder;
mod hub;
mod installed;
mod prose;
mod resident;
mod tokenizer;
mod vector;

pub use embedder::{Embedder, Pace};
pub use installed::Model;
pub use resident::Resident;
pub use vector::Vector;
