//! Who wrote a line, and what made an error stop.

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Codex, Sandbox};

const ROUND: &str = "fn round_total(cents: f64) -> i64 {\n    cents.round() as i64\n}\n";
const VAT: &str = "fn vat_of(cents: i64) -> i64 {\n    cents * rate_in_percent() / 100\n}\n";

#[test]
fn blame_goes_by_the_text_and_not_by_who_touched_the_file_last() {
    let sandbox = Sandbox::new();
    let shop = sandbox.repository("shop", "https://example.com/a/shop");
    let write = |text: &str| json!({ "file_path": format!("{shop}/tax.rs"), "content": text });
    Claude::new("rounder")
        .at(&shop)
        .user("Round the basket total once.")
        .user("yes")
        .tool("Write", write(ROUND), "ok", false)
        .save(&sandbox);
    let patch =
        format!("*** Begin Patch\n*** Update File: tax.rs\n+{}\n*** End Patch", VAT.trim().replace('\n', "\n+"));
    Codex::new("taxer", json!({ "cwd": shop }))
        .user("Charge VAT on orders.")
        .tool("apply_patch", json!(patch), "Success.")
        .save(&sandbox);
    let rewrite = Claude::new("copier").at(&shop).on("2026-06-01").user("Reformat the tax module.");
    rewrite
        .tool("Write", write(&format!("{ROUND}{VAT}")), "ok", false)
        .tool("Write", write("// typed in by a person"), "no", true)
        .save(&sandbox);
    let here = sandbox.at("shop");
    sandbox.write(
        "shop/tax.rs",
        format!("{ROUND}{VAT}// typed in by a person\n").replace("    ", "\t").replace('\n', "\r\n"),
    );

    holds!(here.acg("blame tax.rs:2"), "session:rounder", "user> Round the basket total once."; not "copier");
    holds!(here.acg("blame tax.rs:5"), "session:taxer", "user> Charge VAT on orders.");
    holds!(here.acg("blame tax.rs:7"), "No strong match");
    holds!(here.acg("blame tax.rs"), "wrote lines 1-3", "wrote lines 4-6"; not "copier");
    holds!(here.error("blame tax.rs:8"), "has 7 lines");
    let edit = json!({ "file_path": format!("{shop}/tax.rs"), "old_string": "percent", "new_string": "points" });
    let patch = json!([{ "lines": ["-    cents * rate_in_percent() / 100", "+    cents * rate_in_points() / 100"] }]);
    let result = json!({
        "type": "user", "message": { "content": [{ "type": "tool_result", "tool_use_id": "t" }] },
        "toolUseResult": { "filePath": "tax.rs", "structuredPatch": patch },
    });
    Claude::new("tweaker").at(&shop).on("2026-07-01").call("t", "Edit", edit).record(result).save(&sandbox);
    sandbox.write("shop/tax.rs", VAT.replace("percent", "points"));
    holds!(here.acg("blame tax.rs:2"), "session:tweaker");
    sandbox.write("shop/moved.rs", VAT);
    holds!(here.acg("blame moved.rs:2"), "session:taxer", "in tax.rs");
}

#[test]
fn a_shell_write_is_an_edit_unless_it_failed() {
    let sandbox = Sandbox::new();
    let run = |command: &str| json!({ "command": command });
    Claude::new("shell")
        .user("Set up the configuration.")
        .tool("Bash", run("cd conf && cat > app.toml <<EOF\nlisten_address = 'localhost'\nEOF"), "", false)
        .tool("Bash", run("sed -i s/a/b/ conf/db.toml"), "Exit code 2\nno such file", true)
        .save(&sandbox);
    holds!(sandbox.acg("actions --file conf"), "write conf/app.toml [ok]"; not "db.toml", "run ");
    holds!(sandbox.acg("actions --file conf --outcome failed"), "write conf/db.toml [exit 2]");
}

#[test]
fn a_pasted_error_gives_what_was_changed_until_it_stopped() {
    const ERROR: &str = "error[E0432]: unresolved import serde_yaml";
    let sandbox = Sandbox::new();
    let (run, edit) =
        (|it: &str| json!({ "command": it }), |it: &str| json!({ "file_path": format!("/work/shop/{it}") }));
    Claude::new("fixer")
        .user("Make the tests pass.")
        .tool("Bash", run("cargo test tax"), &format!("Exit code 101\n{ERROR}"), true)
        .tool("Edit", edit("src/lib.rs"), "ok", false)
        .tool("Bash", run("cargo test tax 2>&1 | tail"), ERROR, false)
        .tool("Bash", run("cat Cargo.toml"), "", false)
        .agent("The problem is that the crate is only a dev-dependency.")
        .tool("Edit", edit("Cargo.toml"), "ok", false)
        .tool("Bash", run("cargo test"), "ok", false)
        .tool("Edit", edit("README.md"), "ok", false)
        .save(&sandbox);
    for command in ["fix", "search --in actions"] {
        let reply = sandbox.acg(&format!("{command} '{ERROR}'"));
        holds!(reply, "only a dev-dependency", "edit Cargo.toml", "stopped at:\nturn:fixer/4 run cargo test [ok]"; not "README", "cat ");
    }
    holds!(sandbox.acg("fix 'error[E0599]: no method named flush found'"), "No strong match");
}

#[test]
fn a_command_that_works_under_a_wrapper_is_the_fix() {
    const ERROR: &str = "ModuleNotFoundError: No module named yaml";
    let sandbox = Sandbox::new();
    Claude::new("fixer")
        .user("Run the report.")
        .tool("Bash", json!({ "command": "python report.py" }), &format!("Exit code 1\n{ERROR}"), true)
        .tool("Bash", json!({ "command": "time python other.py" }), "Done", false)
        .tool("Bash", json!({ "command": "uv run python report.py" }), "Done", false)
        .save(&sandbox);
    holds!(sandbox.acg(&format!("fix '{ERROR}'")), "stopped at:\nturn:fixer/2 run uv run python report.py [ok]");
}
