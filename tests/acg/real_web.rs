//! `acg serve`, in a real browser and under the official conformance suite.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{ACG, Claude, Codex, Sandbox, Served, files_below, real};

const MARKUP: &str = "okapi <img src=x onerror=alert(1)> <script>alert(2)</script> [a](javascript:alert(3)) \
    ![b](http://127.0.0.1:1/b.png) </div><iframe srcdoc=x><style>*{display:none}</style>";

fn a_weeks_work() -> Sandbox {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111")
        .user("The nightly export fails about once a week. Find out why.")
        .tool("Bash", json!({ "command": "cargo test export" }), "Exit code 101\nerror: database is locked", true)
        .agent("The export has to retry because the ledger holds a write lock while it closes the day. One fixed wait of 100 ms is not enough on Mondays.")
        .user("Let's use exponential backoff for the export retry instead of a longer wait, because the lock usually clears at once.")
        .edit("src/export.rs")
        .agent("The export now makes five attempts:\n\n```rust\nsleep(backoff(attempt));\n```")
        .save(&sandbox);
    Codex::new("bbbb2222", json!({ "cwd": "/work/shop" }))
        .user("Does a second export attempt write rows twice?")
        .agent("No. Each export runs in one transaction keyed by `batch_id`, so a retry replaces the rows of the attempt before it.")
        .save(&sandbox);
    Claude::new("cccc3333")
        .at("/work/billing")
        .on("2026-02-17")
        .user("Page me only when the invoice export has given up")
        .agent("The alert now fires after the last retry of the export, and names the `batch_id` that failed.")
        .save(&sandbox);
    Claude::new("eeee5555")
        .user(&format!("We decided to use {MARKUP} because it is fast."))
        .tool("Bash", json!({ "command": MARKUP }), "", false)
        .agent(&format!("# {MARKUP}\n\n{MARKUP}\n\n<div onclick=alert(4)>\n{MARKUP}\n</div>"))
        .save(&sandbox);
    sandbox.skill(".claude/skills/release", "Cuts a release", "Tag it.");
    sandbox.skill(".claude/skills/okapi", &format!("'{MARKUP}'"), MARKUP);
    sandbox.acg("link aaaa1111 bbbb2222");
    sandbox
}

/// With `ACG_SCREENSHOT=$PWD/docs/page.png`, it also takes the README's picture.
#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn chromium_uses_each_view_and_runs_no_markup() {
    let sandbox = a_weeks_work().with("ACG_REAL_PROGRAMS", real::installed(""));
    let mut command = sandbox.without_clients().command(ACG);
    let mut server =
        command.args(["serve", "--port", "0", "--open"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(server.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let mut browser = sandbox.command("node");
    browser.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real/browser.mjs")).args(line.rsplit(' ').next());
    let output = browser.args(std::env::var_os("ACG_SCREENSHOT")).output().unwrap();
    let _ = (server.kill(), server.wait());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// All the others call a tool, or read a resource or a prompt, that only the suite's own server has.
const IN_BOTH_ERAS: &str = "tools-list resources-list prompts-list completion-complete server-sse-multiple-streams \
    dns-rebinding-protection";
const ERAS: [(&str, &str); 2] = [
    ("2025-11-25", "server-initialize server-session-lifecycle ping logging-set-level server-sse-polling"),
    (
        "2026-07-28",
        "server-stateless caching http-header-validation sep-2164-resource-not-found input-required-result-validate-input \
         input-required-result-unsupported-methods sep-2640-skills-enumeration sep-2640-skills-manifest",
    ),
];

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn the_conformance_suite_passes_wherever_it_needs_no_fixture() {
    let sandbox = a_weeks_work();
    // The suite cannot send a token.
    let server = Served::start(&sandbox, "--no-token");
    let scenarios = |(era, own): (&'static str, &'static str)| {
        IN_BOTH_ERAS.split_whitespace().chain(own.split_whitespace()).map(move |scenario| (era, scenario))
    };
    for (era, scenario) in ERAS.into_iter().flat_map(scenarios) {
        let (url, results) = (format!("{}/mcp", server.url), format!("{era}-{scenario}"));
        let mut suite = sandbox.command(real::installed("node_modules/.bin/conformance"));
        suite.args(["server", "--url", &url, "--scenario", scenario, "--spec-version", era, "--force", "-o", &results]);
        let output = suite.output().unwrap();
        assert!(sandbox.path(&results).exists(), "{output:?}");
        let checks = std::fs::read(&files_below(&sandbox.path(&results))[0]).unwrap();
        let checks: Vec<Value> = serde_json::from_slice(&checks).unwrap();
        let needs_fixture =
            |check: &&Value| check["errorMessage"].to_string().contains("does not list the diagnostic tool");
        let failed: Vec<_> =
            checks.iter().filter(|check| check["status"] == "FAILURE" && !needs_fixture(check)).collect();
        assert!(failed.is_empty() && checks.iter().any(|check| check["status"] == "SUCCESS"), "{results}: {checks:#?}");
    }
}
