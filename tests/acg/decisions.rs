//! What was decided, and what still holds.

use serde_json::{Value, json};

use crate::holds;
use crate::support::{Claude, Codex, Mcp, Sandbox};

/// Claude Code's session chose Redis, and a day later Codex's replaced it.
fn reversal() -> Sandbox {
    let sandbox = Sandbox::new();
    Claude::new("old")
        .user("Let's use Redis for the session cache, because it is fast.")
        .agent("The session cache is on Redis.")
        .save(&sandbox);
    Codex::new("new", json!({}))
        .user("Switch from Redis to SQLite, since one file is easier to back up.")
        .save(&sandbox);
    sandbox
}

fn decisions(sandbox: &Sandbox, question: &str) -> Vec<String> {
    let hits = sandbox.json(&format!("decide {question}"))["hits"].as_array().unwrap().clone();
    let all = hits.iter().flat_map(|hit| hit["decisions"].as_array().cloned().unwrap_or_default());
    all.map(|it: Value| format!("{} {}", it["id"].as_str().unwrap(), it["standing"].as_str().unwrap())).collect()
}

#[test]
fn the_current_decision_leads_and_the_old_one_is_marked_everywhere() {
    let sandbox = reversal();
    assert_eq!(decisions(&sandbox, "session cache on Redis"), ["turn:new/1 decided", "turn:old/1 reversed"]);
    let reply = Mcp::start(&sandbox).text("search", json!({ "query": "session cache", "in": "decisions" }));
    holds!(reply, "| reason: since one file is easier to back up | rejected: Redis", "confidence", "heuristic"; not "turn:new/1 user>");
    assert_eq!(sandbox.found("session cache"), ["new", "old"]);
    for command in ["search session cache", "load turn:old/1", "describe session:old", "invalidations"] {
        holds!(sandbox.acg(command), "replaced by turn:new/1");
    }
}

#[test]
fn as_of_knows_nothing_later() {
    let sandbox = reversal();
    assert_eq!(decisions(&sandbox, "Redis --as-of 2026-03-04"), ["turn:old/1 decided"]);
    holds!(sandbox.acg("search Redis --as-of 2026-03-04"); not "SQLite", "replaced");
    holds!(sandbox.acg("search Redis --until 2026-03-04"), "replaced by turn:new/1");
}

#[test]
fn without_evidence_both_stand() {
    let sandbox = Sandbox::new();
    Claude::new("first").user("Let's use Redis for the session cache.").save(&sandbox);
    for (id, project, words) in [
        ("unsaid", "shop", "Let's use Memcached for the session cache."),
        ("queue", "shop", "Let's use Postgres instead of Redis for the mail queue."),
        ("asked", "shop", "Should we use SQLite instead of Redis?"),
        ("bank", "bank", "Switch from Redis to SQLite."),
    ] {
        Claude::new(id).at(&format!("/work/{project}")).on("2026-04-01").user(words).save(&sandbox);
    }
    Claude::new("advice").on("2026-04-01").agent("I recommend SQLite instead of Redis for the cache.").save(&sandbox);
    assert_eq!(sandbox.json("invalidations")["total"], 0);
    holds!(
        sandbox.acg("decide session cache"),
        "turn:first/1 2026-03-04 user [decided",
        "turn:unsaid/1 2026-04-01 user [decided"
    );
}

#[test]
fn a_proposal_is_decided_once_the_user_takes_it_up() {
    let sandbox = Sandbox::new();
    let advice = "I recommend BLAKE3 hashes rather than SHA-256.";
    let (taken, refused) =
        (Claude::new("taken").agent(advice).save(&sandbox), Claude::new("refused").agent(advice).save(&sandbox));
    holds!(sandbox.acg("decide BLAKE3 --session taken"), "agent [proposed");
    taken.user("Yes, go ahead.").append(&sandbox);
    refused.user("Yes, but not yet.").append(&sandbox);
    holds!(sandbox.acg("decide BLAKE3 --session taken"), "[decided, approved in turn:taken/2");
    holds!(sandbox.acg("decide BLAKE3 --session refused"), "agent [proposed");
}

#[test]
fn answers_and_rejections_decide_and_reasoning_stands_in() {
    let sandbox = Sandbox::new();
    let answered = r#"User has answered your questions: "Which port for metrics?"="9090". You can now continue"#;
    let rejected =
        "The user doesn't want to proceed. To tell you how to proceed, the user said:\nDon't use tabs in YAML.";
    Claude::new("work")
        .tool("AskUserQuestion", json!({}), answered, false)
        .tool("Edit", json!({ "file_path": "/work/shop/a.yaml" }), rejected, true)
        .agent("The exporter is slow as each scrape opens a connection.")
        .save(&sandbox);
    assert_eq!(decisions(&sandbox, "metrics port"), ["turn:work/1 decided"]);
    assert_eq!(decisions(&sandbox, "tabs in YAML"), ["turn:work/2 decided"]);
    holds!(sandbox.acg("decide why is the exporter slow"), "turn:work/3 agent> The exporter is slow");
}

#[test]
fn marks_made_by_hand_last_and_can_be_undone() {
    let sandbox = reversal();
    Claude::new("later").on("2026-05-01").user("From now on nothing is kept between requests.").save(&sandbox);
    sandbox.acg("invalidate turn:new/1 --by turn:later/1 --reason stateless");
    sandbox.acg("sync --rebuild");
    assert_eq!(sandbox.found("session cache"), ["later", "new", "old"]);
    holds!(sandbox.acg("invalidations"), "why> stateless");
    holds!(sandbox.error("invalidate turn:later/1 --by turn:new/1"), "cycle");
    holds!(sandbox.error("invalidate turn:old/9"), "has no turn 9");

    ["new", "old"].iter().for_each(|id| drop(sandbox.acg(&format!("invalidate turn:{id}/1 --undo"))));
    sandbox.acg("sync --rebuild");
    assert_eq!(sandbox.json("invalidations")["total"], 0);
    holds!(sandbox.error("invalidate turn:old/1 --undo"), "no mark");
}

#[test]
fn a_mark_by_hand_lifts_a_detected_one_that_says_the_opposite() {
    let sandbox = reversal();
    sandbox.acg("invalidate turn:new/1 --by turn:old/1");
    assert_eq!(decisions(&sandbox, "Redis"), ["turn:old/1 decided", "turn:new/1 reversed"]);
}

#[test]
fn a_mark_shows_nothing_of_what_is_private_or_forgotten() {
    let sandbox = reversal();
    Claude::new("secret").at("/work/bank").user("The vault moves to Zurich.").save(&sandbox);
    sandbox.acg("invalidate turn:old/2 --by turn:secret/1 --reason Zurich");
    sandbox.settings("private: [bank]");
    holds!(sandbox.acg("invalidations") + &sandbox.acg("search session cache"); not "secret", "Zurich");
    sandbox.settings("");
    ["secret", "new"].iter().for_each(|id| drop(sandbox.acg(&format!("forget session:{id}"))));
    assert!(sandbox.files_holding("Zurich").is_empty() && sandbox.files_holding("easier to back").is_empty());
    assert_eq!(decisions(&sandbox, "Redis"), ["turn:old/1 decided"]);
}
