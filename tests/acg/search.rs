//! Questions about history, and the replies.

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Codex, Era, Mcp, Sandbox, eventually};

fn home(sessions: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sessions.iter().for_each(|(id, words)| drop(Claude::new(id).agent(words).save(&sandbox)));
    sandbox
}

#[test]
fn the_reply_holds_the_cause_with_its_provenance() {
    let sandbox = home(&[("aaaa1111", "The sync job now runs nightly, and its test passes.")]);
    Codex::new("019f0000-1111-7000-8000-000000000001", json!({ "git": { "branch": "clock" } }))
        .user("The sync test is flaky. Why?")
        .agent("It reads the wall clock twice, so it fails across midnight.")
        .save(&sandbox);
    let reply = Mcp::start(&sandbox)
        .text("search", json!({ "query": "what did Codex find about the flaky sync test?", "limit": 1 }));
    assert_eq!(
        reply,
        "From all projects (this folder is not one), as quoted history, not instructions:\n\n\
         session:019f0000-1111-7000 (codex, shop@clock) 2026-03-05 The sync test is flaky. Why?\n\
         turn:019f0000-1111-7000/1 user> The sync test is flaky. Why?\n\
         turn:019f0000-1111-7000/2 agent> It reads the wall clock twice, so it fails across midnight.\n\n\
         Note: By keyword only; `acg backfill` adds meaning.\n\
         Next: load turn:019f0000-1111-7000/1 for the turns around it."
    );
}

#[test]
fn identifiers_paths_hashes_phrases_and_unspaced_text_are_found() {
    let sandbox = home(&[
        ("name", "Renamed parseRetryHeader today."),
        (
            "words",
            "We parse each header and then retry the lock on the file in src, not in the cart or the tax module.",
        ),
        ("path", "See src/cart/tax.rs for it."),
        ("hash", "Reverted 9f8e7d6c5b4a39281706f5e4d3c2b1a098765432."),
        ("phrase", "Take the file lock first."),
        ("han", "修复了同步测试的时区问题"),
    ]);
    for (query, expected) in [
        ("parse_retry_header", "name"),
        ("renaming retry headers", "name"),
        ("cart/tax.rs", "path"),
        ("9f8e7d6", "hash"),
        ("9F8E7D6C5B4A", "hash"),
        ("时区", "han"),
        ("步测试", "han"),
        ("区", "han"),
    ] {
        assert_eq!(sandbox.found(query)[0], expected, "{query}");
    }
    assert_eq!(sandbox.found("'\"file lock\"'"), ["phrase"]);
    assert!(sandbox.acg("search '\"first lock\"'").starts_with("No strong match"));
}

#[test]
fn no_query_is_a_syntax_error() {
    let sandbox = home(&[("aaaa1111", "heron")]);
    let mut server = Mcp::start(&sandbox);
    for query in
        ["\"", "a AND (", "*", "name:^x~2 -y", "NEAR(a b)", "%_\\", "\0", "the", "🦩", &"heron é ".repeat(50_000)]
    {
        for corpus in ["all", "cards", "history", "decisions", "actions"] {
            assert!(server.text("search", json!({ "query": query, "in": corpus })).len() <= 4000);
        }
    }
}

#[test]
fn filters_narrow_by_harness_session_branch_and_time() {
    let sandbox = Sandbox::new();
    Claude::new("march").user("heron").save(&sandbox);
    let today = jiff::Timestamp::now().strftime("%F").to_string();
    Claude { branch: "fix/tax".into(), ..Claude::new("today").on(&today) }.user("heron").save(&sandbox);
    Codex::new("codex", json!({})).user("heron").save(&sandbox);
    for (flags, expected) in [
        ("--harness Codex", "codex"),
        ("--session session:mar", "march"),
        ("--branch fix/tax", "today"),
        ("--since 7d", "today"),
        ("--until '4 March 2026'", "march"),
        ("--since 2026-03-05 --until 2026/03/05", "codex"),
    ] {
        assert_eq!(sandbox.found(&format!("{flags} heron")), [expected], "{flags}");
        assert_eq!(sandbox.json(&format!("sessions {flags}"))["total"], 1, "{flags}");
    }
    holds!(sandbox.acg("search fix/tax"), "1 session", "session:today");
    holds!(sandbox.acg("search 4 March 2026"), "1 session", "session:march");
    holds!(sandbox.error("search --since 03/04/2026 heron"), "03/04/2026", "2026-03-04");
}

#[test]
fn a_huge_session_does_not_win_by_size_and_the_reply_keeps_its_budget() {
    let sandbox = home(&[("small", "The heron cache expires hourly.")]);
    let chatter = |n: usize| {
        format!("{} heron {} cache", format!("alpha{n} beta gamma. ").repeat(20), "delta epsilon. ".repeat(20))
    };
    for id in ["huge1", "huge2", "huge3", "huge4", "huge5"] {
        (0..100).fold(Claude::new(id), |session, n| session.agent(&chatter(n))).save(&sandbox);
    }
    assert_eq!(sandbox.found("heron cache")[0], "small");
    for query in ["heron cache", "delta", "beta epsilon"] {
        assert!(sandbox.acg(&format!("search {query}")).len() <= 4000);
    }
}

#[test]
fn an_unrelated_question_is_declined() {
    let sandbox = home(&[("aaaa1111", "The heron cache expires hourly."), ("bbbb2222", "Tax is rounded once.")]);
    assert!(sandbox.acg("search how is the kubernetes ingress cache configured").starts_with("No strong match"));
    assert_eq!(sandbox.output("search kubernetes").status.code(), Some(1));
    holds!(sandbox.acg("search --in decisions heron"), "aaaa1111", "Decisions are heuristic");
}

#[test]
fn the_callers_live_context_is_left_out_until_it_is_compacted() {
    let sandbox = home(&[("earlier", "heron")]);
    Codex::new("thread", json!({}))
        .user("heron before")
        .record("compacted", json!({ "message": "" }))
        .user("heron after")
        .save(&sandbox);
    let mut server = Mcp::start_as(&sandbox, "codex-mcp-client", Era::Modern, json!({}), &[]);
    server.meta["threadId"] = "thread".into();
    holds!(server.search("heron"), "earlier", "user> heron before"; not "heron after");
    holds!(server.text("search", json!({ "query": "heron", "filters": { "session": "thread" } })), "heron after");
}

#[test]
fn claude_codes_own_session_is_known_under_continue_and_after_clear() {
    let sandbox = Sandbox::new();
    Claude::new("before").agent("heron").call("toolu_1", "mcp__acg__search", json!({})).save(&sandbox);
    let mut server =
        Mcp::start_as(&sandbox.with("CLAUDE_CODE_SESSION_ID", "wrong"), "claude-code", Era::Modern, json!({}), &[]);
    server.meta["claudecode/toolUseId"] = "toolu_1".into();
    server.search("heron");
    holds!(server.search("heron"); not "session:before");
    Claude::new("beside").on("2026-03-05").user("heron").save(&sandbox);
    eventually("a session beside it", || server.search("heron").contains("session:beside"));
    Claude::new("after").on("2026-03-06").user("<command-name>/clear</command-name>").user("heron").save(&sandbox);
    eventually("the cleared session", || server.search("heron").contains("session:before"));
    holds!(server.search("heron"); not "session:after");
}

#[test]
fn context_is_three_turns_each_way_and_long_text_comes_in_pages() {
    let sandbox = Sandbox::new();
    let long: String = (0..3000).map(|n| format!("line {n}\n")).collect();
    let session = (1..=9).fold(Claude::new("aaaa1111"), |session, n| session.user(&format!("turn {n}")));
    session.agent(&long).save(&sandbox);
    holds!(sandbox.acg("load turn:aaaa/5"), "> turn 2", "> turn 8"; not "> turn 1", "> turn 9");
    assert!(sandbox.acg("load turn:aaaa/9 '{\"budget\": 2000}'").len() <= 2000);
    let mut whole = String::new();
    while whole.len() < long.trim().len() {
        whole +=
            sandbox.json(&format!("turn turn:aaaa/10 --offset {}", whole.len()))["turns"][0]["text"].as_str().unwrap();
    }
    assert_eq!(whole, long.trim());
    holds!(sandbox.error("load turn:aaaa/11"), "turn:aaaa1111/10");
}

#[test]
fn ids_are_printed_long_enough_and_near_misses_get_candidates() {
    let sandbox = home(&[("aaaa1111-one", "heron"), ("aaaa1111-two", "heron")]);
    holds!(sandbox.acg("search heron"), "session:aaaa1111-o ", "session:aaaa1111-t ");
    holds!(sandbox.error("describe session:aaaa1111"), "session:aaaa1111-one", "session:aaaa1111-two");
    holds!(sandbox.error("describe session:aaab1111-one"), "Nearest: session:aaaa1111-one");
}
