//! What was typed besides the command, and running operations on its behalf.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use clap::ArgMatches;
use serde_json::Value;

use super::terminal::{self, Progress};
use crate::downstream::selftest::{self, Passed};
use crate::error::{At, Error, Result, refuse};
use crate::history::caller::Hint;
use crate::ids::Client;
use crate::operations::{Answer, Caller, Consent, Entry, Gateway, Surface};
use crate::settings::Settings;
use crate::setup::Program;
use crate::store::{Home, Machine};

pub struct Invocation {
    pub home: Option<PathBuf>,
    pub caller: Caller,
    progress: Arc<Progress>,
}

impl Invocation {
    pub fn new(matches: &ArgMatches) -> Result<Self> {
        let home = matches.get_one::<PathBuf>("home").map(|home| std::path::absolute(home).at(home)).transpose()?;
        let progress = Arc::new(Progress::default());
        Ok(Self { home, caller: caller(matches, Arc::clone(&progress)), progress })
    }

    pub fn unopened_home(&self) -> Result<Home> {
        Ok(Home::at(self.home.clone().unwrap_or(Home::usual(&Machine::user_home()?))))
    }

    /// Without creating anything.
    pub fn surroundings(&self) -> Result<(Home, Settings, Machine)> {
        let home = self.unopened_home()?;
        let settings = Settings::read(&home.settings())?;
        let machine = Machine::new(Machine::user_home()?, &settings);
        Ok((home, settings, machine))
    }

    /// Asks the user, if the operation needs their word.
    pub fn operate(&self, gateway: &Gateway, entry: &Entry, arguments: &Value) -> Result<Answer> {
        let outcome = gateway.dispatch(&self.caller, entry, arguments);
        self.progress.clear();
        match outcome {
            Err(Error::NeedsConsent { command, .. }) if !terminal::can_ask() => refuse!(
                "This needs the user's word. They can run `{command}`, with `--yes` where there is no terminal."
            ),
            Err(Error::NeedsConsent { question, .. }) if terminal::confirm(&question) => {
                gateway.dispatch(&Caller { consent: Consent::To(question), ..self.caller.clone() }, entry, arguments)
            }
            Err(Error::NeedsConsent { .. }) => refuse!("Nothing was changed."),
            outcome => outcome,
        }
    }

    pub fn selftest(&self, gateway: &Gateway) -> Result<Passed> {
        let (home, _, machine) = self.surroundings()?;
        gateway.pool.block_on(selftest::round_trip(&Program::this(&home, &machine)?.words(&["mcp"])))?
    }

    /// Leaves a plain `acg sync` running. If it cannot be started, the next command takes the next part.
    pub fn sync_in_background(&self) {
        let Ok(mut sync) = env::current_exe().map(Command::new) else { return };
        sync.arg("sync").envs(self.home.iter().map(|home| ("ACG_HOME", home)));
        sync.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut sync, 0);
        let _ = sync.spawn();
    }
}

/// Agents set one of these for the commands that they run.
const AGENT_MARKS: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CLINE_ACTIVE",
    "COPILOT_AGENT",
    "COPILOT_CLI",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCODE",
];

fn caller(matches: &ArgMatches, progress: Arc<Progress>) -> Caller {
    // An agent that runs commands is in the environment of its client.
    let (client, session) = match (env::var("CODEX_THREAD_ID").ok(), env::var("CLAUDE_CODE_SESSION_ID").ok()) {
        (Some(thread), _) => (Some(Client::Codex), Hint::Thread(thread)),
        (None, session @ Some(_)) => (Some(Client::ClaudeCode), Hint::Launch { session, previous_call: None }),
        (None, None) => (None, Hint::None),
    };
    // In a script there is nobody to ask, and the command is the user's word. An agent's command is not.
    let is_script = !terminal::can_ask() && client.is_none() && AGENT_MARKS.iter().all(|it| env::var_os(it).is_none());
    Caller {
        surface: Surface::Command,
        // A working directory can be deleted from under a shell. It is then no project.
        cwd: env::current_dir().unwrap_or_else(|_| "/".into()),
        client: matches.get_one::<Client>("client").copied().or(client),
        session,
        profile: matches.get_one("profile").cloned(),
        principal: None,
        relay: None,
        consent: if matches.get_flag("yes") || is_script { Consent::Blanket } else { Consent::None },
        progress: Arc::new(move |work, done, total| progress.show(work, done, total)),
        browse: terminal::browse,
        warn: terminal::warn,
    }
}
