//! `acg serve`: MCP, every operation as JSON, and a page, all behind one guard. Nothing else depends on it.

mod api;
mod guard;
mod key_proxy;
mod listen;
mod markdown;
mod openapi;
mod page;
mod rate;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Extension, Json, Router, middleware};
use clap::Args;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;

use super::mcp;
use crate::crypto;
use crate::error::{Result, refuse};
use crate::operations::{Caller, Gateway, Surface, discovery};
use crate::settings::Settings;
use crate::store::{Keys, cores, file};
use guard::Guard;
pub use key_proxy::KeyProxy;

const LARGEST_BODY: usize = 4 << 20;
const SHORTEST_TOKEN: usize = 16;
const TOKEN: &str = "GATEWAY_TOKEN";

#[derive(Args)]
pub struct Serve {
    /// The address to listen on. Any but loopback needs GATEWAY_TOKEN.
    #[arg(long, default_value = "127.0.0.1", value_parser = address)]
    host: IpAddr,
    /// 0 takes any that is free.
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// Sync and embed within seconds of a change, and not only when asked something.
    #[arg(long)]
    watch: bool,
    /// Open the page in a browser, signed in.
    #[arg(long)]
    open: bool,
    /// Let `acg remotes discover` find it on the local network.
    #[arg(long)]
    announce: bool,
    /// Ask for no token. Every account on this machine can then read your history.
    #[arg(long, conflicts_with = "announce")]
    no_token: bool,
}

fn address(host: &str) -> Result<IpAddr, std::net::AddrParseError> {
    if host == "localhost" { "127.0.0.1" } else { host.trim_matches(['[', ']']) }.parse()
}

struct Server {
    gateway: Arc<Gateway>,
    guard: Guard,
    /// What every caller starts from.
    caller: Caller,
    /// Wakes the thread that posts to webhooks. A watching gateway has its own.
    outbox: Option<Sender<()>>,
    mcp: StreamableHttpService<mcp::Server, LocalSessionManager>,
}

type Shared = State<Arc<Server>>;

impl Serve {
    /// `tell` is given what the user should know, once it listens.
    pub fn run(self, gateway: Gateway, typed: &Caller, tell: impl FnOnce(&str) -> Result<()>) -> Result<()> {
        let gateway = Arc::new(gateway);
        // The root is no project, so nothing depends on where the server was started.
        let caller = Caller { profile: typed.profile.clone(), ..Caller::unattended(Surface::Http, "/".into()) };
        gateway.check(&caller)?;
        let (token, whereabouts) = self.token(&gateway)?;
        let (listener, address) = listen::bind(SocketAddr::new(self.host, self.port))?;
        let guard = Guard::new(token, Settings::read(&gateway.home.settings())?.serve, self.host.is_loopback());
        if self.announce {
            discovery::announce(&gateway, address)?;
        }
        if self.watch {
            gateway.stay_current();
        }
        let url = if self.host.is_unspecified() {
            format!("http://127.0.0.1:{}", address.port())
        } else {
            format!("http://{address}")
        };
        tell(&format!("Serving {url}, with MCP at /mcp. {whereabouts}"))?;
        if self.open {
            (typed.browse)(&format!("{url}/#code={}", guard.invite()));
        }
        let handlers = mcp::Server::factory(Arc::clone(&gateway), caller.clone());
        // The guard has checked the host, for these routes and all others.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_max_request_body_bytes(LARGEST_BODY);
        let mcp = StreamableHttpService::new(move || Ok(handlers()), Arc::default(), config);
        let outbox = (!self.watch).then(|| gateway.deliver_behind()).inspect(|outbox| _ = outbox.send(()));
        let router = router(Arc::new(Server { gateway, guard, caller, outbox, mcp }));
        // Each thread keeps a connection and its cache.
        // Some wait for remotes and servers, so there are more than cores.
        listen::serve(listener, router, 4 * cores().max(2))
    }

    /// With a sentence on where it is.
    fn token(&self, gateway: &Gateway) -> Result<(Option<String>, String)> {
        let path = gateway.home.state().join("token");
        Ok(match (Keys::find(&gateway.home, TOKEN), self.host.is_loopback()) {
            (_, true) if self.announce => {
                refuse!("Nobody else can reach {}. To announce it, give --host 0.0.0.0.", self.host)
            }
            (_, true) if self.no_token => (None, "No token is asked for.".into()),
            (_, false) if self.no_token => refuse!("--no-token is only for loopback."),
            (None, false) => {
                refuse!("Other machines can reach {}, so choose a token and set {TOKEN} to it.", self.host)
            }
            (Some(token), false) if token.len() < SHORTEST_TOKEN => {
                refuse!("{TOKEN} needs at least {SHORTEST_TOKEN} characters.")
            }
            (Some(token), _) => (Some(token), format!("The token is {TOKEN}.")),
            (None, true) => {
                file::write_if_absent(&path, &format!("{}\n", crypto::token()))?;
                let Some(token) = file::read_text(&path)?.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
                else {
                    refuse!("{} is empty. Delete it, and a new token is made.", path.display());
                };
                (Some(token), format!("The token is in {}.", path.display()))
            }
        })
    }
}

fn router(server: Arc<Server>) -> Router {
    Router::new()
        .route("/health", get(async || Json(json!({ "status": "ok" }))))
        .route("/mcp", any(mcp))
        .route("/mcp/{profile}", any(mcp))
        .route("/openapi.json", get(async || Json(openapi::document())))
        .route(
            "/markdown",
            post(async |Json(texts): Json<Vec<String>>| {
                Json(Vec::from_iter(texts.iter().map(|it| markdown::tree(it))))
            }),
        )
        .route(guard::SIGN_IN, post(guard::sign_in))
        .merge(api::routes())
        .merge(page::routes())
        .fallback(async || failure(StatusCode::NOT_FOUND, "There is no such route. /openapi.json lists them."))
        .method_not_allowed_fallback(async || {
            failure(StatusCode::METHOD_NOT_ALLOWED, "That route takes another method.")
        })
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::from_fn_with_state(Arc::clone(&server), guard::check))
        .with_state(server)
}

async fn mcp(State(server): Shared, Extension(mut caller): Extension<Caller>, mut request: Request) -> Response {
    if let Some(profile) = request.uri().path().strip_prefix("/mcp/") {
        if caller.profile.replace(profile.into()).is_some_and(|fixed| fixed != profile) {
            return failure(StatusCode::FORBIDDEN, "This server was started with another profile.");
        } else if let Err(error) = crate::catalog::Profile::read(&server.gateway.home, profile) {
            return failure(
                StatusCode::NOT_FOUND,
                if caller.principal.is_some() { "There is no such profile.".into() } else { error.to_string() },
            );
        }
    }
    request.extensions_mut().insert(caller);
    let response = server.mcp.handle(request).await.into_response();
    api::tidy_up(&server, false);
    response
}

fn failure(status: StatusCode, cause: impl ToString) -> Response {
    (status, Json(json!({ "error": cause.to_string() }))).into_response()
}
