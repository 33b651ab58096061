use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Narrowing;
use crate::error::Result;
use crate::history::archive::Session;
use crate::history::projects::Reach;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const USUAL_LIMIT: usize = 15;
const MOST: usize = 150;

/// List recent agent sessions, newest first, each with its request.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListSessions {
    /// A project's name, folder or remote, or "*" for all. Default this one.
    pub project: Option<String>,
    /// Default 15, at most 150.
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: usize,
    #[serde(flatten)]
    pub narrowing: Narrowing,
}

impl Operation for ListSessions {
    const NAME: &str = "list_sessions";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["sessions"];

    type Output = Sessions;

    fn run(self, cx: &Context) -> Result<Sessions> {
        let scope = self.narrowing.scope(cx, self.project.as_deref())?;
        let filter = self.narrowing.resolve(cx, &scope)?;
        let (sessions, total) =
            Session::latest(cx.db, &scope, &filter, self.offset, self.limit.unwrap_or(USUAL_LIMIT).min(MOST))?;
        let shown = self.offset.saturating_add(sessions.len());
        let more = if shown < total { format!(", or list again with offset {shown}") } else { String::new() };
        let next = (!sessions.is_empty()).then(|| format!("describe a session{more}."));
        Ok(Sessions { reach: scope.reach, total, sessions, next })
    }
}

#[derive(Serialize)]
pub struct Sessions {
    #[serde(flatten)]
    reach: Reach,
    total: usize,
    sessions: Vec<Session>,
    #[serde(skip)]
    next: Option<String>,
}

impl fmt::Display for Sessions {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{} in {}, as {}:", text::count(self.total, "session"), self.reach, text::QUOTED_HISTORY)?;
        self.sessions.iter().try_for_each(|session| writeln!(out, "{session}"))
    }
}

impl Reply for Sessions {
    fn next(&self) -> Option<&str> {
        self.next.as_deref()
    }
}
