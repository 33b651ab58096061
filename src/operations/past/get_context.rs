use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::stretch::{self, ShownTurn, Stretch};
use crate::error::Result;
use crate::history::archive::StoredTurn;
use crate::operations::{Context, Effect, Operation};

const EACH_WAY: u32 = 3;
/// A turn needs about this much room to be worth showing, so the budget also limits how many there are.
const LEAST_ROOM: usize = 130;
/// The turn asked for counts as this many of its neighbours when room is shared out.
const FOCUS: usize = 4;

/// Read the conversation around one turn, with the edits and commands that went with it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetContext {
    /// A turn's id, as search prints it.
    id: String,
    /// How many earlier turns. Default 3.
    before: Option<u32>,
    /// How many later turns. Default 3.
    after: Option<u32>,
    /// The most characters to give. Default 8000, at most 32000.
    budget: Option<usize>,
}

impl Operation for GetContext {
    const NAME: &str = "get_context";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["context"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Stretch;

    fn run(self, cx: &Context) -> Result<Stretch> {
        let (session, focus) = stretch::find_turn(cx, &self.id)?;
        let mut left = stretch::budget(self.budget);
        let most = ((left / LEAST_ROOM).saturating_sub(FOCUS) / 2) as u32;
        let n = focus.n;
        let mut turns = StoredTurn::before(cx.db, session.row, n, self.before.unwrap_or(EACH_WAY).min(most))?;
        turns.reverse();
        turns.push(focus);
        turns.extend(StoredTurn::from(cx.db, session.row, n + 1, self.after.unwrap_or(EACH_WAY).min(most))?);
        let mut turns: Vec<_> =
            turns.into_iter().map(|turn| ShownTurn::new(cx, &session, turn)).collect::<Result<_>>()?;

        // Short turns first, so that what they do not need goes to the long ones.
        let weight = |turn: &ShownTurn| if turn.n == n { FOCUS } else { 1 };
        let mut shares: usize = turns.iter().map(weight).sum();
        turns.sort_by_cached_key(|turn| turn.length() / weight(turn));
        for turn in &mut turns {
            turn.fit(left * weight(turn) / shares);
            (left, shares) = (left.saturating_sub(turn.length()), shares - weight(turn));
        }
        turns.sort_by_key(|turn| turn.n);

        let last = turns.last().map_or(n, |turn| turn.n);
        let cut = turns.iter().filter(|turn| turn.cut > 0).min_by_key(|turn| turn.n.abs_diff(n));
        let next = match cut {
            Some(turn) => {
                Some(format!("{} for a cut turn in full.", cx.step("load", "op:get_turn", json!({ "id": turn.id }))))
            }
            None if last < session.last_turn => {
                Some(format!("{} to read on.", cx.step("load", &session.id, json!({ "from": last + 1 }))))
            }
            None => None,
        };
        Ok(Stretch { session, turns, next })
    }
}
