//! Gives cards and turns their vectors: at a backfill, and behind a running server's answers.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use rusqlite::Connection;
use starship_battery::{Manager, State};

use super::{Border, Gateway};
use crate::catalog::{self, Index};
use crate::error::Result;
use crate::history::{self, forget};
use crate::models::hosted::{Job, Vendors};
use crate::models::{Embedder, Engine, Model, Pace};
use crate::settings::Settings;
use crate::store::{Home, Lock, Machine, database};

/// Turns come in bursts, and keyword search has them meanwhile.
const GATHER: Duration = Duration::from_secs(1);
/// On battery, only so few are worth it.
const A_TRICKLE: usize = 200;
/// More than this is paid for only by a backfill, which shows the cost first.
const UNASKED: usize = 2000;
/// Between batches, so that a backfill that waits for the lock gets it.
const BREATHER: Duration = Duration::from_millis(100);

pub struct Embedding<'a> {
    pub db: &'a Connection,
    pub cards: &'a Index,
    pub model: &'a Model,
    pub pace: Pace,
    pub machine: &'a Machine,
    pub home: &'a Home,
}

pub struct Backlog {
    cards: catalog::embedding::Backlog,
    turns: usize,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.cards.len() + self.turns
    }
}

impl Embedding<'_> {
    pub fn backlog(&self, with_cards: bool) -> Result<Backlog> {
        let mut cards = catalog::embedding::Backlog::default();
        if with_cards {
            cards = catalog::embedding::Backlog::of(self.db, self.cards, self.model)?;
            cards.prune(self.db, self.model)?;
        }
        Ok(Backlog { cards, turns: history::embedding::waiting(self.db, self.model, u32::MAX)? })
    }

    /// Says how many it embedded, which is none only when none wait. Cards are few, so they come first.
    pub fn next_batch(&self, backlog: &mut Backlog, embedder: &Embedder, lock: &Lock) -> Result<usize> {
        // A project may be made private while a backfill runs.
        let border = Border::new(self.db, self.machine, &Settings::read(&self.home.settings())?, &self.model.engine);
        let means = (self.model, embedder, self.pace);
        match backlog.cards.next_batch(self.db, self.cards, means, |scope, file| border.passes_card(scope, file))? {
            0 => history::embedding::next_batch(self.db, means, |session| border.passes_session(session), lock),
            cards => Ok(cards),
        }
    }
}

/// What there may be more of to embed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum News {
    Turns,
    Cards,
    /// Nothing to embed, but uses to write down.
    Usage,
}

/// The way to a server's embedding thread. A command has none.
#[derive(Default)]
pub(super) struct Behind(OnceLock<Sender<News>>);

impl Behind {
    pub fn tell(&self, news: News) {
        if let Some(thread) = self.0.get() {
            _ = thread.send(news);
        }
    }
}

impl Gateway {
    /// Starts the thread that embeds what is new. It does nothing in a home that has had no backfill.
    pub(super) fn embed_behind(self: &Arc<Self>) {
        let (sender, news) = mpsc::channel();
        self.behind.0.get_or_init(|| sender);
        self.behind.tell(News::Cards);
        let gateway = Arc::clone(self);
        thread::spawn(move || {
            while let Ok(first) = news.recv() {
                thread::sleep(GATHER);
                let heard: Vec<_> = news.try_iter().chain([first]).collect();
                gateway.write_log();
                let _ = gateway.embed_waiting(heard.contains(&News::Cards));
                // This may be the last thing that the server does for hours.
                mimalloc::collect(true);
            }
        });
    }

    fn embed_waiting(&self, with_cards: bool) -> Result<()> {
        let db = &database::open(&self.home)?;
        let settings = Settings::read(&self.home.settings())?;
        let machine = &Machine::survey(self.user_home.clone(), &settings, db)?;
        let vendors = Vendors::new(&self.home, &settings.hosted, &forget::redactor(db, &settings)?);
        let hosted = vendors.and_then(|vendors| vendors.chosen(Job::Embedder));
        let hosted = hosted.ok().flatten().map(|service| Engine::Hosted(service.into()));
        // The local model is what a search falls back on.
        for engine in [Engine::Local(settings.embedder.clone())].into_iter().chain(hosted).filter(|_| settings.semantic)
        {
            if let Some(model) = &Model::find(db, &engine)? {
                let (cards, home) = (&Index::open(&self.home)?, &self.home);
                // A search meets the same failure, and reports it.
                let _ = self.embed_with(
                    &Embedding { db, cards, model, pace: Pace::Background, machine, home },
                    &settings,
                    with_cards,
                );
            }
        }
        database::settle(db)
    }

    fn embed_with(&self, embedding: &Embedding, settings: &Settings, with_cards: bool) -> Result<()> {
        let Embedding { db, model, .. } = *embedding;
        let mut backlog = embedding.backlog(with_cards)?;
        let mut left = backlog.len();
        if left > UNASKED && model.engine.service().is_some_and(|service| service.price > 0.0) {
            return Ok(());
        }
        while left > 0 && (left <= A_TRICKLE || !is_on_battery()) {
            // Whoever has the lock goes on until no turn waits.
            let patience = if backlog.cards.len() > 0 { GATHER * 10 } else { Duration::ZERO };
            let Some(lock) = Lock::try_for(&self.home.lock("embedding"), patience)? else { break };
            embedding.next_batch(&mut backlog, &self.resident.get(model, settings.timeouts.model)?, &lock)?;
            drop(lock);
            thread::sleep(BREATHER);
            left = backlog.cards.len() + history::embedding::waiting(db, model, A_TRICKLE as u32 + 1)?;
        }
        Ok(())
    }
}

fn is_on_battery() -> bool {
    let batteries = Manager::new().and_then(|manager| manager.batteries());
    batteries.is_ok_and(|all| all.flatten().any(|battery| battery.state() == State::Discharging))
}
