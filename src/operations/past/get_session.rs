use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::narrowing::session_of;
use super::stretch::{self, ShownTurn, Stretch};
use crate::error::{Result, refuse};
use crate::history::archive::{Session, StoredTurn};
use crate::operations::{Context, Effect, Operation};

/// More than fit the largest budget.
const MOST_TURNS: u32 = 600;
/// No turn takes more than this part of a page, so that a page always moves the conversation on.
const LONGEST_TURN: usize = 3;

/// Read a past session's transcript in order, a page at a time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetSession {
    /// A session's id, or the start of it.
    id: String,
    /// The number of the first turn to give. Default 1.
    #[serde(default)]
    from: u32,
    /// The most characters to give. Default 8000, at most 32000.
    budget: Option<usize>,
}

impl Operation for GetSession {
    const NAME: &str = "get_session";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["session"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Stretch;

    fn run(self, cx: &Context) -> Result<Stretch> {
        let session = Session::find(cx.db, &cx.scope(Some("*"))?, &session_of(&self.id))?;
        if self.from > session.last_turn.max(1) {
            refuse!("{} ends at turn {}.", session.id, session.last_turn);
        }
        let budget = stretch::budget(self.budget);
        let (mut turns, mut left, mut next) = (Vec::new(), budget, None);
        for turn in StoredTurn::from(cx.db, session.row, self.from, MOST_TURNS.min(budget as u32 / 30))? {
            let mut turn = ShownTurn::new(cx, &session, turn)?;
            turn.fit(budget / LONGEST_TURN);
            let Some(rest) = left.checked_sub(turn.length()) else {
                next = Some(format!("{} to read on.", cx.step("load", &session.id, json!({ "from": turn.n }))));
                break;
            };
            left = rest;
            turns.push(turn);
        }
        Ok(Stretch { session, turns, next })
    }
}
