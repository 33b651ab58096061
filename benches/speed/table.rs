//! Every operation by each way in, and the hooks.

use serde_json::{Value, json};

use crate::generate::histories;
use crate::measure::median;
use crate::support::{Mcp, Sandbox, Served};

/// These wait for a person, a download or another machine, or can be done only once.
const UNTIMED: &str = "add_proxy_user add_remote add_token backfill discover_remotes eval export forget git_hooks import \
    login narrow_profile probe remove_key remove_remote remove_token revoke_proxy_key set_key set_proxy set_source \
    set_telemetry trust unsubscribe";
const TOOLS: [&str; 4] = ["map", "search", "describe", "load"];

/// What the operations are asked about.
struct Subject {
    query: String,
    hit: Value,
    earliest: Value,
    file: Value,
}

pub fn run() {
    let sizes: &[usize] = if std::env::var_os("CORPUS").is_some() { &[0] } else { &[20, 2000] };
    for sessions in sizes {
        let (home, queries) = histories(*sessions);
        home.skill(".claude/skills/timing", "Time a program", "Run it often.");
        home.acg("recipes save timing skill:timing");
        let subject = Subject::find(&home, &queries[0]);
        home.write(subject.file.as_str().unwrap(), "A line that somebody may have written\n");
        println!("{} sessions, in milliseconds: MCP, HTTP, command line", home.json("sessions -a")["total"]);
        operations(&home, &subject);
        hooks(&home, &subject);
    }
}

impl Subject {
    fn find(home: &Sandbox, query: &str) -> Self {
        let total = home.json("sessions -a")["total"].as_u64().unwrap();
        Self {
            query: query.into(),
            hit: home.json(&format!("search -a --in history -- {}", quoted(&query.into())))["hits"][0].take(),
            earliest: home.json(&format!("sessions -a --offset {}", total - 1))["sessions"][0]["id"].take(),
            file: std::env::var_os("CORPUS").map_or("a.rs", |_| "README.md").into(),
        }
    }

    /// A value for each argument that the operation needs, or whose default would leave it nothing to do.
    fn arguments(&self, operation: &str, schema: &Value) -> Value {
        let session = &self.hit["session"]["id"];
        let value = |argument: &str| match (operation, argument) {
            ("subscribe", "query") => Some(json!("unheard")),
            (_, "query") => Some(json!(self.query)),
            (_, "project") => Some(json!("*")),
            ("get_turn" | "get_context" | "invalidate", "id") => Some(self.hit["best"].clone()),
            ("enable" | "disable", "id") => Some(json!("skill:timing")),
            (_, "id" | "child") => Some(session.clone()),
            (_, "parent") => Some(self.earliest.clone()),
            ("blame", "file") => Some(self.file.clone()),
            (_, "name") => Some(json!("timing")),
            (_, "cards") => Some(json!(["skill:timing"])),
            _ => None,
        };
        let names = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name);
        names.filter_map(|name| Some((name, value(name)?))).collect()
    }
}

fn operations(home: &Sandbox, subject: &Subject) {
    let server = Served::start(home, "--watch");
    let mut stdio = Mcp::start(home);
    for (path, route) in server.get("/openapi.json")["paths"].as_object().unwrap() {
        let is_timed = |name: &&str| *name != "call" && !UNTIMED.split(' ').any(|untimed| untimed == *name);
        let Some(name) = path.strip_prefix("/v1/").filter(is_timed) else { continue };
        let arguments = subject.arguments(name, &route["post"]["requestBody"]["content"]["application/json"]["schema"]);
        let call = json!({ "id": format!("op:{name}"), "args": arguments });
        let (tool, input) = if TOOLS.contains(&name) { (name, &arguments) } else { ("call", &call) };
        let line = match name {
            "search" => format!("search -a -- {}", quoted(&arguments["query"])),
            "describe" | "load" => format!("{name} {}", quoted(&arguments["id"])),
            "map" => name.into(),
            _ => format!("call op:{name} {}", quoted(&arguments)),
        };
        let reply = stdio.call(tool, input.clone());
        if reply["isError"] == true {
            println!("  {name:20} refused: {:.70}", reply["content"][0]["text"].as_str().unwrap());
            continue;
        }
        let mcp = median(11, || stdio.call(tool, input.clone()));
        let post = || server.post(&server.token, name, &arguments).0;
        let http = if post() == 200 { format!("{:.1}", median(11, post)) } else { "refused".into() };
        println!("  {name:20} {mcp:7.1} {http:>7} {:7.1}", median(5, || home.acg(&line)));
    }
}

fn hooks(home: &Sandbox, Subject { query, hit, file, .. }: &Subject) {
    let payload = json!({ "session_id": "new", "cwd": hit["session"]["cwd"], "prompt": query, "tool_input": { "file_path": file } });
    for occasion in ["session-start", "prompt", "edit", "session-end"] {
        let time = median(11, || home.fed(&format!("hook {occasion}"), &payload.to_string()));
        println!("  hook {occasion:31} {time:7.1}");
    }
}

fn quoted(value: &Value) -> String {
    shlex::try_quote(&value.as_str().map_or(value.to_string(), str::to_owned)).unwrap().into_owned()
}
