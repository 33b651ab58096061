//! Card files: who owns which part, and what happens when sources change, break or go.

use std::fs;

use serde_json::json;

use crate::holds;
use crate::support::{Mcp, Sandbox, eventually, files_below};

const CARD: &str = ".context-gateway/registry/skill-pdf.md";

fn with_a_skill() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.skill(".claude/skills/pdf", "Fill in forms", "Use the tool.");
    sandbox.acg("sync");
    sandbox
}

#[test]
fn notes_are_kept_byte_for_byte_are_searchable_and_outlive_the_source() {
    let sandbox = with_a_skill();
    let notes = b"\r\n  Good for walrus permits. \xff\r\n<!-- END GENERATED -->\n\n";
    sandbox.append(CARD, notes);
    let ends_with_notes = || fs::read(sandbox.path(CARD)).unwrap().ends_with(&[b"-->\n", &notes[..]].concat());
    holds!(sandbox.acg("search walrus"), "skill:pdf");
    sandbox.skill(".claude/skills/pdf", "Sign forms", "Use the tool.");
    holds!(sandbox.acg("describe skill:pdf"), "Sign forms", "walrus permits");
    assert!(ends_with_notes());

    fs::remove_dir_all(sandbox.path(".claude/skills/pdf")).unwrap();
    sandbox.acg("reindex");
    holds!(sandbox.acg("search walrus"), "skill:pdf [missing]");
    holds!(sandbox.error("load skill:pdf"), "has gone");
    assert!(ends_with_notes());
    sandbox.skill(".claude/skills/pdf", "Sign forms", "Back.");
    holds!(sandbox.acg("load skill:pdf"), "Back.", "walrus permits");
}

#[test]
fn a_sync_removes_only_the_cards_that_this_machine_crawled() {
    let sandbox = with_a_skill();
    sandbox.write(".context-gateway/registry/skill-theirs.md", sandbox.read(CARD).replace("pdf", "theirs"));
    fs::remove_dir_all(sandbox.path(".claude/skills/pdf")).unwrap();
    holds!(sandbox.acg("sync"), "1 removed");
    assert_eq!(sandbox.cards(""), ["skill:theirs"]);
}

#[test]
fn a_hand_edit_shows_on_the_next_call_and_lasts_until_the_source_changes() {
    let sandbox = with_a_skill();
    let mut server = Mcp::start(&sandbox);
    server.search("forms");
    sandbox.write(CARD, sandbox.read(CARD).replace("Fill in forms", "Stamp permits"));
    sandbox.write(
        ".context-gateway/registry/Orders DB.md",
        "\u{feff}# Orders\r\n\r\nThe walrus warehouse: read-only.\r\n",
    );
    sandbox.write(
        ".context-gateway/registry/x.md",
        "---\nType: Doc\nname: runbook\ndescription: On call: what to do\n---\nRestart it.",
    );
    sandbox.skill(".claude/skills/other", "Another", "");
    holds!(server.search("permits"), "skill:pdf - Stamp permits");
    holds!(server.search("walrus warehouse"), "data:Orders-DB - Orders: The walrus warehouse");
    holds!(server.text("load", json!({ "id": "doc:runbook" })), "Restart it.");
    holds!(sandbox.acg("reindex"), "1 written");
    holds!(server.search("forms"), "skill:pdf - Fill in forms");
}

#[test]
fn a_large_catalog_notices_hand_edits_too() {
    let sandbox = with_a_skill();
    (0..1200).for_each(|n| drop(sandbox.write(&format!(".context-gateway/registry/d{n}.md"), "Some data")));
    let mut server = Mcp::start(&sandbox);
    (0..3).for_each(|_| drop(server.search("forms")));
    sandbox.append(CARD, "walrus");
    eventually("the edit", || server.search("walrus").contains("skill:pdf"));
    assert!(server.text("map", json!({ "category": "data" })).len() < 6500);
}

#[test]
fn ids_stay_with_their_assets_as_namesakes_come_and_go() {
    let sandbox = Sandbox::new();
    let define = |file: &str, command: &str| {
        sandbox.write(file, json!({ "mcpServers": { "db": { "command": command } } }).to_string())
    };
    define(".cursor/mcp.json", "first");
    sandbox.acg("sync");
    define(".claude.json", "second");
    holds!(sandbox.acg("servers list"), "server:db - MCP server: first", "server:db@claude-code - MCP server: second");
    sandbox.write(".cursor/mcp.json", "{}");
    define(".claude.json", "changed");
    holds!(sandbox.acg("servers list"), "1 server", "server:db@claude-code - MCP server: changed");
}

#[test]
fn a_broken_source_is_reported_by_line_and_keeps_its_card() {
    let sandbox = with_a_skill();
    sandbox.write(".cursor/mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
    sandbox.write(".codex/config.toml", "[mcp_servers.docs]\ncommand = 'docs'");
    sandbox.acg("sync");
    for (file, text, report) in [
        (".cursor/mcp.json", "{\n\"mcpServers\": {\n\"db\" \"plumcake\"", "~/.cursor/mcp.json:3: "),
        (".cursor/mcp.json", "", "~/.cursor/mcp.json:1: the file is empty"),
        (".cursor/mcp.json", "// {}", "~/.cursor/mcp.json:1: the file is empty, or all comments"),
        (
            ".cursor/mcp.json",
            "{\"mcpServers\": {\n\"db\": {\"args\": []}}}",
            "~/.cursor/mcp.json:2: server `db`: it has neither",
        ),
        (".codex/config.toml", "\nkey = plumcake", "~/.codex/config.toml:2: "),
        (".claude/skills/pdf/SKILL.md", "---\nname: pdf\ntags: [a\n---\n", "~/.claude/skills/pdf/SKILL.md:"),
        (
            ".context-gateway/registry/mine.md",
            "---\ntype: gadget\n---\n",
            "registry/mine.md:2: `gadget` is not a card kind",
        ),
    ] {
        sandbox.write(file, text);
        holds!(sandbox.acg("sync"), report; not "plumcake");
        assert_eq!(sandbox.cards(""), ["server:db", "server:docs", "skill:pdf"]);
    }
    fs::remove_file(sandbox.path(".cursor/mcp.json")).unwrap();
    fs::remove_file(sandbox.path(".claude/skills/pdf/SKILL.md")).unwrap();
    sandbox.skill(".claude/skills/new", "New", "");
    holds!(
        sandbox.acg("sync"),
        "~/.cursor/mcp.json:1: the file is missing",
        "pdf/SKILL.md:1: the skill's folder has no such file"
    );
    assert_eq!(sandbox.cards(""), ["server:db", "server:docs", "skill:new", "skill:pdf"]);
    sandbox.acg("reindex");
    assert_eq!(sandbox.cards(""), ["server:docs", "skill:new", "skill:pdf"]);
}

#[test]
fn a_name_cannot_escape_the_registry() {
    let sandbox = Sandbox::new();
    let names = ["../../escape", "/etc/x", "a\nid: op:sync", "..", "Db", "db"];
    let servers: serde_json::Value = names.iter().map(|name| (*name, json!({ "command": name }))).collect();
    sandbox.write(".claude.json", json!({ "mcpServers": servers }).to_string());
    assert_eq!(sandbox.cards("").len(), names.len());
    let strays =
        files_below(&sandbox.home).into_iter().filter(|file| file.extension().is_some_and(|ending| ending == "md"));
    assert!(
        strays.into_iter().all(|file| file
            .parent()
            .is_some_and(|folder| folder.ends_with("registry") || folder.ends_with("bootstrap")))
    );
}

#[test]
fn projects_do_not_take_names_from_each_other_or_from_the_user() {
    let sandbox = Sandbox::new();
    for name in ["shop", "blog"] {
        sandbox.repository(name, &format!("git@example.com:acme/{name}"));
        sandbox.skill(&format!("{name}/.claude/skills/deploy"), name, "");
        assert_eq!(sandbox.at(name).cards(""), ["skill:deploy"]);
    }
    let file = sandbox.at("shop").json("describe skill:deploy")["file"].as_str().unwrap().to_owned();
    sandbox.append(&file[2..], "walrus");
    sandbox.skill(".claude/skills/deploy", "mine", "");
    assert_eq!(sandbox.at("shop").cards(""), ["skill:deploy", "skill:deploy@shop"]);
    holds!(sandbox.at("shop").acg("describe skill:deploy@shop"), "walrus");
    sandbox.write(".context-gateway/profiles/team.yaml", "deny: [skill:deploy]");
    assert!(sandbox.at("shop").cards("--profile team").is_empty());
}
