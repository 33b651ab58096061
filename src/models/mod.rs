//! What texts mean: the local sentence model, and hosted models for those who choose them.

mod embedder;
mod encoder;
pub mod hosted;
mod hub;
mod installed;
mod prose;
mod resident;
mod tokenizer;
mod vector;

pub use embedder::{Document, Embedder};
pub use encoder::{Encoder, Pace};
pub use installed::{Engine, Model};
pub use resident::Resident;
pub use vector::Vector;
