//! Stands around every route. Other accounts can reach loopback, and so can any page in the user's browser.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::json;

use super::rate::Rate;
use super::{Server, Shared, failure, page};
use crate::crypto;
use crate::operations::{Bearer, Caller, PATIENCE, Relay, VIA};
use crate::settings::Serving;
use crate::store::held;

pub const SIGN_IN: &str = "/sign-in";
const INVITATION: Duration = Duration::from_secs(300);
/// Each costs a look at the database.
const STRANGERS_A_SECOND: u32 = 200;
const SECOND: Duration = Duration::from_secs(1);

const ON_EVERY_REPLY: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Guard {
    /// `None` if none is asked for.
    token: Option<String>,
    /// A browser sends a cookie to every port of a host, so this opens the page's own files and no data.
    cookie: String,
    /// It stands for the token once, so that the token is never in an address or a list of processes.
    invitation: Mutex<Option<(String, Instant)>>,
    settings: Serving,
    is_loopback: bool,
    rate: Rate<Bearer>,
    strangers: Rate<()>,
}

/// The token that a request was admitted with.
#[derive(Clone)]
pub struct Admitted(String);

/// By their digests, so that the time taken tells nothing.
fn is_same(a: &str, b: &str) -> bool {
    crypto::sha256(a) == crypto::sha256(b)
}

pub fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

/// Empty if there is no token.
pub fn bearer(headers: &HeaderMap) -> &str {
    let given = text(headers, "authorization").and_then(|it| it.split_once(' '));
    given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token.trim())
}

impl Guard {
    pub fn new(token: Option<String>, settings: Serving, is_loopback: bool) -> Self {
        let rate = Rate::new(settings.rate, SECOND);
        let strangers = Rate::new(STRANGERS_A_SECOND, SECOND);
        Self {
            token,
            cookie: format!("acg-{}=page", crypto::secret()),
            invitation: Mutex::default(),
            settings,
            is_loopback,
            rate,
            strangers,
        }
    }

    pub fn invite(&self) -> String {
        held(&self.invitation).insert((crypto::secret(), Instant::now())).0.clone()
    }

    /// Rebinding needs a name, so any address is safe where others are meant to connect.
    fn knows_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || !self.is_loopback)
            || name.eq_ignore_ascii_case("localhost")
            || self
                .settings
                .hosts
                .iter()
                .any(|known| known.eq_ignore_ascii_case(name) || known.eq_ignore_ascii_case(host))
    }

    fn lists_origin(&self, origin: &str) -> bool {
        self.settings.origins.iter().any(|known| known.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }
}

pub async fn check(State(server): Shared, request: Request, next: Next) -> Response {
    let (guard, headers) = (&server.guard, request.headers());
    let host = text(headers, "host").unwrap_or_default();
    let origin = text(headers, "origin");
    let listed =
        headers.get(header::ORIGIN).filter(|_| origin.is_some_and(|origin| guard.lists_origin(origin))).cloned();
    let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host));
    let mut response = if !guard.knows_host(host) {
        failure(
            StatusCode::FORBIDDEN,
            "That host is not this server's. Add it under serve > hosts in settings.yaml, and restart.",
        )
    } else if listed.is_none() && !origin.is_none_or(is_own) {
        failure(
            StatusCode::FORBIDDEN,
            "That origin is not allowed. Add it under serve > origins in settings.yaml, and restart.",
        )
    } else if listed.is_some() && request.method() == Method::OPTIONS {
        let asked = headers
            .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
            .cloned()
            .unwrap_or(HeaderValue::from_static("authorization"));
        ([
            (header::ACCESS_CONTROL_ALLOW_HEADERS, asked),
            (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("*")),
        ])
        .into_response()
    } else {
        admit(&server, request, next).await
    };
    for (name, value) in ON_EVERY_REPLY {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    if let Some(origin) = listed {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        response
            .headers_mut()
            .insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("mcp-session-id"));
    }
    response
}

async fn admit(server: &Arc<Server>, mut request: Request, next: Next) -> Response {
    let guard = &server.guard;
    let path = request.uri().path();
    let headers = request.headers();
    let has_cookie =
        || text(headers, "cookie").is_some_and(|all| all.split("; ").any(|cookie| is_same(cookie, &guard.cookie)));
    if path == "/health" || page::has(path) && has_cookie() {
        return next.run(request).await;
    }
    let given = bearer(headers);
    let is_invited =
        || held(&guard.invitation).take_if(|(code, at)| is_same(code, given) && at.elapsed() < INVITATION).is_some();
    let (bearer, token) = match &guard.token {
        None => (Some(Bearer::Owner), ""),
        Some(token) if is_same(token, given) || path == SIGN_IN && is_invited() => (Some(Bearer::Owner), &**token),
        Some(_) if given.is_empty() => (None, ""),
        Some(_) => (server.gateway.bearer_of(given).ok().flatten(), given),
    };
    let is_in_time = bearer.clone().map_or_else(|| guard.strangers.allows(()), |bearer| guard.rate.allows(bearer));
    let principal = match bearer {
        _ if !is_in_time => {
            return ([(header::RETRY_AFTER, "1")], failure(StatusCode::TOO_MANY_REQUESTS, "Too many requests."))
                .into_response();
        }
        None if path == "/" => return page::sign_in(),
        None => {
            let refusal =
                failure(StatusCode::UNAUTHORIZED, "This needs a live token, as `Authorization: Bearer TOKEN`.");
            return ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
        }
        Some(Bearer::Owner) => None,
        Some(Bearer::Principal(name)) => Some(name),
    };
    let relay = text(headers, VIA).map(|via| Relay {
        via: via.split(',').take(16).map(str::to_owned).collect(),
        patience: text(headers, PATIENCE).and_then(|it| it.parse().ok()).map_or(SECOND, Duration::from_millis),
    });
    if relay.as_ref().is_some_and(|relay| server.gateway.id().is_ok_and(|own| relay.via.contains(&own))) {
        return failure(StatusCode::LOOP_DETECTED, "This gateway has that question already.");
    }
    let admitted = Admitted(token.into());
    request.extensions_mut().insert(admitted);
    request.extensions_mut().insert(Caller { principal, relay, ..server.caller.clone() });
    next.run(request).await
}

/// Gives a browser the cookie for the page, and the token to keep where only this origin can read it.
pub async fn sign_in(State(server): Shared, Extension(Admitted(token)): Extension<Admitted>) -> Response {
    (
        [(header::SET_COOKIE, format!("{}; Path=/; SameSite=Strict", server.guard.cookie))],
        Json(json!({ "token": token })),
    )
        .into_response()
}
