//! Each operation as a JSON route, and the plain routes that are shorthand for some.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use axum::{Extension, Json, Router};
use serde_json::{Value, json};

use super::{Server, Shared, failure, guard};
use crate::error::Error;
use crate::operations::{Caller, Consent, Entry, TABLE, schema};

pub const PLAIN: &[(Method, &str, &str)] = &[
    (Method::GET, "/sources", "list_sources"),
    (Method::GET, "/sessions", "list_sessions"),
    (Method::GET, "/search", "search"),
    (Method::GET, "/decide", "decide"),
    (Method::GET, "/actions", "find_actions"),
    (Method::POST, "/sync", "sync"),
    (Method::POST, "/feedback", "feedback"),
];

/// With the owner's token, it stands for the user's word.
pub const CONSENT: &str = "acg-consent";

pub fn all() -> impl Iterator<Item = (Method, String, &'static Entry)> {
    let plain = PLAIN.iter().map(|(method, path, name)| (method.clone(), path.to_string(), Entry::named(name)));
    plain.chain(TABLE.iter().map(|entry| (Method::POST, format!("/v1/{}", entry.name), entry)))
}

pub fn routes() -> Router<Arc<Server>> {
    all().fold(Router::new(), |router, (method, path, entry)| {
        // Making a schema takes longer than many operations do.
        let schema = Arc::new((entry.schema)());
        let handler = async move |server: Shared,
                                  caller: Extension<Caller>,
                                  headers: HeaderMap,
                                  Query(pairs): Query<Vec<_>>,
                                  body: Result<Bytes, BytesRejection>| {
            let Ok(body) = body else { return failure(StatusCode::PAYLOAD_TOO_LARGE, "A body is at most 4 MiB.") };
            match arguments(&schema, pairs, &body) {
                Ok(arguments) => run(server, caller, entry, arguments, &headers).await,
                Err(cause) => failure(StatusCode::BAD_REQUEST, cause),
            }
        };
        router.route(&path, on(if method == Method::GET { MethodFilter::GET } else { MethodFilter::POST }, handler))
    })
}

/// The body, and the query string over it. There, `q` is `query` and a filter needs no `filters.`.
fn arguments(schema: &Value, pairs: Vec<(String, String)>, body: &[u8]) -> Result<Value, String> {
    let mut arguments = match encoding_rs::UTF_8.decode(body).0.trim() {
        "" => json!({}),
        text => serde_json::from_str(text).map_err(|cause| format!("The body is not JSON: {cause}."))?,
    };
    let known = if pairs.is_empty() { Vec::new() } else { schema::arguments(schema) };
    for (name, value) in pairs {
        let name = if name == "q" { "query" } else { &name };
        let within = known.iter().find(|argument| argument.name == name).and_then(|argument| argument.within);
        let holder = arguments.as_object_mut().and_then(|all| match within {
            Some(within) => all.entry(within).or_insert(json!({})).as_object_mut(),
            None => Some(all),
        });
        holder.ok_or("The body is not an object of arguments.")?.insert(name.into(), value.into());
    }
    if arguments.is_object() { Ok(arguments) } else { Err("The body is not an object of arguments.".into()) }
}

async fn run(
    State(server): Shared,
    Extension(mut caller): Extension<Caller>,
    entry: &'static Entry,
    arguments: Value,
    headers: &HeaderMap,
) -> Response {
    if guard::text(headers, CONSENT) == Some("yes") && caller.principal.is_none() {
        caller.consent = Consent::Blanket;
    }
    let wants_text = guard::text(headers, "accept").is_some_and(|accept| accept.starts_with("text/plain"));
    let answer = move || match server.gateway.dispatch(&caller, entry, &arguments) {
        Ok(answer) => {
            tidy_up(&server, answer.left_work);
            if wants_text {
                return format!("{answer}\n").into_response();
            }
            let mut json = answer.json();
            if let Some(fields) = json.as_object_mut().filter(|_| caller.relay.is_some()) {
                fields.insert("text".into(), answer.to_string().into());
            }
            Json(json).into_response()
        }
        Err(error @ (Error::Refused(_) | Error::Arguments(_))) => failure(StatusCode::BAD_REQUEST, error),
        Err(error @ (Error::Denied(_) | Error::NeedsConsent { .. })) => failure(StatusCode::FORBIDDEN, error),
        Err(error) => failure(StatusCode::INTERNAL_SERVER_ERROR, error),
    };
    let done = tokio::task::spawn_blocking(answer).await;
    done.unwrap_or_else(|bug| failure(StatusCode::INTERNAL_SERVER_ERROR, format!("acg has a bug: {bug}")))
}

/// Does behind an answer what a watching server's own threads would.
pub fn tidy_up(server: &Arc<Server>, left_work: bool) {
    static IS_BUSY: AtomicBool = AtomicBool::new(false);
    if let Some(outbox) = server.outbox.clone()
        && !IS_BUSY.swap(true, Relaxed)
    {
        let server = Arc::clone(server);
        tokio::task::spawn_blocking(move || {
            server.gateway.write_log();
            let _ = left_work.then(|| {
                server.gateway.dispatch(
                    &Caller { profile: None, ..server.caller.clone() },
                    Entry::named("sync"),
                    &json!({}),
                )
            });
            let _ = outbox.send(());
            IS_BUSY.store(false, Relaxed);
        });
    }
}
