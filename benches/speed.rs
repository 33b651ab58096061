//! Times the built program from outside, on generated homes. `cargo bench` runs all; `cargo bench -- NAME` runs one.

#![allow(clippy::print_stdout)]

#[allow(dead_code, unused_imports)]
#[path = "../tests/acg/support/mod.rs"]
mod support;

use std::io::{self, BufRead};
use std::time::Instant;

use serde_json::{Value, json};
use support::{ACG, Claude, CursorEditor, Era, Mcp, Opencode, Sandbox, Served};

/// Makes this program the server behind the proxies.
const ECHO: &str = "--echo";

fn main() {
    if std::env::args().any(|argument| argument == ECHO) {
        return echo();
    }
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let benchmarks: &[(&str, fn())] = &[
        ("catalog", catalog),
        ("proxy", proxy),
        ("stores", stores),
        ("serve", serve),
        ("table", table),
        ("idle", idle),
    ];
    for (_, run) in benchmarks.iter().filter(|(name, _)| wanted.as_ref().is_none_or(|wanted| wanted == name)) {
        run();
    }
}

/// The median of `runs` runs, in milliseconds.
fn median<T>(runs: usize, mut run: impl FnMut() -> T) -> f64 {
    let mut time = || {
        let started = Instant::now();
        run();
        started.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (0..runs).map(|_| time()).collect();
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

/// Words from a vocabulary of 8,000, the nth of them about 1/n as common as the first, as in real prose.
fn words(random: &mut fastrand::Rng, count: usize) -> String {
    const SYLLABLES: [&str; 20] = [
        "ba", "ce", "di", "fo", "gu", "ha", "je", "ki", "lo", "mu", "na", "pe", "qi", "ro", "su", "ta", "ve", "wi",
        "xo", "zu",
    ];
    // The commonest words of real prose are never indexed.
    const DROPPED: f64 = 10.0;
    let word = |_| {
        let n = (DROPPED * (8000.0 / DROPPED).powf(random.f64())) as usize;
        [n % 20, n / 20 % 20, n / 400].map(|syllable| SYLLABLES[syllable]).concat()
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

fn catalog() {
    for cards in [270, 10_000] {
        let home = Sandbox::new();
        let mut random = fastrand::Rng::with_seed(1);
        let server = |n| (format!("server-{n}"), json!({ "command": "npx", "args": ["-y", format!("package-{n}")] }));
        home.write(".claude.json", json!({ "mcpServers": (0..70).map(server).collect::<Value>() }).to_string());
        for n in 70..cards {
            let name = words(&mut random, 2).replace(' ', "-");
            let description = words(&mut random, 20);
            let body: String =
                (0..4).map(|_| format!("## {}\n{}\n", words(&mut random, 2), words(&mut random, 80))).collect();
            home.skill(&format!(".claude/skills/{name}-{n}"), &description, &body);
        }
        println!("{cards} cards, in milliseconds");
        println!("  first sync        {:8.1}", median(1, || home.acg("sync")));
        println!("  sync, no change   {:8.1}", median(5, || home.acg("sync")));
        println!("  command search    {:8.1}", median(21, || home.acg(&format!("search {}", words(&mut random, 4)))));
        let mut server = Mcp::start(&home);
        println!("  MCP search        {:8.1}", median(201, || server.search(&words(&mut random, 4))));
        println!(
            "  MCP describe      {:8.1}",
            median(201, || server.text("describe", json!({ "id": "server:server-7" })))
        );
        println!("  MCP load a server {:8.1}", median(5, || server.text("load", json!({ "id": "server:server-7" }))));
        println!("  MCP map           {:8.1}", median(21, || server.text("map", json!({}))));
    }
}

fn echo() {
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

/// Calls one server directly, through `acg`, and through the `mcp-compressor` that `COMPRESSOR` names, if it does.
fn proxy() {
    let home = Sandbox::new();
    let this = std::env::current_exe().unwrap().to_str().unwrap().to_owned();
    home.write(".claude.json", json!({ "mcpServers": { "echo": { "command": this, "args": [ECHO] } } }).to_string());
    home.acg("servers proxy echo");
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

/// Of a process and its descendants, on Linux, counting shared pages once.
fn resident(pid: u32, except: &str) -> f64 {
    let read = |file: &str| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let status = read("smaps_rollup");
    let own =
        status.lines().find_map(|line| line.strip_prefix("Pss:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.map(|thread| read(&format!("task/{}/children", thread.file_name().display()))).collect();
    let below: f64 = children.split_whitespace().map(|child| resident(child.parse().unwrap(), except)).sum();
    if read("cmdline").starts_with(except) { 0.0 } else { own.unwrap_or_default() / 1024.0 + below }
}

/// 2 GB in each database: 1,000 sessions of 100 exchanges, nearly all of it tool output, as in real ones.
fn stores() {
    const SESSIONS: usize = 1000;
    const EXCHANGES: usize = 100;
    let random = &mut fastrand::Rng::with_seed(1);
    let output = words(random, 3500)[..19_000].to_owned();
    let report = |name: &str, sandbox: &Sandbox, add_one: &dyn Fn()| {
        let started = Instant::now();
        let mut sync = sandbox.command(ACG).arg("sync").stdout(std::process::Stdio::null()).spawn().unwrap();
        let mut peak = 0;
        while sync.try_wait().unwrap().is_none() {
            let status = std::fs::read_to_string(format!("/proc/{}/status", sync.id())).unwrap_or_default();
            let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
            peak = line.trim().trim_end_matches(" kB").parse().unwrap_or(peak);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let first = started.elapsed().as_secs_f64();
        let idle = median(21, || sandbox.acg("sync"));
        let one = median(9, || (add_one(), assert!(sandbox.acg("sync").contains("1 new turn"))));
        println!(
            "{name}: first sync {first:.1} s and {} MiB, no change {idle:.1} ms, one message {one:.1} ms",
            peak >> 10
        );
    };
    let empty = Sandbox::new();
    println!("no history: no change {:.1} ms", median(21, || empty.acg("sync")));

    let sandbox = Sandbox::new();
    let store = Opencode::new(&sandbox);
    for id in (0..SESSIONS).map(|n| format!("ses_{n}")) {
        store.db.execute_batch("BEGIN").unwrap();
        store.session(&id, "/work/shop");
        for _ in 0..EXCHANGES {
            let state = json!({ "status": "completed", "input": { "command": words(random, 5) }, "output": output });
            store.say(&id, "user", &words(random, 20)).say(&id, "assistant", &words(random, 60));
            store.part(&id, "assistant", json!({ "type": "tool", "tool": "bash", "state": state }));
        }
        store.db.execute_batch("COMMIT").unwrap();
    }
    report("OpenCode", &sandbox, &|| _ = store.say("ses_7", "user", "One more"));
    drop((store, sandbox));

    let sandbox = Sandbox::new();
    let editor = CursorEditor::new(&sandbox);
    for id in (0..SESSIONS).map(|n| format!("chat{n}")) {
        let exchange = |_| {
            let params = json!({ "command": words(random, 5) }).to_string();
            let result = json!({ "output": output }).to_string();
            let tool = json!({ "name": "run_terminal_cmd", "status": "completed", "params": params, "result": result });
            [
                json!({ "type": 1, "text": words(random, 20) }),
                json!({ "type": 2, "text": words(random, 60), "toolFormerData": tool }),
            ]
        };
        editor.db.execute_batch("BEGIN").unwrap();
        editor.chat(&id, (0..EXCHANGES).flat_map(exchange));
        editor.db.execute_batch("COMMIT").unwrap();
        editor.workspace(&sandbox, "file:///work/shop", &id);
    }
    let added = std::cell::Cell::new(0);
    report("Cursor", &sandbox, &|| {
        editor.put(
            &format!("bubbleId:chat7:more{}", added.replace(added.get() + 1)),
            json!({ "type": 1, "text": "One more" }),
        )
    });
}

/// So many sessions, or the histories of the home folder that `CORPUS` names. It gives words to search for as well.
fn histories(sessions: usize) -> (Sandbox, Vec<String>) {
    let home = Sandbox::new();
    let random = &mut fastrand::Rng::with_seed(1);
    match std::env::var_os("CORPUS").map(std::path::PathBuf::from) {
        Some(corpus) => home.settings(&format!("sources: [{{path: {}, origin: corpus}}]", corpus.display())),
        None => (0..sessions).for_each(|n| {
            let exchange =
                |session: Claude, _| session.user(&words(random, 20)).agent(&words(random, 120)).edit("a.rs");
            (0..30).fold(Claude::new(&format!("{n:08}")).at(&format!("/work/{}", n % 20)), exchange).save(&home);
        }),
    }
    home.acg("sync");
    let title = |session: &Value| session["title"].as_str().unwrap().split(' ').take(6).collect::<Vec<_>>().join(" ");
    let queries = home.json("sessions -a --limit 50")["sessions"].as_array().unwrap().iter().map(title).collect();
    (home, queries)
}

fn serve() {
    const CLIENTS: usize = 32;
    const SECONDS: u64 = 60;
    let (home, queries) = histories(500);
    let server = Served::start(&home, "--watch");
    let mut stdio = Mcp::start(&home);
    let arguments = |n: usize| json!({ "query": queries[n % queries.len()], "project": "*" });
    let over_http = |n| {
        let request = server.owners("POST /v1/search").header("accept", "text/plain").json(&arguments(n));
        request.send().and_then(|response| response.error_for_status()?.text())
    };
    // Each query both ways in turn, so that both meet the same machine.
    let time = |n| (median(9, || stdio.text("search", arguments(n))), median(9, || over_http(n).unwrap()));
    let mut pairs: Vec<_> = (0..queries.len()).map(time).collect();
    pairs.sort_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)));
    let (direct, served) = pairs[pairs.len() / 2];
    println!("HTTP adds {:.2} ms to a search that takes {direct:.2} ms over stdio", served - direct);
    println!("a request that does nothing takes {:.2} ms", median(501, || server.owners("POST /sign-in").send()));
    drop(stdio);

    let started = Instant::now();
    let is_running = || started.elapsed().as_secs() < SECONDS;
    let outcomes: Vec<bool> = std::thread::scope(|scope| {
        let client = |first| (first..).take_while(|_| is_running()).map(|n| over_http(n).is_ok()).collect::<Vec<_>>();
        let clients: Vec<_> = (0..CLIENTS).map(|n| scope.spawn(move || client(n))).collect();
        let mut session = Claude::new("growing").user("Hello").save(&home);
        let mut memory = Vec::new();
        while is_running() {
            session = session.agent("One more").append(&home);
            home.acg("sync");
            std::thread::sleep(std::time::Duration::from_millis(200));
            if started.elapsed().as_secs() / 10 > memory.len() as u64 {
                memory.push(resident(server.process.id(), "\0").round());
            }
        }
        println!("MiB of PSS every 10 s: {memory:?}");
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    let errors = outcomes.iter().filter(|is_ok| !**is_ok).count();
    println!("{CLIENTS} clients for {SECONDS} s during syncs: {} searches, {errors} errors", outcomes.len());
}

/// Every operation that only reads, by each way in, and the hooks.
fn table() {
    for sessions in [20, 2000] {
        let (home, queries) = histories(sessions);
        let hit = home.json(&format!("search -a --in history -- {}", shlex::try_quote(&queries[0]).unwrap()))["hits"]
            [0]
        .take();
        let server = Served::start(&home, "--watch");
        let mut stdio = Mcp::start(&home);
        println!("{} sessions, in milliseconds: MCP, HTTP, command line", home.json("sessions -a")["total"]);
        for (path, route) in server.get("/openapi.json")["paths"].as_object().unwrap() {
            let Some(name) = path.strip_prefix("/v1/") else { continue };
            let given = |argument: &Value| match argument.as_str().unwrap() {
                "query" => ("query", json!(queries[0])),
                "id" if name.ends_with("turn") || name.ends_with("context") => ("id", hit["best"].clone()),
                "file" => ("file", json!("a.rs")),
                _ => ("id", hit["session"]["id"].clone()),
            };
            let required = route["post"]["requestBody"]["content"]["application/json"]["schema"]["required"].as_array();
            let arguments: Value = required.into_iter().flatten().map(given).collect();
            let (tool, call) = match name {
                "map" | "search" | "describe" | "load" => (name, arguments.clone()),
                _ => ("load", json!({ "id": format!("op:{name}"), "args": arguments })),
            };
            // `load` refuses those that change anything.
            if stdio.call(tool, call.clone())["isError"] == true {
                continue;
            }
            let quoted = |value: &Value| {
                shlex::try_quote(&value.as_str().map_or(value.to_string(), str::to_owned)).unwrap().into_owned()
            };
            let line = call
                .as_object()
                .unwrap()
                .values()
                .fold(format!("{tool} --"), |line, it| format!("{line} {}", quoted(it)));
            let times = [
                median(11, || stdio.call(tool, call.clone())),
                median(11, || server.post(&server.token, name, &arguments)),
                median(5, || home.output(&line)),
            ];
            println!("  {name:20} {:7.1} {:7.1} {:7.1}", times[0], times[1], times[2]);
        }
        for occasion in ["session-start", "prompt", "edit", "session-end"] {
            let payload = json!({ "session_id": "new", "cwd": hit["session"]["cwd"], "prompt": queries[0], "tool_input": { "file_path": "a.rs" } });
            println!(
                "  hook {occasion:31} {:7.1}",
                median(11, || home.fed(&format!("hook {occasion}"), &payload.to_string()))
            );
        }
    }
}

/// Ten servers that have each searched with the model, once it has left memory.
fn idle() {
    let (home, queries) = histories(20);
    home.backfill();
    let settings = std::fs::read_to_string(home.path(".context-gateway/settings.yaml")).unwrap_or_default();
    home.settings(&format!("{settings}\ntimeouts: {{model: 2}}"));
    let mut servers: Vec<_> = (0..10).map(|_| Mcp::start(&home)).collect();
    for (server, query) in servers.iter_mut().zip(&queries) {
        _ = server.search(query);
    }
    let memory = || servers.iter().map(|server| resident(server.process.id(), "\0")).sum::<f64>();
    let ticks = |server: &Mcp| {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.process.id())).unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>()
    };
    let busy = memory();
    let pause = || std::thread::sleep(std::time::Duration::from_secs(12));
    pause();
    let before: u64 = servers.iter().map(ticks).sum();
    pause();
    let used = servers.iter().map(ticks).sum::<u64>() - before;
    println!(
        "ten servers: {busy:.0} MiB of PSS after a search, and when idle {:.0} MiB and {used} ticks of CPU in 12 s",
        memory()
    );
}
