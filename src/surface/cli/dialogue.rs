//! A command that tells and asks as it goes.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::terminal;
use crate::error::{Result, refuse};
use crate::setup::{Action, Owner, Step};
use crate::store::Machine;
use crate::text;

pub struct Dialogue {
    /// `--yes` was not given.
    pub asks: bool,
    /// With `--json`, what is told is gathered here and printed at the end.
    data: Option<Value>,
    pub has_failed: bool,
}

impl Dialogue {
    pub fn new(asks: bool, as_json: bool) -> Self {
        Self { asks, data: as_json.then(|| json!({})), has_failed: false }
    }

    pub fn tell(&mut self, name: &str, value: impl Serialize, text: impl AsRef<str>) -> Result<()> {
        match &mut self.data {
            Some(data) => data[name] = json!(value),
            None => terminal::print(text.as_ref())?,
        }
        Ok(())
    }

    pub fn confirm(&self, question: &str) -> Result<()> {
        if self.asks && !terminal::confirm(question) {
            refuse!("Nothing was changed. `--yes` goes ahead without asking.");
        }
        Ok(())
    }

    /// One line for each file.
    pub fn steps(&mut self, heading: &str, steps: &[Step], machine: &Machine) -> Result<()> {
        let mut files: BTreeMap<_, Vec<&Step>> = BTreeMap::new();
        for step in steps {
            let owner = if let Owner::Client(client) = step.owner { client.into() } else { "schedule" };
            let verb = match step.action {
                Action::Add => "add",
                Action::Update => "update",
                Action::Remove => "remove",
                Action::Keep | Action::Fail(_) => continue,
            };
            files.entry((owner, machine.tilde(&step.file), verb)).or_default().push(step);
        }
        let rows = files.into_iter().map(|((owner, file, verb), steps): ((&str, _, _), _)| {
            vec![format!("  {owner}"), file, format!("{verb} {}", Step::labels(steps.into_iter()))]
        });
        self.tell("steps", steps, format!("{heading}\n{}", text::table(&rows.collect::<Vec<_>>())))
    }

    pub fn failures(&mut self, failures: impl IntoIterator<Item = String>) -> Result<()> {
        let failures: Vec<_> = failures.into_iter().collect();
        self.has_failed |= !failures.is_empty();
        self.tell("failures", &failures, failures.iter().map(|it| format!("Note: {it}\n")).collect::<String>())
    }

    pub fn end(self) -> Result<bool> {
        if let Some(data) = &self.data {
            terminal::write(format!("{data:#}\n"))?;
        }
        Ok(self.has_failed)
    }
}
