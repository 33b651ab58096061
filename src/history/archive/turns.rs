//! Reading stored turns.

use rusqlite::{Connection, Params, Row};

use super::{Session, Unpacked};
use crate::error::{Error, Result};
use crate::history::projects::Scope;
use crate::history::{Role, model};
use crate::ids::Id;
use crate::search::Query;
use crate::store::database::Sql;
use crate::time::Moment;

/// A prompt shorter than this is a "yes" or a "commit", and says nothing of what the session was for.
const SUBSTANTIAL: usize = 20;

#[derive(Debug, Clone)]
pub struct StoredTurn {
    pub row: i64,
    pub session: i64,
    pub n: u32,
    pub role: Role,
    pub at: Moment,
    pub text: String,
}

impl StoredTurn {
    pub fn get(db: &Connection, row: i64) -> Result<Option<Self>> {
        Ok(Self::select(db, "id = ?", [row])?.pop())
    }

    /// An edit as the index has it: the file, and the names that were declared in it.
    pub fn of_edit(db: &Connection, action: i64) -> Result<Option<Self>> {
        let sql =
            "SELECT -id, session, max(turn, 1), 'edit', at, target || coalesce(' (' || nullif(names, '') || ')', '')
                   FROM actions LEFT JOIN written ON action = id WHERE id = ? AND outcome IN ('ok', 'unknown')";
        db.one(sql, [action], Self::read)
    }

    pub fn numbered(db: &Connection, session: i64, n: u32) -> Result<Option<Self>> {
        Ok(Self::select(db, "session = ? AND n = ?", (session, n))?.pop())
    }

    /// Up to `count` turns of the conversation from `n` on.
    pub fn from(db: &Connection, session: i64, n: u32, count: u32) -> Result<Vec<Self>> {
        Self::select(db, "session = ? AND n >= ? AND role != 'title' ORDER BY n LIMIT ?", (session, n, count))
    }

    /// Up to `count` turns of the conversation before `n`, nearest first.
    pub fn before(db: &Connection, session: i64, n: u32, count: u32) -> Result<Vec<Self>> {
        Self::select(db, "session = ? AND n < ? AND role != 'title' ORDER BY n DESC LIMIT ?", (session, n, count))
    }

    /// The first request with some substance.
    pub fn request(db: &Connection, session: i64) -> Result<Option<Self>> {
        let mut first =
            Self::select(db, "session = ? AND role IN ('user', 'plan', 'task') ORDER BY n LIMIT 3", [session])?;
        let best = first.iter().position(|turn| turn.text.len() > SUBSTANTIAL).unwrap_or_default();
        Ok((!first.is_empty()).then(|| first.swap_remove(best)))
    }

    /// The agent's last words of some length: the very last are often about a commit.
    pub fn outcome(db: &Connection, session: i64) -> Result<Option<Self>> {
        const A_SUMMARY: usize = 200;
        let mut last = Self::select(db, "session = ? AND role = 'agent' ORDER BY n DESC LIMIT 4", [session])?;
        let best = last.iter().position(|turn| turn.text.len() > A_SUMMARY).unwrap_or_default();
        Ok((!last.is_empty()).then(|| last.swap_remove(best)))
    }

    /// What the agent said last before the user spoke again, if it spoke after turn `n`.
    pub fn answer_after(db: &Connection, session: i64, n: u32) -> Result<Option<Self>> {
        let condition = "session = ?1 AND n > ?2 AND role IN ('agent', 'plan') AND n < coalesce(
                (SELECT n FROM turns WHERE session = ?1 AND n > ?2 AND role = 'user' ORDER BY n LIMIT 1), 1 << 32)
            ORDER BY n DESC LIMIT 1";
        Ok(Self::select(db, condition, (session, n))?.pop())
    }

    /// The user's first words after turn `n`.
    pub fn prompt_after(db: &Connection, session: i64, n: u32) -> Result<Option<Self>> {
        Ok(Self::select(db, "session = ? AND n > ? AND role = 'user' ORDER BY n LIMIT 1", (session, n))?.pop())
    }

    /// The last request up to turn `n` that says what is wanted, as "yes" and "commit and push it" do not.
    pub fn request_before(db: &Connection, session: i64, n: u32) -> Result<Option<Self>> {
        let condition = "session = ? AND n <= ? AND role IN ('user', 'plan', 'task') ORDER BY n DESC LIMIT 8";
        let mut last = Self::select(db, condition, (session, n))?;
        let best = last.iter().position(Self::is_substantial).unwrap_or(last.len().saturating_sub(1));
        Ok((!last.is_empty()).then(|| last.swap_remove(best)))
    }

    /// The same among only what the user typed, or the plan that they started the session with.
    pub fn typed_before(db: &Connection, session: i64, n: u32) -> Result<Option<Self>> {
        let condition =
            "session = ? AND n <= ? AND (role = 'user' OR role = 'plan' AND n = 1) ORDER BY n DESC LIMIT 12";
        Ok(Self::select(db, condition, (session, n))?
            .into_iter()
            .find(|turn| turn.is_substantial() && !turn.is_answer()))
    }

    /// To an agent's questions, whose words it holds too.
    pub fn is_answer(&self) -> bool {
        model::is_answer(&self.text)
    }

    fn is_substantial(&self) -> bool {
        Self::says_what_is_wanted(&self.text)
    }

    pub fn says_what_is_wanted(prompt: &str) -> bool {
        const ROUTINE: &str = "ok okay yes yeah thanks thank great good perfect now go ahead continue proceed \
            commit push pr open create all change everything let";
        let routine = Query::parse(ROUTINE);
        let subject = Query::subject(&prompt[..prompt.floor_char_boundary(200)]).terms;
        !prompt.starts_with('!') && subject.iter().filter(|term| routine.index_of(&term.text).is_none()).count() > 1
    }

    /// Something was asked and answered, or something was changed.
    pub fn has_content(db: &Connection, session: i64) -> Result<bool> {
        let has = |sql| Ok::<_, Error>(db.value::<bool>(sql, [session])?.is_some());
        let request = Self::request_before(db, session, u32::MAX)?;
        let is_asked = request.is_some_and(|request| request.is_substantial() || request.text.starts_with('/'));
        Ok(is_asked && has("SELECT 1 FROM turns WHERE session = ? AND role IN ('agent', 'plan')")?
            || has("SELECT 1 FROM actions WHERE session = ? AND +kind IN ('edit', 'write') AND outcome = 'ok'")?)
    }

    /// The id of the turn with this row, if the viewer may see it.
    pub fn id(db: &Connection, scope: &Scope, row: i64) -> Result<Option<Id>> {
        let Some((session, n)) = db.one("SELECT session, n FROM turns WHERE id = ?", [row], |row| row.try_into())?
        else {
            return Ok(None);
        };
        Ok(Session::locate(db, scope, session, n)?.map(|(id, _)| id))
    }

    pub fn branch(db: &Connection, session: i64, n: u32) -> Result<Option<String>> {
        db.value("SELECT branch FROM turns WHERE session = ? AND n = ?", (session, n))
    }

    pub fn count(db: &Connection, session: i64) -> Result<u32> {
        Ok(db.value("SELECT count(*) FROM turns WHERE session = ? AND role != 'title'", [session])?.unwrap_or_default())
    }

    /// A plan is known by its heading, and anything else by its opening words.
    pub fn headline(&self) -> &str {
        let heading = self.text.lines().next().filter(|_| self.role == Role::Plan);
        heading.map_or(&self.text, |heading| heading.trim_start_matches(['#', ' ']))
    }

    fn select(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        db.all(&format!("SELECT id, session, n, role, at, text FROM turns WHERE {condition}"), params, Self::read)
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let (row, session, n, role, at, Unpacked(text)) = row.try_into()?;
        Ok(Self { row, session, n, role, at, text })
    }
}
