//! Who is asking, by which way in, and how they can be told or asked something.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::history::caller::Hint;
use crate::ids::Client;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Surface {
    Command,
    Mcp,
    Hook,
    /// JSON, or MCP. It has no folder and no connection of its own.
    Http,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Consent {
    None,
    /// The user said yes to this question. If things have changed since, so has the question.
    To(String),
    /// The user typed the command, and asked not to be asked.
    Blanket,
}

#[derive(Clone)]
pub struct Caller {
    pub surface: Surface,
    pub cwd: PathBuf,
    pub client: Option<Client>,
    pub session: Hint,
    /// Chosen by the user, in place of the workspace's.
    pub profile: Option<String>,
    /// Whose token it came with, unless that is the user's own.
    pub principal: Option<String>,
    /// Set if another gateway is asking.
    pub relay: Option<Relay>,
    pub consent: Consent,
    /// Told how much of the work is done, of how much.
    pub progress: Arc<dyn Fn(Work, u64, u64) + Send + Sync>,
    /// Sends the user to an address.
    pub browse: fn(&str),
    /// Tells the user something before the work begins.
    pub warn: fn(&str),
}

impl Caller {
    /// One that has no client, and nobody to ask or to show progress to.
    pub fn unattended(surface: Surface, cwd: PathBuf) -> Self {
        let (client, session, profile, principal, relay) = Default::default();
        Self {
            surface,
            cwd,
            client,
            session,
            profile,
            principal,
            relay,
            consent: Consent::None,
            progress: Arc::new(|_, _, _| {}),
            browse: |_| {},
            warn: |_| {},
        }
    }
}

#[derive(Debug, Clone)]
pub struct Relay {
    /// The gateways that the question has been through.
    pub via: Vec<String>,
    pub patience: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// In bytes of history.
    Reading,
    /// In servers.
    Probing,
    /// In bytes of a model.
    Downloading,
    /// In turns and cards.
    Embedding,
    /// In questions.
    Asking,
}
