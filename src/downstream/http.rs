//! What both remote transports share.

use std::collections::{BTreeMap, HashMap};

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;

const MOST_REDIRECTS: usize = 5;

/// It follows no redirect to another origin, since the headers hold keys.
pub fn client() -> reqwest::Result<reqwest::Client> {
    let policy = Policy::custom(|hop| {
        let is_home = hop.previous().first().is_some_and(|first| first.origin() == hop.url().origin());
        if is_home && hop.previous().len() <= MOST_REDIRECTS { hop.follow() } else { hop.stop() }
    });
    reqwest::Client::builder().redirect(policy).user_agent(concat!("acg/", env!("CARGO_PKG_VERSION"))).build()
}

pub fn headers(headers: &BTreeMap<String, String>) -> Result<HashMap<HeaderName, HeaderValue>, String> {
    let header = |(name, value): (&String, &String)| {
        name.parse()
            .ok()
            .zip(value.parse().ok())
            .ok_or_else(|| format!("its header `{name}` holds a character that HTTP does not allow"))
    };
    headers.iter().map(header).collect()
}
