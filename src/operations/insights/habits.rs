//! The cards that the caller can see and that have been used, each with its uses.

use foldhash::{HashMap, HashSet};

use crate::catalog::Entry;
use crate::catalog::usage::{self, Usage, Use, Verb};
use crate::error::Result;
use crate::ids::Kind;
use crate::operations::Context;

pub struct Habit<'u> {
    pub entry: Entry,
    pub uses: Vec<&'u Use>,
    pub sessions: HashSet<&'u str>,
}

impl<'u> Habit<'u> {
    /// By id. A tool's uses go to its server if it has no card of its own, or `by_server`.
    pub fn all(cx: &Context, usage: &'u Usage, by_server: bool) -> Result<Vec<Self>> {
        let mut cards = cx.catalog()?.list(None, false)?;
        cards.retain(|entry| entry.id.kind != Kind::Op && !(by_server && entry.id.kind == Kind::Tool));
        let places: HashMap<_, _> =
            cards.iter().enumerate().rev().map(|(n, entry)| (usage::key(&entry.id), n)).collect();
        let mut habits: Vec<_> =
            cards.into_iter().map(|entry| Self { entry, uses: Vec::new(), sessions: HashSet::default() }).collect();
        for used in usage.uses.iter().filter(|used| used.verb != Verb::Describe) {
            let place = places.get(&usage::key(&used.card)).or_else(|| places.get(&usage::key(&used.card.server()?)));
            if let Some(habit) = place.map(|place| &mut habits[*place]) {
                habit.uses.push(used);
                // A subagent's session is its parent's.
                habit.sessions.insert(used.session.split('.').next().unwrap_or_default());
            }
        }
        habits.retain(|habit| !habit.uses.is_empty());
        Ok(habits)
    }

    /// How many sessions used both, and what share that is of those that used either.
    pub fn overlap(&self, other: &Self) -> (usize, f32) {
        let both = self.sessions.intersection(&other.sessions).count();
        (both, both as f32 / (self.sessions.len() + other.sessions.len() - both) as f32)
    }
}
