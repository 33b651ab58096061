//! Polls Zep. Only a sync that was asked for does, and it holds the lock only while it stores a thread.

use std::ops::ControlFlow;
use std::time::Duration;

use super::Syncer;
use super::job::{Batch, Job};
use super::keeper::Keeper;
use super::roots::Root;
use super::survey::Found;
use crate::error::Result;
use crate::history::readers::Whereabouts;
use crate::history::readers::zep::{self, Zep};
use crate::history::{forget, index};
use crate::ids::Harness;
use crate::store::database::{self, Json, Sql};
use crate::store::{Keys, Lock};
use crate::time::Moment;

const SECONDS_BETWEEN: i64 = 300;

/// Says how many turns were new.
pub fn poll(syncer: &Syncer) -> Result<usize> {
    let Syncer { db, home, machine, settings, .. } = *syncer;
    let sources: Vec<_> = settings.sources.iter().filter(|source| source.harness == Some(Harness::Zep)).collect();
    let named = Json(sources.iter().map(|source| &source.path).collect::<Vec<_>>());
    let sql = "SELECT path FROM sources WHERE harness = 'zep' AND path NOT IN (SELECT value FROM json_each(?))";
    for dropped in db.column::<String>(sql, [named])? {
        super::ingest::drop_source(db, &dropped)?;
    }
    let mut keeper = Keeper::new(syncer);
    for source in sources {
        let Some(_polling) = Lock::try_for(&home.lock("zep"), Duration::ZERO)? else { break };
        let polled = format!("polled {}", source.path);
        let key = Keys::find(home, zep::KEY);
        if db.fact::<Moment>(&polled)?.is_some_and(|at| (0..SECONDS_BETWEEN).contains(&at.seconds_ago())) {
            continue;
        }
        if key.is_some() {
            db.set_fact(&polled, Moment::now())?;
        }
        let root = Root {
            path: source.path.clone().into(),
            format: &zep::FORMAT,
            below: &[],
            origin: Some(source.origin.as_str().into()),
        };
        let found =
            Found { length: 1, modified: std::time::SystemTime::now(), ..Found::unopened(root.path.clone(), &root) };
        let redactor = forget::redactor(db, settings)?;
        let whereabouts = Whereabouts::of(machine);
        let mut store = |batch: Batch| -> Result<()> {
            let lock = Lock::wait(&home.lock("history"))?;
            index::discard_if_ahead(db, home, &lock)?;
            // A string that was forgotten meanwhile is still in this batch. The next poll reads it again.
            if forget::redactor(db, settings)?.edition() == redactor.edition() {
                let transaction = database::begin(db)?;
                keeper.keep(&batch)?;
                transaction.commit()?;
            }
            if batch.finished.is_some() { forget::finish(db, home, &lock) } else { Ok(()) }
        };
        let mut outcome = Ok(());
        Job::first(&found, &redactor, &whereabouts).resumed(db)?.run_store(
            |sink| Zep::new(&source.path, key)?.read(sink),
            |batch| {
                outcome = store(batch);
                if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            },
        );
        outcome?;
    }
    Ok(keeper.synced.turns)
}
