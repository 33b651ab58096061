//! Times the built program from outside, on generated homes. `cargo bench` runs all; `cargo bench -- NAME` runs one.

#![allow(clippy::print_stdout)]

#[allow(dead_code, unused_imports)]
#[path = "../tests/acg/support/mod.rs"]
mod support;

use std::time::Instant;

use serde_json::json;
use support::{Mcp, Sandbox};

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let benchmarks: &[(&str, fn())] = &[("catalog", catalog)];
    benchmarks
        .iter()
        .filter(|(name, _)| wanted.as_ref().is_none_or(|wanted| wanted == name))
        .for_each(|(_, run)| run());
}

/// The median of `runs` runs, in milliseconds.
fn median<T>(runs: usize, mut run: impl FnMut() -> T) -> f64 {
    let mut time = || {
        let started = Instant::now();
        run();
        started.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (0..runs).map(|_| time()).collect();
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

/// Words from a vocabulary of 8,000, the nth of them about 1/n as common as the first, as in real prose.
fn words(random: &mut fastrand::Rng, count: usize) -> String {
    const SYLLABLES: [&str; 20] = [
        "ba", "ce", "di", "fo", "gu", "ha", "je", "ki", "lo", "mu", "na", "pe", "qi", "ro", "su", "ta", "ve", "wi",
        "xo", "zu",
    ];
    // The commonest words of real prose are never indexed.
    const DROPPED: f64 = 10.0;
    let word = |_| {
        let n = (DROPPED * (8000.0 / DROPPED).powf(random.f64())) as usize;
        [n % 20, n / 20 % 20, n / 400].map(|syllable| SYLLABLES[syllable]).concat()
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

fn catalog() {
    for cards in [270, 10_000] {
        let (home, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
        let server = |n| (format!("server-{n}"), json!({ "command": "npx", "args": ["-y", format!("package-{n}")] }));
        home.write(
            ".claude.json",
            json!({ "mcpServers": (0..70).map(server).collect::<serde_json::Value>() }).to_string(),
        );
        for n in 70..cards {
            let (name, description) = (words(&mut random, 2).replace(' ', "-"), words(&mut random, 20));
            let body: String =
                (0..4).map(|_| format!("## {}\n{}\n", words(&mut random, 2), words(&mut random, 80))).collect();
            home.skill(&format!(".claude/skills/{name}-{n}"), &description, &body);
        }
        println!("{cards} cards, in milliseconds");
        println!("  first sync        {:8.1}", median(1, || home.acg("sync")));
        println!("  sync, no change   {:8.1}", median(5, || home.acg("sync")));
        println!("  command search    {:8.1}", median(21, || home.acg(&format!("search {}", words(&mut random, 4)))));
        let mut server = Mcp::start(&home);
        println!("  MCP search        {:8.1}", median(201, || server.search(&words(&mut random, 4))));
        println!(
            "  MCP describe      {:8.1}",
            median(201, || server.text("describe", json!({ "id": "server:server-7" })))
        );
        println!("  MCP load a server {:8.1}", median(5, || server.text("load", json!({ "id": "server:server-7" }))));
        println!("  MCP map           {:8.1}", median(21, || server.text("map", json!({}))));
    }
}
