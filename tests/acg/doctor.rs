//! `doctor`, `config`, and what the command line says of itself.

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Sandbox};

#[test]
fn each_problem_comes_with_its_fix() {
    let sandbox = Sandbox::new().without_clients();
    let session = Claude::new("a1").user("Why retry?").save(&sandbox);
    holds!(sandbox.acg("doctor"), "claude-code lacks server, instructions, hooks", "Run `acg init`");
    sandbox.acg("init --yes");
    assert_eq!(sandbox.output("doctor").status.code(), Some(0));

    session.record(json!({ "type": "hologram" })).append(&sandbox);
    sandbox.write(".claude/settings.json", "{}");
    sandbox.write(".codex/config.toml", "[mcp_servers.gone]\ncommand = '/no/such/server'\n");
    sandbox.acg("servers probe gone");
    let output = sandbox.output("doctor");
    assert_eq!(output.status.code(), Some(1));
    holds!(
        String::from_utf8_lossy(&output.stdout),
        "unknown type hologram",
        "Upgrade acg",
        "claude-code lacks hooks",
        "acg disable server:gone"
    );
}

#[test]
fn each_setting_says_where_it_came_from() {
    let sandbox = Sandbox::new();
    sandbox.settings("timeouts:\n  probe: 5\nrelocations:\n  codex_home: ~/work/codex\n");
    let config = sandbox.with("COPILOT_HOME", "/opt/copilot").json("config --profile dev");
    let setting = |name: &str| {
        let found = config["settings"].as_array().unwrap().iter().find(|setting| setting["name"] == name).unwrap();
        format!("{} {}", found["value"], found["origin"].as_str().unwrap())
    };
    assert_eq!(
        ["profile", "timeouts.probe", "timeouts.call", "relocations.CODEX_HOME", "relocations.COPILOT_HOME"]
            .map(setting),
        ["\"dev\" flag", "5.0 file", "600.0 default", "\"~/work/codex\" file", "\"/opt/copilot\" environment"]
    );
    sandbox.settings("timeouts:\n  prob: 5\n");
    holds!(sandbox.error("config"), "`prob`", "line 2");
    sandbox.settings("relocations: {CODEX_HOM: /x}\n");
    holds!(sandbox.error("config"), "`CODEX_HOM`", "nearest is CODEX_HOME");
}

#[test]
fn the_selftest_passes_or_gives_the_servers_own_complaint() {
    let sandbox = Sandbox::new();
    holds!(sandbox.acg("mcp --selftest"), "map, search, describe, load, call");
    sandbox.write(".context-gateway/profiles/default.yaml", "deny: [");
    holds!(sandbox.error("mcp --selftest"), "failed its test", "default.yaml");
}

#[test]
fn completions_and_the_manual_cover_operations_and_leave_no_home() {
    let sandbox = Sandbox::new();
    holds!(sandbox.acg("completions fish"), "git-hooks", "dry-run", "all-projects");
    holds!(sandbox.acg("man"), ".TH acg 1", ".SH \"ACG SERVERS PROXY\"", "exclusive");
    assert!(!sandbox.path(".context-gateway").exists());
}
