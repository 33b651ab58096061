//! A session that has worked in an excluded or private folder becomes that folder's, and so is guarded as it is.
//!
//! Leaving out only the turns that it spent there would not do: it may speak of what it saw in any later one.

use rusqlite::Connection;

use super::archive::write;
use super::model::SessionFacts;
use super::projects::{self, Evidence, HERE, Place, PlaceId, Projects};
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

/// Puts each family in the most guarded of the places where it has been, and back once the rule has gone.
pub fn follow(db: &Connection, machine: &Machine, settings: &Settings) -> Result<()> {
    for cwd in unjudged(db)? {
        let place = guarded_place(db, &cwd, machine, settings)?;
        db.run("UPDATE visits SET guarded = ? WHERE cwd = ?", (place.unwrap_or_default(), cwd))?;
    }
    let sql = "SELECT family, guarded FROM visits CROSS JOIN sessions ON id = session WHERE guarded IS NOT 0
               UNION SELECT family, began FROM moved ORDER BY 1, 2";
    let visits = db.all::<(i64, PlaceId)>(sql, [], |row| row.try_into())?;
    if visits.is_empty() {
        return Ok(());
    }
    let projects = Projects::load(db, None)?;
    let excluded = projects.named_by(&settings.exclude, machine)?;
    let private = projects.named_by(&settings.private, machine)?;
    for visits in visits.chunk_by(|a, b| a.0 == b.0) {
        let family = visits[0].0;
        let own = db.value("SELECT place FROM sessions WHERE family = ? ORDER BY id != family", [family])?;
        let Some(began) = began(db, family)?.or(own) else { continue };
        // Of equals the last is taken, so it leaves only for a stricter place.
        let places = visits.iter().map(|(_, place)| *place).chain([began]);
        let place = places.max_by_key(|it| (excluded.contains(it), private.contains(it))).unwrap_or(began);
        write::move_family(db, family, place)?;
        match place == began {
            true => db.run("DELETE FROM moved WHERE family = ?", [family])?,
            false => db.run("INSERT OR IGNORE INTO moved VALUES (?, ?)", [family, began])?,
        };
    }
    Ok(())
}

/// Where a family began, if it is now kept elsewhere.
pub fn began(db: &Connection, family: i64) -> Result<Option<PlaceId>> {
    db.value("SELECT began FROM moved WHERE family = ?", [family])
}

fn unjudged(db: &Connection) -> Result<Vec<String>> {
    db.column("SELECT DISTINCT cwd FROM visits WHERE guarded IS NOT 0 AND guarded IS NULL", [])
}

fn guarded_place(db: &Connection, cwd: &str, machine: &Machine, settings: &Settings) -> Result<Option<PlaceId>> {
    let mut rules = settings.guarded();
    if rules.is_empty() {
        return Ok(None);
    }
    let place = Place::inspect(cwd, machine);
    let sql = "SELECT max(id) FROM places WHERE cwd = ? AND evidence IN ('repository', 'plain')";
    let is_guarded = match (place.evidence, db.value(sql, [&place.cwd])?) {
        (Evidence::Gone, Some(seen)) => {
            return Ok(Projects::load(db, None)?.named_by(&rules, machine)?.take(&seen));
        }
        // Its name is too little to erase a session by: `api` may have been a subfolder of anything.
        (Evidence::Gone, None) => {
            rules.retain(|rule| rule.contains('/'));
            Projects::group(vec![(HERE, place)]).names_here(&rules, machine)?
        }
        _ => Projects::load(db, Some(place))?.names_here(&rules, machine)?,
    };
    let visitor = &SessionFacts { cwd: Some(cwd.into()), ..SessionFacts::default() };
    is_guarded.then(|| projects::record(db, visitor, machine)).transpose()
}
