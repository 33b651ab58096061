//! Calls through the gateway.

use std::path::Path;

use serde_json::{Value, json};

use crate::holds;
use crate::support::{Era, Mcp, Sandbox, eventually, odd_server};

fn proxied(modes: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.odd_servers(modes);
    let switches: String = modes.iter().map(|mode| format!("  {mode}: {{proxy: true}}\n")).collect();
    sandbox.write(".context-gateway/servers.yaml", format!("servers:\n{switches}"));
    sandbox
}

fn call(tool: &str, args: Value) -> Value {
    json!({ "id": format!("tool:{tool}"), "args": args })
}

fn about(server: &mut Mcp, name: &str) -> Value {
    serde_json::from_str(&server.text("call", call(&format!("{name}/self"), json!({})))).unwrap()
}

fn is_alive(pid: impl std::fmt::Display) -> bool {
    std::fs::read_to_string(Path::new("/proc").join(pid.to_string()).join("stat"))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn with_the_proxy_off_a_call_says_how_to_connect_and_a_switch_holds_at_once() {
    let sandbox = Sandbox::new();
    sandbox.odd_servers(&["plain"]);
    let (mut server, echo) = (Mcp::start(&sandbox), call("plain/echo", json!({ "text": "hi" })));
    holds!(
        server.error("call", echo.clone()),
        "connect to it directly",
        "[mcp_servers.plain]",
        "acg servers proxy server:plain"
    );
    assert_eq!(sandbox.logged("started"), 0);
    sandbox.acg("servers proxy plain");
    assert_eq!(server.text("call", echo.clone()), "hi");
    assert_eq!(sandbox.acg(r#"call tool:plain/echo '{"text": "hi"}'"#), "hi\n");
    for (hide, show) in
        [("disable tool:plain/echo", "enable tool:plain/echo"), ("servers direct plain", "servers proxy plain")]
    {
        sandbox.acg(hide);
        server.error("call", echo.clone());
        sandbox.acg(show);
        server.text("call", echo.clone());
    }
    server.text("call", json!({ "id": "op:narrow_profile", "args": { "profile": "read-only" } }));
    holds!(server.error("call", echo), "read-only");
}

#[test]
fn results_and_questions_pass_whole_between_any_two_eras() {
    let sandbox = proxied(&["plain", "modern"]);
    for (era, name) in
        [(Era::Handshake, "plain"), (Era::Handshake, "modern"), (Era::Modern, "plain"), (Era::Modern, "modern")]
    {
        let mut server = Mcp::start_as(&sandbox, "test", era, json!({ "elicitation": {} }), &[]);
        let rich = server.call("call", call(&format!("{name}/rich"), json!({})));
        assert_eq!(rich["content"][0], json!({ "type": "image", "data": "AAAA", "mimeType": "image/png" }));
        assert_eq!(
            [&rich["content"][1]["resource"]["text"], &rich["structuredContent"], &rich["isError"]],
            [&json!("memo"), &json!({ "n": 1 }), &json!(true)]
        );
        server.answer = json!({ "action": "accept", "content": { "colour": "teal" } });
        holds!(server.text("call", call(&format!("{name}/ask"), json!({}))), "teal");
    }
    holds!(Mcp::start(&sandbox).text("call", call("plain/ask", json!({}))), "cancel");
}

#[test]
fn progress_and_cancellation_are_relayed_and_a_slow_server_holds_up_no_other() {
    let sandbox = proxied(&["plain", "hanging"]);
    let mut server = Mcp::start(&sandbox);
    server.begin("tools/call", json!({ "name": "call", "arguments": call("hanging/echo", json!({})) }));
    server.meta = json!({ "progressToken": "mine" });
    let slow = server.begin("tools/call", json!({ "name": "call", "arguments": call("plain/slow", json!({})) }));
    server.meta = json!({});
    eventually("progress", || {
        assert_eq!(server.text("call", call("plain/echo", json!({ "text": "hi" }))), "hi");
        !server.notifications.is_empty()
    });
    assert_eq!(server.notifications[0]["params"]["progressToken"], "mine");
    server.send(json!({ "method": "notifications/cancelled", "params": { "requestId": slow } }));
    eventually("the cancellation", || sandbox.logged("cancelled") == 1);
}

#[test]
fn wrong_arguments_never_reach_the_server_and_faults_stay_with_their_call() {
    let sandbox = proxied(&["plain", "odd"]);
    let mut server = Mcp::start(&sandbox);
    holds!(
        server.error("call", call("plain/echo", json!({ "times": "x" }))),
        "\"text\" is a required property",
        "args/times"
    );
    holds!(server.error("call", call("plain/ecko", json!({}))), "has no tool `ecko`");
    assert_eq!(sandbox.logged("called"), 0);
    holds!(server.error("call", call("plain/huge", json!({}))), "over 32 MiB");
    assert_eq!(server.text("call", call("odd/invalid", json!({ "text": "hi" }))), "hi");
    assert_eq!(server.text("call", call("plain/echo", json!({ "text": "hi" }))), "hi");
}

#[test]
fn a_server_stays_up_is_restarted_after_a_crash_and_stops_when_idle() {
    let sandbox = proxied(&["plain"]);
    let mut server = Mcp::start(&sandbox);
    let first = about(&mut server, "plain")["pid"].clone();
    assert_eq!(about(&mut server, "plain")["pid"], first);
    holds!(server.error("call", call("plain/crash", json!({}))), "was not repeated", "exit code 9");
    holds!(sandbox.acg("servers health"), "unavailable");
    sandbox.settings("timeouts: {idle: 0.2, call: 2}");
    let second = about(&mut server, "plain")["pid"].clone();
    assert_ne!(second, first);
    assert_eq!(sandbox.logged("called crash"), 1);
    holds!(sandbox.acg("servers health"), "plain available");
    eventually("the idle stop", || !is_alive(&second));
    holds!(server.error("call", call("plain/slow", json!({}))), "no result or progress");
}

#[test]
fn a_changed_tool_list_is_followed() {
    let sandbox = proxied(&["plain"]);
    let mut server = Mcp::start(&sandbox);
    server.text("call", call("plain/grow", json!({})));
    eventually("the new card", || server.search("grown").contains("tool:plain/grown"));
}

#[test]
fn each_client_has_its_own_variables_read_at_call_time_and_no_child_gets_the_gateways_keys() {
    let sandbox = proxied(&["claude", "codex", "cursor", "gemini", "opencode"])
        .with("V", "plumcake")
        .with("VOYAGE_API_KEY", "key");
    let arguments = json!(["plain", "${V}", "$V", "${U:-d}", "${env:V}", "{env:V}"]);
    let entry =
        |name: &str| json!({ "mcpServers": { name: { "command": odd_server(), "args": arguments } } }).to_string();
    sandbox.write(".claude.json", entry("claude"));
    sandbox.write(".cursor/mcp.json", entry("cursor"));
    sandbox.write(".gemini/settings.json", entry("gemini"));
    sandbox.write(
        ".config/opencode/opencode.json",
        json!({ "mcp": { "opencode": { "command": [odd_server(), "plain", "$V", "{env:V}"] } } }).to_string(),
    );
    sandbox.write(
        ".codex/config.toml",
        format!("[mcp_servers.codex]\ncommand = {:?}\nargs = {arguments}\nenv_vars = ['V']", odd_server()),
    );
    let mut server = Mcp::start(&sandbox);
    for (name, expected) in [
        ("claude", "* $V d ${env:V} {env:V}"),
        ("codex", "${V} $V ${U:-d} ${env:V} {env:V}"),
        ("cursor", "${V} $V ${U:-d} * {env:V}"),
        ("gemini", "* * d ${env:V} {env:V}"),
        ("opencode", "$V *"),
    ] {
        let about = about(&mut server, name);
        let arguments: Vec<_> = about["args"].as_array().unwrap()[2..]
            .iter()
            .map(|it| it.as_str().unwrap().replace("plumcake", "*"))
            .collect();
        assert_eq!(arguments.join(" "), expected, "{name}");
        assert!(about["env"].get("VOYAGE_API_KEY").is_none());
    }
    assert_eq!(about(&mut server, "codex")["env"]["V"], "plumcake");
    sandbox.write(".claude.json", entry("claude").replace("${V}", "edited"));
    assert_eq!(about(&mut server, "claude")["args"][2], "edited");
    assert!(sandbox.files_holding("plumcake").is_empty());
}

#[test]
fn a_clients_exclusions_and_a_profiles_hold_through_the_proxy() {
    let sandbox = proxied(&["plain"]);
    let mut server = Mcp::start(&sandbox);
    about(&mut server, "plain");
    sandbox.write(".claude/settings.json", r#"{"permissions": {"deny": ["mcp__plain__self"]}}"#);
    sandbox.write(
        ".codex/config.toml",
        format!("[mcp_servers.plain]\ncommand = {:?}\nargs = ['plain']\ndisabled_tools = ['crash']", odd_server()),
    );
    sandbox.write(".context-gateway/profiles/default.yaml", "deny: ['tool:*/ri*']");
    for tool in ["self", "crash", "rich"] {
        server.error("call", call(&format!("plain/{tool}"), json!({})));
    }
    assert_eq!(sandbox.logged("called"), 1);
    sandbox.acg("servers probe plain");
    holds!(sandbox.acg("describe server:plain"), "echo"; not "crash", "self", "rich");
}

#[test]
fn exclusive_switches_a_server_off_in_its_clients_and_direct_puts_it_back() {
    let sandbox = Sandbox::new();
    let program = odd_server();
    let entry = format!("{{\n      // mine\n      \"command\": {program:?}\n    }}");
    let json = |key: &str| format!("{{\n  \"theme\": \"dark\",\n  \"{key}\": {{\n    \"db\": {entry}\n  }}\n}}\n");
    let files = [
        (".claude.json", json("mcpServers"), "mcpServersParkedByAcg"),
        (".gemini/settings.json", json("mcpServers"), "\"excluded\""),
        (".config/zed/settings.json", json("context_servers"), "\"enabled\": false"),
        (".codeium/windsurf/mcp_config.json", json("mcpServers"), "\"disabled\": true"),
        (
            ".codex/config.toml",
            format!("# top\r\n[mcp_servers.db]\r\ncommand = {program:?}\r\nenabled = true # why\r\n"),
            "enabled = false # why",
        ),
        (
            ".config/opencode/opencode.json",
            format!(r#"{{"mcp": {{"db": {{"command": [{program:?}], "enabled": false}}}}}}"#),
            "false",
        ),
    ];
    files.iter().for_each(|(file, text, _)| drop(sandbox.write(file, text)));
    holds!(
        sandbox.acg("servers proxy db --exclusive"),
        "off in claude-code, codex, gemini-cli, windsurf, zed",
        "tokens fewer"
    );
    files.iter().for_each(|(file, _, switch)| holds!(sandbox.read(file), switch));
    assert_eq!(sandbox.acg(r#"call tool:db/echo '{"text": "hi"}'"#), "hi\n");
    holds!(sandbox.acg("servers direct db"), "tokens more");
    files.iter().for_each(|(file, text, _)| assert_eq!(sandbox.read(file), *text));
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_outlives_the_gateway_however_it_ends() {
    for ending in ["stdin", "INT", "TERM", "KILL"] {
        let sandbox = proxied(&["stubborn"]);
        let mut server = Mcp::start(&sandbox);
        let pid = about(&mut server, "stubborn")["pid"].clone();
        eventually("the grandchildren", || sandbox.logged("pid") >= 3);
        assert!(is_alive(pid));
        if ending == "stdin" {
            drop(server.process.stdin.take());
        } else {
            sandbox.command("sh").arg("-c").arg(format!("kill -{ending} {}", server.process.id())).status().unwrap();
        }
        let log = sandbox.read("log");
        eventually(ending, || !log.lines().filter_map(|line| line.strip_prefix("pid ")).any(is_alive));
    }
}

#[test]
fn a_projects_own_server_is_never_confused_with_the_users_of_the_same_name() {
    let sandbox = Sandbox::new();
    let entry = |mode: &str| json!({ "db": { "command": odd_server(), "args": [mode] } });
    let mut config = json!({ "mcpServers": entry("users"), "projects": {} });
    for name in ["shop", "blog"] {
        config["projects"][sandbox.repository(name, &format!("git@example.com:acme/{name}"))] =
            json!({ "mcpServers": entry(name) });
    }
    sandbox.write(".claude.json", config.to_string());
    let shop = sandbox.at("shop");
    shop.acg("servers proxy db@shop --exclusive");
    shop.acg("servers proxy db --exclusive");
    let mut server = Mcp::start(&shop);
    assert_eq!([&about(&mut server, "db")["args"][1], &about(&mut server, "db@shop")["args"][1]], ["users", "shop"]);
    shop.acg("servers direct db@shop");
    shop.acg("servers direct db");
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read(".claude.json")).unwrap(), config);
}
