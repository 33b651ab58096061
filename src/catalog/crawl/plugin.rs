//! Plugins and extensions: a manifest, and the assets that come with it.

use std::path::Path;

use super::{Asset, Crawl, documents};
use crate::catalog::Status;
use crate::catalog::server::Plugin;
use crate::ids::Kind;

const MANIFESTS: &[&str] = &[
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    "gemini-extension.json",
    "plugin.json",
    ".github/plugin/plugin.json",
];

impl Crawl<'_> {
    /// The plugin in `folder`. What it brings is named `plugin:asset`, and is left out while the plugin is off.
    pub fn plugin(&mut self, plugin: Plugin, is_on: bool) {
        let Plugin { name, folder, .. } = &plugin;
        if !self.note(folder) {
            return self.fault(folder, 1, format!("plugin `{name}` is installed, but its folder is missing"));
        }
        let manifest = MANIFESTS.iter().map(|file| folder.join(file)).find(|path| self.note(path));
        let manifest = self.config(manifest.unwrap_or(folder.join(MANIFESTS[0])));
        let name = manifest["name"].as_str().unwrap_or(name);
        let mut card = self.card(Kind::Plugin, name, manifest["description"].as_str().unwrap_or("A plugin"), folder);
        card.tags = crate::catalog::server::strings(&manifest["keywords"]);
        card.status = (!is_on).then_some(Status::Off);
        card.body = manifest["version"].as_str().map(|version| format!("Version {version}\n")).unwrap_or_default();
        let description = card.description.clone();
        self.assets.push(Asset::new(card, &description));
        if !is_on {
            return;
        }

        self.plugin = Some(Plugin { name: name.into(), ..plugin.clone() });
        // A manifest may name further folders, inside the plugin.
        let folders = |usual: &'static str| {
            let named = crate::catalog::server::strings(&manifest[usual])
                .into_iter()
                .filter(|path| !path.contains("..") && !path.starts_with('/'));
            named.map(|path| path.trim_start_matches("./").trim_end_matches('/').to_owned()).chain([usual.to_owned()])
        };
        for skills in folders("skills") {
            self.skills(folder, &[&skills]);
        }
        for agents in folders("agents") {
            self.documents(Kind::Agent, folder, &[&agents]);
        }
        for commands in folders("commands") {
            self.documents(Kind::Command, folder, &[&commands]);
        }
        if manifest["mcpServers"].is_object() {
            self.servers(&manifest, &manifest["mcpServers"], |_, _, _| {});
        } else {
            self.mcp_json(
                &folder.join(
                    manifest["mcpServers"]
                        .as_str()
                        .filter(|path| !path.contains(".."))
                        .unwrap_or(".mcp.json")
                        .trim_start_matches("./"),
                ),
                |_| false,
            );
        }
        self.plugin = None;
    }

    /// Each folder in `parent` as a plugin.
    pub fn plugins(&mut self, parent: &Path) {
        for folder in self.list(parent).into_iter().filter(|folder| folder.is_dir()) {
            self.plugin(Plugin { name: documents::file_name(&folder), folder, data: None }, true);
        }
    }

    /// Plugins that are one script each, of which nothing can be read but the name.
    pub fn script_plugins(&mut self, parent: &Path) {
        for script in self
            .list(parent)
            .iter()
            .filter(|path| path.extension().is_some_and(|ending| ending == "js" || ending == "ts"))
        {
            let name = script.file_stem().unwrap_or_default().to_string_lossy();
            let card = self.card(Kind::Plugin, &name, "A script plugin", script);
            self.assets.push(Asset::new(card, &name));
        }
    }

    /// A `.mcp.json`, whose servers may or may not be wrapped in `mcpServers`.
    pub fn mcp_json(&mut self, path: &Path, is_off: impl Fn(&str) -> bool) {
        self.once(Kind::Server, path, |crawl| {
            let config = crawl.config(path);
            let entries =
                ["mcpServers", "servers"].iter().find_map(|key| config.value.get(key)).unwrap_or(&config.value);
            crawl.servers(&config, entries, |name, _, server| server.is_off |= is_off(name));
            crawl.parked(&config, "mcpServers");
        });
    }
}
