//! Messages from a server, taken off the wire so that none which matters is dropped or overtaken.

use std::io;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use rmcp::model::{
    CallToolResult, ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerNotification,
    ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Mutex;

use super::connection::Listener;
use crate::json;

pub const LARGEST_MESSAGE: usize = 32 << 20;

/// How much of each end of a message is searched for its id.
const END: usize = 128;
const BUFFER: usize = 64 << 10;

/// `None` for junk. An answer that cannot be read fails its request, which would otherwise wait for ever.
pub fn decode(message: &[u8]) -> Option<ServerJsonRpcMessage> {
    if let Some(result) = call_result(message) {
        return Some(result);
    }
    match json::parse(message) {
        Ok(message) => Some(message),
        Err(cause) => failure(message, format!("its answer is not valid JSON-RPC ({cause})")),
    }
}

/// The usual message, read directly. rmcp finds a result's type by trying each in turn, which costs more than the call.
fn call_result(message: &[u8]) -> Option<ServerJsonRpcMessage> {
    #[derive(Deserialize)]
    struct Answer {
        id: i64,
        result: CallToolResult,
    }
    memchr::memmem::find(message, b"\"content\"")?;
    let Answer { id, result } =
        serde_json::from_slice(message).ok().filter(|it: &Answer| !it.result.content.is_empty())?;
    Some(JsonRpcMessage::response(ServerResult::CallToolResult(result), RequestId::Number(id)))
}

fn failure(message: &[u8], cause: String) -> Option<ServerJsonRpcMessage> {
    /// An answer's id stands first or last, apart from the version.
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?-u)^\{(?: ?"jsonrpc": ?"2.0",)? ?"id": ?(\d+), ?"(?:jsonrpc|result|error)"|"id": ?(\d+)(?:, ?"jsonrpc": ?"2.0")? ?\}\s*$"#;
        Regex::new(pattern).expect("a constant")
    });
    let id = ID.captures(message)?.iter().skip(1).flatten().next()?;
    let id = RequestId::Number(str::from_utf8(id.as_bytes()).ok()?.parse().ok()?);
    Some(JsonRpcMessage::error(ErrorData::internal_error(cause, None), Some(id)))
}

/// A message to a line, over a child's pipes.
pub struct Pipes {
    output: BufReader<ChildStdout>,
    input: Arc<Mutex<Option<ChildStdin>>>,
    /// Kept here, since `receive` may be dropped in mid-line.
    line: Vec<u8>,
    is_too_long: bool,
}

impl Pipes {
    pub fn new(output: ChildStdout, input: ChildStdin) -> Self {
        Self {
            output: BufReader::with_capacity(BUFFER, output),
            input: Arc::new(Mutex::new(Some(input))),
            line: Vec::new(),
            is_too_long: false,
        }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let input = Arc::clone(&self.input);
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            input.lock().await.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&line).await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            (&mut self.output)
                .take(BUFFER as u64)
                .read_until(b'\n', &mut self.line)
                .await
                .ok()
                .filter(|read| *read > 0)?;
            if self.line.len() > if self.is_too_long { BUFFER } else { LARGEST_MESSAGE } {
                self.is_too_long = true;
                self.line.drain(END..self.line.len() - END);
            }
            if self.line.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                let too_long =
                    || failure(&line, format!("its answer is over {} MiB; ask for less", LARGEST_MESSAGE >> 20));
                if let Some(message) = if std::mem::take(&mut self.is_too_long) { too_long() } else { decode(&line) } {
                    return Some(message);
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.input.lock().await.take();
        Ok(())
    }
}

/// Hands progress to its call as it arrives. Left to rmcp's handlers, it can be overtaken by the result.
pub struct InOrder<T>(pub T, pub Listener);

impl<T: Transport<RoleClient>> Transport<RoleClient> for InOrder<T> {
    type Error = T::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.0.receive().await?;
        // It goes on to rmcp as well, which restarts the call's timeout.
        if let JsonRpcMessage::Notification(notice) = &message
            && let ServerNotification::ProgressNotification(progress) = &notice.notification
        {
            self.1.progressed(progress.params.clone());
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.0.close()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::decode;

    #[test]
    fn an_answer_is_mended_or_fails_its_request_and_junk_is_passed_over() {
        let cut =
            br#"{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"\\ud83d \ud83d\ude00 \ud83d"}]}}"#;
        assert_eq!(json!(decode(cut))["result"]["content"][0]["text"], "\\ud83d 😀 \u{fffd}");
        for broken in
            [r#"{"jsonrpc": "2.0", "id": 7, "result": NaN}"#, r#"{"result":{"id":1,"x":NaN},"jsonrpc":"2.0","id":7}"#]
        {
            let failure = json!(decode(broken.as_bytes()));
            assert!(failure["id"] == 7 && failure["error"].is_object(), "{broken}");
        }
        assert!(decode(b"Listening on port 7").is_none());
    }
}
