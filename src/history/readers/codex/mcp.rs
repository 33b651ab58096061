//! Codex's calls of MCP tools.

use serde::Deserialize;

use super::Payload;
use super::tools::{call_key, status};
use crate::history::model::Outcome;
use crate::history::readers::json::{self, Text};
use crate::history::recorder::Recorder;
use crate::ids::Kind;

/// An MCP result, which an event wraps in `Ok` or replaces with `Err`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolResult {
    #[serde(rename = "Ok")]
    ok: Option<Box<ToolResult>>,
    #[serde(rename = "Err")]
    error: Option<serde::de::IgnoredAny>,
    #[serde(rename = "isError")]
    is_error: bool,
}

/// An event names the tool under `invocation`, and an item does so itself.
pub fn tool_ended(id: &str, event: &Payload, out: &mut Recorder) {
    let invocation: Option<Payload> = json::parse_or_default(event.invocation);
    let named = invocation.as_ref().unwrap_or(event);
    let [server, tool] = [named.server, named.tool].map(|field| json::parse_or_default::<Text>(field).to_string());
    let result: ToolResult = json::parse_or_default(event.result);
    let has_failed =
        status(event) == Outcome::Failed || result.error.is_some() || result.ok.as_deref().unwrap_or(&result).is_error;
    let call = call_key(id, out);
    out.uses(
        call,
        call,
        Kind::Tool,
        &format!("{server}/{tool}"),
        if has_failed { Outcome::Failed } else { Outcome::Ok },
    );
}
