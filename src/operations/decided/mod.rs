//! The operations on what was decided.

mod decide;
mod get_invalidations;
mod invalidate;

pub use decide::Decide;
pub use get_invalidations::GetInvalidations;
pub use invalidate::Invalidate;
