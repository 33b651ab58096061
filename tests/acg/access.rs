//! A principal is answered as if what it is denied had never been on the machine.

use serde_json::{Value, json};

use crate::holds;
use crate::support::{Claude, Codex, Sandbox, Served};

/// Only denied things hold it.
const WORD: &str = "plumxk";

fn work(session: Claude, word: &str) -> Claude {
    session
        .user(&format!("We decided to use {word} for the ledger because it is fast."))
        .edit("ledger.rs")
        .edit(&format!("{word}.rs"))
        .tool("Skill", json!({ "skill": word }), "", false)
        .tool("Bash", json!({ "command": format!("make {word}") }), "Exit code 1\nerror: no ledger", true)
        .agent(&format!("The ledger has {word} now."))
        .live()
}

fn home(has_secrets: bool) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.skill(".claude/skills/zebra", "Keeps the ledger", "Stripes.");
    work(Claude::new("aaaa1111"), "zebra").save(&sandbox);
    if has_secrets {
        sandbox.skill(&format!(".claude/skills/{WORD}"), "Keeps the ledger too", WORD);
        work(Claude::new("bbbb2222").at(&format!("/work/{WORD}")), WORD).save(&sandbox);
        work(Claude::new("cccc3333"), WORD).save(&sandbox);
        Codex::new("dddd4444", json!({ "cwd": "/work/shop" }))
            .user(&format!("Use {WORD} for the ledger"))
            .save(&sandbox);
        sandbox.acg("link aaaa1111 cccc3333");
    }
    sandbox.acg(&format!("subscribe {WORD}"));
    sandbox.acg("sync");
    sandbox
}

fn token(sandbox: &Sandbox, rules: &str) -> String {
    sandbox.json(&format!("tokens add guest {rules}"))["token"].as_str().unwrap().into()
}

fn denying(sandbox: &Sandbox) -> String {
    sandbox.settings(&format!(
        "access: {{guest: {{deny: ['project:{WORD}', 'session:cccc3333', 'harness:codex', 'card:skill:{WORD}']}}}}"
    ));
    token(sandbox, "")
}

/// Each operation with no arguments but those it needs, and again with each that may name something.
fn calls(server: &Served) -> Vec<(String, Value)> {
    let values = |name: &str| -> &[&str] {
        match name {
            "query" | "error" | "holding" | "command" => &["ledger", "error: no ledger"],
            "id" | "session" | "node" | "from" | "start" => &[
                "session:aaaa1111",
                "turn:aaaa1111/1",
                "ledger.rs",
                "skill:zebra",
                "session:bbbb2222",
                "turn:cccc3333/1",
                "session:dddd4444",
            ],
            "file" | "path" => &["ledger.rs"],
            "kind" => &["skill"],
            "project" => &["*", "shop"],
            _ => &[],
        }
    };
    let (document, mut calls) = (server.get("/openapi.json"), Vec::new());
    for (path, route) in document["paths"].as_object().unwrap() {
        let Some(name) = path.strip_prefix("/v1/") else { continue };
        let schema = &route["post"]["requestBody"]["content"]["application/json"]["schema"];
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let least =
            Value::Object(required.map(|it| (it.into(), values(it).first().copied().unwrap_or("a").into())).collect());
        for argument in schema["properties"].as_object().into_iter().flat_map(|all| all.keys()) {
            for value in values(argument) {
                calls.push((name.to_owned(), least.clone()));
                calls.last_mut().unwrap().1[argument] = json!(value);
            }
        }
        calls.push((name.into(), least));
    }
    calls
}

/// Its whole numbers, which are the counts.
fn counts(reply: &Value) -> Vec<u64> {
    match reply {
        Value::Array(items) => items.iter().flat_map(counts).chain([items.len() as u64]).collect(),
        Value::Object(fields) => fields.values().flat_map(counts).collect(),
        other => other.as_u64().into_iter().collect(),
    }
}

#[test]
fn no_operation_shows_or_counts_what_is_denied() {
    let homes = [home(true), home(false)];
    let gateways = homes.each_ref().map(|home| (denying(home), Served::start(home, "")));
    let (token, server) = &gateways[0];
    holds!(server.get("/search?q=ledger&limit=20"), WORD, "bbbb2222", "cccc3333", "dddd4444");
    let mut answered = 0;
    for (name, arguments) in calls(server) {
        let [(status, reply), (expected, without)] =
            gateways.each_ref().map(|(token, it)| it.post(token, &name, &arguments));
        assert_eq!((status, counts(&reply)), (expected, counts(&without)), "{name} {arguments}\n{reply}\n{without}");
        let by_mcp = server.mcp("/mcp", token, "load", json!({ "id": format!("op:{name}"), "args": arguments }));
        let replies = format!("{reply}{}", by_mcp.send().unwrap().text().unwrap());
        for secret in [WORD, "bbbb2222", "cccc3333", "dddd4444"] {
            assert!(
                !replies.contains(secret) || arguments.to_string().contains(secret),
                "{name} {arguments}\n{replies}"
            );
        }
        answered += usize::from(reply.to_string().contains("aaaa1111"));
    }
    assert!(answered > 30, "only {answered} calls gave history");
    holds!(server.post(token, "load", &json!({ "id": format!("skill:{WORD}") })).1, "error");
}

#[test]
fn a_principal_changes_nothing_and_cannot_name_another() {
    let sandbox = home(true);
    let (token, server) = (denying(&sandbox), Served::start(&sandbox, ""));
    for (name, arguments) in [
        ("disable", json!({ "id": "skill:zebra" })),
        ("forget", json!({ "id": "session:aaaa1111" })),
        ("call", json!({ "id": "op:forget", "args": { "id": "session:aaaa1111" } })),
        ("config", json!({})),
    ] {
        let request = server.request(&format!("POST /v1/{name}")).bearer_auth(&token).header("acg-consent", "yes");
        holds!(request.json(&arguments).send().unwrap().text().unwrap(), "\"error\"");
    }
    holds!(sandbox.acg("search zebra"), "skill:zebra", "aaaa1111");
    assert_eq!(server.post(&token, "list_sessions", &json!({ "principal": "owner" })).0, 400);
}

#[test]
fn an_allow_rule_leaves_only_what_it_names_until_the_token_is_revoked() {
    let sandbox = home(true);
    holds!(sandbox.error("tokens add guest --deny project:shpo"), "shop");
    holds!(sandbox.error("tokens add guest --deny shop"), "is no rule");
    let (token, server) = (token(&sandbox, "--allow harness:codex"), Served::start(&sandbox, ""));
    assert!(sandbox.files_holding(&token).is_empty());
    holds!(server.post(&token, "list_sessions", &json!({})).1, "dddd4444"; not "aaaa1111");
    holds!(sandbox.acg("tokens list"), "tokens: guest", "allow: harness:codex");
    sandbox.acg("tokens remove guest");
    assert_eq!(server.post(&token, "list_sessions", &json!({})).0, 401);
}
