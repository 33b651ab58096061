use std::path::{Path, PathBuf};

use super::{Layout, below};
use crate::catalog::activation::{Registration, Shape};
use crate::catalog::crawl::Crawl;
use crate::catalog::exclusive::OffSwitch;
use crate::catalog::launch::Inheritance;
use crate::catalog::variables::Syntax;
use crate::catalog::wiring::{Instructions, Wiring};
use crate::ids::{Client, Kind};
use crate::store::Machine;

pub const LAYOUT: Layout = Layout {
    client: Client::Windsurf,
    calls_itself: "windsurf",
    folders,
    user,
    project,
    registration: Registration {
        file: |_, folder| folder.join("mcp_config.json"),
        key: "mcpServers",
        shape: Shape::Windsurf,
        switch_on: "Remove `\"disabled\": true` from its entry",
    },
    wiring: Wiring { programs: &["windsurf"], instructions, hooks: None },
    variables: Syntax::Editor,
    inheritance: Inheritance::All,
    off_switch: OffSwitch::Flag("disabled", true),
};

/// Under its old name and its new one, Devin Desktop.
fn folders(machine: &Machine) -> Vec<PathBuf> {
    let old = [".codeium/windsurf", ".codeium/windsurf-next"].map(|folder| machine.home.join(folder));
    let apps =
        if machine.os == "windows" { machine.app_folders() } else { machine.folders("XDG_CONFIG_HOME", ".config") };
    old.into_iter().chain(below(apps, "devin")).collect()
}

fn instructions(_: &Machine, folder: &Path) -> Instructions {
    Instructions::Shared(folder.join(if folder.ends_with("devin") { "AGENTS.md" } else { "memories/global_rules.md" }))
}

fn user(crawl: &mut Crawl) {
    for folder in folders(crawl.machine) {
        assets(crawl, &folder);
        crawl.documents(Kind::Command, &folder, &["global_workflows"]);
        crawl.rules(&folder, &["memories/global_rules.md"]);
    }
}

fn project(crawl: &mut Crawl, top: &Path) {
    for folder in [top.join(".devin"), top.join(".windsurf")] {
        assets(crawl, &folder);
        crawl.servers_in(folder.join("mcp_config.local.json"), "mcpServers");
        crawl.documents(Kind::Command, &folder, &["workflows"]);
        crawl.documents(Kind::Rule, &folder, &["rules"]);
    }
    crawl.rules(top, &["AGENTS.md"]);
}

fn assets(crawl: &mut Crawl, folder: &Path) {
    crawl.servers_in(folder.join("mcp_config.json"), "mcpServers");
    crawl.skills(folder, &["skills"]);
    crawl.documents(Kind::Agent, folder, &["agents"]);
}
