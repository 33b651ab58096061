//! Connections to other MCP servers: starting them, asking what they offer, and relaying calls.

mod connection;
mod health;
mod http;
mod launch;
mod listing;
pub mod oauth;
mod pool;
mod process;
mod relay;
mod running;
pub mod selftest;
mod sse;
pub mod supervisor;
mod tools;
mod wire;

pub use health::{Health, Snapshot};
pub use launch::{Ban, Endpoint, Exclusions, Launch, MARK, Secret};
pub use pool::Pool;
pub use relay::{Call, Event};
pub use tools::Tool;
