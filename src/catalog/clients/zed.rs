use std::path::{Path, PathBuf};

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
    client: Client::Zed,
    calls_itself: "zed",
    folders,
    user,
    project,
    registration: Registration {
        file: |_, folder| folder.join("settings.json"),
        key: "context_servers",
        shape: Shape::Plain,
        switch_on: "Set `\"enabled\": true` in its entry",
    },
    wiring: Wiring {
        programs: &["zed", "zeditor"],
        instructions: |_, folder| Instructions::Shared(folder.join("AGENTS.md")),
        hooks: None,
    },
    variables: Syntax::None,
    inheritance: Inheritance::All,
    off_switch: OffSwitch::Flag("enabled", false),
};

fn folders(machine: &Machine) -> Vec<PathBuf> {
    match machine.os {
        "windows" => below(machine.app_folders(), "Zed"),
        _ => below(machine.folders("XDG_CONFIG_HOME", ".config"), "zed"),
    }
}

fn user(crawl: &mut Crawl) {
    for folder in folders(crawl.machine) {
        crawl.servers_in(folder.join("settings.json"), "context_servers");
    }
    crawl.skills(&crawl.machine.home, &[".agents/skills"]);
}

fn project(crawl: &mut Crawl, top: &Path) {
    crawl.servers_in(top.join(".zed/settings.json"), "context_servers");
    crawl.skills(top, &[".agents/skills"]);
    crawl.rules(top, &[".rules", "AGENTS.md"]);
}
