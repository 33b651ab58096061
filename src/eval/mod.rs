//! Measuring search: sets of questions, the arms to put them to, and the figures that come out.

mod arms;
pub mod beir;
mod case;
mod figures;
pub mod mined;
mod scoring;

pub use arms::Arm;
pub use case::Case;
pub use figures::Figures;
pub use scoring::{Observed, Scores};
