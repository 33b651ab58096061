//! The operations on history.

mod digest;
mod find_actions;
mod forget;
mod get_context;
mod get_session;
mod get_turn;
mod list_sessions;
mod list_sources;
mod narrowing;
mod stretch;
mod sync;

pub use digest::Digest;
pub use find_actions::FindActions;
pub use forget::Forget;
pub use get_context::GetContext;
pub use get_session::GetSession;
pub use get_turn::GetTurn;
pub use list_sessions::ListSessions;
pub use list_sources::ListSources;
pub use narrowing::{Narrowing, session_of};
pub use sync::{Report, Synchronise};
