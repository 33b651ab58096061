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
    client: Client::CopilotCli,
    calls_itself: "copilot",
    folders,
    user,
    project,
    registration: Registration {
        file: |_, folder| folder.join("mcp-config.json"),
        key: "mcpServers",
        shape: Shape::Typed,
        switch_on: "Run `copilot mcp enable` with its name",
    },
    wiring: Wiring {
        programs: &["copilot"],
        instructions: |_, folder| Instructions::Shared(folder.join("copilot-instructions.md")),
        hooks: Some(Hooks {
            file: "hooks/acg.json",
            style: HookStyle::Copilot,
            events: EVENTS,
            edit_tools: "create|edit|apply_patch",
        }),
    },
    variables: Syntax::Braces,
    inheritance: Inheritance::Basic,
    off_switch: OffSwitch::Park,
};

fn folders(machine: &Machine) -> Vec<PathBuf> {
    machine.folders("COPILOT_HOME", ".copilot")
}

/// It discards what a hook on the prompt says.
const EVENTS: &[(Occasion, &str)] =
    &[(Occasion::SessionStart, "sessionStart"), (Occasion::Edit, "postToolUse"), (Occasion::SessionEnd, "sessionEnd")];

fn user(crawl: &mut Crawl) {
    shared_by_user(crawl);
    for folder in folders(crawl.machine) {
        crawl.documents(Kind::Agent, &folder, &["agents"]);
        crawl.documents(Kind::Rule, &folder, &["instructions"]);
        crawl.rules(&folder, &["copilot-instructions.md"]);
        for marketplace in &crawl.list(&folder.join("installed-plugins")) {
            crawl.plugins(marketplace);
        }
    }
}

fn project(crawl: &mut Crawl, top: &Path) {
    shared_by_project(crawl, top);
    crawl.mcp_json(&top.join(".github/mcp.json"), |_| false);
}

/// What VS Code reads too.
pub fn shared_by_user(crawl: &mut Crawl) {
    for folder in folders(crawl.machine) {
        crawl.mcp_json(&folder.join("mcp-config.json"), |_| false);
        crawl.skills(&folder, &["skills"]);
    }
    crawl.skills(&crawl.machine.home, &[".agents/skills"]);
}

pub fn shared_by_project(crawl: &mut Crawl, top: &Path) {
    crawl.mcp_json(&top.join(".mcp.json"), |_| false);
    crawl.skills(top, &[".github/skills", ".claude/skills", ".agents/skills"]);
    crawl.documents(Kind::Agent, top, &[".github/agents"]);
    crawl.documents(Kind::Rule, top, &[".github/instructions"]);
    crawl.rules(top, &[".github/copilot-instructions.md", "AGENTS.md"]);
}
