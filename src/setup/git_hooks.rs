//! The git hooks that sync after a commit.

use std::fs;
use std::path::Path;

use super::Program;
use crate::error::{At, Result, refuse};
use crate::store::file;

pub const HOOKS: &[&str] = &["post-commit", "post-merge", "post-rewrite"];
/// Ends each line that is ours.
const MARK: &str = " # added by acg";
/// Where a hook that is no shell script is kept, and called.
const KEPT: &str = "before-acg";
const SHEBANG: &str = "#!/bin/sh\n";

pub fn install(folder: &Path, program: &Program) -> Result<()> {
    // In the background and silent, so that it can neither slow a commit nor fail it.
    let line = format!("({} </dev/null >/dev/null 2>&1 &){MARK}\n", program.line(&["sync"]));
    uninstall(folder)?;
    HOOKS.iter().try_for_each(|hook| add(&folder.join(hook), &line))
}

pub fn uninstall(folder: &Path) -> Result<()> {
    HOOKS.iter().try_for_each(|hook| remove(&folder.join(hook)))
}

/// A shell script gains a line, since hook managers go by its name and its folder.
/// Anything else is called by a new one.
fn add(path: &Path, line: &str) -> Result<()> {
    let script = fs::read_to_string(path).ok().filter(|_| !path.is_symlink() && is_executable(path));
    let is_shell = |first: &str| {
        first.starts_with("#!") && first.split(['/', ' ']).any(|word| ["sh", "bash", "zsh", "dash"].contains(&word))
    };
    if let Some((first, rest)) =
        script.as_ref().and_then(|script| script.split_once('\n')).filter(|(first, _)| is_shell(first))
    {
        return file::write(path, format!("{first}\n{line}{rest}"));
    }
    let mut chain = String::new();
    if path.symlink_metadata().is_ok() {
        let kept = path.with_extension(KEPT);
        if kept.symlink_metadata().is_ok() {
            refuse!("{} is in the way. Move it, or put it back.", kept.display());
        }
        fs::rename(path, kept).at(path)?;
        chain = format!("[ ! -x \"$0.{KEPT}\" ] || exec \"$0.{KEPT}\" \"$@\"{MARK}\n");
    }
    file::write(path, format!("{SHEBANG}{line}{chain}"))?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).at(path)?;
    Ok(())
}

fn remove(path: &Path) -> Result<()> {
    let Some(script) = fs::read_to_string(path).ok().filter(|script| script.contains(MARK)) else { return Ok(()) };
    let kept = path.with_extension(KEPT);
    let rest: String = script.split_inclusive('\n').filter(|line| !line.trim_end().ends_with(MARK)).collect();
    match (rest == SHEBANG, kept.symlink_metadata().is_ok()) {
        (true, true) => fs::rename(&kept, path).at(path),
        (true, false) => file::remove(path),
        (false, true) => {
            refuse!("{} has been edited, and also calls {}. Merge them by hand.", path.display(), kept.display())
        }
        (false, false) => file::write(path, rest),
    }
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|it| std::os::unix::fs::PermissionsExt::mode(&it.permissions()) & 0o100 != 0);
    #[cfg(not(unix))]
    path.is_file()
}
