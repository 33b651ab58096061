//! Which folders are one project, and which project a question is about.

use std::fs;

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Codex, Sandbox};

fn session(sandbox: &Sandbox, id: &str, cwd: impl AsRef<std::path::Path>) {
    Claude::new(id).at(sandbox.home.join(cwd).to_str().unwrap()).user("heron").save(sandbox);
}

fn found(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let mut found = sandbox.found(&format!("--limit 20 {flags} heron"));
    found.sort();
    found
}

#[test]
fn worktrees_subfolders_and_clones_are_one_project_even_once_deleted() {
    let sandbox = Sandbox::new();
    let shop = sandbox.at("shop");
    shop.git(&["init", "-q"]);
    shop.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    shop.git(&["worktree", "add", "-q", "../lisbon"]);
    shop.git(&["clone", "-q", ".", "../copy"]);
    shop.git(&["remote", "add", "origin", "git@example.com:acme/shop.git"]);
    session(&sandbox, "1-worktree", "lisbon");
    session(&sandbox, "2-subfolder", "shop/src/gone");
    session(&sandbox, "3-clone", "copy");
    session(&sandbox, "4-layout", "/Users/u/conductor/workspaces/shop/oslo");
    session(&sandbox, "5-name", r"C:\code\Shop");
    Codex::new("6-remote", json!({ "cwd": "/gone/7", "git": { "repository_url": "https://example.com/acme/shop" } }))
        .user("heron")
        .save(&sandbox);
    session(&sandbox, "7-stranger", "/work/blog");
    sandbox.acg("sync");
    fs::remove_dir_all(sandbox.path("lisbon")).unwrap();
    sandbox.acg("sync --rebuild");
    assert_eq!(
        found(&sandbox.at("shop/docs"), ""),
        ["1-worktree", "2-subfolder", "3-clone", "4-layout", "5-name", "6-remote"]
    );
    holds!(shop.acg("search heron"), "From project shop,");
    assert_eq!(found(&shop, "--all-projects").len(), 7);
    assert_eq!(found(&shop, "--project BLOG"), ["7-stranger"]);
}

#[test]
fn unrelated_repositories_of_one_name_stay_apart() {
    let sandbox = Sandbox::new();
    session(&sandbox, "acme", sandbox.repository("a/api", "git@example.com:acme/api"));
    session(&sandbox, "other", sandbox.repository("b/api", "git@example.com:other/api"));
    assert_eq!(found(&sandbox.at("a/api"), ""), ["acme"]);
    assert_eq!(found(&sandbox, "--project other/api"), ["other"]);
    assert_eq!(found(&sandbox, "--project ~/b/api"), ["other"]);
    holds!(sandbox.error("search --project api heron"), "example.com/acme/api, example.com/other/api");
    holds!(sandbox.error("search --project apo heron"), "No project `apo`", "api");
}

#[test]
fn a_caller_without_history_searches_everything_and_is_told() {
    let sandbox = Sandbox::new();
    session(&sandbox, "aaaa1111", "/work/shop");
    holds!(sandbox.acg("search heron"), "all projects (this folder is not one)", "aaaa1111");
    // Its own session, which is all that a new project has, is no history.
    session(&sandbox, "bbbb2222", "fresh");
    let fresh = sandbox.at("fresh").with("CLAUDE_CODE_SESSION_ID", "bbbb2222");
    holds!(fresh.acg("search heron"), "all projects (fresh has no history yet)", "aaaa1111"; not "bbbb2222");
}

#[test]
fn a_better_match_in_another_project_is_pointed_out_and_not_shown() {
    let sandbox = Sandbox::new();
    session(&sandbox, "aaaa1111", sandbox.repository("shop", "git@example.com:acme/shop"));
    Claude::new("bbbb2222").at("/work/blog").agent("The egret feed is cached.").save(&sandbox);
    let reply = sandbox.at("shop").acg("search egret feed");
    assert!(reply.starts_with("No strong match in project shop"));
    holds!(reply, "project blog matches better", "--all-projects"; not "bbbb2222");
}

#[test]
fn a_repository_keeps_its_past_when_it_moves_or_gains_a_remote_and_a_new_one_in_its_place_does_not_get_it() {
    let sandbox = Sandbox::new();
    sandbox.at("w").git(&["init", "-q"]);
    session(&sandbox, "1-early", "w");
    sandbox.acg("sync");
    sandbox.at("w").git(&["remote", "add", "origin", "git@example.com:acme/pay"]);
    session(&sandbox, "2-late", "w");
    sandbox.acg("sync");
    fs::rename(sandbox.path("w"), sandbox.path("moved")).unwrap();
    session(&sandbox, "3-stranger", sandbox.repository("w", "git@example.com:other/blog"));
    assert_eq!(found(&sandbox.at("moved"), ""), ["1-early", "2-late"]);
    assert_eq!(found(&sandbox.at("w"), ""), ["3-stranger"]);
    sandbox.settings("private: [example.com/acme/*]");
    assert_eq!(found(&sandbox, ""), ["3-stranger"]);
}
