//! The assets that are files of prose: skills, subagents, commands and rules.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Asset, Crawl};
use crate::catalog::front_matter::Document;
use crate::catalog::{bootstrap, content};
use crate::ids::Kind;
use crate::store::file;
use crate::text;

/// Deep enough for grouped commands and skills, and an end to folders that link to themselves.
const DEEPEST: usize = 4;

/// Front matter that says how or when to use an asset. The rest may hold anything, hooks' secrets included.
const USAGE: &[&str] = &[
    "when_to_use",
    "argument-hint",
    "allowed-tools",
    "tools",
    "model",
    "mode",
    "globs",
    "paths",
    "applyto",
    "alwaysapply",
    "trigger",
];

const ENDINGS: &[&str] = &[".agent.md", ".prompt.md", ".instructions.md", ".chatmode.md", ".md", ".mdc", ".toml"];

impl Crawl<'_> {
    /// The skills in each of `folders` below `base`.
    pub fn skills(&mut self, base: &Path, folders: &[&str]) {
        for folder in folders.iter().map(|folder| base.join(folder)) {
            self.once(Kind::Skill, &folder, |crawl| {
                for entry in &crawl.list(&folder) {
                    crawl.skill(entry, 1);
                }
            });
        }
    }

    fn skill(&mut self, folder: &Path, depth: usize) {
        let path = folder.join("SKILL.md");
        if self.inputs.contains_key(&path) || path.exists() {
            return self.document(Kind::Skill, &path, &file_name(folder));
        }
        if folder.is_file() || depth == DEEPEST {
            return;
        }
        let before = (self.assets.len(), self.problems.len());
        for entry in self.list(folder) {
            if file_name(&entry).eq_ignore_ascii_case("SKILL.md") && entry.exists() {
                return self.document(Kind::Skill, &entry, &file_name(folder));
            }
            self.skill(&entry, depth + 1);
        }
        if depth == 1 && before == (self.assets.len(), self.problems.len()) {
            self.fault(&path, 1, "the skill's folder has no such file");
        }
    }

    /// The files in each of `folders` below `base`. One in a subfolder is named `subfolder:file`.
    pub fn documents(&mut self, kind: Kind, base: &Path, folders: &[&str]) {
        for folder in folders.iter().map(|folder| base.join(folder)) {
            self.once(kind, &folder, |crawl| crawl.documents_below(kind, &folder, ""));
        }
    }

    fn documents_below(&mut self, kind: Kind, folder: &Path, group: &str) {
        for path in self.list(folder) {
            let name = file_name(&path);
            if !path.is_dir() {
                let ending = ENDINGS.iter().find(|ending| name.to_ascii_lowercase().ends_with(*ending));
                if let Some(ending) = ending {
                    self.document(kind, &path, &format!("{group}{}", &name[..name.len() - ending.len()]));
                }
            } else if group.matches(':').count() < DEEPEST && !["skills", "workflows", "hooks"].contains(&name.as_str())
            {
                self.documents_below(kind, &path, &format!("{group}{name}:"));
            }
        }
    }

    /// Single files of standing instructions, each named by its file.
    pub fn rules(&mut self, base: &Path, files: &[&str]) {
        for path in files.iter().map(|file| base.join(file)).filter(|path| !path.is_dir()) {
            let name = file_name(&path);
            self.once(Kind::Rule, &path, |crawl| {
                crawl.document(Kind::Rule, &path, name.trim_start_matches('.').trim_end_matches(".md"))
            });
        }
    }

    pub(super) fn document(&mut self, kind: Kind, path: &Path, name: &str) {
        if path.extension().is_some_and(|ending| ending == "toml") {
            let config = self.config(path);
            if !config.value.is_null() {
                self.defined_inline(kind, config["name"].as_str().unwrap_or(name), &config.value, path);
            }
            return;
        }
        let Some(mut text) = self.text(path, file::DOCUMENT) else { return };
        // The gateway's own block is no asset, and nor is a file that is there only for it.
        if let Ok(Some(block)) = bootstrap::marked(&text) {
            text.replace_range(block, "");
            if Document::parse(&text).is_ok_and(|rest| rest.body.trim().is_empty()) {
                return;
            }
        }
        let document = match Document::parse(&text) {
            // Clients leave empty instruction files about.
            _ if text.trim().is_empty() && kind == Kind::Rule => return,
            _ if text.trim().is_empty() => return self.fault(path, 1, "the file is empty"),
            Ok(document) => document,
            Err((line, cause)) => return self.fault(path, line, cause),
        };
        let own_name = document.text("name").filter(|_| matches!(kind, Kind::Skill | Kind::Agent));
        let mut card = self.card(kind, own_name.as_deref().unwrap_or(name), &document.description(), path);
        for (key, value) in USAGE.iter().filter_map(|key| Some((key, document.text(key)?))) {
            card.body += &format!("{key}: {}\n", text::line(&value, usize::MAX));
        }
        let headings: Vec<_> = content::sections(document.body).into_iter().map(|section| section.title).collect();
        if headings.len() > 1 {
            card.body += &format!("Sections: {}\n", headings[..headings.len().min(60)].join("; "));
        }
        card.tags = document.list("tags");
        card.path = Some(self.shown(path));
        card.tokens = Some(text::tokens(document.body.trim().replace('\r', "").len()));
        self.assets.push(Asset::new(card, &format!("{}\n{}", document.description(), document.body.trim())));
    }

    /// A subagent or command that is an entry of a configuration file. That file may hold secrets, so `load` never
    /// opens it, and the card carries the prompt.
    pub fn defined_inline(&mut self, kind: Kind, name: &str, entry: &Value, source: &Path) {
        let Some(prompt) = ["prompt", "template", "developer_instructions"].iter().find_map(|key| entry[key].as_str())
        else {
            return;
        };
        let description = entry["description"].as_str().or(prompt.trim().lines().next()).unwrap_or_default();
        let mut card = self.card(kind, name, description, source);
        card.body = prompt.replace('\r', "");
        card.tokens = Some(text::tokens(card.body.len()));
        self.assets.push(Asset::new(card, prompt));
    }
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().map(PathBuf::from).unwrap_or_default().to_string_lossy().into()
}
