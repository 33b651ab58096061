//! Whose history a caller is asking about, and whose it may not see.

use std::fmt;
use std::path::Path;

use foldhash::HashSet;
use rusqlite::Connection;
use serde::Serialize;

use super::rule::Rule;
use super::{Evidence, HERE, Member, Place, PlaceId, Projects, path, plain, remote};
use crate::error::{Result, refuse};
use crate::settings::{About, Rules, Settings};
use crate::store::Machine;
use crate::store::database::{Json, Sql};
use crate::{ids, text};

pub struct Viewer<'a> {
    pub cwd: &'a Path,
    /// The family of the caller's own session, which is no history to it.
    pub family: Option<i64>,
    pub machine: &'a Machine,
    pub settings: &'a Settings,
    /// Each list that there is must name a project for it to be seen.
    pub limits: Vec<&'a [String]>,
    /// A principal's. Those on harnesses and sessions are already on the connection.
    pub rules: Option<&'a Rules>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Within,
    /// Not asked about, but there to be widened to.
    Elsewhere,
    Hidden,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "reach", content = "project")]
pub enum Reach {
    Project(String),
    AllProjects,
    AllFavouring(String),
    AllSinceNoProject,
    AllSinceNoHistory(String),
}

impl Reach {
    pub fn is_project(&self) -> bool {
        matches!(self, Self::Project(_))
    }

    /// What it is when the project is only preferred.
    pub fn widened(&self) -> Self {
        if let Self::Project(name) = self { Self::AllFavouring(name.clone()) } else { self.clone() }
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Project(name) => write!(out, "project {}", text::line(name, 60)),
            Self::AllProjects => write!(out, "all projects"),
            Self::AllFavouring(name) => write!(out, "all projects, favouring {}", text::line(name, 60)),
            Self::AllSinceNoProject => write!(out, "all projects (this folder is not one)"),
            Self::AllSinceNoHistory(name) => write!(out, "all projects ({} has no history yet)", text::line(name, 60)),
        }
    }
}

pub struct Scope {
    pub projects: Projects,
    pub reach: Reach,
    /// By place.
    standings: Vec<Standing>,
    /// The only ones that may be seen, if rules hide some. The index knows nothing of rules.
    sessions: Option<HashSet<i64>>,
}

impl Scope {
    /// `asked` is `*`, or a project's name, folder or remote. Without it, the project is the viewer's.
    pub fn new(db: &Connection, viewer: &Viewer, asked: Option<&str>) -> Result<Self> {
        let projects = Projects::load(db, Some(Place::inspect(&viewer.cwd.to_string_lossy(), viewer.machine)))?;
        let mut hidden = hidden(&projects, viewer)?;
        let seen: Option<Vec<(i64, Option<PlaceId>)>> =
            viewer.rules.map(|_| db.all("SELECT id, place FROM sessions", [], |row| row.try_into())).transpose()?;
        if let Some(seen) = &seen {
            let places: HashSet<_> = seen.iter().filter_map(|(_, place)| *place).collect();
            hidden.extend(projects.members.iter().map(|member| member.id).filter(|id| !places.contains(id)));
        }
        let sessions = seen.map(|seen| seen.into_iter().map(|(session, _)| session).collect());
        let mut standings =
            vec![Standing::Hidden; projects.members.iter().map(|m| m.id as usize + 1).max().unwrap_or(1)];
        for member in projects.members.iter().filter(|member| member.id != HERE && !hidden.contains(&member.id)) {
            standings[member.id as usize] = Standing::Within;
        }
        let mut scope = Self { projects, reach: Reach::AllProjects, standings, sessions };
        match asked.map(str::trim).filter(|asked| !asked.is_empty()) {
            Some("*") => {}
            Some(asked) => scope.narrow(&scope.find(db, asked, viewer)?),
            None if viewer.cwd == viewer.machine.home || viewer.cwd.parent().is_none() => {
                scope.reach = Reach::AllSinceNoProject
            }
            None => scope.narrow_to_own(db, viewer)?,
        }
        Ok(scope)
    }

    pub fn standing(&self, place: PlaceId) -> Standing {
        self.standings.get(place as usize).copied().unwrap_or(Standing::Hidden)
    }

    /// `session` is asked for only if it matters.
    pub fn admits(&self, session: impl FnOnce() -> i64) -> bool {
        self.sessions.as_ref().is_none_or(|sessions| sessions.contains(&session()))
    }

    /// The places asked about, for `place IN (SELECT value FROM json_each(?))`.
    pub fn within(&self) -> Json<Vec<PlaceId>> {
        Json((0..self.standings.len() as PlaceId).filter(|place| self.standing(*place) == Standing::Within).collect())
    }

    /// The main checkout of the viewer's repository.
    pub fn root(&self) -> &str {
        &self.here().place.root
    }

    /// To the project that `place` is in, whatever was asked about before.
    pub fn narrow_to(&mut self, place: PlaceId) {
        for it in self.standings.iter_mut().filter(|it| **it == Standing::Elsewhere) {
            *it = Standing::Within;
        }
        let project = self.projects.key(place).to_owned();
        self.narrow(&project);
    }

    /// To the viewer's own project, even if that has no history, and never to a namesake.
    pub fn narrow_to_here(&mut self) {
        self.narrow_to(HERE);
        let here = self.here();
        let is_near = |root: &str| {
            path::ancestors(root).any(|it| it == here.place.root && !path::is_homelike(it)) || root == here.place.root
        };
        // A folder that has gone is matched by its name alone, which is good enough only where it can be questioned.
        let guessed =
            self.projects.members.iter().filter(|it| it.is_guess && !here.is_guess && !is_near(&it.place.root));
        for id in guessed.map(|member| member.id as usize).collect::<Vec<_>>() {
            self.standings[id] = Standing::Hidden;
        }
    }

    pub fn visible_places(&self) -> impl Iterator<Item = PlaceId> {
        self.visible().map(|member| member.id)
    }

    fn visible(&self) -> impl Iterator<Item = &Member> {
        self.projects.members.iter().filter(|member| self.standing(member.id) != Standing::Hidden)
    }

    fn here(&self) -> &Member {
        self.projects.member(HERE).expect("the viewer's place was added")
    }

    fn narrow(&mut self, project: &str) {
        for member in self.projects.members.iter() {
            let standing = &mut self.standings[member.id as usize];
            if member.project == project {
                self.reach = Reach::Project(self.projects.name(member.id).into());
            } else if *standing == Standing::Within {
                *standing = Standing::Elsewhere;
            }
        }
    }

    fn narrow_to_own(&mut self, db: &Connection, viewer: &Viewer) -> Result<()> {
        let here = self.here();
        // A folder outside git has only its name to go by.
        let namesakes = if here.place.evidence == Evidence::Plain { self.called(&here.place.name) } else { Vec::new() };
        for project in [here.project.clone()].into_iter().chain(<[_; 1]>::try_from(namesakes).into_iter().flatten()) {
            let places: Vec<_> =
                self.visible().filter(|member| member.project == project).map(|member| member.id).collect();
            let sql =
                "SELECT 1 FROM sessions WHERE place IN (SELECT value FROM json_each(?)) AND family IS NOT ? LIMIT 1";
            if db.value::<bool>(sql, (Json(places), viewer.family))?.is_some() {
                self.narrow(&project);
                return Ok(());
            }
        }
        self.reach = Reach::AllSinceNoHistory(self.projects.name(HERE).into());
        Ok(())
    }

    fn called(&self, name: &str) -> Vec<String> {
        let (name, remote) = (plain(name), remote::normalise(name).unwrap_or(name.to_lowercase()));
        let fits = |member: &&Member| {
            plain(path::last(&member.project)) == name
                || member.project == remote
                || member.project.ends_with(&format!("/{remote}"))
        };
        let mut found: Vec<_> = self.visible().filter(fits).map(|member| member.project.clone()).collect();
        if found.is_empty() {
            found.extend(
                self.visible().filter(|member| plain(&member.place.name) == name).map(|member| member.project.clone()),
            );
        }
        found.sort();
        found.dedup();
        found
    }

    fn find(&self, db: &Connection, asked: &str, viewer: &Viewer) -> Result<String> {
        let mut found = Vec::new();
        if asked.starts_with(['/', '~', '.']) || asked.as_bytes().get(1) == Some(&b':') {
            let folder = path::join(&path::of(viewer.cwd), &path::of(&viewer.machine.expand(asked)));
            let there = Projects::load(db, Some(Place::inspect(&folder, viewer.machine)))?;
            let kin: HashSet<_> = there
                .member(HERE)
                .into_iter()
                .flat_map(|it| there.members.iter().filter(|m| m.project == it.project))
                .map(|m| m.id)
                .collect();
            found.extend(self.visible().find(|member| kin.contains(&member.id)).map(|member| member.project.clone()));
        } else {
            found = self.called(asked);
        }
        match &found[..] {
            [only] => Ok(only.clone()),
            [] => {
                let names: HashSet<_> = self.visible().map(|member| self.projects.name(member.id).to_owned()).collect();
                let nearest = text::list(ids::nearest(asked, names));
                let hint = if nearest.is_empty() { nearest } else { format!(" Nearest: {nearest}.") };
                refuse!("No project `{asked}` has history that is visible from here.{hint}")
            }
            _ if found.contains(&self.here().project) && !found.iter().any(|project| project == asked) => {
                Ok(self.here().project.clone())
            }
            _ => {
                let address = |project: &String| {
                    let member = self
                        .visible()
                        .find(|member| member.project == *project && member.is_guess && !project.contains('/'));
                    member.map_or(project.clone(), |member| member.place.cwd.clone())
                };
                refuse!("Several projects are called `{asked}`. Name one of {}.", text::list(found.iter().map(address)))
            }
        }
    }
}

fn hidden(projects: &Projects, viewer: &Viewer) -> Result<HashSet<PlaceId>> {
    let mut hidden = projects.named_by(&viewer.settings.exclude, viewer.machine)?;
    let [allowed, denied] =
        viewer.rules.map(|rules| [rules.allowed(About::Project), rules.denied(About::Project)]).unwrap_or_default();
    hidden.extend(projects.named_by(&denied, viewer.machine)?);
    for limit in viewer.limits.iter().copied().chain(Some(&allowed[..]).filter(|allowed| !allowed.is_empty())) {
        let allowed = projects.named_by(limit, viewer.machine)?;
        hidden.extend(projects.members.iter().map(|member| member.id).filter(|id| !allowed.contains(id)));
    }
    for rule in &viewer.settings.private {
        let rule = Rule::new(rule, viewer.machine)?;
        let private: Vec<_> = projects.covered(&rule).collect();
        let here = private.iter().find(|member| member.id == HERE && (!member.is_guess || rule.matches(member)));
        hidden.extend(
            private
                .iter()
                .filter(|member| {
                    here.is_none_or(|here| {
                        here.project != member.project && path::below(&member.place.root, &here.place.cwd).is_none()
                    })
                })
                .map(|member| member.id),
        );
    }
    Ok(hidden)
}
