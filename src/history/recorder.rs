//! What readers write to. All text is cleaned and redacted here, so no reader can store a secret.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::archive::Packed;
use super::model::{Action, ActionKind, Ending, Event, Key, Outcome, Role, SessionFacts, Turn};
use super::projects::path;
use super::written::Written;
use super::{shell, tool_output};
use crate::ids::{CardId, Kind};
use crate::redact::Redactor;
use crate::text;
use crate::time::Moment;

/// Above the longest prompt seen in real histories, which was a whole conversation of 316 KB.
const LONGEST_TURN: usize = 1 << 20;
/// A longer command is mostly the text of a file that it writes.
const LONGEST_COMMAND: usize = 4 << 10;

static TERMINAL_CODES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f]")
        .expect("a constant")
});

pub struct Recorder<'a> {
    redactor: &'a Redactor,
    pub session: SessionFacts,
    /// The time of the record being read. One with no time takes that of the one before.
    pub now: Moment,
    pub events: Vec<Event>,
    /// In a store: why each record was skipped, and about how much has been read.
    pub skipped: Vec<String>,
    pub bytes: u64,
}

impl<'a> Recorder<'a> {
    pub fn new(redactor: &'a Redactor, session: SessionFacts, now: Moment) -> Self {
        Self { redactor, session, now, events: Vec::new(), skipped: Vec::new(), bytes: 0 }
    }

    pub fn tick(&mut self, timestamp: &str) {
        self.at(Moment::parse(timestamp));
    }

    pub fn at(&mut self, moment: Option<Moment>) {
        if let Some(moment) = moment {
            self.now = moment;
            self.session.born.get_or_insert(moment);
        }
    }

    pub fn in_folder(&mut self, cwd: &str) {
        let SessionFacts { cwd: first, visited, .. } = &mut self.session;
        if !cwd.is_empty() && first.get_or_insert_with(|| cwd.into()) != cwd && !visited.contains(cwd) {
            visited.insert(cwd.into());
        }
    }

    pub fn on_branch(&mut self, branch: &str) {
        if !branch.is_empty() && self.session.branch.as_deref() != Some(branch) {
            self.session.branch = Some(self.clean(branch, LONGEST_COMMAND));
        }
    }

    pub fn say(&mut self, key: Key, role: Role, words: &str) {
        let words = self.clean(words, LONGEST_TURN);
        if !words.is_empty() {
            let branch = self.session.branch.clone();
            self.events.push(Event::Turn(Turn { key, role, at: self.now, branch, text: Packed::new(words) }));
        }
    }

    /// What the user typed or, in a subagent, what it was asked.
    pub fn prompt(&mut self, key: Key, words: &str) {
        self.say(key, if self.session.parent.is_some() { Role::Task } else { Role::User }, words);
    }

    /// What the user chose in a form, each answer with its question.
    pub fn answers<'t>(&mut self, key: Key, pairs: impl Iterator<Item = (&'t str, Cow<'t, str>)>) {
        self.prompt(key, &text::list(pairs.map(|(question, answer)| format!("\"{question}\"=\"{answer}\""))));
    }

    /// A summary that took the place of the turns before it.
    pub fn compaction(&mut self, key: Key, summary: &str) {
        self.session.compacted = self.now;
        self.say(key, Role::Summary, summary);
    }

    /// For a harness that says so only afterwards.
    pub fn last_was_a_compaction(&mut self) {
        self.session.compacted = self.now;
        if let Some(Event::Turn(turn)) = self.events.last_mut() {
            turn.role = Role::Summary;
        }
    }

    pub fn title(&mut self, title: &str) {
        self.say(Key::of(&self.session.native_id).and("title").and(title), Role::Title, title);
    }

    /// Records one action of the tool call `call`. Telling of it again replaces the first telling.
    pub fn act(&mut self, call: Key, key: Key, kind: ActionKind, target: &str, ending: Ending) {
        self.record(call, key, kind, target, ending, Written::default());
    }

    /// Corrects what the edit `key` is known to have written.
    pub fn rewrote(&mut self, key: Key, (old, new): (&str, &str)) {
        self.events.push(Event::Written(key, Written::between(old, &self.redactor.redact(new))));
    }

    /// Records a command line that was run in `workdir`, and the files that it writes.
    pub fn run(&mut self, call: Key, key: Key, command: &str, workdir: &str, ending: Ending) {
        self.act(call, key, ActionKind::Command, command, ending);
        for write in shell::writes(command, &path::join(self.session.cwd.as_deref().unwrap_or_default(), workdir)) {
            let written = Written::between("", &self.redactor.redact(write.text));
            self.record(call, key.and(&write.path), ActionKind::Write, &write.path, ending, written);
        }
    }

    /// Records the use of what has a card.
    pub fn uses(&mut self, call: Key, key: Key, kind: Kind, name: &str, outcome: Outcome) {
        if !name.is_empty() {
            self.act(call, key, ActionKind::Tool, &CardId::new(kind, name).to_string(), outcome.into());
        }
    }

    pub fn pull_request(&mut self, url: &str) {
        let key = Key::of(&self.session.native_id).and(url);
        self.act(key, key, ActionKind::PullRequest, url, Outcome::Ok.into());
    }

    /// Records an edit that put `new` in the place of `old`.
    pub fn edit(&mut self, call: Key, key: Key, path: &str, outcome: Outcome, (old, new): (&str, &str)) {
        let written = Written::between(old, &self.redactor.redact(new));
        self.record(call, key, ActionKind::Edit, path, outcome.into(), written);
    }

    fn record(&mut self, call: Key, key: Key, kind: ActionKind, target: &str, ending: Ending, written: Written) {
        let target = self.clean(target, LONGEST_COMMAND);
        if !target.is_empty() {
            self.events.push(Event::Action(Action { key, call, kind, at: self.now, target, ending, written }));
        }
    }

    /// Gives an ending to those actions of `call` that have none.
    pub fn end(&mut self, call: Key, ending: Ending) {
        /// A result follows its call closely, so nearly all are settled here and not by a query.
        const RECENT: usize = 64;
        let mut settled = false;
        for event in self.events.iter_mut().rev().take(RECENT) {
            match event {
                Event::Action(action) if action.call == call => {
                    if action.ending.outcome == Outcome::Unknown {
                        action.ending = ending;
                    }
                    settled = true;
                }
                _ if settled => return,
                _ => {}
            }
        }
        self.events.push(Event::Ending(call, ending));
    }

    /// Keeps the error lines of a command's output, and the commits and the pull request that it reports.
    pub fn output(&mut self, key: Key, output: &str, outcome: Outcome) {
        if output.contains(text::QUOTED_HISTORY) {
            return;
        }
        for commit in tool_output::commits(output) {
            let key = Key::of(&self.session.native_id).and(commit);
            self.act(key, key, ActionKind::Commit, &commit.replacen(']', "", 1), Outcome::Ok.into());
        }
        if let Some(url) = tool_output::pull_request(output) {
            self.pull_request(url);
        }
        let failed = outcome == Outcome::Failed;
        if failed || tool_output::reports_an_error(output) {
            // A secret may span lines, so the lines are chosen from redacted text.
            let output = self.clean(output, usize::MAX);
            self.say(key, Role::Error, &tool_output::error_lines(&output, failed));
        }
    }

    /// For words that a reader has to keep in its state.
    pub fn cleaned(&self, words: &str) -> String {
        self.clean(words, LONGEST_TURN)
    }

    fn clean(&self, words: &str, limit: usize) -> String {
        // Not `any`: without an early exit, the loop is vectorised.
        let controls = words.bytes().filter(|byte| *byte < b' ' && !matches!(byte, b'\n' | b'\t')).count();
        let plain = if controls > 0 { TERMINAL_CODES.replace_all(words, "") } else { Cow::from(words) };
        text::clip(&self.redactor.redact(plain.trim()), limit).into_owned()
    }
}
