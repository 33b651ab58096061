//! Other programs' databases and documents: following their changes, and surviving their faults.

use std::fs;

use serde_json::json;

use crate::holds;
use crate::support::{Claude, CursorEditor, Mcp, Opencode, Sandbox, eventually, files_below};

fn two_sessions() -> (Sandbox, Opencode) {
    let sandbox = Sandbox::new();
    let store = Opencode::new(&sandbox);
    store.session("ses_a", "/work/shop").say("ses_a", "user", "Why does the ledger lock?").say(
        "ses_a",
        "assistant",
        "It is",
    );
    store.session("ses_b", "/work/blog").say("ses_b", "user", "Draw a zebra");
    (sandbox, store)
}

#[test]
fn rows_that_are_added_changed_or_deleted_are_followed_through_the_log() {
    let (sandbox, store) = two_sessions();
    assert_eq!(sandbox.json("sync")["history"]["turns"], 3);
    assert_eq!(sandbox.json("sync")["history"]["transcripts"], 0);
    let sql =
        "UPDATE part SET data = replace(data, 'It is', 'It is nightly'), time_updated = ? WHERE data LIKE '%It is%'";
    store.db.execute(sql, [store.tick()]).unwrap();
    store.say("ses_a", "user", "And by day?");
    assert_eq!(sandbox.json("sync")["history"]["turns"], 2);
    assert_eq!(
        sandbox.conversation("ses_a"),
        ["user: Why does the ledger lock?", "agent: It is nightly", "user: And by day?"]
    );

    store.db.execute("DELETE FROM session WHERE id = 'ses_b'", []).unwrap();
    sandbox.acg("sync --rebuild");
    holds!(sandbox.acg("search zebra"), "blog, archived");
    holds!(sandbox.acg("search ledger"); not "archived");
}

#[test]
fn a_running_server_hears_of_a_write_to_the_log() {
    let (sandbox, store) = two_sessions();
    let mut server = Mcp::start(&sandbox);
    holds!(server.text("search", json!({ "query": "zebra" })), "ses_b");
    store.say("ses_b", "assistant", "Here is a giraffe.");
    eventually("the new row is found", || server.text("search", json!({ "query": "giraffe" })).contains("Here is"));
}

#[test]
fn a_database_at_rest_is_read_without_a_trace() {
    let (sandbox, store) = two_sessions();
    drop(store);
    let state = || {
        files_below(&sandbox.path(".local"))
            .into_iter()
            .map(|file| (fs::read(&file).unwrap(), file))
            .collect::<Vec<_>>()
    };
    let before = state();
    assert_eq!(sandbox.found("zebra"), ["ses_b"]);
    assert!(before.len() == 1 && before == state());
}

#[test]
fn a_locked_damaged_or_newer_store_is_reported_and_erases_nothing() {
    let (sandbox, store) = two_sessions();
    Claude::new("a1").user("Feed the okapi").save(&sandbox);
    sandbox.acg("sync");
    let check = |cause: &str| {
        holds!(sandbox.acg("sources"), "opencode.db", cause, "2 sessions and 0 subagents, 0 archived");
        holds!(sandbox.acg("doctor"), "PROBLEM  ~/.local/share/opencode/opencode.db", cause);
        assert_eq!([sandbox.found("zebra"), sandbox.found("okapi")], [["ses_b"], ["a1"]]);
    };
    store.db.execute_batch("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE").unwrap();
    check("locked");
    store.db.execute_batch("ALTER TABLE part RENAME TO piece; COMMIT").unwrap();
    check("newer format");
    store.db.execute_batch("ALTER TABLE piece RENAME TO part").unwrap();
    let whole = fs::read(sandbox.path(Opencode::FILE)).unwrap();
    sandbox.write(Opencode::FILE, &whole[..whole.len() / 3]);
    check("malformed");
    sandbox.write(Opencode::FILE, whole);
    holds!(sandbox.acg("sources"); not "opencode.db");
}

#[test]
fn a_half_written_document_keeps_what_it_had() {
    let (sandbox, file) = (Sandbox::new(), ".cline/data/sessions/k1/k1.messages.json");
    let document = json!({ "messages": [{ "role": "user", "content": "Draw a zebra" }] }).to_string();
    for (text, complaint) in
        [(&*document, ""), (&document[..30], "half-written"), ("", ""), (r#"{"version": 9}"#, "newer format")]
    {
        sandbox.write(file, text);
        holds!(sandbox.acg("sources"), complaint, "1 session and 0 subagents, 0 archived");
        assert_eq!(sandbox.found("zebra"), ["k1"]);
    }
}

#[test]
fn one_session_of_a_store_is_excluded_or_forgotten_and_the_rest_go_on() {
    let (sandbox, store) = two_sessions();
    sandbox.settings("exclude: blog");
    sandbox.acg("sync");
    assert_eq!(sandbox.files_holding("zebra").len(), 0);
    sandbox.settings("");
    assert_eq!(sandbox.found("zebra"), ["ses_b"]);
    sandbox.acg("forget ses_b");
    store.say("ses_b", "user", "Another zebra").say("ses_a", "user", "Feed the okapi");
    sandbox.acg("sync --rebuild");
    assert_eq!((sandbox.files_holding("zebra").len(), sandbox.found("okapi")), (0, vec!["ses_a".to_owned()]));
}

#[test]
fn a_chat_becomes_private_when_its_workspace_is_saved() {
    let sandbox = Sandbox::new();
    sandbox.settings("private: /work/diary");
    let editor = CursorEditor::new(&sandbox);
    editor.chat("c1", [json!({ "type": 1, "text": "Draw a zebra" })]);
    assert_eq!(sandbox.found("zebra"), ["c1"]);
    editor.workspace(&sandbox, "file:///work/diary", "c1");
    editor.put("unrelated", json!(1));
    assert_eq!(sandbox.found("zebra").len(), 0);
}

#[test]
fn a_log_that_was_copied_without_its_index_is_read_without_a_trace() {
    let (original, _store) = two_sessions();
    let sandbox = Sandbox::new();
    for file in [Opencode::FILE.into(), format!("{}-wal", Opencode::FILE)] {
        sandbox.write(&file, fs::read(original.path(&file)).unwrap());
    }
    assert_eq!(sandbox.found("zebra"), ["ses_b"]);
    assert_eq!(files_below(&sandbox.path(".local")).len(), 2);
}

#[test]
fn a_fork_does_not_bring_back_a_forgotten_session_that_is_gone_from_its_store() {
    let (sandbox, store) = two_sessions();
    sandbox.acg("forget ses_b");
    let sql = "UPDATE message SET id = id || 'f', session_id = 'ses_f' WHERE session_id = 'ses_b';
               UPDATE part SET message_id = message_id || 'f', session_id = 'ses_f' WHERE session_id = 'ses_b';
               DELETE FROM session WHERE id = 'ses_b'";
    store.session("ses_f", "/work/blog").db.execute_batch(sql).unwrap();
    store.say("ses_f", "user", "Feed the okapi");
    assert_eq!(sandbox.conversation("ses_f"), ["user: Feed the okapi"]);
}

#[test]
fn a_run_among_others_is_the_same_wherever_it_stands() {
    let sandbox = Sandbox::new();
    let run = |thought: &str| json!({ "steps": [{ "thought": thought }] });
    let file = sandbox.write("runs/all.json", json!([run("Draw a zebra")]).to_string());
    sandbox.acg("sources add runs");
    fs::remove_file(file).unwrap();
    sandbox.write("runs/more.json", json!([run("Feed the okapi"), run("Draw a zebra")]).to_string());
    assert_eq!(sandbox.json("sessions -a")["total"], 2);
}

#[test]
fn a_guarded_folder_is_recognised_by_its_digest_or_its_spelling_alone() {
    let sandbox = Sandbox::new();
    sandbox.settings("exclude: [~/clients, /old/clients]\nprivate: payroll");
    let folder = sandbox.at("clients/beta").path("clients/beta");
    let digest = <sha2::Sha256 as sha2::Digest>::digest(folder.to_str().unwrap());
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    let messages = [json!({ "id": "1", "type": "user", "content": "Draw a zebra" })];
    let document = json!({ "sessionId": "g1", "projectHash": digest, "messages": messages });
    sandbox.write(&format!(".gemini/tmp/{digest}/chats/session-1.json"), document.to_string());
    for gone in ["old-clients-acme", "old-payroll", "old-blog"] {
        sandbox.write(&format!(".cursor/projects/{gone}/agent-transcripts/{gone}.txt"), "user:\nDraw a zebra");
    }
    assert_eq!(sandbox.found("zebra"), ["old-blog"]);
}

#[test]
fn cursor_3_places_its_chats_by_a_key_or_a_table_of_headers() {
    let sandbox = Sandbox::new();
    let editor = CursorEditor::new(&sandbox);
    for id in ["keyed", "tabled", "loose"] {
        editor.chat(id, [json!({ "type": 1, "text": "Draw a zebra" })]);
    }
    editor.workspace(&sandbox, "file:///work/blog", "w1");
    let keyed = json!({ "composerId": "keyed", "workspaceIdentifier": { "uri": { "path": "/work/shop" } } });
    let headers = json!({ "allComposers": [keyed] }).to_string();
    editor.db.execute("INSERT INTO ItemTable VALUES ('composer.composerHeaders', ?)", [headers]).unwrap();
    let table = "CREATE TABLE composerHeaders (composerId TEXT, workspaceId TEXT, value TEXT);
                 INSERT INTO composerHeaders VALUES ('tabled', 'w1', '{}'), ('loose', 'empty-window', NULL)";
    editor.db.execute_batch(table).unwrap();
    for (project, chat) in [("shop", "keyed"), ("blog", "tabled"), ("unknown", "loose")] {
        assert_eq!(sandbox.found(&format!("zebra --project {project}")), [chat]);
    }
}
