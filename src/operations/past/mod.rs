//! The operations on history.

mod blame;
mod digest;
mod find_actions;
mod find_fix;
mod forget;
mod get_context;
mod get_session;
mod get_turn;
mod handoff;
mod kin;
pub mod left_off;
mod list_sessions;
mod list_sources;
mod narrowing;
mod resume;
mod search_live;
mod set_source;
mod stretch;
mod sync;

pub use blame::Blame;
pub use digest::Digest;
pub use find_actions::FindActions;
pub use find_fix::FindFix;
pub use forget::Forget;
pub use get_context::GetContext;
pub use get_session::GetSession;
pub use get_turn::GetTurn;
pub use handoff::Handoff;
pub use list_sessions::ListSessions;
pub use list_sources::ListSources;
pub use narrowing::{Narrowing, session_of};
pub use resume::Resume;
pub use search_live::SearchLive;
pub use set_source::SetSource;
pub use stretch::find_turn;
pub use sync::{Report, Synchronise};
