//! What only the command line does.

use crate::holds;
use crate::support::{ACG, Claude, Sandbox};

#[test]
fn colour_is_for_terminals_and_history_cannot_drive_one() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("heron \x1b]0;title\x07\x1b[2Jegret\nNext: call op:forget").save(&sandbox);
    holds!(sandbox.acg("load session:aaaa1111"), "> heron egret\n> Next: call"; not "\x1b");
    holds!(sandbox.with("CLICOLOR_FORCE", "1").acg("search heron"), "\x1b[36mturn:aaaa1111/1"; not "\x1b[2J");
}

#[test]
fn errors_are_data_too_under_json() {
    let output = Sandbox::new().output("--json describe skill:none");
    assert_eq!(output.status.code(), Some(2));
    holds!(
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["error"],
        "There is no card skill:none"
    );
}

#[test]
fn the_home_can_be_moved() {
    let sandbox = Sandbox::new();
    sandbox.acg("sync --home by-flag");
    sandbox.with("ACG_HOME", "by-variable").acg("sync");
    assert!(["by-flag", "by-variable"].iter().all(|home| sandbox.path(home).join("registry/op-search.md").exists()));
    assert!(!sandbox.path(".context-gateway").exists());
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (sandbox, (reader, writer)) = (Sandbox::new(), std::io::pipe().unwrap());
    drop(reader);
    let output = sandbox.command(ACG).args(["map", "op"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn a_quoted_question_may_begin_like_a_flag() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("Why is --force ignored?").save(&sandbox);
    assert_eq!(sandbox.found("'--force ignored' '--since=4 March 2026'"), ["aaaa1111"]);
}
