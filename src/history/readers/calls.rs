//! Tool calls, for every harness whose tools differ from the others' only in their spelling.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Pending;
use super::value::Fields;
use crate::history::model::{Ending, Key, Outcome, Role};
use crate::history::projects::path;
use crate::history::readers::patch;
use crate::history::recorder::Recorder;
use crate::ids::Kind;

/// Names are in lower case, and without `_`.
const SHELLS: &str = "bash powershell shell terminal runshellcommand runterminalcmd runterminalcommandv2 runcommands \
    executecommand executebash";
const EDITORS: &str = "edit multiedit write create replace delete editor fileeditor writefile editfile editfilev2 \
    deletefile strreplace strreplaceeditor searchreplace searchandreplace writetofile replaceinfile applydiff \
    insertcontent createfile applypatch patch";
const DELEGATES: &str = "task invokeagent delegatetoagent spawnagent";
const SKILLS: &str = "skill activateskill useskill";
const QUESTIONS: &str = "askquestion";
const SERVERS: &str = "usemcptool callmcptool";

const PATH: &[&str] = &["file_path", "filePath", "path", "target_file", "targetFile", "relativeWorkspacePath"];
const OLD: &[&str] = &["old_string", "oldString", "old_str", "old_text", "oldText"];
const NEW: &[&str] = &[
    "new_string",
    "newString",
    "new_str",
    "new_text",
    "newText",
    "content",
    "contents",
    "file_text",
    "code_edit",
    "diff",
];

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Awaited {
    Outcome,
    Output,
    Report,
    Answer,
}

/// Those that have begun, by the harness's id for each.
#[derive(Default, Serialize, Deserialize)]
pub struct Calls(Pending<(Key, Awaited)>);

impl Calls {
    pub fn begin(&mut self, id: &str, key: Key, name: &str, input: &Value, out: &mut Recorder) {
        if let Some(awaited) = record(key, name, &input.unwrapped(), out) {
            self.0.put(id, (key, awaited));
        }
    }

    /// The use of a tool whose server the harness names.
    pub fn begin_served(&mut self, id: &str, key: Key, server: &str, tool: &str, out: &mut Recorder) {
        out.uses(key, key, Kind::Tool, &format!("{server}/{tool}"), Outcome::Unknown);
        self.0.put(id, (key, Awaited::Outcome));
    }

    /// `outcome` is the tool's own. A shell that ran its command has succeeded, so the output is asked for a status.
    pub fn finish(&mut self, id: &str, outcome: impl Into<Ending>, output: &str, out: &mut Recorder) {
        let (Some((key, awaited)), given) = (self.0.take(id), outcome.into()) else { return };
        let is_open =
            matches!(awaited, Awaited::Output) && given.exit_code.is_none() && given.outcome != Outcome::Denied;
        let status = is_open.then(|| status(output)).flatten();
        let ending = status.map_or(given, |(code, _)| Ending::exit(code));
        let output = &*status
            .filter(|(code, _)| *code != 0)
            .map_or(Cow::from(output), |(_, line)| output.replacen(line, "", 1).into());
        out.end(key, ending);
        match (awaited, ending.outcome) {
            (_, Outcome::Denied) => {}
            (Awaited::Output, outcome) => out.output(key.and("output"), output, outcome),
            (Awaited::Answer, Outcome::Ok) => out.prompt(key.and("output"), output),
            (Awaited::Report, Outcome::Ok) => out.say(key.and("output"), Role::Report, output),
            _ => {}
        }
    }

    /// For a record that holds both a call and how it ended.
    pub fn whole(key: Key, name: &str, input: &Value, ending: impl Into<Ending>, output: &str, out: &mut Recorder) {
        let mut calls = Self::default();
        calls.begin("", key, name, input, out);
        calls.finish("", ending, output, out);
    }
}

pub fn outcome(is_error: bool) -> Outcome {
    if is_error { Outcome::Failed } else { Outcome::Ok }
}

/// `outcome`, or the status that the harness gives beside it.
pub fn ending(outcome: Outcome, status: &Value) -> Ending {
    status.as_i64().map_or(outcome.into(), |code| Ending::exit(code as i32))
}

/// What a call is about, the same however a store spells the tool or the path.
pub fn subject(input: &Value) -> &str {
    let file = input.any(PATH).as_str().and_then(|path| path.rsplit(['/', '\\']).next());
    file.or(input["command"].as_str()).unwrap_or_default()
}

pub fn file(input: &Value) -> Option<&str> {
    input.any(PATH).as_str()
}

fn is_among(names: &str, name: &str) -> bool {
    let plain = name.replace('_', "");
    names.split_whitespace().any(|known| known.eq_ignore_ascii_case(&plain))
}

pub fn is_deed(name: &str) -> bool {
    is_among(SHELLS, name) || is_among(EDITORS, name)
}

fn record(key: Key, name: &str, input: &Value, out: &mut Recorder) -> Option<Awaited> {
    let named = |keys: &[&str]| input.any(keys).as_str().unwrap_or_default();
    let (kind, card, awaited) = match name {
        _ if is_among(SHELLS, name) => {
            let commands = input.any(&["command", "commands"]).prose();
            out.run(
                key,
                key,
                &commands,
                named(&["workdir", "dir_path", "working_directory", "cwd"]),
                Outcome::Unknown.into(),
            );
            return Some(Awaited::Output);
        }
        _ if is_among(EDITORS, name) => return edit(key, input, out),
        _ if is_among(DELEGATES, name) => {
            (Kind::Agent, named(&["subagent_type", "agent_type", "agent_name"]).into(), Awaited::Report)
        }
        _ if is_among(SKILLS, name) => (Kind::Skill, named(&["skill", "name", "skill_name"]).into(), Awaited::Outcome),
        _ if is_among(SERVERS, name) => (
            Kind::Tool,
            format!("{}/{}", named(&["server_name", "server"]), named(&["tool_name", "toolName"])),
            Awaited::Outcome,
        ),
        _ if name.contains("__") => {
            (Kind::Tool, name.trim_start_matches("mcp__").replacen("__", "/", 1), Awaited::Outcome)
        }
        _ if is_among(QUESTIONS, name) => {
            out.say(key, Role::Agent, named(&["question"]));
            return Some(Awaited::Answer);
        }
        _ => return None,
    };
    out.uses(key, key, kind, &card, Outcome::Unknown);
    Some(awaited)
}

fn edit(key: Key, input: &Value, out: &mut Recorder) -> Option<Awaited> {
    let patch = input.any(&["patchText", "patch", "input"]).as_str().or(input.as_str()).unwrap_or_default();
    for (n, (file, diff)) in patch::files(patch).enumerate() {
        let [old, new] = patch::sides(diff);
        out.edit(key, key.nth(n), file, Outcome::Unknown, (&old, &new));
    }
    // Some editors also show files.
    if let Some(file) = file(input).filter(|_| input["command"] != "view" && patch.is_empty()) {
        let side = |keys: &[&str]| {
            let all = input.list("edits").iter().chain([input]);
            all.filter_map(|edit| edit.any(keys).as_str()).collect::<Vec<_>>().join("\n")
        };
        out.edit(key, key, &path::join("", file), Outcome::Unknown, (&side(OLD), &side(NEW)));
    }
    Some(Awaited::Outcome)
}

/// As harnesses add it before or after a command's output, in a line of their own.
fn status(output: &str) -> Option<(i32, &str)> {
    const OPENINGS: &[&str] = &[
        "exit code",
        "command exited with",
        "command \"",
        "<exited with",
        "<shellid:",
        "[command exited",
        "[command finished",
        "[the command completed",
    ];
    let lines = output.trim().lines();
    lines.clone().rev().take(5).chain(lines.take(2)).find_map(|whole| {
        let line = whole.get(..whole.len().min(300))?.to_ascii_lowercase();
        let (_, code) =
            line.rsplit_once(" code").filter(|_| OPENINGS.iter().any(|opening| line.starts_with(opening)))?;
        Some((code.trim_matches([':', ' ', '.', '>', ']']).parse().ok()?, whole))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_status_is_read_only_from_the_harnesss_own_line() {
        for output in [
            "a\nExit Code: 2\nSignal: (none)",
            "a\n\nCommand exited with code 2",
            "<shellId: 4 completed with exit code 2>",
        ] {
            assert_eq!(super::status(output).map(|(code, _)| code), Some(2), "{output}");
        }
        assert_eq!(super::status("test: a child with exit code 2"), None);
    }
}
