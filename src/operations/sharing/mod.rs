//! Beyond one user at one terminal: subscriptions, tokens for others, and other machines' gateways.

pub mod discovery;
pub(super) mod federation;
mod outbox;
mod remotes;
mod subscriptions;
mod tokens;

pub use discovery::DiscoverRemotes;
pub use remotes::{AddRemote, ListRemotes, PATIENCE, RemoveRemote, VIA};
pub use subscriptions::{ListSubscriptions, Subscribe, Unsubscribe};
pub use tokens::{AddToken, Bearer, GetAclRules, RemoveToken};
