//! Commands and flags, made from the table of operations, and read back into an operation's arguments.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, Subcommand, value_parser};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::own::Own;
use super::{help, terminal};
use crate::error::Result;
use crate::ids::Client;
use crate::operations::schema::{self, Argument};
use crate::operations::{Entry, TABLE};

/// What `load` takes in its JSON, which a person would rather give as flags.
const LOAD_FLAGS: &[(&str, &str)] = &[
    ("section", "Only the part under this heading."),
    ("file", "One file of a skill or folder."),
    ("offset", "Where to go on from in a card's content."),
    ("from", "The first turn of a session to give."),
    ("before", "How many turns before a turn."),
    ("after", "How many turns after it."),
    ("budget", "The most characters to give."),
];
/// Read from standard input, so that it stays out of shell history and the list of processes.
const SECRET: &str = "secret";
const ALL_PROJECTS: &str = "all-projects";

/// No flag's name has a space, so `"--force is ignored"` is a question. One in front keeps clap from reading a flag.
pub fn as_text_if_no_flag(argument: OsString) -> OsString {
    let name = argument.to_str().and_then(|text| text.split('=').next()).unwrap_or_default();
    let is_text = name.starts_with('-') && name.contains(char::is_whitespace);
    if is_text { [" ".as_ref(), &*argument].into_iter().collect() } else { argument }
}

/// Making every command takes longer than running many, so only those that `line` could name are made.
pub fn for_line(line: &[OsString]) -> Command {
    let has = |word: &str| line.iter().any(|typed| typed == word);
    let named: Vec<_> = TABLE
        .iter()
        .filter(|entry| entry.commands.iter().filter_map(|words| words.split(' ').next()).any(has))
        .collect();
    let some = of(named.into_iter());
    // Help and mistakes are answered with all of them in view.
    if some.clone().try_get_matches_from(line).is_ok() { some } else { all() }
}

pub fn all() -> Command {
    help::in_sections(of(TABLE.iter()))
}

pub fn named<T: DeserializeOwned>(name: &str) -> Result<T, String> {
    T::deserialize(json!(name)).map_err(|error| error.to_string())
}

fn of<'e>(entries: impl Iterator<Item = &'e Entry>) -> Command {
    let global = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).help(help).global(true).help_heading("Global options")
    };
    let mut root = Own::augment_subcommands(Command::new("acg"))
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .arg(global("json", "Print data, not text").action(ArgAction::SetTrue))
        .arg(global("yes", "Ask nothing").short('y').action(ArgAction::SetTrue))
        .arg(global("profile", "Use this profile, not the workspace's").value_name("NAME"))
        .arg(
            global("client", "Give a server's activation steps for this client")
                .value_name("NAME")
                .value_parser(named::<Client>),
        )
        .arg(
            global("home", "The gateway's home [default: ~/.context-gateway]")
                .value_name("DIR")
                .env("ACG_HOME")
                .value_parser(value_parser!(PathBuf)),
        );
    for entry in entries {
        let schema = (entry.schema)();
        for words in entry.commands {
            root = match words.split_once(' ') {
                None => root.subcommand(command(entry, &schema, words)),
                Some((group, _)) => {
                    if root.find_subcommand(group).is_none() {
                        let about = help::summary(group).unwrap_or_default();
                        root = root.subcommand(
                            Command::new(group).about(about).subcommand_required(true).arg_required_else_help(true),
                        );
                    }
                    root.mut_subcommand(group, |group| group.subcommand(command(entry, &schema, words)))
                }
            };
        }
    }
    root
}

fn command(entry: &Entry, schema: &Value, words: &'static str) -> Command {
    let (summary, details) = schema::description(schema);
    let summary = help::summary(words).map_or(summary, str::to_owned);
    let mut command = Command::new(words.rsplit(' ').next().unwrap_or(words))
        .long_about(format!("{summary}\n\n{details}"))
        .about(summary);
    for argument in typed(entry, schema, words) {
        let Argument { name, help, is_required, .. } = &argument;
        if *name == SECRET && *is_required {
            continue;
        }
        let choices =
            argument.schema["enum"].as_array().map(|all| crate::text::list(all.iter().filter_map(Value::as_str)));
        let help = choices.map_or(help.clone(), |choices| format!("{help} One of {choices}."));
        let arg = Arg::new(name.to_string()).help(help).required(*is_required);
        let arg = match entry.positional.iter().position(|positional| positional == name) {
            // A question needs no quotes.
            Some(index) if *name == "query" || argument.schema["type"] == "array" => arg.index(index + 1).num_args(1..),
            Some(index) => arg.index(index + 1),
            None if argument.schema["default"] == true => {
                arg.long(format!("no-{name}")).help(argument.help.replacen("False", "It", 1))
            }
            None => arg.long(name.replace('_', "-")),
        };
        command = command.arg(match argument.schema["type"].as_str() {
            _ if is_switch(&argument) => arg.action(ArgAction::SetTrue),
            Some("array") => arg.action(ArgAction::Append).value_name(name.to_uppercase()),
            Some("object") => arg.value_name("JSON"),
            _ => arg.value_name(name.to_uppercase()),
        });
        if *name == "project" && argument.help.contains('*') {
            let all = Arg::new(ALL_PROJECTS).long(ALL_PROJECTS).short('a').help("Every project that is not private.");
            command = command.arg(all.action(ArgAction::SetTrue).conflicts_with("project"));
        }
    }
    command
        .args(load_flags(entry).iter().map(|(name, help)| Arg::new(name).long(name).help(help).conflicts_with("args")))
}

fn load_flags(entry: &Entry) -> &'static [(&'static str, &'static str)] {
    if entry.name == "load" { LOAD_FLAGS } else { &[] }
}

/// The arguments that are left to type once the command is named.
fn typed<'s>(entry: &Entry, schema: &'s Value, words: &str) -> Vec<Argument<'s>> {
    let mut arguments = schema::arguments(schema);
    arguments
        .retain(|argument| entry.implied.iter().all(|(command, name, _)| (*command, *name) != (words, argument.name)));
    arguments
}

fn is_switch(argument: &Argument) -> bool {
    argument.schema["type"] == "boolean" || argument.name == SECRET
}

/// The operation that was typed, with its arguments as text for the dispatcher to read. `None` if it is no operation.
pub fn chosen(matches: &ArgMatches) -> Result<Option<(&'static Entry, Value)>> {
    let levels: Vec<_> = std::iter::successors(matches.subcommand(), |(_, matches)| matches.subcommand()).collect();
    let words = levels.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(" ");
    let Some((entry, (_, matches))) =
        TABLE.iter().find(|entry| entry.commands.contains(&words.as_str())).zip(levels.last())
    else {
        return Ok(None);
    };
    let mut arguments = json!({});
    for argument in typed(entry, &(entry.schema)(), &words) {
        let value = if is_switch(&argument) {
            match argument.is_required && argument.name == SECRET || matches.get_flag(argument.name) {
                false => continue,
                true if argument.name == SECRET => terminal::read_secret()?.into(),
                true => (argument.schema["default"] != true).into(),
            }
        } else {
            let Some(values) = matches.get_many::<String>(argument.name) else { continue };
            let values: Vec<_> = values.cloned().collect();
            if argument.schema["type"] == "array" { values.into() } else { values.join(" ").into() }
        };
        match argument.within {
            Some(within) => arguments[within][argument.name] = value,
            None => arguments[argument.name] = value,
        }
    }
    for (name, _) in load_flags(entry) {
        if let Some(value) = matches.get_one::<String>(name) {
            arguments["args"][name] = value.as_str().into();
        }
    }
    for (_, name, value) in entry.implied.iter().filter(|(command, ..)| *command == words) {
        arguments[name] = (*value).into();
    }
    if matches.try_get_one::<bool>(ALL_PROJECTS).is_ok_and(|flag| flag == Some(&true)) {
        arguments["project"] = "*".into();
    }
    Ok(Some((entry, arguments)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_makes_a_sound_command_line() {
        super::for_line(&[]).debug_assert();
    }
}
