//! Aider: one Markdown file in each project, with all of its sessions.

use std::path::Path;

use foldhash::HashMap;

use super::{Fallible, Format, Reading, Sink, name, value};
use crate::history::model::{ActionKind, Ending, Key, Outcome, Role, SessionFacts};
use crate::history::projects::path;
use crate::history::recorder::Recorder;
use crate::ids::Harness;
use crate::time::Moment;

const FILE: &str = ".aider.chat.history.md";
const OPENING: &str = "# aider chat started at ";

pub const FORMAT: Format = Format {
    harness: Harness::Aider,
    version: 1,
    roots: |here| {
        here.relocated("AIDER_CHAT_HISTORY_FILE")
            .chain(here.projects.iter().map(|it| Path::new(it).join(FILE)))
            .collect()
    },
    below: &[],
    is_transcript: |path| name(path) == FILE,
    reading: Reading::file(read),
    resume: None,
};

/// A session with no line that begins so was only started.
const DEEDS: &[&str] = &["#### ", "> Applied edit to ", "> Running "];
/// The commands whose argument is a prompt. The others manage the chat.
const MODES: &[&str] = &["ask", "code", "architect", "context", "help"];
/// Aider ends what it writes itself with a Markdown line break, as a model's headings and quotations do not.
const BREAK: &str = "  ";

#[derive(Clone, Copy, PartialEq)]
enum Speaker {
    User,
    Agent,
    Aider,
}

fn read(file: &Path, sink: &mut Sink) -> Fallible {
    let text = value::text_of(file)?;
    let lines: Vec<_> = text.lines().collect();
    let has_breaks = lines.iter().any(|line| line.starts_with("#### ") && line.ends_with(BREAK));
    let sessions: Vec<_> = lines.chunk_by(|_, next| !next.starts_with(OPENING)).collect();
    let mut namesakes: HashMap<Key, usize> = HashMap::default();
    for lines in sessions {
        let Some(first) = lines.iter().find(|line| DEEDS.iter().any(|deed| line.starts_with(deed))) else { continue };
        // Scripted runs can begin alike in one second.
        let key = Key::of(lines[0].trim_end()).and(first.trim_end());
        let facts = SessionFacts {
            native_id: format!(
                "{:016x}",
                key.nth(*namesakes.entry(key).and_modify(|count| *count += 1).or_default()).0
            ),
            cwd: file.parent().map(path::of),
            born: lines[0].strip_prefix(OPENING).and_then(|time| Moment::parse_local(time.trim())),
            ..SessionFacts::default()
        };
        sink.session(facts, lines.iter().fold(Key::default(), Key::and), |out| {
            session(&speakers(lines, has_breaks), out);
            Ok(())
        })?;
    }
    Ok(())
}

fn speakers<'t>(lines: &[&'t str], has_breaks: bool) -> Vec<(Speaker, &'t str)> {
    let mut is_fenced = false;
    let mut is_continued = false;
    let mut said = Vec::new();
    for (n, line) in lines.iter().enumerate().filter(|(_, line)| !line.starts_with(OPENING)) {
        let is_own = if has_breaks { line.ends_with(BREAK) } else { !is_fenced };
        // A notice of several lines has its mark on the first and its break on the last.
        let runs_on = || {
            has_breaks && !is_fenced && (n == 0 || lines[n - 1].starts_with("> ") || lines[n - 1].starts_with("#### "))
        };
        said.push(match (line.strip_prefix("#### "), line.strip_prefix("> ")) {
            (Some(words), _) if is_own => (Speaker::User, words.trim_end()),
            (_, Some(words)) if is_own || runs_on() => (Speaker::Aider, words.trim_end()),
            _ if is_continued => (Speaker::Aider, line.trim_end()),
            _ => (Speaker::Agent, *line),
        });
        let speaker = said[said.len() - 1].0;
        is_continued = has_breaks && speaker == Speaker::Aider && !line.ends_with(BREAK);
        is_fenced = speaker == Speaker::Agent && is_fenced != line.starts_with("```");
    }
    said
}

fn session(lines: &[(Speaker, &str)], out: &mut Recorder) {
    let mut asked = String::new();
    let mut reply = String::new();
    let mut running = None;
    for (n, block) in lines.chunk_by(|a, b| a.0 == b.0).enumerate() {
        let key = Key::of(&out.session.native_id).nth(n);
        let lines = block.iter().map(|(_, line)| *line);
        let words = lines.clone().collect::<Vec<_>>().join("\n");
        out.bytes += words.len() as u64;
        if let Some(command) = running.take().filter(|_| block[0].0 == Speaker::Aider) {
            finish(command, &words, out);
        }
        match block[0].0 {
            Speaker::User => {
                let command =
                    words.strip_prefix('/').map(|rest| rest.split_once(char::is_whitespace).unwrap_or((rest, "")));
                match command.or(words.strip_prefix('!').map(|rest| ("run", rest))) {
                    Some(("run" | "test", line)) => {
                        out.run(key, key, line, "", Outcome::Unknown.into());
                        running = Some(key);
                    }
                    Some((mode, prompt)) if MODES.contains(&mode) => {
                        out.prompt(key, prompt);
                        asked = prompt.trim().into();
                    }
                    Some((name, _)) if !name.contains('/') => {}
                    // A mode's prompt is logged a second time, without its command.
                    _ if words.trim() == std::mem::take(&mut asked) || words == "<blank>" => {}
                    _ => out.prompt(key, &words),
                }
            }
            Speaker::Agent if words.trim().is_empty() => {}
            Speaker::Agent => {
                let prose;
                (prose, reply) = without_edits(lines);
                out.say(key, Role::Agent, &prose);
            }
            Speaker::Aider => {
                for (n, line) in lines.clone().enumerate() {
                    let key = key.nth(n);
                    if let Some(file) = line.strip_prefix("Applied edit to ") {
                        out.edit(key, key, file, Outcome::Ok, ("", &reply));
                    } else if let Some(command) = line.strip_prefix("Running ") {
                        out.run(key, key, command, "", Outcome::Unknown.into());
                        let output: Vec<_> =
                            lines.clone().skip(n + 1).take_while(|it| !it.starts_with("Running ")).collect();
                        finish(key, &output.join("\n"), out);
                    } else if let Some(commit) =
                        line.strip_prefix("Commit ").filter(|it| it.split(' ').next().is_some_and(crate::text::is_hash))
                    {
                        out.act(key, key, ActionKind::Commit, commit, Outcome::Ok.into());
                    }
                }
            }
        }
    }
}

/// Only a failure's status is logged, and only by some versions.
fn finish(command: Key, output: &str, out: &mut Recorder) {
    let status = |line: &str| line.strip_prefix("Command '")?.rsplit_once("' exited with status ")?.1.parse().ok();
    let ending = output.lines().find_map(status).map_or(Outcome::Unknown.into(), Ending::exit);
    out.end(command, ending);
    out.output(command.and("output"), output, ending.outcome);
}

/// A reply's prose, and the new text of its search-and-replace blocks.
fn without_edits<'t>(lines: impl Iterator<Item = &'t str>) -> (String, String) {
    let (mut texts, mut target) = (<[String; 3]>::default(), 0);
    for line in lines {
        match (target, line.trim_end()) {
            (0, "<<<<<<< SEARCH") => target = 1,
            (1, "=======") => target = 2,
            (2, ">>>>>>> REPLACE") => target = 0,
            _ => texts[target].extend([line, "\n"]),
        }
    }
    let [prose, _, new] = texts;
    (prose, new)
}
