use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::operations::layers::{Corpus, Filters, Search};
use crate::operations::past::Narrowing;
use crate::operations::{Any, Context, Effect, Operation};

/// Find what was decided about something, why, what was rejected, and whether it still holds.
///
/// The current decision leads, and one that was replaced is marked. Decisions are found by their wording, so the result
/// is heuristic. Where none was extracted, it gives the best passages of reasoning.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decide {
    /// What you want to know the decision on.
    #[serde(alias = "question")]
    query: String,
    /// A project's name, folder or remote, or "*" for all. Default this one.
    project: Option<String>,
    /// The most sessions to draw on. Default 5.
    limit: Option<usize>,
    /// Ask no other machine, and no hosted model.
    #[serde(default)]
    local: bool,
    #[serde(flatten)]
    narrowing: Narrowing,
}

impl Operation for Decide {
    const NAME: &str = "decide";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["decide"];
    const POSITIONAL: &[&str] = &["query"];

    type Output = Any;

    fn run(self, cx: &Context) -> Result<Any> {
        cx.delegate(Search::from(self))
    }
}

impl From<Decide> for Search {
    fn from(Decide { query, project, limit, local, narrowing }: Decide) -> Self {
        let filters = Filters { local, history: narrowing, ..Filters::default() };
        Self { query, r#in: Corpus::Decisions, project, limit, filters }
    }
}
