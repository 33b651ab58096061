//! Installing the gateway into other programs, and taking exactly that out again.

mod codex_trust;
mod edit;
pub mod git_hooks;
mod hook_entry;
mod ledger;
mod plan;
mod program;
pub mod schedule;
mod wanted;

pub use ledger::{Ledger, Owner};
pub use plan::{Action, Plan, Step};
pub use program::Program;
pub use wanted::Wishes;
