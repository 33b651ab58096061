use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::stretch::{self, ShownTurn, Stretch};
use crate::error::Result;
use crate::operations::{Context, Effect, Operation};

/// Read one turn of a past conversation in full.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetTurn {
    /// A turn's id, as search prints it.
    id: String,
    /// Where to go on from in a long turn, as the previous page said.
    #[serde(default)]
    offset: usize,
    /// The most characters to give. Default 8000, at most 32000.
    budget: Option<usize>,
}

impl Operation for GetTurn {
    const NAME: &str = "get_turn";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["turn"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Stretch;

    fn run(self, cx: &Context) -> Result<Stretch> {
        let (session, mut turn) = stretch::find_turn(cx, &self.id)?;
        let offset = turn.text.floor_char_boundary(self.offset);
        turn.text.drain(..offset);
        let mut turn = ShownTurn::new(cx, &session, turn)?;
        turn.fit(stretch::budget(self.budget));
        let rest = json!({ "id": turn.id, "offset": offset + turn.text.len() });
        let next = (turn.cut > 0).then(|| format!("{} for the rest.", cx.step("load", "op:get_turn", rest)));
        Ok(Stretch { session, turns: vec![turn], next })
    }
}
