//! The operations that make search better, and measure it.

mod backfill;
mod eval;
mod feedback;
mod models;
mod set_key;

pub use backfill::Backfill;
pub use eval::Eval;
pub use feedback::Feedback;
pub use models::Models;
pub use set_key::{RemoveKey, SetKey};
