//! 2 GB in each database: 1,000 sessions of 100 exchanges, nearly all of it tool output, as in real ones.

use std::time::Instant;

use serde_json::json;

use crate::generate::words;
use crate::measure::median;
use crate::support::{ACG, CursorEditor, Opencode, Sandbox};

pub fn run() {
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
