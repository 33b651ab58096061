//! `acg key-proxy`: an operator's keys, shared within allowances.

use serde_json::{Value, json};

use crate::holds;
use crate::support::vendors::{Fault, KEY, Vendors};
use crate::support::{Claude, Sandbox, Served, eventually};

fn operator(settings: &str) -> (Sandbox, Vendors, Served, String) {
    let vendors = Vendors::start();
    let sandbox = vendors.around(&Sandbox::new());
    sandbox.settings(settings);
    let key = sandbox.json("key-proxy user-add guest")["key"].as_str().unwrap().into();
    let proxy = Served::running(&sandbox, "key-proxy serve");
    (sandbox, vendors, proxy, key)
}

/// 0 if there is no answer.
fn embed(proxy: &Served, key: &str, model: &str, text: &str) -> u16 {
    let body = json!({ "model": model, "input": [text], "input_type": "query", "ops@example.com": { "password": "zq7plumxk" } });
    proxy.request("POST /voyage/embeddings").bearer_auth(key).json(&body).send().map_or(0, |it| it.status().as_u16())
}

fn usage(sandbox: &Sandbox) -> Value {
    sandbox.json("key-proxy users")["users"][0].take()
}

#[test]
fn a_call_needs_a_live_key_a_priced_model_and_its_rate_and_is_scrubbed_again() {
    let (sandbox, vendors, proxy, key) = operator("key_proxy: {rate: 4}\nhosted: {prices: {voyage-5: 1}}");
    assert_eq!([embed(&proxy, KEY, "voyage-4", "a"), embed(&proxy, &key, "voyage-9", "a")], [401, 400]);
    assert_eq!(vendors.count(), 0);
    assert_eq!(embed(&proxy, &key, "voyage-5", "an okapi of ops@example.com, TOKEN=zq7plumxk"), 200);
    let sent = vendors.take().1;
    holds!(sent, "an okapi of [redacted]"; not "plumxk", "example.com");
    vendors.fail([Fault::Status(500, "x: y")]);
    assert_eq!(embed(&proxy, &key, "voyage-4", "a"), 500);
    let usage = usage(&sandbox);
    assert_eq!(
        [&usage["calls"], &usage["tokens"], &usage["allowance"]],
        [&json!(1), &json!(sent.len() / 2), &json!(0.6)]
    );
    eventually("the rate is passed", || embed(&proxy, &key, "voyage-4", "a") == 429);
    sandbox.acg("key-proxy key-revoke guest");
    assert_eq!(embed(&proxy, &key, "voyage-4", "a"), 401);
    assert!(sandbox.files_holding(&key).is_empty() && sandbox.files_holding("okapi").is_empty());
}

#[test]
fn fifty_calls_at_once_overspend_by_at_most_one() {
    const CALL: f64 = 300_000.0 * 0.06 / 1e6;
    let (sandbox, vendors, proxy, key) = operator("key_proxy: {plans: {free: 0.1}}");
    vendors.fail((0..50).map(|_| Fault::Spoil(|reply| reply["usage"]["total_tokens"] = json!(300_000))));
    let statuses: Vec<_> = std::thread::scope(|scope| {
        let calls: Vec<_> = (0..50).map(|_| scope.spawn(|| embed(&proxy, &key, "voyage-4", "a"))).collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert_eq!([200, 402].map(|status| statuses.iter().filter(|it| **it == status).count()), [6, 44]);
    assert!((0.1..0.1 + CALL).contains(&usage(&sandbox)["dollars"].as_f64().unwrap()));
}

#[test]
fn usage_survives_a_kill_with_the_call_that_was_under_way() {
    let (sandbox, vendors, proxy, key) = operator("");
    vendors.fail([Fault::None, Fault::Hang]);
    assert_eq!(embed(&proxy, &key, "voyage-4", "a"), 200);
    let before = usage(&sandbox)["tokens"].as_u64();
    std::thread::scope(|scope| {
        scope.spawn(|| embed(&proxy, &key, "voyage-4", "a"));
        eventually("it is under way", || vendors.count() == 2);
        sandbox.command("sh").args(["-c", &format!("kill -9 {}", proxy.process.id())]).status().unwrap();
    });
    assert!(usage(&sandbox)["calls"] == 2 && usage(&sandbox)["tokens"].as_u64() > before);
}

#[test]
fn a_client_goes_through_it_except_where_it_has_its_own_key() {
    let (operator, vendors, proxy, key) = operator("");
    let client = vendors.around(&Sandbox::new()).with("ACG_PROXY_URL", &proxy.url);
    Claude::new("aaaa1111").user("Draw a zebra").save(&client);
    Claude::new("bbbb2222").user("Draw a horse").save(&client);
    client.fed("models key proxy", &key);
    client.fed("models key typesafe", KEY);
    client.acg("backfill");
    assert_eq!(client.found("striped horse")[0], "aaaa1111");
    let (direct, proxied): (Vec<_>, Vec<_>) = vendors.take().0.into_iter().partition(|path| path == "/v1/systemone");
    assert_eq!((direct.len(), json!(proxied.len())), (1, usage(&operator)["calls"].take()));
}
