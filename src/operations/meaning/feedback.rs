use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::history::archive::Session;
use crate::ids::Id;
use crate::operations::{Context, Effect, Operation, Said};
use crate::search::{Query, feedback};

/// Say whether a search result was helpful, so that it ranks a little higher or lower next time.
///
/// The nudge is bounded, and is strongest for questions like `query`. A turn stands for its session.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Feedback {
    /// A session, a turn or a card.
    id: String,
    /// False says that it did not help.
    #[serde(default = "crate::operations::schema::yes")]
    helpful: bool,
    /// The question that it was found for.
    #[serde(default)]
    query: String,
}

impl Operation for Feedback {
    const NAME: &str = "feedback";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["feedback"];
    const POSITIONAL: &[&str] = &["id", "query"];

    const IS_FOR_PRINCIPALS: bool = true;

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        let query = Query::parse(&cx.redactor.redact(&self.query));
        let id = match cx.resolve(&self.id)? {
            Id::Session(id) | Id::Turn(id, _) => {
                let session = Session::find(cx.db, &cx.scope(Some("*"))?, &id)?;
                feedback::record(cx.db, session.family, &query, self.helpful)?;
                session.id
            }
            Id::Card(id) => {
                let card = cx.catalog()?.require(&id)?;
                feedback::record(cx.db, card.id.within(&card.scope), &query, self.helpful)?;
                Id::Card(card.id)
            }
        };
        let questions = if query.terms.is_empty() { "" } else { " for questions like this one" };
        Ok(Said {
            text: format!("{id} now ranks a little {}{questions}.", if self.helpful { "higher" } else { "lower" }),
        })
    }
}
