use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::models::Status;
use crate::catalog::{self, Depth};
use crate::error::{Error, Result};
use crate::history::embedding;
use crate::models::hosted::Service;
use crate::models::{Embedder, Engine, Model, Pace};
use crate::operations::frame::{Border, Embedding};
use crate::operations::{Caller, Consent, Context, Effect, Operation, Work};
use crate::store::{Lock, database};
use crate::text;

/// Turn on search by meaning: fetch the local sentence model if need be, and embed all history and cards.
///
/// It goes on from where it was stopped. Afterwards, running servers embed what is new. No text leaves this machine
/// unless the user has chosen a hosted embedder, whose cost is shown first.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Backfill {
    /// Use the local model even if a hosted one is chosen. It serves private projects, and when the vendor fails.
    local: bool,
    /// Only say what a hosted embedder would be sent, and what that would cost.
    dry_run: bool,
}

impl Operation for Backfill {
    const NAME: &str = "backfill";
    const EFFECT: Effect = Effect::Spawn;
    const COMMANDS: &[&str] = &["backfill"];

    type Output = Status;

    fn run(self, cx: &Context) -> Result<Status> {
        let engine = &if self.local { cx.local_engine() } else { cx.engine()? };
        let go_on = |error| match error {
            Error::Model(cause) => {
                Error::Model(format!("{cause}. Search by keyword goes on; run this again to retry."))
            }
            other => other,
        };
        let catch_up = || cx.syncer().all().and_then(|_| cx.refresh_catalog(Depth::Sync));
        let (folder, embedder) = match engine {
            Engine::Local(_) if self.dry_run => return Status::of(cx),
            Engine::Local(choice) => {
                let ask =
                    || cx.confirm(format!("Download the sentence model {}?", choice.model), "acg backfill".into());
                let downloading = |done, total| (cx.caller.progress)(Work::Downloading, done, total);
                let (folder, encoder) = Model::obtain(cx.db, &cx.machine, choice, ask, &downloading).map_err(go_on)?;
                catch_up()?;
                (folder, Embedder::Local(encoder.into()))
            }
            Engine::Hosted(service) => {
                catch_up()?;
                let estimate = estimate(cx, engine, service)?;
                if self.dry_run {
                    cx.note(estimate);
                    return Status::of(cx);
                }
                agree(cx.caller, &estimate).map_or(Ok(()), |question| cx.consent(question, "acg backfill".into()))?;
                (PathBuf::new(), Embedder::Hosted(service.clone()))
            }
        };
        embed(cx, engine, &folder, &embedder).map_err(go_on)?;
        Status::of(cx)
    }
}

/// The question that is still to be put, if any. History grows meanwhile, so a yes holds for the next estimate too.
fn agree(caller: &Caller, estimate: &str) -> Option<String> {
    const QUESTION: &str = " Embed it?";
    match &caller.consent {
        Consent::Blanket => (caller.warn)(estimate),
        Consent::To(asked) if asked.ends_with(QUESTION) => {}
        _ => return Some(format!("{estimate}{QUESTION}")),
    }
    None
}

fn estimate(cx: &Context, engine: &Engine, service: &Service) -> Result<String> {
    let model = Model::find(cx.db, engine)?;
    let border = Border::new(cx.db, &cx.machine, &cx.settings, engine);
    let bytes = embedding::unembedded_bytes(cx.db, model.as_ref(), |session| border.passes_session(session))?
        + catalog::embedding::unembedded_bytes(cx.db, cx.card_index()?, model.as_ref(), |scope, file| {
            border.passes_card(scope, file)
        })?;
    let tokens = text::tokens(bytes);
    let Service { model, .. } = service;
    let cost = if service.price > 0.0 {
        format!(", at an estimated cost of {}", text::dollars(service.cost(tokens as u64)))
    } else {
        String::new()
    };
    Ok(format!(
        "About {} of history and cards go to {model} at {}{cost}.",
        text::count(tokens, "token"),
        service.host()
    ))
}

/// Puts the engine to use, and returns when nothing waits for it.
pub(super) fn embed(cx: &Context, engine: &Engine, folder: &Path, embedder: &Embedder) -> Result<()> {
    let model = &Model::install(cx.db, engine, folder, embedder)?;
    // A server that finds the lock taken leaves the work to this.
    let lock = Lock::outwait(&cx.home.lock("embedding"))?;
    engine.service().map(|_| embedding::requeue(cx.db, model)).transpose()?;
    let cards = cx.card_index()?;
    let machine = &cx.machine;
    let home = cx.home;
    let embedding = Embedding { db: cx.db, cards, model, pace: Pace::AllCores, machine, home };
    let mut backlog = embedding.backlog(true)?;
    let (mut done, total) = (0, backlog.len() as u64);
    while let batch @ 1.. = embedding.next_batch(&mut backlog, embedder, &lock)? {
        done += batch as u64;
        (cx.caller.progress)(Work::Embedding, done, total.max(done));
    }
    database::settle(cx.db)
}
