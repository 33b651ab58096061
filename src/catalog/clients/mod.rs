//! Where each client keeps its assets. docs/clients.md has the same as a table.

mod claude_code;
mod claude_desktop;
mod cline;
mod codex;
mod copilot_cli;
mod cursor;
mod gemini_cli;
mod opencode;
mod vscode;
mod windsurf;
mod zed;

use std::path::{Path, PathBuf};

use super::activation::Registration;
use super::crawl::Crawl;
use super::exclusive::OffSwitch;
use super::variables::Syntax;
use super::wiring::Wiring;
use crate::catalog::launch::Inheritance;
use crate::ids::Client;
use crate::store::Machine;

pub struct Layout {
    pub client: Client,
    /// A part of the name that it gives to MCP servers, in lower case.
    pub calls_itself: &'static str,
    /// Its own folders. It counts as installed if one exists.
    pub folders: fn(&Machine) -> Vec<PathBuf>,
    pub user: fn(&mut Crawl),
    pub project: fn(&mut Crawl, &Path),
    pub registration: Registration,
    pub wiring: Wiring,
    pub variables: Syntax,
    pub inheritance: Inheritance,
    pub off_switch: OffSwitch,
}

/// Where two clients have different assets of one name, the earlier one's gets the plain id.
pub const LAYOUTS: &[Layout] = &[
    claude_code::LAYOUT,
    codex::LAYOUT,
    cursor::LAYOUT,
    vscode::LAYOUT,
    copilot_cli::LAYOUT,
    gemini_cli::LAYOUT,
    opencode::LAYOUT,
    windsurf::LAYOUT,
    cline::LAYOUT,
    zed::LAYOUT,
    claude_desktop::LAYOUT,
];

pub fn layout(client: Client) -> &'static Layout {
    LAYOUTS.iter().find(|layout| layout.client == client).expect("every client has a layout")
}

fn below(folders: Vec<PathBuf>, name: &str) -> Vec<PathBuf> {
    folders.into_iter().map(|folder| folder.join(name)).collect()
}

fn lists(list: &serde_json::Value, name: &str) -> bool {
    list.as_array().is_some_and(|names| names.iter().any(|listed| listed == name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn desktop_clients_are_found_where_each_system_keeps_them() {
        let store = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming";
        for (os, app, claude, zed) in [
            ("linux", ".config", ".config", ".config/zed"),
            ("macos", "Library/Application Support", "Library/Application Support", ".config/zed"),
            ("windows", "AppData/Roaming", store, "AppData/Roaming/Zed"),
        ] {
            let home = tempfile::tempdir().unwrap();
            for (file, key) in [
                (format!("{app}/Code/User/mcp.json"), "servers"),
                (
                    format!("{app}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
                    "mcpServers",
                ),
                (format!("{zed}/settings.json"), "context_servers"),
                (format!("{claude}/Claude/claude_desktop_config.json"), "mcpServers"),
            ] {
                crate::store::file::write_generated(
                    &home.path().join(file),
                    serde_json::json!({ key: { "x": { "command": "x" } } }).to_string(),
                )
                .unwrap();
            }
            let machine = Machine { home: home.path().into(), os, relocations: Vec::new() };
            let found: Vec<_> = Crawl::user(&machine).assets.into_iter().flat_map(|asset| asset.card.clients).collect();
            assert_eq!(found, [Client::Vscode, Client::Cline, Client::Zed, Client::ClaudeDesktop], "{os}");
        }
    }
}
