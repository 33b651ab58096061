//! The folders that clients have been moved to.

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{ids, yaml};

/// The variables by which clients move their files.
pub const RELOCATIONS: &[&str] = &[
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "CURSOR_CONFIG_DIR",
    "GEMINI_CLI_HOME",
    "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR",
    "CLINE_DIR",
    "CLINE_DATA_DIR",
    "CLINE_MCP_SETTINGS_PATH",
    "CLINE_SESSION_DATA_DIR",
    "OPENCODE_DB",
    "PI_CODING_AGENT_DIR",
    "PI_CODING_AGENT_SESSION_DIR",
    "AIDER_CHAT_HISTORY_FILE",
    "OPENHANDS_PERSISTENCE_DIR",
    "OPENHANDS_CONVERSATIONS_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "APPDATA",
    "LOCALAPPDATA",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Variable(pub &'static str);

impl<'de> Deserialize<'de> for Variable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        RELOCATIONS.iter().find(|known| known.eq_ignore_ascii_case(&name)).map(|known| Self(known)).ok_or_else(|| {
            let nearest = ids::nearest(&name, RELOCATIONS.iter().map(|known| known.to_string())).remove(0);
            de::Error::custom(format!("`{name}` moves no client's files; the nearest is {nearest}"))
        })
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Paths(#[serde(deserialize_with = "yaml::list")] pub Vec<String>);
