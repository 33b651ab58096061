//! What a first sync would find, for the user to see before anything is stored.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

use foldhash::HashMap;
use serde::Serialize;
use strum::VariantArray;

use super::job::Job;
use super::roots::{self, Roots};
use super::survey::Survey;
use crate::error::{Result, refuse};
use crate::history::Role;
use crate::history::model::Event;
use crate::history::projects::{Place, PlaceId, Projects};
use crate::history::readers::Whereabouts;
use crate::ids::{self, Harness};
use crate::redact::Redactor;
use crate::settings::{Settings, Source};
use crate::store::Machine;

#[derive(Serialize)]
pub struct Preview {
    pub sessions: BTreeMap<Harness, usize>,
    /// Each with its count of sessions, the largest first.
    pub projects: Vec<(String, usize)>,
    #[serde(skip)]
    grouped: Projects,
}

impl Preview {
    pub fn take(machine: &Machine, settings: &Settings) -> Result<Self> {
        let Roots { all: roots, whereabouts } = &Roots::new(None, machine, settings)?;
        let redactor = &Redactor::new(Vec::new(), Vec::new());
        let mut sessions = BTreeMap::new();
        let mut folders = BTreeMap::<_, (Place, usize)>::new();
        for found in Survey::take(roots, None).found {
            for facts in Job::first(&found, redactor, whereabouts)
                .glance()
                .into_iter()
                .filter(|it| !it.machine_made && it.parent.is_none())
            {
                *sessions.entry(found.format.harness).or_default() += 1;
                let folder = (facts.cwd.clone(), facts.remote.clone(), facts.has_branch());
                folders.entry(folder).or_insert_with(|| (Place::of_session(&facts, machine), 0)).1 += 1;
            }
        }
        let grouped = Projects::group((1..).zip(folders.values().map(|(place, _)| place.clone())).collect());
        let mut counts: HashMap<(&str, &str), usize> = HashMap::default();
        for (place, (_, count)) in (1 as PlaceId..).zip(folders.values()) {
            *counts.entry((grouped.name(place), grouped.key(place))).or_default() += count;
        }
        let has_namesake = |name: &str| counts.keys().filter(|(other, _)| *other == name).count() > 1;
        let shown = |name: &str, key: &str| if has_namesake(name) { machine.tilde(key.as_ref()) } else { name.into() };
        let mut projects: Vec<_> = counts.iter().map(|((name, key), count)| (shown(name, key), *count)).collect();
        projects.sort_by_cached_key(|(name, count)| (Reverse(*count), name.clone()));
        Ok(Self { sessions, projects, grouped })
    }

    /// A name that fits no project is a typo, which would leave the one that was meant unguarded.
    pub fn check(&self, rule: &String, machine: &Machine) -> Result<()> {
        let is_unused = self.grouped.named_by(std::slice::from_ref(rule), machine)?.is_empty();
        if is_unused && !rule.contains(['/', '*']) {
            let nearest = ids::nearest(rule, self.projects.iter().map(|(name, _)| name.clone()));
            let hint: String = nearest.iter().take(1).map(|name| format!(" The nearest is {name}.")).collect();
            refuse!(
                "No project is called `{rule}`, so nothing was changed.{hint} \
                 Name one that has no history by its folder."
            );
        }
        Ok(())
    }
}

/// `source` with the harness whose reader makes the most of its first files, or with none if it is a home folder.
/// `None` if nothing there can be read.
pub fn recognise(source: &Source, machine: &Machine) -> Option<Source> {
    const TRIED: usize = 5;
    let redactor = &Redactor::new(Vec::new(), Vec::new());
    let whereabouts = &Whereabouts::of(machine);
    let found = |source: &Source| Survey::take(&roots::of_source(source, machine), None).found;
    if !found(source).is_empty() {
        return Some(source.clone());
    }
    let turns = |source: &Source| {
        let mut turns = 0;
        for found in found(source).iter().take(TRIED) {
            Job::first(found, redactor, whereabouts).run(|batch| {
                turns += batch
                    .events
                    .iter()
                    .filter(|it| !matches!(it, Event::Turn(turn) if turn.role == Role::Title))
                    .count();
                ControlFlow::Break(())
            });
        }
        turns
    };
    // Roo's tasks are Cline's in all but their folder. Of equals, the first wins.
    let harnesses = Harness::VARIANTS.iter().rev().filter(|it| **it != Harness::Cline || !source.path.contains("roo"));
    let readings =
        harnesses.filter(|_| source.harness.is_none()).map(|it| Source { harness: Some(*it), ..source.clone() });
    readings
        .map(|source| (turns(&source), source))
        .filter(|(turns, _)| *turns > 0)
        .max_by_key(|(turns, _)| *turns)
        .map(|(_, it)| it)
}
