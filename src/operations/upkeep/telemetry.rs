//! Counts for an address that the user names. There is no default one, and nothing is sent until there is.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{env, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::VariantArray;

use crate::error::{Result, refuse};
use crate::history::archive::Session;
use crate::ids::{Harness, Kind};
use crate::models::hosted::Job;
use crate::operations::{Context, Effect, Operation, Reply};
use crate::settings::Settings;
use crate::store::database::Sql;
use crate::store::yaml_file;
use crate::time::Moment;
use crate::web;

const SENT: &str = "telemetry sent";
const A_DAY: i64 = 86_400;

/// Its types can hold no text of the user's.
#[derive(Serialize)]
struct Counts {
    version: &'static str,
    system: &'static str,
    sessions: BTreeMap<Harness, usize>,
    cards: BTreeMap<Kind, usize>,
    hosted: BTreeMap<Job, &'static str>,
}

impl Counts {
    fn of(cx: &Context) -> Result<Self> {
        let hosted = |job: &Job| Some((*job, cx.vendors().ok()?.chosen(*job).ok()??.component.name));
        Ok(Self {
            version: env!("CARGO_PKG_VERSION"),
            system: env::consts::OS,
            sessions: Session::count_by_harness(cx.db, &cx.scope_as_it_stands(Some("*"))?)?,
            cards: cx.catalog()?.counts()?,
            hosted: Job::VARIANTS.iter().filter_map(hosted).collect(),
        })
    }
}

/// At most once a day. A failure is nobody's concern.
pub fn send(cx: &Context) -> Result<()> {
    let Some(address) = &cx.settings.telemetry else { return Ok(()) };
    if cx.db.fact::<Moment>(SENT)?.is_none_or(|at| at.seconds_ago().abs() > A_DAY) && !cx.is_in_private_project()? {
        cx.db.set_fact(SENT, Moment::now())?;
        let _ = web::client()?.post(address).timeout(Duration::from_secs(2)).json(&Counts::of(cx)?).send();
    }
    Ok(())
}

/// Show the counts that telemetry would send, and whether it is on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowTelemetry {}

#[derive(Serialize)]
pub struct Telemetry {
    on: bool,
    counts: Counts,
}

impl Operation for ShowTelemetry {
    const NAME: &str = "show_telemetry";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["telemetry show"];
    const IS_FOR_PRINCIPALS: bool = false;

    type Output = Telemetry;

    fn run(self, cx: &Context) -> Result<Telemetry> {
        Ok(Telemetry { on: cx.settings.telemetry.is_some(), counts: Counts::of(cx)? })
    }
}

/// Have `acg sync` post counts to an address once a day, or stop that. They hold no text, ids or paths.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetTelemetry {
    /// False turns it off.
    on: bool,
    /// Where to post them. There is no default.
    url: Option<String>,
}

impl Operation for SetTelemetry {
    const NAME: &str = "set_telemetry";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["telemetry on", "telemetry off"];
    const POSITIONAL: &[&str] = &["url"];
    const IMPLIED: &[(&str, &str, bool)] = &[("telemetry on", "on", true), ("telemetry off", "on", false)];

    type Output = Telemetry;

    fn run(self, cx: &Context) -> Result<Telemetry> {
        cx.only_typed("telemetry on|off")?;
        let address = match self.url.filter(|_| self.on) {
            None if self.on => refuse!("There is no default address. Run `acg telemetry on URL`."),
            url => url.map(|url| web::address(&url).map(|_| url)).transpose()?,
        };
        yaml_file::edit(cx.home, &cx.home.settings(), |_: Settings| Ok((vec!["telemetry".into()], json!(address))))?;
        Ok(Telemetry { on: self.on, counts: Counts::of(cx)? })
    }
}

impl fmt::Display for Telemetry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let state = if self.on { "on. Once a day it sends" } else { "off. It would send" };
        write!(out, "Telemetry is {state} this, and nothing else:\n{:#}", json!(self.counts))
    }
}

impl Reply for Telemetry {}
