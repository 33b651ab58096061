//! One question with its right answers, and the file that lists them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result, refuse};
use crate::ids::Kind;
use crate::store::file;
use crate::yaml;

#[derive(Debug, Default)]
pub struct Case {
    pub id: String,
    pub kind: String,
    pub query: String,
    pub previous: String,
    /// Without it, every project.
    pub project: Option<String>,
    /// Native session ids, or the ids of cards, each with how right it is. Empty if nothing answers the question.
    pub grades: BTreeMap<String, f32>,
    pub is_for_cards: bool,
    /// The only kind of card to look at.
    pub card_kind: Option<Kind>,
    /// A reply that holds any of these answers it.
    pub evidence: Vec<String>,
    /// The rows of the only sessions that it may see.
    pub past: Option<Vec<i64>>,
}

/// A line of a question file. Other fields are the author's own.
#[derive(Deserialize)]
struct Line {
    query: String,
    id: Option<serde_json::Value>,
    #[serde(default)]
    kind: String,
    #[serde(default)]
    previous: String,
    project: Option<String>,
    #[serde(default, alias = "session", deserialize_with = "yaml::list")]
    sessions: Vec<String>,
    #[serde(default, alias = "card", deserialize_with = "yaml::list")]
    cards: Vec<String>,
    #[serde(default, deserialize_with = "yaml::list")]
    evidence: Vec<String>,
}

impl Case {
    /// Refuses what would only skew the figures.
    pub fn check(&self) -> Result<()> {
        if self.query.trim().is_empty() {
            refuse!("its query is empty.");
        } else if self.grades.is_empty() && !self.evidence.is_empty() {
            refuse!("it has evidence, and names no `sessions` or `cards`.");
        } else if self.evidence.iter().any(|span| !span.contains(char::is_alphanumeric)) {
            refuse!("a piece of its evidence has no words.");
        }
        Ok(())
    }

    pub fn read(path: &Path, skipped: &mut Vec<String>) -> Result<Vec<Self>> {
        let case = |(n, line): (usize, Line)| Self {
            id: line.id.as_ref().map_or(n.to_string(), super::beir::name),
            is_for_cards: !line.cards.is_empty(),
            grades: line.sessions.into_iter().chain(line.cards).map(|id| (id, 1.0)).collect(),
            kind: line.kind,
            query: line.query,
            previous: line.previous,
            project: line.project,
            evidence: line.evidence,
            ..Self::default()
        };
        Ok(json_lines(path, skipped)?.into_iter().map(case).collect())
    }
}

/// The records of a file, each with its line's number. Those that do not parse are named in `skipped`.
pub(super) fn json_lines<T: DeserializeOwned>(path: &Path, skipped: &mut Vec<String>) -> Result<Vec<(usize, T)>> {
    let text = file::read_text(path)?.ok_or_else(|| Error::malformed(path, "there is no such file"))?;
    let mut records = Vec::new();
    for (n, line) in (1..).zip(crate::text::lines(&text)).filter(|(_, line)| !line.trim().is_empty()) {
        match serde_json::from_str(line) {
            Ok(record) => records.push((n, record)),
            Err(error) => {
                let cause = error.to_string().replace(" at line 1 column", " at column");
                skipped.push(Error::malformed(path, format!("line {n}: {cause}")).to_string());
            }
        }
    }
    Ok(records)
}
