//! The operations on what was decided.

mod decide;
mod get_invalidations;
mod invalidate;
mod list_decisions;

pub use decide::Decide;
pub use get_invalidations::GetInvalidations;
pub use invalidate::Invalidate;
pub use list_decisions::ListDecisions;
