//! Standing queries, and their webhooks.

use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::holds;
use crate::support::http::{self, Response};
use crate::support::{Claude, Mcp, Sandbox, Served, eventually};

fn matches(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.json("subscriptions")["subscriptions"][0]["matches"].take();
    listed.as_array().unwrap().iter().map(|it| it["turn"]["text"].as_str().unwrap().into()).collect()
}

/// It fails so many times first. The bodies that it accepts are kept.
fn webhook(failures: usize) -> (String, Arc<Mutex<Vec<String>>>) {
    let (accepted, left) = (Arc::<Mutex<Vec<_>>>::default(), Mutex::new(0..failures));
    let kept = Arc::clone(&accepted);
    let url = http::serve(move |request| {
        let fails = left.lock().unwrap().next().is_some();
        kept.lock().unwrap().extend((!fails).then_some(request.body));
        Response::json(if fails { 503 } else { 200 }, json!({}))
    });
    (url, accepted)
}

#[test]
fn the_last_twenty_new_matches_are_kept_and_a_rebuild_adds_none() {
    let sandbox = Sandbox::new();
    let session = Claude::new("aaaa1111").user("An old zebra").save(&sandbox);
    sandbox.acg("subscribe zebra");
    sandbox.acg("sync --rebuild");
    assert_eq!(matches(&sandbox), [""; 0]);
    (0..25).fold(session, |session, n| session.agent(&format!("Zebra {n}")).agent("An okapi")).live().save(&sandbox);
    let expected: Vec<_> = (5..25).rev().map(|n| format!("Zebra {n}")).collect();
    assert_eq!(matches(&sandbox), expected);
    sandbox.acg("sync --rebuild");
    assert_eq!(matches(&sandbox), expected);
    sandbox.acg("unsubscribe 1");
    holds!(sandbox.acg("subscriptions"), "0 subscriptions");
}

#[test]
fn a_webhook_is_tried_again_by_another_process_and_gets_nothing_secret_or_private() {
    let (sandbox, (url, accepted)) = (Sandbox::new(), webhook(1));
    sandbox.settings("private: diary");
    sandbox.acg(&format!("subscribe zebra --webhook {url}/hook-path"));
    Claude::new("aaaa1111").user("Feed the zebra with DB_PASSWORD=zq7plumxk").live().save(&sandbox);
    Claude::new("bbbb2222").at("/work/diary").user("My zebra").live().save(&sandbox);
    eventually("it arrives", || (sandbox.acg("sync"), !accepted.lock().unwrap().is_empty()).1);
    sandbox.acg("sync --rebuild");
    let bodies = accepted.lock().unwrap();
    assert_eq!(bodies.len(), 1);
    holds!(bodies[0], "turn:aaaa1111/1", "DB_PASSWORD=[redacted]");
    holds!(sandbox.acg("subscriptions"), "0 unsent"; not "hook-path", "My zebra");
}

#[test]
fn only_the_user_adds_a_webhook() {
    let (sandbox, (url, _)) = (Sandbox::new(), webhook(0));
    let mut agent = Mcp::start(&sandbox);
    let mut subscribe = |args| agent.call("call", json!({ "id": "op:subscribe", "args": args }));
    holds!(subscribe(json!({ "query": "zebra", "webhook": url })), "subscribe --webhook");
    holds!(subscribe(json!({ "query": "zebra" })), "Subscription 1");
    holds!(sandbox.error("subscribe zebra --webhook file:///hook"), "http://");
}

#[test]
fn an_idle_server_tries_a_webhook_again() {
    let (sandbox, (url, accepted)) = (Sandbox::new(), webhook(1));
    sandbox.acg(&format!("subscribe zebra --webhook {url}"));
    let server = Served::start(&sandbox, "");
    Claude::new("aaaa1111").user("Feed the zebra").live().save(&sandbox);
    server.owners("POST /sync").send().unwrap();
    eventually("it arrives", || !accepted.lock().unwrap().is_empty());
}

#[test]
fn a_retry_that_was_put_off_before_the_clock_went_back_is_still_made() {
    let (sandbox, (url, accepted)) = (Sandbox::new(), webhook(1));
    sandbox.acg(&format!("subscribe zebra --webhook {url}"));
    Claude::new("aaaa1111").user("Feed the zebra").live().save(&sandbox);
    sandbox.acg("sync");
    let database = rusqlite::Connection::open(sandbox.path(".context-gateway/state/gateway.db")).unwrap();
    assert_eq!(database.execute("UPDATE matches SET due = due + 365 * 86400000", []), Ok(1));
    sandbox.acg("sync");
    assert_eq!(accepted.lock().unwrap().len(), 1);
}
