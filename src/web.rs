//! Calls to addresses that the user has given.

use std::sync::LazyLock;

use reqwest::blocking::Client;

use crate::error::{Error, Result, explained};

/// It follows no redirect, since history or a token would go along.
pub fn client() -> Result<&'static Client> {
    static CLIENT: LazyLock<reqwest::Result<Client>> =
        LazyLock::new(|| Client::builder().redirect(reqwest::redirect::Policy::none()).build());
    CLIENT.as_ref().map_err(|error| Error::Refused(explained(error)))
}

pub fn address(text: &str) -> Result<reqwest::Url> {
    let url = reqwest::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::Arguments("An address begins with http:// or https://.".into()))
}

/// Without the address, which may hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    match &error {
        error if error.is_timeout() => "it did not answer in time".into(),
        error if error.is_connect() && !explained(error).contains("certificate") => "it cannot be reached".into(),
        _ => explained(&error.without_url()),
    }
}
