use std::path::{Path, PathBuf};

use super::{Layout, below, copilot_cli};
use crate::catalog::activation::{Registration, Shape};
use crate::catalog::crawl::Crawl;
use crate::catalog::exclusive::OffSwitch;
use crate::catalog::launch::Inheritance;
use crate::catalog::variables::Syntax;
use crate::catalog::wiring::{Instructions, Wiring};
use crate::ids::{Client, Kind};
use crate::store::Machine;

pub const LAYOUT: Layout = Layout {
    client: Client::Vscode,
    calls_itself: "visual studio code",
    folders,
    user,
    project,
    registration: Registration {
        file: |_, folder| folder.join("mcp.json"),
        key: "servers",
        shape: Shape::Typed,
        switch_on: "Run the command MCP: List Servers, choose it and enable it",
    },
    wiring: Wiring {
        programs: &["code"],
        instructions: |_, folder| {
            Instructions::Own(folder.join("prompts/acg.instructions.md"), "---\napplyTo: '**'\n---\n")
        },
        hooks: None,
    },
    variables: Syntax::Editor,
    inheritance: Inheritance::All,
    off_switch: OffSwitch::Park,
};

fn folders(machine: &Machine) -> Vec<PathBuf> {
    ["Code/User", "Code - Insiders/User"].iter().flat_map(|name| below(machine.app_folders(), name)).collect()
}

fn user(crawl: &mut Crawl) {
    for folder in folders(crawl.machine) {
        for profile in [folder.clone()].into_iter().chain(crawl.list(&folder.join("profiles"))) {
            crawl.servers_in(profile.join("mcp.json"), "servers");
            crawl.documents(Kind::Command, &profile, &["prompts"]);
        }
    }
    copilot_cli::shared_by_user(crawl);
}

fn project(crawl: &mut Crawl, top: &Path) {
    crawl.servers_in(top.join(".vscode/mcp.json"), "servers");
    crawl.documents(Kind::Command, top, &[".github/prompts"]);
    copilot_cli::shared_by_project(crawl, top);
}
