use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Result, refuse};
use crate::history::archive::Session;
use crate::history::lineage;
use crate::operations::past::session_of;
use crate::operations::{Context, Effect, Operation, Said};

/// Record that one session came of another, such as after a handoff between agents, or undo that.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LinkSessions {
    /// The earlier session.
    parent: String,
    /// The one that came of it. Default the caller's own.
    child: Option<String>,
    /// Remove the link instead.
    #[serde(default)]
    undo: bool,
}

impl Operation for LinkSessions {
    const NAME: &str = "link_sessions";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["link"];
    const POSITIONAL: &[&str] = &["parent", "child"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let scope = cx.scope(Some("*"))?;
        let parent = Session::find(cx.db, &scope, &session_of(&self.parent))?;
        let child = cx.named_or_own_session(&scope, self.child.as_deref())?;
        if !self.undo {
            lineage::link(cx.db, parent.row, child.row)?;
        } else if !lineage::unlink(cx.db, parent.row, child.row)? {
            refuse!("No link from {} to {} was made by hand.", parent.id, child.id);
        }
        Ok(Said {
            text: format!("{} is {}a child of {}.", child.id, if self.undo { "no longer " } else { "" }, parent.id),
        })
    }
}
