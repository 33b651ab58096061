//! Models that run elsewhere: which there are, which the user has chosen, and how each is asked.

mod choice;
mod components;
mod embeddings;
mod judging;
mod service;

pub use choice::{PROXY_KEY, Vendors};
pub use components::{COMPONENTS, Component, Job, Vendor};
pub use judging::{Stage, Verdict};
pub use service::{Service, spent};
