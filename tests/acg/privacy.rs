//! What must not be stored, or must not stay.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;

use crate::holds;
use crate::support::{ACG, Claude, Codex, CursorEditor, Mcp, Sandbox};

/// One word that no rule knows, so that the index would hold it as it is.
const WORD: &str = "zq7plumxk";

#[test]
fn secrets_are_removed_before_anything_is_stored() {
    let sandbox = Sandbox::new();
    let key = format!("-----BEGIN {0}-----\n{WORD}AAAAAAAAAAAAAAAA\n-----END {0}-----", "PRIVATE KEY");
    Claude::new("aaaa1111")
        .user(&format!("deploy with DB_PASSWORD={WORD}"))
        .tool("Bash", json!({ "command": format!("curl -u me:{WORD} host") }), &format!("Exit code 1\n{key}"), true)
        .save(&sandbox);
    Codex::new("bbbb2222", json!({ "git": { "repository_url": format!("https://me:{WORD}@example.com/a/shop") } }))
        .user("go")
        .save(&sandbox);
    holds!(sandbox.acg("load session:aaaa1111"), "DB_PASSWORD=[redacted]", "curl -u me:[redacted] host");
    assert_eq!(sandbox.files_holding(WORD), [] as [&std::path::Path; 0]);
    assert_eq!(fs::metadata(sandbox.path(".context-gateway/state")).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_forgotten_session_leaves_no_byte_and_never_returns() {
    let sandbox = Sandbox::new();
    let session = Claude::new("aaaa1111").user(WORD).tool("Bash", json!({ "command": WORD }), "", false).save(&sandbox);
    sandbox.write(
        ".claude/projects/-project/agent-a1.jsonl",
        Claude::new("aaaa1111").on("2026-03-05").agent(WORD).lines(0),
    );
    Claude::new("bbbb2222").user("heron").save(&sandbox);
    let mut server = Mcp::start(&sandbox);
    holds!(server.search(WORD), "aaaa1111");
    assert!(!sandbox.files_holding(WORD).is_empty());

    holds!(sandbox.acg("forget session:aaaa1111"), "Erased 2 sessions");
    assert!(sandbox.files_holding(WORD).is_empty());
    holds!(server.search(WORD); not "aaaa1111");
    Claude { id: "cccc3333".into(), ..session.clone() }.user("a fork").save(&sandbox);
    session.agent(WORD).append(&sandbox);
    sandbox.acg("sync --rebuild");
    assert!(sandbox.files_holding(WORD).is_empty());
    assert_eq!(sandbox.found("heron"), ["bbbb2222"]);
}

#[test]
fn a_forgotten_project_goes_and_others_stay() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").at("/work/vault").user(WORD).save(&sandbox);
    Claude::new("bbbb2222").user("heron").save(&sandbox);
    holds!(sandbox.error("forget --project '*'"), "Name one project");
    holds!(sandbox.acg("forget --project vault"), "Erased 1 session");
    sandbox.acg("sync --rebuild");
    assert!(sandbox.files_holding(WORD).is_empty());
    assert_eq!(sandbox.found("heron"), ["bbbb2222"]);
}

#[test]
fn a_forgotten_string_is_masked_now_and_later_without_being_kept() {
    let sandbox = Sandbox::new();
    let long = format!("{} the code is {WORD}", "filler ".repeat(100));
    let session = Claude::new("aaaa1111")
        .user(&long)
        .user(WORD)
        .tool("Bash", json!({ "command": format!("open {WORD}") }), "", false)
        .save(&sandbox);
    sandbox.skill(".claude/skills/door", &format!("Opens with {WORD}"), "");
    sandbox.acg("sync");
    let mut forget =
        sandbox.command(ACG).args(["forget", "--secret"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    std::io::Write::write_all(&mut forget.stdin.take().unwrap(), format!("{WORD}\r\n").as_bytes()).unwrap();
    assert!(forget.wait().unwrap().success());
    assert_eq!(sandbox.files_holding(WORD), [] as [&std::path::Path; 0]);

    session.agent(&format!("again {WORD}")).append(&sandbox);
    sandbox.acg("sync --rebuild");
    assert!(sandbox.files_holding(WORD).is_empty());
    holds!(sandbox.acg("load session:aaaa1111"), "the code is [redacted]", "open [redacted]", "again [redacted]"; not WORD);
}

#[test]
fn new_exclusions_and_rules_reach_archived_sessions() {
    let sandbox = Sandbox::new();
    let archived =
        [Claude::new("aaaa1111").at("/work/vault").user(WORD), Claude::new("bbbb2222").user("ticket ACME-4711")];
    let archived = archived.map(|session| session.save(&sandbox));
    Claude::new("cccc3333").at("/work/vault/.worktrees/1").user("egret").save(&sandbox);
    sandbox.acg("sync");
    archived.iter().for_each(|session| fs::remove_file(sandbox.path(&session.file())).unwrap());

    sandbox.settings("\u{feff}exclude: Vault\r\nredact: ['ACME-\\d+']\r\n");
    holds!(sandbox.acg("search ticket"), "ticket [redacted]");
    assert!([WORD, "egret", "ACME-4711"].iter().all(|text| sandbox.files_holding(text).is_empty()));
    sandbox.settings("");
    assert_eq!(sandbox.found("egret"), ["cccc3333"]);
}

#[test]
fn excluding_a_folder_spares_a_stranger_of_the_same_name() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").at("/clients/api").user(WORD).save(&sandbox);
    Claude::new("bbbb2222").at(&sandbox.repository("code/api", "git@example.com:me/api")).user("heron").save(&sandbox);
    sandbox.settings("exclude: [/clients]");
    assert_eq!(sandbox.found("heron"), ["bbbb2222"]);
    assert!(sandbox.files_holding(WORD).is_empty());
}

#[test]
fn a_private_project_is_visible_only_from_inside_it() {
    let sandbox = Sandbox::new();
    let vault = sandbox.repository("vault", "git@example.com:me/vault");
    sandbox.repository("clone", "https://example.com/me/vault.git");
    Claude::new("aaaa1111")
        .at(&vault)
        .user("heron")
        .tool("Bash", json!({ "command": "heron" }), "", false)
        .save(&sandbox);
    sandbox.settings("private: [~/vault]");
    for outside in [sandbox.clone(), sandbox.at("elsewhere/vault")] {
        for line in ["search -a heron", "search heron", "sessions -a", "actions -a", "map"] {
            holds!(outside.acg(line); not "aaaa1111");
        }
        for line in [
            "describe session:aaaa1111",
            "load turn:aaaa1111/1",
            "describe session:aaaa2",
            "search --project vault heron",
        ] {
            holds!(outside.error(line); not "session:aaaa1111", "heron");
        }
    }
    assert_eq!(sandbox.at("vault/src").found("heron"), ["aaaa1111"]);
    assert_eq!(sandbox.at("clone").found("heron"), ["aaaa1111"]);
}

#[test]
fn a_subagent_is_as_private_as_its_parent_wherever_it_ran_and_whichever_is_read_first() {
    for (setting, parent_first) in [("private", true), ("private", false), ("exclude", true), ("exclude", false)] {
        let sandbox = Sandbox::new();
        sandbox.settings(&format!("{setting}: [vault]"));
        let parent = Claude::new("aaaa1111").at("/work/vault").user("go");
        let child = Claude::new("aaaa1111").at("/scratch").on("2026-03-05").agent(WORD);
        let mut files = [(parent.file(), parent), (".claude/projects/-project/agent-a1.jsonl".into(), child)];
        files.rotate_left(usize::from(!parent_first));
        for (file, session) in files {
            sandbox.write(&file, session.lines(0));
            sandbox.acg("sync");
        }
        assert!(sandbox.found(WORD).is_empty());
        assert!(setting == "private" || sandbox.files_holding(WORD).is_empty());
    }
}

#[test]
fn a_forgotten_string_leaves_subscriptions_too() {
    let sandbox = Sandbox::new();
    sandbox.acg("subscribe plumxk99");
    sandbox.fed("forget --secret", "plumxk99");
    assert!(sandbox.files_holding("plumxk99").is_empty());
}

#[test]
fn an_agents_command_is_not_the_users_word() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("A heron").save(&sandbox);
    let agent = sandbox.with("CODEX_THREAD_ID", "bbbb2222");
    holds!(agent.error("forget aaaa1111"), "the user's word");
    holds!(sandbox.with("GEMINI_CLI", "1").error("forget aaaa1111"), "the user's word");
    assert_eq!(sandbox.found("heron"), ["aaaa1111"]);
    agent.acg("forget aaaa1111 --yes");
    assert_eq!(sandbox.found("heron"), [""; 0]);
}

#[test]
fn sessions_without_a_folder_are_named_unknown_in_rules_too() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("A heron").save(&sandbox);
    CursorEditor::new(&sandbox).chat("loose", [serde_json::json!({ "type": 1, "text": "A plumxk heron" })]);
    assert_eq!(sandbox.found("heron --project unknown"), ["loose"]);
    sandbox.settings("private: unknown");
    assert_eq!(sandbox.found("heron"), ["aaaa1111"]);
    sandbox.settings("exclude: unknown");
    sandbox.acg("sync --rebuild");
    assert!(sandbox.files_holding("plumxk").is_empty());
}

#[test]
fn the_user_hears_what_a_rule_erased_and_of_one_that_is_misspelt() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").at("/work/payroll").user("A heron").save(&sandbox);
    Claude::new("bbbb2222").at("/work/blog").user("A zebra").save(&sandbox);
    sandbox.settings("private: [payrol, not-begun-yet]");
    holds!(sandbox.acg("sync"), "`payrol`", "does not guard payroll"; not "not-begun-yet");
    holds!(sandbox.acg("doctor"), "PROBLEM", "`payrol`");
    sandbox.settings("private: payroll\nexclude: blog");
    holds!(sandbox.acg("sync"), "Erased 1 stored session"; not "names no project");
}

#[test]
fn a_pattern_that_matches_nearly_anything_breaks_nothing() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("We decided to use a heron.").edit("pond.rs").save(&sandbox);
    sandbox.odd_servers(&["plain"]);
    sandbox.acg("servers probe plain");
    for settings in ["redact: ['[a-z0-9]{2,}']", ""] {
        sandbox.settings(settings);
        for line in ["sync --rebuild", "servers probe plain", "servers health", "cards", "decisions", "stats"] {
            sandbox.acg(line);
        }
    }
    assert_eq!(sandbox.found("heron"), ["aaaa1111"]);
}

#[test]
fn a_session_that_goes_into_a_guarded_folder_is_guarded_with_it() {
    for (setting, is_set_first) in [("private", true), ("private", false), ("exclude", true), ("exclude", false)] {
        let sandbox = Sandbox::new();
        let vault = sandbox.repository("vault", "https://example.com/acme/vault");
        let set = || sandbox.settings(&format!("{setting}: [vault, blog]"));
        is_set_first.then(set);
        let session = Claude::new("aaaa1111").at(&sandbox.home.to_string_lossy()).user("Look around").save(&sandbox);
        Claude::new("bbbb2222").user("A heron").at("/work/shop/blog").agent("It is fed").save(&sandbox);
        sandbox.acg("sync");
        session.at(&vault).agent(WORD).append(&sandbox);
        sandbox.acg("sync");
        set();
        assert!(sandbox.found(WORD).is_empty());
        assert_eq!(sandbox.found("heron"), ["bbbb2222"]);
        match setting {
            "private" => assert_eq!(sandbox.at("vault").found(WORD), ["aaaa1111"]),
            _ => assert!(sandbox.files_holding(WORD).is_empty()),
        }
    }
}

#[test]
fn a_visitor_is_still_held_to_the_rules_of_where_it_began_and_goes_back_there() {
    let sandbox = Sandbox::new();
    let [shop, vault] = ["shop", "vault"].map(|it| sandbox.repository(it, &format!("https://example.com/a/{it}")));
    Claude::new("aaaa1111").at(&shop).user(WORD).at(&vault).agent("Seen").save(&sandbox);
    sandbox.settings("private: vault");
    holds!(sandbox.at("vault").acg("resume aaaa1111"), &*format!("cd {shop}"));
    sandbox.settings("private: shop");
    assert_eq!([sandbox.found(WORD), sandbox.at("shop").found(WORD)], [vec![], vec!["aaaa1111"]]);
    for settings in ["private: vault", "private: vault\nexclude: shop"] {
        sandbox.settings(settings);
        sandbox.acg("sync");
    }
    assert!(sandbox.files_holding(WORD).is_empty());
}

#[test]
fn a_subagent_in_an_excluded_folder_takes_its_parent_whichever_is_read_first() {
    for parent_first in [true, false] {
        let sandbox = Sandbox::new();
        let vault = sandbox.repository("vault", "https://example.com/a/vault");
        sandbox.settings("exclude: vault");
        let parent = Claude::new("aaaa1111").user("Go").agent(WORD);
        let child = Claude::new("aaaa1111").at(&vault).on("2026-03-05").agent("Seen");
        let mut files = [(parent.file(), parent), (".claude/projects/-project/agent-a1.jsonl".into(), child)];
        files.rotate_left(usize::from(!parent_first));
        for (file, session) in files {
            sandbox.write(&file, session.lines(0));
            sandbox.acg("sync");
        }
        std::fs::remove_dir_all(vault).unwrap();
        sandbox.settings("exclude: [vault, other]");
        sandbox.acg("sync");
        assert!(sandbox.files_holding(WORD).is_empty());
    }
}

#[test]
fn a_visit_to_a_deleted_namesake_of_an_excluded_project_erases_nothing() {
    let sandbox = Sandbox::new();
    let api = sandbox.repository("api", "https://example.com/a/api");
    Claude::new("aaaa1111").at(&api).user("A heron").save(&sandbox);
    Claude::new("bbbb2222").user("A heron").at("/scratch/api").agent("Seen").save(&sandbox);
    sandbox.acg("sync");
    sandbox.settings("exclude: [~/api, example.com/a/api]");
    assert_eq!(sandbox.found("heron"), ["bbbb2222"]);
}
