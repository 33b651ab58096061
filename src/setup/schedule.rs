//! An hourly `acg sync` by the system's own scheduler, which saves transcripts before their clients delete them.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::edit::Slot;
use super::ledger::{Addition, Owner};
use super::{Ledger, Plan, Program, Step};
use crate::error::{Result, refuse};
use crate::store::{Home, Lock, Machine};
use crate::text;

const TIMER: &str = "acg-refresh.timer";
const AGENT: &str = "acg.refresh";

/// Leaves nothing behind if the scheduler will not have it.
pub fn install(home: &Home, machine: &Machine) -> Result<Vec<Step>> {
    let program = Program::this(home, machine)?;
    let (ledger, lock) = Ledger::open(home)?;
    let mut plan = Plan::new(ledger);
    for (file, text) in units(machine, &program) {
        let unit =
            Addition { owner: Owner::Schedule, label: "timer".into(), file, slot: Slot::Whole, value: text.into() };
        plan.want(&unit, |_| None);
    }
    plan.carry_out(home, &lock)?;
    if let Err(error) = start(machine) {
        withdraw(plan.ledger, home, &lock)?;
        refuse!(
            "{error} Nothing was installed. With cron, the line is: @hourly {}",
            program.line(&["sync"]).replace('%', "\\%")
        );
    }
    Ok(plan.steps)
}

pub fn uninstall(home: &Home, machine: &Machine) -> Result<Vec<Step>> {
    let (ledger, lock) = Ledger::open(home)?;
    let stopped = if ledger.has(Owner::Schedule) { stop(machine) } else { Ok(()) };
    let steps = withdraw(ledger, home, &lock)?;
    stopped.map(|()| steps)
}

fn withdraw(ledger: Ledger, home: &Home, lock: &Lock) -> Result<Vec<Step>> {
    let mut plan = Plan::new(ledger);
    plan.withdraw(|addition| addition.owner == Owner::Schedule);
    plan.carry_out(home, lock)?;
    Ok(plan.steps)
}

/// The files in `ops/`, with this program in the place of `acg`.
fn units(machine: &Machine, program: &Program) -> Vec<(PathBuf, String)> {
    let words = program.words(&["sync"]);
    match machine.os {
        "macos" => {
            let escaped = |word: &String| word.replace('&', "&amp;").replace('<', "&lt;");
            let strings: String = words.iter().map(|word| format!("<string>{}</string>", escaped(word))).collect();
            let plist = include_str!("../../ops/launchd/acg.refresh.plist");
            vec![(agent(machine), plist.replace("<string>acg</string><string>sync</string>", &strings))]
        }
        // Task Scheduler keeps the task itself. This file is what it runs.
        "windows" => vec![(script(machine), format!("@{}\r\n", program.line(&["sync"]).replace('%', "%%")))],
        _ => {
            let quoted = |word: &String| serde_json::json!(word.replace('%', "%%")).to_string();
            let arguments = words[1..].iter().map(|word| quoted(&word.replace('$', "$$")));
            let line = [quoted(&words[0])].into_iter().chain(arguments).collect::<Vec<_>>().join(" ");
            let folder = machine.app_folders().remove(0).join("systemd/user");
            let service =
                include_str!("../../ops/systemd/acg-refresh.service").replace("=acg sync", &format!("={line}"));
            let timer = include_str!("../../ops/systemd/acg-refresh.timer").into();
            vec![(folder.join("acg-refresh.service"), service), (folder.join(TIMER), timer)]
        }
    }
}

fn agent(machine: &Machine) -> PathBuf {
    machine.home.join(format!("Library/LaunchAgents/{AGENT}.plist"))
}

fn script(machine: &Machine) -> PathBuf {
    machine.home.join("AppData/Local/acg/refresh.cmd")
}

/// Tells the scheduler of the files, once they are written.
fn start(machine: &Machine) -> Result<()> {
    match machine.os {
        "macos" => run("launchctl", &["load", "-w", &agent(machine).to_string_lossy()]),
        "windows" => {
            let task = format!("\"{}\"", script(machine).display());
            run("schtasks", &["/Create", "/F", "/SC", "HOURLY", "/TN", AGENT, "/TR", &task])
        }
        _ => run("systemctl", &["--user", "daemon-reload"])
            .and_then(|_| run("systemctl", &["--user", "enable", "--now", TIMER])),
    }
}

/// Before the files are removed.
pub fn stop(machine: &Machine) -> Result<()> {
    match machine.os {
        "macos" => run("launchctl", &["unload", &agent(machine).to_string_lossy()]),
        "windows" => run("schtasks", &["/Delete", "/F", "/TN", AGENT]),
        _ => run("systemctl", &["--user", "disable", "--now", TIMER]),
    }
}

fn run(program: &str, arguments: &[&str]) -> Result<()> {
    let cause = match Command::new(program).args(arguments).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => text::line(&String::from_utf8_lossy(&output.stderr), 300),
        Err(error) => error.to_string(),
    };
    refuse!("`{program} {}` failed: {cause}.", arguments.join(" "))
}
