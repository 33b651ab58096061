//! What has been read, and what could not be.

use std::collections::BTreeMap;

use rusqlite::Connection;
use serde::Serialize;
use strum::VariantArray;

use super::Roots;
use super::cursor::Skipped;
use crate::error::Result;
use crate::history::archive::Session;
use crate::history::projects::{PlaceId, Scope, Standing};
use crate::ids::Harness;
use crate::settings::Settings;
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
    /// `None` if the whole file is unreadable, and 0 in one that has no lines.
    pub line: Option<u64>,
    pub cause: String,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let line = self.line.filter(|line| *line > 0).map(|line| format!(":{line}")).unwrap_or_default();
        out.write_str(&crate::text::line(&format!("{}{line}: {}", self.path, self.cause), 400))
    }
}

impl std::fmt::Display for SourceSummary {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [sessions, subagents] =
            [(self.sessions, "session"), (self.subagents, "subagent")].map(|(n, noun)| crate::text::count(n, noun));
        write!(out, "{}: {sessions} and {subagents}, {} archived", self.harness, self.archived)
    }
}

impl SourceSummary {
    /// One for each harness.
    pub fn all(db: &Connection, scope: &Scope, machine: &Machine, settings: &Settings) -> Result<Vec<Self>> {
        let roots = Roots::new(Some(db), machine, settings)?;
        Harness::VARIANTS.iter().map(|harness| Self::of(db, scope, &roots, *harness)).collect()
    }

    fn of(db: &Connection, scope: &Scope, roots: &Roots, harness: Harness) -> Result<Self> {
        let machine = &roots.whereabouts.machine;
        let mut folders = Vec::new();
        // Aider's are in projects, some of which the viewer may not know of.
        let own = roots
            .all
            .iter()
            .filter(|root| root.format.harness == harness && (harness != Harness::Aider || root.origin.is_some()));
        for root in own.filter(|root| root.path.exists()) {
            let folder = machine.tilde(&root.path)
                + &root.origin.iter().map(|origin| format!(" (from {origin})")).collect::<String>();
            folders.extend(Some(folder).filter(|folder| !folders.contains(folder)));
        }
        let [sessions, subagents, archived] = Session::tally(db, scope, harness)?;
        let (skipped, problems) = Default::default();
        let mut summary =
            Self { harness, folders, transcripts: 0, left_out: 0, sessions, subagents, archived, skipped, problems };

        let sql = "SELECT path, ignored, error, skipped, place,
                       session NOT NULL OR ignored OR NOT EXISTS (SELECT 1 FROM parts WHERE path = s.path)
                   FROM sources s LEFT JOIN sessions ON id = session WHERE s.harness = ?1
                   UNION ALL SELECT path, native_id IN (SELECT native_id FROM forgotten_sessions), NULL, p.skipped,
                       (SELECT place FROM sessions WHERE id = p.session), 1
                   FROM sources s JOIN parts p USING (path) WHERE s.harness = ?1
                   ORDER BY 3 NULLS LAST, 1";
        type Source = (String, bool, Option<String>, Json<Skipped>, Option<PlaceId>, bool);
        for (path, is_ignored, error, Json(skipped), place, is_one) in
            db.all::<Source>(sql, [harness], |row| row.try_into())?
        {
            if place.is_some_and(|place| scope.standing(place) == Standing::Hidden) {
                continue;
            }
            summary.transcripts += usize::from(is_one);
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
