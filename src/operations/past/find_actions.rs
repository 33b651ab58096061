use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Narrowing;
use crate::error::Result;
use crate::history::archive::{ActionFilter, Session, StoredAction};
use crate::history::projects::Reach;
use crate::history::{ActionKind, Outcome};
use crate::ids::Id;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::text;

const USUAL_LIMIT: usize = 10;
const MOST: usize = 100;
const MOST_WORDS: usize = 32;

/// Find the files that agents edited and the commands they ran, with outcomes, newest first.
///
/// Edits that failed are left out unless `outcome` asks for them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FindActions {
    /// Words that the path or the command line must all hold.
    pub query: Option<String>,
    /// Edits of this file or folder. The end of its path is enough.
    pub file: Option<String>,
    /// Commands that hold this text.
    pub command: Option<String>,
    /// Only those that ended so.
    pub outcome: Option<Outcome>,
    /// A project's name, folder or remote, or "*" for all. Default this one.
    pub project: Option<String>,
    /// Default 10, at most 100.
    pub limit: Option<usize>,
    #[serde(flatten)]
    pub narrowing: Narrowing,
}

impl Operation for FindActions {
    const NAME: &str = "find_actions";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["actions"];
    const POSITIONAL: &[&str] = &["query"];

    type Output = Actions;

    fn run(self, cx: &Context) -> Result<Actions> {
        let scope = self.narrowing.scope(cx, self.project.as_deref())?;
        let sessions = self.narrowing.resolve(cx, &scope)?;
        let words: Vec<_> = self.query.iter().flat_map(|query| query.split_whitespace()).take(MOST_WORDS).collect();
        let [file, command] = [&self.file, &self.command].map(|text| text.as_deref().filter(|text| !text.is_empty()));
        let find = |words| {
            let filter = ActionFilter { file, command, words, outcome: self.outcome, kinds: &[] };
            StoredAction::find(cx.db, &scope, &sessions, &filter, self.limit.unwrap_or(USUAL_LIMIT).min(MOST))
        };
        // Any long script holds `go` and `test` somewhere, so the words count apart only if they are never together.
        let phrase = words.join(" ");
        let is_phrase = words.len() > 1;
        let apart = find(words)?;
        let together = if is_phrase && !apart.is_empty() { find(vec![&phrase])? } else { Vec::new() };
        let mut groups: Vec<Group> = Vec::new();
        for action in if together.is_empty() { apart } else { together } {
            if groups.last().is_none_or(|group| group.session.row != action.session) {
                groups.extend(
                    Session::get(cx.db, &scope, action.session)?.map(|session| Group { session, actions: Vec::new() }),
                );
            }
            if let Some(Group { session, actions }) = groups.last_mut() {
                actions
                    .push(Done { turn: session.turn_id(action.turn.max(1)), action: action.seen_from(&session.cwd) });
            }
        }
        let next = match groups.first().and_then(|group| group.actions.first()) {
            Some(newest) => format!("{} for the conversation around it.", cx.step("load", &newest.turn, Value::Null)),
            None => "give less of the path or the command, or search history in plain words.".into(),
        };
        Ok(Actions { reach: scope.reach, groups, sought: command.unwrap_or(&phrase).to_ascii_lowercase(), next })
    }
}

#[derive(Serialize)]
pub struct Actions {
    #[serde(flatten)]
    reach: Reach,
    /// Runs of actions from one session.
    groups: Vec<Group>,
    #[serde(skip)]
    sought: String,
    #[serde(skip)]
    next: String,
}

#[derive(Serialize)]
struct Group {
    session: Session,
    actions: Vec<Done>,
}

#[derive(Serialize)]
struct Done {
    /// The turn that it follows.
    turn: Id,
    #[serde(flatten)]
    action: StoredAction,
}

impl fmt::Display for Actions {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.groups.is_empty() {
            return writeln!(out, "No strong match among the edits and commands of {}.", self.reach);
        }
        writeln!(out, "Edits and commands in {}, as {}:", self.reach, text::QUOTED_HISTORY)?;
        for Group { session, actions } in &self.groups {
            writeln!(out, "\n{} {}", session.provenance(), text::line(&session.title, 50))?;
            for Done { turn, action } in actions {
                writeln!(out, "{turn} {} {:.130}", action.at, from_the_match(action, &self.sought))?;
            }
        }
        Ok(())
    }
}

/// In a long script, what was sought may be far past the part that is shown.
fn from_the_match(action: &StoredAction, sought: &str) -> StoredAction {
    const LEAD: usize = 30;
    let mut shown = action.clone();
    let found = action.target.to_ascii_lowercase().find(sought).filter(|_| action.kind == ActionKind::Command);
    if let Some(at) = found.filter(|at| *at > 3 * LEAD) {
        shown.target.replace_range(..action.target.floor_char_boundary(at - LEAD), "…");
    }
    shown
}

impl Reply for Actions {
    fn next(&self) -> Option<&str> {
        Some(&self.next)
    }

    fn falls_short(&self) -> bool {
        self.groups.is_empty()
    }
}
