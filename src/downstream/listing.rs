//! Reads every page of a server's lists. Pages are read untyped, so that one odd entry spoils only itself.

use foldhash::HashSet;
use rmcp::model::{ClientRequest, CustomRequest};
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};

use super::{Launch, Tool};
use crate::error::explained;
use crate::text;

const MOST_PAGES: usize = 1000;
const MOST_ENTRIES: usize = 20_000;
const LARGEST_TOOL: usize = 256 << 10;
const LARGEST_LIST: usize = 64 << 20;
const MOST_WARNINGS: usize = 5;

/// `kind` is `tools`, `prompts` or `resources`.
pub async fn entries(peer: &Peer<RoleClient>, kind: &str, warnings: &mut Vec<String>) -> Result<Vec<Value>, String> {
    let mut entries = Vec::new();
    let mut cursors = HashSet::default();
    let mut params = json!({});
    let mut bytes = 0;
    while cursors.len() < MOST_PAGES && entries.len() <= MOST_ENTRIES && bytes <= LARGEST_LIST {
        let request = ClientRequest::CustomRequest(CustomRequest::new(format!("{kind}/list"), Some(params)));
        let mut page = json!(
            peer.send_request(request).await.map_err(|error| format!("{kind}/list failed: {}", explained(&error)))?
        );
        let Some(Value::Array(listed)) = page.get_mut(kind).map(Value::take) else {
            return Err(format!("its answer to {kind}/list holds no list"));
        };
        let cursor = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty());
        if cursor.is_some_and(|cursor| !cursors.insert(cursor.to_owned())) {
            warnings.push(format!("its list of {kind} repeats a cursor, so it was read only up to there"));
            let new: Vec<_> = listed.into_iter().filter(|entry| !entries.contains(entry)).collect();
            return Ok([entries, new].concat());
        }
        bytes += listed.iter().map(|entry| entry.to_string().len()).sum::<usize>();
        entries.extend(listed);
        match cursor {
            None if entries.len() <= MOST_ENTRIES => return Ok(entries),
            _ => params = json!({ "cursor": cursor }),
        }
    }
    Err(format!(
        "its list of {kind} does not end within {MOST_PAGES} pages, {MOST_ENTRIES} entries or {} MiB",
        LARGEST_LIST >> 20
    ))
}

/// Without those that a client excludes.
pub async fn tools(peer: &Peer<RoleClient>, launch: &Launch, warnings: &mut Vec<String>) -> Result<Vec<Tool>, String> {
    let mut tools = Vec::new();
    let mut names = HashSet::default();
    for mut entry in entries(peer, "tools", warnings).await? {
        let name = entry["name"].as_str().unwrap_or_default().to_owned();
        let fault = match &entry["inputSchema"] {
            _ if name.trim().is_empty() => "it has no name",
            _ if !launch.permits(&name) => continue,
            _ if !names.insert(name.clone()) => "another tool has its name",
            _ if entry.to_string().len() > LARGEST_TOOL => "its definition is over 256 KiB",
            Value::Object(_) | Value::Null | Value::Bool(true) => {
                let schema =
                    Some(entry["inputSchema"].take()).filter(Value::is_object).unwrap_or(json!({ "type": "object" }));
                let description = entry["description"].as_str().or(entry["title"].as_str()).unwrap_or_default().into();
                tools.push(Tool { name, description, schema, earlier: None });
                continue;
            }
            _ => "its input schema is not an object",
        };
        if warnings.len() < MOST_WARNINGS {
            warnings.push(format!("tool `{}` is left out: {fault}", text::line(&name, 60)));
        }
    }
    Ok(tools)
}
