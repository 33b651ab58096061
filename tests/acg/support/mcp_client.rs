//! A bare MCP client for either era, so that tests see what is really on the wire.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{ACG, Sandbox};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Era {
    Handshake,
    Modern,
}

pub struct Mcp {
    pub process: Child,
    replies: BufReader<ChildStdout>,
    sent: u64,
    /// Goes with every request.
    pub meta: Value,
    /// The result of `initialize` or `server/discover`.
    pub hello: Value,
    /// What the user answers when asked.
    pub answer: Value,
    pub notifications: Vec<Value>,
}

impl Mcp {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::start_as(sandbox, "test", Era::Handshake, json!({}), &[])
    }

    /// On a synced home, so that no answer depends on how fast the machine indexes.
    pub fn start_as(sandbox: &Sandbox, name: &str, era: Era, capabilities: Value, flags: &[&str]) -> Self {
        sandbox.output("sync");
        Self::over(sandbox.command(ACG).arg("mcp").args(flags), name, era, capabilities)
    }

    pub fn start_unsynced(sandbox: &Sandbox) -> Self {
        Self::over(sandbox.command(ACG).arg("mcp"), "test", Era::Handshake, json!({}))
    }

    pub fn over(server: &mut Command, name: &str, era: Era, capabilities: Value) -> Self {
        let mut process = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let (hello, answer, notifications) = Default::default();
        let mut mcp = Self { process, replies, sent: 0, meta: json!({}), hello, answer, notifications };
        let client = json!({ "name": name, "version": "1" });
        if era == Era::Modern {
            mcp.meta = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientInfo": client,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            });
            mcp.hello = mcp.request("server/discover", json!({}));
        } else {
            let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client });
            mcp.hello = mcp.request("initialize", hello);
            mcp.send(json!({ "method": "notifications/initialized" }));
        }
        mcp
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Sends a request without waiting, and gives its id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.sent += 1;
        params["_meta"] = self.meta.clone();
        self.send(json!({ "id": self.sent, "method": method, "params": params }));
        self.sent
    }

    /// The result, or the whole message if it is an error.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        loop {
            let mut line = String::new();
            self.replies.read_line(&mut line).unwrap();
            let message: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line:?}"));
            match (message.get("method"), message.get("id")) {
                (Some(_), Some(asked)) => self.send(json!({ "id": asked, "result": self.answer })),
                (None, Some(answered)) if *answered == id => return message.get("result").cloned().unwrap_or(message),
                _ => self.notifications.push(message),
            }
        }
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut params = json!({ "name": tool, "arguments": arguments });
        loop {
            let result = self.request("tools/call", params.clone());
            let Some(asked) = result["inputRequests"].as_object() else { return result };
            params["inputResponses"] = asked.keys().map(|key| (key, self.answer.clone())).collect();
            if let Some(state) = result.get("requestState") {
                params["requestState"] = state.clone();
            }
        }
    }

    pub fn text(&mut self, tool: &str, arguments: Value) -> String {
        self.expect(tool, arguments, false)
    }

    pub fn error(&mut self, tool: &str, arguments: Value) -> String {
        self.expect(tool, arguments, true)
    }

    pub fn search(&mut self, query: &str) -> String {
        self.text("search", json!({ "query": query }))
    }

    fn expect(&mut self, tool: &str, arguments: Value, is_error: bool) -> String {
        let result = self.call(tool, arguments);
        assert_eq!(result["isError"] == true, is_error, "{result}");
        result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}")).into()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
