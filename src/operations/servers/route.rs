//! Decides whether a caller may call a downstream tool, and how to reach it.
//!
//! Deciding reads a dozen files, which takes longer than many calls do. So a decision is kept with the stamps of the
//! files that it rests on, and holds for as long as none of them has changed.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rmcp::model::{CallToolResult, JsonObject};
use serde::Serialize;

use super::Reacher;
use crate::catalog::Profile;
use crate::catalog::usage::Verb;
use crate::downstream::{Event, Launch};
use crate::error::{Error, Result, refuse};
use crate::ids::CardId;
use crate::operations::assets::Opening;
use crate::operations::layers::Call;
use crate::operations::{Caller, Context, Entry, Gateway, Reply, Surface};
use crate::settings::About;
use crate::store::{Stamp, held};

/// A file that did not mention the server before can come to. All clients' files are too many to stat on every call.
const KEPT_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Routes(Mutex<HashMap<CardId, Route>>);

struct Route {
    launch: Arc<Launch>,
    files: Vec<(PathBuf, Stamp)>,
    decided: Instant,
}

impl Routes {
    pub fn get(&self, tool: &CardId) -> Option<Arc<Launch>> {
        let is_current = |route: &&Route| {
            route.decided.elapsed() < KEPT_FOR && route.files.iter().all(|(path, stamp)| Stamp::at(path) == *stamp)
        };
        held(&self.0).get(tool).filter(is_current).map(|route| Arc::clone(&route.launch))
    }

    pub fn clear(&self) {
        held(&self.0).clear();
    }
}

impl Gateway {
    /// For a surface that relays the call itself, with its progress and its questions.
    pub fn route(&self, caller: &Caller, tool: &CardId) -> Result<Arc<Launch>> {
        let home = &self.home;
        let own = [home.manifest(), home.settings(), home.downstream_signal()];
        // Stamped before they are read, so that a change in between is seen next time.
        let stamped = |path: PathBuf| (path.clone(), Stamp::at(&path));
        let mut files = own.map(stamped).to_vec();
        let profiles: Vec<_> = Profile::files(home).into_iter().map(|(name, path)| (name, stamped(path))).collect();
        let narrowings = self.narrowings();
        let route = self.enter(caller, |cx| {
            cx.permit(&Entry::of::<Call>())?;
            let mut route = decide(cx, tool)?;
            let in_use = profiles.iter().filter(|(name, _)| cx.profiles.0.iter().any(|profile| profile.name == *name));
            route.files.extend(in_use.map(|(_, file)| file.clone()));
            Ok(route)
        })?;
        files.extend(route.files);
        let mut routes = held(&self.routes.0);
        routes.retain(|_, route| route.decided.elapsed() < KEPT_FOR);
        // Over HTTP the next caller may have another profile, or be another principal.
        if narrowings == self.narrowings() && caller.surface == Surface::Mcp {
            routes.insert(tool.clone(), Route { launch: Arc::clone(&route.launch), files, decided: route.decided });
        }
        Ok(route.launch)
    }
}

fn decide(cx: &Context, tool: &CardId) -> Result<Route> {
    let catalog = cx.catalog()?;
    // A tool has no card until its server has been reached, so its id is judged and not its card.
    let server = tool.server().map(|server| catalog.server(&server)).transpose()?.flatten();
    let Some(server) = server.filter(|_| cx.profiles.admit(tool)) else {
        catalog.require(tool)?;
        refuse!("No client on this machine defines the server of {tool}.");
    };
    let tool = &server.id.tool(tool.tool_name());
    if catalog.manifest()?.is_disabled(tool) {
        refuse!("{tool} is disabled in servers.yaml.");
    }
    if cx.profiles.are_read_only() {
        refuse!("Profile {} is read-only, and a tool may change anything.", cx.profiles.name());
    }
    if cx.rules.as_ref().is_some_and(|rules| rules.allowed(About::Card).is_empty()) {
        return Err(Error::Denied("A principal may call a tool only if a rule allows its card.".into()));
    }
    let reacher = Reacher::new(cx, &catalog)?;
    if !reacher.is_proxied(&server.id) {
        let steps = Opening::default().whole(cx, &server.id).unwrap_or_default();
        refuse!(
            "The proxy for {0} is off, so connect to it directly. \
             {steps}\nOr the user can run `acg servers proxy {0}`.",
            server.id
        );
    }
    let mut definitions = reacher.definitions(&server)?;
    let launch = Arc::new(reacher.launch(&mut definitions)?);
    Ok(Route { launch, files: definitions.files, decided: Instant::now() })
}

/// Calls a tool and waits for it, for a caller that can show no progress and answer no question.
pub fn relay(cx: &Context, tool: &CardId, arguments: JsonObject) -> Result<Relayed> {
    let (launch, pool) = (decide(cx, tool)?.launch, cx.pool());
    let result = pool.block_on(async {
        let mut call = pool.call(launch, tool.clone(), arguments);
        loop {
            if let Event::Done(result) = call.next().await {
                if cx.is_command() {
                    pool.stop_all().await;
                }
                return result;
            }
        }
    })?;
    cx.log(Verb::Call, tool, !result.as_ref().is_ok_and(|result| result.is_error != Some(true)));
    let relayed = Relayed(result?);
    if relayed.0.is_error == Some(true) { Err(Error::Refused(relayed.to_string())) } else { Ok(relayed) }
}

#[derive(Serialize)]
pub struct Relayed(CallToolResult);

impl fmt::Display for Relayed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for part in &self.0.content {
            match part.as_text() {
                Some(part) => writeln!(out, "{}", part.text)?,
                None => writeln!(
                    out,
                    "[{} content, which --json gives]",
                    serde_json::json!(part)["type"].as_str().unwrap_or("other")
                )?,
            }
        }
        self.0
            .structured_content
            .iter()
            .filter(|_| self.0.content.is_empty())
            .try_for_each(|data| write!(out, "{data:#}"))
    }
}

impl Reply for Relayed {}
