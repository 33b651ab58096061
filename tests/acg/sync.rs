//! Reading only what is new, and keeping what is gone.

use std::fs;

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Codex, Mcp, Sandbox, eventually};

#[test]
fn an_append_costs_its_own_bytes_and_a_result_finds_its_call() {
    let sandbox = Sandbox::new();
    let session = Claude::new("aaaa1111")
        .user(&"long ".repeat(5000))
        .call("c", "Bash", json!({ "command": "make" }))
        .save(&sandbox);
    sandbox.acg("sync");
    assert_eq!(sandbox.json("sync")["history"]["bytes"], 0);
    let session = session.result("c", "Exit code 2\nerror: no rule", true).append(&sandbox);
    assert_eq!(sandbox.json("sync")["history"]["bytes"], session.lines(2).len());
    assert_eq!(sandbox.conversation("aaaa1111")[1..], ["command make failed 2", "error: error: no rule"]);
}

#[test]
fn a_line_still_being_written_waits_and_does_not_loop() {
    let sandbox = Sandbox::new();
    let session = Claude::new("aaaa1111").user("first").user("second");
    let lines = session.lines(0);
    let (head, tail) = lines.split_at(lines.len() - 9);
    sandbox.write(&session.file(), head);
    assert_eq!(sandbox.conversation("aaaa1111"), ["user: first"]);
    assert_eq!(sandbox.json("sync")["history"]["transcripts"], 0);
    // A whole record needs no newline.
    sandbox.append(&session.file(), tail.trim_end());
    assert_eq!(sandbox.conversation("aaaa1111"), ["user: first", "user: second"]);
    holds!(sandbox.acg("sources"); not "skipped");
}

#[test]
fn a_rewritten_transcript_loses_nothing_and_shifts_no_number() {
    let sandbox = Sandbox::new();
    let mut session = Claude::new("aaaa1111").user("alpha").user("beta").user("gamma").save(&sandbox);
    sandbox.acg("sync");
    session.records[2]["message"]["content"] = "GAMMA".into();
    session = session.user("delta and more");
    session.records.remove(0);
    session.save(&sandbox);
    assert_eq!(sandbox.conversation("aaaa1111"), ["user: alpha", "user: beta", "user: GAMMA", "user: delta and more"]);
    holds!(sandbox.acg("search gamma"), "turn:aaaa1111/3 user> GAMMA");
}

#[test]
fn a_deleted_transcript_is_archived_and_survives_a_rebuild() {
    let sandbox = Sandbox::new();
    let session = Claude::new("aaaa1111").user("the heron cache").save(&sandbox);
    holds!(sandbox.acg("describe aaaa1111"), "claude --resume aaaa1111"; not "archived");
    fs::remove_file(sandbox.path(&session.file())).unwrap();
    sandbox.acg("sync --rebuild");
    holds!(sandbox.acg("search heron"), "the heron cache", "archived");
    holds!(sandbox.acg("describe aaaa1111"); not "--resume");
    session.save(&sandbox);
    holds!(sandbox.acg("search heron"), "turn:aaaa1111/1"; not "archived");
}

#[test]
fn a_relocated_folder_is_remembered_for_processes_that_are_not_told() {
    let sandbox = Sandbox::new();
    let thread = Codex::new("bbbb2222", json!({})).user("heron");
    sandbox.write(&format!("codex/sessions/{}", thread.name()), thread.lines());
    sandbox.write("claude/projects/-x/aaaa1111.jsonl", Claude::new("aaaa1111").user("heron").lines(0));
    sandbox.write("claude/.claude.json", r#"{"mcpServers": {"notes": {"command": "notes"}}}"#);
    sandbox.with("CODEX_HOME", sandbox.path("codex")).with("CLAUDE_CONFIG_DIR", sandbox.path("claude")).acg("sync");
    holds!(sandbox.acg("search heron"), "aaaa1111", "bbbb2222"; not "archived");
    assert_eq!(sandbox.cards(""), ["server:notes"]);
}

#[test]
fn a_running_server_sees_new_turns_and_new_harnesses() {
    let sandbox = Sandbox::new();
    let session = Claude::new("aaaa1111").user("heron").save(&sandbox);
    let mut server = Mcp::start_unsynced(&sandbox);
    eventually("the first sync", || server.search("heron").contains("aaaa1111"));
    let session = session.agent("egret").append(&sandbox);
    eventually("the new turn", || server.search("egret").contains("turn:aaaa1111/2"));
    Codex::new("bbbb2222", json!({})).user("bittern").save(&sandbox);
    eventually("the new harness", || server.search("bittern").contains("bbbb2222"));
    fs::remove_file(sandbox.path(&session.file())).unwrap();
    eventually("the deletion", || server.search("heron").contains("archived"));
}

#[test]
fn a_first_search_answers_from_the_newest_work_and_the_rest_follows() {
    let sandbox = Sandbox::new();
    let filler = format!("{}\n", json!({ "type": "progress", "data": "x".repeat(1 << 20) })).repeat(10);
    for n in 0..12 {
        let session = Claude::new(&format!("{n:08}")).user(if n == 0 { "oldest egret" } else { "heron" });
        let path = sandbox.write(&session.file(), filler.clone() + &session.lines(0));
        fs::File::open(path)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1000 + n))
            .unwrap();
    }
    holds!(sandbox.acg("search heron egret"), "session:00000011", "Indexing is under way"; not "oldest");
    let database = rusqlite::Connection::open(sandbox.path(".context-gateway/state/gateway.db")).unwrap();
    let backlog = || {
        database.query_row("SELECT value FROM facts WHERE name = 'backlog'", [], |row| row.get::<_, u32>(0)).unwrap()
    };
    eventually("the background sync", || backlog() == 0);
    sandbox.acg("sync");
    holds!(sandbox.acg("search egret"), "oldest egret"; not "under way");
}
