//! What has been read, and what could not be.

use std::collections::BTreeMap;

use rusqlite::Connection;
use serde::Serialize;

use super::cursor::Skipped;
use crate::error::Result;
use crate::history::projects::{PlaceId, Scope, Standing};
use crate::history::readers;
use crate::ids::Harness;
use crate::store::Machine;
use crate::store::database::{Json, Sql};

#[derive(Debug, Serialize)]
pub struct SourceSummary {
    pub harness: Harness,
    /// Those of its folders that exist.
    pub folders: Vec<String>,
    pub transcripts: usize,
    /// Machine-made, excluded or forgotten.
    pub left_out: usize,
    pub sessions: usize,
    pub subagents: usize,
    pub archived: usize,
    /// Lines, by reason.
    pub skipped: BTreeMap<String, u64>,
    pub problems: Vec<Problem>,
}

/// An unreadable file, or the first bad line of its kind in a file.
#[derive(Debug, Serialize)]
pub struct Problem {
    pub path: String,
    pub line: Option<u64>,
    pub cause: String,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        out.write_str(&crate::text::line(&format!("{}{line}: {}", self.path, self.cause), 400))
    }
}

impl SourceSummary {
    pub fn of(db: &Connection, scope: &Scope, machine: &Machine, harness: Harness) -> Result<Self> {
        let roots = readers::roots(machine)
            .into_iter()
            .filter(|(of, _)| *of == harness)
            .map(|(_, root)| root)
            .collect::<Vec<_>>();
        let folders = roots.iter().filter(|root| root.exists()).map(|root| machine.tilde(root)).collect();
        let (sessions, subagents, archived): (u32, u32, u32) = db
            .one(
                "SELECT count(*) - count(parent), count(parent),
                    count(*) FILTER (WHERE NOT EXISTS (SELECT 1 FROM sources WHERE session = sessions.id))
                 FROM sessions WHERE harness = ? AND place IN (SELECT value FROM json_each(?))",
                (harness, scope.within()),
                |row| row.try_into(),
            )?
            .unwrap_or_default();
        let (sessions, subagents, archived) = (sessions as usize, subagents as usize, archived as usize);
        let (skipped, problems) = Default::default();
        let mut summary =
            Self { harness, folders, transcripts: 0, left_out: 0, sessions, subagents, archived, skipped, problems };

        let sql = "SELECT path, ignored, error, skipped, place FROM sources LEFT JOIN sessions ON id = session
                   WHERE sources.harness = ? ORDER BY error IS NULL, path";
        type Source = (String, bool, Option<String>, Json<Skipped>, Option<PlaceId>);
        for (path, is_ignored, error, Json(skipped), place) in db.all::<Source>(sql, [harness], |row| row.try_into())? {
            if place.is_some_and(|place| scope.standing(place) == Standing::Hidden) {
                continue;
            }
            summary.transcripts += 1;
            if is_ignored {
                summary.left_out += 1;
                continue;
            }
            let path = machine.tilde(path.as_ref());
            summary.problems.extend(error.map(|cause| Problem { path: path.clone(), line: None, cause }));
            for (cause, (count, line)) in skipped.0 {
                *summary.skipped.entry(cause.clone()).or_default() += count;
                summary.problems.push(Problem { path: path.clone(), line: Some(line), cause });
            }
        }
        Ok(summary)
    }

    pub fn unreadable(db: &Connection) -> Result<usize> {
        Ok(db.value::<u32>("SELECT count(*) FROM sources WHERE error IS NOT NULL", [])?.unwrap_or_default() as usize)
    }
}
