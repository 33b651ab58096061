//! Search scopes that follow lineage.

use rusqlite::Connection;

use crate::error::Result;
use crate::history::lineage;
use crate::ids::named;

named! {
    Kin, "a scope" { Parent, Children, Siblings, Auto }
}

/// The words by which a question asks about relatives.
const NAMING: &[(Kin, &[&str])] = &[
    (Kin::Siblings, &["sibling", "other subagent", "other sub-agent", "other worker", "peer agent"]),
    (
        Kin::Parent,
        &[
            "parent session",
            "parent agent",
            "my parent",
            "the parent",
            "orchestrator",
            "spawned me",
            "original session",
        ],
    ),
    (
        Kin::Children,
        &["subagent", "sub-agent", "child session", "child agent", "my children", "my workers", "delegated"],
    ),
];

impl Kin {
    /// `None` if it is `auto` and the question names no relative.
    pub fn for_question(self, question: &str) -> Option<Self> {
        let question = question.to_lowercase();
        let named = || NAMING.iter().find(|(_, words)| words.iter().any(|word| question.contains(word)));
        if self == Self::Auto { named().map(|(kin, _)| *kin) } else { Some(self) }
    }

    pub fn of(self, db: &Connection, session: i64) -> Result<Vec<i64>> {
        let find = match self {
            Self::Parent => lineage::parents,
            Self::Children | Self::Auto => lineage::children,
            Self::Siblings => lineage::siblings,
        };
        Ok(find(db, session)?.into_iter().map(|(row, _)| row).collect())
    }
}
