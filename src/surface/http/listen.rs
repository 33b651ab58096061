//! Accepts connections, and bounds how many there are and how long each may dawdle.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::error::{At, Error, Result};

/// Further ones wait in the system's queue.
const MOST_CONNECTIONS: usize = 512;
/// For a request's head, and so also between two requests.
const HEAD_TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_HEAD: usize = 64 << 10;

pub fn bind(wanted: SocketAddr) -> Result<(std::net::TcpListener, SocketAddr)> {
    let bound = std::net::TcpListener::bind(wanted).and_then(|listener| listener.local_addr().map(|it| (listener, it)));
    bound.map_err(|error| Error::Refused(format!("{wanted} cannot be listened on: {error}.")))
}

/// With at most so many `threads` for work that blocks.
pub fn serve(listener: std::net::TcpListener, router: Router, threads: usize) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(threads).enable_all().build();
    runtime.and_then(|runtime| runtime.block_on(accept(listener, router))).at(Path::new("the socket"))
}

async fn accept(listener: std::net::TcpListener, router: Router) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely. Some will close.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(async move {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(LARGEST_HEAD);
            let _ = http.serve_connection(TokioIo::new(stream), service).await;
            drop(place);
        });
    }
    Ok(())
}
