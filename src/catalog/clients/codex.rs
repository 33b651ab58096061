use std::path::{Path, PathBuf};

use super::Layout;
use crate::catalog::activation::{Registration, Shape};
use crate::catalog::crawl::{Config, Crawl};
use crate::catalog::exclusive::OffSwitch;
use crate::catalog::launch::Inheritance;
use crate::catalog::server::Plugin;
use crate::catalog::variables::Syntax;
use crate::catalog::wiring::{HookStyle, Hooks, Instructions, Wiring};
use crate::catalog::{Card, Status};
use crate::ids::{Client, Kind};
use crate::store::Machine;

pub const LAYOUT: Layout = Layout {
    client: Client::Codex,
    calls_itself: "codex",
    folders,
    user,
    project,
    registration: Registration {
        file: |_, folder| folder.join("config.toml"),
        key: "mcp_servers",
        shape: Shape::Toml,
        switch_on: "Set `enabled = true` in its entry",
    },
    wiring: Wiring {
        programs: &["codex"],
        instructions,
        hooks: Some(Hooks {
            file: "hooks.json",
            style: HookStyle::Claude,
            events: super::claude_code::EVENTS,
            edit_tools: "apply_patch",
        }),
    },
    variables: Syntax::None,
    inheritance: Inheritance::Basic,
    off_switch: OffSwitch::Flag("enabled", false),
};

fn folders(machine: &Machine) -> Vec<PathBuf> {
    machine.folders("CODEX_HOME", ".codex")
}

/// An override with anything in it is read in place of the usual file.
fn instructions(_: &Machine, folder: &Path) -> Instructions {
    let overriding =
        Some(folder.join("AGENTS.override.md")).filter(|file| file.metadata().is_ok_and(|it| it.len() > 0));
    Instructions::Shared(overriding.unwrap_or(folder.join("AGENTS.md")))
}

fn user(crawl: &mut Crawl) {
    crawl.skills(&crawl.machine.home, &[".agents/skills"]);
    for folder in folders(crawl.machine) {
        let config = assets(crawl, &folder);
        crawl.skills(&folder, &["skills/.system"]);
        crawl.documents(Kind::Command, &folder, &["prompts"]);
        crawl.rules(&folder, &["AGENTS.md", "AGENTS.override.md"]);
        for (id, plugin) in config["plugins"].as_object().into_iter().flatten() {
            let (name, market) = id.split_once('@').unwrap_or((id, ""));
            let versions = crawl.list(&folder.join("plugins/cache").join(market).join(name));
            let numbers = |path: &PathBuf| -> Vec<u64> {
                path.file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .split(['.', '-'])
                    .map_while(|part| part.parse().ok())
                    .collect()
            };
            if let Some(latest) = versions.into_iter().max_by_key(numbers) {
                crawl.plugin(Plugin { name: name.into(), folder: latest, data: None }, plugin["enabled"] != false);
            }
        }
    }
    switch_off_skills(crawl);
}

fn project(crawl: &mut Crawl, top: &Path) {
    assets(crawl, &top.join(".codex"));
    crawl.skills(top, &[".agents/skills"]);
    crawl.rules(top, &["AGENTS.md", "AGENTS.override.md"]);
    switch_off_skills(crawl);
}

/// Only the user's file counts, and in it the last entry that names a skill or its file.
fn switch_off_skills(crawl: &mut Crawl) {
    let is_own_skill = |card: &Card| card.id.kind == Kind::Skill && card.clients.contains(&Client::Codex);
    if !crawl.assets.iter().any(|asset| is_own_skill(&asset.card)) {
        return;
    }
    let mut entries = Vec::new();
    for folder in folders(crawl.machine) {
        let config = crawl.config(folder.join("config.toml"));
        for entry in config["skills"]["config"].as_array().into_iter().flatten() {
            let file = entry["path"].as_str().map(|path| crawl.shown(&folder.join(crawl.machine.expand(path))));
            entries.push((entry["name"].as_str().map(str::to_owned), file, entry["enabled"] == false));
        }
    }
    for card in crawl.assets.iter_mut().map(|asset| &mut asset.card).filter(|card| is_own_skill(card)) {
        let last = entries.iter().rfind(|(name, file, _)| name.as_ref() == Some(&card.id.name) || *file == card.path);
        if last.is_some_and(|(.., is_off)| *is_off) {
            card.status = Some(Status::Off);
        }
    }
}

fn assets(crawl: &mut Crawl, folder: &Path) -> Config {
    let config = crawl.config(folder.join("config.toml"));
    crawl.servers(&config, &config["mcp_servers"], |_, _, _| {});
    crawl.skills(folder, &["skills"]);
    crawl.documents(Kind::Agent, folder, &["agents"]);
    config
}
