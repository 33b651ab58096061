//! The edits between what is installed and what is wanted, worked out in memory. Showing, checking, installing and
//! uninstalling are all this.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;
use serde_json::{Value, json};

use super::codex_trust;
use super::edit::{Draft, Edited, Slot};
use super::ledger::{Addition, Ledger, Owner};
use crate::error::{At, Result};
use crate::store::{Home, Lock, Machine, file};
use crate::text;

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Step {
    pub owner: Owner,
    pub label: String,
    pub file: PathBuf,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Add,
    Update,
    Remove,
    /// It is there already: as wanted, or as the user has it.
    Keep,
    /// With the cause.
    Fail(String),
}

impl Step {
    /// "server, hooks".
    pub fn labels<'s>(steps: impl Iterator<Item = &'s Self>) -> String {
        let mut seen = BTreeSet::new();
        text::list(steps.map(|step| &step.label).filter(|label| seen.insert(*label)))
    }

    pub fn failures<'s>(steps: impl Iterator<Item = &'s Self>, machine: &Machine) -> BTreeSet<String> {
        let failure = |step: &Self| match &step.action {
            Action::Fail(cause) => Some(format!("{} is left as it is: {cause}", machine.tilde(&step.file))),
            _ => None,
        };
        steps.filter_map(failure).collect()
    }
}

struct Text {
    /// `None` if there was no such file.
    before: Option<String>,
    /// Without a byte order mark.
    now: String,
}

pub struct Plan {
    pub ledger: Ledger,
    pub steps: Vec<Step>,
    /// By real path, since two clients' files may be one.
    texts: BTreeMap<PathBuf, Text>,
}

impl Plan {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, steps: Vec::new(), texts: BTreeMap::new() }
    }

    pub fn changes_anything(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Add | Action::Update | Action::Remove))
    }

    pub(super) fn draft<'a>(&'a mut self, path: &'a Path) -> Edited<Draft<'a>> {
        let real = real(path);
        if !self.texts.contains_key(&real) {
            let before = read(path)?;
            let now = before.as_deref().unwrap_or_default().trim_start_matches(BYTE_ORDER_MARK).into();
            self.texts.insert(real.clone(), Text { before, now });
        }
        Ok(Draft { path, text: &self.texts[&real].now })
    }

    pub(super) fn edit(&mut self, path: &Path, edit: impl FnOnce(Draft) -> Edited) -> Edited<()> {
        let edited = edit(self.draft(path)?)?;
        // Renaming a new file over it would work, against the wish of whoever locked it.
        if edited != self.draft(path)?.text && path.metadata().is_ok_and(|it| it.permissions().readonly()) {
            return Err("it is read-only".into());
        }
        self.texts.entry(real(path)).and_modify(|text| text.now = edited);
        Ok(())
    }

    pub(super) fn note(&mut self, addition: &Addition, outcome: Edited<Action>) {
        let Addition { owner, label, file, .. } = addition.clone();
        self.steps.push(Step { owner, label, file, action: outcome.unwrap_or_else(Action::Fail) });
    }

    /// `objection` is asked about a value that the user put in its place, or made of ours.
    pub(super) fn want(&mut self, wanted: &Addition, objection: impl Fn(&Value) -> Option<String>) {
        let outcome = self.add(wanted, objection);
        self.note(wanted, outcome);
    }

    fn add(&mut self, wanted: &Addition, objection: impl Fn(&Value) -> Option<String>) -> Edited<Action> {
        let Addition { file, slot, value, .. } = wanted;
        let (present, missing) = self.draft(file).and_then(|draft| Ok((draft.get(slot)?, draft.missing(slot)?)))?;
        let is_ours =
            |present: &Value| self.ledger.additions.iter().any(|it| it.shares_slot(wanted) && it.value == *present);
        let action = match present {
            None => Action::Add,
            Some(present) if present == *value => return Ok(Action::Keep),
            Some(present) if is_ours(&present) => Action::Update,
            Some(present) => return objection(&present).map_or(Ok(Action::Keep), Err),
        };
        self.edit(file, |draft| draft.set(slot, value))?;
        self.ledger.additions.retain(|it| !it.shares_slot(wanted));
        self.ledger.additions.push(wanted.clone());
        self.ledger.containers.extend(missing.into_iter().map(|keys| (file.clone(), keys)));
        self.ledger.paths.extend(file.ancestors().take_while(|path| !path.exists()).map(Path::to_owned));
        Ok(action)
    }

    /// Whether it stands there as it would be written, with no record of that.
    pub(super) fn is_unrecorded(&mut self, wanted: &Addition) -> bool {
        let present = self.draft(&wanted.file).and_then(|draft| draft.get(&wanted.slot));
        present.is_ok_and(|it| it.as_ref() == Some(&wanted.value))
            && !self.ledger.additions.iter().any(|it| it.shares_slot(wanted))
    }

    /// Takes out the additions that `is_unwanted` picks, newest first. One that cannot be is kept for another try.
    pub(super) fn withdraw(&mut self, is_unwanted: impl Fn(&Addition) -> bool) {
        let unwanted: Vec<_> = self.ledger.additions.iter().rev().filter(|it| is_unwanted(it)).cloned().collect();
        for addition in &unwanted {
            let outcome = self.remove(addition);
            if outcome.is_ok() {
                self.ledger.additions.retain(|it| it != addition);
            }
            if let Some(outcome) = outcome.transpose() {
                self.note(addition, outcome);
            }
        }
    }

    pub fn withdraw_all(&mut self) {
        self.withdraw(|_| true);
    }

    fn remove(&mut self, addition: &Addition) -> Edited<Option<Action>> {
        let Addition { file, slot, .. } = addition;
        let (present, address) = self.draft(file).and_then(|draft| Ok((draft.get(slot)?, draft.address(slot)?)))?;
        let is_rewritten = present.as_ref().is_some_and(|present| *present != addition.value);
        let holds_more = self.draft(file)?.data().is_ok_and(|data| data.as_object().is_some_and(|all| all.len() > 1));
        match slot {
            // The user's own hooks in a file that was made for ours need its version.
            Slot::Member(keys) if keys == &["version"] && holds_more && self.ledger.paths.contains(file) => {
                return Ok(None);
            }
            Slot::Whole if is_rewritten && addition.owner != Owner::Schedule => {
                self.edit(file, |draft| draft.remove(&Slot::Block))?
            }
            _ => self.edit(file, |draft| draft.remove(slot))?,
        }
        codex_trust::close_gap(self, addition, &address)?;
        self.prune(file)?;
        Ok(present.map(|_| Action::Remove))
    }

    fn prune(&mut self, file: &Path) -> Edited<()> {
        let made: Vec<_> = self.ledger.containers.iter().rev().filter(|(of, _)| of == file).cloned().collect();
        for container in made {
            let slot = &Slot::Member(container.1.clone());
            match self.draft(file)?.get(slot)? {
                Some(value) if value == json!({}) || value == json!([]) => self.edit(file, |it| it.remove(slot))?,
                Some(value) if !value.is_null() => continue,
                _ => {}
            }
            self.ledger.containers.remove(&container);
        }
        Ok(())
    }

    /// The ledger is written first with all that is or will be there, so that a crash leaves nothing unrecorded.
    pub fn carry_out(&mut self, home: &Home, lock: &Lock) -> Result<()> {
        let earlier = Ledger::read(home)?;
        self.ledger.with(&earlier).write(home, lock)?;
        for (path, text) in std::mem::take(&mut self.texts) {
            file::sweep(&path);
            let Err(error) = self.write(&path, &text) else { continue };
            for step in self.steps.iter_mut().filter(|step| real(&step.file) == path && step.action != Action::Keep) {
                step.action = Action::Fail(error.to_string());
            }
            self.ledger = self.ledger.with(&earlier);
        }
        // Innermost first. A folder that anything else has come to use stays.
        for path in self.ledger.paths.clone().iter().rev() {
            if !path.exists() || fs::remove_dir(path).is_ok() {
                self.ledger.paths.remove(path);
            }
        }
        self.ledger.write(home, lock)
    }

    fn write(&self, path: &Path, Text { before, now }: &Text) -> Result<()> {
        let old = before.as_deref().unwrap_or_default();
        let after = if old.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" }.to_owned() + now;
        if after == old {
            Ok(())
        } else if read(path).ok().as_ref() != Some(before) {
            Err(io::Error::other("its client changed it just now, so run this again")).at(path)
        } else if after.is_empty() && self.ledger.paths.iter().any(|made| real(made) == path) {
            file::remove(path)
        } else {
            file::write(path, after)
        }
    }
}

fn real(path: &Path) -> PathBuf {
    let resolved =
        path.ancestors().find_map(|above| Some((dunce::canonicalize(above).ok()?, path.strip_prefix(above).ok()?)));
    resolved.map_or(path.into(), |(above, rest)| above.components().chain(rest.components()).collect())
}

fn read(path: &Path) -> Edited<Option<String>> {
    match path.metadata() {
        Err(error) if file::is_absent(&error) && path.is_symlink() => Err("it is a link to nothing".into()),
        Err(error) if file::is_absent(&error) => Ok(None),
        Ok(metadata) if !metadata.is_file() => Err("it is not a regular file".into()),
        Ok(metadata) if metadata.len() > file::CONFIGURATION => {
            Err(format!("it is over {} MiB", file::CONFIGURATION >> 20))
        }
        _ => fs::read_to_string(path).map(Some).map_err(|error| error.to_string()),
    }
}
