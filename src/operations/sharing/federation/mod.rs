//! Puts a search to other gateways as well, and opens the ids that they give. Such an id ends in `@NAME`, once for
//! each gateway on the way, the nearest last.

mod merge;

use std::sync::LazyLock;
use std::{fmt, thread};

use regex::Regex;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::remotes::{Miss, Remote};
use crate::error::{Error, Result, refuse};
use crate::history::projects::{Place, Projects, Reach, path};
use crate::operations::decided::Decide;
use crate::operations::past::{FindActions, FindFix};
use crate::operations::{Any, Context, Effect, Entry, Gateway, Operation, Relay, Reply, layers, schema};
use crate::settings::{About, Rule};
use crate::store::database::Sql;

/// A question goes through at most so many gateways.
const MOST_HOPS: usize = 4;
const USUAL_LIMIT: usize = 5;
static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b(?:session|turn):[\w.@/-]*\w").expect("a constant"));

impl Gateway {
    pub fn id(&self) -> Result<String> {
        Ok(self.with_db(|db| db.fact("gateway"))?.unwrap_or_default())
    }
}

pub fn relay(cx: &Context) -> Result<Relay> {
    let own = cx.settings.timeouts.remote;
    let (mut via, patience) = cx.caller.relay.clone().map_or((Vec::new(), own), |it| (it.via, it.patience.min(own)));
    via.push(cx.gateway.id()?);
    Ok(Relay { via, patience })
}

/// This gateway's tokens are lent to a principal only by a rule.
fn remotes(cx: &Context) -> Result<Vec<(String, Remote)>> {
    let names = |names: Vec<String>, name: &str| names.iter().any(|it| it == name || it == "*");
    let may_ask = |name: &str| {
        cx.rules
            .as_ref()
            .is_none_or(|it| names(it.allowed(About::Remote), name) && !names(it.denied(About::Remote), name))
    };
    // Limits on projects and sessions cannot be held on another machine's.
    let limits_history = |rule: &Rule| matches!(rule.about, About::Project | About::Harness | About::Session);
    let is_limited = !cx.profiles.project_limits().is_empty()
        || cx.rules.iter().flat_map(|rules| rules.allow.iter().chain(&rules.deny)).any(limits_history)
        || cx.caller.relay.as_ref().is_some_and(|it| it.via.len() >= MOST_HOPS - 1);
    Ok(Remote::all(cx.home)?.into_iter().filter(|(name, _)| !is_limited && may_ask(name)).collect())
}

/// Runs an operation here, there, or both.
pub fn run(cx: &Context, entry: &Entry, arguments: &Value) -> Result<Any> {
    let afar = arguments["id"]
        .as_str()
        .filter(|id| ID.find(id).is_some_and(|it| it.start() == 0))
        .and_then(|id| id.trim().rsplit_once('@'));
    match afar {
        Some((id, name)) if entry.effect == Effect::Read => open(cx, entry, arguments, id, name),
        Some((_, name)) => refuse!("That is on {name}, and can only be read from here."),
        _ if entry.name == layers::Search::NAME => search(cx, entry, arguments, || schema::read(arguments)),
        _ if entry.name == Decide::NAME => {
            search(cx, entry, arguments, || schema::read::<Decide>(arguments).map(Into::into))
        }
        _ => {
            let reply = entry.run(cx, arguments)?;
            if [FindFix::NAME, FindActions::NAME].contains(&entry.name)
                && reply.falls_short()
                && !remotes(cx)?.is_empty()
            {
                cx.note("Only this machine was asked. A search goes to the others too.");
            }
            Ok(reply)
        }
    }
}

fn open(cx: &Context, entry: &Entry, arguments: &Value, id: &str, name: &str) -> Result<Any> {
    let Some((_, remote)) = remotes(cx)?.into_iter().find(|(known, _)| known == name) else {
        refuse!("There is no remote `{name}`.")
    };
    if cx.is_in_private_project()? {
        refuse!("No other machine is asked from inside a private project.");
    }
    let mut arguments = arguments.clone();
    arguments["id"] = id.into();
    let mut json = remote.ask(entry.name, &arguments, &relay(cx)?).map_err(|miss| match miss {
        Miss::Loop => Error::Refused("That id leads back to this gateway.".into()),
        Miss::Refused(cause) | Miss::Failed(cause) => Error::Refused(format!("{name}: {cause}")),
    })?;
    Ok(Any::new(Gathered { text: retold(cx, &mut json, name), json, next: None }))
}

/// Adopts a reply, and gives its text.
fn retold(cx: &Context, reply: &mut Value, name: &str) -> String {
    let text = reply["text"].take();
    adopt(cx, reply, name);
    let text = ID.replace_all(text.as_str().unwrap_or_default(), format!("${{0}}@{name}"));
    format!("On {name}: {}", cx.redactor.redact(&text))
}

/// Makes a remote's reply this gateway's: its ids name the way there, and this machine's secrets are masked too.
fn adopt(cx: &Context, value: &mut Value, name: &str) {
    match value {
        Value::String(id) if ID.find(id).is_some_and(|found| found.len() == id.len()) => *id += &format!("@{name}"),
        Value::String(words) => *words = cx.redactor.redact(words).into(),
        Value::Array(items) => items.iter_mut().for_each(|item| adopt(cx, item, name)),
        Value::Object(fields) => {
            for field in fields.values_mut() {
                adopt(cx, field, name);
            }
            if fields.contains_key("native_id") {
                fields.entry("machine").or_insert(name.into());
            }
        }
        _ => {}
    }
}

fn search(cx: &Context, entry: &Entry, arguments: &Value, read: impl Fn() -> Result<layers::Search>) -> Result<Any> {
    let remotes = remotes(cx)?;
    let asked = (!remotes.is_empty()).then(|| read().ok()).flatten();
    let Some(question) = asked.map(|asked| for_others(cx, &asked)).transpose()?.flatten() else {
        return entry.run(cx, arguments);
    };
    let relay = &relay(cx)?;
    let (local, answers) = thread::scope(|scope| {
        let asking: Vec<_> = remotes
            .iter()
            .map(|(_, remote)| scope.spawn(|| remote.ask(layers::Search::NAME, &question, relay)))
            .collect();
        let local = entry.run(cx, arguments);
        (
            local,
            asking
                .into_iter()
                .map(|thread| thread.join().unwrap_or(Err(Miss::Failed("it failed".into()))))
                .collect::<Vec<_>>(),
        )
    });
    let mut replies = Vec::new();
    let mut lists = Vec::new();
    for ((name, _), answer) in remotes.iter().zip(answers) {
        match answer {
            Ok(mut reply) => {
                let text = retold(cx, &mut reply, name);
                let notes = reply["notes"].as_array().into_iter().flatten().filter_map(Value::as_str);
                for note in notes.filter(|note| note.starts_with("Partial")) {
                    cx.note(note);
                }
                if reply["sessions"][0].is_object() {
                    lists.push((text, reply));
                } else if reply["hits"][0].is_object() {
                    replies.push(reply);
                }
            }
            // It has no such project, or has been asked already.
            Err(Miss::Loop | Miss::Refused(_)) => {}
            Err(Miss::Failed(cause)) => cx.note(format!("Partial answer, without {name}: {cause}.")),
        }
    }
    let merged = match local {
        Ok(local) if replies.is_empty() || json!(local)["hits"].is_null() => Ok(local),
        Err(error) if replies.is_empty() => Err(error),
        // The project may be only there.
        local => {
            Ok(merge::hits(cx, local.ok(), &replies, question["limit"].as_u64().map_or(USUAL_LIMIT, |it| it as usize)))
        }
    };
    if lists.is_empty() { merged } else { Ok(merge::lists(merged.ok(), lists)) }
}

/// `None` if it is to stay on this machine.
fn for_others(cx: &Context, asked: &layers::Search) -> Result<Option<Value>> {
    let Some(mut question) = asked.for_other_machines() else { return Ok(None) };
    if cx.is_in_private_project()? {
        return Ok(None);
    }
    // Folders differ between machines, and a remote or a name does not.
    question["project"] = match cx.scope(asked.project.as_deref()) {
        Ok(scope) if matches!(scope.reach, Reach::Project(_)) => {
            let key = scope.within().0.first().map_or("", |place| scope.projects.key(*place));
            if key.starts_with('/') || key.contains(':') { path::last(key) } else { key }.into()
        }
        Ok(_) => "*".into(),
        Err(_) => {
            let name = asked.project.as_deref().unwrap_or_default().trim();
            let there = Projects::load(cx.db, Some(Place::inspect(&format!("/{name}"), &cx.machine)))?;
            let guarded = cx.settings.guarded();
            if name.starts_with(['/', '~', '.'])
                || name.contains([':', '\\'])
                || guarded.iter().any(|it| it == name)
                || there.names_here(&guarded, &cx.machine)?
            {
                return Ok(None);
            }
            name.into()
        }
    };
    question["query"] = cx.redactor.redact(&asked.query).into_owned().into();
    Ok(Some(question))
}

struct Gathered {
    text: String,
    json: Value,
    next: Option<String>,
}

impl Serialize for Gathered {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl fmt::Display for Gathered {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Reply for Gathered {
    fn next(&self) -> Option<&str> {
        self.next.as_deref()
    }
}
