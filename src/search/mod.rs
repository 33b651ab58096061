//! From text to terms, from terms to passages, and from passages to the sentences worth showing.

pub mod excerpt;
pub mod index;
mod passages;
mod query;
pub mod retrieve;
pub mod tokens;

pub use query::{Query, Term, TermSet};
