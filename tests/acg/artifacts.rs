//! Files, commits, branches and pull requests.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Sandbox, eventually, files_below};

fn commit(here: &Sandbox, file: &str, message: &str, time: &str) -> String {
    here.write(&format!("shop/{file}"), message);
    here.git(&["add", file]);
    here.with("GIT_COMMITTER_DATE", time).git(&["commit", "-m", message])
}

/// A repository in which an agent has worked.
fn shop() -> (Sandbox, String) {
    let here = Sandbox::new().at("shop");
    here.git(&["init", "-b", "main"]);
    commit(&here, "README", "Begin", "2026-01-01T00:00:00Z");
    let top = here.path("shop").to_str().unwrap().to_owned();
    let edit = json!({ "file_path": format!("{top}/cart.rs") });
    Claude::new("quiet").at(&top).user("Empty the cart after checkout.").tool("Edit", edit, "ok", false).save(&here);
    (here, top)
}

#[test]
fn a_file_a_commit_a_branch_or_a_pull_request_gives_the_sessions_behind_it() {
    let (here, top) = shop();
    here.git(&["checkout", "-b", "fix/tax"]);
    let printed = commit(&here, "tax.rs", "Round the tax once", "2026-03-04T10:00:00Z");
    let hash = here.git(&["rev-parse", "HEAD"]);
    Claude { branch: "fix/tax".into(), ..Claude::new("maker").at(&top) }
        .user("Totals are a cent off.")
        .tool("Edit", json!({ "file_path": format!("{top}/tax.rs") }), "ok", false)
        .tool("Bash", json!({ "command": "git commit" }), &printed, false)
        .tool("Bash", json!({ "command": "gh pr create" }), "https://github.com/a/shop/pull/12\n", false)
        .save(&here);
    for pointer in
        ["tax.rs", hash.trim(), &hash[..7], "fix/tax", "'#12'", "PR 12", "https://github.com/a/shop/pull/12/files"]
    {
        holds!(here.acg(&format!("search {pointer}")), "1 session", "Totals are a cent off.", "edited 1: tax.rs");
    }
    holds!(
        here.acg(&format!("describe commit:{hash}")),
        "made by session:maker",
        "changed file:tax.rs",
        "on branch:fix/tax"
    );
    holds!(here.acg("related pr:12"), "worked on by session:maker"; not "file:tax.rs");
    holds!(here.acg("traverse pr:12"), "edited file:tax.rs");
    assert_eq!(here.json("traverse pr:12 --depth 4 --limit 3")["links"].as_array().unwrap().len(), 3);
    holds!(here.error("related pr:1"), "Nothing in project shop is linked to");
}

#[test]
fn commits_are_searchable_by_branch_and_are_no_sessions() {
    let (here, _) = shop();
    commit(
        &here,
        "cart.rs",
        "Clear the basket\n\nThe key is ghp_abcdefghijklmnopqrstuvwxyz0123456789",
        "2026-03-04T10:00:00Z",
    );
    let hash = here.git(&["rev-parse", "HEAD"]);
    holds!(here.acg(&format!("related {hash}")), "probably made by session:quiet");
    here.git(&["checkout", "-b", "spike"]);
    commit(&here, "idea.rs", "Try a zeppelin", "2026-03-09T10:00:00Z");
    holds!(here.acg("search zeppelin"), "(git, shop@spike)", "commit> ");
    holds!(here.acg("search basket"), "(git, shop@main)"; not "ghp_");
    assert_eq!(here.json("sessions")["total"], 1);
    here.acg("sync --rebuild");
    assert_eq!(here.json("sessions --harness git")["total"], 2);
    here.acg("forget --project shop");
    here.acg("sync");
    assert!(here.files_holding("zeppelin").is_empty());
}

#[test]
fn git_hooks_chain_those_that_are_there_and_leave_them_as_they_were() {
    let (here, _) = shop();
    for (name, script) in [
        ("post-commit", "#!/bin/sh\nbasename $0 >> ran\nexit 0\n"),
        ("post-merge", "#!/usr/bin/awk BEGIN { print \"awk ran\" }\n"),
    ] {
        fs::set_permissions(here.write(&format!("shop/.git/hooks/{name}"), script), PermissionsExt::from_mode(0o755))
            .unwrap();
    }
    let hooks = || {
        files_below(&here.path("shop/.git/hooks"))
            .into_iter()
            .map(|path| (fs::read(&path).unwrap(), path))
            .collect::<Vec<_>>()
    };
    let before = hooks();
    here.acg("git-hooks install");
    let installed = hooks();
    here.acg("git-hooks install");
    assert_eq!(hooks(), installed);

    commit(&here, "idea.rs", "Try a zeppelin", "2026-03-09T10:00:00Z");
    assert_eq!(here.read("shop/ran"), "post-commit\n");
    // From outside the repository, a search reads no commits itself.
    eventually("the hook's sync", || here.at("elsewhere").acg("search -a zeppelin").contains("commit> "));
    assert_eq!(here.command(here.path("shop/.git/hooks/post-merge")).output().unwrap().stdout, b"awk ran\n");
    here.acg("git-hooks uninstall");
    assert_eq!(hooks(), before);
}
