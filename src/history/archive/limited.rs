//! Hides sessions from a connection. A temporary view takes the table's name, so every query on it obeys, including
//! those that count, and those not yet written.

use rusqlite::Connection;

use crate::error::Result;
use crate::settings::{About, Rules};
use crate::store::database::Sql;

/// A rule on a session holds for its subagents. The connection can no longer write history.
const VIEW: &str = "
    CREATE TEMP TABLE rules (allows INTEGER, about TEXT, name TEXT);
    CREATE TEMP VIEW sessions AS SELECT * FROM main.sessions s WHERE NOT EXISTS (
        SELECT 1 FROM rules GROUP BY allows, about
            HAVING allows != max(iif(about = 'harness', name = s.harness, EXISTS (
            SELECT 1 FROM main.sessions kin WHERE kin.id IN (s.id, s.parent, s.family)
                AND lower(substr(kin.native_id, 1, length(name))) = lower(name)
        )))
    )";

pub fn limit(db: &Connection, rules: &Rules) -> Result<()> {
    db.execute_batch(VIEW)?;
    for (allows, list) in [(true, &rules.allow), (false, &rules.deny)] {
        for rule in list.iter().filter(|rule| matches!(rule.about, About::Harness | About::Session)) {
            db.run("INSERT INTO temp.rules VALUES (?, ?, ?)", (allows, rule.about, &rule.name))?;
        }
    }
    Ok(())
}
