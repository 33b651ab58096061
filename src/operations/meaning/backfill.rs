use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::models::Status;
use crate::catalog::Depth;
use crate::error::{Error, Result};
use crate::models::{Embedder, Model, Pace};
use crate::operations::frame::Embedding;
use crate::operations::{Context, Effect, Operation, Work};
use crate::store::{Lock, database};

/// Turn on search by meaning: fetch the local sentence model if need be, and embed all history and cards.
///
/// It goes on from where it was stopped. Afterwards, running servers embed what is new. No text leaves this machine.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Backfill {}

impl Operation for Backfill {
    const NAME: &str = "backfill";
    const EFFECT: Effect = Effect::Spawn;
    const COMMANDS: &[&str] = &["backfill"];

    type Output = Status;

    fn run(self, cx: &Context) -> Result<Status> {
        let (choice, progress) = (&cx.settings.embedder, &cx.caller.progress);
        let ask = || cx.confirm(format!("Download the sentence model {}?", choice.model), "acg backfill".into());
        let go_on = |error| match error {
            Error::Model(cause) => {
                Error::Model(format!("{cause}. Search by keyword goes on; run this again to retry."))
            }
            other => other,
        };
        let downloading = |done, total| progress(Work::Downloading, done, total);
        let (folder, embedder) = Model::obtain(cx.db, &cx.machine, choice, ask, &downloading).map_err(go_on)?;
        cx.syncer().all()?;
        cx.refresh_catalog(Depth::Sync)?;
        embed(cx, &folder, &embedder).map_err(go_on)?;
        Status::of(cx)
    }
}

/// Puts the model in `folder` to use, and returns when nothing waits for it.
pub(super) fn embed(cx: &Context, folder: &Path, embedder: &Embedder) -> Result<()> {
    let model = &Model::install(cx.db, &cx.settings.embedder, folder, embedder)?;
    let embedding = Embedding { db: cx.db, cards: cx.card_index()?, model, pace: Pace::AllCores };
    let mut backlog = embedding.backlog(true)?;
    let (mut done, total) = (0, backlog.len() as u64);
    // A server that finds the lock taken leaves the work to this.
    let lock = Lock::outwait(&cx.home.lock("embedding"))?;
    while let batch @ 1.. = embedding.next_batch(&mut backlog, embedder, &lock)? {
        done += batch as u64;
        (cx.caller.progress)(Work::Embedding, done, total.max(done));
    }
    database::settle(cx.db)
}
