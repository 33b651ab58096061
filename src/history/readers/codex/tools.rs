//! Codex's tool calls, through four generations of its shell tool. None has an error flag: outcomes are read from text.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::script::Script;
use super::{CommandLine, Payload};
use crate::history::model::{Ending, Key, Outcome, Role};
use crate::history::projects::path;
use crate::history::readers::json::{self, Content, Prose, Text};
use crate::history::readers::{Pending, patch};
use crate::history::recorder::Recorder;
use crate::ids::Kind;

#[derive(Default, Serialize, Deserialize)]
pub struct Calls {
    /// Newer threads report each command that a script ran, so the script need not be read for them.
    pub has_items: bool,
    /// Where relative paths start, if that is not where the session did.
    cwd: Option<String>,
    awaited: Pending<Awaited>,
    /// Commands and scripts that outlived their call, by the number that later calls poll them with.
    running: Pending<Awaited>,
    /// The script that items with ids of their own belong to.
    latest_script: Key,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Awaited {
    Command(Key),
    Patch(Key),
    Script { call: Key, commands: usize },
    Answers,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Arguments<'a> {
    #[serde(alias = "cmd")]
    command: CommandLine<'a>,
    workdir: Text<'a>,
    agent_type: Text<'a>,
    input: Text<'a>,
    #[serde(alias = "cell_id")]
    session_id: serde_json::Value,
    questions: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    question: String,
}

#[derive(Deserialize)]
struct Answers {
    answers: BTreeMap<String, Chosen>,
}

#[derive(Deserialize)]
struct Chosen {
    answers: Vec<String>,
}

/// A result in JSON: the oldest tools' own, or what a script printed.
#[derive(Deserialize)]
struct Structured {
    output: String,
    exit_code: Option<i32>,
    metadata: Option<Exit>,
}

#[derive(Deserialize)]
struct Exit {
    exit_code: i32,
}

#[derive(Deserialize)]
struct Change {
    move_path: Option<String>,
    unified_diff: Option<String>,
    r#type: Option<String>,
    content: Option<String>,
}

impl Calls {
    pub fn move_to(&mut self, cwd: &str, out: &mut Recorder) {
        out.in_folder(cwd);
        if !cwd.is_empty() {
            self.cwd = (out.session.cwd.as_deref() != Some(cwd)).then(|| cwd.into());
        }
    }

    pub fn begin(&mut self, payload: &Payload, out: &mut Recorder) {
        let call = call_key(&payload.call_id, out);
        let input: Text = json::parse_or_default(payload.arguments);
        let arguments = || serde_json::from_str::<Arguments>(&input).unwrap_or_default();
        let awaited = match &*payload.name {
            "shell" | "shell_command" | "exec_command" | "container.exec" => self.shell(call, &arguments(), out),
            "" => self.shell(call, &json::parse_or_default(payload.action), out),
            "apply_patch" => {
                let wrapped = arguments().input;
                self.patch(call, patch::files(if wrapped.is_empty() { &input } else { &wrapped }), "", out);
                Awaited::Patch(call)
            }
            "exec" => self.script(call, &input, out),
            "write_stdin" | "wait" => {
                let number = arguments().session_id.to_string();
                let Some(polled) = self.running.take(number.trim_matches('"')) else { return };
                polled
            }
            "request_user_input" => {
                let questions: Vec<_> = arguments().questions.into_iter().map(|asked| asked.question).collect();
                out.say(call, Role::Agent, &questions.join("\n"));
                Awaited::Answers
            }
            "spawn_agent" => return out.uses(call, call, Kind::Agent, &arguments().agent_type, Outcome::Unknown),
            _ => return,
        };
        self.awaited.put(&payload.call_id, awaited);
    }

    /// As far as it differs from the session's own folder.
    fn workdir(&self, named: &str) -> String {
        path::join(self.cwd.as_deref().unwrap_or_default(), named)
    }

    fn shell(&self, call: Key, arguments: &Arguments, out: &mut Recorder) -> Awaited {
        let command = command_text(&arguments.command);
        if patch::is_applied_by(&command) {
            self.patch(call, patch::files(&command), &arguments.workdir, out);
            return Awaited::Patch(call);
        }
        out.run(call, call, &command, &self.workdir(&arguments.workdir), Outcome::Unknown.into());
        Awaited::Command(call)
    }

    fn patch<'a>(&self, call: Key, files: impl Iterator<Item = (&'a str, &'a str)>, workdir: &str, out: &mut Recorder) {
        let cwd = path::join(out.session.cwd.as_deref().unwrap_or_default(), &self.workdir(workdir));
        for (file, diff) in files {
            let file = path::join(&cwd, file);
            let [old, new] = patch::sides(diff);
            out.edit(call, call.and(&file), &file, Outcome::Unknown, (&old, &new));
        }
    }

    fn script(&mut self, call: Key, source: &str, out: &mut Recorder) -> Awaited {
        self.latest_script = call;
        let script = Script::read(source);
        // A patch that fails is reported nowhere else. One held in a variable is left to its event.
        let patched = script.patches.iter().flat_map(|patch| patch::files(patch));
        self.patch(call, patched.filter(|(file, _)| !file.contains("${")), "", out);
        let commands = if self.has_items { Vec::new() } else { script.commands };
        for (n, command) in commands.iter().enumerate() {
            out.run(call.and("commands"), call.nth(n), command, &self.workdir(""), Outcome::Unknown.into());
        }
        Awaited::Script { call, commands: commands.len() }
    }

    pub fn finish(&mut self, payload: &Payload, key: Key, out: &mut Recorder) {
        let Some(awaited) = self.awaited.take(&payload.call_id) else { return };
        let key = key.and(&*payload.call_id);
        let output: Prose = json::parse_or_default(payload.output);
        let output = output.joined();
        let (header, body) =
            output.split_once("Output:\n").filter(|(header, _)| header.contains("Wall time")).unwrap_or(("", &output));
        let field = |label| header.lines().rev().find_map(|line| line.strip_prefix(label));
        if let Some(number) = field("Process running with session ID ").or(field("Script running with cell ID ")) {
            self.running.put(number.trim(), awaited);
            return out.output(key, body, Outcome::Unknown);
        }
        let (printed_code, body) = structured(body);
        let code =
            field("Process exited with code ").or(field("Exit code: ")).and_then(|code| code.trim().parse().ok());
        let ending = code.or(printed_code).map(Ending::exit);
        match awaited {
            Awaited::Command(call) => {
                let ending = ending.unwrap_or_else(|| unfinished(&body));
                out.end(call, ending);
                out.output(key, &body, ending.outcome);
            }
            Awaited::Patch(call) if body.starts_with("Success") => out.end(call, Outcome::Ok.into()),
            Awaited::Patch(call) => out.end(call, ending.unwrap_or_else(|| unfinished(&body)).outcome.into()),
            Awaited::Script { call, commands } => {
                out.end(call, if header.starts_with("Script failed") { Outcome::Failed } else { Outcome::Ok }.into());
                // "Script completed" speaks of the JavaScript. Only a printed exit code speaks of a command.
                let ending = ending.filter(|_| commands == 1);
                if let Some(ending) = ending {
                    out.end(call.and("commands"), ending);
                }
                if commands > 0 {
                    out.output(key, &body, ending.map_or(Outcome::Unknown, |ending| ending.outcome));
                }
            }
            Awaited::Answers => out.say(key, Role::User, &answers(&output).unwrap_or_default()),
        }
    }

    /// The only word of a command that ended while nobody was polling it.
    pub fn command_ended(&mut self, event: &Payload, out: &mut Recorder) {
        if let Some(code) = json::parse_or_default(event.exit_code) {
            out.end(call_key(&event.call_id, out), Ending::exit(code));
        }
    }

    pub fn command_ran(&mut self, id: &str, item: &Payload, out: &mut Recorder) {
        let call = call_key(id, out);
        let ending = match (status(item), json::parse_or_default(item.exit_code)) {
            (Outcome::Denied, _) => Outcome::Denied.into(),
            (outcome, code) => Option::map_or(code, outcome.into(), Ending::exit),
        };
        let cwd: Text = json::parse_or_default(item.cwd);
        let workdir = self.workdir(path::in_uri(&cwd).as_deref().unwrap_or(&cwd));
        out.run(call, call, &command_text(&json::parse_or_default(item.command)), &workdir, ending);
        out.output(call.and("output"), &json::parse_or_default::<Text>(item.aggregated_output), ending.outcome);
        self.awaited.take(id);
    }

    pub fn patch_ended(&mut self, id: &str, event: &Payload, out: &mut Recorder) {
        let call = if id.starts_with("exec-") { self.latest_script } else { call_key(id, out) };
        for (file, change) in json::parse_or_default::<BTreeMap<String, Change>>(event.changes) {
            let [old, new] = match change.content.filter(|_| change.r#type.as_deref() == Some("add")) {
                Some(content) => [String::new(), content],
                None => patch::sides(&change.unified_diff.unwrap_or_default()),
            };
            for file in [Some(file), change.move_path].into_iter().flatten().map(|file| path::join("", &file)) {
                out.edit(call, call.and(&file), &file, status(event), (&old, &new));
            }
        }
    }
}

pub fn call_key(id: &str, out: &Recorder) -> Key {
    Key::of(&out.session.native_id).and(id)
}

pub fn status(item: &Payload) -> Outcome {
    match &*json::parse_or_default::<Text>(item.status) {
        "completed" => Outcome::Ok,
        "failed" => Outcome::Failed,
        "declined" => Outcome::Denied,
        _ => Outcome::Unknown,
    }
}

/// What a person would have typed: `bash -lc 'make'` is `make`.
fn command_text(command: &CommandLine) -> String {
    match command {
        Content::Text(text) => text.to_string(),
        Content::Parts(words) => match &words[..] {
            [_, .., flag, script] if matches!(&**flag, "-lc" | "-c" | "-Command") && is_shell(&words[0]) => {
                script.to_string()
            }
            _ => words.iter().map(|word| crate::text::shell_word(word)).collect::<Vec<_>>().join(" "),
        },
    }
}

fn is_shell(program: &str) -> bool {
    let program = program.trim_end_matches(".exe");
    program.ends_with("sh") || program.ends_with("shell")
}

fn structured(body: &str) -> (Option<i32>, Cow<'_, str>) {
    match serde_json::from_str::<Structured>(body) {
        Ok(result) => (result.exit_code.or(result.metadata.map(|exit| exit.exit_code)), result.output.into()),
        Err(_) => (None, body.into()),
    }
}

/// The ending of a call whose result is the harness's own words, with no exit code.
fn unfinished(result: &str) -> Ending {
    let opening = result[..result.floor_char_boundary(300)].to_ascii_lowercase();
    if opening.contains("rejected") || opening.starts_with("aborted") {
        Outcome::Denied.into()
    } else if opening.contains("failed") && !opening.starts_with("write_stdin") {
        Outcome::Failed.into()
    } else {
        Outcome::Unknown.into()
    }
}

fn answers(result: &str) -> Option<String> {
    let answers = serde_json::from_str::<Answers>(result).ok()?.answers;
    let lines: Vec<_> =
        answers.iter().map(|(topic, chosen)| format!("{topic}: {}", chosen.answers.join("; "))).collect();
    Some(lines.join("\n"))
}
