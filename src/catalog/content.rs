//! What `load` gives for a card that stands for a file or a folder.

use std::fs;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::front_matter::Document;
use crate::error::{At, Error, Result, refuse};
use crate::store::file;
use crate::{ids, text};

/// Past this, a listing is no use to anyone, and a subfolder should be asked for.
const MOST_LISTED: usize = 5000;

pub struct Section {
    pub title: String,
    /// From its heading to the next of the same level or above.
    range: Range<usize>,
    level: usize,
}

pub fn sections(markdown: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut in_heading = false;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                while let Some(closed) = open.pop_if(|at| sections[*at].level >= level as usize) {
                    sections[closed].range.end = range.start;
                }
                open.push(sections.len());
                sections.push(Section {
                    title: String::new(),
                    range: range.start..markdown.len(),
                    level: level as usize,
                });
                in_heading = true;
            }
            Event::End(TagEnd::Heading(_)) => in_heading = false,
            Event::Text(words) | Event::Code(words) if in_heading => {
                if let Some(section) = sections.last_mut() {
                    section.title += &words;
                }
            }
            _ => {}
        }
    }
    sections
}

/// The section called `title`, or else the first whose heading holds it.
pub fn section<'m>(markdown: &'m str, title: &str) -> Result<&'m str> {
    let sections = sections(markdown);
    let wanted = title.trim_start_matches(['#', ' ']).trim().to_lowercase();
    let exact = sections.iter().find(|section| section.title.to_lowercase() == wanted);
    match exact.or_else(|| sections.iter().find(|section| section.title.to_lowercase().contains(&wanted))) {
        Some(section) => Ok(markdown[section.range.clone()].trim_end()),
        None => refuse!(
            "There is no section `{title}`. Nearest: {}.",
            text::list(ids::nearest(title, sections.into_iter().map(|it| it.title)))
        ),
    }
}

/// A file's text, without front matter if it is Markdown that has some.
pub fn body(path: &Path) -> Result<String> {
    let text = read(path)?;
    Ok(Document::parse(&text).map_or(&*text, |document| document.body).trim().into())
}

pub fn read(path: &Path) -> Result<String> {
    let length = fs::metadata(path).at(path)?.len();
    if length > file::DOCUMENT {
        refuse!("{} is larger than the {} MiB that load reads.", path.display(), file::DOCUMENT >> 20);
    }
    let text = file::read_text(path)?.unwrap_or_default();
    if text.contains('\0') {
        refuse!("{} is not text ({length} bytes).", path.display());
    }
    Ok(text.replace("\r\n", "\n"))
}

/// The real path of `relative` inside `root`. Links are followed only while they stay inside.
pub fn confine(root: &Path, relative: &str) -> Result<PathBuf> {
    let root = dunce::canonicalize(root).at(root)?;
    // Whether something exists outside is not given away either.
    let inside = dunce::canonicalize(root.join(relative)).ok().filter(|path| path.starts_with(&root));
    let is_hidden = |part: Component| part.as_os_str().as_encoded_bytes().starts_with(b".");
    match inside {
        Some(path) if path.strip_prefix(&root).is_ok_and(|rest| rest.components().any(is_hidden)) => {
            refuse!("`{relative}` is a hidden file. Those hold keys and settings, and are never loaded.")
        }
        Some(path) if walk_towards(&root, Some(path.clone())).all(|entry| entry.path() != path) => {
            refuse!("`{relative}` is ignored by git, so it is never loaded.")
        }
        Some(path) => Ok(path),
        None => Err(absent(relative)),
    }
}

pub fn absent(relative: &str) -> Error {
    Error::Refused(format!(
        "There is no `{relative}` inside this card's folder. Load the card without `file` for a listing."
    ))
}

/// Everything below `root` that is neither hidden nor ignored by git, in order. Links are not followed.
pub fn walk(root: &Path) -> impl Iterator<Item = ignore::DirEntry> {
    walk_towards(root, None)
}

/// With a `goal`, only the way to it and what is below it.
fn walk_towards(root: &Path, goal: Option<PathBuf>) -> impl Iterator<Item = ignore::DirEntry> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.parents(false).git_global(false).require_git(false).sort_by_file_name(Ord::cmp);
    let is_on_the_way =
        move |path: &Path| goal.as_ref().is_none_or(|goal| goal.starts_with(path) || path.starts_with(goal));
    walk.filter_entry(move |entry| entry.file_name() != "node_modules" && is_on_the_way(entry.path())).build().flatten()
}

/// The files below `folder`, from `root`.
pub fn files(root: &Path, folder: &Path) -> Vec<String> {
    let files = walk_towards(root, Some(folder.into()))
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .take(MOST_LISTED);
    let relative = |entry: ignore::DirEntry| {
        let path = entry.path().strip_prefix(root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
        (!entry.path_is_symlink() || confine(root, &path).is_ok_and(|target| target.is_file())).then_some(path)
    };
    files.filter_map(relative).collect()
}
