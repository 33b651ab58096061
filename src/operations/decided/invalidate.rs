use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result, refuse};
use crate::history::decisions;
use crate::operations::past::find_turn;
use crate::operations::{Context, Effect, Operation, Said};
use crate::text;

const LONGEST_REASON: usize = 500;

/// Mark a past decision as replaced or no longer true, or undo such a mark.
///
/// Nothing is deleted. Every search then shows the mark, and leads with the turn that replaces it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invalidate {
    /// The turn that no longer holds.
    id: String,
    /// The turn that replaces it, if one does.
    by: Option<String>,
    /// Why, in a sentence.
    #[serde(default)]
    reason: String,
    /// Take the mark off instead, whether it was made by hand or detected.
    #[serde(default)]
    undo: bool,
}

impl Operation for Invalidate {
    const NAME: &str = "invalidate";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["invalidate"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let (session, turn) = find_turn(cx, &self.id)?;
        let id = session.turn_id(turn.n);
        let by = self.by.filter(|by| !by.is_empty());
        if self.undo && by.is_some() {
            return Err(Error::Arguments("`undo` takes no `by`.".into()));
        } else if self.undo {
            if !decisions::restore(cx.db, turn.row)? {
                refuse!("{id} has no mark to undo.");
            }
            return Ok(Said { text: format!("{id} holds again.") });
        }
        let successor = by.map(|by| find_turn(cx, &by)).transpose()?;
        let reason = text::line(&cx.redactor.redact(&self.reason), LONGEST_REASON);
        decisions::invalidate(cx.db, turn.row, successor.as_ref().map(|(_, turn)| turn.row), &reason)?;
        let mark = successor
            .map_or("no longer holding".into(), |(session, turn)| format!("replaced by {}", session.turn_id(turn.n)));
        Ok(Said { text: format!("{id} is marked as {mark}.") })
    }
}
