//! The command line.

mod commands;
mod terminal;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::{env, io};

use clap::ArgMatches;

use super::mcp;
use crate::downstream::supervisor;
use crate::error::{At, Error, Result, refuse};
use crate::history::caller::Hint;
use crate::ids::Client;
use crate::operations::{Caller, Consent, Gateway, Surface};
use terminal::Progress;

const FELL_SHORT: u8 = 1;
const FAILURE: u8 = 2;
/// As a shell has it.
const CANNOT_RUN: u8 = 127;

pub fn main() -> ExitCode {
    // Before anything else, since a supervisor lives as long as its server and should stay small.
    if env::args_os().nth(1).is_some_and(|first| first == supervisor::COMMAND) {
        let command: Vec<_> = env::args_os().skip(2).collect();
        return supervisor::run(&command).map(ExitCode::from).unwrap_or_else(|source| {
            terminal::complain(&Error::Io { path: command.first().cloned().unwrap_or_default().into(), source }, false);
            ExitCode::from(CANNOT_RUN)
        });
    }
    let matches = commands::for_line(&env::args_os().collect::<Vec<_>>()).get_matches();
    run(&matches).unwrap_or_else(|error| {
        terminal::complain(&error, matches.get_flag("json"));
        ExitCode::from(FAILURE)
    })
}

fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let home = matches.get_one::<PathBuf>("home").map(|home| std::path::absolute(home).at(home)).transpose()?;
    let gateway = Gateway::open(home)?;
    let progress = Arc::new(Progress::default());
    let mut caller = caller(matches, Arc::clone(&progress));
    let Some((entry, arguments)) = commands::chosen(matches)? else {
        mcp::serve(
            gateway,
            Caller { surface: Surface::Mcp, consent: Consent::None, progress: Arc::new(|_, _, _| {}), ..caller },
        )?;
        return Ok(ExitCode::SUCCESS);
    };
    let mut outcome = gateway.dispatch(&caller, entry, &arguments);
    progress.clear();
    if let Err(Error::NeedsConsent { question, .. }) = &outcome {
        if !terminal::confirm(question) {
            refuse!("Nothing was changed.");
        }
        caller.consent = Consent::To(question.clone());
        outcome = gateway.dispatch(&caller, entry, &arguments);
    }
    let answer = outcome.inspect_err(|_| gateway.write_log())?;
    if answer.left_work {
        // If it cannot be started, the next command takes the next part.
        let _ = sync_in_background(&gateway);
    }
    terminal::show(&answer, matches.get_flag("json"))?;
    gateway.write_log();
    Ok(if answer.falls_short() { FELL_SHORT.into() } else { ExitCode::SUCCESS })
}

fn caller(matches: &ArgMatches, progress: Arc<Progress>) -> Caller {
    // An agent that runs commands is in the environment of its client.
    let (client, session) = match (env::var("CODEX_THREAD_ID").ok(), env::var("CLAUDE_CODE_SESSION_ID").ok()) {
        (Some(thread), _) => (Some(Client::Codex), Hint::Thread(thread)),
        (None, session @ Some(_)) => (Some(Client::ClaudeCode), Hint::Launch { session, previous_call: None }),
        (None, None) => (None, Hint::None),
    };
    Caller {
        surface: Surface::Command,
        // A working directory can be deleted from under a shell. It is then no project.
        cwd: env::current_dir().unwrap_or_else(|_| "/".into()),
        client: matches.get_one::<Client>("client").copied().or(client),
        session,
        profile: matches.get_one("profile").cloned(),
        // In a script there is nobody to ask, and the command is the user's word.
        consent: if matches.get_flag("yes") || !terminal::can_ask() { Consent::Blanket } else { Consent::None },
        progress: Arc::new(move |work, done, total| progress.show(work, done, total)),
        browse: terminal::browse,
    }
}

/// Leaves a plain `acg sync` running, so that the first search need not wait for all of history.
fn sync_in_background(gateway: &Gateway) -> io::Result<()> {
    let mut sync = Command::new(env::current_exe()?);
    sync.arg("sync")
        .arg("--home")
        .arg(gateway.home.root())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut sync, 0);
    sync.spawn().map(drop)
}
