//! The gateway's own redacted copy of every turn and action. It outlives the transcripts.

mod actions;
mod limited;
mod listing;
mod packed;
mod sessions;
mod turns;
pub(super) mod write;

pub use actions::{ActionFilter, StoredAction};
pub use limited::limit;
pub use listing::SessionFilter;
pub use packed::{Packed, Unpacked};
pub use sessions::Session;
pub use turns::StoredTurn;
