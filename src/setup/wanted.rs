//! What each client on this machine should have: the server, the instructions and the hooks.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::edit::Slot;
use super::ledger::{Addition, Ledger, Owner};
use super::plan::Action;
use super::{Plan, Program, codex_trust, hook_entry};
use crate::catalog::{HookStyle, Instructions, LAYOUTS, Layout, activation, bootstrap};
use crate::error::Result;
use crate::ids::{Client, Occasion};
use crate::store::{Home, Machine};

const NAME: &str = "acg";
const VERSION: &str = "file version";

/// One folder of one client. A person may keep several, such as one for work.
struct Installation {
    client: Client,
    folder: PathBuf,
    layout: &'static Layout,
}

impl Installation {
    /// A client that has never run has no folder yet, and is known by its program.
    fn find_all(machine: &Machine) -> Vec<Self> {
        let of = |layout: &'static Layout| {
            let is_on_path = || layout.wiring.programs.iter().any(|program| which::which(program).is_ok());
            let folders = (layout.folders)(machine);
            let is_unused = !folders.iter().any(|folder| folder.is_dir());
            let is_chosen = |folder: &Path| machine.relocations.iter().any(|(_, moved)| moved == folder);
            let is_there = |(n, folder): &(usize, PathBuf)| {
                folder.is_dir() || *n == 0 && (is_unused || is_chosen(folder)) && is_on_path()
            };
            let folders: Vec<_> = folders.into_iter().enumerate().filter(is_there).collect();
            folders.into_iter().map(move |(_, folder)| Self { client: layout.client, folder, layout })
        };
        LAYOUTS.iter().flat_map(of).collect()
    }

    fn addition(&self, label: &str, file: PathBuf, slot: Slot, value: Value) -> Addition {
        Addition { owner: Owner::Client(self.client), label: label.into(), file, slot, value }
    }

    fn server(&self, machine: &Machine, program: &Program) -> Addition {
        let registration = &self.layout.registration;
        let slot = Slot::Member(vec![registration.key.into(), NAME.into()]);
        let entry = activation::own_entry(program.words(&["mcp"]), self.layout);
        self.addition("server", (registration.file)(machine, &self.folder), slot, entry)
    }

    fn instructions(&self, machine: &Machine, block: &str) -> Option<Addition> {
        let (file, slot, text) = match (self.layout.wiring.instructions)(machine, &self.folder) {
            Instructions::None => return None,
            Instructions::Shared(file) => (file, Slot::Block, block.into()),
            Instructions::Own(file, front_matter) => (file, Slot::Whole, format!("{front_matter}{block}\n")),
        };
        Some(self.addition("instructions", file, slot, text.into()))
    }

    fn hooks(&self, program: &Program, is_proactive: bool) -> Vec<Addition> {
        let Some(hooks) = &self.layout.wiring.hooks else { return Vec::new() };
        let file = self.folder.join(hooks.file);
        let is_versioned = matches!(hooks.style, HookStyle::Cursor | HookStyle::Copilot);
        let version =
            is_versioned.then(|| self.addition(VERSION, file.clone(), Slot::Member(vec!["version".into()]), 1.into()));
        let events = hooks
            .events
            .iter()
            .filter(|(occasion, _)| is_proactive || !matches!(occasion, Occasion::Prompt | Occasion::Edit));
        let entries = events.map(|(occasion, event)| {
            let slot = Slot::Hook(vec!["hooks".into(), event.to_string()], format!("hook {occasion}"));
            self.addition("hooks", file.clone(), slot, hook_entry::of(hooks, self.client, *occasion, program))
        });
        version.into_iter().chain(entries).collect()
    }
}

pub struct Wishes<'a> {
    pub machine: &'a Machine,
    /// The gateway's home, which need not exist yet.
    pub home: &'a Home,
}

impl Wishes<'_> {
    pub fn plan(&self, ledger: Ledger) -> Result<Plan> {
        let program = &Program::this(self.home, self.machine)?;
        let block = &bootstrap::lasting_block(self.home);
        let mut found = Installation::find_all(self.machine);
        found.retain(|installation| !ledger.skipped.contains(&installation.client));
        let is_proactive = ledger.is_proactive;
        let mut plan = Plan::new(ledger);
        let mut wanted = Vec::new();
        for installation in &found {
            let server = installation.server(self.machine, program);
            if is_registered_otherwise(&mut plan, &server) {
                plan.note(&server, Ok(Action::Keep));
            } else {
                wanted.push(server);
            }
            wanted.extend(installation.instructions(self.machine, block));
            wanted.extend(installation.hooks(program, is_proactive));
        }
        // An approval goes before its hook does, and is wanted again below if the hook stays where it is.
        let kept: Vec<_> = wanted.iter().filter_map(|hook| codex_trust::approval(&mut plan, hook)).collect();
        // Only the gateway writes its block and its hooks. If those are unrecorded, an earlier ledger has been lost.
        if wanted.iter().any(|it| !matches!(it.slot, Slot::Member(_)) && plan.is_unrecorded(it)) {
            for found in wanted.iter().chain(&kept).filter(|it| it.label != VERSION) {
                let is_unrecorded = plan.is_unrecorded(found);
                plan.ledger.additions.extend(is_unrecorded.then(|| found.clone()));
            }
        }
        plan.withdraw(|it| {
            it.owner != Owner::Schedule && !wanted.iter().chain(&kept).any(|other| it.shares_slot(other))
        });
        for addition in &wanted {
            plan.want(addition, |present| objection(addition, present));
            if let Some(approval) = codex_trust::approval(&mut plan, addition) {
                let is_other = |present: &Value| present["trusted_hash"] != approval.value["trusted_hash"];
                plan.want(&approval, |it| {
                    is_other(it).then(|| "it holds another approval; review /hooks in Codex".into())
                });
            }
        }
        Ok(plan)
    }
}

/// The user has registered the gateway under a name of their own.
fn is_registered_otherwise(plan: &mut Plan, server: &Addition) -> bool {
    let Slot::Member(keys) = &server.slot else { return false };
    let data = plan.draft(&server.file).and_then(|draft| draft.data()).unwrap_or_default();
    let servers = &data[&keys[0]];
    servers.get(NAME).is_none()
        && servers.as_object().is_some_and(|all| all.values().any(|entry| activation::gateway_program(entry).is_some()))
}

/// The user's own version of an entry stands, unless it cannot work.
fn objection(wanted: &Addition, present: &Value) -> Option<String> {
    let program = match &wanted.slot {
        Slot::Member(keys) if keys.ends_with(&[NAME.into()]) => match activation::gateway_program(present) {
            None => return Some(format!("another server is called {NAME}")),
            Some(program) => program,
        },
        Slot::Hook(_, command) => {
            let hooks = present["hooks"].as_array().map_or(std::slice::from_ref(present), Vec::as_slice);
            let line = hooks.iter().filter_map(|hook| hook["command"].as_str()).find(|line| line.contains(command))?;
            shlex::Shlex::new(line).next()?.into()
        }
        _ => return None,
    };
    (program.is_absolute() && !program.exists())
        .then(|| format!("an entry that you edited runs {}, which is gone", program.display()))
}
