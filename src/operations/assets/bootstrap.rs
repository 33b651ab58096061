use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalog::bootstrap;
use crate::error::Result;
use crate::operations::{Context, Effect, Operation, Said};

/// Print the block for an agent's instructions file: when to search, what the catalog holds, and the pins.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bootstrap {}

impl Operation for Bootstrap {
    const NAME: &str = "bootstrap";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["bootstrap"];

    const IS_FOR_PRINCIPALS: bool = false;

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        Ok(Said { text: bootstrap::block(cx.catalog()?.index, cx.home, &cx.profiles)? })
    }
}
