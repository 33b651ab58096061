//! On an edit: another agent at work on the same file, and a decision that names it.

use super::{Situation, decided, lately, source};
use crate::error::Result;
use crate::history::archive::{ActionFilter, StoredAction};
use crate::history::decisions::Decision;
use crate::history::projects::{self, path};
use crate::text;

/// Of one patch.
const MOST_FILES: usize = 8;
const EDITS_SEEN: usize = 50;
const QUOTED: usize = 200;

pub fn lines(it: &mut Situation) -> Result<Vec<String>> {
    let db = it.cx.db;
    let here = path::of(&it.cx.caller.cwd);
    let mut lines = Vec::new();
    let top = projects::checkout(&it.cx.caller.cwd, &it.cx.machine).map_or(here.clone(), |top| path::of(&top));
    let files = it.happening.edited.iter().map(|file| path::join(&here, file));
    for file in files.filter(|file| path::below(&top, file).is_some()).take(MOST_FILES) {
        let name = path::last(&file);
        let shown = text::line(path::below(&here, &file).unwrap_or(&file), 120);
        let filter = ActionFilter { file: Some(name), ..ActionFilter::default() };
        let edits = StoredAction::find(db, &it.scope, &lately(), &filter, EDITS_SEEN)?;
        let by_another = StoredAction::with_sessions(db, &it.scope, edits)?
            .into_iter()
            .find(|(session, edit)| it.is_other(session) && path::join(&session.cwd, &edit.target) == file);
        if let Some((session, edit)) = by_another.filter(|(_, edit)| it.told.is_news(&format!("edit {}", edit.row))) {
            let minutes = text::count((edit.at.seconds_ago().max(0) as usize).div_ceil(60).max(1), "minute");
            lines.push(format!(
                "Another agent changed {shown} within the last {minutes}: {}",
                source(&session.id, &session, edit.at)
            ));
        }
        for decision in Decision::of_the_user(db, &it.scope, Some(name), 1)? {
            // It may name another file of that name by its folder.
            let is_this = text::file_names(&decision.conclusion).any(|named| path::ends_with(&file, named));
            let is_in_context =
                it.own.as_ref().is_some_and(|own| own.row == decision.session && decision.at >= own.compacted);
            if is_this && !is_in_context && it.told.is_news(&decision.conclusion) {
                lines.push(format!("Decided about {shown}: {}", decided(&decision, QUOTED)));
            }
        }
    }
    Ok(lines)
}
