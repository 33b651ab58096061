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
    client: Client::Opencode,
    calls_itself: "opencode",
    folders,
    user,
    project,
    registration: Registration {
        file: |_, folder| {
            FILES.iter().map(|file| folder.join(file)).rfind(|file| file.exists()).unwrap_or(folder.join(FILES[0]))
        },
        key: "mcp",
        shape: Shape::Opencode,
        switch_on: "Set `\"enabled\": true` in its entry",
    },
    wiring: Wiring { programs: &["opencode"], instructions, hooks: None },
    variables: Syntax::Bare,
    inheritance: Inheritance::All,
    off_switch: OffSwitch::Flag("enabled", false),
};

const FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const SHARED_SKILLS: &[&str] = &[".claude/skills", ".agents/skills"];

/// It follows XDG on every system.
fn folders(machine: &Machine) -> Vec<PathBuf> {
    let usual = below(machine.folders("XDG_CONFIG_HOME", ".config"), "opencode");
    usual.into_iter().chain(machine.relocated("OPENCODE_CONFIG_DIR")).collect()
}

/// Without a file of its own it reads Claude Code's, and making one would take those instructions from it.
fn instructions(machine: &Machine, folder: &Path) -> Instructions {
    let own = folder.join("AGENTS.md");
    let claude = machine.home.join(".claude");
    Instructions::Shared(if own.exists() || !claude.is_dir() { own } else { claude.join("CLAUDE.md") })
}

fn user(crawl: &mut Crawl) {
    for folder in folders(crawl.machine) {
        assets(crawl, &folder);
        crawl.rules(&folder, &["AGENTS.md"]);
    }
    for file in crawl.machine.relocated("OPENCODE_CONFIG") {
        configuration(crawl, &file);
    }
    crawl.skills(&crawl.machine.home, SHARED_SKILLS);
}

fn project(crawl: &mut Crawl, top: &Path) {
    for file in FILES {
        configuration(crawl, &top.join(file));
    }
    assets(crawl, &top.join(".opencode"));
    crawl.skills(top, SHARED_SKILLS);
    crawl.rules(top, &["AGENTS.md"]);
}

fn assets(crawl: &mut Crawl, folder: &Path) {
    for file in FILES {
        configuration(crawl, &folder.join(file));
    }
    crawl.skills(folder, &["skills", "skill"]);
    crawl.documents(Kind::Agent, folder, &["agents", "agent"]);
    crawl.documents(Kind::Command, folder, &["commands", "command"]);
    for plugins in ["plugins", "plugin"] {
        crawl.script_plugins(&folder.join(plugins));
    }
}

fn configuration(crawl: &mut Crawl, file: &Path) {
    let config = crawl.policy(file.into());
    let rules = ["tools", "permission"].into_iter().flat_map(|key| config[key].as_object().into_iter().flatten());
    let rules = rules.filter_map(|(pattern, verdict)| {
        let verdict = verdict.get("*").unwrap_or(verdict);
        let denies = *verdict == false || *verdict == "deny";
        (denies || *verdict == true || *verdict == "allow").then(|| (pattern.clone(), denies))
    });
    // To deny everything is about OpenCode's own tools.
    crawl.deny(rules.filter(|(pattern, denies)| !denies || pattern != "*").collect(), "_");
    crawl.servers(&config, &config["mcp"], |_, _, _| {});
    for (kind, key) in [(Kind::Agent, "agent"), (Kind::Command, "command")] {
        for (name, entry) in config[key].as_object().into_iter().flatten().filter(|(_, entry)| entry["disable"] != true)
        {
            crawl.defined_inline(kind, name, entry, file);
        }
    }
    // The list may also hold globs and URLs, which name no one file.
    let instructions = config["instructions"].as_array().into_iter().flatten().filter_map(|path| path.as_str());
    for path in instructions.filter(|path| path.ends_with(".md") && !path.contains(['*', ':']) && !path.contains(".."))
    {
        crawl.rules(file.parent().unwrap_or(file), &[path.trim_start_matches("./").trim_start_matches('/')]);
    }
}
