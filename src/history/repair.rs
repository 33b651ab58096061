//! What was run and changed after an error, until it stopped.

use rusqlite::Connection;
use serde::Serialize;

use super::archive::{StoredAction, StoredTurn};
use super::{ActionKind, Outcome, Role};
use crate::error::Result;
use crate::search::{Query, excerpt};

/// Work this many turns later is about something else.
const MOST_TURNS: u32 = 60;
/// A later error is the same one if it has this share of the words.
const SAME: f32 = 0.8;
/// Programs that only look, and so neither fix an error nor show that it has stopped.
const LOOKING: &[&str] = &[
    "cat", "cd", "echo", "find", "grep", "head", "ls", "nl", "pwd", "rg", "sed", "sleep", "sort", "tail", "wc", "which",
];
const GIT_LOOKING: &[&str] = &["diff", "log", "show", "status"];

#[derive(Debug, Serialize)]
pub struct Repair {
    /// The command that gave the error, unless the user pasted it.
    pub failed: Option<StoredAction>,
    /// The edits, and the commands that do more than look.
    pub steps: Vec<StoredAction>,
    /// The run of the same command that no longer gave it.
    pub passed: Option<StoredAction>,
    /// What the agent made of it.
    #[serde(skip)]
    pub finding: Option<StoredTurn>,
}

impl Repair {
    pub fn after(db: &Connection, error: &StoredTurn, asked: &Query) -> Result<Self> {
        let mut later = StoredTurn::from(db, error.session, error.n + 1, MOST_TURNS)?;
        let recurs = |turn: &StoredTurn| {
            let then = asked.terms_of(&error.text);
            let now = asked.terms_of(&turn.text);
            turn.role == Role::Error && then.without(now).len() as f32 <= (1.0 - SAME) * then.len() as f32
        };
        let earlier = StoredAction::after_turns(db, error.session, error.n.saturating_sub(3), error.n - 1)?;
        let mut commands = earlier.into_iter().filter(|it| error.role == Role::Error && it.kind == ActionKind::Command);
        let failed = commands.clone().rfind(|it| it.outcome == Outcome::Failed && it.turn + 1 == error.n);
        let failed = failed.or_else(|| commands.rfind(|it| !gist(&it.target).is_empty()));
        // With no command to run again, the matter ends when the user speaks of something else.
        if let Some(end) = later.iter().position(|turn| turn.role == Role::User && failed.is_none()) {
            later.truncate(end);
        }

        let actions =
            StoredAction::after_turns(db, error.session, error.n, later.last().map_or(error.n, |last| last.n))?;
        let is_rerun = |action: &StoredAction| {
            let printed = later.iter().find(|turn| turn.n == action.turn + 1 && turn.role == Role::Error);
            action.kind == ActionKind::Command
                && action.outcome == Outcome::Ok
                && printed.is_none_or(|printed| !is_piped(action) && !recurs(printed))
                && failed.as_ref().is_some_and(|failed| is_same(&gist(&failed.target), &gist(&action.target)))
        };
        let end = actions.iter().position(is_rerun);
        let passed = end.map(|end| actions[end].clone());
        let matters = |it: &StoredAction| {
            if it.kind == ActionKind::Command { !gist(&it.target).is_empty() } else { it.took_effect() }
        };
        let mut steps: Vec<_> = actions.into_iter().take(end.unwrap_or(usize::MAX)).filter(matters).collect();
        steps.dedup_by(|a, b| a.target == b.target && a.outcome == b.outcome);

        later.retain(|turn| turn.role == Role::Agent && passed.as_ref().is_none_or(|passed| turn.n <= passed.turn));
        let last_edit = steps.iter().rfind(|step| step.kind != ActionKind::Command).map(|edit| edit.turn);
        let before_it = || later.iter().rfind(|turn| Some(turn.n) <= last_edit).or(later.first());
        let finding = later.iter().rfind(|turn| excerpt::opens_with_finding(&turn.text)).or_else(before_it).cloned();
        Ok(Self { failed, steps, passed, finding })
    }
}

/// Of the last few of `commands`, those that failed and were not run again.
pub fn still_failing(db: &Connection, commands: &[StoredAction]) -> Result<Vec<StoredAction>> {
    const LAST: usize = 15;
    let last = &commands[commands.len().saturating_sub(LAST)..];
    let mut failing = Vec::new();
    for (n, command) in last.iter().enumerate() {
        let work = gist(&command.target);
        let mut later = last[n + 1..].iter();
        let is_last_run = !work.is_empty() && !later.clone().any(|later| is_same(&work, &gist(&later.target)));
        // An error is a turn, so it is this command's only if no other command stands between them.
        let could_print = is_piped(command) && later.next().is_none_or(|next| next.turn != command.turn);
        let printed =
            could_print.then(|| StoredTurn::numbered(db, command.session, command.turn + 1)).transpose()?.flatten();
        if is_last_run && command.outcome == Outcome::Failed {
            failing.push(command.clone());
        } else if is_last_run && printed.is_some_and(|turn| turn.role == Role::Error) {
            failing.push(StoredAction { outcome: Outcome::Failed, exit_code: None, ..command.clone() });
        }
    }
    Ok(failing)
}

/// Its exit code is then that of `tail` or `grep`, and only what it printed tells how it went.
pub fn is_piped(command: &StoredAction) -> bool {
    command.target.replace("||", "").contains('|')
}

/// The words that tell one command from another, and those that a wrapper such as `uv run` may put before them.
const GIST: usize = 3;
const WRAPPER: usize = 2;

/// Each part of a command line that does more than look, as its first words without options or paths.
fn gist(command: &str) -> Vec<Vec<&str>> {
    let parts = command.split(['|', ';', '\n']).flat_map(|part| part.split("&&"));
    let words =
        parts.map(|part| part.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains(['=', '>'])));
    let is_work = |words: &Vec<&str>| match words[..] {
        [] => false,
        ["git", verb, ..] => !GIT_LOOKING.contains(&verb),
        [program, ..] => !LOOKING.contains(&program),
    };
    words.map(|words| words.take(WRAPPER + GIST).collect()).filter(is_work).collect()
}

/// `cargo test` runs all that `cargo test tax` does, and so it does with a wrapper such as `sudo` put on or taken off.
fn is_same(failed: &[Vec<&str>], later: &[Vec<&str>]) -> bool {
    let covers = |part: &[&str], again: &[&str]| {
        part.starts_with(&again[..again.len().min(GIST)]) && again.len() >= part.len().min(2)
    };
    let reruns = |part: &[&str], again: &[&str]| {
        let unwrapped = |n: usize| {
            part.len() >= n + 2 && covers(&part[n..], again) || again.len() >= n + 2 && covers(part, &again[n..])
        };
        covers(part, again) || (1..=WRAPPER).any(unwrapped)
    };
    !failed.is_empty() && failed.iter().all(|part| later.iter().any(|again| reruns(part, again)))
}
