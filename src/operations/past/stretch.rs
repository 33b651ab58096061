//! Some consecutive turns of one session, with the edits and commands between them.

use std::fmt;

use serde::Serialize;

use crate::error::{Error, Result, refuse};
use crate::history::Role;
use crate::history::archive::{Session, StoredAction, StoredTurn};
use crate::history::decisions::{Mark, Marks};
use crate::ids::Id;
use crate::operations::frame::LARGEST_BUDGET;
use crate::operations::{Context, Reply};
use crate::text;
use crate::time::Moment;

const USUAL_BUDGET: usize = 8000;
const SMALLEST_BUDGET: usize = 1000;
/// The heading and the next step.
const FRAME: usize = 400;
const ACTIONS_SHOWN: usize = 8;

pub fn budget(asked: Option<usize>) -> usize {
    asked.unwrap_or(USUAL_BUDGET).clamp(SMALLEST_BUDGET, LARGEST_BUDGET) - FRAME
}

pub fn find_turn(cx: &Context, id: &str) -> Result<(Session, StoredTurn)> {
    let Id::Turn(session, n) = id.parse().or_else(|error| format!("turn:{id}").parse().map_err(|_| error))? else {
        return Err(Error::Arguments(format!("`{id}` is not a turn's id.")));
    };
    let session = Session::find(cx.db, &cx.scope(Some("*"))?, &session)?;
    match StoredTurn::numbered(cx.db, session.row, n)? {
        Some(turn) => Ok((session, turn)),
        None => refuse!("{} has no turn {n}. Its last is {}.", session.id, session.turn_id(session.last_turn)),
    }
}

#[derive(Serialize)]
pub struct Stretch {
    pub session: Session,
    pub turns: Vec<ShownTurn>,
    #[serde(skip)]
    pub next: Option<String>,
}

#[derive(Serialize)]
pub struct ShownTurn {
    pub id: Id,
    #[serde(skip)]
    pub n: u32,
    role: Role,
    at: Moment,
    pub text: String,
    /// How many bytes of it are not shown.
    pub cut: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    marks: Vec<Mark>,
    /// What was done after it, before the next turn.
    actions: Vec<StoredAction>,
    more_actions: usize,
}

impl ShownTurn {
    pub fn new(cx: &Context, session: &Session, turn: StoredTurn) -> Result<Self> {
        // What was done before anything was said goes with the first turn.
        let first = if turn.n == 1 { 0 } else { turn.n };
        let actions = StoredAction::after_turns(cx.db, session.row, first, turn.n)?;
        let actions = actions.into_iter().map(|action| action.seen_from(&session.cwd)).collect();
        let marks = Marks::on_turn(cx.db, session, turn.row, || cx.scope(Some("*")))?;
        let StoredTurn { n, role, at, text, .. } = turn;
        Ok(Self { id: session.turn_id(n), n, role, at, text, cut: 0, marks, actions, more_actions: 0 })
    }

    pub fn length(&self) -> usize {
        self.to_string().len()
    }

    /// Shortens it to about `room` bytes. Actions get up to half, and edits go last.
    pub fn fit(&mut self, room: usize) {
        if self.length() <= room {
            return;
        }
        let lines = |actions: &[StoredAction]| actions.iter().map(|action| action.to_string().len() + 3).sum::<usize>();
        let for_actions = room.saturating_sub(self.text.len()).max(room / 3);
        let all = self.actions.len();
        self.actions.sort_by_key(|action| action.kind);
        self.actions.truncate(ACTIONS_SHOWN.max(for_actions / 60));
        while lines(&self.actions) > for_actions {
            self.actions.pop();
        }
        self.actions.sort_by_key(|action| action.at);
        self.more_actions += all - self.actions.len();
        // Quoting adds to each line, so it can take more than one cut.
        while let Some(over) = self.length().checked_sub(room).filter(|over| *over > 0 && !self.text.is_empty()) {
            let quoted = text::quote(&self.text).len();
            let kept = quoted.saturating_sub(over) * self.text.len() / quoted.max(1);
            let kept = self.text.floor_char_boundary(kept.min(self.text.len() - 1));
            self.cut += self.text.len() - kept;
            self.text.truncate(kept);
        }
    }
}

impl fmt::Display for ShownTurn {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "\n{} {} {}", self.id, self.at, self.role)?;
        for mark in &self.marks {
            writeln!(
                out,
                "[{mark}{}]",
                mark.sentence.as_ref().map(|it| format!(": {}", text::line(it, 80))).unwrap_or_default()
            )?;
        }
        write!(out, "{}", text::quote(&self.text))?;
        if self.cut > 0 {
            write!(out, "… [{} more bytes]", self.cut)?;
        }
        writeln!(out)?;
        for action in &self.actions {
            writeln!(out, "  {action}")?;
        }
        if self.more_actions > 0 {
            writeln!(out, "  and {}", text::count(self.more_actions, "more action"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Stretch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}, as {}:", self.session.provenance(), text::QUOTED_HISTORY)?;
        self.turns.iter().try_for_each(|turn| turn.fmt(out))
    }
}

impl Reply for Stretch {
    fn next(&self) -> Option<&str> {
        self.next.as_deref()
    }
}
