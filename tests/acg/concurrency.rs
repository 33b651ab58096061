//! Many processes on one home.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::holds;
use crate::support::{ACG, Claude, Mcp, Sandbox, eventually, files_below};

const PROCESSES: usize = 10;
const TURNS: usize = 24;

#[test]
fn ten_processes_killed_at_random_leave_an_exact_index() {
    let sandbox = Sandbox::new();
    let word = |writer: usize, turn: usize| format!("w{writer}x{turn}");
    thread::scope(|scope| {
        for writer in 0..PROCESSES {
            let sandbox = &sandbox;
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(writer as u64);
                let mut session = Claude::new(&format!("{writer:08}")).save(sandbox);
                for turn in 0..TURNS {
                    session = session.user(&format!("heron {}", word(writer, turn))).append(sandbox);
                    if turn % 8 == 7 {
                        // A changed turn makes the index delete, which is where a kill does most harm.
                        session.records[0]["message"]["content"] =
                            format!("heron {} edit{turn}", word(writer, 0)).into();
                        session = session.save(sandbox);
                    }
                    let command = random
                        .choice([&["sync"][..], &["sync"], &["search", "heron"], &["mcp"], &["sync", "--rebuild"]])
                        .unwrap();
                    let mut process =
                        sandbox.command(ACG).args(command).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
                    thread::sleep(Duration::from_millis(random.u64(0..400)));
                    process.kill().unwrap();
                    assert_ne!(process.wait().unwrap().code(), Some(2), "a process that was not killed failed");
                }
            });
        }
    });
    sandbox.acg("sync");

    // Each turn is in the archive once, and the index holds exactly those.
    let database = rusqlite::Connection::open(sandbox.path(".context-gateway/state/gateway.db")).unwrap();
    let mut rows = database.prepare("SELECT id FROM turns ORDER BY id").unwrap();
    let stored: Vec<u64> =
        rows.query_map([], |row| row.get::<_, u32>(0)).unwrap().map(|id| id.unwrap().into()).collect();
    assert_eq!(stored.len(), PROCESSES * TURNS);
    let folder = sandbox.path(".context-gateway/state/derived/history-2");
    let index = tantivy::Index::open_in_dir(&folder).unwrap();
    let mut indexed = Vec::new();
    for segment in index.reader().unwrap().searcher().segment_readers() {
        let turns = segment.fast_fields().u64("Turn").unwrap();
        indexed.extend(segment.doc_ids_alive().filter_map(|doc| turns.first(doc)));
    }
    indexed.sort();
    assert_eq!(indexed, stored);
    for writer in 0..PROCESSES {
        let hit = &sandbox.json(&format!("search {}", word(writer, TURNS - 1)))["hits"][0];
        assert_eq!(hit["best"], json!(format!("turn:{writer:08}/{TURNS}")));
    }
    assert!(sandbox.found("edit7").is_empty());

    // And the next commit leaves no file of a killed one.
    Claude::new("aaaa1111").user("egret").save(&sandbox);
    sandbox.acg("sync");
    let live: BTreeSet<_> = index.searchable_segment_ids().unwrap().iter().map(|id| id.uuid_string()).collect();
    let names = files_below(&folder).into_iter().map(|file| file.file_name().unwrap().to_str().unwrap().to_owned());
    assert_eq!(names.filter_map(|name| Some(name.get(..32)?.to_owned())).collect::<BTreeSet<_>>(), live);
}

#[test]
fn a_search_answers_while_another_process_holds_the_lock() {
    let sandbox = Sandbox::new();
    let session = Claude::new("aaaa1111").user("heron").save(&sandbox);
    sandbox.acg("sync");
    let lock = std::fs::File::open(sandbox.path(".context-gateway/state/history.lock")).unwrap();
    lock.lock().unwrap();
    session.agent("another heron").append(&sandbox);
    holds!(sandbox.acg("search heron"), "turn:aaaa1111/1", "Another process is syncing"; not "another heron");
    let mut server = Mcp::start_unsynced(&sandbox);
    holds!(server.search("heron"), "turn:aaaa1111/1", "Another process is syncing");
    lock.unlock().unwrap();
    eventually("catching up", || !server.search("heron").contains("Another process"));
    holds!(server.search("heron"), "another heron");
}

#[test]
fn toggles_from_ten_processes_lose_no_edit_and_no_comment() {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..PROCESSES * 3).map(|n| format!("s{n}")).collect();
    let servers: serde_json::Value = names.iter().map(|name| (name, json!({ "command": name }))).collect();
    sandbox.write(".claude.json", json!({ "mcpServers": servers }).to_string());
    let comments = ["# top", "# about s0", "# beside", "# end"];
    sandbox.write(
        ".context-gateway/servers.yaml",
        "# top\nservers:\n  # about s0\n  s0:\n    enabled: true # beside\n# end\n",
    );
    thread::scope(|scope| {
        for names in names.chunks(3) {
            scope.spawn(|| names.iter().for_each(|name| drop(sandbox.acg(&format!("servers disable {name}")))));
        }
    });
    assert!(sandbox.cards("").is_empty());
    let manifest = sandbox.read(".context-gateway/servers.yaml");
    assert_eq!(manifest.matches("enabled: false").count(), names.len());
    assert!(comments.map(|comment| manifest.find(comment).unwrap()).is_sorted(), "{manifest}");
}

#[test]
fn a_first_run_that_is_killed_at_any_moment_is_finished_by_the_next_and_can_be_undone() {
    const CONFIG: &str = "# Mine\nmodel = \"o\"\n";
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..6 {
        let sandbox = Sandbox::new().without_clients();
        sandbox.write(".codex/config.toml", CONFIG);
        Claude::new("aaaa1111").user("A zebra").save(&sandbox);
        for round in 1..6 {
            let mut init = sandbox.command(ACG).args(["init", "--yes"]).stdout(Stdio::null()).spawn().unwrap();
            thread::sleep(Duration::from_millis(random.u64(..25 * round)));
            let _ = (init.kill(), init.wait());
        }
        sandbox.acg("init --yes");
        assert_eq!(sandbox.found("zebra"), ["aaaa1111"]);
        assert_eq!(sandbox.read(".codex/config.toml").matches("[mcp_servers.").count(), 1);
        sandbox.acg("uninstall --yes");
        assert_eq!(sandbox.read(".codex/config.toml"), CONFIG);
    }
}

/// As when a process is suspended in the middle of a write.
#[test]
fn a_database_that_is_held_still_answers_and_says_that_it_is_behind() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("A heron").save(&sandbox);
    sandbox.acg("sync");
    Claude::new("bbbb2222").user("Another heron").save(&sandbox);
    let holder = rusqlite::Connection::open(sandbox.path(".context-gateway/state/gateway.db")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    holds!(sandbox.acg("search heron"), "aaaa1111", "may be behind"; not "bbbb2222");
    drop(holder);
    holds!(sandbox.acg("search heron"), "bbbb2222");
}

#[test]
fn a_long_wait_for_a_lock_names_its_holder() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("A heron").save(&sandbox);
    sandbox.acg("sync");
    let holder = std::fs::File::open(sandbox.write(".context-gateway/state/history.lock", "4242")).unwrap();
    holder.lock().unwrap();
    let mut sync =
        sandbox.command(ACG).args(["sync", "--rebuild"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(sync.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    holds!(said, "Waiting for acg process 4242");
    drop(holder);
    assert!(sync.wait().unwrap().success());
}
