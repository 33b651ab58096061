//! From text to terms, from terms to passages, and from passages to the sentences worth showing.

pub mod excerpt;
pub mod feedback;
pub mod index;
pub mod passages;
mod query;
pub mod rerank;
pub mod retrieve;
pub mod tokens;
mod typos;
pub mod vectors;

pub use query::{Query, Term, TermSet};
