//! What a first sync would find, for the user to see before anything is stored.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::read;
use super::survey::Survey;
use crate::history::projects::{Place, PlaceId, Projects};
use crate::ids::Harness;
use crate::redact::Redactor;
use crate::store::Machine;

#[derive(Serialize)]
pub struct Preview {
    pub sessions: BTreeMap<Harness, usize>,
    /// Each with its count of sessions, the largest first.
    pub projects: Vec<(String, usize)>,
}

impl Preview {
    pub fn take(machine: &Machine) -> Self {
        let redactor = &Redactor::new(Vec::new(), Vec::new());
        let (mut sessions, mut folders) = (BTreeMap::new(), BTreeMap::<_, usize>::new());
        for found in Survey::take(machine, None).found {
            for facts in read::glance(&found, redactor).into_iter().filter(|it| !it.machine_made && it.parent.is_none())
            {
                *sessions.entry(found.format.harness).or_default() += 1;
                *folders.entry((facts.cwd.unwrap_or_default(), facts.remote)).or_default() += 1;
            }
        }
        let place = |(cwd, remote): &(String, Option<String>)| Place {
            recorded_remote: remote.clone(),
            ..Place::inspect(cwd, machine)
        };
        let grouped = Projects::group((1..).zip(folders.keys().map(place)).collect());
        let mut counts: HashMap<&str, usize> = HashMap::default();
        for (place, count) in (1 as PlaceId..).zip(folders.values()) {
            *counts.entry(grouped.name(place)).or_default() += count;
        }
        let mut projects: Vec<_> = counts.into_iter().map(|(name, count)| (name.to_owned(), count)).collect();
        projects.sort_by_cached_key(|(name, count)| (Reverse(*count), name.clone()));
        Self { sessions, projects }
    }
}
