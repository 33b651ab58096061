//! The HTTP+SSE transport of 2024, which rmcp no longer has: events come down one stream, and messages are posted.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Client, Response, Url};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use sse_stream::{Sse, SseStream};

use super::wire::{self, LARGEST_MESSAGE};

pub struct LegacySse {
    client: Client,
    headers: HeaderMap,
    endpoint: Url,
    events: BoxStream<'static, Sse>,
}

impl LegacySse {
    pub async fn open(client: Client, url: &str, headers: HeaderMap) -> io::Result<Self> {
        let request = client.get(url).headers(headers.clone()).header(ACCEPT, "text/event-stream");
        let response = request.send().await.and_then(Response::error_for_status).map_err(io::Error::other)?;
        let base = response.url().clone();

        // The parser buffers an event whole, so the stream is ended once one grows too large.
        let unfinished = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&unfinished);
        let bytes = response.bytes_stream().take_while(move |chunk| {
            std::future::ready(
                chunk.as_ref().is_ok_and(|chunk| counted.fetch_add(chunk.len(), Relaxed) < LARGEST_MESSAGE),
            )
        });
        let events = SseStream::from_bytes_stream(bytes).filter_map(|event| std::future::ready(event.ok()));
        let mut events = events.inspect(move |_| unfinished.store(0, Relaxed)).boxed();

        while let Some(event) = events.next().await {
            if event.event.as_deref() == Some("endpoint") {
                let endpoint =
                    base.join(event.data.unwrap_or_default().trim()).ok().filter(|it| it.origin() == base.origin());
                let endpoint =
                    endpoint.ok_or_else(|| io::Error::other("it wants its messages posted to another origin"))?;
                return Ok(Self { client, headers, endpoint, events });
            }
        }
        Err(io::Error::other("its event stream ended before naming an endpoint"))
    }
}

impl Transport<RoleClient> for LegacySse {
    type Error = reqwest::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = reqwest::Result<()>> + Send + 'static {
        let request = self.client.post(self.endpoint.clone()).headers(self.headers.clone()).json(&message);
        async { request.send().await?.error_for_status().map(drop) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Some(message) = self.events.next().await?.data.and_then(|data| wire::decode(data.as_bytes())) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> reqwest::Result<()> {
        Ok(())
    }
}
