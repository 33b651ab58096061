//! A session that has worked in an excluded or private folder becomes that folder's, and so is guarded as it is.
//!
//! Leaving out only the turns that it spent there would not do: it may speak of what it saw in any later one.

use rusqlite::Connection;

use super::archive::write;
use super::model::SessionFacts;
use super::projects::{self, Evidence, Place, PlaceId, Projects};
use crate::error::Result;
use crate::settings::Settings;
use crate::store::Machine;
use crate::store::database::{Json, Sql};

pub fn record(db: &Connection, session: i64, facts: &SessionFacts) -> Result<()> {
    // A subagent is in its parent's project, so even its first folder is a visit.
    let folders: Vec<_> = facts.visited.iter().chain(facts.cwd.iter().filter(|_| facts.parent.is_some())).collect();
    if !folders.is_empty() {
        db.run("INSERT OR IGNORE INTO visits SELECT ?, value, NULL FROM json_each(?)", (session, Json(folders)))?;
    }
    Ok(())
}

pub fn are_judged(db: &Connection, settings: &Settings) -> Result<bool> {
    Ok(settings.guarded().is_empty() || unjudged(db)?.is_empty())
}

/// For when the rules have changed.
pub fn judge_again(db: &Connection) -> Result<()> {
    db.run("UPDATE visits SET guarded = NULL", []).map(drop)
}

pub fn follow(db: &Connection, machine: &Machine, settings: &Settings) -> Result<()> {
    for cwd in unjudged(db)? {
        let place = match is_guarded(db, &cwd, machine, settings)? {
            true => projects::record(db, &SessionFacts { cwd: Some(cwd.clone()), ..SessionFacts::default() }, machine)?,
            false => 0,
        };
        db.run("UPDATE visits SET guarded = ? WHERE cwd = ?", (place, cwd))?;
    }
    let projects = Projects::load(db, None)?;
    let excluded = projects.named_by(&settings.exclude, machine)?;
    let private = projects.named_by(&settings.private, machine)?;
    let strictness = |place: PlaceId| (excluded.contains(&place), private.contains(&place));
    let sql = "SELECT family, guarded FROM visits CROSS JOIN sessions ON id = session WHERE guarded IS NOT 0";
    for (family, visited) in db.all::<(i64, PlaceId)>(sql, [], |row| row.try_into())? {
        let own = db.value("SELECT place FROM sessions WHERE family = ? ORDER BY id != family", [family])?;
        if own.is_some_and(|own| strictness(visited) > strictness(own)) {
            write::move_family(db, family, visited)?;
        }
    }
    Ok(())
}

fn unjudged(db: &Connection) -> Result<Vec<String>> {
    db.column("SELECT DISTINCT cwd FROM visits WHERE guarded IS NOT 0 AND guarded IS NULL", [])
}

fn is_guarded(db: &Connection, cwd: &str, machine: &Machine, settings: &Settings) -> Result<bool> {
    let place = Place::inspect(cwd, machine);
    let mut rules = settings.guarded();
    // Of a folder that has gone, a bare name is too little to go by: `blog` may have been a subfolder of anything.
    rules.retain(|rule| place.evidence != Evidence::Gone || rule.contains('/'));
    Projects::load(db, Some(place))?.names_here(&rules, machine)
}
