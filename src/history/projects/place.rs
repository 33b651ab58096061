//! What can be learnt about one working directory, from the disk or else from its path.

use std::path::{Path, PathBuf};

use super::{path, remote};
use crate::history::model::SessionFacts;
use crate::ids::named;
use crate::store::{Machine, Stamp, file};

named! {
    /// How a place's root is known.
    Evidence, "evidence" {
        /// Git's own files were on disk.
        Repository,
        /// The folder was on disk, and in no repository.
        Plain,
        /// The folder was gone, and its path is one that a worktree tool makes.
        Layout,
        /// The folder was gone, and the transcript names a branch.
        Branch,
        Gone,
    }
}

#[derive(Debug, Clone)]
pub struct Place {
    pub cwd: String,
    /// The main checkout of the repository; or else the folder itself.
    pub root: String,
    pub name: String,
    /// What the transcript says the remote was.
    pub recorded_remote: Option<String>,
    /// What git's configuration said.
    pub remote: Option<String>,
    pub evidence: Evidence,
    /// The identity of its git folder on disk.
    pub repository: Option<String>,
}

impl Place {
    /// Where a session ran, with what its transcript adds.
    pub fn of_session(session: &SessionFacts, machine: &Machine) -> Self {
        let place = Self::inspect(session.cwd.as_deref().unwrap_or_default(), machine);

        let evidence =
            if place.evidence == Evidence::Gone && session.has_branch() { Evidence::Branch } else { place.evidence };
        Self { evidence, recorded_remote: session.remote.clone(), ..place }
    }

    pub fn inspect(cwd: &str, machine: &Machine) -> Self {
        let on_disk = Path::new(cwd).is_absolute().then(|| dunce::canonicalize(cwd).ok()).flatten();
        let cwd = path::join("", cwd);
        let place = |root: &str, name: &str, remote, evidence| {
            let root = root.into();
            let name = name.trim_end_matches(".git").into();
            Self { cwd: cwd.clone(), root, name, recorded_remote: None, remote, evidence, repository: None }
        };
        let folder = on_disk.as_deref().unwrap_or(Path::new(&cwd));
        if let Some(common) = checkout(folder, machine).and_then(|checkout| common_folder(&checkout)) {
            let identity = Stamp::identity(&common);
            let (root, remote) = repository(common);
            return Self { repository: identity, ..place(&root, path::last(&root), remote, Evidence::Repository) };
        }
        match (worktree_layout(&cwd), on_disk) {
            (Some((root, name)), _) => place(root, name, None, Evidence::Layout),
            (None, Some(folder)) => place(&path::of(&folder), path::last(&cwd), None, Evidence::Plain),
            (None, None) => place(&cwd, path::last(&cwd), None, Evidence::Gone),
        }
    }
}

/// The top of the working tree that holds `folder`. A repository of dotfiles in the home folder is no project.
pub fn checkout(folder: &Path, machine: &Machine) -> Option<PathBuf> {
    let mut candidates = folder.ancestors().take_while(|folder| folder.is_absolute() && *folder != machine.home);
    candidates.find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

/// The branch that is checked out.
pub fn branch(checkout: &Path) -> Option<String> {
    Some(text(&own_folder(checkout)?.join("HEAD"))?.trim().strip_prefix("ref: refs/heads/")?.into())
}

fn own_folder(checkout: &Path) -> Option<PathBuf> {
    let git = checkout.join(".git");
    if git.is_file() { Some(checkout.join(text(&git)?.strip_prefix("gitdir:")?.trim())) } else { Some(git) }
}

/// The git folder that all worktrees of a repository share.
pub fn common_folder(checkout: &Path) -> Option<PathBuf> {
    let git = own_folder(checkout)?;
    match text(&git.join("commondir")) {
        Some(common) => dunce::canonicalize(git.join(common.trim())).ok(),
        // A pruned worktree still points into `<common>/worktrees/`.
        None if git.parent()?.ends_with("worktrees") && !git.exists() => Some(git.parent()?.parent()?.to_owned()),
        None => Some(dunce::canonicalize(&git).unwrap_or(git)),
    }
}

/// The root and the remote. A clone of a local repository takes that one's.
fn repository(mut common: PathBuf) -> (String, Option<String>) {
    /// Clones can name each other in a ring.
    const MOST_HOPS: usize = 4;
    let root_of = |common: &Path| {
        let is_hidden = common.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        path::of(common.parent().filter(|_| is_hidden).unwrap_or(common))
    };
    for _ in 0..MOST_HOPS {
        let Some(url) = text(&common.join("config")).and_then(|config| origin(&config)) else { break };
        if let Some(remote) = remote::normalise(&url) {
            return (root_of(&common), Some(remote));
        }
        let source = PathBuf::from(path::join(&root_of(&common), url.trim_start_matches("file://")));
        match source.join(".git").exists().then(|| common_folder(&source)).flatten() {
            Some(source) => common = source,
            None => return (root_of(&common), Some(path::of(&source).trim_end_matches(".git").into())),
        }
    }
    (root_of(&common), None)
}

/// The URL of `origin`, or else of the first remote.
fn origin(config: &str) -> Option<String> {
    let mut section = "";
    let mut urls = Vec::new();
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            section = line;
        } else if let Some((key, url)) = line.split_once('=')
            && key.trim().eq_ignore_ascii_case("url")
            && section.starts_with("[remote ")
        {
            urls.push((!section.contains("\"origin\""), url.trim().trim_matches('"')));
        }
    }
    urls.into_iter().min_by_key(|(is_other, _)| *is_other).map(|(_, url)| url.into())
}

fn text(path: &Path) -> Option<String> {
    file::read_text(path).ok()?
}

/// The root, as far as the path gives it, and the name of the repository that a worktree tool made `cwd` for.
fn worktree_layout(cwd: &str) -> Option<(&str, &str)> {
    let parts: Vec<_> = cwd.split('/').collect();
    let upto = |count: usize| &cwd[..parts[..count].iter().map(|part| part.len() + 1).sum::<usize>() - 1];
    (1..parts.len()).find_map(|at| {
        let is_in_home = path::is_homelike(upto(at));
        match parts[at..] {
            [".codex", "worktrees", _, name, ..] => Some((upto(at + 4), name)),
            [".cursor" | ".windsurf", "worktrees", name, _, ..] | ["conductor", "workspaces", name, _, ..] => {
                Some((upto(at + 4), name))
            }
            [".claude", "worktrees", _, ..] | [".worktrees" | ".conductor" | ".trees", _, ..] if !is_in_home => {
                Some((upto(at), parts[at - 1]))
            }
            ["worktrees" | ".worktrees" | ".claude-worktrees" | "wt", name, _, ..] => Some((upto(at + 3), name)),
            [folder, _, ..] => {
                let name = folder.strip_suffix("worktrees")?.trim_end_matches(['-', '.', '_']);
                (!name.is_empty() && !name.starts_with('.')).then(|| (upto(at + 2), name))
            }
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::worktree_layout;

    #[test]
    fn known_layouts_give_the_repository_name() {
        for cwd in [
            "/home/u/api/.worktrees/1/src",
            "/home/u/api/.claude/worktrees/brave-fox",
            "/home/u/.codex/worktrees/9a6a/api",
            "/home/u/.cursor/worktrees/api/x1",
            "/Users/u/conductor/workspaces/api/lisbon",
            "/home/u/worktrees/api/feat/login",
            "/home/u/src/api-worktrees/login",
            "C:/Users/u/src/api.worktrees/login",
        ] {
            assert_eq!(worktree_layout(cwd).map(|(_, name)| name), Some("api"), "{cwd}");
        }
        assert_eq!(worktree_layout("/home/u/src/api/worktrees"), None);
    }
}
