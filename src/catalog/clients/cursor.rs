use std::path::{Path, PathBuf};

use super::Layout;
use crate::catalog::activation::{Registration, Shape};
use crate::catalog::crawl::Crawl;
use crate::catalog::exclusive::OffSwitch;
use crate::catalog::launch::Inheritance;
use crate::catalog::variables::Syntax;
use crate::catalog::wiring::{HookStyle, Hooks, Instructions, Wiring};
use crate::ids::{Client, Kind, Occasion};
use crate::store::Machine;

pub const LAYOUT: Layout = Layout {
    client: Client::Cursor,
    calls_itself: "cursor",
    folders,
    user,
    project,
    registration: Registration {
        file: |_, folder| folder.join("mcp.json"),
        key: "mcpServers",
        shape: Shape::Plain,
        switch_on: "Switch it on under Settings, MCP",
    },
    wiring: Wiring {
        programs: &["cursor", "cursor-agent"],
        instructions: |_, _| Instructions::None,
        hooks: Some(Hooks {
            file: "hooks.json",
            style: HookStyle::Cursor,
            events: &[
                (Occasion::SessionStart, "sessionStart"),
                (Occasion::Prompt, "beforeSubmitPrompt"),
                (Occasion::Edit, "postToolUse"),
                (Occasion::SessionEnd, "sessionEnd"),
            ],
            edit_tools: "Write",
        }),
    },
    variables: Syntax::Editor,
    inheritance: Inheritance::All,
    off_switch: OffSwitch::Park,
};

const SKILLS: &[&str] = &[".cursor/skills", ".agents/skills", ".claude/skills", ".codex/skills"];

fn folders(machine: &Machine) -> Vec<PathBuf> {
    machine.folders("CURSOR_CONFIG_DIR", ".cursor")
}

fn user(crawl: &mut Crawl) {
    for folder in &folders(crawl.machine) {
        assets(crawl, folder);
    }
    crawl.skills(&crawl.machine.home, SKILLS);
}

fn project(crawl: &mut Crawl, top: &Path) {
    assets(crawl, &top.join(".cursor"));
    crawl.skills(top, SKILLS);
    crawl.rules(top, &[".cursorrules", "AGENTS.md"]);
}

fn assets(crawl: &mut Crawl, folder: &Path) {
    crawl.servers_in(folder.join("mcp.json"), "mcpServers");
    crawl.documents(Kind::Agent, folder, &["agents"]);
    crawl.documents(Kind::Command, folder, &["commands"]);
    crawl.documents(Kind::Rule, folder, &["rules"]);
}
