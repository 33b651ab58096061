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
    client: Client::Cline,
    calls_itself: "cline",
    folders,
    user,
    project,
    registration: Registration {
        file: servers_file,
        key: "mcpServers",
        shape: Shape::Cline,
        switch_on: "Remove `\"disabled\": true` from its entry",
    },
    wiring: Wiring { programs: &["cline"], instructions, hooks: None },
    variables: Syntax::Editor,
    inheritance: Inheritance::Basic,
    off_switch: OffSwitch::Flag("disabled", true),
};

const SETTINGS: &str = "settings/cline_mcp_settings.json";

/// Its own, then the one that older extensions keep inside VS Code's.
fn folders(machine: &Machine) -> Vec<PathBuf> {
    let extension = below(machine.app_folders(), "Code/User/globalStorage/saoudrizwan.claude-dev");
    [machine.folders("CLINE_DIR", ".cline"), extension].concat()
}

fn is_extension(folder: &Path) -> bool {
    folder.ends_with("saoudrizwan.claude-dev")
}

fn servers_file(machine: &Machine, folder: &Path) -> PathBuf {
    let data = machine.relocated("CLINE_DATA_DIR").next().unwrap_or(folder.join("data"));
    let own = machine.relocated("CLINE_MCP_SETTINGS_PATH").next().unwrap_or(data.join(SETTINGS));
    if is_extension(folder) { folder.join(SETTINGS) } else { own }
}

fn instructions(machine: &Machine, folder: &Path) -> Instructions {
    let rules = if is_extension(folder) { machine.home.join("Documents/Cline/Rules") } else { folder.join("rules") };
    Instructions::Own(rules.join("acg.md"), "")
}

fn user(crawl: &mut Crawl) {
    let machine = crawl.machine;
    let data = folders(machine)
        .into_iter()
        .flat_map(|folder| [folder.join("data"), folder])
        .chain(machine.relocated("CLINE_DATA_DIR"));
    for file in data.map(|folder| folder.join(SETTINGS)).chain(machine.relocated("CLINE_MCP_SETTINGS_PATH")) {
        crawl.servers_in(file, "mcpServers");
    }
    for folder in &machine.folders("CLINE_DIR", ".cline") {
        assets(crawl, folder);
    }
    crawl.skills(&machine.home, &[".agents/skills"]);
    crawl.documents(Kind::Rule, &machine.home, &["Documents/Cline/Rules"]);
    crawl.documents(Kind::Command, &machine.home, &["Documents/Cline/Workflows"]);
}

fn project(crawl: &mut Crawl, top: &Path) {
    assets(crawl, &top.join(".cline"));
    crawl.skills(top, &[".clinerules/skills", ".agents/skills", ".claude/skills"]);
    crawl.documents(Kind::Command, top, &[".clinerules/workflows"]);
    // It is a file in some projects and a folder in others.
    if top.join(".clinerules").is_dir() {
        crawl.documents(Kind::Rule, top, &[".clinerules"]);
    } else {
        crawl.rules(top, &[".clinerules"]);
    }
}

fn assets(crawl: &mut Crawl, folder: &Path) {
    crawl.skills(folder, &["skills"]);
    crawl.documents(Kind::Agent, folder, &["agents"]);
    crawl.documents(Kind::Command, folder, &["workflows"]);
    crawl.documents(Kind::Rule, folder, &["rules"]);
    crawl.script_plugins(&folder.join("plugins"));
}
