//! Search by meaning: fetching the model, keeping vectors current, and going on without them.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::holds;
use crate::support::http::{self, Response};
use crate::support::{Claude, MODEL, Mcp, Sandbox, eventually};

const WEIGHTS: &str = "onnx/model_quantized.onnx";
const PARAPHRASE: &str = "somebody got billed two times";

fn home() -> Sandbox {
    let sandbox = Sandbox::new();
    Claude::new("charges").user("A buyer was charged twice for one order.").save(&sandbox);
    Claude::new("photos").user("Product photographs load slowly on a phone.").save(&sandbox);
    sandbox
}

fn own_copy(sandbox: &Sandbox) {
    for name in [WEIGHTS, "tokenizer.json"] {
        sandbox.write(&format!("model/{name}"), fs::read(MODEL.join(name)).unwrap());
    }
    sandbox.settings("embedder: {model: ~/model}");
}

#[test]
fn a_paraphrase_is_found_after_a_backfill_unless_meaning_is_turned_off() {
    let sandbox = home();
    sandbox.skill(".claude/skills/forecast", "Tells whether it will rain tomorrow.", "");
    holds!(sandbox.acg(&format!("search {PARAPHRASE}")), "No strong match", "Note: By keyword only");
    holds!(sandbox.acg("models"), "not yet in use");

    holds!(sandbox.backfill(), "384 dimensions", "Turns: 2 of 2 embedded (100%)");
    assert_eq!(sandbox.found(PARAPHRASE)[0], "charges");
    assert_eq!(sandbox.json("search --in cards should I bring an umbrella")["cards"][0]["id"], "skill:forecast");
    assert!(sandbox.found(&format!("--no-semantic {PARAPHRASE}")).is_empty());
    sandbox.settings("semantic: false");
    assert!(sandbox.found(PARAPHRASE).is_empty());
}

#[test]
fn meaning_keeps_to_projects_filters_and_privacy() {
    let sandbox = home();
    Claude::new("secret").at("/work/bank").on("2026-05-01").user("A client was billed twice.").save(&sandbox);
    sandbox.backfill();
    assert_eq!(sandbox.found(&format!("--project shop {PARAPHRASE}"))[0], "charges");
    assert_eq!(sandbox.found(&format!("--since 2026-04-01 {PARAPHRASE}")), ["secret"]);
    sandbox.settings("private: [bank]");
    assert!(!sandbox.found(PARAPHRASE).contains(&"secret".into()));
}

#[test]
fn what_has_no_vector_yet_keeps_the_place_that_its_words_give_it() {
    let sandbox = home();
    sandbox.backfill();
    Claude::new("new").user("The refund of an order was charged to the wrong card.").save(&sandbox);
    sandbox.skill(".claude/skills/refunds", "Refund an order to a card.", "");
    let reply = sandbox.json("search refund charged order card");
    assert_eq!(
        (&reply["hits"][0]["session"]["native_id"], &reply["cards"][0]["id"]),
        (&json!("new"), &json!("skill:refunds"))
    );
    holds!(reply["notes"].to_string(), "1 turn can be found by keyword only", "Some cards can be");
    holds!(sandbox.acg("models"), "Turns: 2 of 3 embedded (66%)");
}

#[test]
fn a_server_embeds_new_turns_and_drops_the_model_when_idle() {
    let sandbox = home();
    sandbox.settings("timeouts: {model: 0.2}");
    sandbox.backfill();
    let mut server = Mcp::start(&sandbox);
    Claude::new("leak").user("The daemon's memory grows until the kernel kills it.").save(&sandbox);
    eventually("the new turn is embedded", || server.search("process eats RAM").contains("session:leak"));

    // Only a model that has left memory is read again, and so found to be gone.
    own_copy(&sandbox);
    sandbox.settings("embedder: {model: ~/model}\ntimeouts: {model: 0.01}");
    sandbox.acg("backfill");
    assert!(server.search(PARAPHRASE).contains("session:charges"));
    fs::remove_dir_all(sandbox.path("model")).unwrap();
    eventually("the model is dropped", || server.search(PARAPHRASE).contains("By keyword only"));
}

#[test]
fn vectors_outlive_a_rebuild_and_not_forgetting() {
    let sandbox = home();
    sandbox.backfill();
    sandbox.acg("sync --rebuild");
    assert_eq!(sandbox.json("models")["installed"]["turns"], json!({ "embedded": 2, "total": 2 }));
    assert_eq!(sandbox.found(PARAPHRASE)[0], "charges");

    let database = sandbox.path(".context-gateway/state/gateway.db");
    let sql = "SELECT vector FROM passage_vectors JOIN turns ON turns.id = turn WHERE text LIKE '%buyer%'";
    let vector: Vec<u8> = rusqlite::Connection::open(&database).unwrap().query_row(sql, [], |row| row.get(0)).unwrap();
    sandbox.acg("forget session:charges");
    assert!(memchr::memmem::find(&fs::read(&database).unwrap(), &vector).is_none());
}

#[test]
fn a_damaged_or_changed_model_is_named_and_keyword_search_goes_on() {
    let sandbox = home();
    own_copy(&sandbox);
    sandbox.acg("backfill");
    sandbox.append("model/tokenizer.json", "\n");
    holds!(sandbox.acg("search charged twice"), "session:charges", "have changed since its vectors were made");
    holds!(sandbox.acg("backfill"), "2 of 2");
    assert_eq!(sandbox.found(PARAPHRASE)[0], "charges");

    sandbox.write(&format!("model/{WEIGHTS}"), "not a model");
    holds!(sandbox.acg("search charged twice"), "session:charges", "model_quantized.onnx is damaged");
    holds!(sandbox.error("backfill"), "is damaged", "Search by keyword goes on");
    sandbox.settings("embedder: {model: ../elsewhere}");
    holds!(sandbox.error("backfill"), "neither OWNER/NAME");
}

#[test]
fn no_text_stops_the_tokenizer() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let odd =
        ["[SEP][CLS]", "\u{0}\u{fffd}\u{feff}", "e\u{301}\u{301}\u{200d}", "İßﬃ㍿", "👩‍👩‍👧", "***", "时区", "\u{10ffff}"];
    let mut texts: Vec<_> = odd.iter().flat_map(|text| [text.to_string(), text.repeat(300)]).collect();
    texts.extend((0..20).map(|_| (0..40).map(|_| random.char('\0'..'\u{3000}')).collect()));
    texts.push("x".repeat(5000));
    texts.iter().fold(Claude::new("odd"), |session, text| session.user(text)).save(&sandbox);
    holds!(sandbox.backfill().lines().find(|line| line.starts_with("Turns")).unwrap(), "(100%)");
    let mut server = Mcp::start(&sandbox);
    texts.iter().for_each(|text| assert!(!server.search(text).contains("By keyword only"), "{text:?}"));
}

#[test]
fn a_download_is_resumed_and_checked_and_its_failures_are_named() {
    const REFUSES: usize = 0;
    const BREAKS_OFF: usize = 1;
    const GARBLES: usize = 2;
    const WORKS: usize = 3;
    let (mood, ranges) = (Arc::new(AtomicUsize::new(REFUSES)), Arc::new(Mutex::new(Vec::new())));
    let (hub_mood, asked) = (Arc::clone(&mood), Arc::clone(&ranges));
    let weights = fs::read(MODEL.join(WEIGHTS)).unwrap();
    let checksum: String = Sha256::digest(&weights).iter().map(|byte| format!("{byte:02x}")).collect();
    let hub = http::serve(move |request| {
        let commit = format!("x-repo-commit: {}", "a".repeat(40));
        if request.target.ends_with("tokenizer.json") {
            return Response::new(200, &commit, fs::read(MODEL.join("tokenizer.json")).unwrap());
        }
        let range = request.header("range").unwrap_or("0");
        let start: usize = range.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        match (hub_mood.load(Ordering::SeqCst), &*request.target) {
            (REFUSES, _) => Response::new(403, &commit, ""),
            (_, target) if target != "/store" => {
                Response::new(302, &format!("{commit}\r\nx-linked-etag: \"{checksum}\"\r\nlocation: /store"), "")
            }
            (BREAKS_OFF, _) => Response::new(206, &commit, &weights[start..]).cut_short(1 << 20),
            (GARBLES, _) => Response::new(206, &commit, "garbled"),
            _ => {
                asked.lock().unwrap().push(start);
                Response::new(206, &commit, &weights[start..])
            }
        }
    });
    let offline = home().with("HF_ENDPOINT", &hub).with("HF_HUB_OFFLINE", "1");
    holds!(offline.error("backfill"), "could not be downloaded", "HF_HUB_OFFLINE is set");
    let sandbox = home().with("HF_ENDPOINT", &hub);
    for (next, message) in [(REFUSES, "403 Forbidden"), (GARBLES, "wrong checksum"), (BREAKS_OFF, "broke off after")] {
        mood.store(next, Ordering::SeqCst);
        holds!(sandbox.error("backfill"), message);
        assert_eq!(sandbox.found("charged")[0], "charges");
    }
    mood.store(WORKS, Ordering::SeqCst);
    holds!(sandbox.acg("backfill"), "~/.cache/huggingface/hub/models--Xenova--all-MiniLM-L6-v2/snapshots/aaaa");
    assert_eq!(*ranges.lock().unwrap(), [fs::metadata(MODEL.join(WEIGHTS)).unwrap().len() as usize - (1 << 20)]);
    holds!(Mcp::start(&home().with("HF_ENDPOINT", &hub)).error("call", json!({ "id": "op:backfill" })), "user's word");
}
