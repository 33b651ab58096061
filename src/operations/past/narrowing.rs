//! The filters that every question about history takes.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::history::archive::{Session, SessionFilter};
use crate::history::projects::Scope;
use crate::ids::{Harness, Id};
use crate::operations::Context;
use crate::time::Period;

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Narrowing {
    /// Only this agent's history.
    harness: Option<Harness>,
    /// From the start of this: 7d, 12h, yesterday, last friday, 2026-03-04 or an ISO time.
    since: Option<String>,
    /// To the end of this.
    until: Option<String>,
    /// Only what happened on this git branch.
    branch: Option<String>,
    /// Only this session and its subagents.
    session: Option<String>,
}

impl Narrowing {
    /// Naming a session says where to look, whatever its project.
    pub fn scope(&self, cx: &Context, project: Option<&str>) -> Result<Scope> {
        cx.scope(project.or(self.session.as_ref().filter(|id| !id.is_empty()).map(|_| "*")))
    }

    pub fn resolve(&self, cx: &Context, scope: &Scope) -> Result<SessionFilter> {
        let given =
            |text: &Option<String>| text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
        let sessions =
            given(&self.session).map(|id| Session::find(cx.db, scope, &session_of(&id))?.with_descendants(cx.db));
        let period = Period::between(given(&self.since).as_deref(), given(&self.until).as_deref())?;
        Ok(SessionFilter {
            harness: self.harness,
            branch: given(&self.branch),
            sessions: sessions.transpose()?,
            period,
        })
    }
}

/// The session's id or prefix in `session:ID`, `turn:ID/N` or a bare `ID`.
pub fn session_of(id: &str) -> String {
    match id.parse() {
        Ok(Id::Session(session) | Id::Turn(session, _)) => session,
        _ => id.into(),
    }
}
