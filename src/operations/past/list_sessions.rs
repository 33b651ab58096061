use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Narrowing;
use crate::error::Result;
use crate::history::archive::{Session, SessionFilter, StoredAction, StoredTurn};
use crate::history::projects::Reach;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const USUAL_LIMIT: usize = 15;
const MOST: usize = 150;
/// The room for a request, and for the files.
const PART: usize = 110;

/// List recent agent sessions, newest first, each with its request and the files that it edited.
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
        let wider = &SessionFilter { harness: filter.harness, ..SessionFilter::default() };
        let latest = (total == 0).then(|| Session::latest(cx.db, &scope, wider, 0, 1)).transpose()?;
        let next = match latest.and_then(|(mut latest, _)| latest.pop()) {
            Some(latest) => Some(format!("ask more widely. The latest is {}, of {}.", latest.id, latest.updated)),
            None => (!sessions.is_empty()).then(|| format!("describe a session{more}.")),
        };
        let listed = |session: Session| {
            let request = StoredTurn::request(cx.db, session.row)?.map(|turn| text::line(turn.headline(), PART));
            Ok(Listed {
                request: request.filter(|request| !request.starts_with(session.title.trim_end_matches('…'))),
                files: StoredAction::files(cx.db, &session.with_descendants(cx.db)?, filter.period, &session.cwd)?,
                session,
            })
        };
        let sessions = sessions.into_iter().map(listed).collect::<Result<_>>()?;
        Ok(Sessions { reach: scope.reach, total, sessions, next })
    }
}

#[derive(Serialize)]
pub struct Sessions {
    #[serde(flatten)]
    reach: Reach,
    total: usize,
    sessions: Vec<Listed>,
    #[serde(skip)]
    next: Option<String>,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    session: Session,
    /// Unless that is its title.
    request: Option<String>,
    files: Vec<String>,
}

impl fmt::Display for Sessions {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{} in {}, as {}:", text::count(self.total, "session"), self.reach, text::QUOTED_HISTORY)?;
        for Listed { session, request, files } in &self.sessions {
            writeln!(out, "{session}")?;
            if let Some(request) = request {
                writeln!(out, "  asked: {request}")?;
            }
            if !files.is_empty() {
                writeln!(out, "  edited {}: {}", files.len(), text::line(&text::list(files), PART))?;
            }
        }
        Ok(())
    }
}

impl Reply for Sessions {
    fn next(&self) -> Option<&str> {
        self.next.as_deref()
    }
}
