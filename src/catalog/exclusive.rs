//! Switches a server off in a client's own file and on again, keeping its definition and everything around it.

use std::fs;

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use rusqlite::Connection;
use serde_json::Value;

use super::clients;
use super::definition::Definition;
use crate::error::{At, Error, Result};

use crate::store::database::{Json, Sql};
use crate::store::file;

/// Added to the key of a client's servers, it names the key beside it where switched-off ones wait.
pub const PARKED: &str = "ParkedByAcg";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OffSwitch {
    /// A field of the entry, and its value for off.
    Flag(&'static str, bool),
    /// The names under `mcp.excluded`.
    Excluded,
    /// The client has no switch in its file, so the entry moves to a key that the client ignores.
    Park,
}

/// Those that are switched off in some client.
pub fn servers(db: &Connection) -> Result<Vec<String>> {
    db.column("SELECT DISTINCT substr(server, instr(server, '/') + 1) FROM switched_off", [])
}

/// Says whether it changed anything. An error says why this definition was left as it is.
pub fn switch(db: &Connection, key: &str, definition: &Definition, off: bool) -> Result<bool> {
    let (path, server) = (&definition.file, &definition.server);
    let row = (key, path.to_string_lossy());
    let recorded: Option<Json<Value>> =
        db.value("SELECT earlier FROM switched_off WHERE server = ? AND file = ?", row.clone())?;
    let Some(layout) = definition.clients.first().map(|client| clients::layout(*client)) else { return Ok(false) };
    let is_as_wanted = if off { server.is_off } else { recorded.is_none() && !server.is_parked };
    if is_as_wanted {
        return Ok(false);
    }
    if definition.is_foreign || server.plugin.is_some() {
        return Err(Error::malformed(path, "it belongs to a repository or a plugin, so switch it off in the client"));
    }
    let before = fs::read_to_string(path).at(path)?;
    let text = before.trim_start_matches('\u{feff}');
    let earlier = recorded.and_then(|Json(earlier)| earlier.as_bool());
    let project = definition.project.as_ref().and_then(|top| top.to_str());
    let edit = Edit { name: &server.name, switch: layout.off_switch, project, off, earlier };
    let edited =
        if path.extension().is_some_and(|ending| ending == "toml") { edit.toml(text) } else { edit.json(text) };
    let (edited, earlier) = edited.ok_or_else(|| {
        Error::malformed(path, "it cannot be edited without disturbing it, so switch it in the client")
    })?;
    // Recorded first, so that a crash between the two never leaves a switch that `direct` does not know of.
    if off {
        db.run("INSERT OR REPLACE INTO switched_off VALUES (?, ?, ?)", (row.0, &row.1, Json(earlier)))?;
    }
    file::write(path, before[..before.len() - text.len()].to_owned() + &edited)?;
    if !off {
        db.run("DELETE FROM switched_off WHERE server = ? AND file = ?", row)?;
    }
    Ok(true)
}

struct Edit<'a> {
    name: &'a str,
    switch: OffSwitch,
    /// Claude Code keeps a project's own servers under this path.
    project: Option<&'a str>,
    off: bool,
    /// What a flag was before it was switched off.
    earlier: Option<bool>,
}

/// The new text, and the value that the flag had.
type Edited = Option<(String, Option<bool>)>;

impl Edit<'_> {
    fn toml(&self, text: &str) -> Edited {
        let mut document: toml_edit::DocumentMut = text.parse().ok()?;
        let entry = document.get_mut("mcp_servers")?.get_mut(self.name)?.as_table_like_mut()?;
        let was = entry.get("enabled").and_then(toml_edit::Item::as_bool);
        match (
            if self.off { Some(false) } else { self.earlier },
            entry.get_mut("enabled").and_then(toml_edit::Item::as_value_mut),
        ) {
            (Some(on), Some(value)) => {
                let comment = value.decor().clone();
                *value = on.into();
                *value.decor_mut() = comment;
            }
            (Some(on), None) => drop(entry.insert("enabled", toml_edit::value(on))),
            (None, _) => drop(entry.remove("enabled")),
        }
        let edited = document.to_string();
        Some((if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited }, was))
    }

    fn json(&self, text: &str) -> Edited {
        let document = CstRootNode::parse(text, &Default::default()).ok()?;
        let root = document.object_value()?;
        let holds = |key: &str| root.object_value(key).and_then(|servers| servers.get(self.name));
        let key = ["mcpServers", "servers", "mcp", "context_servers"]
            .into_iter()
            .find(|key| holds(key).or(holds(&format!("{key}{PARKED}"))).is_some());
        let mut was = None;
        let edited = match (self.switch, key) {
            _ if let Some(project) = self.project => {
                self.list(&root.object_value("projects")?.object_value(project)?, "disabledMcpServers")?;
                document.to_string()
            }
            (OffSwitch::Excluded, _) => {
                self.list(&root.object_value_or_create("mcp")?, "excluded")?;
                if let Some(it) =
                    root.object_value("mcp").filter(|mcp| mcp.properties().is_empty()).and(root.get("mcp"))
                {
                    it.remove();
                }
                document.to_string()
            }
            (OffSwitch::Flag(flag, off), Some(key)) => {
                let entry = holds(key)?.object_value()?;
                was = entry.get(flag).and_then(|it| it.value()?.as_boolean_lit()).map(|it| it.value());
                match (if self.off { Some(off) } else { self.earlier }, entry.get(flag)) {
                    (Some(value), Some(present)) => present.set_value(value.into()),
                    (Some(value), None) => drop(entry.append(flag, value.into())),
                    (None, Some(present)) => present.remove(),
                    (None, None) => {}
                }
                document.to_string()
            }
            (OffSwitch::Park, Some(key)) => {
                // The entry moves as text, with any comments in it.
                const PLACEHOLDER: &str = "<the moving entry>";
                let parked = format!("{key}{PARKED}");
                let (from, to) = if self.off { (key, parked.as_str()) } else { (parked.as_str(), key) };
                let entry = holds(from).filter(|_| holds(to).is_none())?;
                let moving = entry.value()?.to_string();
                entry.remove();
                root.object_value_or_create(to)?.append(self.name, PLACEHOLDER.into());
                if let Some(it) =
                    root.object_value(&parked).filter(|it| it.properties().is_empty()).and(root.get(&parked))
                {
                    it.remove();
                }
                document.to_string().replacen(&format!("\"{PLACEHOLDER}\""), &moving, 1)
            }
            (_, None) => return None,
        };
        let comments = |text: &str| text.matches("//").count() + text.matches("/*").count();
        (CstRootNode::parse(&edited, &Default::default()).is_ok() && comments(&edited) == comments(text))
            .then_some((edited, was))
    }

    fn list(&self, parent: &CstObject, key: &str) -> Option<()> {
        let names = parent.array_value_or_create(key)?;
        if self.off {
            names.append(CstInputValue::from(self.name));
            return Some(());
        }
        let is_it = |name: &jsonc_parser::cst::CstNode| {
            name.as_string_lit().is_some_and(|it| it.decoded_value().is_ok_and(|it| it == self.name))
        };
        for name in names.elements().into_iter().filter(is_it) {
            name.remove();
        }
        if let Some(it) = parent.get(key).filter(|_| names.elements().is_empty()) {
            it.remove();
        }
        Some(())
    }
}
