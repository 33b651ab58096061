//! A usual catalog, and a huge one.

use serde_json::{Value, json};

use crate::generate::words;
use crate::measure::median;
use crate::support::{Mcp, Sandbox};

pub fn run() {
    for cards in [270, 10_000] {
        let home = Sandbox::new();
        let mut random = fastrand::Rng::with_seed(1);
        let server = |n| (format!("server-{n}"), json!({ "command": "npx", "args": ["-y", format!("package-{n}")] }));
        home.write(".claude.json", json!({ "mcpServers": (0..70).map(server).collect::<Value>() }).to_string());
        for n in 70..cards {
            let name = words(&mut random, 2).replace(' ', "-");
            let description = words(&mut random, 20);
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
