//! The reference servers, behind the gateway. `tests/real/run` installs them and runs these.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::holds;
use crate::support::real::installed;
use crate::support::{Era, Mcp, Sandbox, eventually};

struct Listening(Child);

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn listen(sandbox: &Sandbox, transport: &str) -> (Listening, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = sandbox.command(installed("node_modules/.bin/mcp-server-everything"));
    let server = Listening(
        command
            .arg(transport)
            .env("PORT", address.port().to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    eventually("the server's port", || TcpStream::connect(address).is_ok());
    (server, format!("http://{address}"))
}

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn the_reference_servers_are_probed_and_called_over_every_transport() {
    let sandbox = Sandbox::new();
    sandbox.at("repo").git(&["init", "-q"]);
    sandbox.write("repo/note.txt", "heron");
    let ((_http, http), (_sse, sse)) = (listen(&sandbox, "streamableHttp"), listen(&sandbox, "sse"));
    let servers = json!({
        "everything": { "command": installed("node_modules/.bin/mcp-server-everything") },
        "files": { "command": installed("node_modules/.bin/mcp-server-filesystem"), "args": [sandbox.path("repo")] },
        "memory": { "command": installed("node_modules/.bin/mcp-server-memory"), "env": { "MEMORY_FILE_PATH": sandbox.path("memory") } },
        "git": { "command": installed("python/bin/mcp-server-git") },
        "time": { "command": installed("python/bin/mcp-server-time") },
        "http": { "type": "http", "url": format!("{http}/mcp") },
        "sse": { "type": "sse", "url": format!("{sse}/sse") },
        "untyped": { "url": format!("{sse}/sse?") },
    });
    sandbox.write(".claude.json", json!({ "mcpServers": servers }).to_string());
    for name in servers.as_object().unwrap().keys() {
        holds!(sandbox.acg(&format!("servers proxy {name}")), "It is available");
    }
    holds!(sandbox.acg("search --in cards convert time between timezones"), "tool:time/convert_time");

    let mut server = Mcp::start_as(&sandbox, "test", Era::Modern, json!({ "elicitation": {} }), &[]);
    let call = |tool: &str, args: Value| json!({ "id": format!("tool:{tool}"), "args": args });
    holds!(
        server.text("call", call("files/read_text_file", json!({ "path": sandbox.path("repo/note.txt") }))),
        "heron"
    );
    holds!(server.text("call", call("git/git_status", json!({ "repo_path": sandbox.path("repo") }))), "note.txt");
    holds!(server.text("call", call("time/get_current_time", json!({ "timezone": "Asia/Tokyo" }))), "+09:00");
    assert!(server.call("call", call("memory/read_graph", json!({})))["structuredContent"]["entities"].is_array());
    server.meta["progressToken"] = "mine".into();
    server.answer = json!({ "action": "accept", "content": { "name": "Heron" } });
    for name in ["everything", "http", "sse"] {
        holds!(server.call("call", call(&format!("{name}/get-tiny-image"), json!({}))), "image/png");
        server.text(
            "call",
            call(&format!("{name}/trigger-long-running-operation"), json!({ "duration": 1, "steps": 2 })),
        );
        assert!(server.notifications.drain(..).any(|it| it["params"]["progressToken"] == "mine"), "{name}");
        holds!(server.call("call", call(&format!("{name}/trigger-elicitation-request"), json!({}))), "Heron");
    }
}
