//! A running `acg serve`, and calls to it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::{ACG, Sandbox};

pub struct Served {
    pub process: Child,
    pub url: String,
    pub token: String,
    client: Client,
    _home: Sandbox,
}

impl Served {
    pub fn start(sandbox: &Sandbox, flags: &str) -> Self {
        Self::running(sandbox, &format!("serve {flags}"))
    }

    pub fn running(sandbox: &Sandbox, line: &str) -> Self {
        let mut command = sandbox.command(ACG);
        command.args(line.split_whitespace()).args(["--port", "0"]).stdout(Stdio::piped());
        let (mut process, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let url = line.split([' ', ',']).nth(1).expect("it says where it listens").into();
        let token = std::fs::read_to_string(sandbox.path(".context-gateway/state/token")).unwrap_or_default();
        Self {
            process,
            url,
            token: token.trim().into(),
            client: Client::builder().no_proxy().build().unwrap(),
            _home: sandbox.clone(),
        }
    }

    /// `route` is a method and a path. It has no token yet.
    pub fn request(&self, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        self.client.request(method.parse().unwrap(), format!("{}{path}", self.url))
    }

    pub fn owners(&self, route: &str) -> RequestBuilder {
        self.request(route).bearer_auth(&self.token)
    }

    pub fn get(&self, path: &str) -> Value {
        self.owners(&format!("GET {path}")).send().unwrap().json().unwrap()
    }

    /// The status and the body.
    pub fn post(&self, token: &str, operation: &str, arguments: &Value) -> (u16, Value) {
        let response =
            self.request(&format!("POST /v1/{operation}")).bearer_auth(token).json(arguments).send().unwrap();
        (response.status().as_u16(), response.json().unwrap())
    }

    /// One call of a tool, as from 2026-07-28 on, which needs no session.
    pub fn mcp(&self, path: &str, token: &str, tool: &str, arguments: Value) -> RequestBuilder {
        const VERSION: &str = "2026-07-28";
        let meta = json!({ "io.modelcontextprotocol/protocolVersion": VERSION, "io.modelcontextprotocol/clientCapabilities": {} });
        let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
        self.request(&format!("POST {path}"))
            .bearer_auth(token)
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", VERSION)
            .header("mcp-method", "tools/call")
            .header("mcp-name", tool)
            .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }))
    }

    pub fn port(&self) -> &str {
        self.url.rsplit(':').next().unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
