//! The servers that this process has running. Each starts on first use, and stops when it has been idle.

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use foldhash::HashMap;
use rmcp::model::SubscriptionFilter;
use tokio::runtime::{Builder, Handle};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::connection::{self, Connection, Dialect};
use super::{Health, Launch, Snapshot, Tool, listing};
use crate::error::{At, Result};
use crate::ids::CardId;
use crate::store::{Home, database, file, held};
use crate::text;

/// Calls that go well refresh the stored health no more often than this.
const REFRESH: Duration = Duration::from_secs(30);

const CALM: Duration = Duration::from_secs(2);

/// Each server has a lock of its own, so that one which is slow to start holds up no other.
type Slot = Arc<tokio::sync::Mutex<Option<Arc<Running>>>>;

pub struct Pool {
    home: Home,
    slots: Mutex<HashMap<CardId, Slot>>,
    runtime: OnceLock<Handle>,
}

pub struct Running {
    home: Home,
    pub launch: Arc<Launch>,
    pub connection: Connection,
    state: Mutex<State>,
}

struct State {
    tools: Vec<Arc<Callable>>,
    snapshot: Snapshot,
    used: Instant,
    is_broken: bool,
}

pub struct Callable {
    pub tool: Tool,
    /// Compiled on first use. `None` if the schema is not valid, which leaves the checking to the server.
    pub validator: OnceLock<Option<jsonschema::Validator>>,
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
            None => match self.start(launch).await {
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
        if let Some(old) = current.take().and_then(Arc::into_inner) {
            old.stop().await;
        }
        let started = Instant::now();
        let running = Arc::new(self.start(Arc::clone(launch)).await?);
        let snapshot = running.survey(started, false).await;
        if snapshot.status != Health::Available {
            return Err(snapshot);
        }
        tokio::spawn(tend(Arc::clone(&slot), Arc::downgrade(&running)));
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

    async fn start(&self, launch: Arc<Launch>) -> Result<Running, Snapshot> {
        let (home, id) = (self.home.clone(), launch.key.clone());
        let before = tokio::task::spawn_blocking(move || Snapshot::of(&database::open(&home).ok()?, &id).ok()?)
            .await
            .ok()
            .flatten();
        let snapshot = before.unwrap_or_else(|| Snapshot::new(Health::Available));
        let used = Instant::now();
        match Connection::open(&self.home, &launch, snapshot.dialect, used + launch.timeouts.probe).await {
            Ok(connection) => {
                let state = Mutex::new(State { tools: Vec::new(), snapshot, used, is_broken: false });
                Ok(Running { home: self.home.clone(), launch, connection, state })
            }
            Err(failure) => Err(record(
                &self.home,
                &launch,
                Snapshot { latency_ms: used.elapsed().as_millis() as u64, ..failure },
                None,
            )
            .await),
        }
    }
}

impl Running {
    fn serves(&self, launch: &Launch) -> bool {
        !held(&self.state).is_broken
            && !self.connection.service.is_transport_closed()
            && self.launch.endpoint == launch.endpoint
            && self.launch.exclusions == launch.exclusions
    }

    pub fn tool(&self, is_it: impl Fn(&str) -> bool) -> Option<Arc<Callable>> {
        held(&self.state).tools.iter().find(|callable| is_it(&callable.tool.name)).cloned()
    }

    /// Lists its tools and, if `whole`, its prompts and resources, and stores what it finds.
    pub async fn survey(&self, started: Instant, whole: bool) -> Snapshot {
        let (launch, peer) = (&self.launch, self.connection.service.peer());
        let before = held(&self.state).snapshot.clone();
        let mut snapshot =
            Snapshot { prompts: before.prompts, resources: before.resources, ..Snapshot::new(Health::Available) };
        let info = peer.peer_info();
        let offers = info.as_ref().map(|info| info.capabilities.clone()).unwrap_or_default();
        let list = async {
            let tools = match listing::tools(peer, launch, &mut snapshot.warnings).await {
                Err(_) if offers.tools.is_none() && !peer.is_transport_closed() => Vec::new(),
                listed => listed?,
            };
            let others = [
                ("prompts", offers.prompts.is_some(), &mut snapshot.prompts),
                ("resources", offers.resources.is_some(), &mut snapshot.resources),
            ];
            for (kind, _, count) in others.into_iter().filter(|(_, is_offered, _)| whole && *is_offered) {
                match listing::entries(peer, kind, &mut snapshot.warnings).await {
                    Ok(entries) => *count = entries.len(),
                    Err(cause) => snapshot.warnings.push(cause),
                }
            }
            Ok::<_, String>(tools)
        };
        let tools = match timeout_at(started + launch.timeouts.probe, list).await {
            Ok(Ok(tools)) => tools,
            Ok(Err(cause)) => return self.fail(Health::Unavailable, &cause).await,
            Err(_) => {
                return self
                    .fail(Health::Timeout, &format!("it did not finish its lists within {:?}", launch.timeouts.probe))
                    .await;
            }
        };
        let about = info.and_then(|info| {
            info.server_info.as_ref().and_then(|server| server.description.clone()).or(info.instructions.clone())
        });
        let snapshot = Snapshot {
            latency_ms: started.elapsed().as_millis() as u64,
            tools: tools.len(),
            warnings: snapshot.warnings.iter().map(|warning| text::line(&launch.mask(warning), 200)).collect(),
            about: about.map(|about| text::line(&launch.mask(&about), 300)).filter(|about| !about.is_empty()),
            dialect: Some(self.connection.dialect),
            ..snapshot
        };
        {
            let mut state = held(&self.state);
            state.tools = tools
                .iter()
                .map(|tool| Arc::new(Callable { tool: tool.clone(), validator: OnceLock::new() }))
                .collect();
            state.snapshot = snapshot.clone();
        }
        record(&self.home, launch, snapshot, Some(tools)).await
    }

    /// Records a failure. The next call starts the server again.
    pub async fn fail(&self, status: Health, cause: &str) -> Snapshot {
        held(&self.state).is_broken = true;
        let failure = connection::failure_of(&self.launch, self.connection.process.as_ref(), status, cause).await;
        record(&self.home, &self.launch, failure, None).await
    }

    /// Takes note of a call that it answered.
    pub async fn answered(&self) {
        let due = {
            let mut state = held(&self.state);
            state.used = Instant::now();
            state.snapshot.is_stale(REFRESH.min(self.launch.timeouts.health / 2)).then(|| {
                state.snapshot.checked = crate::time::Moment::now();
                state.snapshot.clone()
            })
        };
        if let Some(snapshot) = due {
            record(&self.home, &self.launch, snapshot, None).await;
        }
    }

    async fn stop(self) {
        let Connection { mut service, process, .. } = self.connection;
        let _ = service.close_with_timeout(Duration::from_secs(1)).await;
        drop(service);
        if let Some(process) = process {
            process.ended().await;
        }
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
    let (mut pause, mut listen_from) = (Duration::ZERO, Instant::now());
    loop {
        tokio::select! {
            () = async { sleep_until(listen_from).await; changed.notified().await } => {
                running.upgrade()?.survey(Instant::now(), false).await;
                // Some servers announce a change whenever they are listed. The pause doubles while they keep it up.
                pause = if listen_from.elapsed() > CALM { Duration::ZERO } else { (pause * 2).clamp(CALM / 10, idle.max(CALM)) };
                listen_from = Instant::now() + pause;
            }
            () = sleep_until(wake) => {
                let mut current = slot.lock().await;
                // Each call in flight holds a reference, beside the slot's.
                let is_busy = running.strong_count() > 1;
                wake = if is_busy { Instant::now() } else { held(&running.upgrade()?.state).used } + idle;
                if wake <= Instant::now() {
                    current.take_if(|it| Arc::as_ptr(it) == running.as_ptr()).and_then(Arc::into_inner)?.stop().await;
                }
            }
        }
    }
}

/// Health is a convenience, so a home that cannot be written fails no call. The snapshot says so instead.
async fn record(home: &Home, launch: &Arc<Launch>, mut snapshot: Snapshot, tools: Option<Vec<Tool>>) -> Snapshot {
    let (home, launch, stored) = (home.clone(), Arc::clone(launch), snapshot.clone());
    let store = move || -> Result<()> {
        let db = database::open(&home)?;
        let transaction = database::begin(&db)?;
        let is_new =
            Snapshot::of(&db, &launch.key)?.is_none_or(|before| stored.about.is_some() && before.about != stored.about);
        stored.store(&db, &launch.key)?;
        let has_changed = tools.map_or(Ok(false), |tools| Tool::replace(&db, &launch, &tools))?;
        transaction.commit()?;
        if has_changed || is_new {
            file::write_generated(&home.downstream_signal(), "")?;
        }
        database::settle(&db)
    };
    if let Ok(Err(error)) = tokio::task::spawn_blocking(store).await {
        snapshot.warnings.push(format!("this could not be stored: {error}"));
    }
    snapshot
}
