//! What is read from Codex's rollouts.

use std::fs;

use serde_json::json;

use crate::holds;
use crate::support::{Codex, Sandbox};

const PARENT: &str = "019f0000-1111-7000-8000-000000000001";
const CHILD: &str = "019f0000-3333-7000-8000-000000000002";

fn patch(file: &str) -> String {
    format!("*** Begin Patch\n*** Update File: {file}\n@@\n-a\n+b\n*** End Patch")
}

fn shell_output(status: &str, output: &str) -> String {
    format!("Chunk ID: 1\nWall time: 1 seconds\n{status}\nOutput:\n{output}")
}

#[test]
fn each_message_is_kept_once_without_what_was_injected() {
    let sandbox = Sandbox::new();
    Codex::new(PARENT, json!({}))
        .seen("developer", "<permissions instructions>noise")
        .seen("user", "# AGENTS.md instructions for /work/shop\nnoise")
        .seen("user", "<environment_context>noise</environment_context>")
        .user("# Context from my IDE\nnoise\n## My request for Codex:\nfix the cart")
        .event(json!({ "type": "agent_message", "message": "Here is a plan." }))
        .seen("assistant", "Here is a plan.\n<proposed_plan>\n# Round once\n</proposed_plan><oai-mem-citation>noise</oai-mem-citation>")
        .tool("request_user_input", json!({ "questions": [{ "question": "Up or down?" }] }), r#"{"answers":{"way":{"answers":["Down"]}}}"#)
        .user("yes")
        .user("yes")
        .user("<div> is misplaced")
        .record("compacted", json!({ "message": "We round down.", "replacement_history": [{ "content": "noise" }] }))
        .save(&sandbox);
    assert_eq!(
        sandbox.conversation(PARENT),
        [
            "user: fix the cart",
            "agent: Here is a plan.",
            "plan: # Round once",
            "agent: Up or down?",
            "user: way: Down",
            "user: yes",
            "user: yes",
            "user: <div> is misplaced",
            "summary: We round down.",
        ]
    );
}

#[test]
fn every_generation_of_the_shell_tool_gives_outcomes() {
    let sandbox = Sandbox::new();
    let script = format!("text(await tools.exec_command({{cmd: 'ls'}})); await tools.apply_patch({:?})", patch("c.rs"));
    Codex::new(PARENT, json!({}))
        .user("go")
        .tool("shell", json!({ "command": ["bash", "-lc", "make one"] }), r#"{"output":"","metadata":{"exit_code":0}}"#)
        .tool("shell_command", json!({ "command": "make two" }), "Exit code: 2\nWall time: 1 seconds\nOutput:\n")
        .tool("exec_command", json!({ "cmd": "make three" }), &shell_output("Process running with session ID 77", ""))
        .tool("exec_command", json!({ "cmd": "rm -r x" }), "exec_command failed: Rejected(\"too risky\")")
        .tool("apply_patch", patch("src/../a.rs").into(), "Success. Updated the following files:")
        .tool("apply_patch", patch("b.rs").into(), "apply_patch verification failed: no such lines")
        .call("s", "exec", script.into())
        .event(json!({ "type": "patch_apply_end", "call_id": "exec-1", "status": "completed", "changes": { "/work/shop/c.rs": {} } }))
        .output("s", json!([{ "text": "Script completed\nWall time 1 seconds\nOutput:\n" }, { "text": "a.rs" }]))
        .tool("write_stdin", json!({ "session_id": 77 }), &shell_output("Process exited with code 3", "fine\nError: no tax\n"))
        .save(&sandbox);
    assert_eq!(
        sandbox.conversation(PARENT),
        [
            "user: go",
            "command make one ok 0",
            "command make two failed 2",
            "command make three failed 3",
            "command rm -r x denied",
            "edit a.rs ok",
            "edit b.rs failed",
            "edit c.rs ok",
            "command ls unknown",
            "error: Error: no tax",
        ]
    );
}

#[test]
fn paginated_threads_are_read_from_their_items() {
    let sandbox = Sandbox::new();
    Codex::new(PARENT, json!({ "history_mode": "paginated" }))
        .seen("user", "go")
        .item(json!({ "type": "UserMessage", "content": [{ "type": "text", "text": "go" }] }))
        .call("s", "exec", "await tools.exec_command({cmd: 'make'})".into())
        .item(json!({ "type": "CommandExecution", "id": "exec-1", "command": ["/bin/zsh", "-lc", "make"], "exit_code": 0 }))
        .item(json!({ "type": "FileChange", "id": "exec-2", "status": "completed", "changes": { "/work/shop/a.rs": {} } }))
        .output("s", "Script completed\nWall time 1 seconds\nOutput:\n")
        .tool("exec", format!("await tools.apply_patch({:?})", patch("b.rs")).into(), "Script failed\nWall time 0 seconds\nOutput:\n")
        .item(json!({ "type": "AgentMessage", "content": [{ "type": "Text", "text": "Done." }] }))
        .seen("assistant", "Done.")
        .save(&sandbox);
    assert_eq!(
        sandbox.conversation(PARENT),
        ["user: go", "command make ok 0", "edit a.rs ok", "edit b.rs failed", "agent: Done."]
    );
}

#[test]
fn a_childs_replay_of_its_parent_is_not_counted_again() {
    let spawned = json!({ "forked_from_id": PARENT, "source": { "subagent": { "thread_spawn": { "parent_thread_id": PARENT } } } });
    let mut counted = spawned.clone();
    counted["subagent_history_start_ordinal"] = 7.into();
    for header in [spawned, counted] {
        let sandbox = Sandbox::new();
        let work = |thread: Codex| {
            let started =
                thread.event(json!({ "type": "task_started", "turn_id": "019f0000-2222-7000-8000-000000000000" }));
            started.user("audit the heron").tool(
                "shell_command",
                json!({ "command": "make" }),
                "Exit code: 0\nWall time: 0\nOutput:\n",
            )
        };
        work(Codex::new(PARENT, json!({}))).save(&sandbox);
        work(Codex::new(CHILD, header).record("session_meta", json!({ "id": PARENT })))
            .event(json!({ "type": "task_started", "turn_id": "019f0000-4444-7000-8000-000000000000" }))
            .agent("The egret is fine.")
            .save(&sandbox);
        assert_eq!(sandbox.conversation(CHILD), ["agent: The egret is fine."]);
        assert_eq!(sandbox.found("egret"), [PARENT]);
        assert_eq!(sandbox.acg("actions make").matches("run make").count(), 1);
    }
}

#[test]
fn approval_reviewers_stay_out() {
    let sandbox = Sandbox::new();
    let reviewer = json!({ "parent_thread_id": PARENT, "source": { "subagent": { "other": "guardian" } } });
    Codex::new(CHILD, reviewer).user("The transcript mentions a heron.").save(&sandbox);
    assert!(sandbox.found("heron").is_empty());
    holds!(sandbox.acg("sources"), "1 left out");
}

#[test]
fn a_rollout_that_is_archived_compressed_or_continued_stays_one_session() {
    let sandbox = Sandbox::new();
    let thread = Codex::new(PARENT, json!({})).user("first");
    let path = thread.save(&sandbox);
    sandbox.acg("sync");
    fs::remove_file(path).unwrap();
    let thread = thread.agent("second");
    sandbox.write(
        &format!(".codex/archived_sessions/{}.zst", thread.name()),
        zstd::encode_all(thread.lines().as_bytes(), 0).unwrap(),
    );
    sandbox.acg("sync");
    let continued = Codex::new(PARENT, json!({ "history_base": {} })).user("third");
    sandbox.write(&format!(".codex/sessions/{}", thread.name().replace(".jsonl", "_2.jsonl")), continued.lines());
    assert_eq!(sandbox.conversation(PARENT), ["user: first", "agent: second", "user: third"]);
    holds!(sandbox.acg("describe session:019f0000"), "session:019f0000-1111-7000 ", &format!("codex resume {PARENT}"); not "archived");
}

#[test]
fn the_desktop_apps_wrapper_addresses_and_reviewers_are_understood() {
    let sandbox = Sandbox::new();
    let command = json!({ "type": "CommandExecution", "id": "1", "command": "echo > a.txt", "cwd": "file:///work/my%20shop", "exit_code": 0 });
    Codex::new("one", json!({ "cwd": "/work/my shop" }))
        .user("# Files mentioned by the user:\n## My request:\nDraw a zebra")
        .item(command)
        .save(&sandbox);
    Codex::new("two", json!({ "source": { "internal": "guardian" } })).user("Review the zebra").save(&sandbox);
    assert_eq!(sandbox.conversation("one"), ["user: Draw a zebra", "command echo > a.txt ok 0", "write a.txt ok 0"]);
    assert_eq!(sandbox.found("zebra"), ["one"]);
}

#[test]
fn a_persons_own_headings_are_kept() {
    let sandbox = Sandbox::new();
    Codex::new("own", json!({})).user("## Background\nThe heron drops rows.\n\n## My request:\nFix it.").save(&sandbox);
    assert_eq!(sandbox.found("heron"), ["own"]);
}
