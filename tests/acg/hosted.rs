//! Hosted models: who is sent what, and what happens when they fail.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::holds;
use crate::support::http::{self, Response};
use crate::support::vendors::{Fault, KEY, Vendors};
use crate::support::{Claude, Mcp, Sandbox, eventually};

const ASKED: &str = "Make the ledger export retry with exponential backoff";

/// By their words the first fits `ledger export` best, and the vendors like the second.
fn home() -> (Sandbox, Vendors) {
    let (sandbox, vendors) = (Sandbox::new(), Vendors::start());
    let shop = sandbox.repository("shop", "https://example.com/acme/shop");
    Claude::new("aaaa1111")
        .at(&shop)
        .user(ASKED)
        .agent("We decided to use one ledger export because it is fast.")
        .save(&sandbox);
    Claude::new("bbbb2222")
        .at(&shop)
        .user("We decided to use a zebra for the ledger because it is calm.")
        .save(&sandbox);
    sandbox.skill(".claude/skills/paint", "Paints a zebra", "Stripes.");
    (vendors.around(&sandbox.at("shop")).with("ACG_HOOK_SECONDS", "60"), vendors)
}

fn pinned(sandbox: &Sandbox) -> Sandbox {
    sandbox.with("GATEWAY_EMBED_ENGINE", "voyage").with("GATEWAY_RERANKER", "jev").with("GATEWAY_JUDGE", "Jev")
}

fn hook(sandbox: &Sandbox, occasion: &str, prompt: &str) -> String {
    let payload = json!({ "session_id": format!("new{}", fastrand::u32(..)), "prompt": prompt });
    String::from_utf8(sandbox.fed(&format!("hook {occasion}"), &payload.to_string()).stdout).unwrap()
}

fn use_everything(sandbox: &Sandbox, words: &str) {
    sandbox.acg("sync");
    for command in ["search", "search --in cards", "decide"] {
        sandbox.acg(&format!("{command} 'ledger zebra {words}'"));
    }
    Mcp::start(sandbox).search(&format!("ledger {words}"));
    for occasion in ["session-start", "prompt", "edit", "session-end"] {
        hook(sandbox, occasion, &format!("{ASKED} again. {words}"));
    }
}

#[test]
fn keys_that_are_merely_in_the_environment_send_nothing() {
    let (sandbox, vendors) = home();
    let sandbox = sandbox.with("ACG_PROXY_URL", &vendors.url).with("ACG_PROXY_KEY", KEY);
    sandbox.without_clients().acg("init --yes");
    sandbox.backfill();
    use_everything(&sandbox, "");
    holds!(sandbox.error("search ledger --rerank voyage"), "has not been chosen");
    holds!(
        Mcp::start(&sandbox)
            .error("call", json!({ "id": "op:set_key", "args": { "vendor": "voyage", "secret": KEY } })),
        "Only the user"
    );
    assert_eq!(vendors.count(), 0);
}

#[test]
fn nothing_secret_or_private_arrives_wherever_a_window_ends() {
    let (sandbox, vendors) = home();
    let sandbox = pinned(&sandbox);
    sandbox.settings("private: diary");
    let secrets = "DB_PASSWORD=zq7plumxk zq7plumxk@plumxk.example 203.0.113.77";
    // No space is near, so the windows are cut through them.
    let straddling = |n| format!("ledger {}", format!("{},zq7plumxk@plumxk.example,", "x".repeat(n)).repeat(60));
    (5..25).fold(Claude::new("cccc3333").user(secrets), |session, n| session.agent(&straddling(n))).save(&sandbox);
    let diary = sandbox.repository("diary", "https://example.com/acme/diary");
    Claude::new("dddd4444").at(&diary).user("My plumxk ledger").save(&sandbox);
    sandbox.skill("diary/.claude/skills/plumxk", "Keeps my plumxk ledger", "");
    sandbox.write("diary/notes/plumxk.md", "My plumxk ledger");
    sandbox.at("diary").acg("sync --root notes");
    holds!(sandbox.acg("backfill"), "voyage-4 at 127.0.0.1, 1024 dimensions", "(100%)");
    sandbox.acg("search -a ledger");
    sandbox.acg("search --in cards ledger");
    use_everything(&sandbox, &format!("{secrets} {}", straddling(9)));
    holds!(vendors.take().1, ASKED, "Paints a zebra", "DB_PASSWORD=[redacted]"; not "zq7", "umxk", ".example", "203.0");

    use_everything(&sandbox.at("diary"), "");
    holds!(sandbox.at("diary").acg("search ledger"), "dddd4444");
    sandbox.acg("search ledger once more --local");
    sandbox.with("CLAUDE_CODE_SESSION_ID", "dddd4444").acg("search ledger having moved");
    assert_eq!(vendors.count(), 0);
    sandbox.with("GATEWAY_SCRUB", "secrets").acg(&format!("search {secrets}"));
    holds!(vendors.take().1, "203.0.113.77", "DB_PASSWORD=[redacted]");
}

#[test]
fn each_embedder_has_its_own_vectors_and_a_question_is_paid_for_once() {
    let (sandbox, vendors) = home();
    for (engine, path) in [("voyage-code", "/v1/embeddings"), ("voyage-context-4", "/v1/contextualizedembeddings")] {
        let sandbox = sandbox.with("GATEWAY_EMBED_ENGINE", engine);
        holds!(sandbox.acg("search striped horse"), "Local result, until `acg backfill`"; not "bbbb2222");
        holds!(sandbox.acg("backfill --dry-run"), "tokens of history and cards", "estimated cost of $0.00");
        assert_eq!(vendors.count(), 0);
        holds!(String::from_utf8_lossy(&sandbox.output("backfill").stderr), "estimated cost");
        vendors.take();
        assert_eq!(
            [sandbox.found("striped horse")[0].clone(), sandbox.found("striped horse")[0].clone()],
            ["bbbb2222"; 2]
        );
        holds!(sandbox.acg("search --in cards striped horse"), "skill:paint");
        assert_eq!(vendors.take().0, [path]);
    }
    holds!(sandbox.with("GATEWAY_EMBED_ENGINE", "voyag").error("backfill"), "no embedder", "voyage-code");
}

#[test]
fn a_stored_key_turns_jev_on_and_voyages_reranker_only_on_request() {
    let (sandbox, vendors) = home();
    sandbox.write(".context-gateway/.env", "\u{feff}# Mine\r\nOTHER=1");
    let first = |flags: &str| (sandbox.found(&format!("ledger export {flags}")).remove(0), vendors.take().0);
    assert!(sandbox.fed("models key voyage", &format!("{KEY}\r\n")).status.success());
    assert_eq!(first(""), ("aaaa1111".into(), vec![]));
    assert_eq!(first("--rerank voyage"), ("bbbb2222".into(), vec!["/v1/rerank".into()]));
    sandbox.without_clients().acg("init --yes --use-key typesafe");
    vendors.take();
    assert_eq!(first(""), ("bbbb2222".into(), vec!["/v1/systemone".into()]));
    assert_eq!(first("--rerank none"), ("aaaa1111".into(), vec![]));
    holds!(sandbox.acg("models"), "Reranker: jev-latest at 127.0.0.1", "voyage-large 0.12"; not KEY);

    sandbox.write("shop/questions.jsonl", json!({ "query": "ledger export", "sessions": ["bbbb2222"] }).to_string());
    holds!(sandbox.acg("eval questions.jsonl"), "keyword+jev cost $0.0001", "keyword+voyage cost");
    sandbox.acg("models remove-key jev");
    vendors.take();
    assert_eq!(first(""), ("aaaa1111".into(), vec![]));
    sandbox.append(".context-gateway/.env", "GATEWAY_EMBED_ENGINE: local\n");
    holds!(sandbox.acg("search ledger"), "Local result, since line 4 of");
    holds!(sandbox.read(".context-gateway/.env"), "# Mine\nOTHER=1\nVOYAGE_API_KEY="; not "TYPESAFE");
    assert_eq!(sandbox.path(".context-gateway/.env").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_judge_drops_what_is_beside_the_point_by_a_fractional_score() {
    let (sandbox, vendors) = home();
    let judged = sandbox.with("GATEWAY_JUDGE", "jev");
    holds!(sandbox.acg("decide ledger"), "heuristic", "]> We decided to use one ledger");
    holds!(judged.acg("decide ledger"), "judged by jev", "[decided, confidence 0.9]> We decided to use a zebra"; not "]> We decided to use one");
    let prompt = format!("Please {ASKED}");
    holds!(hook(&sandbox, "prompt", &prompt), "Related: turn:aaaa1111/1");
    assert_eq!(hook(&judged, "prompt", &prompt), "");
    vendors.fail([Fault::Spoil(|reply| reply["answers"]["use_0"]["score"] = json!(1.4))]);
    holds!(hook(&judged, "prompt", &prompt), "Related: turn:aaaa1111/1");
}

#[test]
fn a_failing_vendor_gives_the_local_result_and_says_so() {
    let (sandbox, vendors) = home();
    let sandbox = sandbox.with("GATEWAY_EMBED_ENGINE", "voyage");
    sandbox.acg("backfill");
    let busy = || Fault::Status(503, "retry-after: 0");
    let cases = [
        (vec![Fault::Status(429, "retry-after: 3600")], "it answered 429 (as planned)"),
        (vec![Fault::Status(429, "retry-after: Fri, 01 Jan 2100 00:00:00 GMT")], "it answered 429"),
        (vec![Fault::Status(400, "x: y")], "it answered 400"),
        (vec![busy(), busy(), busy(), busy(), busy()], "it answered 503"),
        (vec![Fault::Spoil(|reply| reply["data"][0]["embedding"] = json!([1, 2]))], "2 dimensions, and not 1024"),
        (vec![Fault::Spoil(|reply| reply["data"][0]["index"] = json!(7))], "not one for each text"),
        (vec![Fault::Hang], "did not answer in time"),
    ];
    for (faults, cause) in cases {
        sandbox.settings(&format!("timeouts: {{vendor: {}}}", if matches!(faults[0], Fault::Hang) { 2 } else { 60 }));
        let (tries, _) = (faults.len(), (vendors.take(), vendors.fail(faults)));
        holds!(sandbox.acg("search ledger export"), "aaaa1111", "Local result, since voyage-4 failed", cause);
        assert_eq!(vendors.count(), tries, "{cause}");
    }
    sandbox.settings("timeouts: {vendor: 60}");
    holds!(sandbox.with("VOYAGE_API_KEY", "mistyped").acg("search ledger"), "aaaa1111", "401"; not "mistyped");
    vendors.fail([Fault::Status(429, "retry-after-ms: 10"), Fault::Status(529, "x: y")]);
    holds!(sandbox.acg("search striped horse"), "bbbb2222"; not "Local result");

    let sandbox = sandbox.with("GATEWAY_RERANKER", "jev").with("GATEWAY_JUDGE", "jev");
    vendors.fail([Fault::None, Fault::Spoil(|reply| reply["answers"] = json!({})), Fault::Status(401, "x: y")]);
    holds!(sandbox.acg("decide striped horse ledger"), "a score is missing", "401", "heuristic");
    vendors.take();
    holds!(sandbox.with("TYPESAFE_API_KEY", "").acg("search striped horse"), "there is no TYPESAFE_API_KEY");
    assert_eq!(vendors.count(), 0);
}

#[test]
fn an_interrupted_backfill_pays_for_nothing_twice_and_a_server_embeds_what_is_new() {
    let (sandbox, vendors) = home();
    let sandbox = sandbox.with("GATEWAY_EMBED_ENGINE", "voyage-large");
    let session = (0..300)
        .fold(Claude::new("cccc3333"), |it, n| it.agent(&format!("<{n}> {}", "and so on ".repeat(80))))
        .save(&sandbox);
    vendors.fail((0..6).map(|_| Fault::None).chain([Fault::Hang]));
    let mut killed =
        sandbox.command(crate::support::ACG).arg("backfill").stderr(std::process::Stdio::null()).spawn().unwrap();
    eventually("it hangs", || vendors.count() == 7);
    let _ = (killed.kill(), killed.wait());
    vendors.fail([Fault::None, Fault::Status(401, "x: y")]);
    holds!(sandbox.error("backfill"), "401", "run this again");
    holds!(sandbox.acg("backfill"), "303 of 303 embedded");
    let billed = json!(vendors.billed()).to_string();
    assert!((0..300).all(|n| billed.matches(&format!("<{n}>")).count() == 1));

    let _server = Mcp::start(&sandbox);
    session.agent("A newcomer").append(&sandbox);
    eventually("it is sent", || json!(vendors.billed()).to_string().contains("A newcomer"));
}

#[test]
fn telemetry_is_off_until_it_has_an_address_and_holds_only_counts() {
    let (sandbox, received) = (home().0, Arc::<Mutex<Vec<String>>>::default());
    let kept = Arc::clone(&received);
    let url = http::serve(move |request| (kept.lock().unwrap().push(request.body), Response::json(200, json!({}))).1);
    holds!(sandbox.acg("telemetry show"), "is off");
    holds!(sandbox.error("telemetry on"), "no default address");
    for line in [&*format!("telemetry on {url}"), "telemetry off", "sync"] {
        sandbox.acg(line);
    }
    assert!(received.lock().unwrap().is_empty());
    for line in [&*format!("telemetry on {url}"), "sync", "sync"] {
        sandbox.acg(line);
    }
    let shown = sandbox.json("telemetry show")["counts"].to_string();
    assert_eq!(*received.lock().unwrap(), [&*shown]);
    holds!(shown, r#""claude-code":2"#; not "shop", "aaaa", "paint", "/");
}

#[test]
fn a_broken_env_file_does_not_stop_the_local_model_from_embedding() {
    let (sandbox, _) = home();
    sandbox.backfill();
    let file = sandbox.write(".context-gateway/.env", "NOTE=it's mine");
    Claude::new("cccc3333").user("A newcomer").save(&sandbox);
    let _server = Mcp::start(&sandbox);
    let db = rusqlite::Connection::open(file.with_file_name("state/gateway.db")).unwrap();
    let embedded = || db.query_row("SELECT count(DISTINCT turn) FROM passage_vectors", [], |row| row.get::<_, u32>(0));
    eventually("it is embedded", || embedded() == Ok(4));
}
