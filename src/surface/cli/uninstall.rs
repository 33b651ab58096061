//! `acg uninstall`.

use serde_json::json;

use super::Invocation;
use super::dialogue::Dialogue;
use super::own::Uninstall;
use crate::catalog::exclusive;
use crate::error::Result;
use crate::operations::{Entry, Gateway};
use crate::settings::Settings;
use crate::setup::{Ledger, Owner, Plan, Step, git_hooks, schedule};
use crate::store::{Home, Machine, database};

impl Uninstall {
    pub fn run(self, call: &Invocation, dialogue: &mut Dialogue) -> Result<()> {
        // Broken settings or a damaged database must not keep anyone from leaving.
        let home = &call.unopened_home()?;
        let machine = &Machine::new(Machine::user_home()?, &Settings::default());
        let shown = machine.tilde(home.root());
        if !home.state().is_dir() || home.is_anothers() {
            return dialogue.tell("data", (), format!("Nothing is installed from {shown}."));
        }
        let parked = database::open(home).and_then(|db| exclusive::servers(&db)).unwrap_or_default();
        let plan = withdrawal(Ledger::read(home)?);
        let has_work = plan.changes_anything() || !plan.ledger.git_hooks.is_empty() || !parked.is_empty();
        dialogue.steps(
            if has_work { "To be taken out:" } else { "Nothing is left to take out." },
            &plan.steps,
            machine,
        )?;
        let hooks = plan.ledger.git_hooks.iter().map(|folder| format!("  git hooks in {}\n", machine.tilde(folder)));
        dialogue.tell("git_hooks", &plan.ledger.git_hooks, hooks.collect::<String>())?;
        let lines = parked.iter().map(|server| format!("  {server} goes back to its clients\n"));
        dialogue.tell("servers", &parked, lines.collect::<String>())?;
        if self.dry_run {
            dialogue.failures(Step::failures(plan.steps.iter(), machine))?;
            return dialogue.tell("dry_run", true, "Nothing was changed.");
        }
        if self.purge {
            dialogue.confirm(&format!("Go ahead, and delete all that the gateway keeps in {shown}?"))?;
        } else if has_work {
            dialogue.confirm("Go ahead?")?;
        }

        let mut failures = Vec::new();
        for server in parked {
            let direct =
                |gateway| call.operate(&gateway, Entry::named("set_proxy"), &json!({ "id": server, "proxy": false }));
            failures.extend(Gateway::open(call.home.clone()).and_then(direct).err().map(|error| error.to_string()));
        }
        failures.extend(take_out(home, machine)?);
        dialogue.failures(failures)?;
        // What could not be taken out is recorded there, for another try.
        if self.purge && !dialogue.has_failed {
            home.purge()?;
            return dialogue.tell("data", (), format!("The gateway's data in {shown} is deleted."));
        }
        dialogue.tell(
            "data",
            &shown,
            format!("Your archive, cards and settings are kept in {shown}. `acg uninstall --purge` deletes them."),
        )
    }
}

fn withdrawal(ledger: Ledger) -> Plan {
    let mut plan = Plan::new(ledger);
    plan.withdraw_all();
    plan
}

/// Gives what went wrong.
fn take_out(home: &Home, machine: &Machine) -> Result<Vec<String>> {
    let (mut ledger, lock) = Ledger::open(home)?;
    let mut failures = Vec::new();
    if ledger.has(Owner::Schedule) {
        failures.extend(schedule::stop(machine).err().map(|error| error.to_string()));
    }
    ledger
        .git_hooks
        .retain(|folder| git_hooks::uninstall(folder).map_err(|error| failures.push(error.to_string())).is_err());
    ledger.is_proactive = false;
    let mut plan = withdrawal(ledger);
    plan.carry_out(home, &lock)?;
    failures.extend(Step::failures(plan.steps.iter(), machine));
    Ok(failures)
}
