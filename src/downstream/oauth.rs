//! Logging in to a remote server, and tokens that every gateway process shares. Only `login` involves a browser.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialRefreshGuard,
    CredentialStore, StoredCredentials,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::{Endpoint, Launch};
use crate::crypto;
use crate::error::{At, Error, Result, explained, refuse};
use crate::store::{Home, Lock, file};

const FOR_THE_USER: Duration = Duration::from_secs(300);
/// Browsers open spare connections and send nothing down them.
const FOR_A_REQUEST: Duration = Duration::from_secs(2);

/// One owner-only file for each server's URL, so that a token is never sent to another address.
struct Tokens(PathBuf);

impl Tokens {
    fn of(home: &Home, url: &str) -> Self {
        let name = &crypto::sha256(url)[..32];
        Self(home.state().join("tokens").join(name).with_extension("json"))
    }
}

fn unstored(error: impl ToString) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(file::read_text(&self.0).map_err(unstored)?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        file::write(&self.0, serde_json::to_vec(&credentials).map_err(unstored)?).map_err(unstored)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        file::remove(&self.0).map_err(unstored)
    }

    /// Otherwise every call of every process would try the dead token again.
    async fn on_refresh_token_rejected(&self, _: &StoredCredentials) -> Result<(), AuthError> {
        self.clear().await
    }

    /// A refresh token may be good for one use, so only one process at a time may spend it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.0.with_extension("lock");
        let lock = tokio::task::spawn_blocking(move || Lock::wait(&path)).await.map_err(unstored)?.map_err(unstored)?;
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}

async fn manager(home: &Home, url: &str) -> Result<AuthorizationManager, AuthError> {
    let mut manager = AuthorizationManager::new(url).await?;
    manager.set_credential_store(Tokens::of(home, url));
    Ok(manager)
}

/// `None` unless the user has logged in.
pub(super) async fn stored(home: &Home, url: &str) -> Result<Option<AuthorizationManager>, AuthError> {
    if !Tokens::of(home, url).0.exists() {
        return Ok(None);
    }
    let mut manager = manager(home, url).await?;
    Ok(manager.initialize_from_store().await?.then_some(manager))
}

/// Has the user sent to the address that `announce` is given, and waits for their browser to come back.
pub async fn login(
    home: &Home,
    launch: &Launch,
    client_id: Option<String>,
    port: u16,
    announce: &(dyn Fn(&str) + Sync),
) -> Result<()> {
    let Endpoint::Remote { url, .. } = &launch.endpoint else {
        refuse!("{} is a local program, so it has no login.", launch.id)
    };
    let failed = |error: AuthError| {
        Error::Refused(format!("Logging in to {} failed: {}", launch.id, launch.mask(&explained(&error))))
    };
    let here = Path::new("the login's callback port");
    let listener = TcpListener::bind(("127.0.0.1", port)).await.at(here)?;
    let origin = format!("http://{}", listener.local_addr().at(here)?);

    let mut manager = manager(home, url).await.map_err(failed)?;
    let metadata = manager.resolve_metadata().await.map_err(failed)?.metadata;
    manager.set_metadata(metadata);
    let mut request = AuthorizationRequest::new(format!("{origin}/callback")).with_client_name("acg");
    request.client_id = client_id;
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| failed(error))?;
    announce(session.get_authorization_url());

    let Ok(callback) = tokio::time::timeout(FOR_THE_USER, callback(&listener)).await else {
        refuse!("Nobody logged in within five minutes.");
    };
    let (mut browser, target) = callback.at(here)?;
    let outcome = session.handle_callback_url(&format!("{origin}{target}")).await;
    let page = if outcome.is_ok() {
        "Logged in. You can close this page."
    } else {
        "The login failed. The terminal says why."
    };
    let _ = browser
        .write_all(
            format!("HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncontent-length: {}\r\n\r\n{page}", page.len())
                .as_bytes(),
        )
        .await;
    outcome.map(drop).map_err(failed)
}

/// The browser's connection, and the path and query that it asked for.
async fn callback(listener: &TcpListener) -> std::io::Result<(TcpStream, String)> {
    loop {
        let (mut browser, _) = listener.accept().await?;
        let mut line = String::new();
        let _ = tokio::time::timeout(
            FOR_A_REQUEST,
            BufReader::with_capacity(64 << 10, (&mut browser).take(64 << 10)).read_line(&mut line),
        )
        .await;
        if let Some(target) = line.split(' ').nth(1).filter(|target| target.starts_with("/callback?")) {
            return Ok((browser, target.into()));
        }
    }
}
