//! What is read from Claude Code's transcripts.

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Sandbox};

const REJECTED: &str =
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n";

#[test]
fn the_users_words_are_kept_wherever_they_sit() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111")
        .user("<system_instruction>\nYou are in a wrapper.\n</system_instruction>\n<button> is too small")
        .record(json!({ "type": "attachment", "attachment": { "type": "queued_command", "prompt": "also the footer" } }))
        .user("<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>the cart</command-args>")
        .tool("AskUserQuestion", json!({}), "User has answered your questions: \"Which size?\"=\"Large\". You can now continue.", false)
        .tool("Edit", json!({ "file_path": "/work/shop/a.css" }), &format!("{REJECTED}use rem, not px"), true)
        .user("<bash-input>make</bash-input>")
        .save(&sandbox);
    assert_eq!(
        sandbox.conversation("aaaa1111"),
        [
            "user: <button> is too small",
            "user: also the footer",
            "user: /review the cart",
            "user: \"Which size?\"=\"Large\"",
            "edit a.css denied",
            "user: use rem, not px",
            "user: ! make",
        ]
    );
}

#[test]
fn injected_text_and_copies_are_left_out() {
    let sandbox = Sandbox::new();
    let noise = json!({ "role": "user", "content": "noise" });
    Claude::new("aaaa1111")
        .record(json!({ "type": "queue-operation", "content": "noise" }))
        .user("the real request<system-reminder>noise</system-reminder>")
        .record(json!({ "type": "user", "isMeta": true, "message": noise }))
        .user("Base directory for this skill: /skills/x\n\nnoise")
        .user("<command-name>/clear</command-name>\n<command-args></command-args>")
        .user("<local-command-stdout>noise</local-command-stdout>")
        .user("[Request interrupted by user]")
        .record(json!({ "type": "attachment", "attachment": { "type": "hook_additional_context", "content": ["noise"] } }))
        .record(json!({ "type": "api-request-blob", "message": noise }))
        .record(json!({ "type": "progress", "data": { "message": noise } }))
        .record(json!({ "type": "assistant", "message": { "model": "<synthetic>", "content": [{ "type": "text", "text": "noise" }] } }))
        .tool("Read", json!({ "file_path": "/x" }), "error: noise", false)
        .save(&sandbox);
    assert_eq!(sandbox.conversation("aaaa1111"), ["user: the real request"]);
    holds!(sandbox.acg("sources"); not "skipped");
}

#[test]
fn plans_reports_and_summaries_are_kept_under_their_own_roles() {
    let sandbox = Sandbox::new();
    let summary = "This session is being continued from a previous conversation.\nWe chose queues.\nPlease continue the conversation from where we left off.";
    Claude::new("aaaa1111")
        .user("Implement the following plan:\n\n# Queue it\n\nIf you need specific details from before exiting plan mode, read on.")
        .tool("ExitPlanMode", json!({ "plan": "# Retry it" }), "User has approved your plan. # Retry it", false)
        .tool("Agent", json!({}), "Two callers.\nagentId: a1 (for resuming)", false)
        .tool("Agent", json!({}), "Async agent launched successfully.", false)
        .user("<task-notification>\n<status>completed</status>\n<result>No leaks.</result>\n</task-notification>")
        .record(json!({ "type": "user", "isCompactSummary": true, "message": { "content": summary } }))
        .record(json!({ "type": "custom-title", "customTitle": "zebra crossing" }))
        .save(&sandbox);
    let expected = [
        "plan: # Queue it",
        "plan: # Retry it",
        "report: Two callers.",
        "report: No leaks.",
        "summary: We chose queues.",
    ];
    assert_eq!(sandbox.conversation("aaaa1111"), expected);
    holds!(sandbox.acg("sessions"), "zebra crossing");
    assert_eq!(sandbox.found("zebra"), ["aaaa1111"]);
}

#[test]
fn edits_and_commands_have_outcomes_and_only_error_lines_are_kept() {
    let sandbox = Sandbox::new();
    let failed = "<task-notification><task-id>b1</task-id><status>failed</status><summary>failed with exit code 7</summary></task-notification>";
    Claude::new("aaaa1111")
        .user("go")
        .tool("Write", json!({ "file_path": "/work/shop/src/cart.rs" }), "done", false)
        .tool(
            "Edit",
            json!({ "file_path": "/work/shop/src/tax.rs" }),
            "<tool_use_error>not found</tool_use_error>",
            true,
        )
        .tool(
            "Bash",
            json!({ "command": "make serve" }),
            "Command running in background with ID: b1. Output is in a file",
            false,
        )
        .tool(
            "Bash",
            json!({ "command": "cargo test" }),
            "Exit code 101\ncompiling\n\x1b[31merror\x1b[0m: no tax\nbye",
            true,
        )
        .tool("Bash", json!({ "command": "go test | tail" }), "ok a\n--- FAIL: TestCart\n", false)
        .call("never", "Bash", json!({ "command": "sleep 9" }))
        .user(failed)
        .save(&sandbox);
    assert_eq!(
        sandbox.conversation("aaaa1111"),
        [
            "user: go",
            "edit src/cart.rs ok",
            "edit src/tax.rs failed",
            "command make serve failed 7",
            "command cargo test failed 101",
            "error: error: no tax",
            "command go test | tail ok",
            "error: --- FAIL: TestCart",
            "command sleep 9 unknown",
        ]
    );
    holds!(sandbox.acg("actions --file src"), "src/cart.rs"; not "tax.rs", "cargo");
    holds!(sandbox.acg("actions --file art.rs"), "No strong match");
    holds!(sandbox.acg("actions --outcome failed"), "tax.rs", "cargo test [exit 101]"; not "cart.rs");
    holds!(sandbox.acg("search --in actions test cargo"), "cargo test"; not "go test |");
}

#[test]
fn the_gateways_own_replies_are_never_recalled() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111")
        .user("go")
        .tool("Bash", json!({ "command": "make" }), "Exit code 1\nerror: walrus", true)
        .save(&sandbox);
    let reply = sandbox.acg("load session:aaaa1111");
    Claude::new("bbbb2222")
        .user("look it up")
        .tool("mcp__acg__search", json!({}), &reply, false)
        .tool("Bash", json!({ "command": "acg load session:aaaa1111; false" }), &format!("Exit code 1\n{reply}"), true)
        .save(&sandbox);
    assert_eq!(sandbox.found("walrus"), ["aaaa1111"]);
}

#[test]
fn subagents_are_found_under_their_parent_and_summarisers_are_not() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("audit it").save(&sandbox);
    for (file, words) in [
        ("agent-a1.jsonl", "flat heron"),
        ("aaaa1111/subagents/agent-a2.jsonl", "nested heron"),
        ("aaaa1111/subagents/workflows/wf_1/agent-a3.jsonl", "workflow heron"),
        ("aaaa1111/subagents/agent-acompact-4.jsonl", "summarised heron"),
    ] {
        let lines = Claude::new("aaaa1111").user("look").agent(words).lines(0).replace("aaaa1111-", words);
        sandbox.write(&format!(".claude/projects/-project/{file}"), lines);
    }
    assert_eq!(sandbox.found("heron"), ["aaaa1111"]);
    holds!(sandbox.acg("search heron"), "turn:aaaa1111.a1/2", "nested heron", "workflow heron"; not "summarised");
    assert_eq!(sandbox.conversation("aaaa1111.a2"), ["task: look", "agent: nested heron"]);
    assert_eq!(sandbox.json("sessions")["total"], 1);
}

#[test]
fn a_forks_copy_is_credited_to_the_original_whichever_is_read_first() {
    let original = Claude::new("aaaa1111")
        .user("first ask")
        .tool("Bash", json!({ "command": "make" }), "", false)
        .agent("first answer");
    let mut fork = Claude { id: "bbbb2222".into(), ..original.clone() };
    fork.records.iter_mut().for_each(|record| record["sessionId"] = "bbbb2222".into());
    fork.records[3]["requestSessionId"] = "aaaa1111".into();
    let fork = fork.user("second ask");
    for order in [[&original, &fork], [&fork, &original]] {
        let sandbox = Sandbox::new();
        for session in order {
            session.clone().save(&sandbox);
            sandbox.acg("sync");
        }
        assert_eq!(sandbox.conversation("aaaa1111"), ["user: first ask", "command make ok", "agent: first answer"]);
        assert_eq!(sandbox.conversation("bbbb2222"), ["user: second ask"]);
        assert_eq!(sandbox.found("answer"), ["aaaa1111"]);
        holds!(sandbox.acg("describe bbbb2222"), "Forked from: session:aaaa1111");
    }
}

#[test]
fn a_queued_prompt_is_kept_once_however_it_is_recorded() {
    let sandbox = Sandbox::new();
    let queue = |operation: &str, content: &str| json!({ "type": "queue-operation", "operation": operation, "content": content });
    let session = Claude::new("aaaa1111").record(queue("enqueue", "first")).record(queue("dequeue", "")).user("first");
    let session = session.record(queue("enqueue", "second")).save(&sandbox);
    sandbox.acg("sync");
    session
        .record(queue("remove", ""))
        .record(queue("enqueue", "third"))
        .record(queue("remove", "third"))
        .record(json!({ "type": "attachment", "attachment": { "type": "queued_command", "prompt": "third" } }))
        .record(queue("enqueue", "taken back"))
        .record(queue("popAll", "taken back"))
        .tool("Agent", json!({}), "The type has\nagentId: string, and that is the bug.", false)
        .save(&sandbox);
    let report = "report: The type has\nagentId: string, and that is the bug.";
    assert_eq!(sandbox.conversation("aaaa1111"), ["user: first", "user: second", "user: third", report]);
}

#[test]
fn the_start_of_a_background_task_is_no_prompt() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("Audit it.").user(r#"{"task_id":"a1","description":"Audit"}"#).save(&sandbox);
    assert_eq!(sandbox.conversation("aaaa1111"), ["user: Audit it."]);
}

#[test]
fn words_together_beat_words_apart_and_are_shown_wherever_they_stand() {
    let (sandbox, run) = (Sandbox::new(), |command: String| json!({ "command": command }));
    Claude::new("aaaa1111")
        .tool("Bash", run(format!("{}go test ./ledger", "true; ".repeat(40))), "", false)
        .tool("Bash", run("cargo build --tests".into()), "", false)
        .user("Thanks")
        .save(&sandbox);
    holds!(sandbox.acg("actions go test"), "go test ./ledger"; not "cargo build");
}
