//! Files, commits, branches and pull requests, and how they are linked to sessions and to each other.
//!
//! No graph is stored. Each link is read from the actions that show it, so it has a source turn.

mod name;

use std::fmt;

use foldhash::HashSet;
use rusqlite::Connection;
use serde::Serialize;

pub use name::Artifact;

use super::ActionKind::{self, Change, Commit, Edit, PullRequest, Write};
use super::archive::{ActionFilter, Session, SessionFilter, StoredAction, StoredTurn};
use super::projects::{Scope, path};
use crate::error::Result;
use crate::ids::{Harness, Id};
use crate::text;
use crate::time::{Moment, Period};

/// The newest actions that are looked at for one kind of link.
const MOST_ACTIONS: usize = 400;
/// A commit that no session shows being made is credited to those that edited its files within this time before it.
const BEFORE_A_COMMIT: i64 = 6 * 3_600_000;

#[derive(Debug, Clone, Serialize)]
pub struct Link {
    /// How what it starts from stands to `to`.
    pub relation: &'static str,
    pub to: Artifact,
    /// A session's title, or a commit's subject.
    pub about: String,
    /// The turn that shows it.
    pub source: Id,
    pub at: Moment,
    /// The family, if `to` is a session.
    #[serde(skip)]
    pub family: Option<i64>,
}

impl fmt::Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let about = if self.about.is_empty() { String::new() } else { format!(" {}", text::line(&self.about, 60)) };
        write!(out, "{} {}{about} ({} {})", self.relation, self.to, self.source, self.at.local().date())
    }
}

pub struct Graph<'a> {
    pub db: &'a Connection,
    pub scope: &'a Scope,
    pub filter: &'a SessionFilter,
}

/// An action, with the session that did it.
type Deed = (Session, StoredAction);

impl Graph<'_> {
    /// The first of `meant` that has any links, with them.
    pub fn first_known(&self, meant: Vec<Artifact>) -> Result<Option<(Artifact, Vec<Link>)>> {
        for artifact in meant {
            let links = self.links(&artifact)?;
            if !links.is_empty() {
                return Ok(Some((artifact, links)));
            }
        }
        Ok(None)
    }

    /// One hop, each neighbour once. Within a relation, newest first.
    pub fn links(&self, from: &Artifact) -> Result<Vec<Link>> {
        let mut links = match from {
            Artifact::Session(id) => self.of_session(&Session::find(self.db, self.scope, id)?)?,
            Artifact::File(file) => self.of_file(file)?,
            Artifact::Commit(hash) => self.of_commit(hash)?,
            Artifact::Branch(branch) => self.of_branch(branch)?,
            Artifact::PullRequest(name) => self.of_pull_request(name)?,
        };
        let mut seen = HashSet::default();
        links.retain(|link| seen.insert(link.to.clone()));
        Ok(links)
    }

    fn of_session(&self, session: &Session) -> Result<Vec<Link>> {
        let filter = SessionFilter { sessions: Some(session.with_descendants(self.db)?), ..self.filter.clone() };
        let mut links = Vec::new();
        for (kinds, relation) in [(&[PullRequest][..], "worked on"), (&[Commit], "made"), (&[Edit, Write], "edited")] {
            let deeds = self.deeds(&filter, ActionFilter { kinds, ..ActionFilter::default() })?;
            links.extend(deeds.iter().map(|deed| to_object(relation, deed)));
        }
        let branch = session.branch.clone().filter(|branch| branch != "HEAD").map(Artifact::Branch);
        let on = |to| Link {
            relation: "on",
            to,
            about: String::new(),
            source: session.turn_id(session.last_turn),
            at: session.updated,
            family: None,
        };
        Ok(branch.map(on).into_iter().chain(links).collect())
    }

    fn of_file(&self, file: &str) -> Result<Vec<Link>> {
        let edits = self.deeds(self.filter, ActionFilter { file: Some(file), ..ActionFilter::default() })?;
        let mut links: Vec<_> = edits.iter().map(|deed| to_session("edited by", deed)).collect();
        for (session, change) in
            self.deeds(self.filter, ActionFilter { file: Some(file), kinds: &[Change], ..ActionFilter::default() })?
        {
            let commit = self.beside(&session, &change, Commit)?.pop();
            links.extend(commit.map(|commit| to_object("changed in", &(session, commit))));
        }
        Ok(links)
    }

    fn of_commit(&self, hash: &str) -> Result<Vec<Link>> {
        let mut deeds =
            self.deeds(self.filter, ActionFilter { words: vec![hash], kinds: &[Commit], ..ActionFilter::default() })?;
        deeds.retain(|(_, commit)| commit.target.starts_with(hash));
        let (logged, made): (Vec<_>, Vec<_>) = deeds.iter().partition(|(session, _)| session.harness == Harness::Git);
        let mut links: Vec<_> = made.iter().map(|deed| to_session("made by", deed)).collect();
        for deed @ (session, commit) in logged {
            let changes = self.beside(session, commit, Change)?;
            if made.is_empty() {
                let period = Period { start: Moment(commit.at.0 - BEFORE_A_COMMIT), end: Moment(commit.at.0 + 1000) };
                let edits = self.deeds(
                    &SessionFilter { period, ..self.filter.clone() },
                    ActionFilter { kinds: &[Edit, Write], ..ActionFilter::default() },
                )?;
                let is_in_it = |(editor, edit): &&Deed| {
                    self.scope.projects.are_one(editor.place, session.place)
                        && changes.iter().any(|change| path::ends_with(&edit.target, &change.target))
                };
                links.extend(edits.iter().filter(is_in_it).map(|deed| to_session("probably made by", deed)));
            }
            links.extend(changes.into_iter().map(|change| to_object("changed", &(deed.0.clone(), change))));
        }
        for deed in &deeds {
            links.extend(self.branch_of(deed)?);
            let numbered = pull_request_in(&deed.1.target).map(|number| Artifact::PullRequest(number.into()));
            links.extend(numbered.map(|to| Link { to, about: String::new(), ..to_object("from", deed) }));
        }
        Ok(links)
    }

    fn of_branch(&self, branch: &str) -> Result<Vec<Link>> {
        let filter = SessionFilter { branch: Some(branch.into()), ..self.filter.clone() };
        let worked = |session: Session| Link {
            relation: "worked on by",
            to: Artifact::of(&session),
            source: session.turn_id(1),
            at: session.updated,
            family: Some(session.family),
            about: session.title,
        };
        let mut links: Vec<_> =
            Session::latest(self.db, self.scope, &filter, 0, MOST_ACTIONS / 4)?.0.into_iter().map(worked).collect();
        for kinds in [&[PullRequest], &[Commit]] {
            links.extend(
                self.deeds(&filter, ActionFilter { kinds, ..ActionFilter::default() })?
                    .iter()
                    .map(|deed| to_object("has", deed)),
            );
        }
        Ok(links)
    }

    fn of_pull_request(&self, name: &str) -> Result<Vec<Link>> {
        let number = name.rsplit('#').next().unwrap_or(name);
        let mentions =
            |kinds| self.deeds(self.filter, ActionFilter { words: vec![number], kinds, ..ActionFilter::default() });
        let mut links = Vec::new();
        for deed in mentions(&[PullRequest])? {
            let Some(Artifact::PullRequest(whole)) = Artifact::pull_request(&deed.1.target) else { continue };
            if whole.eq_ignore_ascii_case(name) || whole.ends_with(&format!("#{name}")) {
                links.push(to_session("worked on by", &deed));
                links.extend(self.branch_of(&deed)?);
            }
        }
        let commits = mentions(&[Commit])?;
        let repository = name.rsplit_once('#').map(|(repository, _)| path::last(repository));
        let is_its = |(session, commit): &&Deed| {
            pull_request_in(&commit.target) == Some(number)
                && repository.is_none_or(|it| it.eq_ignore_ascii_case(&session.project))
        };
        Ok(links.into_iter().chain(commits.iter().filter(is_its).map(|deed| to_object("merged as", deed))).collect())
    }

    fn deeds(&self, sessions: &SessionFilter, filter: ActionFilter) -> Result<Vec<Deed>> {
        StoredAction::with_sessions(
            self.db,
            self.scope,
            StoredAction::find(self.db, self.scope, sessions, &filter, MOST_ACTIONS)?,
        )
    }

    /// The actions of one kind that follow the same turn.
    fn beside(&self, session: &Session, action: &StoredAction, kind: ActionKind) -> Result<Vec<StoredAction>> {
        StoredAction::of_kinds(self.db, session.row, action.turn..=action.turn, &[kind])
    }

    fn branch_of(&self, deed @ (session, action): &Deed) -> Result<Option<Link>> {
        let branch = StoredTurn::branch(self.db, session.row, action.turn)?.filter(|branch| branch != "HEAD");
        Ok(branch.map(|branch| Link { to: Artifact::Branch(branch), about: String::new(), ..to_object("on", deed) }))
    }
}

fn to_session(relation: &'static str, deed @ (session, _): &Deed) -> Link {
    Link {
        to: Artifact::of(session),
        about: session.title.clone(),
        family: Some(session.family),
        ..to_object(relation, deed)
    }
}

/// To the file, commit or pull request that the action was done to.
fn to_object(relation: &'static str, (session, action): &Deed) -> Link {
    let target = action.clone().seen_from(&session.cwd).target;
    let mut about = String::new();
    let to = match action.kind {
        Commit => {
            about = target.split_once(' ').unwrap_or_default().1.into();
            Artifact::commit(&target)
        }
        PullRequest => Artifact::pull_request(&target).unwrap_or(Artifact::PullRequest(target)),
        _ => Artifact::File(target),
    };
    Link { relation, to, about, source: session.turn_id(action.turn.max(1)), at: action.at, family: None }
}

/// The number in "Fix tax (#12)" or "Merge pull request #12", as forges write them.
fn pull_request_in(subject: &str) -> Option<&str> {
    let (_, rest) = subject.rsplit_once("(#").or_else(|| subject.split_once("pull request #"))?;
    rest.split([')', ' ']).next().filter(|number| number.parse::<u32>().is_ok())
}
