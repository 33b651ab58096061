//! One server that is up: its tools, and keeping the record of its health.

use super::connection::{self, Connection};
use super::{Health, Launch, Snapshot, Tool, listing};
use crate::error::Result;
use crate::store::{Home, database, file, held};
use crate::text;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// Calls that go well refresh the stored health no more often than this.
const REFRESH: Duration = Duration::from_secs(30);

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

impl Running {
    pub async fn start(home: &Home, launch: Arc<Launch>) -> Result<Self, Snapshot> {
        let (stored_in, key) = (home.clone(), launch.key.clone());
        let before = tokio::task::spawn_blocking(move || Snapshot::of(&database::open(&stored_in).ok()?, &key).ok()?)
            .await
            .ok()
            .flatten();
        let snapshot = before.unwrap_or_else(|| Snapshot::new(Health::Available));
        let used = Instant::now();
        match Connection::open(home, &launch, snapshot.dialect, used + launch.timeouts.probe).await {
            Ok(connection) => {
                let state = Mutex::new(State { tools: Vec::new(), snapshot, used, is_broken: false });
                Ok(Self { home: home.clone(), launch, connection, state })
            }
            Err(failure) => {
                Err(record(home, &launch, Snapshot { latency_ms: used.elapsed().as_millis() as u64, ..failure }, None)
                    .await)
            }
        }
    }

    pub fn serves(&self, launch: &Launch) -> bool {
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
        let launch = &self.launch;
        let peer = self.connection.service.peer();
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
            Box::pin(record(&self.home, &self.launch, snapshot, None)).await;
        }
    }

    pub fn last_used(&self) -> Instant {
        held(&self.state).used
    }

    pub async fn stop(self) {
        let Connection { mut service, process, .. } = self.connection;
        let _ = service.close_with_timeout(Duration::from_secs(1)).await;
        drop(service);
        if let Some(process) = process {
            process.ended().await;
        }
    }
}

/// Health is a convenience, so a home that cannot be written fails no call. The snapshot says so instead.
async fn record(home: &Home, launch: &Arc<Launch>, mut snapshot: Snapshot, tools: Option<Vec<Tool>>) -> Snapshot {
    let home = home.clone();
    let launch = Arc::clone(launch);
    let stored = snapshot.clone();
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
