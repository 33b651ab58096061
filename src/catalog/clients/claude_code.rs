use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Layout, lists};
use crate::catalog::activation::{Registration, Shape};
use crate::catalog::crawl::Crawl;
use crate::catalog::exclusive::OffSwitch;
use crate::catalog::launch::Inheritance;
use crate::catalog::server;
use crate::catalog::server::Plugin;
use crate::catalog::variables::Syntax;
use crate::catalog::wiring::{HookStyle, Hooks, Instructions, Wiring};
use crate::ids::{Client, Kind, Occasion};
use crate::store::Machine;

pub const LAYOUT: Layout = Layout {
    client: Client::ClaudeCode,
    calls_itself: "claude-code",
    folders,
    user,
    project,
    registration: Registration {
        file: state_file,
        key: "mcpServers",
        shape: Shape::ClaudeCommand,
        switch_on: "Run /mcp, choose it and enable it",
    },
    wiring: Wiring {
        programs: &["claude"],
        instructions: |_, folder| Instructions::Shared(folder.join("CLAUDE.md")),
        hooks: Some(Hooks {
            file: "settings.json",
            style: HookStyle::Claude,
            events: EVENTS,
            edit_tools: "Edit|Write|MultiEdit|NotebookEdit",
        }),
    },
    variables: Syntax::Braces,
    inheritance: Inheritance::All,
    off_switch: OffSwitch::Park,
};

fn folders(machine: &Machine) -> Vec<PathBuf> {
    machine.folders("CLAUDE_CONFIG_DIR", ".claude")
}

/// The state file is beside the usual folder, and inside a relocated one.
fn state_file(machine: &Machine, folder: &Path) -> PathBuf {
    let is_relocated = machine.relocated("CLAUDE_CONFIG_DIR").any(|moved| moved == folder);
    if is_relocated { folder } else { &machine.home }.join(".claude.json")
}

fn state_files(machine: &Machine) -> Vec<PathBuf> {
    let homes = machine.relocated("CLAUDE_CONFIG_DIR").chain([machine.home.clone()]);
    homes.map(|folder| state_file(machine, &folder)).collect()
}

/// Codex has the same.
pub const EVENTS: &[(Occasion, &str)] = &[
    (Occasion::SessionStart, "SessionStart"),
    (Occasion::Prompt, "UserPromptSubmit"),
    (Occasion::Edit, "PostToolUse"),
    (Occasion::SessionEnd, "SessionEnd"),
];

fn user(crawl: &mut Crawl) {
    for file in state_files(crawl.machine) {
        crawl.servers_in(file, "mcpServers");
    }
    for folder in folders(crawl.machine) {
        assets(crawl, &folder);
        let settings = settings(crawl, folder.join("settings.json"));
        plugins(crawl, &folder, |id, install| {
            (install["scope"] == "user").then(|| settings["enabledPlugins"][id] != false)
        });
    }
}

fn project(crawl: &mut Crawl, top: &Path) {
    let is_here = |path: &str| Path::new(path) == top;
    let mut switched_off = Vec::new();
    for file in state_files(crawl.machine) {
        let state = crawl.config(file);
        for (_, local) in state["projects"].as_object().into_iter().flatten().filter(|(path, _)| is_here(path)) {
            crawl.servers(&state, &local["mcpServers"], |name, _, server| {
                server.is_off |= lists(&local["disabledMcpServers"], name)
            });
            crawl.switched_off.extend(
                server::strings(&local["disabledMcpServers"]).into_iter().map(|name| (Client::ClaudeCode, name)),
            );
            switched_off.extend([local["disabledMcpServers"].clone(), local["disabledMcpjsonServers"].clone()]);
        }
    }
    let settings =
        ["settings.local.json", "settings.json"].map(|file| self::settings(crawl, top.join(".claude").join(file)));
    switched_off.extend(settings.iter().map(|settings| settings["disabledMcpjsonServers"].clone()));
    crawl.mcp_json(&top.join(".mcp.json"), |name| switched_off.iter().any(|list| lists(list, name)));
    assets(crawl, &top.join(".claude"));
    crawl.rules(top, &["CLAUDE.md", "CLAUDE.local.md"]);
    if !top.join("CLAUDE.md").exists() {
        crawl.rules(top, &["AGENTS.md"]);
    }
    let switch = |id: &str| settings.iter().find_map(|settings| settings["enabledPlugins"][id].as_bool());
    for folder in folders(crawl.machine) {
        plugins(crawl, &folder, |id, install| {
            is_here(install["projectPath"].as_str()?).then_some(switch(id) != Some(false))
        });
        let chosen_by_user = crawl.assets.len();
        plugins(crawl, &folder, |id, install| switch(id).filter(|is_on| *is_on && install["projectPath"].is_null()));
        for server in crawl.assets[chosen_by_user..].iter_mut().filter_map(|asset| asset.server.as_mut()) {
            server.is_foreign = true;
        }
    }
    let named =
        settings.iter().filter_map(|settings| settings["enabledPlugins"].as_object()).flat_map(|all| all.keys());
    for id in named.filter(|id| switch(id) == Some(false)) {
        crawl.switched_off.push((Client::ClaudeCode, format!("plugin:{}", id.split('@').next().unwrap_or(id))));
    }
}

/// Takes note of the tools that it denies.
fn settings(crawl: &mut Crawl, file: PathBuf) -> Value {
    let settings = crawl.policy(file).value;
    let rules = server::strings(&settings["permissions"]["deny"]).into_iter();
    crawl.deny(rules.filter_map(|rule| Some((rule.strip_prefix("mcp__")?.into(), true))).collect(), "__");
    settings
}

fn assets(crawl: &mut Crawl, folder: &Path) {
    crawl.skills(folder, &["skills"]);
    crawl.documents(Kind::Agent, folder, &["agents"]);
    crawl.documents(Kind::Command, folder, &["commands"]);
    crawl.documents(Kind::Rule, folder, &["rules"]);
    crawl.rules(folder, &["CLAUDE.md"]);
}

/// `state` says whether an installation is on, or `None` if it belongs to another scope.
fn plugins(crawl: &mut Crawl, folder: &Path, state: impl Fn(&str, &Value) -> Option<bool>) {
    let installed = crawl.config(folder.join("plugins/installed_plugins.json"));
    for (id, installs) in installed["plugins"].as_object().into_iter().flatten() {
        let (name, market) = id.split_once('@').unwrap_or((id, ""));
        for install in installs.as_array().into_iter().flatten() {
            let Some(is_on) = state(id, install) else { continue };
            let copy = PathBuf::from(install["installPath"].as_str().unwrap_or_default());
            let place = if crawl.exists(&copy) { None } else { source_folder(crawl, folder, name, market) };
            let data =
                folder.join("plugins/data").join(id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-"));
            crawl.plugin(Plugin { name: name.into(), folder: place.unwrap_or(copy), data: Some(data) }, is_on);
        }
    }
}

/// A plugin of a local marketplace is never copied. It runs from where the marketplace has it.
fn source_folder(crawl: &mut Crawl, folder: &Path, name: &str, market: &str) -> Option<PathBuf> {
    let known = crawl.config(folder.join("plugins/known_marketplaces.json"));
    let location = Path::new(known[market]["installLocation"].as_str()?);
    let listing = crawl.config(location.join(".claude-plugin/marketplace.json"));
    let entry = listing["plugins"].as_array()?.iter().find(|plugin| plugin["name"] == name)?;
    Some(location.join(entry["source"].as_str()?.trim_start_matches("./")))
}
