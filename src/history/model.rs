//! The one shape that every harness's history is read into.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::written::Written;
use crate::ids::named;
use crate::time::Moment;

named! {
    /// Whose words a turn holds.
    Role, "a role" {
        /// What a person typed or chose.
        User,
        Agent,
        /// A plan that the agent put forward.
        Plan,
        /// What one agent asked of another.
        Task,
        /// What a subagent reported back.
        Report,
        /// The harness's summary of earlier turns.
        Summary,
        /// The error lines of a command's output.
        Error,
        /// The session's name. It is searchable, and is no part of the conversation.
        Title,
        /// The name of an edited file, and what the edit declared. It is searchable, and is stored as an action.
        Edit,
        /// The message of a git commit.
        Commit,
    }
}

/// Whether a user's turn is `"question"="answer"` pairs, as readers store what was chosen in a form.
pub fn is_answer(text: &str) -> bool {
    text.starts_with('"') && text.contains("\"=\"")
}

named! {
    ActionKind, "a kind of action" {
        /// By an edit tool.
        Edit,
        /// A file that a command line plainly writes.
        Write,
        Command,
        /// The use of an MCP tool, a skill, a command or a subagent. Only the id of its card is kept.
        Tool,
        /// Its hash and its subject.
        Commit,
        /// A file that a commit changed.
        Change,
        /// Its address.
        PullRequest,
    }
}

impl ActionKind {
    /// What an agent did to the working tree.
    pub const DEEDS: &[Self] = &[Self::Edit, Self::Write, Self::Command];
    pub const EDITS: &[Self] = &[Self::Edit, Self::Write];
}

named! {
    Outcome, "an outcome" {
        Ok,
        Failed,
        /// The user, a hook or a policy kept it from running.
        Denied,
        /// The transcript does not say, or not yet.
        Unknown,
    }
}

/// A digest of a native record's identity. Reading a record again gives the same key, so nothing is stored twice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(pub i64);

impl Key {
    pub fn of(identity: impl AsRef<[u8]>) -> Self {
        Self::default().and(identity)
    }

    pub fn and(self, more: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(more.as_ref(), self.0 as u64) as i64)
    }

    pub fn nth(self, n: usize) -> Self {
        self.and((n as u64).to_le_bytes())
    }
}

/// What a transcript says of its session, as far as it has been read.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SessionFacts {
    pub native_id: String,
    /// The session that spawned this one as a subagent.
    pub parent: Option<String>,
    /// The top of its subagent tree, where the transcript says.
    pub root: Option<String>,
    pub forked_from: Option<String>,
    /// The session whose plan it was started to carry out.
    pub continues: Option<String>,
    /// The first working directory.
    pub cwd: Option<String>,
    /// The later ones.
    #[serde(default)]
    pub visited: BTreeSet<String>,
    pub remote: Option<String>,
    pub branch: Option<String>,
    pub born: Option<Moment>,
    pub compacted: Moment,
    /// It began when the user cleared another session in the same process.
    pub follows_clear: bool,
    /// An approval reviewer, summariser or warm-up: it only repeats another session.
    pub machine_made: bool,
}

impl SessionFacts {
    /// Claude Code writes HEAD where there is no repository.
    pub fn has_branch(&self) -> bool {
        self.branch.as_deref().is_some_and(|branch| branch != "HEAD")
    }
}

#[derive(Debug)]
pub enum Event {
    Turn(Turn),
    Action(Action),
    /// The end of a call that began before this stretch of the transcript.
    Ending(Key, Ending),
    /// A better account of what an earlier edit wrote.
    Written(Key, Written),
}

#[derive(Debug)]
pub struct Turn {
    pub key: Key,
    pub role: Role,
    pub at: Moment,
    pub branch: Option<String>,
    pub text: super::archive::Packed,
}

#[derive(Debug)]
pub struct Action {
    pub key: Key,
    pub call: Key,
    pub kind: ActionKind,
    pub at: Moment,
    /// The file's path, or the command line.
    pub target: String,
    pub ending: Ending,
    pub written: Written,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ending {
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
}

impl Ending {
    pub fn exit(code: i32) -> Self {
        Self { outcome: if code == 0 { Outcome::Ok } else { Outcome::Failed }, exit_code: Some(code) }
    }
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, exit_code: None }
    }
}
