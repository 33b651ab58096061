//! `acg serve`: its routes, and the guard around them.

use std::os::unix::fs::PermissionsExt;

use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use crate::holds;
use crate::support::{Claude, Sandbox, Served, eventually};

fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

fn text(request: RequestBuilder) -> String {
    request.send().unwrap().text().unwrap()
}

fn three_projects() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.settings("private: diary");
    for (id, project) in [("aaaa1111", "shop"), ("bbbb2222", "blog"), ("cccc3333", "diary")] {
        let folder = sandbox.repository(project, &format!("https://example.com/acme/{project}"));
        Claude::new(id).at(&folder).user("We decided to use a zebra because it is fast.").edit("a.rs").save(&sandbox);
    }
    sandbox
}

#[test]
fn callers_get_every_project_that_is_not_private_wherever_it_was_started() {
    let server = Served::start(&three_projects().at("diary"), "");
    for path in ["/sessions", "/search?q=zebra", "/decide?q=zebra", "/actions?file=a.rs"] {
        holds!(server.get(path), "aaaa1111", "bbbb2222"; not "cccc3333");
    }
    holds!(server.get("/search?q=zebra&project=blog&harness=claude-code&limit=3"), "bbbb2222"; not "aaaa1111");
    holds!(server.get("/search?q=zebra&project=diary"); not "cccc3333");
    holds!(server.get("/sources"), "claude-code");
    holds!(text(server.owners("GET /search?q=zebra").header("accept", "text/plain")), "\nsession:aaaa1111");
    assert_eq!(status(server.owners("POST /sync")), 200);
    assert_eq!(status(server.owners("POST /feedback").body(r#"{"id": "turn:aaaa1111/1"}"#)), 200);
}

#[test]
fn no_route_but_health_works_without_a_token() {
    let sandbox = Sandbox::new();
    let server = Served::start(&sandbox, "");
    assert_eq!(sandbox.path(".context-gateway/state/token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let document = server.get("/openapi.json");
    let described = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let others = [
        "GET /",
        "GET /page/app.js",
        "GET /openapi.json",
        "POST /mcp",
        "GET /mcp/a",
        "POST /markdown",
        "POST /sign-in",
        "GET /nowhere",
    ];
    let routes: Vec<_> = described.chain(others.map(String::from)).collect();
    for operation in sandbox.json("map op")["cards"].as_array().unwrap() {
        assert!(routes.contains(&operation["id"].as_str().unwrap().replace("op:", "POST /v1/")), "{operation}");
    }
    // Together they stay under the rate for strangers.
    for route in routes {
        let expected = if route == "GET /health" { 200 } else { 401 };
        assert_eq!(
            [server.request(&route), server.request(&route).bearer_auth("acg_0")].map(status),
            [expected; 2],
            "{route}"
        );
    }
}

#[test]
fn the_pages_cookie_opens_no_data() {
    let server = Served::start(&Sandbox::new(), "");
    let signed_in = server.owners("POST /sign-in").send().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let with_cookie = |route| status(server.request(route).header("cookie", cookie));
    assert_eq!(["GET /", "GET /page/app.js", "GET /sessions", "POST /sign-in"].map(with_cookie), [200, 200, 401, 401]);
}

#[test]
fn foreign_hosts_and_origins_are_refused_unless_listed() {
    let sandbox = Sandbox::new();
    sandbox.settings("serve: {hosts: desk.example, origins: 'https://notes.example'}");
    let server = Served::start(&sandbox, "");
    for (name, value, expected) in [
        ("host", "other.example", 403),
        ("host", "localhost.other.example", 403),
        ("host", "DESK.example:443", 200),
        ("origin", "https://other.example", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("origin", "https://notes.example", 200),
        ("origin", &server.url, 200),
    ] {
        assert_eq!(
            ["GET /health", "GET /sessions"].map(|it| status(server.owners(it).header(name, value))),
            [expected; 2],
            "{value}"
        );
    }
}

#[test]
fn other_machines_are_served_only_with_a_chosen_token() {
    let sandbox = Sandbox::new();
    holds!(sandbox.error("serve --host 0.0.0.0"), "GATEWAY_TOKEN");
    holds!(sandbox.error("serve --host 0.0.0.0 --no-token"), "only for loopback");
    holds!(sandbox.with("GATEWAY_TOKEN", "short").error("serve --host 0.0.0.0"), "at least 16");
    let server = Served::start(&sandbox.with("GATEWAY_TOKEN", "chosen"), "");
    assert_eq!(status(server.request("GET /sessions").bearer_auth("chosen")), 200);
    holds!(sandbox.error(&format!("serve --port {}", server.port())), "cannot be listened on");
}

#[test]
fn bad_requests_are_named_and_bounded() {
    let sandbox = Sandbox::new();
    let server = Served::start(&sandbox, "");
    for (body, cause) in [("{", "not JSON"), ("[1]", "not an object"), (r#"{"qeury": "a"}"#, "qeury")] {
        holds!(text(server.owners("POST /v1/search").body(body)), cause);
    }
    assert_eq!(status(server.owners("POST /v1/search").body("\u{feff}{\"query\": \"a\"}\r\n")), 200);
    // It may close the connection before all is sent.
    assert!(server.owners("POST /v1/search").body(vec![b' '; 5 << 20]).send().ok().is_none_or(|it| it.status() == 413));

    sandbox.settings("serve: {rate: 1}");
    let server = Served::start(&sandbox, "");
    eventually("the rate is passed", || status(server.owners("POST /sign-in")) == 429);
}

#[test]
fn what_needs_the_users_word_needs_a_header_and_some_things_need_the_command_line() {
    let sandbox = Sandbox::new();
    sandbox.skill(".claude/skills/zebra", "Draws a zebra", "Stripes.");
    sandbox.acg("disable skill:zebra");
    let server = Served::start(&sandbox, "");
    let post = |name: &str, body: Value| server.owners(&format!("POST /v1/{name}")).json(&body);
    assert_eq!(status(post("enable", json!({ "id": "skill:zebra" }))), 403);
    assert_eq!(status(post("enable", json!({ "id": "skill:zebra" })).header("acg-consent", "yes")), 200);
    holds!(text(post("add_token", json!({ "name": "a" })).header("acg-consent", "yes")), "error", "tokens add");
}

#[test]
fn a_path_chooses_the_profile_of_mcp() {
    let sandbox = Sandbox::new();
    sandbox.skill(".claude/skills/zebra", "Draws a zebra", "Stripes.");
    sandbox.write(".context-gateway/profiles/bare.yaml", "deny: ['skill:*']");
    let server = Served::start(&sandbox, "");
    let search = |path: &str| text(server.mcp(path, &server.token, "search", json!({ "query": "draw a zebra" })));
    holds!(search("/mcp"), "skill:zebra");
    holds!(search("/mcp/bare"), "result"; not "skill:zebra");
    holds!(search("/mcp/absent"), "error", "absent");
}

#[test]
fn a_watching_server_syncs_unasked() {
    let sandbox = Sandbox::new();
    let session = Claude::new("aaaa1111").user("Hello").save(&sandbox);
    let _server = Served::start(&sandbox, "--watch");
    session.agent("An okapi").append(&sandbox);
    eventually("it is stored", || !sandbox.files_holding("okapi").is_empty());
}
