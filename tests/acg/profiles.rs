//! Profiles, and the bootstrap block of each.

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Era, Mcp, Sandbox};

fn home(profile: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".claude.json", r#"{"mcpServers": {"prod-db": {"command": "db"}, "test-db": {"command": "db"}}}"#);
    sandbox.skill(".claude/skills/prod-deploy", "Deploy the db", "");
    sandbox.write(".context-gateway/profiles/team.yaml", profile);
    sandbox
}

fn under(sandbox: &Sandbox, profile: &str) -> Mcp {
    Mcp::start_as(sandbox, "test", Era::Modern, json!({}), &["--profile", profile])
}

#[test]
fn a_denied_card_is_nowhere() {
    let sandbox = home("deny: ['*:PROD-*', op:reindex]\npin: [server:prod-db, server:test-db]");
    sandbox.acg("recipes save all server:prod-db server:test-db");
    let mut server = under(&sandbox, "team");
    let replies = [
        server.search("db"),
        server.text("search", json!({ "query": "prod", "filters": { "include_disabled": true } })),
        server.text("map", json!({})),
        server.text("map", json!({ "category": "servers" })),
        server.text("load", json!({ "id": "op:list_servers" })),
        server.text("load", json!({ "id": "op:list_sources" })),
        server.text("describe", json!({ "id": "recipe:all" })),
        server.text("load", json!({ "id": "recipe:all" })),
        server.error("describe", json!({ "id": "server:pro-db" })),
        server.request("skills/list", json!({})).to_string(),
        sandbox.read(".context-gateway/bootstrap/team.md"),
    ];
    holds!(replies.concat(), "1 server,", "Pinned: server:test-db", "recipe:all: 1 card"; not "prod-");
    for (tool, id) in [
        ("describe", "server:prod-db"),
        ("load", "skill:prod-deploy"),
        ("call", "server:prod-db"),
        ("call", "op:reindex"),
    ] {
        holds!(server.error(tool, json!({ "id": id })), "There is no card");
    }
    holds!(server.error("call", json!({ "id": "op:disable", "args": { "id": "server:prod-db" } })), "There is no card");
    assert!(server.request("resources/read", json!({ "uri": "skill://prod-deploy/SKILL.md" }))["error"].is_object());
}

#[test]
fn kinds_and_allow_lists_limit_what_is_shown() {
    assert_eq!(home("scope_types: [Skills]").cards("--profile team"), ["skill:prod-deploy"]);
    assert_eq!(home("\u{feff}allow: server:test-*\r\n").cards("--profile Team"), ["server:test-db"]);
    assert!(home("allow:").cards("--profile team").is_empty());
}

#[test]
fn a_profile_limits_whose_history_is_visible() {
    let sandbox = home("projects: [shop]");
    Claude::new("aaaa1111").user("heron").save(&sandbox);
    Claude::new("bbbb2222").at("/work/vault").user("heron").save(&sandbox);
    let mut server = under(&sandbox, "team");
    holds!(server.text("search", json!({ "query": "heron", "project": "*" })), "aaaa1111"; not "bbbb2222");
    server.error("load", json!({ "id": "turn:bbbb2222/1" }));
}

#[test]
fn a_workspace_chooses_a_profile_and_an_agent_can_only_narrow_it() {
    let sandbox = home("deny: [server:prod-db]");
    sandbox.settings("workspaces:\n  ~/work: team\n  ~/work/open: default\n");
    assert_eq!(sandbox.at("work/open").cards("").len(), 3);
    let mut server = Mcp::start(&sandbox.at("work/shop"));
    let narrow = |profile| json!({ "id": "op:narrow_profile", "args": { "profile": profile } });
    server.text("call", narrow("default"));
    holds!(server.search("db"), "test-db"; not "prod-db");
    server.text("call", narrow("read-only"));
    server.error("call", json!({ "id": "op:disable", "args": { "id": "test-db" } }));
    holds!(server.text("map", json!({ "category": "op" })), "op:list_servers"; not "op:disable", "op:forget");
}

#[test]
fn an_unknown_or_broken_profile_is_an_error() {
    holds!(home("").error("mcp --profile teem"), "no profile `teem`", "default, dev, read-only, team");
    let pins = "pin: [doc:a, doc:b, doc:c, doc:d, doc:e, doc:f]";
    for (profile, cause) in [
        ("", "empty"),
        ("denny: ['*']", "denny"),
        ("deny: [prod-db]", "server:prod-db"),
        ("deny: [", "line"),
        ("deny: skill:a, skill:b", "[a, b]"),
        (pins, "most is 5"),
    ] {
        let sandbox = home(profile);
        holds!(sandbox.error("search db --profile team"), "team.yaml", cause);
        sandbox.acg("sync");
    }
    let sandbox = home("deny: [server:prod-db]");
    let mut server = under(&sandbox, "team");
    sandbox.write(".context-gateway/profiles/team.yaml", "deny: [");
    server.error("search", json!({ "query": "db" }));
}

#[test]
fn the_bootstrap_block_stays_under_500_tokens() {
    let tokenizer = tiktoken_rs::o200k_base().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for alphabet in ["abcdefghijklmnopqrstuvwxyz ", "aZ3x9Qk-_.", "齉龘鬱🦩ꙮ"] {
        let sandbox = home("pin: [data:0, data:1, data:2, data:3, data:4]");
        for (n, kind) in ["data"; 5]
            .iter()
            .chain(&["tool", "agent", "command", "plugin", "folder", "doc", "rule", "recipe"])
            .enumerate()
        {
            let words: String =
                (0..900).map(|_| random.choice(alphabet.chars().collect::<Vec<_>>()).unwrap()).collect();
            sandbox.write(&format!(".context-gateway/registry/{n}.md"), format!("---\ntype: {kind}\n---\n{words}"));
        }
        sandbox.acg("sync");
        let block = sandbox.read(".context-gateway/bootstrap/team.md");
        assert_eq!(sandbox.acg("bootstrap --profile team"), block);
        holds!(block, "2 servers", "5 data sources", "- data:4");
        assert!(tokenizer.encode_ordinary(&block).len() <= 500, "{block}");
    }
}
