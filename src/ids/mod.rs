//! The names by which cards, sessions, turns and agents are known.

mod named;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

pub(crate) use named::named;

use crate::error::{Error, Result, refuse};

named! {
    /// What a card describes.
    Kind, "a card kind" { Server, Tool, Skill, Agent, Command, Plugin, Folder, Doc, Rule, Data, Recipe, Op }
}

impl Kind {
    /// "3 skills".
    pub fn count(self, n: usize) -> String {
        crate::text::count(n, if self == Self::Data { "data source" } else { self.into() })
    }
}

named! {
    /// An agent program whose history is read.
    Harness, "a harness" {
        #[strum(to_string = "claude-code", serialize = "claude")]
        ClaudeCode,
        Codex,
        /// No agent: the commits of a repository, a session for each branch.
        Git,
        // The index knows each by its position, so a new one goes last.
        Opencode,
        #[strum(to_string = "gemini-cli", serialize = "gemini")]
        GeminiCli,
        Cursor,
        #[strum(to_string = "copilot-cli", serialize = "copilot")]
        CopilotCli,
        Vscode,
        Cline,
        Roo,
        Pi,
        Aider,
        Zed,
        Openhands,
        /// A recorded run of any agent, from a folder that the user names.
        Trajectory,
        Zep,
    }
}

impl Harness {
    /// Their prompts may be a stranger's: Aider's file can come with a clone, and the others hold anybody's runs.
    pub const SECOND_HAND: &[Self] = &[Self::Aider, Self::Trajectory, Self::Zep];
}

named! {
    /// An agent program whose configuration is read.
    Client, "a client" {
        ClaudeCode, Codex, Cursor, Vscode, CopilotCli, GeminiCli, Opencode, Windsurf, Cline, Zed, ClaudeDesktop,
    }
}

named! {
    /// When a client runs a hook.
    Occasion, "a hook" { SessionStart, Prompt, Edit, SessionEnd }
}

/// `kind:name`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct CardId {
    pub kind: Kind,
    pub name: String,
}

impl CardId {
    pub fn new(kind: Kind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into() }
    }

    /// What this machine's records of it are kept under. Two projects may each have a card of one id.
    pub fn within(&self, scope: &str) -> String {
        format!("{scope}/{self}")
    }

    /// What it goes with when that is hidden: a tool's server, and the plugin that brings either.
    pub fn owners(&self) -> impl Iterator<Item = Self> {
        let plugin = self
            .name
            .split('/')
            .next()
            .and_then(|name| name.split_once(':'))
            .map(|(plugin, _)| Self::new(Kind::Plugin, plugin));
        self.server().into_iter().chain(plugin)
    }

    /// The server that a tool belongs to.
    pub fn server(&self) -> Option<Self> {
        let (server, _) = self.name.split_once('/').filter(|_| self.kind == Kind::Tool)?;
        Some(Self::new(Kind::Server, server))
    }

    /// The server that it is, or that it belongs to.
    pub fn serving(&self) -> Option<Self> {
        if self.kind == Kind::Server { Some(self.clone()) } else { self.server() }
    }

    /// This server's tool of that name.
    pub fn tool(&self, name: &str) -> Self {
        Self::new(Kind::Tool, format!("{}/{name}", self.name))
    }

    /// A tool's name without its server's.
    pub fn tool_name(&self) -> &str {
        self.name.split_once('/').unwrap_or_default().1
    }
}

impl fmt::Display for CardId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.kind, self.name)
    }
}

impl FromStr for CardId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse()? {
            Id::Card(id) => Ok(id),
            _ => refuse!("`{text}` is history, not a card. A card's id looks like server:NAME or skill:NAME."),
        }
    }
}

impl From<CardId> for String {
    fn from(id: CardId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for CardId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl rusqlite::ToSql for CardId {
    fn to_sql(&self, to: rusqlite::types::Assign) -> rusqlite::Result<()> {
        to.assign_transient_text(self.to_string())
    }
}

impl rusqlite::types::FromSql for CardId {
    fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        value.as_str()?.parse().map_err(rusqlite::types::FromSqlError::other)
    }
}

/// Anything that the four layers open. A session is named by its harness's own id, or a prefix of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Id {
    Card(CardId),
    Session(String),
    Turn(String, u32),
}

impl FromStr for Id {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (kind, name) = text.split_once(':').unwrap_or_default();
        match kind.to_ascii_lowercase().as_str() {
            _ if name.is_empty() => {}
            "session" => return Ok(Self::Session(name.into())),
            "turn" => match name.rsplit_once('/').map(|(session, n)| (session, n.parse())) {
                Some((session, Ok(n))) if !session.is_empty() => return Ok(Self::Turn(session.into(), n)),
                _ => refuse!("`{text}` is not a turn. A turn's id is turn:SESSION/NUMBER, as search prints it."),
            },
            kind => {
                if let Ok(kind) = kind.parse() {
                    return Ok(Self::Card(CardId::new(kind, name)));
                }
            }
        }
        let kinds = crate::text::list(Kind::VARIANTS);
        refuse!("`{text}` is not an id. Ids are session:ID, turn:ID/N or KIND:NAME, where KIND is one of {kinds}.")
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Card(id) => id.fmt(out),
            Self::Session(session) => write!(out, "session:{session}"),
            Self::Turn(session, n) => write!(out, "turn:{session}/{n}"),
        }
    }
}

impl Serialize for Id {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A version 7 UUID, which begins with the time at which it was made.
pub fn is_timed(id: &str) -> bool {
    id.len() == 36 && id.as_bytes()[14] == b'7'
}

/// `name` as a part of an id: one word that can be typed, and pasted into a shell or a glob.
pub fn word(name: &str) -> String {
    const LONGEST: usize = 100;
    let is_safe = |c: char| c.is_alphanumeric() || "-_.:/@&+".contains(c);
    let words: Vec<_> = name.split(|c| !is_safe(c)).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "unnamed".into() } else { words.join("-").chars().take(LONGEST).collect() }
}

/// The few of `known` that `wanted` most resembles, best first.
pub fn nearest(wanted: &str, known: impl IntoIterator<Item = String>) -> Vec<String> {
    let wanted: String = wanted.to_lowercase().chars().take(200).collect();
    let mut scored: Vec<_> = known
        .into_iter()
        .map(|id| {
            let lower = id.to_lowercase();
            let name = lower.split_once(':').map_or(lower.as_str(), |(_, name)| name);
            let likeness = strsim::jaro_winkler(&wanted, name) + f64::from(u8::from(name.contains(&wanted)));
            (likeness, id)
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    scored.into_iter().take(3).map(|(_, id)| id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_read_back_as_they_print() {
        for id in ["server:github", "tool:git/log", "skill:pack:lint", "session:1a2b3c4d", "turn:1a2b3c4d.a9/12"] {
            assert_eq!(id.parse::<Id>().unwrap().to_string(), id);
        }
        assert_eq!(" Skill:PDF ".parse::<Id>().unwrap().to_string(), "skill:PDF");
    }

    #[test]
    fn what_is_no_id_is_refused() {
        for text in ["", "github", "server:", "turn:abc", "turn:abc/x", "turn:/3", "thing:x"] {
            assert!(text.parse::<Id>().is_err(), "{text}");
        }
    }
}
