//! The filters that every question about history takes.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::kin::Kin;
use crate::error::Result;
use crate::history::archive::{Session, SessionFilter};
use crate::history::artifacts::{Artifact, Graph};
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
    /// Search the relatives of `session`, or of the caller's own, in any project. With auto, the question says which.
    scope: Option<Kin>,
    /// Answer with only what was known at the end of this time.
    as_of: Option<String>,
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

    pub fn during(self, period: Period) -> Self {
        Self { period: Some(period), ..self }
    }

    /// `None` if it names a session, which is of one machine.
    pub fn for_other_machines(&self) -> Option<Value> {
        let Self { harness, since, until, branch, as_of, .. } = self;
        let filters =
            serde_json::json!({ "harness": harness, "since": since, "until": until, "branch": branch, "as_of": as_of });
        (self.session.is_none() && self.scope.is_none()).then_some(filters)
    }

    /// With `auto` made what `question` asks for.
    pub fn for_question(self, question: &str) -> Self {
        Self { scope: self.scope.and_then(|kin| kin.for_question(question)), ..self }
    }

    /// Naming a session says where to look, whatever its project.
    pub fn scope(&self, cx: &Context, project: Option<&str>) -> Result<Scope> {
        let project = if self.scope.is_some_and(|kin| kin != Kin::Auto) { Some("*") } else { project };
        cx.scope(project.or(self.session.as_ref().filter(|id| !id.is_empty()).map(|_| "*")))
    }

    /// These filters and one more, if `query` points at an artifact,
    /// a time or an agent instead of describing something.
    pub fn pointed_at_by(self, query: &str, cx: &Context, project: &mut Option<String>) -> Result<Option<Self>> {
        let query = query.trim();
        let meant = Cues::edited_file(query)
            .map_or_else(|| Artifact::meant_by(query), |file| vec![Artifact::File(file.into())]);
        if !meant.is_empty() {
            let scope = &self.scope(cx, project.as_deref())?;
            let known = Graph { db: cx.db, scope, filter: &self.resolve(cx, scope)? }.first_known(meant)?;
            let rows: Vec<_> = known.iter().flat_map(|(_, links)| links).filter_map(|link| link.family).collect();
            if let Some((artifact, _)) = known.filter(|_| !rows.is_empty()) {
                cx.note(format!(
                    "These are behind {artifact}; {} gives all its links.",
                    cx.step("describe", &artifact, Value::Null)
                ));
                return Ok(Some(Self { rows: Some(rows), session: None, scope: None, ..self }));
            }
        }
        // A lone "may", "sun" or "2048" is more likely a word to find.
        if query.chars().all(char::is_alphanumeric) && !["today", "yesterday"].contains(&&*query.to_lowercase()) {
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
        if cues.period.is_some() || cues.harness.is_some() || cues.asks_where_it_stands() {
            let scope = self.scope(cx, project.as_deref())?;
            cues = Cues::read(query, &Query::default(), Some(&scope));
            named = cues.projects.keys().max().map(|place| scope.projects.name(*place).to_owned());
        }
        if cues.is_all_there_is() {
            *project = project.take_if(|asked| asked != "*").or(named).or(project.take());
            if cues.asks_where_it_stands() {
                cx.note(format!(
                    "{} gives where a session stopped.",
                    if cx.is_command() { "`acg handoff ID`" } else { "op:handoff" }
                ));
            }
            let harness = cues.harness.map(|(harness, _)| harness);
            let period = cues.period.map(|(period, _)| period);
            return Ok(Some(Self { harness: self.harness.or(harness), period, ..self }));
        }
        Ok(None)
    }

    pub fn resolve(&self, cx: &Context, scope: &Scope) -> Result<SessionFilter> {
        let given =
            |text: &Option<String>| text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
        let session = given(&self.session);
        let sessions = match self.scope.filter(|kin| *kin != Kin::Auto) {
            Some(kin) => Some(kin.of(cx.db, cx.named_or_own_session(scope, session.as_deref())?.row)),
            None => session.map(|id| Session::find(cx.db, scope, &session_of(&id))?.with_descendants(cx.db)),
        };
        let known = Period::between(None, given(&self.as_of).as_deref())?;
        let period = Period::between(given(&self.since).as_deref(), given(&self.until).as_deref())?;
        Ok(SessionFilter {
            harness: self.harness,
            branch: given(&self.branch),
            sessions: sessions.transpose()?.or(self.rows.clone()),
            period: period.and(known).and(self.period.unwrap_or(Period::ALWAYS)),
            known_until: known.end,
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
