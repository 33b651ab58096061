//! What `load` does with a card.

use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::catalog::{Card, Catalog, Entry, Status, activation, content};
use crate::error::{At, Result, refuse};
use crate::ids::{CardId, Kind};
use crate::operations::frame::LARGEST_BUDGET;
use crate::operations::servers::Reacher;
use crate::operations::{Context, Reply};
use crate::text;

pub const USUAL_BUDGET: usize = 16_000;
const FILES_NAMED: usize = 40;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Opening {
    /// One file or subfolder of a skill or folder.
    #[serde(alias = "path", skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Only the part under this heading.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// Where to go on from, as the previous page said.
    pub offset: usize,
    /// The most characters of content to give. Default 16000, at most 32000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<usize>,
}

#[derive(Serialize)]
pub struct Loaded {
    pub id: CardId,
    pub text: String,
    /// Where the rest begins, if there is more.
    pub next_offset: Option<usize>,
    #[serde(skip)]
    pub next: Option<String>,
}

impl Opening {
    pub fn open(mut self, cx: &Context, id: &CardId) -> Result<Loaded> {
        let whole = self.whole(cx, id)?;
        if self.offset > whole.len() {
            refuse!("The offset is past the end, which is at {}.", whole.len());
        }
        let (page, next_offset) =
            text::page(&whole, self.offset, self.budget.unwrap_or(USUAL_BUDGET).clamp(100, LARGEST_BUDGET));
        let next = next_offset.map(|offset| {
            self.offset = offset;
            format!("{} for the other {} characters.", cx.step("load", id, json!(self)), whole.len() - offset)
        });
        Ok(Loaded { id: id.clone(), text: page.into(), next_offset, next })
    }

    /// Redacted before it is cut into pages, so that no secret slips through in halves.
    pub fn whole(&self, cx: &Context, id: &CardId) -> Result<String> {
        let catalog = cx.catalog()?;
        let entry = catalog.require_enabled(id)?;
        let card = catalog.card(&entry, &cx.redactor)?;
        let text = match location(cx, &card, entry.scope.is_empty()) {
            _ if card.status == Some(Status::Missing) => {
                refuse!("The source of {id} has gone: {}.", text::list(&card.sources))
            }
            _ if id.kind == Kind::Server => activate(cx, &catalog, &entry)?,
            _ if let Some(server) = id.server().map(|server| catalog.server(&server)).transpose()?.flatten() => {
                format!("{}\n\n{}\n\n{}", card.description, card.body, activate(cx, &catalog, &server)?)
            }
            Some(path) if !path.exists() => {
                refuse!("{} is not on this machine. The card may be another's.", cx.machine.tilde(&path))
            }
            Some(path) => self.content(&card, &path, &catalog.hidden_in(card.path.as_deref().unwrap_or_default())?)?,
            None if self.file.is_some() => refuse!("{id} has no files."),
            None if id.kind == Kind::Plugin => {
                let prefix = format!("{}:", id.name.split('@').next().unwrap_or_default());
                let parts = catalog.list(None, false)?.into_iter().filter(|part| part.id.name.starts_with(&prefix));
                format!("{}\n{}", card.description, parts.map(|part| format!("{part}\n")).collect::<String>())
            }
            None if card.body.is_empty() => card.description.clone(),
            None => card.body.clone(),
        };
        let text = cx.redactor.redact(&text);
        Ok(match &self.section {
            Some(title) => content::section(&text, title)?.into(),
            None if card.notes.is_empty() || self.file.is_some() => text.into(),
            None => format!("{text}\n\nThe user's notes:\n{}", card.notes),
        })
    }

    /// `hidden` is what a folder must not give, since it belongs to cards that the caller may not use.
    fn content(&self, card: &Card, path: &Path, hidden: &[PathBuf]) -> Result<String> {
        let folder = if card.id.kind == Kind::Skill && !path.is_dir() {
            path.parent()
        } else {
            Some(path).filter(|path| path.is_dir())
        };
        let Some(folder) = folder else {
            if self.file.is_some() {
                refuse!("{} is one file. Ask for a `section` of it.", card.id);
            }
            return content::body(path);
        };
        let root = &dunce::canonicalize(folder).at(folder)?;
        let is_hidden = |file: &Path| hidden.iter().any(|hidden| file.starts_with(root.join(hidden)));
        let listing = |folder: &Path| {
            content::files(root, folder)
                .into_iter()
                .filter(|file| !is_hidden(&root.join(file)))
                .collect::<Vec<_>>()
                .join("\n")
        };
        match self.file.as_deref().map(|file| content::confine(root, file)).transpose()? {
            Some(file) if is_hidden(&file) => Err(content::absent(self.file.as_deref().unwrap_or_default())),
            Some(file) if !file.is_dir() => content::read(&file),
            Some(inner) => Ok(listing(&inner)),
            None if path.is_dir() => Ok(format!("Files, each to be loaded as `file`:\n{}", listing(root))),
            None => {
                let mut files = content::files(root, root);
                files.retain(|file| !file.eq_ignore_ascii_case("SKILL.md"));
                let mut body = content::body(path)?;
                if !files.is_empty() && self.section.is_none() {
                    let more = if files.len() > FILES_NAMED { ", and more in `file` \".\"" } else { "" };
                    let named = text::list(files.iter().take(FILES_NAMED));
                    body += &format!(
                        "\n\nThe skill's files, in {}, each to be loaded as `file`: {named}{more}",
                        folder.display()
                    );
                }
                Ok(body)
            }
        }
    }
}

fn activate(cx: &Context, catalog: &Catalog, server: &Entry) -> Result<String> {
    let reacher = Reacher::new(cx, catalog)?;
    if reacher.is_proxied(&server.id) {
        return Ok(format!(
            "{} is proxied, so it needs no set-up. Use call with tool:{}/NAME.",
            server.id, server.id.name
        ));
    }
    Ok(activation::steps(
        &catalog.card(server, &cx.redactor)?,
        &reacher.definitions(server)?.all,
        cx.caller.client,
        &cx.machine,
    ))
}

/// The file or folder that a card stands for. A hand-written card's relative path starts at the registry.
pub fn location(cx: &Context, card: &Card, is_users: bool) -> Option<PathBuf> {
    let base = cx.project_top().filter(|_| !is_users).map_or(cx.home.registry(), Path::to_owned);
    card.path.as_ref().map(|path| base.join(cx.machine.expand(path.trim_start_matches("./"))))
}

impl fmt::Display for Loaded {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}\n\n{}", self.id, self.text)
    }
}

impl Reply for Loaded {
    fn next(&self) -> Option<&str> {
        self.next.as_deref()
    }
}
