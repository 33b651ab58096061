//! Which working directories are one project.
//!
//! Sessions point at places, and places are grouped afresh for each question. So what a later session reveals about
//! a repository reaches the earlier ones, and nothing is reindexed.

pub mod path;
mod place;
pub mod remote;
mod rule;
mod scope;

use foldhash::HashMap;
use rusqlite::Connection;

pub use place::{Evidence, Place, branch, checkout, common_folder};
pub use scope::{Reach, Scope, Standing, Viewer};

use super::model::SessionFacts;
use crate::error::Result;
use crate::store::Machine;
use crate::store::database::Sql;

pub type PlaceId = i64;

/// The id of the caller's own place, which is not stored.
pub const HERE: PlaceId = 0;

struct Member {
    id: PlaceId,
    place: Place,
    /// The same for every place of one project: its remote, or its root, or its plain name.
    project: String,
    /// It is in its project by name alone.
    is_guess: bool,
}

pub struct Projects {
    members: Vec<Member>,
}

impl Projects {
    pub fn load(db: &Connection, here: Option<Place>) -> Result<Self> {
        let sql = "SELECT id, cwd, root, name, nullif(recorded_remote, ''), remote, evidence, repository
                   FROM places ORDER BY id";
        let mut places = db.all(sql, [], |row| {
            let (cwd, root, name) = (row.get(1)?, row.get(2)?, row.get(3)?);
            Ok((
                row.get(0)?,
                Place {
                    cwd,
                    root,
                    name,
                    recorded_remote: row.get(4)?,
                    remote: row.get(5)?,
                    evidence: row.get(6)?,
                    repository: row.get(7)?,
                },
            ))
        })?;
        places.extend(here.map(|place| (HERE, place)));
        Ok(Self::group(places))
    }

    pub(super) fn group(mut places: Vec<(PlaceId, Place)>) -> Self {
        // A repository that has moved, or changed its remote, takes its past along.
        let latest: HashMap<_, _> = places
            .iter()
            .filter_map(|(_, it)| Some((it.repository.clone()?, (it.root.clone(), it.remote.clone()))))
            .collect();
        for (_, place) in &mut places {
            if let Some(now) = place.repository.as_ref().and_then(|repository| latest.get(repository)) {
                (place.root, place.remote) = now.clone();
            }
            if place.name.is_empty() {
                place.name = "unknown".into();
            }
        }

        // What git said of a root outranks what a transcript said, and a later word outranks an earlier one.
        let mut roots: HashMap<&str, &str> = HashMap::default();
        let all = || places.iter().map(|(_, place)| place);
        roots.extend(
            all().filter(|place| place.evidence == Evidence::Repository).map(|place| (&*place.root, &*place.root)),
        );
        roots.extend(all().filter_map(|place| Some((&*place.root, place.recorded_remote.as_deref()?))));
        roots.extend(all().filter_map(|place| Some((&*place.root, place.remote.as_deref()?))));

        let certain = |place: &Place| -> Option<String> {
            let is_gone = !matches!(place.evidence, Evidence::Repository | Evidence::Plain);
            let mut above = path::ancestors(&place.root).take(if is_gone { usize::MAX } else { 1 });
            let inherited = above.find_map(|folder| roots.get(folder).filter(|_| !path::is_homelike(folder)).copied());
            let own = (!is_gone).then_some(&*place.root);
            place.recorded_remote.as_deref().or(place.remote.as_deref()).or(inherited).or(own).map(str::to_owned)
        };
        let known: Vec<_> = all().map(certain).collect();

        let mut by_name: HashMap<String, Vec<&str>> = HashMap::default();
        for (place, project) in all().zip(&known) {
            let Some(project) = project else { continue };
            let folder = matches!(place.evidence, Evidence::Repository | Evidence::Layout).then_some(&*place.name);
            for name in [path::last(project)].into_iter().chain(folder) {
                let namesakes = by_name.entry(plain(name)).or_default();
                if !namesakes.contains(&project.as_str()) {
                    namesakes.push(project);
                }
            }
        }
        let were_repositories: HashMap<&str, &str> = all()
            .filter(|place| {
                matches!(place.evidence, Evidence::Branch | Evidence::Layout) && !path::is_homelike(&place.root)
            })
            .map(|place| (&*place.root, &*place.name))
            .collect();
        let guess = |place: &Place| {
            let outermost = path::ancestors(&place.root).filter_map(|folder| were_repositories.get(folder)).last();
            let name = plain(outermost.copied().unwrap_or(&place.name));
            match by_name.get(&name).map(Vec::as_slice) {
                Some([only]) => only.to_string(),
                _ => name,
            }
        };
        let projects: Vec<_> =
            all().zip(&known).map(|(place, known)| known.clone().unwrap_or_else(|| guess(place))).collect();
        let guesses: Vec<_> = known.iter().map(Option::is_none).collect();
        let members = places.into_iter().zip(projects).zip(guesses);
        Self {
            members: members
                .map(|(((id, place), project), is_guess)| Member { id, place, project, is_guess })
                .collect(),
        }
    }

    fn member(&self, id: PlaceId) -> Option<&Member> {
        let stored = || {
            self.members.binary_search_by_key(&id, |member| if member.id == HERE { PlaceId::MAX } else { member.id })
        };
        if id == HERE {
            self.members.last().filter(|last| last.id == HERE)
        } else {
            stored().ok().map(|at| &self.members[at])
        }
    }

    /// How many places have history.
    pub fn places(&self) -> usize {
        self.members.iter().filter(|member| member.id != HERE).count()
    }

    /// The remote or the root of the project that `place` is in.
    pub fn key(&self, place: PlaceId) -> &str {
        self.member(place).map_or("", |member| &member.project)
    }

    /// What a question can name that project by: its remote or root, or else a folder of it.
    pub fn address(&self, place: PlaceId) -> &str {
        Some(self.key(place)).filter(|key| key.contains('/')).unwrap_or(self.cwd(place))
    }

    pub fn are_one(&self, a: PlaceId, b: PlaceId) -> bool {
        self.member(a).is_some() && self.key(a) == self.key(b)
    }

    /// What people call the project that `place` is in.
    pub fn name(&self, place: PlaceId) -> &str {
        let Some(member) = self.member(place) else { return "" };
        if member.project.contains('/') {
            return path::last(&member.project);
        }
        let named = |other: &&Member| other.project == member.project && plain(&other.place.name) == member.project;
        &self.members.iter().find(named).unwrap_or(member).place.name
    }

    pub fn cwd(&self, place: PlaceId) -> &str {
        self.member(place).map_or("", |member| &member.place.cwd)
    }
}

/// The id of the place where a new session ran. Its folder is inspected now, while it may still exist.
pub fn record(db: &Connection, session: &SessionFacts, machine: &Machine) -> Result<PlaceId> {
    let place = Place::of_session(session, machine);
    let (cwd, remote) = (&place.cwd, session.remote.as_deref().unwrap_or_default());
    // Of a folder that has gone, what was seen earlier is the best there is.
    let is_gone = !matches!(place.evidence, Evidence::Repository | Evidence::Plain);
    let known = "SELECT max(id) FROM places WHERE cwd = ?1 AND recorded_remote = ?2
                    AND (?3 OR root = ?4 AND remote IS ?5 AND evidence = ?6 AND repository IS ?7)";
    if let Some(id) =
        db.value(known, (cwd, remote, is_gone, &place.root, &place.remote, place.evidence, &place.repository))?
    {
        return Ok(id);
    }
    let sql = "INSERT INTO places (cwd, recorded_remote, root, name, remote, evidence, repository)
               VALUES (?, ?, ?, ?, ?, ?, ?)";
    db.run(sql, (cwd, remote, place.root, place.name, place.remote, place.evidence, place.repository))?;
    Ok(db.last_insert_rowid())
}

/// A name without case or punctuation.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
