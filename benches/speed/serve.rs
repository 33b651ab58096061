//! What HTTP adds to a search, and many clients at once during syncs.

use std::time::Instant;

use serde_json::json;

use crate::generate::histories;
use crate::measure::{median, resident};
use crate::support::{Claude, Mcp, Served};

pub fn run() {
    const CLIENTS: usize = 32;
    const SECONDS: u64 = 60;
    let (home, queries) = histories(500);
    let server = Served::start(&home, "--watch");
    let mut stdio = Mcp::start(&home);
    let arguments = |n: usize| json!({ "query": queries[n % queries.len()], "project": "*" });
    let over_http = |n| {
        let request = server.owners("POST /v1/search").header("accept", "text/plain").json(&arguments(n));
        request.send().and_then(|response| response.error_for_status()?.text())
    };
    // Each query both ways in turn, so that both meet the same machine.
    let time = |n| (median(9, || stdio.text("search", arguments(n))), median(9, || over_http(n).unwrap()));
    let mut pairs: Vec<_> = (0..queries.len()).map(time).collect();
    pairs.sort_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)));
    let (direct, served) = pairs[pairs.len() / 2];
    println!("HTTP adds {:.2} ms to a search that takes {direct:.2} ms over stdio", served - direct);
    println!("a request that does nothing takes {:.2} ms", median(501, || server.owners("POST /sign-in").send()));
    drop(stdio);

    let started = Instant::now();
    let is_running = || started.elapsed().as_secs() < SECONDS;
    let outcomes: Vec<bool> = std::thread::scope(|scope| {
        let client = |first| (first..).take_while(|_| is_running()).map(|n| over_http(n).is_ok()).collect::<Vec<_>>();
        let clients: Vec<_> = (0..CLIENTS).map(|n| scope.spawn(move || client(n))).collect();
        let mut session = Claude::new("growing").user("Hello").save(&home);
        let mut memory = Vec::new();
        while is_running() {
            session = session.agent("One more").append(&home);
            home.acg("sync");
            std::thread::sleep(std::time::Duration::from_millis(200));
            if started.elapsed().as_secs() / 10 > memory.len() as u64 {
                memory.push(resident(server.process.id(), "\0").round());
            }
        }
        println!("MiB of PSS every 10 s: {memory:?}");
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    let errors = outcomes.iter().filter(|is_ok| !**is_ok).count();
    println!("{CLIENTS} clients for {SECONDS} s during syncs: {} searches, {errors} errors", outcomes.len());
}
