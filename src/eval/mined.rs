//! Questions from the user's own history:
//! an opening request, answered by the earlier sessions that edited the same files.

use foldhash::{HashMap, HashSet};
use rusqlite::Connection;

use super::Case;
use crate::error::Result;
use crate::history::archive::{Session, SessionFilter, StoredAction, StoredTurn};
use crate::history::projects::Scope;
use crate::text;
use crate::time::Period;

/// The newest sessions that are looked at.
const MOST_SESSIONS: usize = 2000;
/// A shorter request does not say what it is about, and a longer one is cut to this.
const REQUEST: std::ops::Range<usize> = 30..1000;
/// A file that more sessions than this edit, such as a changelog, does not relate them.
const COMMON: usize = 8;

struct Work {
    session: Session,
    family: Vec<i64>,
    files: HashSet<String>,
}

pub fn cases(db: &Connection, scope: &Scope) -> Result<Vec<Case>> {
    let mut projects: HashMap<String, Vec<Work>> = HashMap::default();
    for session in Session::latest(db, scope, &SessionFilter::default(), 0, MOST_SESSIONS)?.0 {
        let family = session.with_descendants(db)?;
        let files = StoredAction::files(db, &family, Period::ALWAYS, &session.cwd)?.into_iter().collect();
        projects.entry(session.project.clone()).or_default().push(Work { session, family, files });
    }
    let mut cases = Vec::new();
    for project in projects.values() {
        let mut editors: HashMap<&str, usize> = HashMap::default();
        for file in project.iter().flat_map(|work| &work.files) {
            *editors.entry(file).or_default() += 1;
        }
        for work in project {
            let past: Vec<_> = project.iter().filter(|other| other.session.updated < work.session.started).collect();
            let grade = |other: &&Work| {
                let shared = work.files.intersection(&other.files).filter(|file| editors[file.as_str()] <= COMMON);
                Some((other.session.native_id.clone(), shared.take(3).count() as f32)).filter(|(_, grade)| *grade > 0.0)
            };
            let request = StoredTurn::request(db, work.session.row)?.filter(|turn| turn.text.len() >= REQUEST.start);
            let case = request.map(|request| Case {
                id: work.session.id.to_string(),
                query: text::clip(&request.text, REQUEST.end).into(),
                grades: past.iter().filter_map(grade).collect(),
                past: Some(past.iter().flat_map(|other| other.family.clone()).collect()),
                ..Case::default()
            });
            cases.extend(case.filter(|case| !case.grades.is_empty()));
        }
    }
    cases.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(cases)
}
