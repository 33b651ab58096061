//! The command line.

mod commands;
mod dialogue;
mod help;
mod init;
mod invocation;
mod manual;
mod own;
mod terminal;
mod uninstall;

use std::env;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgMatches, FromArgMatches};

use super::{hook, mcp};
use crate::downstream::supervisor;
use crate::error::{Error, Result};
use crate::operations::{Caller, Consent, Gateway, Surface};
use crate::setup::{Step, schedule};
use crate::store::Lock;
use dialogue::Dialogue;
use invocation::Invocation;
use own::{Change, Own};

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
    Lock::report_waits(terminal::warn);
    let line: Vec<_> = env::args_os().map(commands::as_text_if_no_flag).collect();
    let matches = match commands::for_line(&line).try_get_matches_from(&line) {
        Ok(matches) => matches,
        // A client takes a hook's status 2 as an order to block the prompt.
        Err(error) if line.get(1).is_some_and(|first| first == "hook") => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    match run(&matches) {
        Ok(falls_short) => ExitCode::from(if falls_short { FELL_SHORT } else { 0 }),
        Err(error) => {
            terminal::complain(&error, matches.get_flag("json"));
            ExitCode::from(if matches.subcommand_name() == Some("hook") { 0 } else { FAILURE })
        }
    }
}

/// Says whether it fell short.
fn run(matches: &ArgMatches) -> Result<bool> {
    let call = &Invocation::new(matches)?;
    let as_json = matches.get_flag("json");
    let Some((entry, arguments)) = commands::chosen(matches)? else {
        let own = Own::from_arg_matches(matches).map_err(|error| Error::Refused(error.to_string()))?;
        return run_own(own, call, Dialogue::new(!matches.get_flag("yes"), as_json));
    };
    let gateway = Gateway::open(call.home.clone())?;
    let answer = call.operate(&gateway, entry, &arguments).inspect_err(|_| gateway.write_log())?;
    if answer.left_work && entry.name != "sync" {
        call.sync_in_background();
    }
    terminal::show(&answer, as_json)?;
    gateway.write_log();
    Ok(answer.falls_short())
}

fn run_own(own: Own, call: &Invocation, mut dialogue: Dialogue) -> Result<bool> {
    let gateway = || Gateway::open(call.home.clone());
    let unattended = || Caller { consent: Consent::None, progress: Arc::new(|_, _, _| {}), ..call.caller.clone() };
    match own {
        Own::Mcp { selftest: false } => {
            return mcp::serve(gateway()?, Caller { surface: Surface::Mcp, ..unattended() }).map(|()| false);
        }
        Own::Serve(serve) => return serve.run(gateway()?, &call.caller, terminal::print).map(|()| false),
        Own::KeyProxy(proxy) => return proxy.run(gateway()?, terminal::print).map(|()| false),
        Own::Hook { occasion } => {
            hook::run(occasion, call.home.clone(), unattended()).then(|| call.sync_in_background());
            return Ok(false);
        }
        Own::Completions { shell } => return terminal::write(manual::completions(shell)).map(|()| false),
        Own::Man => return terminal::write(manual::page()).map(|()| false),
        Own::Mcp { selftest: true } => {
            let passed = call.selftest(&gateway()?)?;
            dialogue.tell("selftest", &passed, format!("Passed: {passed}."))?;
        }
        Own::Init(init) => init.run(call, &mut dialogue)?,
        Own::Uninstall(uninstall) => uninstall.run(call, &mut dialogue)?,
        Own::Schedule { change } => {
            let (home, machine) = (&gateway()?.home, &call.surroundings()?.2);
            let (heading, steps) = match change {
                Change::Install => ("The gateway syncs every hour.", schedule::install(home, machine)?),
                Change::Uninstall => ("No sync is scheduled.", schedule::uninstall(home, machine)?),
            };
            dialogue.steps(heading, &steps, machine)?;
            dialogue.failures(Step::failures(steps.iter(), machine))?;
        }
    }
    dialogue.end()
}
