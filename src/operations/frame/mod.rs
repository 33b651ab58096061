//! What every operation is made of, and what runs it.

mod border;
mod caller;
mod context;
mod embedding;
mod entry;
mod gateway;
mod live;
mod reply;
pub mod schema;
mod usage_log;

pub use border::Border;
pub use caller::{Caller, Consent, Relay, Surface, Work};
pub use context::Context;
pub use embedding::Embedding;
pub use entry::{Effect, Entry, Operation};
pub use gateway::Gateway;
pub use reply::{Answer, Any, LARGEST_BUDGET, Reply, Said};
