//! An MCP server over stdio that misbehaves in the way its first argument names. The tests start it.

use std::io::{self, BufRead, Write};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use serde_json::{Value, json};

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let _ = writeln!(io::stdout(), "{message}");
}

/// Into `log` in the working directory, for the test to read.
fn log(event: &str) {
    let _ = fs::File::options()
        .create(true)
        .append(true)
        .open("log")
        .and_then(|mut log| log.write_all(format!("{event}\n").as_bytes()));
}

fn text(text: impl Into<Value>) -> Value {
    json!({ "content": [{ "type": "text", "text": text.into() }] })
}

fn tools(mode: &str, cursor: Option<&str>, has_grown: bool) -> Value {
    let tool = |name: &str| json!({ "name": name, "description": format!("Does {name}"), "inputSchema": { "type": "object" } });
    let echo = json!({
        "name": "echo",
        "description": fs::read_to_string("description").unwrap_or("Repeat a phrase aloud".into()),
        "inputSchema": { "type": "object", "required": ["text"], "properties": { "text": { "type": "string" }, "times": { "type": "integer" } } },
    });
    let odd = [
        json!({ "name": "broken", "inputSchema": 7 }),
        json!({ "name": "invalid", "inputSchema": { "type": "object", "required": 7 } }),
    ];
    match (mode, cursor) {
        ("endless", _) => {
            json!({ "tools": [], "nextCursor": format!("{}", cursor.map_or(0, |it| it.parse().unwrap_or(0) + 1)) })
        }
        ("looping", _) => json!({ "tools": [echo], "nextCursor": "again" }),
        ("odd", _) => json!({ "tools": [odd[0], echo, odd[1], 7] }),
        (_, None) => json!({ "tools": [echo], "nextCursor": "2" }),
        _ => {
            let names = ["rich", "slow", "ask", "crash", "huge", "self", "grow"]
                .into_iter()
                .chain(has_grown.then_some("grown"));
            json!({ "tools": names.map(tool).collect::<Vec<_>>() })
        }
    }
}

fn main() {
    let mode = env::args().nth(1).unwrap_or_default();
    log(&format!("started {mode}"));
    match mode.as_str() {
        "failing" => {
            let _ = writeln!(io::stderr(), "cannot log in with {}", env::var("KEY").unwrap_or_default());
            std::process::exit(3);
        }
        "noisy" => {
            let _ = writeln!(io::stdout(), "Welcome!\n{{\"not\": \"a message\"}}");
            let _ = io::stderr().write_all(&vec![b'x'; 8 << 20]);
        }
        // One grandchild ignores SIGTERM, and one leaves the process group.
        "stubborn" => {
            let script =
                "trap '' TERM; echo pid $$ >> log; setsid sh -c 'echo pid $$ >> log; exec sleep 600' & exec sleep 600";
            let mut child = Command::new("sh").args(["-c", script]).stdin(Stdio::null()).spawn().unwrap();
            thread::spawn(move || child.wait());
            log(&format!("pid {}", std::process::id()));
        }
        _ => {}
    }
    let (mut has_grown, mut asking) = (false, Value::Null);
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        let (id, params) = (&message["id"], &message["params"]);
        let question = json!({ "message": "Which colour?", "requestedSchema": { "type": "object", "properties": {} } });
        let capabilities = json!({ "tools": {}, "prompts": {} });
        let result = match (message["method"].as_str().unwrap_or_default(), mode.as_str()) {
            (_, "hanging") | ("server/discover", "silent") => continue,
            ("server/discover", "exiting") => return,
            ("server/discover", "modern" | "stubborn") => json!({
                "resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": capabilities, "ttlMs": 0, "cacheScope": "private",
            }),
            ("initialize", mode) if mode != "modern" => {
                json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": { "name": "odd", "version": "1" } })
            }
            ("tools/list", mode) => tools(mode, params["cursor"].as_str(), has_grown),
            ("prompts/list", _) => json!({ "prompts": [{ "name": "greet" }] }),
            ("notifications/cancelled", _) => {
                log("cancelled");
                continue;
            }
            ("", _) if !asking.is_null() => {
                send(json!({ "id": asking.take(), "result": text(message["result"].to_string()) }));
                continue;
            }
            ("tools/call", mode) => {
                let name = params["name"].as_str().unwrap_or_default();
                log(&format!("called {name}"));
                match name {
                    "crash" => std::process::exit(9),
                    "huge" => text("x".repeat(40 << 20)),
                    "self" => text(json!({ "pid": std::process::id(), "args": env::args().collect::<Vec<_>>(), "env": env::vars().collect::<Value>() }).to_string()),
                    "rich" => json!({
                        "content": [
                            { "type": "image", "data": "AAAA", "mimeType": "image/png" },
                            { "type": "resource", "resource": { "uri": "memo://1", "text": "memo" } },
                        ],
                        "structuredContent": { "n": 1 },
                        "isError": true,
                    }),
                    "slow" => {
                        send(json!({ "method": "notifications/progress", "params": { "progressToken": params["_meta"]["progressToken"], "progress": 1 } }));
                        continue;
                    }
                    "ask" if mode == "modern" && params["requestState"] == "asked" => text(params["inputResponses"]["colour"].to_string()),
                    "ask" if mode == "modern" => json!({
                        "resultType": "input_required", "requestState": "asked",
                        "inputRequests": { "colour": { "method": "elicitation/create", "params": question } },
                    }),
                    "ask" => {
                        asking = id.clone();
                        send(json!({ "id": "q", "method": "elicitation/create", "params": question }));
                        continue;
                    }
                    "grow" => {
                        has_grown = true;
                        send(json!({ "method": "notifications/tools/list_changed" }));
                        text("grown")
                    }
                    _ => text(params["arguments"]["text"].as_str().unwrap_or_default()),
                }
            }
            _ if id.is_null() => continue,
            _ => {
                send(json!({ "id": id, "error": { "code": -32601, "message": "Method not found" } }));
                continue;
            }
        };
        send(json!({ "id": id, "result": result }));
    }
    if mode == "stubborn" {
        loop {
            thread::park();
        }
    }
}
