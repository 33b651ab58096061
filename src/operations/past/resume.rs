use std::path::Path;
use std::process::Command;

use schemars::JsonSchema;
use serde::Deserialize;

use super::left_off;
use crate::error::{At, Result, refuse};
use crate::history::archive::Session;
use crate::history::visits;
use crate::operations::{Context, Effect, Operation, Said};
use crate::text;

/// Give the command that reopens a session in its own agent.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    /// A session. Default the latest of this branch and worktree.
    id: Option<String>,
    /// The project whose latest session it is, by its name, folder or remote.
    project: Option<String>,
    /// Run the command. Only at the command line.
    run: bool,
}

impl Operation for Resume {
    const NAME: &str = "resume";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["resume"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let (session, scope) = left_off::named_or_likeliest(cx, self.id.as_deref(), self.project.as_deref())?;
        let session = Session::get(cx.db, &scope, session.family)?.unwrap_or(session);
        let Some(command) = session.resume_command() else {
            refuse!("{0} has no transcript to reopen. `acg handoff {0}` gives a brief to start from.", session.id);
        };
        // An agent looks for a session among those of the folder that it is started in.
        let cwd = scope.projects.cwd(visits::began(cx.db, session.family)?.unwrap_or(session.place));
        let folder = Some(Path::new(cwd)).filter(|folder| folder.is_dir());
        if folder.is_none() {
            cx.note(format!("Its folder, {cwd}, is gone."));
        }
        if !self.run {
            let go =
                folder.filter(|folder| *folder != cx.caller.cwd).map(|_| format!("cd {} && ", text::shell_word(cwd)));
            return Ok(Said { text: go.unwrap_or_default() + &command });
        }
        if !cx.is_command() {
            refuse!("Only the user can run it, with `acg resume {} --run`.", session.id);
        }
        let words = shlex::split(&command).unwrap_or_default();
        let mut agent = Command::new(&words[0]);
        let status =
            agent.args(&words[1..]).current_dir(folder.unwrap_or(&cx.caller.cwd)).status().at(words[0].as_ref())?;
        if !status.success() {
            refuse!("`{command}` ended with {status}.");
        }
        Ok(Said { text: String::new() })
    }
}
