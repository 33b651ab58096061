use std::path::{Path, PathBuf};

use super::{Layout, below, lists};
use crate::catalog::activation::{Registration, Shape};
use crate::catalog::crawl::Crawl;
use crate::catalog::exclusive::OffSwitch;
use crate::catalog::variables::Syntax;
use crate::catalog::wiring::{HookStyle, Hooks, Instructions, Wiring};
use crate::ids::{Client, Kind, Occasion};
use crate::store::Machine;

pub const LAYOUT: Layout = Layout {
    client: Client::GeminiCli,
    calls_itself: "gemini",
    folders,
    user,
    project,
    registration: Registration {
        file: |_, folder| folder.join("settings.json"),
        key: "mcpServers",
        shape: Shape::Gemini,
        switch_on: "Run `gemini mcp enable` with its name, and take it out of `mcp.excluded`",
    },
    wiring: Wiring {
        programs: &["gemini"],
        instructions: |_, folder| Instructions::Shared(folder.join("GEMINI.md")),
        hooks: Some(Hooks {
            file: "settings.json",
            style: HookStyle::Gemini,
            events: EVENTS,
            edit_tools: "replace|write_file",
        }),
    },
    variables: Syntax::Shell,
    passes_environment: false,
    off_switch: OffSwitch::Excluded,
};

/// The variable names the folder's parent.
fn folders(machine: &Machine) -> Vec<PathBuf> {
    below(machine.folders("GEMINI_CLI_HOME", ""), ".gemini")
}

/// Context from `SessionStart` goes in front of the first prompt, and a resumed session then loses that prompt.
const EVENTS: &[(Occasion, &str)] = &[
    (Occasion::SessionStart, "BeforeAgent"),
    (Occasion::Prompt, "BeforeAgent"),
    (Occasion::Edit, "AfterTool"),
    (Occasion::SessionEnd, "SessionEnd"),
];

fn user(crawl: &mut Crawl) {
    for folder in folders(crawl.machine) {
        assets(crawl, &folder);
        crawl.rules(&folder, &["GEMINI.md"]);
        crawl.plugins(&folder.join("extensions"));
    }
    crawl.skills(&crawl.machine.home, &[".agents/skills"]);
}

fn project(crawl: &mut Crawl, top: &Path) {
    assets(crawl, &top.join(".gemini"));
    crawl.skills(top, &[".agents/skills"]);
    crawl.rules(top, &["GEMINI.md"]);
}

fn assets(crawl: &mut Crawl, folder: &Path) {
    let settings = crawl.config(folder.join("settings.json"));
    let switches = crawl.config(folders(crawl.machine).remove(0).join("mcp-server-enablement.json"));
    crawl.servers(&settings, &settings["mcpServers"], |name, entry, server| {
        let allowed = &settings["mcp"]["allowed"];
        let excluded = &settings["mcp"]["excluded"];
        server.is_off |= lists(excluded, name) || allowed.is_array() && !lists(allowed, name);
        server.is_off |= switches[name.to_lowercase()]["enabled"] == false;
        server.is_sse |= entry["url"].is_string() && entry["httpUrl"].is_null() && entry["type"].is_null();
    });
    crawl.skills(folder, &["skills"]);
    crawl.documents(Kind::Agent, folder, &["agents"]);
    crawl.documents(Kind::Command, folder, &["commands"]);
}
