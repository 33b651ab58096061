//! One story, as each harness would write it: a question, a command that fails, an edit and an answer.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::holds;
use crate::support::{CursorEditor, Opencode, Sandbox, jsonl};

const ASKED: &str = "Why does the export retry?";
const ANSWER: &str = "The ledger locks rows.";
const FILE: &str = "/work/shop/retry.txt";
const AT: &str = "2026-03-04T09:00:00Z";

const STORY: [&str; 5] = [
    "user: Why does the export retry?",
    "command make test failed 2",
    "error: error: no ledger",
    "edit retry.txt ok",
    "agent: The ledger locks rows.",
];

/// The lines of a harness's only session, which is the shop's.
fn story(sandbox: &Sandbox, harness: &str) -> Vec<String> {
    let listed = sandbox.json(&format!("sessions --project shop --harness {harness}"));
    assert_eq!(listed["total"], 1, "{listed}");
    holds!(sandbox.acg("sources"); not "skipped", "format");
    sandbox.conversation(listed["sessions"][0]["native_id"].as_str().unwrap())
}

fn home_with(file: &str, content: impl ToString) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(file, content.to_string());
    sandbox
}

#[test]
fn opencode_in_its_database_and_its_older_files_is_one_session() {
    let tool = |tool: &str, input: Value| {
        let state = json!({ "status": "completed", "input": input, "output": "error: no ledger", "metadata": { "exit": (tool == "bash").then_some(2) } });
        json!({ "type": "tool", "tool": tool, "state": state })
    };
    let parts = [
        ("user", json!({ "type": "text", "text": format!("\"{ASKED}\"") })),
        ("user", json!({ "type": "text", "text": "Injected", "synthetic": true })),
        ("assistant", tool("bash", json!({ "command": "make test" }))),
        ("assistant", tool("edit", json!({ "filePath": FILE }))),
        ("assistant", json!({ "type": "text", "text": ANSWER })),
    ];
    let sandbox = home_with(
        ".local/share/opencode/storage/session/p/ses_1.json",
        json!({ "id": "ses_1", "directory": "/work/shop" }),
    );
    for ((role, part), now) in parts.iter().zip((1_772_614_801_000_i64..).step_by(1000)) {
        let info = json!({ "id": format!("msg_{now}"), "role": role, "time": { "created": now } });
        sandbox.write(&format!(".local/share/opencode/storage/message/ses_1/msg_{now}.json"), info.to_string());
        sandbox.write(&format!(".local/share/opencode/storage/part/msg_{now}/prt_1.json"), part.to_string());
    }
    assert_eq!(story(&sandbox, "opencode"), STORY);
    let store = Opencode::new(&sandbox);
    parts.into_iter().fold(store.session("ses_1", "/work/shop"), |store, (role, part)| store.part("ses_1", role, part));
    assert_eq!(story(&sandbox, "opencode"), STORY);
    assert_eq!(sandbox.files_holding("the-credential").len(), 0);
}

#[test]
fn gemini_cli_in_a_document_and_a_log_is_one_session() {
    let call = |name: &str, args: Value, output: &str| json!({ "name": name, "args": args, "status": "success", "result": [{ "functionResponse": { "response": { "output": output } } }] });
    let calls = [
        call(
            "run_shell_command",
            json!({ "command": "make test" }),
            "Command: make test\nDirectory: (root)\nOutput: error: no ledger\nError: (none)\nExit Code: 2",
        ),
        call("replace", json!({ "file_path": FILE }), ""),
    ];
    let messages = [
        json!({ "id": "1", "timestamp": AT, "type": "user", "content": [{ "text": format!("<hook_context>x</hook_context>{ASKED}") }] }),
        json!({ "id": "2", "type": "gemini", "content": [{ "text": "Hm.", "thought": true }], "toolCalls": calls }),
        json!({ "id": "3", "type": "gemini", "content": ANSWER }),
    ];
    let digest: String =
        <sha2::Sha256 as sha2::Digest>::digest("/work/shop").iter().map(|byte| format!("{byte:02x}")).collect();
    let document = json!({ "sessionId": "g1", "projectHash": digest, "messages": messages });
    let sandbox = home_with(
        &format!(".gemini/tmp/{digest}/chats/session-1.json"),
        format!("\u{feff}{document:#}").replace('\n', "\r\n"),
    );
    assert_eq!(story(&sandbox, "gemini"), STORY);
    let [asked, called, answered] = messages;
    let begun = json!({ "id": "3", "type": "gemini", "content": "The led" });
    let log = [json!({ "sessionId": "g1" }), asked, called, begun, answered, json!({ "$rewindTo": "2" })];
    sandbox.write(".gemini/tmp/shop/chats/session-1.jsonl", jsonl(&log));
    assert_eq!(story(&sandbox, "gemini"), STORY);
}

fn cursor_transcript() -> String {
    let message = |role: &str, part: Value| json!({ "role": role, "message": { "content": [part] } });
    jsonl(&[
        message("user", json!({ "type": "text", "text": format!("<user_query>\n{ASKED}\n</user_query>") })),
        message("assistant", json!({ "type": "tool_use", "name": "Shell", "input": { "command": "make test" } })),
        message("assistant", json!({ "type": "tool_use", "name": "StrReplace", "input": { "path": FILE } })),
        message("assistant", json!({ "type": "text", "text": format!("{ANSWER}\n\n[REDACTED]") })),
        json!({ "type": "turn_ended" }),
    ])
}

const WITHOUT_RESULTS: [&str; 4] = [STORY[0], "command make test unknown", "edit retry.txt unknown", STORY[4]];

#[test]
fn a_cursor_chat_in_the_editor_and_a_transcript_is_one_session() {
    let sandbox = Sandbox::new();
    let editor = CursorEditor::new(&sandbox);
    let tool = |name: &str, params: Value, result: Value| json!({ "type": 2, "toolFormerData": { "name": name, "status": "completed", "params": params.to_string(), "result": result.to_string() } });
    editor.chat(
        "c1",
        [
            json!({ "type": 1, "text": ASKED }),
            tool(
                "run_terminal_cmd",
                json!({ "command": "make test" }),
                json!({ "output": "error: no ledger", "exitCode": 2 }),
            ),
            tool("search_replace", json!({ "relativeWorkspacePath": "retry.txt" }), json!({})),
            json!({ "type": 2, "rawText": ANSWER }),
        ],
    );
    editor.db.execute("INSERT INTO cursorDiskKV VALUES ('composerData:empty', NULL)", []).unwrap();
    editor.workspace(&sandbox, "file:///work/shop", "c1");
    assert_eq!(story(&sandbox, "cursor"), STORY);
    let before = sandbox.acg("sessions");
    sandbox.write(".cursor/projects/work-shop/agent-transcripts/c1/c1.jsonl", cursor_transcript());
    assert_eq!(story(&sandbox, "cursor"), STORY);
    assert_eq!(sandbox.acg("sessions"), before);
}

#[test]
fn cursors_transcripts_are_read_in_both_forms() {
    let sandbox = home_with(".cursor/projects/work-shop/agent-transcripts/c1/c1.jsonl", cursor_transcript());
    assert_eq!(story(&sandbox, "cursor"), WITHOUT_RESULTS);

    let sandbox = Sandbox::new();
    let shop = sandbox.repository("my-work/shop", "https://example.com/acme/shop");
    let encoded = shop.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let text = format!(
        "user:\n<user_query>\n{ASKED}\n</user_query>\n\nassistant:\n[Thinking] Hm.\n[Tool call] Shell\n  command: make test\n\
         [Tool result] Shell\n[Tool call] Write\n  path: {shop}/retry.txt\n\nassistant:\n{ANSWER}\n"
    );
    sandbox.write(&format!(".cursor/projects/{}/agent-transcripts/c2.txt", &encoded[1..]), text);
    assert_eq!(story(&sandbox, "cursor"), WITHOUT_RESULTS);
}

#[test]
fn cursors_command_line_is_read_in_the_order_of_its_root_blob() {
    let sandbox = home_with(".cursor/chats/0a/c3/meta.json", json!({ "cwd": "/work/shop" }));
    let db = Connection::open(sandbox.path(".cursor/chats/0a/c3/store.db")).unwrap();
    db.execute_batch("CREATE TABLE meta (key, value); CREATE TABLE blobs (id, data)").unwrap();
    let meta = json!({ "agentId": "c3", "latestRootBlobId": "root", "blobEncryptionKey": "the-blob-key" });
    db.execute("INSERT INTO meta VALUES ('0', lower(hex(?)))", [meta.to_string()]).unwrap();
    let call = |id: &str, name: &str, args: Value| json!({ "role": "assistant", "content": [{ "type": "tool-call", "toolCallId": id, "toolName": name, "args": args }] });
    let result = |id: &str, text: &str| json!({ "role": "tool", "content": [{ "type": "tool-result", "toolCallId": id, "result": text }] });
    let messages = [
        json!({ "role": "user", "content": "<user_info>Linux</user_info>" }),
        json!({ "role": "user", "content": [{ "type": "text", "text": format!("<user_query>{ASKED}</user_query>") }] }),
        call("1", "Shell", json!({ "command": "make test" })),
        result("1", "Exit code: 2\n\nerror: no ledger"),
        call("2", "Write", json!({ "path": FILE })),
        result("2", "Done"),
        json!({ "role": "assistant", "content": [{ "type": "reasoning", "text": "Hm." }, { "type": "text", "text": ANSWER }] }),
    ];
    let mut root = vec![0x18, 0x01];
    for (message, id) in messages.iter().zip((0..=200_u8).rev()) {
        db.execute(
            "INSERT INTO blobs VALUES (?, ?)",
            (format!("{id:02x}").repeat(32), message.to_string().into_bytes()),
        )
        .unwrap();
        root.extend([0x0a, 32].into_iter().chain([id; 32]));
    }
    db.execute("INSERT INTO blobs VALUES ('root', ?)", [root]).unwrap();
    assert_eq!(story(&sandbox, "cursor"), STORY);
    holds!(sandbox.acg("describe session:c3"), "cursor-agent --resume c3");
    assert_eq!(sandbox.files_holding("the-blob-key").len(), 0);
}

#[test]
fn copilot_cli_is_read_without_what_it_injects() {
    let events = [
        ("session.start", json!({ "sessionId": "p1", "context": { "cwd": "/work/shop" } })),
        ("user.message", json!({ "content": ASKED, "transformedContent": "Injected" })),
        ("user.message", json!({ "content": "Injected", "source": "skill-x" })),
        (
            "tool.execution_start",
            json!({ "toolCallId": "1", "toolName": "bash", "arguments": { "command": "make test" } }),
        ),
        (
            "tool.execution_complete",
            json!({ "toolCallId": "1", "success": true, "result": { "content": "error: no ledger\n<exited with exit code 2>" } }),
        ),
        (
            "tool.execution_start",
            json!({ "toolCallId": "2", "toolName": "apply_patch", "arguments": format!("*** Begin Patch\n*** Add File: {FILE}\n+3\n*** End Patch") }),
        ),
        ("tool.execution_complete", json!({ "toolCallId": "2", "success": true })),
        ("assistant.message", json!({ "content": ANSWER })),
    ];
    let events: Vec<_> = events
        .iter()
        .enumerate()
        .map(|(n, (kind, data))| json!({ "id": n.to_string(), "timestamp": AT, "type": kind, "data": data }))
        .collect();
    let sandbox = home_with("moved/session-state/p1/events.jsonl", jsonl(&events));
    sandbox.write("moved/session-state/p1/files/data.jsonl", "{}\n");
    assert_eq!(story(&sandbox.with("COPILOT_HOME", sandbox.path("moved")), "copilot"), STORY);
}

#[test]
fn vscodes_log_of_changes_is_replayed() {
    let terminal = json!({
        "kind": "terminal", "commandLine": { "original": "make test" },
        "terminalCommandState": { "exitCode": 2 }, "terminalCommandOutput": { "text": "error: no ledger" },
    });
    let response = json!([
        { "kind": "toolInvocationSerialized", "toolSpecificData": terminal },
        { "value": "\n```\n" },
        { "kind": "textEditGroup", "uri": { "path": "/c:/my work/shop/retry.txt" }, "edits": [[{ "text": "3" }]] },
        { "value": "\n```\n" },
        { "value": "The " },
        { "kind": "inlineReference", "inlineReference": { "name": "ledger" } },
        { "value": " locks rows." },
    ]);
    let log = [
        json!({ "kind": 0, "v": { "sessionId": "v1", "creationDate": 1_772_614_800_000_i64, "requests": [] } }),
        json!({ "kind": 2, "k": ["requests"], "v": [{ "requestId": "r", "message": { "text": "Wh" }, "response": [{ "value": "Dropped" }] }] }),
        json!({ "kind": 1, "k": ["requests", 0, "message", "text"], "v": ASKED }),
        json!({ "kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": response }),
    ];
    let sandbox = home_with(".config/Code/User/workspaceStorage/0a/chatSessions/v1.jsonl", jsonl(&log));
    sandbox
        .write(".config/Code/User/workspaceStorage/0a/workspace.json", r#"{"folder": "file:///c%3A/my%20work/shop"}"#);
    assert_eq!(story(&sandbox, "vscode"), STORY);
}

#[test]
fn cline_and_roo_are_read_with_tools_as_blocks_or_as_xml() {
    let message = |role: &str, blocks: Value| json!({ "role": role, "content": blocks });
    let texts = |role: &str, texts: &[&str]| {
        message(role, texts.iter().map(|text| json!({ "type": "text", "text": text })).collect())
    };
    let failure = json!({ "result": "[Command exited with code 2]\nerror: no ledger", "success": false });
    let messages = [
        texts(
            "user",
            &[&format!("<user_input mode=\"act\"><mode_notice>Now acting</mode_notice>{ASKED}</user_input>")],
        ),
        texts("user", &["[SYSTEM] Go on"]),
        message(
            "assistant",
            json!([{ "type": "tool_use", "id": "1", "name": "run_commands", "input": { "commands": ["make test"] } }]),
        ),
        message("user", json!([{ "type": "tool_result", "tool_use_id": "1", "content": [failure] }])),
        message("assistant", json!([{ "type": "tool_use", "id": "2", "name": "editor", "input": { "path": FILE } }])),
        message("user", json!([{ "type": "tool_result", "tool_use_id": "2", "content": "Done" }])),
        texts("assistant", &[ANSWER]),
    ];
    let sandbox = home_with(".cline/data/sessions/k1/k1.messages.json", json!({ "version": 1, "messages": messages }));
    sandbox.write(".cline/data/sessions/k1/k1.json", r#"{"cwd": "/work/shop"}"#);
    assert_eq!(story(&sandbox, "cline"), STORY);

    let older = json!([
        texts(
            "user",
            &[
                &format!("<task>\n{ASKED}\n</task>"),
                "<environment_details>\n# Current Working Directory (/work/shop) Files\n</environment_details>"
            ]
        ),
        texts(
            "assistant",
            &["<thinking>Hm.</thinking><execute_command>\n<command>make test</command>\n</execute_command>"]
        ),
        texts("user", &["[execute_command for 'make test'] Result:", "Exit code: 2\nerror: no ledger"]),
        texts("assistant", &["<read_file><path>README</path></read_file>"]),
        texts("user", &["[read_file for 'README'] Result:", "<feedback>Injected</feedback>"]),
        texts("assistant", &["<write_to_file><path>retry.txt</path><content>3</content></write_to_file>"]),
        texts("user", &["[write_to_file for 'retry.txt'] Result:", "Saved."]),
        texts("assistant", &[&format!("<attempt_completion><result>{ANSWER}</result></attempt_completion>")]),
    ]);
    for (harness, extension) in [
        ("cline", "Code/User/globalStorage/saoudrizwan.claude-dev"),
        ("roo", "Cursor/User/globalStorage/rooveterinaryinc.roo-cline"),
    ] {
        let sandbox =
            home_with(&format!(".config/{extension}/tasks/1772614800000/api_conversation_history.json"), &older);
        assert_eq!(story(&sandbox, harness), STORY);
    }
}

#[test]
fn a_fork_of_a_pi_session_repeats_nothing() {
    let call = |id: &str, name: &str, arguments: Value| json!({ "role": "assistant", "content": [{ "type": "toolCall", "id": id, "name": name, "arguments": arguments }] });
    let messages = [
        json!({ "role": "user", "content": ASKED }),
        call("1", "bash", json!({ "command": "make test" })),
        json!({ "role": "toolResult", "toolCallId": "1", "isError": true, "content": [{ "text": "error: no ledger\n\nCommand exited with code 2" }] }),
        call("2", "edit", json!({ "path": "retry.txt", "edits": [{ "oldText": "3", "newText": "5" }] })),
        json!({ "role": "toolResult", "toolCallId": "2" }),
        json!({ "role": "assistant", "content": [{ "type": "thinking", "thinking": "Hm." }, { "type": "text", "text": ANSWER }] }),
    ];
    let entries: Vec<_> = messages
        .iter()
        .enumerate()
        .map(|(n, it)| json!({ "type": "message", "id": n.to_string(), "timestamp": AT, "message": it }))
        .collect();
    let header = |id: &str, parent: Option<&str>| {
        jsonl(&[json!({ "type": "session", "id": id, "cwd": "/work/shop", "parentSession": parent })])
    };
    let sandbox = home_with(".pi/agent/sessions/--work-shop--/t_i1.jsonl", header("i1", None) + &jsonl(&entries));
    assert_eq!(story(&sandbox, "pi"), STORY);
    sandbox
        .write(".pi/agent/sessions/--work-shop--/t_i2.jsonl", header("i2", Some("/x/t_i1.jsonl")) + &jsonl(&entries));
    assert_eq!(sandbox.found("ledger"), ["i1"]);
}

#[test]
fn aider_is_found_in_a_known_project_and_its_headings_are_no_prompts() {
    let sandbox = Sandbox::new();
    let shop = sandbox.repository("shop", "https://example.com/acme/shop");
    let history = format!(
        "\n# aider chat started at 2026-03-03 09:00:00\n\n> Aider v1  \n\n# aider chat started at 2026-03-04 09:00:00\n\n\
         #### /add retry.txt  \n> Traceback\n  in two lines  \n\n#### /ask {ASKED}  \n\n#### {ASKED}  \n\n#### Cause\n{ANSWER}\n\
         <<<<<<< SEARCH\n3\n=======\n5\n>>>>>>> REPLACE\n\n> Applied edit to retry.txt  \n\n#### /run make test  \n> error: no ledger  \n"
    );
    sandbox.write("shop/.aider.chat.history.md", history.replace('\n', "\r\n"));
    crate::support::Claude::new("a1").at(&shop).user("Hello").save(&sandbox);
    sandbox.acg("sync");
    assert_eq!(
        story(&sandbox, "aider"),
        [STORY[0], "agent: #### Cause\nThe ledger locks rows.", STORY[3], "command make test unknown", STORY[2]]
    );
}

#[test]
fn zed_is_read_compressed() {
    let sandbox = home_with(".local/share/zed/threads/threads.db", "");
    let called = |id: &str, name: &str, input: Value, text: &str| {
        let result = json!({ "tool_use_id": id, "is_error": false, "content": { "Text": text } });
        json!({ "Agent": { "content": [{ "ToolUse": { "id": id, "name": name, "input": input } }], "tool_results": { id: result } } })
    };
    let thread = json!({ "version": "0.3.0", "messages": [
        { "User": { "content": [{ "Text": ASKED }] } },
        called("1", "terminal", json!({ "command": "make test" }), "Command \"make test\" failed with exit code 2.\n\nerror: no ledger"),
        "Resume",
        called("2", "edit_file", json!({ "path": "shop/retry.txt" }), "Done"),
        { "Agent": { "content": [{ "Thinking": { "text": "Hm." } }, { "Text": ANSWER }] } },
    ] });
    let db = Connection::open(sandbox.path(".local/share/zed/threads/threads.db")).unwrap();
    db.execute_batch("CREATE TABLE threads (id, summary, updated_at, data_type, data, folder_paths)").unwrap();
    let data = zstd::encode_all(thread.to_string().as_bytes(), 3).unwrap();
    db.execute("INSERT INTO threads VALUES ('z1', 'Retries', ?, 'zstd', ?, '/work/shop')", (AT, data)).unwrap();
    assert_eq!(story(&sandbox, "zed"), STORY);

    let edited = json!({ "messages": [{ "User": { "content": [{ "Text": "And by day?" }] } }] });
    db.execute("UPDATE threads SET data_type = 'json', data = ?", [edited.to_string()]).unwrap();
    assert_eq!(story(&sandbox, "zed"), [&STORY[..], &["user: And by day?"]].concat());
}

#[test]
fn openhands_is_read_as_its_events_arrive() {
    let sandbox = home_with(
        ".openhands/conversations/h1/base_state.json",
        json!({ "workspace": { "working_dir": "/work/shop" } }),
    );
    let events = [
        json!({ "kind": "MessageEvent", "timestamp": "2026-03-04T09:00:00.5", "llm_message": { "role": "user", "content": [{ "text": ASKED }] } }),
        json!({ "kind": "ActionEvent", "tool_name": "terminal", "tool_call_id": "1", "action": { "command": "make test" } }),
        json!({ "kind": "ObservationEvent", "tool_call_id": "1", "observation": { "exit_code": 2, "content": [{ "text": "error: no ledger" }] } }),
        json!({ "kind": "ActionEvent", "tool_name": "file_editor", "action": { "command": "view", "path": FILE } }),
        json!({ "kind": "ActionEvent", "tool_name": "file_editor", "tool_call_id": "2", "action": { "command": "create", "path": FILE } }),
        json!({ "kind": "ObservationEvent", "tool_call_id": "2", "observation": {} }),
        json!({ "kind": "ActionEvent", "tool_name": "finish", "action": { "message": ANSWER } }),
    ];
    for (n, event) in events.iter().enumerate() {
        for written in ["{".into(), event.to_string()] {
            sandbox.write(&format!(".openhands/conversations/h1/events/event-{n:05}.json"), written);
            sandbox.acg("sync");
        }
    }
    assert_eq!(story(&sandbox, "openhands"), STORY);
}

#[test]
fn a_forgotten_trajectory_stays_so_when_it_is_renamed() {
    let sandbox = home_with("runs/first.json", json!({ "steps": [{ "reasoning": ANSWER }] }).to_string());
    sandbox.acg("sources add runs");
    sandbox.acg(&format!("forget {}", sandbox.json("sessions -a")["sessions"][0]["id"].as_str().unwrap()));
    std::fs::rename(sandbox.path("runs/first.json"), sandbox.path("runs/second.json")).unwrap();
    assert_eq!(sandbox.json("sessions -a")["total"], 0);
}

#[test]
fn each_kind_of_trajectory_is_recognised_in_a_named_folder() {
    let read = |file: &str, content: String| {
        let sandbox = home_with(&format!("runs/{file}"), content);
        holds!(sandbox.acg("sources add runs"), "as trajectory, labelled runs");
        story(&sandbox, "trajectory")
    };
    let steps = [json!({ "reasoning": ANSWER, "command": "make test", "output": "error: no ledger" })];
    let expected = [STORY[4], "command make test unknown", STORY[2]];
    assert_eq!(read("a.json", json!({ "repo": "acme/shop", "steps": steps }).to_string()), expected);
    assert_eq!(read("a.jsonl", jsonl(&[json!({ "repository": "shop" })]) + &jsonl(&steps)), expected);
    assert_eq!(read("acme__shop-12.json", json!(steps).to_string()), expected);

    let state = json!({ "open_file": FILE, "working_dir": "/work/shop" }).to_string();
    let history = json!([{ "role": "user", "content": "A demonstration", "is_demo": true }, { "role": "user", "content": ASKED }]);
    let run = json!({ "history": history, "trajectory": [{ "action": "edit 1:1\n5\nend_of_edit", "state": state }] });
    assert_eq!(read("a.traj", run.to_string()), [STORY[0], STORY[3]]);

    let call = json!({ "id": "1", "function": { "name": "execute_bash", "arguments": r#"{"command": "make test"}"# } });
    let messages = json!([
        { "role": "system", "content": "Injected" },
        { "role": "user", "content": ASKED },
        { "role": "assistant", "content": null, "tool_calls": [call] },
        { "role": "tool", "tool_call_id": "1", "content": "error: no ledger\n[Command finished with exit code 2]" },
    ]);
    let rows =
        ["acme__shop-12", "acme__blog-3", "acme__blog-3"].map(|id| json!({ "instance_id": id, "messages": messages }));
    assert_eq!(read("gym.jsonl", jsonl(&rows)), STORY[..3]);
}

#[test]
fn answers_to_questions_and_uses_of_servers_are_kept() {
    let asked = json!({ "questions": [{ "question": "Which queue?" }] });
    let result = json!([{ "functionResponse": { "response": { "output": r#"{"answers": {"0": "Redis"}}"# } } }]);
    let call = json!({ "name": "ask_user", "args": asked, "status": "success", "result": result });
    let sandbox = home_with(
        ".gemini/tmp/p/chats/gem.jsonl",
        jsonl(&[json!({ "id": "1", "type": "gemini", "toolCalls": [call] })]),
    );
    assert_eq!(sandbox.conversation("gem"), [r#"user: "Which queue?"="Redis""#]);

    let block = |role: &str, block: Value| json!({ "role": role, "content": [block] });
    let messages = [
        block(
            "assistant",
            json!({ "type": "tool_use", "id": "1", "name": "ask_question", "input": { "question": "Which?" } }),
        ),
        block("user", json!({ "type": "tool_result", "tool_use_id": "1", "content": "Redis" })),
        block("assistant", json!({ "type": "tool_use", "id": "2", "name": "docs__find", "input": {} })),
    ];
    sandbox.write(".cline/data/sessions/k1/k1.messages.json", json!({ "messages": messages }).to_string());
    assert_eq!(sandbox.conversation("k1"), ["agent: Which?", "user: Redis"]);

    let tool = json!({ "type": "tool", "tool": "my_db_query", "state": { "status": "completed" } });
    Opencode::new(&sandbox).session("ses_1", "/work/shop").part("ses_1", "assistant", tool);
    sandbox.write(".config/opencode/opencode.json", r#"{"mcp": {"my_db": {"command": ["db"]}}}"#);
    holds!(sandbox.acg("stats"), "tool:docs/find"; not "Never used");
}
