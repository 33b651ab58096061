//! How files, commits, branches and pull requests are named, and recognised in what people type.

use std::fmt;

use serde::Serialize;

use crate::history::archive::Session;
use crate::text::{self, SHORT_HASH};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "String")]
pub enum Artifact {
    /// Its id, or the start of it.
    Session(String),
    /// The end of its path.
    File(String),
    Commit(String),
    Branch(String),
    /// `NUMBER`, or `OWNER/REPOSITORY#NUMBER`.
    PullRequest(String),
}

impl Artifact {
    pub fn of(session: &Session) -> Self {
        Self::Session(session.id.to_string().trim_start_matches("session:").into())
    }

    /// From an id that names its kind.
    pub fn named(text: &str) -> Option<Self> {
        let (kind, name) = text.trim().split_once(':').filter(|(_, name)| !name.is_empty())?;
        match &*kind.to_ascii_lowercase() {
            "file" => Some(Self::File(name.into())),
            "commit" => Some(Self::commit(name)),
            "branch" => Some(Self::Branch(name.into())),
            "pr" => Some(Self::PullRequest(name.trim_start_matches('#').into())),
            _ => None,
        }
    }

    /// What a text could name by itself, likeliest first.
    pub fn meant_by(text: &str) -> Vec<Self> {
        let text = text.trim().trim_matches('`');
        let lower = text.to_ascii_lowercase();
        let number = ["#", "pr", "pull request"]
            .iter()
            .find_map(|word| lower.strip_prefix(word))
            .map(|it| it.trim_matches([' ', '#']));
        let number =
            number.filter(|number| number.parse::<u32>().is_ok()).map(|number| Self::PullRequest(number.into()));
        match Self::named(text).or(number).or_else(|| Self::pull_request(text)) {
            Some(only) => vec![only],
            None if text.contains(char::is_whitespace) => Vec::new(),
            None if text::is_hash(text) => vec![Self::commit(text)],
            None if text.contains(['/', '\\', '.']) => vec![Self::Branch(text.into()), Self::File(text.into())],
            None if text.contains(['-', '_']) => vec![Self::Branch(text.into())],
            None => Vec::new(),
        }
    }

    /// From its hash, which may have its subject after it.
    pub fn commit(heading: &str) -> Self {
        Self::Commit(heading.chars().take(SHORT_HASH).collect::<String>().to_lowercase())
    }

    /// From its address on GitHub or GitLab.
    pub fn pull_request(url: &str) -> Option<Self> {
        let (_, rest) =
            url.strip_prefix("https://").filter(|rest| !rest.contains(char::is_whitespace))?.split_once('/')?;
        let (repository, number) = rest.split_once("/pull/").or_else(|| rest.split_once("/-/merge_requests/"))?;
        let number: u32 = number.split(['/', '#', '?']).next()?.parse().ok()?;
        Some(Self::PullRequest(format!("{repository}#{number}")))
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (kind, name) = match self {
            Self::Session(name) => ("session", name),
            Self::File(name) => ("file", name),
            Self::Commit(name) => ("commit", name),
            Self::Branch(name) => ("branch", name),
            Self::PullRequest(name) => ("pr", name),
        };
        write!(out, "{kind}:{}", text::line(name, 200))
    }
}

impl From<Artifact> for String {
    fn from(artifact: Artifact) -> Self {
        artifact.to_string()
    }
}
