//! Which session came of which: by the harnesses' own links, and by those made by hand.

use rusqlite::Connection;

use crate::error::{Result, refuse};
use crate::ids::named;
use crate::store::database::{self, Sql};

named! {
    /// How a session came of its parent.
    Descent, "a kind of link" {
        Subagent,
        Fork,
        /// It was started to carry out the parent's plan.
        Plan,
        Manual,
    }
}

pub fn parents(db: &Connection, session: i64) -> Result<Vec<(i64, Descent)>> {
    db.all("SELECT parent, kind FROM lineage WHERE child = ?1 AND parent != ?1", [session], |row| row.try_into())
}

pub fn children(db: &Connection, session: i64) -> Result<Vec<(i64, Descent)>> {
    db.all("SELECT child, kind FROM lineage WHERE parent = ?1 AND child != ?1", [session], |row| row.try_into())
}

/// The other children of its parents.
pub fn siblings(db: &Connection, session: i64) -> Result<Vec<(i64, Descent)>> {
    let mut siblings = Vec::new();
    for (parent, _) in parents(db, session)? {
        siblings.extend(children(db, parent)?.into_iter().filter(|(child, _)| *child != session));
    }
    siblings.sort();
    siblings.dedup_by_key(|(row, _)| *row);
    Ok(siblings)
}

pub fn link(db: &Connection, parent: i64, child: i64) -> Result<()> {
    let transaction = database::begin(db)?;
    let mut above = vec![parent];
    let mut next = 0;
    while let Some(&session) = above.get(next) {
        let new: Vec<_> =
            parents(db, session)?.into_iter().map(|(row, _)| row).filter(|row| !above.contains(row)).collect();
        above.extend(new);
        next += 1;
    }
    if above.contains(&child) {
        refuse!("That would make a cycle: a session cannot descend from itself.");
    }
    if parents(db, child)?.iter().all(|(known, _)| *known != parent) {
        db.run("INSERT INTO links VALUES (?, ?)", (parent, child))?;
    }
    Ok(transaction.commit()?)
}

/// False if there was no such link made by hand.
pub fn unlink(db: &Connection, parent: i64, child: i64) -> Result<bool> {
    Ok(db.run("DELETE FROM links WHERE parent = ? AND child = ?", (parent, child))? > 0)
}
