//! The makers' own programs, against a scripted model. `tests/real/run` installs them and runs these.

use serde_json::{Value, json};

use crate::holds;
use crate::support::real::{claude, codex, configure, gemini, installed, opencode, run};
use crate::support::scripted_model::ScriptedModel;
use crate::support::scripted_model::Step::{Collaborate, Overflow, Say, Script, Use};
use crate::support::{ACG, Claude, Sandbox};

const WRITER: &str = "11111111-2222-4333-8444-555555555555";

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn claude_code_and_codex_each_find_what_the_other_did() {
    let (shop, model) = (Sandbox::new().at("shop"), ScriptedModel::start());
    shop.git(&["init", "-q"]);
    configure(&shop, &model);
    claude(&shop, &model, &["mcp", "add", "-s", "user", "acg", "--", ACG, "mcp"]);
    codex(&shop, &["mcp", "add", "acg", "--", ACG, "mcp"]);

    model.on(
        "[one]",
        [
            Script(r#"text(await tools.exec_command({cmd: "echo 'error: clock skew'; exit 3"}))"#),
            Script(
                r#"text(await tools.apply_patch("*** Begin Patch\n*** Add File: clock.txt\n+frozen\n*** End Patch"))"#,
            ),
            Collaborate("spawn_agent", json!({ "task_name": "check", "message": "[child] check" })),
            Collaborate("wait_agent", json!({ "timeout_ms": 60_000 })),
            Say("The flaky sync test reads the wall clock twice, so it fails across midnight."),
        ],
    );
    model.on("[child]", [Say("No other test reads the clock.")]);
    let started = codex(&shop, &["exec", "-s", "danger-full-access", "--json", "[one] why is the sync test flaky?"]);
    let thread = serde_json::from_str::<Value>(started.lines().next().unwrap()).unwrap()["thread_id"]
        .as_str()
        .unwrap()
        .to_owned();

    model.on("[two]", [
        Use("mcp__acg__search", json!({ "query": "what did Codex find about the flaky sync test?" })),
        Use("Write", json!({ "file_path": shop.path("shop/retry.txt"), "content": "3\n" })),
        Use("Bash", json!({ "command": "echo 'fatal: no ledger' >&2; exit 4" })),
        Use("Agent", json!({ "description": "audit", "prompt": "[helper] audit", "subagent_type": "general-purpose", "run_in_background": false })),
        Say("The invoice export retries three times because the ledger locks rows at night."),
    ]);
    model.on("[helper]", [Say("The ledger has one writer.")]);
    claude(&shop, &model, &["-p", "[two] why does the invoice export retry?", "--session-id", WRITER]);
    holds!(model.shown("[two]"), "reads the wall clock twice", &format!("turn:{}", &thread[..18]), "(codex, shop");

    model.on(
        "[three]",
        [Script(r#"text(await tools.mcp__acg__search({query: "why does the invoice export retry?"}))"#), Say("Noted.")],
    );
    codex(&shop, &["exec", "-s", "workspace-write", "[three] what do we know about the invoice export?"]);
    holds!(model.shown("[three]"), "the ledger locks rows at night", "turn:11111111/", "(claude-code, shop");

    model.on("[four]", [Say("The fork's own answer.")]);
    claude(&shop, &model, &["-p", "[four] and now?", "--resume", WRITER, "--fork-session"]);

    assert_eq!(
        shop.conversation(&thread),
        [
            "user: [one] why is the sync test flaky?",
            "command echo 'error: clock skew'; exit 3 failed 3",
            "error: error: clock skew",
            "edit clock.txt ok",
            "report: No other test reads the clock.",
            "agent: The flaky sync test reads the wall clock twice, so it fails across midnight.",
        ]
    );
    assert_eq!(
        shop.conversation(WRITER),
        [
            "user: [two] why does the invoice export retry?",
            "edit retry.txt ok",
            "command echo 'fatal: no ledger' >&2; exit 4 failed 4",
            "error: fatal: no ledger",
            "report: The ledger has one writer.",
            "agent: The invoice export retries three times because the ledger locks rows at night.",
        ]
    );
    // Neither the gateway's replies nor the fork's copy came back as history, and no record was unknown.
    assert_eq!(shop.found("midnight"), [thread]);
    assert_eq!(shop.found("locks rows at night"), [WRITER]);
    holds!(shop.acg("sources"), "claude-code: 2 sessions and 1 subagent", "codex: 2 sessions and 1 subagent"; not "skipped");
}

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn the_inspector_finds_no_fault_in_either_era() {
    for era in ["legacy", "modern"] {
        let arguments = ["--cli", ACG, "mcp", "--protocol-era", era, "--method", "tools/list", "--strict"];
        let listed: Value =
            serde_json::from_str(&run(&Sandbox::new(), "node_modules/.bin/mcp-inspector", &arguments)).unwrap();
        assert_eq!(listed["tools"].as_array().unwrap().len(), 5);
    }
}

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn an_exclusive_server_is_off_in_the_real_clients_and_comes_back() {
    let (sandbox, model) = (Sandbox::new(), ScriptedModel::start());
    let program = installed("python/bin/mcp-server-time");
    claude(&sandbox, &model, &["mcp", "add", "-s", "user", "clock", "--", program.to_str().unwrap()]);
    codex(&sandbox, &["mcp", "add", "clock", "--", program.to_str().unwrap()]);
    sandbox.acg("servers proxy clock --exclusive");
    // Claude Code rewrites its whole file here, and has to keep what is parked in it.
    claude(&sandbox, &model, &["mcp", "add", "-s", "user", "acg", "--", ACG, "mcp"]);
    holds!(claude(&sandbox, &model, &["mcp", "list"]); not "clock");
    holds!(codex(&sandbox, &["mcp", "list"]), "disabled");
    model.on(
        "[time]",
        [Use("mcp__acg__call", json!({ "id": "tool:clock/get_current_time", "args": { "timezone": "Asia/Tokyo" } }))],
    );
    claude(&sandbox, &model, &["-p", "[time] in Tokyo?"]);
    holds!(model.shown("[time]"), "+09:00");
    sandbox.acg("servers direct clock");
    holds!(claude(&sandbox, &model, &["mcp", "list"]), "clock");
    holds!(codex(&sandbox, &["mcp", "list"]); not "disabled");
}

/// A home in which no client has run, with one earlier session of the shop.
fn new_machine() -> (Sandbox, ScriptedModel) {
    let (shop, model) = (Sandbox::new().at("shop"), ScriptedModel::start());
    let programs = [installed("bin"), std::path::Path::new(ACG).with_file_name("")].map(|it| it.display().to_string());
    let shop = shop.with("PATH", format!("{}:{}", programs.join(":"), std::env::var("PATH").unwrap()));
    shop.git(&["init", "-q"]);
    configure(&shop, &model);
    let earlier = Claude::new("earlier").at(shop.path("shop").to_str().unwrap());
    earlier.user("Why does the invoice export retry forever?").agent("The ledger locks rows at night.").save(&shop);
    (shop.with("ACG_HOOK_SECONDS", "60"), model)
}

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn after_init_each_client_calls_the_gateway_and_hears_its_hooks() {
    let (shop, model) = new_machine();
    holds!(shop.acg("init --yes --proactive"); not "Note:");
    let search = || json!({ "query": "ledger" });
    model.on("[claude]", [Use("mcp__acg__search", search())]);
    model.on("[codex]", [Script(r#"text(await tools.mcp__acg__search({query: "ledger"}))"#)]);
    model.on("[gemini]", [Use("mcp_acg_search", search())]);
    model.on("[opencode]", [Use("acg_search", search())]);
    let prompt = |marker: &str| format!("Why does the invoice export retry forever? {marker}");
    // Each is forgotten in its turn, so that the next hears of the first session alone.
    let check = |marker: &str, has_hooks: bool| {
        let shown = model.shown(marker);
        holds!(shown, "The ledger locks rows at night", "## Context gateway");
        if has_hooks {
            holds!(shown, "Latest work: session:earlier", "Related: turn:earlier/1");
        }
        for session in
            shop.json("sessions")["sessions"].as_array().unwrap().iter().filter(|it| it["native_id"] != "earlier")
        {
            shop.acg(&format!("forget {}", session["native_id"]));
        }
    };
    claude(&shop, &model, &["-p", &prompt("[claude]")]);
    check("[claude]", true);
    codex(&shop, &["exec", "-s", "workspace-write", &prompt("[codex]")]);
    check("[codex]", true);
    gemini(&shop, &model, &["-p", &prompt("[gemini]")]);
    check("[gemini]", true);
    opencode(&shop, &["run", &prompt("[opencode]")]);
    check("[opencode]", false);

    // The clients have rewritten some of those files by now.
    holds!(shop.acg("doctor"), "No problems");
    holds!(shop.acg("uninstall --yes"); not "Note:");
    holds!(claude(&shop, &model, &["mcp", "list"]) + &codex(&shop, &["mcp", "list"]); not ACG);
}

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn the_plugin_installs_in_claude_code_and_codex() {
    let ((shop, model), marketplace) = (new_machine(), concat!(env!("CARGO_MANIFEST_DIR"), "/ops"));
    claude(&shop, &model, &["plugin", "marketplace", "add", marketplace]);
    claude(&shop, &model, &["plugin", "install", "acg@acg"]);
    claude(&shop, &model, &["-p", "[plugin] hello"]);
    holds!(model.shown("[plugin]"), "mcp__plugin_acg_acg__search", "Latest work: session:earlier");
    codex(&shop, &["plugin", "marketplace", "add", marketplace]);
    codex(&shop, &["plugin", "add", "acg@acg"]);
    holds!(codex(&shop, &["mcp", "list"]), "acg");
}

/// The one top-level session of a harness in the shop, its lines, and those of its subagent.
fn only_session(shop: &Sandbox, harness: &str) -> (Value, Vec<String>, Vec<String>) {
    let listed = shop.json(&format!("sessions --harness {harness}"));
    assert_eq!((&listed["total"], &listed["project"]), (&json!(1), &json!("shop")), "{listed}");
    let id = listed["sessions"][0]["native_id"].as_str().unwrap();
    let digest = shop.json(&format!("describe session:{id}"));
    let child = shop.conversation(digest["subagents"][0].as_str().unwrap());
    holds!(shop.acg("sources"); not "skipped");
    (digest, shop.conversation(id), child)
}

const COMPACTED_STORY: [&str; 10] = [
    "user: [one] why does the export retry?",
    "edit retry.txt ok",
    "command echo 'fatal: no ledger'; exit 4 failed 4",
    "error: fatal: no ledger",
    "report: The ledger has one writer.",
    "agent: The export retries three times.",
    "user: [two] make it five",
    "edit retry.txt ok",
    "summary: Fine.",
    "agent: Fine.",
];

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn opencode_is_read_through_a_subagent_a_resume_a_compaction_and_a_fork() {
    let (shop, model) = new_machine();
    let file = shop.path("shop/retry.txt");
    model.on(
        "[one]",
        [
            Use("write", json!({ "filePath": file, "content": "3\n" })),
            Use("bash", json!({ "command": "echo 'fatal: no ledger'; exit 4", "description": "check" })),
            Use("task", json!({ "description": "audit", "prompt": "[child] audit", "subagent_type": "general" })),
            Say("The export retries three times."),
        ],
    );
    model.on("[child]", [Say("The ledger has one writer.")]);
    model.on("[two]", [Overflow("edit", json!({ "filePath": file, "oldString": "3", "newString": "5" }))]);
    opencode(&shop, &["run", "[one] why does the export retry?"]);
    shop.acg("sync");
    opencode(&shop, &["run", "-c", "[two] make it five"]);
    let (digest, lines, child) = only_session(&shop, "opencode");
    assert_eq!(lines, COMPACTED_STORY);
    assert_eq!(child, ["task: [child] audit", "agent: The ledger has one writer."]);
    holds!(digest["resume"], "opencode --session ses_");

    opencode(&shop, &["run", "-c", "--fork", "and the zebra?"]);
    let fork = shop.found("zebra").remove(0);
    assert_eq!(shop.conversation(&fork), ["user: and the zebra?", "agent: Fine."]);
    assert_eq!(
        shop.json(&format!("describe session:{fork}"))["session"]["forked_from"],
        digest["session"]["native_id"]
    );
}

#[test]
#[ignore = "needs the real programs: run tests/real/run"]
fn gemini_cli_is_read_through_a_subagent_a_resume_and_a_compaction() {
    let (shop, model) = new_machine();
    shop.acg("init --yes");
    let file = shop.path("shop/retry.txt");
    model.on(
        "[one]",
        [
            Use("write_file", json!({ "file_path": file, "content": "3\n" })),
            Use("run_shell_command", json!({ "command": "echo 'fatal: no ledger'; exit 4" })),
            Use("invoke_agent", json!({ "agent_name": "generalist", "prompt": "[child] audit" })),
            Say("The export retries three times."),
        ],
    );
    model.on("[child]", [Use("complete_task", json!({ "result": { "response": "The ledger has one writer." } }))]);
    let edit = json!({ "file_path": file, "old_string": "3", "new_string": "5", "instruction": "five" });
    model.on("[two]", [Overflow("replace", edit)]);
    gemini(&shop, &model, &["-p", "[one] why does the export retry?"]);
    gemini(&shop, &model, &["--resume", "latest", "-p", "[two] make it five"]);
    let (digest, lines, child) = only_session(&shop, "gemini-cli");
    assert_eq!(lines, COMPACTED_STORY);
    assert_eq!(child, ["task: [child] audit", "agent: The ledger has one writer."]);
    holds!(digest["resume"], "gemini --resume ");
}
