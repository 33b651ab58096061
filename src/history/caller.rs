//! Works out which stored session is the caller's own, from what its client lets on.

use rusqlite::Connection;

use super::model::Key;
use crate::error::Result;
use crate::store::database::Sql;

/// Enough to reach back past what other agents have done since the caller's previous call.
const RECENT_ACTIONS: u32 = 2000;

#[derive(Debug, Clone, Default)]
pub enum Hint {
    #[default]
    None,
    /// Codex names the thread in every call.
    Thread(String),
    /// Claude Code names a session at launch, wrongly under `--continue`. It also names each tool call, but writes
    /// that to the transcript only afterwards, so it is the previous call that can be looked up.
    Launch { session: Option<String>, previous_call: Option<String> },
}

/// The row of the session, and that of its family.
pub fn own_session(db: &Connection, hint: &Hint) -> Result<Option<(i64, i64)>> {
    let named =
        |id: &String| db.value::<i64>("SELECT id FROM sessions WHERE native_id = ? AND place IS NOT NULL", [id]);
    let row = match hint {
        Hint::None => None,
        Hint::Thread(thread) => named(thread)?,
        Hint::Launch { session, previous_call } => {
            let sql = "SELECT family FROM (SELECT call, session FROM actions ORDER BY id DESC LIMIT ?), sessions
                       WHERE call = ? AND sessions.id = session";
            let by_call =
                previous_call.as_ref().map(|call| db.value(sql, (RECENT_ACTIONS, Key::of(call).0))).transpose()?;
            let row = by_call.flatten().or(session.as_ref().map(named).transpose()?.flatten());
            // After `/clear` both still name the old session, which is then the very one the user is asking about.
            let successor = "SELECT next.id FROM sessions old, sessions next
                             WHERE old.id = ? AND next.place = old.place AND next.harness = old.harness
                                AND next.follows_clear AND next.born >= old.updated ORDER BY next.born DESC";
            db.value(successor, [row])?.or(row)
        }
    };
    db.one("SELECT id, family FROM sessions WHERE id = ?", [row], |row| row.try_into())
}
