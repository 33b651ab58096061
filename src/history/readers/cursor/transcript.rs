//! A chat as JSONL or, in older versions, as plain text. Neither has times or results.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Chat;
use crate::history::model::SessionFacts;
use crate::history::projects::path;
use crate::history::readers::value::{self, Fields};
use crate::history::readers::{Fallible, Sink, Unread, calls, folder_name, name, stem};
use crate::history::recorder::Recorder;

pub fn read(file: &Path, sink: &mut Sink) -> Fallible {
    let text = value::text_of(file)?;
    let is_plain = name(file).ends_with(".txt");
    let lines: Vec<_> = text.lines().filter(|line| !is_plain && !line.trim().is_empty()).map(value::parse).collect();
    let parts = lines.iter().flatten().flat_map(|line| line["message"].list("content"));
    let named = parts.filter_map(|part| calls::file(&part["input"])).flat_map(path::ancestors);
    let mut candidates = sink.whereabouts.projects.iter().map(String::as_str).chain(named);
    let encoded = file.ancestors().find(|folder| folder.ends_with("agent-transcripts")).map(folder_name);
    let cwd = encoded.map(|encoded| {
        let known = candidates.find(|folder| encode(folder) == encoded).map(str::to_owned);
        let found = known.or_else(|| on_disk("/".into(), encoded).map(|found| path::of(&found)));
        let guarded = || sink.whereabouts.guarded.iter().find_map(|rule| within(rule, encoded));
        found.or_else(guarded).unwrap_or(format!("/{encoded}"))
    });
    let parent = file.parent().filter(|folder| folder.ends_with("subagents")).map(|folder| folder_name(folder).into());
    sink.only_session(SessionFacts { native_id: stem(file).into(), cwd, parent, ..SessionFacts::default() }, |out| {
        let mut chat = Chat::default();
        if is_plain {
            plain(&text, &mut chat, out);
        }
        for line in &lines {
            match line {
                Some(line) => chat.message(line.text("role"), &line["message"]["content"], out),
                None => out.skipped.push(Unread::Malformed.reason()),
            }
        }
        Ok(())
    })
}

fn encode(folder: &str) -> String {
    folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

/// A folder that is gone, spelt so that `rule` covers it, if it may have been one that the rule covers.
fn within(rule: &str, encoded: &str) -> Option<String> {
    let rule = rule.split('*').next()?.trim_end_matches('/');
    let whole = format!("-{}-", encoded.to_lowercase());
    let (before, after) = whole.split_once(&format!("-{}-", encode(rule).to_lowercase()))?;
    match rule.contains('/') {
        true => before.is_empty().then(|| path::join(rule, after.trim_matches('-'))),
        false => Some(path::join(&format!("/{}", before.trim_matches('-')), rule)),
    }
}

/// The folder below `above` whose path is spelt `encoded`. A hyphen stands for a slash as well as for itself.
fn on_disk(above: PathBuf, encoded: &str) -> Option<PathBuf> {
    above.read_dir().ok()?.flatten().find_map(|entry| {
        let own = Some(encode(&entry.file_name().to_string_lossy())).filter(|own| !own.is_empty())?;
        match encoded.strip_prefix(&own)? {
            "" => Some(entry.path()).filter(|found| found.is_dir()),
            rest => on_disk(entry.path(), rest.strip_prefix('-')?),
        }
    })
}

/// A line `user:` or `assistant:` opens a message. In a reply, a bracket opens a tool's call or result, or reasoning.
fn plain(text: &str, chat: &mut Chat, out: &mut Recorder) {
    const OPENINGS: &[&str] = &["[Tool call]", "[Tool result]", "[Thinking]"];
    let lines: Vec<_> = text.lines().collect();
    let opens = |line: &str| {
        matches!(line.trim_end(), "user:" | "assistant:") || OPENINGS.iter().any(|it| line.starts_with(it))
    };
    for block in lines.chunk_by(|_, next| !opens(next)) {
        let (first, rest) = (block[0].trim_end(), &block[1..]);
        match first.strip_prefix("[Tool call]") {
            Some(tool) => {
                let input: Value = rest.iter().filter_map(|line| line.strip_prefix("  ")?.split_once(": ")).collect();
                chat.call("", tool.trim(), &input, out);
            }
            None if first.starts_with('[') => {
                let after = rest.iter().skip_while(|line| !line.is_empty()).filter(|_| first.starts_with("[Thinking]"));
                chat.say(false, &after.copied().collect::<Vec<_>>().join("\n"), out);
            }
            None => chat.say(first == "user:", &rest.join("\n"), out),
        }
    }
}
