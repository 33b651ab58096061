//! The servers that this process has running. Each starts on first use, and stops when it has been idle.

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use foldhash::HashMap;
use rmcp::model::SubscriptionFilter;
use tokio::runtime::{Builder, Handle};
use tokio::time::{Instant, sleep_until};

use super::connection::Dialect;
use super::running::Running;
use super::{Launch, Snapshot};
use crate::error::{At, Result};
use crate::ids::CardId;
use crate::store::{Home, held};

const CALM: Duration = Duration::from_secs(2);

/// Each server has a lock of its own, so that one which is slow to start holds up no other.
type Slot = Arc<tokio::sync::Mutex<Option<Arc<Running>>>>;

pub struct Pool {
    home: Home,
    slots: Mutex<HashMap<CardId, Slot>>,
    runtime: OnceLock<Handle>,
}

impl Pool {
    pub fn new(home: Home) -> Self {
        Self { home, slots: Mutex::default(), runtime: OnceLock::new() }
    }

    /// For the synchronous domain. Under the MCP server it uses that one's runtime; a command starts one only now.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        if let Some(runtime) = Handle::try_current().ok().as_ref().or(self.runtime.get()) {
            return Ok(runtime.block_on(work));
        }
        let runtime = Builder::new_current_thread().enable_all().build().at("the runtime".as_ref())?;
        let handle = self.runtime.get_or_init(|| runtime.handle().clone());
        std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
        Ok(handle.block_on(work))
    }

    /// Reads all that a server offers, and stores it. A server that had to be started for this is stopped again.
    pub async fn probe(&self, launch: Arc<Launch>) -> Snapshot {
        let started = Instant::now();
        // A second copy could not share a port, a profile or a database with the one that is running.
        let running = self.slot(&launch.id).lock().await.clone().filter(|running| running.serves(&launch));
        let running = match running {
            Some(running) => running,
            None => match Running::start(&self.home, launch).await {
                Ok(running) => Arc::new(running),
                Err(failure) => return failure,
            },
        };
        let snapshot = running.survey(started, true).await;
        if let Some(running) = Arc::into_inner(running) {
            running.stop().await;
        }
        snapshot
    }

    /// The running server, started afresh if it has stopped or its definition has changed.
    pub(super) async fn running(&self, launch: &Arc<Launch>) -> Result<Arc<Running>, Snapshot> {
        let slot = self.slot(&launch.id);
        let mut current = slot.lock().await;
        if let Some(running) = current.as_ref().filter(|running| running.serves(launch)) {
            return Ok(Arc::clone(running));
        }
        // Boxed, or every call would carry and copy the state of starting a server.
        Box::pin(self.restart(launch, &slot, &mut current)).await
    }

    async fn restart(
        &self,
        launch: &Arc<Launch>,
        slot: &Slot,
        current: &mut Option<Arc<Running>>,
    ) -> Result<Arc<Running>, Snapshot> {
        if let Some(old) = current.take().and_then(Arc::into_inner) {
            old.stop().await;
        }
        let started = Instant::now();
        let running = Arc::new(Running::start(&self.home, Arc::clone(launch)).await?);
        let snapshot = running.survey(started, false).await;
        if !snapshot.is_available() {
            return Err(snapshot);
        }
        tokio::spawn(tend(Arc::clone(slot), Arc::downgrade(&running)));
        Ok(Arc::clone(current.insert(running)))
    }

    /// Stops every server, and returns when they have gone.
    pub async fn stop_all(&self) {
        let slots: Vec<_> = held(&self.slots).drain().map(|(_, slot)| slot).collect();
        let idle = slots.iter().filter_map(|slot| slot.try_lock().ok()?.take()).filter_map(Arc::into_inner);
        futures_util::future::join_all(idle.map(Running::stop)).await;
    }

    fn slot(&self, id: &CardId) -> Slot {
        Arc::clone(held(&self.slots).entry(id.clone()).or_default())
    }
}

/// Follows a running server's changes to its tools, and lets it go once it is idle.
async fn tend(slot: Slot, running: Weak<Running>) -> Option<()> {
    let (peer, changed, idle, dialect) = running.upgrade().map(|it| {
        let service = &it.connection.service;
        (
            service.peer().clone(),
            Arc::clone(&service.service().tools_changed),
            it.launch.timeouts.idle,
            it.connection.dialect,
        )
    })?;
    // The newer protocol tells only those who ask.
    if dialect == Dialect::Discover
        && peer.peer_info()?.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true))
    {
        let changed = Arc::clone(&changed);
        tokio::spawn(async move {
            let Ok(mut notices) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await else {
                return;
            };
            while let Ok(Some(_)) = notices.next().await {
                changed.notify_one();
            }
        });
    }
    let mut wake = Instant::now() + idle;
    let mut pause = Duration::ZERO;
    let mut listen_from = Instant::now();
    loop {
        tokio::select! {
            () = async { sleep_until(listen_from).await; changed.notified().await } => {
                running.upgrade()?.survey(Instant::now(), false).await;
                // Some servers announce a change whenever they are listed. The pause doubles while they keep it up.
                let longer = (pause * 2).clamp(CALM / 10, idle.max(CALM));
                pause = if listen_from.elapsed() > CALM { Duration::ZERO } else { longer };
                listen_from = Instant::now() + pause;
            }
            () = sleep_until(wake) => {
                let mut current = slot.lock().await;
                // Each call in flight holds a reference, beside the slot's.
                let is_busy = running.strong_count() > 1;
                wake = if is_busy { Instant::now() } else { running.upgrade()?.last_used() } + idle;
                if wake <= Instant::now() {
                    current.take_if(|it| Arc::as_ptr(it) == running.as_ptr()).and_then(Arc::into_inner)?.stop().await;
                }
            }
        }
    }
}
