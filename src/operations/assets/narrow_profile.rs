use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalog::Profile;
use crate::error::{Result, refuse};
use crate::operations::{Context, Effect, Operation, Said, Surface};

/// Also apply another profile's limits, for the rest of this connection.
///
/// What the current profile denies stays denied, and there is no way back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NarrowProfile {
    /// The name of a file in profiles/.
    profile: String,
}

impl Operation for NarrowProfile {
    const NAME: &str = "narrow_profile";
    const EFFECT: Effect = Effect::Narrow;
    const COMMANDS: &[&str] = &[];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        if cx.is_command() {
            refuse!("A command has no connection to narrow. Give it --profile.");
        }
        if cx.caller.surface == Surface::Http {
            refuse!("Over HTTP there is no connection to narrow. Connect to /mcp/PROFILE.");
        }
        let name = Profile::read(cx.home, &self.profile)?.name;
        cx.narrow(&name);
        Ok(Said { text: format!("The limits of {name} now apply, on top of those of {}.", cx.profiles.name()) })
    }
}
