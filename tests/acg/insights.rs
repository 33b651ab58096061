//! What really gets used.

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Codex, Mcp, Sandbox, eventually};

fn home() -> Sandbox {
    let sandbox = Sandbox::new();
    let servers = ["tracker", "idle"].map(|name| (name, json!({ "command": name })));
    sandbox
        .write(".claude.json", json!({ "mcpServers": servers.into_iter().collect::<serde_json::Value>() }).to_string());
    ["alpha", "beta", "lone"]
        .iter()
        .for_each(|name| sandbox.skill(&format!(".claude/skills/{name}"), "Draws charts.", name));
    sandbox
}

fn with_habits() -> Sandbox {
    let sandbox = home();
    let skill = |session: Claude, name: &str| session.tool("Skill", json!({ "skill": name }), "ok", false);
    for id in ["one", "two"] {
        skill(Claude::new(id), "beta").tool("mcp__tracker__find", json!({}), "ok", false).save(&sandbox);
    }
    (0..4).fold(Claude::new("three"), |session, _| skill(session, "lone")).save(&sandbox);
    let failed = json!({ "type": "mcp_tool_call_end", "call_id": "c", "invocation": { "server": "tracker", "tool": "find" }, "result": { "Err": "down" } });
    Codex::new("four", json!({})).user("Find the ticket.").event(failed).save(&sandbox);
    sandbox.acg("sync");
    sandbox
}

#[test]
fn histories_show_use_and_failure_and_rank_the_cards() {
    let sandbox = with_habits();
    holds!(sandbox.acg("describe server:tracker"), "used 3 times here, last failed on 2026-03-05 (see turn:four/1)");
    holds!(
        sandbox.acg("search --in cards charts"),
        "Cards:\nskill:lone - Draws charts. (used 4 times here)\nskill:beta"
    );
    holds!(sandbox.acg("usage"), "tool:tracker/find");
    sandbox.repository("bank", "https://example.com/a/bank");
    holds!(sandbox.at("bank").acg("describe skill:lone"), "used 4 times elsewhere");
    sandbox.settings("private: [shop]");
    holds!(sandbox.acg("describe skill:lone"); not "used");
}

#[test]
fn suggestions_wait_for_evidence_follow_company_and_leave_pins_out() {
    assert_eq!(home().json("suggest")["status"], "collecting");
    let sandbox = with_habits();
    assert_eq!(sandbox.json("suggest")["cards"][0]["id"], "skill:lone");
    holds!(sandbox.acg("suggest skill:beta --limit 1"), "server:tracker", "goes with skill:beta");
    holds!(sandbox.acg("suggest --available-only"); not "server:tracker");
    sandbox.write(".context-gateway/profiles/mine.yaml", "pin: [skill:lone]\ndeny: [skill:beta]");
    holds!(sandbox.acg("suggest --profile mine"), "server:tracker"; not "skill:");
}

#[test]
fn a_recommended_profile_works_and_stats_name_the_idle_server() {
    let sandbox = with_habits();
    let proposed = sandbox.acg("recommend-profiles");
    sandbox.write(".context-gateway/profiles/mine.yaml", proposed.split("\nNext").next().unwrap());
    assert_eq!(sandbox.cards("--profile mine"), ["server:tracker", "skill:beta"]);
    assert_eq!(
        sandbox.json("stats")["unused"],
        json!([{ "id": "server:idle", "tokens": null, "clients": ["claude-code"] }])
    );
}

#[test]
fn loads_and_proxied_calls_are_logged_and_outlive_a_rebuild() {
    let sandbox = home();
    sandbox.odd_servers(&["plain"]);
    sandbox.acg("servers proxy plain");
    sandbox.acg("describe skill:alpha");
    sandbox.acg("load skill:alpha");
    let mut server = Mcp::start(&sandbox);
    server.text("call", json!({ "id": "tool:plain/echo", "args": { "text": "hello" } }));
    eventually("the log is written", || sandbox.acg("describe server:plain").contains("used 1 time here"));
    sandbox.acg("sync --rebuild");
    let alpha = &sandbox.json("usage --kind skill")["cards"][0];
    assert_eq!((&alpha["id"], &alpha["uses"], &alpha["looks"]), (&json!("skill:alpha"), &json!(1), &json!(1)));
}

#[test]
fn forgetting_a_project_forgets_what_was_used_there() {
    let sandbox = home();
    Claude::new("work").at(&sandbox.repository("bank", "https://example.com/a/bank")).user("Audit it.").save(&sandbox);
    let here = sandbox.at("bank");
    here.acg("load skill:alpha");
    holds!(here.acg("usage"), "skill:alpha");
    here.acg("forget --project bank");
    holds!(here.acg("usage"); not "skill:alpha");
}

#[test]
fn a_server_is_idle_though_its_name_begins_a_busy_ones() {
    let sandbox = Sandbox::new();
    let servers = json!({ "git": { "command": "a" }, "github": { "command": "b" } });
    sandbox.write(".claude.json", json!({ "mcpServers": servers }).to_string());
    Claude::new("aaaa1111").user("List them").tool("mcp__github__issues", json!({}), "None", false).save(&sandbox);
    holds!(sandbox.json("stats")["unused"], r#""server:git""#; not "server:github");
}
