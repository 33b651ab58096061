use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Result, refuse};
use crate::history::projects::path;
use crate::history::sync::git;
use crate::operations::{Context, Effect, Operation, Said};
use crate::setup::git_hooks::{self, HOOKS};
use crate::setup::{Ledger, Program};
use crate::text;

/// Have this repository's git hooks sync the gateway after each commit, or stop that. Hooks that are there still run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitHooks {
    /// False removes exactly what was added.
    install: bool,
}

impl Operation for GitHooks {
    const NAME: &str = "git_hooks";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["git-hooks install", "git-hooks uninstall"];
    const IMPLIED: &[(&str, &str, bool)] =
        &[("git-hooks install", "install", true), ("git-hooks uninstall", "install", false)];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let Some(folder) = git(&cx.caller.cwd, &["rev-parse", "--git-path", "hooks"], "") else {
            refuse!("{} is in no git repository, or git is not installed.", cx.caller.cwd.display());
        };
        let folder = PathBuf::from(path::join(&path::of(&cx.caller.cwd), folder.trim_end()));
        let verb = if self.install { "install" } else { "uninstall" };
        let shown = cx.machine.tilde(&folder);
        cx.confirm(format!("Change the git hooks in {shown}?"), format!("acg git-hooks {verb}"))?;
        let (mut ledger, lock) = Ledger::open(cx.home)?;
        if self.install {
            ledger.git_hooks.insert(folder.clone());
            ledger.write(cx.home, &lock)?;
            git_hooks::install(&folder, &Program::this(cx.home, &cx.machine)?)?;
        } else {
            git_hooks::uninstall(&folder)?;
            ledger.git_hooks.remove(&folder);
            ledger.write(cx.home, &lock)?;
        }
        Ok(Said {
            text: format!(
                "{} in {shown} {} sync the gateway.",
                text::list(HOOKS),
                if self.install { "now" } else { "no longer" }
            ),
        })
    }
}
