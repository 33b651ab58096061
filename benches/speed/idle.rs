//! Ten servers that have each searched with the model, once it has left memory.

use crate::generate::histories;
use crate::measure::resident;
use crate::support::Mcp;

pub fn run() {
    let (home, queries) = histories(20);
    home.backfill();
    let settings = std::fs::read_to_string(home.path(".context-gateway/settings.yaml")).unwrap_or_default();
    home.settings(&format!("{settings}\ntimeouts: {{model: 2}}"));
    let mut servers: Vec<_> = (0..10).map(|_| Mcp::start(&home)).collect();
    for (server, query) in servers.iter_mut().zip(&queries) {
        _ = server.search(query);
    }
    let memory = || servers.iter().map(|server| resident(server.process.id(), "\0")).sum::<f64>();
    let ticks = |server: &Mcp| {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.process.id())).unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>()
    };
    let busy = memory();
    let pause = || std::thread::sleep(std::time::Duration::from_secs(12));
    pause();
    let before: u64 = servers.iter().map(ticks).sum();
    pause();
    let used = servers.iter().map(ticks).sum::<u64>() - before;
    println!(
        "ten servers: {busy:.0} MiB of PSS after a search, and when idle {:.0} MiB and {used} ticks of CPU in 12 s",
        memory()
    );
}
