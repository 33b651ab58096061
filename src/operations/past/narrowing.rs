//! The filters that every question about history takes.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::history::archive::{Session, SessionFilter};
use crate::history::projects::Scope;
use crate::history::recall::Cues;
use crate::ids::{Harness, Id};
use crate::operations::Context;
use crate::search::Query;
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
    /// What the question's own words name.
    #[serde(skip)]
    period: Option<Period>,
    #[serde(skip)]
    rows: Option<Vec<i64>>,
}

impl Narrowing {
    /// Only the sessions with these rows, if there are any such.
    pub fn to_rows(rows: Option<Vec<i64>>) -> Self {
        Self { rows, ..Self::default() }
    }

    /// Naming a session says where to look, whatever its project.
    pub fn scope(&self, cx: &Context, project: Option<&str>) -> Result<Scope> {
        cx.scope(project.or(self.session.as_ref().filter(|id| !id.is_empty()).map(|_| "*")))
    }

    /// These filters and one more, if `query` points at a time, an agent or a branch instead of describing something.
    pub fn pointed_at_by(self, query: &str, cx: &Context, project: &mut Option<String>) -> Result<Option<Self>> {
        let query = query.trim();
        // A lone "may", "sun" or "2048" is more likely a word to find.
        let is_one_word =
            query.chars().all(char::is_alphanumeric) && !["today", "yesterday"].contains(&&*query.to_lowercase());
        if is_one_word {
            return Ok(None);
        }
        if Period::parse(query).is_some_and(|period| period.start < period.end)
            && self.since.is_none()
            && self.until.is_none()
        {
            return Ok(Some(Self { since: Some(query.into()), until: Some(query.into()), ..self }));
        }
        let mut cues = Cues::read(query, &Query::default(), None);
        let mut named = None;
        if cues.period.is_some() || cues.harness.is_some() {
            let scope = self.scope(cx, project.as_deref())?;
            cues = Cues::read(query, &Query::default(), Some(&scope));
            named = cues.projects.keys().max().map(|place| scope.projects.name(*place).to_owned());
        }
        if cues.is_all_there_is() {
            *project = named.or(project.take());
            let (harness, period) = (cues.harness.map(|(harness, _)| harness), cues.period.map(|(period, _)| period));
            return Ok(Some(Self { harness: self.harness.or(harness), period, ..self }));
        }
        if !query.contains('/') || query.contains(' ') || self.branch.is_some() {
            return Ok(None);
        }
        let on_branch = Self { branch: Some(query.into()), ..self };
        let scope = on_branch.scope(cx, project.as_deref())?;
        let (_, sessions) = Session::latest(cx.db, &scope, &on_branch.resolve(cx, &scope)?, 0, 0)?;
        Ok((sessions > 0).then_some(on_branch))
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
            sessions: sessions.transpose()?.or(self.rows.clone()),
            period: period.and(self.period.unwrap_or(Period::ALWAYS)),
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
