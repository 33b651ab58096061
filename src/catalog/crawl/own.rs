//! The assets that the gateway's own files define: nominated folders and documents, latent servers, and recipes.

use std::path::Path;

use super::{Asset, Crawl, documents};
use crate::catalog::front_matter::Document;
use crate::catalog::recipes::Recipes;
use crate::catalog::{Card, Manifest, Status, content};
use crate::error::{Error, Result};
use crate::ids::Kind;
use crate::store::{Home, file};

/// A root with more documents than this is a folder to browse, not a set of references.
const MOST_DOCUMENTS: usize = 20_000;
const DOCUMENT_ENDINGS: &[&str] = &["md", "markdown", "mdx", "rst", "txt", "adoc"];

impl Crawl<'_> {
    pub fn own_files(&mut self, home: &Home, roots: &[String]) {
        self.note(&home.settings());
        for root in roots {
            self.root(&self.machine.expand(root));
        }
        if let Some(manifest) = self.authored(&home.manifest(), Manifest::read) {
            for (name, server) in manifest.latent() {
                let first = self.assets.len();
                self.server(name, server, Path::new("servers.yaml"));
                for asset in self.assets[first..].iter_mut() {
                    asset.card.status = Some(Status::Latent);
                }
            }
        }
        for (name, recipe) in self.authored(&home.recipes(), Recipes::read).unwrap_or_default().recipes {
            // Its members are not on its card, since a profile may deny some.
            let description = recipe.description.unwrap_or_else(|| "A bundle of cards".into());
            self.assets.push(Asset::new(self.card(Kind::Recipe, &name, &description, Path::new("recipes.yaml")), ""));
        }
    }

    fn authored<T>(&mut self, path: &Path, read: impl Fn(&Path) -> Result<T>) -> Option<T> {
        self.note(path);
        let cause = match read(path) {
            Ok(parsed) => return Some(parsed),
            Err(Error::Malformed { cause, .. }) => cause,
            Err(other) => other.to_string(),
        };
        let line = cause.split(" at line ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok());
        self.fault(Path::new(&documents::file_name(path)), line.unwrap_or(1), cause);
        None
    }

    fn root(&mut self, root: &Path) {
        if !self.note(root) {
            return self.fault(
                root,
                1,
                "this root is missing; remove it from `roots` in settings.yaml if it is gone for good",
            );
        }
        if !root.is_dir() {
            return self.document(Kind::Doc, root, &root.file_stem().unwrap_or_default().to_string_lossy());
        }
        let name = documents::file_name(root);
        let readme = self
            .text(&root.join("README.md"), file::DOCUMENT)
            .and_then(|text| Some(Document::parse(&text).ok()?.description()));
        let card =
            self.card(Kind::Folder, &name, &readme.unwrap_or_else(|| format!("The folder {}", self.shown(root))), root);
        let card = Card { path: Some(self.shown(root)), ..card };
        self.assets.push(Asset::new(card, &self.shown(root)));

        let first = self.assets.len();
        for entry in content::walk(root) {
            let path = entry.path();
            let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
            if self.assets.len() - first == MOST_DOCUMENTS {
                return self.fault(root, 1, format!("only its first {MOST_DOCUMENTS} documents get cards"));
            } else if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                self.note(path);
            } else if entry.file_name() == "SKILL.md" {
                self.document(Kind::Skill, path, &documents::file_name(path.parent().unwrap_or(root)));
            } else if DOCUMENT_ENDINGS.contains(&ending.as_str())
                && entry.metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
            {
                let inside = path.strip_prefix(root).unwrap_or(path).with_extension("");
                self.document(Kind::Doc, path, &format!("{name}/{}", self.machine.tilde(&inside)));
            }
        }
    }
}
