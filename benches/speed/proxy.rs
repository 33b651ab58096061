//! Calls one server directly, through `acg`, and through the `mcp-compressor` that `COMPRESSOR` names, if it does.

use std::io::{self, BufRead};

use serde_json::{Value, json};

use crate::measure::{median, resident};
use crate::support::{ACG, Era, Mcp, Sandbox};

/// Makes this program the server behind the proxies.
pub const ECHO: &str = "--echo";

pub fn run() {
    let home = Sandbox::new();
    let this = std::env::current_exe().unwrap().to_str().unwrap().to_owned();
    home.write(".claude.json", json!({ "mcpServers": { "echo": { "command": this, "args": [ECHO] } } }).to_string());
    home.acg("servers proxy echo");
    // Straight from the linker, a program is cached in larger pieces, which adds 4 MiB. The peer is read from disk.
    std::fs::File::open(ACG).unwrap().sync_all().unwrap();
    home.command("dd").args([&format!("if={ACG}"), "iflag=nocache", "count=0"]).output().unwrap();
    let start = |program: &str, arguments: &[&str]| {
        Mcp::over(home.command(program).args(arguments), "bench", Era::Handshake, json!({}))
    };
    type Wrap = fn(Value) -> Value;
    let mut ways: Vec<(&str, Mcp, &str, Wrap)> = vec![
        ("direct", start(&this, &[ECHO]), "echo", |args| args),
        ("acg", start(ACG, &["mcp"]), "call", |args| json!({ "id": "tool:echo/echo", "args": args })),
    ];
    if let Ok(compressor) = std::env::var("COMPRESSOR") {
        let peer = start(&compressor, &["--server-name", "echo", "--", &this, ECHO]);
        ways.push((
            "mcp-compressor",
            peer,
            "echo_invoke_tool",
            |args| json!({ "tool_name": "echo", "tool_input": args }),
        ));
    }
    for bytes in [20, 100_000] {
        println!("a call with {bytes} bytes each way: milliseconds, and MiB of PSS without the server's");
        let text = "x".repeat(bytes);
        // In turns, so that all meet the same machine.
        let mut medians = vec![Vec::new(); ways.len()];
        for _ in 0..9 {
            for ((_, client, tool, wrap), medians) in ways.iter_mut().zip(&mut medians) {
                medians.push(median(201, || assert_eq!(client.text(tool, wrap(json!({ "text": text }))).len(), bytes)));
            }
        }
        for ((name, client, ..), mut medians) in ways.iter().zip(medians) {
            medians.sort_by(f64::total_cmp);
            println!("  {name:15} {:7.3} {:6.1}", medians[4], resident(client.process.id(), &this));
        }
    }
}

pub fn echo() {
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let request: Value = serde_json::from_str(&line).unwrap();
        let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } }, "required": ["text"] });
        let (key, answer) = match request["method"].as_str().unwrap_or_default() {
            _ if request["id"].is_null() => continue,
            "initialize" => {
                let info = json!({ "name": "echo", "version": "1" });
                (
                    "result",
                    json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": info }),
                )
            }
            "tools/list" => {
                ("result", json!({ "tools": [{ "name": "echo", "description": "Echo", "inputSchema": schema }] }))
            }
            "tools/call" => {
                ("result", json!({ "content": [{ "type": "text", "text": request["params"]["arguments"]["text"] }] }))
            }
            _ => ("error", json!({ "code": -32601, "message": "Method not found" })),
        };
        println!("{}", json!({ "jsonrpc": "2.0", "id": request["id"], key: answer }));
    }
}
