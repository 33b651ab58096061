//! The page's files, built into the binary.

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;

use super::Server;
use crate::crypto;

macro_rules! files {
    ($($name:literal),*) => {
        &[$((concat!("/page/", $name), include_str!(concat!("../../../page/", $name)))),*]
    };
}

const INDEX: &str = include_str!("../../../page/index.html");
const FILES: &[(&str, &str)] = files![
    "app.js",
    "api.js",
    "dom.js",
    "parts.js",
    "search.js",
    "session.js",
    "decisions.js",
    "catalog.js",
    "health.js",
    "style.css",
    "app.webmanifest"
];

pub fn has(path: &str) -> bool {
    path == "/" || FILES.iter().any(|(known, _)| *known == path)
}

pub fn routes() -> Router<Arc<Server>> {
    FILES.iter().fold(Router::new().route("/", get(Html(INDEX))), |router, (path, text)| {
        let kind = match path.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            _ => "application/manifest+json",
        };
        router.route(path, get(([(header::CONTENT_TYPE, kind)], *text)))
    })
}

/// What a browser without a token is refused with. It can load nothing, so its script and style are inside it.
pub fn sign_in() -> Response {
    let nonce = crypto::secret();
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; \
         img-src data:; form-action 'none'; frame-ancestors 'none'"
    );
    let script =
        format!("<script type=\"module\" nonce=\"{nonce}\">{}</script>", include_str!("../../../page/sign-in.js"));
    let style = format!("<style nonce=\"{nonce}\">{}</style>", include_str!("../../../page/style.css"));
    let page = include_str!("../../../page/sign-in.html").replace("</head>", &format!("{style}{script}</head>"));
    (
        StatusCode::UNAUTHORIZED,
        [(header::CONTENT_SECURITY_POLICY, policy), (header::WWW_AUTHENTICATE, "Bearer".into())],
        Html(page),
    )
        .into_response()
}
