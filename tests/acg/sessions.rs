//! Picking up, handing off, lineage, and who is working now.

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Codex, Mcp, Sandbox};

#[test]
fn map_picks_up_this_branch_at_its_last_real_request() {
    let sandbox = Sandbox::new();
    let shop = sandbox.repository("shop", "https://example.com/a/shop");
    sandbox.write("shop/.git/HEAD", "ref: refs/heads/tax\n");
    let on = |id, branch: &str, day| Claude { branch: branch.into(), ..Claude::new(id).at(&shop).on(day) };
    let mine =
        on("mine", "tax", "2026-03-01").user("Add sales tax.").agent("Added.").user("Now exempt children's books.");
    mine.agent("Books are exempt; maps are still taxed.").user("ok, commit and push").agent("Pushed.").save(&sandbox);
    on("empty", "tax", "2026-03-02").user("hi").save(&sandbox);
    on("other", "main", "2026-03-03").user("Upgrade the linter.").agent("Upgraded.").save(&sandbox);
    let here = sandbox.at("shop");
    holds!(here.acg("map"), "user> Now exempt children's books.", "agent> Books are exempt", "session:other"; not "session:empty", "Pushed");
    assert_eq!(here.acg("resume"), "claude --resume mine\n");
    assert_eq!(sandbox.acg("resume turn:other/1"), format!("cd {shop} && claude --resume other\n"));
    holds!(Mcp::start(&here).error("load", json!({ "id": "op:resume", "args": { "run": true } })), "Only the user");

    let agent = sandbox.write("bin/claude", "#!/bin/sh\necho \"$PWD $*\"");
    std::fs::set_permissions(&agent, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    holds!(sandbox.with("PATH", sandbox.path("bin")).acg("resume other --run"), &format!("{shop} --resume other"));
}

#[test]
fn a_handoff_has_every_part_within_any_budget() {
    let sandbox = Sandbox::new();
    let mut session =
        Claude::new("long").user("Port the importer to streams.").user("Let's use Tokio instead of threads.");
    for n in 0..200 {
        session = session.tool("Edit", json!({ "file_path": format!("/work/shop/src/part{n}.rs") }), "ok", false);
    }
    let session = session.user("Now port the exporter as well.").tool(
        "Bash",
        json!({ "command": "cargo test | tail" }),
        "test result: FAILED",
        false,
    );
    session.agent(&"The exporter still blocks. ".repeat(200)).save(&sandbox);
    for budget in [1200, 4000] {
        let brief = sandbox.acg(&format!("handoff long --budget {budget}"));
        assert!(brief.len() <= budget, "{brief}");
        holds!(
            brief,
            "Port the importer",
            "port the exporter",
            "still blocks",
            "run cargo test | tail [failed]",
            "Tokio",
            "src/part0.rs"
        );
    }
}

fn family() -> Sandbox {
    let sandbox = Sandbox::new();
    Codex::new("boss", json!({})).user("Audit the heron module.").save(&sandbox);
    for id in ["left", "right"] {
        Codex::new(id, json!({ "parent_thread_id": "boss" }))
            .agent(&format!("The heron is fine on the {id}."))
            .save(&sandbox);
    }
    Claude::new("heir").at("/work/bank").user("Carry on with the heron.").save(&sandbox);
    sandbox
}

#[test]
fn lineage_joins_native_links_and_manual_ones_and_refuses_a_cycle() {
    let sandbox = family();
    sandbox.acg("link left heir");
    sandbox.acg("sync --rebuild");
    let tree = sandbox.json("lineage heir")["sessions"].as_array().unwrap().clone();
    let nodes: Vec<_> = tree
        .iter()
        .map(|it| format!("{} {} {}", it["depth"], it["session"]["native_id"], it["link"]).replace('"', ""))
        .collect();
    assert_eq!(nodes, ["0 boss null", "1 left subagent", "2 heir manual", "1 right subagent"]);
    holds!(
        sandbox.acg("topology left"),
        "Parents: 1\nsession:boss",
        "Children: 1\nsession:heir",
        "Siblings: 1\nsession:right"
    );
    holds!(sandbox.error("link heir boss"), "cycle");
    holds!(sandbox.error("link boss nobody"), "No session begins with");
    holds!(sandbox.error("link boss left --undo"), "by hand");
    sandbox.acg("link left heir --undo");
    holds!(sandbox.acg("topology heir"), "Parents: 0");
}

#[test]
fn a_handed_over_plan_is_a_child_of_the_session_that_made_it() {
    let (sandbox, planner) = (Sandbox::new(), "0a0a0a0a-1111-4222-8333-444444444444");
    Claude::new(planner).user("Plan the importer.").save(&sandbox);
    let pointer = format!("If you need specific details from before, read the full transcript at: /p/{planner}.jsonl");
    Claude::new("doer").user(&format!("Implement the following plan:\n# Importer\n{pointer}")).save(&sandbox);
    assert_eq!(sandbox.json("topology doer")["parents"][0]["link"], "plan");
}

#[test]
fn scopes_follow_lineage_past_the_project() {
    let sandbox = family();
    sandbox.acg("link left heir");
    let own = sandbox.with("CODEX_THREAD_ID", "left");
    holds!(own.acg("search heron --scope children --project shop"), "turn:heir/1"; not "turn:boss", "turn:right");
    holds!(own.acg("search heron --scope siblings"), "turn:right/1"; not "turn:heir", "turn:left");
    holds!(own.acg("search what did my parent ask about the heron --scope auto"), "turn:boss/1"; not "turn:right");
    holds!(own.acg("search heron --scope auto"), "turn:boss/1", "turn:heir/1");
    holds!(sandbox.acg("search heron --scope parent --session heir"), "turn:left/1"; not "turn:right");
    holds!(sandbox.error("search heron --scope parent"), "Name a session");
}

#[test]
fn live_sessions_are_searched_to_their_last_line() {
    let sandbox = Sandbox::new();
    Claude::new("stale").user("Rename the heron.").save(&sandbox);
    Claude::new("stale-clock").on("2999-01-01").user("Feed the heron.").save(&sandbox);
    let now = jiff::Timestamp::now().to_string();
    let record = |kind, content| json!({ "type": kind, "timestamp": now, "message": { "content": content } });
    let edit =
        json!([{ "type": "tool_use", "id": "t", "name": "Edit", "input": { "file_path": "/work/shop/bird.rs" } }]);
    let busy = Claude::new("busy").record(record("assistant", edit)).save(&sandbox);
    let mut server = Mcp::start(&sandbox);
    holds!(server.text("load", json!({ "id": "op:search_live" })), "session:busy", "edited 1: bird.rs"; not "stale");
    busy.record(record("user", json!("Leave the heron alone."))).append(&sandbox);
    holds!(server.text("load", json!({ "id": "op:search_live", "args": { "query": "heron" } })), "Leave the heron"; not "stale");
}
