//! `acg key-proxy serve`: the vendors' own routes, below `/voyage` and `/typesafe`.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::body::to_bytes;
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use clap::Subcommand;
use serde_json::Value;

use super::rate::Rate;
use super::{LARGEST_BODY, address, guard, listen};
use crate::error::{Result, refuse};
use crate::models::hosted::Vendor;
use crate::operations::{Forwarder, Gateway, Outcome};
use crate::settings::Settings;

const MINUTE: Duration = Duration::from_secs(60);
/// Each waits for a vendor.
const MOST_CALLS: usize = 128;

#[derive(Subcommand)]
pub enum KeyProxy {
    /// Forward its users' calls to Voyage and TypeSafe with this machine's keys.
    Serve {
        /// The address to listen on.
        #[arg(long, default_value = "127.0.0.1", value_parser = address)]
        host: IpAddr,
        /// 0 takes any that is free.
        #[arg(long, default_value_t = 3001)]
        port: u16,
    },
}

struct Proxy {
    forwarder: Forwarder,
    rate: Rate<String>,
}

impl KeyProxy {
    pub fn run(self, gateway: Gateway, tell: impl FnOnce(&str) -> Result<()>) -> Result<()> {
        let Self::Serve { host, port } = self;
        let settings = Settings::read(&gateway.home.settings())?;
        let Some(forwarder) = Forwarder::new(gateway.into())? else { refuse!("This home has a key proxy running.") };
        let (listener, address) = listen::bind(SocketAddr::new(host, port))?;
        tell(&format!("Serving http://{address}, for clients to set as ACG_PROXY_URL."))?;
        let proxy = Arc::new(Proxy { forwarder, rate: Rate::new(settings.key_proxy.rate, MINUTE) });
        listen::serve(listener, Router::new().route("/{vendor}/{*path}", post(call)).with_state(proxy), MOST_CALLS)
    }
}

async fn call(
    State(proxy): State<Arc<Proxy>>,
    Path((vendor, path)): Path<(Vendor, String)>,
    request: Request,
) -> Response {
    let Outcome { status, retry_after, body } = match proxy.forwarder.user_of(guard::bearer(request.headers())) {
        Ok(Some(user)) if proxy.rate.allows(user.0.clone()) => {
            let bytes = to_bytes(request.into_body(), LARGEST_BODY).await.unwrap_or_default();
            match serde_json::from_slice::<Value>(&bytes) {
                Ok(body) => {
                    let forward = move || proxy.forwarder.forward(&user, vendor, &format!("/{path}"), body).ok();
                    tokio::task::spawn_blocking(forward).await.ok().flatten().unwrap_or_else(failed)
                }
                Err(_) => Outcome::refusal(400, "The body is not JSON of at most 4 MiB."),
            }
        }
        Ok(Some(_)) => {
            let retry_after = Some((proxy.rate.left().as_secs() + 1).to_string());
            Outcome { retry_after, ..Outcome::refusal(429, "Too many calls this minute.") }
        }
        Ok(None) => Outcome::refusal(401, "That is no live key of this key proxy."),
        Err(_) => failed(),
    };
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    (status, AppendHeaders(retry_after.map(|wait| (header::RETRY_AFTER, wait))), Json(body)).into_response()
}

fn failed() -> Outcome {
    Outcome::refusal(500, "The key proxy failed. Its operator can run `acg doctor`.")
}
