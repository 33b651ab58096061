//! One live connection: finding the dialect that the server speaks, and hearing what it sends unasked.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap};
use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, Implementation,
    ProgressNotificationParam, ProgressToken, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService,
};

use rmcp::transport::auth::{AuthClient, AuthError};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, timeout_at};

use super::process::Process;
use super::relay::{self, Event};
use super::sse::LegacySse;
use super::wire::{InOrder, LARGEST_MESSAGE, Pipes};
use super::{Endpoint, Health, Launch, Snapshot, http, oauth};
use crate::error::explained;
use crate::ids::named;
use crate::store::{Home, held};
use crate::text;

/// Some older servers meet `server/discover` with silence. This is how long that is given before `initialize` is tried.
const DISCOVERY: Duration = Duration::from_secs(3);
const STDERR_SHOWN: usize = 800;

named! {
    Dialect, "a dialect" {
        /// From 2026-07-28 on.
        Discover,
        Initialize,
        /// `initialize`, over HTTP+SSE.
        Sse,
    }
}

pub struct Connection {
    pub service: RunningService<RoleClient, Listener>,
    pub dialect: Dialect,
    pub process: Option<Process>,
}

#[derive(Clone, Default)]
pub struct Listener {
    /// The calls in flight, oldest first.
    calls: Arc<Mutex<Vec<InFlight>>>,
    pub tools_changed: Arc<Notify>,
}

type InFlight = (ProgressToken, mpsc::Sender<Event>);

impl Listener {
    pub fn progressed(&self, progress: ProgressNotificationParam) {
        if let Some((_, call)) = held(&self.calls).iter().find(|(token, _)| *token == progress.progress_token) {
            // Progress that the caller cannot keep up with is dropped, not queued.
            let _ = call.try_send(Event::Progress(progress));
        }
    }

    pub fn follow(&self, token: ProgressToken, call: mpsc::Sender<Event>) {
        held(&self.calls).push((token, call));
    }

    pub fn unfollow(&self, token: &ProgressToken) {
        held(&self.calls).retain(|(known, _)| known != token);
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let capabilities = ClientCapabilities::builder().enable_elicitation().build();
        ClientConfig::new(capabilities, Implementation::new("acg", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }

    /// The old protocol does not say which call is asking. They all have one user, so the newest call carries it.
    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let newest = held(&self.calls).last().map(|(_, call)| call.clone());
        Ok(match newest {
            Some(call) => relay::ask(&call, question).await,
            None => ElicitResult::new(ElicitationAction::Cancel),
        })
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}

/// Why one attempt to connect failed.
enum Refusal {
    Silence,
    NeedsLogin,
    /// It answered, and would not.
    Declined(String),
    Broken(String),
}

impl From<ClientInitializeError> for Refusal {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            _ if error.is_authorization_required() => Self::NeedsLogin,
            ClientInitializeError::JsonRpcError(error) => Self::Declined(error.message.into()),
            ClientInitializeError::ConnectionClosed(_) => Self::Broken("it closed the connection".into()),
            ClientInitializeError::TransportError { error, .. } => Self::Broken(explained(&*error.error)),
            other => Self::Broken(other.to_string()),
        }
    }
}

impl From<AuthError> for Refusal {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => Self::NeedsLogin,
            other => Self::Broken(explained(&other)),
        }
    }
}

impl Connection {
    /// Tries each dialect with a fresh process: some servers exit on `discover`, and some refuse `initialize` after it.
    pub async fn open(
        home: &Home,
        launch: &Launch,
        known: Option<Dialect>,
        deadline: Instant,
    ) -> Result<Self, Snapshot> {
        let mut dialects = match launch.endpoint {
            Endpoint::Process { .. } => vec![Dialect::Discover, Dialect::Initialize],
            Endpoint::Remote { is_sse: false, .. } => vec![Dialect::Discover, Dialect::Initialize, Dialect::Sse],
            Endpoint::Remote { is_sse: true, .. } => vec![Dialect::Sse, Dialect::Discover, Dialect::Initialize],
        };
        // The refusal that says most is that of the dialect which it most likely speaks.
        let telling = if dialects[0] == Dialect::Sse { Dialect::Sse } else { Dialect::Initialize };
        dialects.sort_by_key(|dialect| Some(*dialect) != known);
        let mut failure = (Refusal::Silence, None);
        let mut was_hurried = false;
        while !dialects.is_empty() {
            let dialect = dialects.remove(0);
            let is_hurried = dialect == Dialect::Discover && known != Some(dialect) && !was_hurried;
            let until = if is_hurried {
                deadline.min(Instant::now() + DISCOVERY.min(launch.timeouts.probe / 2))
            } else {
                deadline
            };
            let mut process = None;
            let refusal = match timeout_at(until, Self::attempt(home, launch, dialect, &mut process)).await {
                Ok(Ok(service)) => return Ok(Self { service, dialect, process }),
                Ok(Err(refusal)) => refusal,
                Err(_) => Refusal::Silence,
            };
            match refusal {
                Refusal::Silence if is_hurried => was_hurried = true,
                Refusal::Silence | Refusal::NeedsLogin => dialects.clear(),
                // It may be a new server that is slow to start.
                Refusal::Declined(_) if was_hurried && dialect == Dialect::Initialize => {
                    dialects.push(Dialect::Discover)
                }
                _ => {}
            }
            if dialect == telling || matches!(refusal, Refusal::NeedsLogin) {
                failure = (refusal, process);
            }
        }
        let (status, cause) = match failure.0 {
            Refusal::Silence => (Health::Timeout, format!("it did not answer within {:?}", launch.timeouts.probe)),
            Refusal::NeedsLogin => (Health::Unavailable, needs_login(launch)),
            Refusal::Declined(cause) | Refusal::Broken(cause) => (Health::Unavailable, cause),
        };
        Err(failure_of(launch, failure.1.as_ref(), status, &cause).await)
    }

    async fn attempt(
        home: &Home,
        launch: &Launch,
        dialect: Dialect,
        process: &mut Option<Process>,
    ) -> Result<RunningService<RoleClient, Listener>, Refusal> {
        let broken = |error: &(dyn std::error::Error + 'static)| Refusal::Broken(explained(error));
        let (url, headers) = match &launch.endpoint {
            Endpoint::Remote { url, headers, .. } => (url, http::headers(headers).map_err(Refusal::Broken)?),
            Endpoint::Process { command, env, cwd } => {
                let started = Process::start(command, env, cwd);
                let (started, output, input) = started
                    .map_err(|error| Refusal::Broken(format!("it cannot start in {}: {error}", cwd.display())))?;
                *process = Some(started);
                return greet(Pipes::new(output, input), dialect).await;
            }
        };
        let client = http::client().map_err(|error| broken(&error))?;
        let login = if headers.contains_key(&AUTHORIZATION) { None } else { oauth::stored(home, url).await? };
        if dialect == Dialect::Sse {
            let mut headers = HeaderMap::from_iter(headers);
            if let Some(login) = login {
                headers.insert(
                    AUTHORIZATION,
                    format!("Bearer {}", login.get_access_token().await?).parse().map_err(|error| broken(&error))?,
                );
            }
            return greet(LegacySse::open(client, url, headers).await.map_err(|error| broken(&error))?, dialect).await;
        }
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        let config = config.max_sse_event_size(LARGEST_MESSAGE).max_json_response_size(LARGEST_MESSAGE);
        match login {
            Some(login) => {
                greet(StreamableHttpClientTransport::with_client(AuthClient::new(client, login), config), dialect).await
            }
            None => greet(StreamableHttpClientTransport::with_client(client, config), dialect).await,
        }
    }
}

async fn greet<E, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    dialect: Dialect,
) -> Result<RunningService<RoleClient, Listener>, Refusal>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let lifecycle = match dialect {
        Dialect::Discover => ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] },
        Dialect::Initialize | Dialect::Sse => ClientLifecycleMode::Initialize,
    };
    let listener = Listener::default();
    let service =
        listener.clone().serve_with_lifecycle(InOrder(transport.into_transport(), listener), lifecycle).await?;
    if service.peer_info().is_some_and(|info| info.server_info.as_ref().is_some_and(|server| server.name == "acg")) {
        return Err(Refusal::Broken("it is this gateway".into()));
    }
    Ok(service)
}

pub fn needs_login(launch: &Launch) -> String {
    format!("it wants authorisation. The user can run `acg servers login {}`", launch.id)
}

/// A snapshot of a failure, with whatever the process and the definition can add to `cause`.
pub async fn failure_of(launch: &Launch, process: Option<&Process>, status: Health, cause: &str) -> Snapshot {
    let (code, stderr) = match process {
        Some(process) => process.last_words().await,
        None => Default::default(),
    };
    let mut error = text::line(&launch.mask(cause), 500);
    if let Some(code) = code.filter(|code| *code != 0 && status != Health::Timeout) {
        error += &format!(" (exit code {code})");
    }
    if !launch.unset.is_empty() {
        error += &format!(". Its definition uses {}, which the gateway's environment lacks", text::list(&launch.unset));
    }
    let stderr = launch.mask(&stderr).replace(|c: char| c.is_control() && c != '\n', "");
    let tail = stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(STDERR_SHOWN))..].trim();
    Snapshot { stderr: (!tail.is_empty()).then(|| tail.into()), ..Snapshot::failed(status, error) }
}
