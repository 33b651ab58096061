//! What agents already did: read from their own files, kept in the archive, and found again.

pub mod archive;
pub mod artifacts;
pub mod blame;
pub mod caller;
pub mod decisions;
pub mod embedding;
pub mod forget;
mod index;
pub mod lineage;
mod lines;
mod model;
pub mod projects;
mod readers;
pub mod recall;
mod recorder;
pub mod repair;
mod shell;
pub mod subscriptions;
pub mod sync;
mod tool_output;
pub mod visits;
mod written;

pub use index::IndexCache;
pub use model::{ActionKind, Outcome, Role};
pub use readers::patch;
pub use readers::zep::KEY as ZEP_KEY;
