//! The protocol surface.

use serde_json::{Value, json};

use crate::holds;
use crate::support::{Claude, Era, Mcp, Sandbox};

const ERAS: [Era; 2] = [Era::Handshake, Era::Modern];

/// What one client or another cannot take.
fn assert_flat(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema}");
    assert!(["$ref", "$defs", "anyOf", "oneOf"].iter().all(|key| schema.get(key).is_none()), "{schema}");
    schema["properties"].as_object().into_iter().flatten().for_each(|(_, property)| assert_flat(property));
}

#[test]
fn both_eras_get_five_small_flat_tools_of_which_four_only_read() {
    let sandbox = Sandbox::new();
    for era in ERAS {
        let mut server = Mcp::start_as(&sandbox, "test", era, json!({}), &[]);
        let tools = server.request("tools/list", json!({}))["tools"].as_array().unwrap().clone();
        let listed: Vec<_> = tools
            .iter()
            .map(|tool| (tool["name"].as_str().unwrap(), tool["annotations"]["readOnlyHint"] == true))
            .collect();
        assert_eq!(listed, [("map", true), ("search", true), ("describe", true), ("load", true), ("call", false)]);
        tools.iter().for_each(|tool| assert_flat(&tool["inputSchema"]));
        let shown =
            tools.iter().map(|tool| json!([tool["name"], tool["description"], tool["inputSchema"]]).to_string().len());
        assert!(shown.sum::<usize>() + server.hello["instructions"].as_str().unwrap().len() < 2400);
        let result = server.call("map", json!({ "wait_for_previous": true }));
        assert!(result["isError"] != true && result.get("structuredContent").is_none(), "{result}");
    }
}

#[test]
fn initialize_is_accepted_after_discovery() {
    let sandbox = Sandbox::new();
    let mut server = Mcp::start_as(&sandbox, "test", Era::Modern, json!({}), &[]);
    server.meta = json!({});
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    assert_eq!(server.request("initialize", hello)["protocolVersion"], "2025-06-18");
    server.send(json!({ "method": "notifications/initialized" }));
    holds!(server.text("map", json!({})), "Cards");
}

#[test]
fn wrong_arguments_get_the_right_ones_and_sloppy_ones_are_understood() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("heron").save(&sandbox);
    let mut server = Mcp::start(&sandbox);
    holds!(
        server.error("search", json!({ "q": "heron" })),
        "unknown field `q`",
        "`query` (string, required)",
        "`filters.since`"
    );
    holds!(server.error("search", json!({ "query": "x", "filters": { "sinse": "7d" } })), "sinse", "`filters.since`");
    holds!(server.error("search", json!({ "query": "x", "in": "nowhere" })), "all, cards, history, decisions, actions");
    holds!(server.error("load", json!({ "id": "op:get_turn", "args": {} })), "missing field `id`", "`offset`");
    holds!(server.error("load", json!({ "id": "turn:aaaa1111/1", "args": { "around": 1 } })), "`before`");
    holds!(server.error("describe", json!({ "id": "op:serch" })), "Nearest: op:search");
    let sloppy = json!({ "query": "heron", "in": "History", "limit": "2", "project": null, "filters": "{\"harness\": \"claude\", \"kind\": \"\"}" });
    holds!(server.text("search", sloppy), "aaaa1111");
}

#[test]
fn operations_are_found_like_cards_and_only_call_changes_anything() {
    let sandbox = Sandbox::new();
    let mut server = Mcp::start(&sandbox);
    holds!(server.search("list recent sessions"), "op:list_sessions");
    holds!(server.text("describe", json!({ "id": "op:get_context" })), "`before`", "Default 3");
    holds!(server.text("load", json!({ "id": "op:list_sources" })), "No history on this machine: claude-code, codex");
    holds!(server.error("load", json!({ "id": "op:sync" })), "run with call");
    holds!(server.text("call", json!({ "id": "op:sync" })), "History: up to date");
}

#[test]
fn forgetting_takes_the_users_word_in_either_era() {
    for era in ERAS {
        let sandbox = Sandbox::new();
        Claude::new("aaaa1111").user("heron").save(&sandbox);
        let forget = json!({ "id": "op:forget", "args": { "id": "session:aaaa1111" } });
        holds!(
            Mcp::start_as(&sandbox, "test", era, json!({}), &[]).error("call", forget.clone()),
            "acg forget session:aaaa1111"
        );

        let mut server = Mcp::start_as(&sandbox, "test", era, json!({ "elicitation": {} }), &[]);
        for answer in [json!({ "action": "decline" }), json!({ "action": "accept", "content": { "allow": false } })] {
            server.answer = answer;
            holds!(server.error("call", forget.clone()), "declined");
        }
        assert_eq!(sandbox.found("heron"), ["aaaa1111"]);
        server.answer = json!({ "action": "accept", "content": { "allow": true } });
        holds!(server.text("call", forget), "Erased 1 session");
    }
}

#[test]
fn the_server_ends_when_its_input_does() {
    let sandbox = Sandbox::new();
    let mut server = Mcp::start(&sandbox);
    drop(server.process.stdin.take());
    assert!(server.process.wait().unwrap().success());
}
