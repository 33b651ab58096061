//! Where the work in the caller's folder was left.

use serde::Serialize;

use super::session_of;
use crate::error::{Result, refuse};
use crate::history::archive::{Session, SessionFilter, StoredTurn};
use crate::history::projects::{self, Scope, path};
use crate::history::recall::Passage;
use crate::operations::Context;

/// Only so many of the project's latest sessions are considered.
const CONSIDERED: usize = 20;

/// A session's last real request, and the answer that closed it.
#[derive(Serialize)]
pub struct LeftOff {
    pub request: Passage,
    pub answer: Option<Passage>,
}

impl LeftOff {
    /// The two take about `room` bytes. `None` if nothing was ever asked.
    pub fn of(cx: &Context, session: &Session, room: usize) -> Result<Option<Self>> {
        let Some(request) = StoredTurn::request_before(cx.db, session.row, u32::MAX)? else { return Ok(None) };
        let answer = StoredTurn::answer_after(cx.db, session.row, request.n)?
            .map(|turn| Passage::of(session, turn, room * 2 / 3));
        Ok(Some(Self { request: Passage::of(session, request, room / 3), answer }))
    }
}

/// Earlier sessions in which something was done: those of this branch and this worktree first, and then the latest.
pub fn likeliest(cx: &Context, scope: &Scope, most: usize) -> Result<Vec<Session>> {
    let top = projects::checkout(&cx.caller.cwd, &cx.machine);
    let branch = top.as_deref().and_then(projects::branch);
    let top = top.as_deref().map(path::of);
    let own = cx.own_session(scope)?.map(|own| own.family);
    let mut sessions = Session::latest(cx.db, scope, &SessionFilter::default(), 0, CONSIDERED)?.0;
    if branch.is_some() {
        let on_branch = SessionFilter { branch: branch.clone(), ..SessionFilter::default() };
        let mut older = Session::latest(cx.db, scope, &on_branch, 0, most + 1)?.0;
        older.retain(|older| sessions.iter().all(|known| known.row != older.row));
        sessions.extend(older);
    }
    let is_here = |session: &Session| {
        let its_top = projects::checkout(session.cwd.as_ref(), &cx.machine);
        top.is_some() && its_top.as_deref().map(path::of) == top && std::path::Path::new(&session.cwd).exists()
    };
    sessions.sort_by_cached_key(|session| (branch.is_none() || session.branch != branch, !is_here(session)));
    let others = sessions.into_iter().filter(|session| Some(session.family) != own);
    let with_content =
        others.filter_map(|it| StoredTurn::has_content(cx.db, it.row).map(|has| has.then_some(it)).transpose());
    with_content.take(most).collect()
}

/// The session that `id` names, or else the one to pick up from.
pub fn named_or_likeliest(cx: &Context, id: Option<&str>, project: Option<&str>) -> Result<(Session, Scope)> {
    let id = id.filter(|id| !id.is_empty());
    let scope = cx.scope(id.map(|_| "*").or(project))?;
    let session = match id {
        Some(id) => Some(Session::find(cx.db, &scope, &session_of(id))?),
        None => likeliest(cx, &scope, 1)?.pop(),
    };
    let Some(session) = session else { refuse!("There is no earlier session in {}.", scope.reach) };
    Ok((session, scope))
}
