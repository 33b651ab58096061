//! Which sessions pass a filter, and how many there are.

use std::collections::BTreeMap;

use rusqlite::{Connection, Params};

use super::Session;
use crate::error::Result;
use crate::history::projects::{PlaceId, Scope};
use crate::ids::Harness;
use crate::store::database::{Json, Sql};
use crate::time::{Moment, Period};

/// For the parameters of [`SessionFilter::params`].
const PASSES: &str = "place IN (SELECT value FROM json_each(?1)) AND updated >= ?2 AND started < ?3
    AND (started >= ?2 OR updated < ?3
        OR EXISTS (SELECT 1 FROM turns WHERE session = sessions.id AND at >= ?2 AND at < ?3)
        OR EXISTS (SELECT 1 FROM actions WHERE session = sessions.id AND +at >= ?2 AND +at < ?3))
    AND (?4 IS NULL OR harness = ?4)
    AND (?5 IS NULL OR branch = ?5 OR EXISTS (SELECT 1 FROM turns WHERE session = sessions.id AND branch = ?5))
    AND (?6 IS NULL OR id IN (SELECT value FROM json_each(?6)))";

/// A session that a person had, or a subagent whose parent is not on record.
const IS_TOP: &str = "(parent IS NULL OR (SELECT place FROM sessions above WHERE above.id = sessions.parent) IS NULL)";

/// What narrows a question to some sessions, turns or actions.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionFilter {
    pub harness: Option<Harness>,
    pub branch: Option<String>,
    /// One session and its subagents.
    pub sessions: Option<Vec<i64>>,
    pub period: Period,
    /// What was replaced later than this still holds.
    pub known_until: Moment,
}

impl Default for SessionFilter {
    fn default() -> Self {
        Self { harness: None, branch: None, sessions: None, period: Period::ALWAYS, known_until: Period::ALWAYS.end }
    }
}

impl SessionFilter {
    fn params(&self, places: &[PlaceId]) -> impl Params {
        (Json(places), self.period.start, self.period.end, self.harness, &self.branch, self.sessions.as_ref().map(Json))
    }
}

impl Session {
    /// The latest sessions that people had, newest first, and how many there are in all.
    pub fn latest(
        db: &Connection,
        scope: &Scope,
        filter: &SessionFilter,
        offset: usize,
        limit: usize,
    ) -> Result<(Vec<Self>, usize)> {
        let rows: Vec<i64> = db.column(
            &format!(
                "SELECT id FROM sessions
                 WHERE {PASSES} AND (harness != 'git' OR ?4 = 'git') AND (?6 IS NOT NULL OR {IS_TOP})
                 ORDER BY updated DESC, native_id"
            ),
            filter.params(&scope.within().0),
        )?;
        let page = rows.iter().skip(offset).take(limit).filter_map(|row| Self::get(db, scope, *row).transpose());
        Ok((page.collect::<Result<_>>()?, rows.len()))
    }

    /// The row and the last turn of every session and subagent that passes.
    pub fn extents(db: &Connection, places: &[PlaceId], filter: &SessionFilter) -> Result<Vec<(i64, u32)>> {
        db.all(&format!("SELECT id, last_turn FROM sessions WHERE {PASSES}"), filter.params(places), |row| {
            row.try_into()
        })
    }

    pub fn count_by_harness(db: &Connection, scope: &Scope) -> Result<BTreeMap<Harness, usize>> {
        let sql = &format!(
            "SELECT harness, count(*) FROM sessions
                   WHERE place IN (SELECT value FROM json_each(?)) AND {IS_TOP} AND updated IS NOT NULL
                       AND harness != 'git' GROUP BY harness"
        );
        Ok(db
            .all(sql, [scope.within()], |row| Ok((row.get(0)?, row.get::<_, u32>(1)? as usize)))?
            .into_iter()
            .collect())
    }

    /// How many of a harness's are people's, are subagents, and have lost their transcript.
    pub fn tally(db: &Connection, scope: &Scope, harness: Harness) -> Result<[usize; 3]> {
        let sql = format!(
            "SELECT count(*) FILTER (WHERE {IS_TOP}), count(*) FILTER (WHERE NOT {IS_TOP}),
                count(*) FILTER (WHERE EXISTS (SELECT 1 FROM archived WHERE session = sessions.id))
             FROM sessions WHERE harness = ? AND place IN (SELECT value FROM json_each(?)) AND updated IS NOT NULL"
        );
        let counts = db.one(&sql, (harness, scope.within()), |row| <(u32, u32, u32)>::try_from(row))?;
        Ok(<[u32; 3]>::from(counts.unwrap_or_default()).map(|count| count as usize))
    }

    /// The sessions that people had, as their places and the times at which they began.
    pub fn beginnings(db: &Connection, scope: &Scope) -> Result<Vec<(PlaceId, Moment)>> {
        let sql = &format!(
            "SELECT place, started FROM sessions
                   WHERE place IN (SELECT value FROM json_each(?)) AND {IS_TOP} AND started NOT NULL AND harness != 'git'"
        );
        db.all(sql, [scope.within()], |row| row.try_into())
    }

    /// Every session in the scope, and their subagents wherever those ran.
    pub fn rows_within(db: &Connection, scope: &Scope) -> Result<Vec<i64>> {
        let sql = "WITH asked AS (SELECT id FROM sessions WHERE place IN (SELECT value FROM json_each(?)))
                   SELECT id FROM sessions WHERE id IN asked OR family IN asked";
        db.column(sql, [scope.within()])
    }
}
