use std::path::PathBuf;

use super::{Layout, below};
use crate::catalog::activation::{Registration, Shape};
use crate::catalog::crawl::Crawl;
use crate::catalog::exclusive::OffSwitch;
use crate::catalog::launch::Inheritance;
use crate::catalog::variables::Syntax;
use crate::catalog::wiring::{Instructions, Wiring};
use crate::ids::Client;
use crate::store::Machine;

pub const LAYOUT: Layout = Layout {
    client: Client::ClaudeDesktop,
    calls_itself: "claude-ai",
    folders,
    user,
    project: |_, _| {},
    registration: Registration {
        file: |_, folder| folder.join("claude_desktop_config.json"),
        key: "mcpServers",
        shape: Shape::Plain,
        switch_on: "Switch it on under Settings, Connectors",
    },
    wiring: Wiring { programs: &[], instructions: |_, _| Instructions::None, hooks: None },
    variables: Syntax::None,
    inheritance: Inheritance::Basic,
    off_switch: OffSwitch::Park,
};

fn folders(machine: &Machine) -> Vec<PathBuf> {
    let mut folders = below(machine.app_folders(), "Claude");
    if machine.os == "windows" {
        let from_the_store = "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude";
        folders.extend(below(machine.folders("LOCALAPPDATA", "AppData/Local"), from_the_store));
    }
    folders
}

fn user(crawl: &mut Crawl) {
    for folder in folders(crawl.machine) {
        crawl.servers_in(folder.join("claude_desktop_config.json"), "mcpServers");
    }
}
