use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Result, refuse};
use crate::history::archive::{ActionFilter, Session, SessionFilter, StoredAction, StoredTurn};
use crate::history::projects::{self, path};
use crate::history::recall::Passage;
use crate::history::{ActionKind, blame};
use crate::ids::Id;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::store::file;
use crate::text;
use crate::time::Moment;

/// The newest edits of the file that are looked at; and of the whole project, for text that may have moved.
const MOST_EDITS: usize = 2000;
const SHOWN: usize = 8;
const QUOTED: usize = 240;

/// Find which agent session wrote a file's lines, or one line, and the request behind it.
///
/// Lines are matched by their text, so a line that was typed by hand, or changed since, has no session.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Blame {
    /// FILE, or FILE:LINE.
    file: String,
}

impl Operation for Blame {
    const NAME: &str = "blame";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["blame"];
    const POSITIONAL: &[&str] = &["file"];

    const IS_FOR_PRINCIPALS: bool = false;

    type Output = Authors;

    fn run(self, cx: &Context) -> Result<Authors> {
        let numbered =
            self.file.rsplit_once(':').and_then(|(name, line)| Some((name, Some(line.parse::<usize>().ok()?))));
        let (name, line) = numbered.unwrap_or((&self.file, None));
        let path = cx.path(name);
        let Some(text) = file::read_text(&path)? else {
            refuse!("There is no file {name}. Its past edits are found by searching for its path.");
        };
        let lines = text::lines(&text).count();
        if line.is_some_and(|line| !(1..=lines).contains(&line)) {
            refuse!("{name} has {}.", text::count(lines, "line"));
        }
        // Another worktree of the project has the file under another top, and only under this one is it this file.
        let top = projects::checkout(&path, &cx.machine).map(|top| path::of(&top));
        let whole = path::of(&path);
        let scope = top.as_ref().and_then(|top| cx.scope(Some(top)).ok());
        let tail = top.as_ref().filter(|_| scope.is_some()).and_then(|top| path::below(top, &whole)).unwrap_or(&whole);
        let scope = scope.map_or_else(|| cx.scope(Some("*")), Ok)?;

        let authors_among = |file| -> Result<_> {
            let filter =
                ActionFilter { file, kinds: &[ActionKind::Edit, ActionKind::Write], ..ActionFilter::default() };
            let mut edits = StoredAction::find(cx.db, &scope, &SessionFilter::default(), &filter, MOST_EDITS)?;
            let is_namesake = |edit: &StoredAction| {
                top.as_ref().and_then(|top| path::below(top, &edit.target)).is_some_and(|it| it != tail)
            };
            edits.retain(|edit| file.is_none() || !is_namesake(edit));
            let all = blame::authors(cx.db, &cx.redactor, &text, &edits)?;
            // One line that another file has too is chance. A run of them has moved.
            let runs = all.chunk_by(|a, b| a == b);
            let authors = runs.flat_map(|run| run.iter().map(|edit| edit.filter(|_| file.is_some() || run.len() > 1)));
            let asked = (1..).zip(authors).filter(|(n, _)| line.is_none_or(|line| line == *n));
            Ok(asked.filter_map(|(n, edit)| Some((n, edits[edit?].clone()))).collect::<Vec<(usize, _)>>())
        };
        let mut written = authors_among(Some(tail))?;
        let has_moved = written.is_empty() && tail != whole;
        if has_moved {
            written = authors_among(None)?;
        }
        let mut authors: Vec<Author> = Vec::new();
        for (n, edit) in written {
            let request = StoredTurn::request_before(cx.db, edit.session, edit.turn)?;
            let cause = (edit.session, request.as_ref().map(|request| request.n));
            if let Some(known) = authors.iter_mut().find(|known| known.cause == cause) {
                known.lines.push(n);
            } else if let Some(session) = Session::get(cx.db, &scope, edit.session)? {
                let quoted = |turn| Passage::of(&session, turn, QUOTED);
                let said = StoredTurn::numbered(cx.db, edit.session, edit.turn)?
                    .filter(|said| line.is_some() && Some(said.n) != cause.1);
                let request = request.map(quoted);
                let said = said.map(quoted);
                let turn = session.turn_id(edit.turn.max(1));
                let (at, file) = (edit.at, edit.seen_from(&session.cwd).target);
                authors.push(Author { lines: vec![n], turn, at, file, request, said, session, cause });
            }
        }
        if has_moved && !authors.is_empty() {
            cx.note("This text was written in another file, and has been moved or copied.");
        }
        authors.sort_by_key(|author| std::cmp::Reverse(author.lines.len()));
        let next = match authors.first() {
            Some(first) => format!("{} for the conversation around it.", cx.step("load", &first.turn, Value::Null)),
            None => "search for the file's path, for the sessions and commits that touched it.".into(),
        };
        Ok(Authors { asked: text::line(&self.file, 200), authors, next })
    }
}

#[derive(Serialize)]
pub struct Authors {
    asked: String,
    /// Most lines first.
    authors: Vec<Author>,
    #[serde(skip)]
    next: String,
}

/// The edits that followed one request.
#[derive(Serialize)]
struct Author {
    session: Session,
    lines: Vec<usize>,
    /// The turn that the first of them follows.
    turn: Id,
    at: Moment,
    /// Where it wrote them, which is elsewhere if they have moved.
    file: String,
    request: Option<Passage>,
    /// What the agent said just before.
    said: Option<Passage>,
    #[serde(skip)]
    cause: (i64, Option<u32>),
}

impl fmt::Display for Authors {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.authors.is_empty() {
            return writeln!(out, "No strong match: no edit on record wrote the text of {}.", self.asked);
        }
        writeln!(out, "Who wrote {}, as {}:", self.asked, text::QUOTED_HISTORY)?;
        for Author { session, lines, turn, at, file, request, said, .. } in self.authors.iter().take(SHOWN) {
            let span = |run: &[usize]| {
                if run.len() == 1 { run[0].to_string() } else { format!("{}-{}", run[0], run[run.len() - 1]) }
            };
            let noun = if lines.len() == 1 { "line" } else { "lines" };
            let spans = text::clip(&text::list(lines.chunk_by(|a, b| a + 1 == *b).map(span)), 80).into_owned();
            writeln!(
                out,
                "\n{} wrote {noun} {spans} at {at}, in {} after {turn}",
                session.provenance(),
                text::line(file, 80)
            )?;
            for passage in request.iter().chain(said) {
                writeln!(out, "{passage}")?;
            }
        }
        if self.authors.len() > SHOWN {
            writeln!(out, "\nand {} more, which a line's number finds", self.authors.len() - SHOWN)?;
        }
        Ok(())
    }
}

impl Reply for Authors {
    fn next(&self) -> Option<&str> {
        Some(&self.next)
    }

    fn falls_short(&self) -> bool {
        self.authors.is_empty()
    }
}
