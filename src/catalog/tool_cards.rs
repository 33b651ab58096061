//! Cards for what probing found: one for each tool, and the cost of them all on the server's.

use foldhash::HashSet;
use rusqlite::Connection;
use serde_json::Value;

use super::{Card, Status};
use crate::downstream::{Snapshot, Tool};
use crate::error::Result;
use crate::ids::{self, CardId, Kind};
use crate::text;

/// The description that a server's card has when its client gives none.
pub const UNDESCRIBED: &str = "MCP server: ";

const SCHEMA_OPENING: &str = "```json\n";
/// A description that does not fit the front matter is also in the body, whole.
const SHORT: usize = 1000;

/// The tools of the server that has the id `id`. Their names stay off its own card, since a profile may deny some.
pub fn derive(db: &Connection, key: &str, id: &CardId, server: &mut Card) -> Result<Vec<Card>> {
    let tools = Tool::all_of(db, key)?;
    server.tokens = (!tools.is_empty()).then(|| tools.iter().map(Tool::tokens).sum());
    if server.description.starts_with(UNDESCRIBED) {
        server.description =
            Snapshot::of(db, key)?.and_then(|snapshot| snapshot.about).unwrap_or(server.description.clone());
    }
    let card = |tool: Tool| {
        let whole = (tool.description.len() > SHORT).then(|| tool.description.clone());
        let earlier = tool
            .earlier
            .as_ref()
            .map(|earlier| format!("Its server has changed this description. It was:\n{}", text::quote(earlier)));
        let parts = [whole, earlier, Some(format!("{SCHEMA_OPENING}{}\n```", tool.schema))];
        Card {
            id: id.tool(&ids::word(&tool.name)),
            status: tool.earlier.is_some().then_some(Status::Changed),
            clients: server.clients.clone(),
            sources: server.sources.clone(),
            tokens: Some(tool.tokens()),
            body: parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"),
            ..Card::new(Kind::Tool, "", &tool.description)
        }
    };
    let mut seen = HashSet::default();
    Ok(tools.into_iter().map(card).filter(|card| seen.insert(card.id.clone())).collect())
}

impl Card {
    /// A tool card's body before its schema, and the schema.
    fn tool_parts(&self) -> Option<(&str, Value)> {
        let (prose, schema) = self.body.rsplit_once(SCHEMA_OPENING).filter(|_| self.id.kind == Kind::Tool)?;
        Some((prose, serde_json::from_str(schema.strip_suffix("```")?).ok()?))
    }

    /// The body without the words that every schema has.
    pub fn searchable_body(&self) -> String {
        let Some((prose, schema)) = self.tool_parts() else { return self.body.clone() };
        let parameters = schema["properties"].as_object().into_iter().flatten();
        let words =
            parameters.flat_map(|(name, parameter)| [name, parameter["description"].as_str().unwrap_or_default()]);
        [prose].into_iter().chain(words).collect::<Vec<_>>().join(" ")
    }

    /// A tool's arguments in brief, such as `{path: string, depth?: integer}`.
    pub fn signature(&self) -> Option<String> {
        let (_, schema) = self.tool_parts()?;
        let is_required = |name: &str| schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
        let mut parameters: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
        parameters.sort_by_key(|(name, _)| !is_required(name));
        let spelt = parameters.into_iter().map(|(name, parameter)| {
            let choices =
                parameter["enum"].as_array().map(|all| all.iter().map(Value::to_string).collect::<Vec<_>>().join("|"));
            let kind = choices.or(parameter["type"].as_str().map(str::to_owned)).unwrap_or("any".into());
            format!("{name}{}: {}", if is_required(name) { "" } else { "?" }, text::clip(&kind, 80))
        });
        Some(text::line(&format!("{{{}}}", text::list(spelt)), 400))
    }
}
