//! A call's way to the evidence of what gets used.

use super::Context;
use crate::catalog::usage::{REMEMBERED, Usage, Use, Verb};
use crate::error::Result;
use crate::history::Outcome;
use crate::history::archive::StoredAction;
use crate::history::projects::Standing;
use crate::ids::CardId;

impl Context<'_> {
    /// As history stood at the last sync, so that a question about cards waits for none.
    pub fn usage(&self) -> Result<Usage> {
        self.gather_usage(false)
    }

    /// Hidden projects' too, so it is only for knowing what has no use at all.
    pub fn usage_anywhere(&self) -> Result<Usage> {
        self.gather_usage(self.rules.is_none())
    }

    fn gather_usage(&self, with_hidden: bool) -> Result<Usage> {
        let scope = self.scope_as_it_stands(None)?;
        let hides_nothing = self.settings.private.is_empty() && self.profiles.project_limits().is_empty();
        let mut uses = Vec::new();
        // The gateway's own log does not say which harness or session a principal may know of.
        if self.rules.is_none() {
            uses = Use::recorded(self.db, self.card_scope(), with_hidden || hides_nothing)?;
            uses.extend(self.gateway.usage.waiting());
        }
        let is_anywhere = self.card_scope().is_empty();
        for (action, session, place) in StoredAction::calls(self.db, REMEMBERED)? {
            let standing = scope.standing(place);
            let failed = action.outcome == Outcome::Failed;
            let is_here = is_anywhere || standing == Standing::Within && scope.reach.is_project();
            let card = action.target.parse().ok().filter(|_| with_hidden || standing != Standing::Hidden);
            uses.extend(card.map(|card| Use {
                card,
                verb: Verb::Call,
                session,
                at: action.at,
                failed,
                is_here,
                turn: Some(action.turn),
            }));
        }
        Ok(Usage::new(uses))
    }

    /// Logs the use of a card. A refusal is no use.
    pub fn logged<T>(&self, verb: Verb, card: &CardId, outcome: Result<T>) -> Result<T> {
        if outcome.is_ok() {
            self.log(verb, card, false);
        }
        outcome
    }

    pub fn log(&self, verb: Verb, card: &CardId, failed: bool) {
        self.gateway.log(self.caller, None, verb, card.clone(), failed);
    }
}
