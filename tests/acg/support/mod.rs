pub mod http;
mod mcp_client;
mod model;
pub mod real;
mod sandbox;
pub mod scripted_model;
mod served;
mod stores;
mod transcripts;
pub mod vendors;

pub use mcp_client::{Era, Mcp};
pub use model::MODEL;
pub use sandbox::{ACG, Sandbox, eventually, files_below, odd_server};
pub use served::Served;
pub use stores::{CursorEditor, Opencode, jsonl};
pub use transcripts::{Claude, Codex};

/// Asserts that a reply holds each of some texts, and none of those after `not`.
#[macro_export]
macro_rules! holds {
    ($reply:expr $(, $present:expr)* $(; not $($absent:expr),+)?) => {{
        let reply = $reply.to_string();
        $(assert!(reply.contains($present), "expected {:?} in:\n{reply}", $present);)*
        $($(assert!(!reply.contains($absent), "did not expect {:?} in:\n{reply}", $absent);)+)?
    }};
}
