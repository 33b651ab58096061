//! At the start of a session and after a compaction: where the branch and the project stand.

use super::{Situation, decided, framed, lately, some_files, source};
use crate::error::Result;
use crate::history::archive::{Session, StoredAction};
use crate::history::decisions::Decision;
use crate::operations::past::left_off;
use crate::text;
use crate::time::Period;

const MOST_TOKENS: usize = 300;
const OF_EACH: usize = 3;
const QUOTED: usize = 130;

pub fn lines(it: &mut Situation) -> Result<Vec<String>> {
    let compacted = it.own.as_ref().map_or(0, |own| own.compacted.0);
    if it.happening.is_repeated && !it.told.is_news(&format!("briefing {compacted}")) {
        return Ok(Vec::new());
    }
    let (db, scope, lately) = (it.cx.db, &it.scope, lately());
    let mut live = Session::latest(db, scope, &lately, 0, OF_EACH + 1)?.0;
    live.retain(|session| it.is_other(session));
    let mut latest = left_off::likeliest(it.cx, scope, OF_EACH)?;
    latest.retain(|session| it.is_other(session) && live.iter().all(|live| live.row != session.row));

    let work = |label: &str, sessions: &[Session], period: Period| -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for session in sessions {
            let Some(request) = it.request(session, u32::MAX, QUOTED)? else { continue };
            let files = some_files(&StoredAction::files(db, &session.with_descendants(db)?, period, &session.cwd)?);
            lines.push(format!("{label}: {} {request}{files}", source(&session.id, session, session.updated)));
        }
        Ok(lines)
    };
    let decisions = Decision::of_the_user(db, scope, None, OF_EACH)?;
    let kinds = [
        work("Active in the last minutes", &live, lately.period)?,
        work("Latest work", &latest, Period::ALWAYS)?,
        decisions.iter().map(|decision| format!("Decided: {}", decided(decision, QUOTED))).collect(),
    ];

    // The first of each kind gets its room before the second of any.
    let mut left = MOST_TOKENS - text::most_tokens(&framed(&[]));
    let mut kept = Vec::new();
    for (n, kind) in (0..OF_EACH).flat_map(|n| (0..kinds.len()).map(move |kind| (n, kind))) {
        let cost = kinds[kind].get(n).map(|line| text::most_tokens(line) + 1 + line.matches('<').count());
        if let Some(rest) = cost.and_then(|cost| left.checked_sub(cost)) {
            left = rest;
            kept.push((kind, n));
        }
    }
    kept.sort();
    Ok(kept.into_iter().map(|(kind, n)| kinds[kind][n].clone()).collect())
}
