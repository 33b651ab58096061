use std::{env, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::Result;
use crate::ids::named;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::settings::Hosting;
use crate::store::{Home, Keys, Machine};
use crate::{text, yaml};

/// They name what agents are not to know of.
const PRIVATE: &[&str] = &["access", "exclude", "hosted", "private", "redact", "sources", "telemetry", "workspaces"];
const VARIABLES: &[&str] = &["ACG_HOOK_SECONDS", "HF_ENDPOINT", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE"];

named! {
    Origin, "an origin" {
        Flag,
        Environment,
        File,
        Default,
        /// From the environment of an earlier process.
        Remembered,
    }
}

/// Show each setting as it is in effect, and whether it came from a flag, the environment, the file or the default.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {}

#[derive(Serialize)]
pub struct InEffect {
    file: String,
    settings: Vec<Setting>,
}

#[derive(Serialize)]
struct Setting {
    name: String,
    value: Value,
    origin: Origin,
}

impl Operation for Config {
    const NAME: &str = "config";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["config"];

    const IS_FOR_PRINCIPALS: bool = false;

    type Output = InEffect;

    fn run(self, cx: &Context) -> Result<InEffect> {
        let mut settings = Vec::new();
        let mut add = |name: &str, value: Value, origin| settings.push(Setting { name: name.into(), value, origin });
        let (root, machine) = (cx.home.root(), &cx.machine);
        let origin = match env::var_os("ACG_HOME").and_then(|path| std::path::absolute(path).ok()) {
            Some(named) if named == root => Origin::Environment,
            None if root == Home::usual(&machine.home) => Origin::Default,
            _ => Origin::Flag,
        };
        add("home", machine.tilde(root).into(), origin);
        let profile = cx.profiles.name();
        let unnamed = if profile == "default" { Origin::Default } else { Origin::File };
        add("profile", profile.into(), cx.caller.profile.as_ref().map_or(unnamed, |_| Origin::Flag));

        let written: Value = yaml::read(&cx.home.settings())?;
        let origin = |written: &Value| if written.is_null() { Origin::Default } else { Origin::File };
        for (name, value) in
            json!(cx.settings).as_object().into_iter().flatten().filter(|(name, _)| *name != "relocations")
        {
            match value.as_object().filter(|parts| !parts.is_empty()) {
                _ if PRIVATE.contains(&&**name) && !cx.is_command() => {
                    add(name, "withheld".into(), origin(&written[name]))
                }
                None => add(name, value.clone(), origin(&written[name])),
                Some(parts) => parts.iter().for_each(|(part, value)| {
                    add(&format!("{name}.{part}"), value.clone(), origin(&written[name][part]))
                }),
            }
        }
        let in_file = Machine::new(machine.home.clone(), &cx.settings).relocations;
        for moved in &machine.relocations {
            let stored = if in_file.contains(moved) { Origin::File } else { Origin::Remembered };
            let origin =
                if Machine::moved_by_environment().any(|it| it == *moved) { Origin::Environment } else { stored };
            add(&format!("relocations.{}", moved.0), machine.tilde(&moved.1).into(), origin);
        }
        for name in VARIABLES.iter().copied().chain(Hosting::VARIABLES.map(|(name, _)| name)) {
            let origin = if env::var_os(name).is_some() { Origin::Environment } else { Origin::File };
            if let Some(value) = &Keys::find(cx.home, name) {
                add(name, cx.redactor.redact(value).into(), origin);
            }
        }
        Ok(InEffect { file: machine.tilde(&cx.home.settings()), settings })
    }
}

impl fmt::Display for InEffect {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let row = |Setting { name, value, origin }: &Setting| {
            // A weight is an f32, and its digits as an f64 are noise.
            let value = value.as_f64().map_or(value.to_string(), |number| (number as f32).to_string());
            vec![text::line(name, 80), origin.to_string(), value]
        };
        write!(out, "{}\nThe file is {}.", text::table(&self.settings.iter().map(row).collect::<Vec<_>>()), self.file)
    }
}

impl Reply for InEffect {}
