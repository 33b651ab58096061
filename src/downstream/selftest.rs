//! Starts the gateway as a client would, and asks it something.

use std::fmt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde::Serialize;
use tokio::process::Command;

use crate::error::{Error, Result, explained};
use crate::text;

/// As long as Claude Code gives a server to connect.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize)]
pub struct Passed {
    tools: Vec<String>,
    milliseconds: u64,
}

impl fmt::Display for Passed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "the MCP server offers {} and answered a call, in {} ms",
            text::list(&self.tools),
            self.milliseconds
        )
    }
}

pub async fn round_trip(command: &[String]) -> Result<Passed> {
    let started = Instant::now();
    let failed = |cause: String| Error::Refused(format!("the MCP server failed its test: {}", text::line(&cause, 300)));
    let mut server = Command::new(&command[0]);
    server.args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut server = server.spawn().map_err(|error| failed(error.to_string()))?;
    let pipes = server.stdout.take().zip(server.stdin.take()).expect("both are piped");
    let converse = async {
        let client = ().serve(pipes).await.map_err(|error| explained(&error))?;
        let tools = client.list_all_tools().await.map_err(|error| explained(&error))?;
        let answer = client.call_tool(CallToolRequestParams::new("map")).await.map_err(|error| explained(&error))?;
        if answer.is_error == Some(true) {
            return Err(answer.content.iter().filter_map(|part| Some(&*part.as_text()?.text)).collect());
        }
        Ok(tools.into_iter().map(|tool| tool.name.into()).collect())
    };
    match tokio::time::timeout(PATIENCE, converse).await.unwrap_or_else(|_| Err("it did not answer".into())) {
        Ok(tools) => Ok(Passed { tools, milliseconds: started.elapsed().as_millis() as u64 }),
        Err(cause) => {
            let _ = server.start_kill();
            let said = server.wait_with_output().await.map(|output| output.stderr).unwrap_or_default();
            Err(failed(if said.is_empty() { cause } else { String::from_utf8_lossy(&said).into() }))
        }
    }
}
