use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::history::archive::Session;
use crate::history::lineage::{self, Descent};
use crate::history::projects::Scope;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const SHOWN: usize = 10;

/// Show a session's nearest relatives: its parents, its subagents, forks and other children, and its siblings.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GetTopology {
    /// A session. Default the caller's own.
    id: Option<String>,
}

impl Operation for GetTopology {
    const NAME: &str = "get_topology";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["topology"];
    const POSITIONAL: &[&str] = &["id"];

    type Output = Topology;

    fn run(self, cx: &Context) -> Result<Topology> {
        let scope = cx.scope(Some("*"))?;
        let session = cx.named_or_own_session(&scope, self.id.as_deref())?;
        let [parents, children, siblings] = [lineage::parents, lineage::children, lineage::siblings]
            .map(|find| Relative::all(cx, &scope, find(cx.db, session.row)?));
        Ok(Topology { session, parents: parents?, children: children?, siblings: siblings? })
    }
}

#[derive(Serialize)]
pub struct Topology {
    session: Session,
    parents: Vec<Relative>,
    children: Vec<Relative>,
    siblings: Vec<Relative>,
}

#[derive(Serialize)]
pub(super) struct Relative {
    pub link: Descent,
    pub session: Session,
}

impl Relative {
    /// Those that the caller may see, oldest first.
    pub fn all(cx: &Context, scope: &Scope, links: Vec<(i64, Descent)>) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for (row, link) in links {
            all.extend(Session::get(cx.db, scope, row)?.map(|session| Self { link, session }));
        }
        all.sort_by_key(|relative| relative.session.started);
        Ok(all)
    }
}

impl fmt::Display for Topology {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Lineage, as {}:\n{}", text::QUOTED_HISTORY, self.session)?;
        for (heading, relatives) in
            [("Parents", &self.parents), ("Children", &self.children), ("Siblings", &self.siblings)]
        {
            writeln!(out, "\n{heading}: {}", relatives.len())?;
            for Relative { link, session } in relatives.iter().take(SHOWN) {
                writeln!(out, "{session} [{link}]")?;
            }
        }
        Ok(())
    }
}

impl Reply for Topology {
    fn next(&self) -> Option<&str> {
        Some("describe a session, or search its relatives by `session` and `scope`.")
    }
}
