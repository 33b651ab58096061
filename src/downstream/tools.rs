//! The tools that servers were last seen to have.

use rusqlite::Connection;
use serde_json::Value;

use super::Launch;
use crate::error::Result;
use crate::store::database::{Json, Sql};
use crate::{json, text};

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// The description that the user last accepted, if the server has since changed it.
    pub earlier: Option<String>,
}

impl Tool {
    pub fn all_of(db: &Connection, server: &str) -> Result<Vec<Self>> {
        db.all(
            "SELECT name, description, schema, earlier FROM probed_tools WHERE server = ? ORDER BY name",
            [server],
            |row| {
                let (name, description, Json(schema), earlier) = row.try_into()?;
                Ok(Self { name, description, schema, earlier })
            },
        )
    }

    /// About what listing it adds to every prompt.
    pub fn tokens(&self) -> usize {
        const ENVELOPE: usize = r#"{"name":"","description":"","inputSchema":},"#.len();
        text::tokens(ENVELOPE + self.name.len() + self.description.len() + self.schema.to_string().len())
    }

    /// Makes `tools` the server's list, and says whether that changed anything.
    pub(super) fn replace(db: &Connection, launch: &Launch, tools: &[Self]) -> Result<bool> {
        let names: Vec<_> = tools.iter().map(|tool| &tool.name).collect();
        let sql = "DELETE FROM probed_tools WHERE server = ? AND name NOT IN (SELECT value FROM json_each(?))";
        let mut changes = db.run(sql, (&launch.key, Json(names)))?;
        for tool in tools {
            // A server may give its own key as a parameter's default.
            let schema = json::map_strings(&tool.schema, &|text| launch.mask_keys(text));
            changes += db.run(
                "INSERT INTO probed_tools (server, name, description, schema) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE
                 SET earlier = nullif(coalesce(earlier, description), ?3), description = ?3, schema = ?4
                 WHERE description != ?3 OR schema != ?4",
                (&launch.key, &tool.name, launch.mask_keys(&tool.description), Json(schema)),
            )?;
        }
        Ok(changes > 0)
    }

    /// The user has seen the new descriptions.
    pub fn accept_changes(db: &Connection, server: &str) -> Result<usize> {
        db.run("UPDATE probed_tools SET earlier = NULL WHERE server = ? AND earlier IS NOT NULL", [server])
    }
}
