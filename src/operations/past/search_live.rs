use schemars::JsonSchema;
use serde::Deserialize;

use super::{ListSessions, Narrowing};
use crate::error::Result;
use crate::history::archive::{Session, SessionFilter};
use crate::operations::layers::{Corpus, Filters, Search};
use crate::operations::{Any, Context, Effect, Operation};
use crate::time::Period;

const USUAL_MINUTES: u32 = 15;

/// Search the sessions that are active right now, up to their last line. With no query, show which other agents are
/// working, and on which files.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SearchLive {
    /// What to look for.
    query: String,
    /// A session is active if it wrote within so many minutes. Default 15.
    minutes: Option<u32>,
    /// A project's name, folder or remote, or "*" for all. Default this one.
    project: Option<String>,
}

impl Operation for SearchLive {
    const NAME: &str = "search_live";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["live"];
    const POSITIONAL: &[&str] = &["query"];

    type Output = Any;

    fn run(self, cx: &Context) -> Result<Any> {
        let Self { query, minutes, project } = self;
        cx.catch_up_now()?;
        let scope = cx.scope(project.as_deref())?;
        let minutes = minutes.unwrap_or(USUAL_MINUTES);
        let period = Period::last_minutes(minutes);
        let own = cx.own_session(&scope)?.map(|own| own.row);
        let active = Session::extents(cx.db, &scope.within().0, &SessionFilter { period, ..SessionFilter::default() })?;
        let narrowing =
            Narrowing::to_rows(Some(active.into_iter().map(|(row, _)| row).filter(|row| Some(*row) != own).collect()));
        cx.note(format!(
            "Only other sessions that wrote in the last {}.",
            crate::text::count(minutes as usize, "minute")
        ));
        if query.trim().is_empty() {
            return cx.delegate(ListSessions {
                project,
                narrowing: narrowing.during(period),
                ..ListSessions::default()
            });
        }
        let filters = Filters { history: narrowing, ..Filters::default() };
        cx.delegate(Search { query, r#in: Corpus::History, project, limit: None, filters })
    }
}
