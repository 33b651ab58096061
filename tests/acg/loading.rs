//! `load`, recipes, and the skills extension.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::holds;
use crate::support::{Era, Mcp, Sandbox};

fn library() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.skill(".claude/skills/pdf", "Use when: a form is named", "# PDF\nRun the script.");
    sandbox.write(".claude/skills/pdf/scripts/fill.py", "API_KEY=plumcake\n");
    sandbox.write(
        "docs/guide.md",
        "# Guide\nIntro.\n## Deploy\nPush.\n```\n# not a heading\n```\n### Undo\nRevert.\n## Other\nElse.",
    );
    sandbox.write("docs/data/long.csv", (0..9000).map(|n| format!("row {n}\n")).collect::<String>());
    sandbox.write("docs/.env", "plumcake");
    sandbox.write("outside.md", "plumcake");
    symlink(sandbox.path("outside.md"), sandbox.path("docs/link.md")).unwrap();
    symlink(&sandbox.home, sandbox.path("docs/up")).unwrap();
    sandbox.acg("sync --root docs");
    sandbox
}

#[test]
fn a_skill_loads_with_its_files_named_and_each_file_redacted() {
    let sandbox = library();
    holds!(sandbox.acg("load skill:pdf"), "Run the script.", "scripts/fill.py"; not "description:");
    holds!(sandbox.acg("load skill:pdf '{\"file\": \"scripts/fill.py\"}'"), "API_KEY=[redacted]");
}

#[test]
fn a_root_is_remembered_and_its_documents_load_by_section() {
    let sandbox = library();
    sandbox.write("docs/faq.md", "# FAQ\nAbout walruses.");
    assert_eq!(sandbox.cards(""), ["skill:pdf", "folder:docs", "doc:docs/faq", "doc:docs/guide"]);
    holds!(sandbox.acg("search --in cards deploy"), "doc:docs/guide");
    holds!(sandbox.acg("load doc:docs/guide --section deploy"), "Push.", "not a heading", "Revert."; not "Intro", "Else");
    holds!(sandbox.acg("load folder:docs --file data/long.csv --offset 5000"), "row "; not "row 0\n");
    holds!(sandbox.error("load doc:docs/guide '{\"section\": \"Deplyo\"}'"), "Nearest: Deploy");
    holds!(
        Mcp::start(&sandbox).error("call", json!({ "id": "op:sync", "args": { "root": "~/.claude" } })),
        "acg sync --root"
    );
}

#[test]
fn a_folder_is_paged_and_nothing_outside_it_or_hidden_is_given() {
    let sandbox = library();
    holds!(sandbox.acg("load folder:docs"), "data/long.csv\nguide.md"; not "link.md", ".env", "up");
    let (mut whole, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let page =
            sandbox.json(&format!("load folder:docs '{}'", json!({ "file": "data/long.csv", "offset": offset })));
        whole += page["text"].as_str().unwrap();
        offset = page["next_offset"].clone();
    }
    assert_eq!(whole, sandbox.read("docs/data/long.csv"));
    for file in
        ["../outside.md", "link.md", "up/outside.md", "up", ".env", sandbox.path("outside.md").to_str().unwrap()]
    {
        holds!(sandbox.error(&format!("load folder:docs '{}'", json!({ "file": file }))); not "plumcake");
    }
}

#[test]
fn a_repository_cannot_link_its_rules_to_a_key() {
    let sandbox = Sandbox::new();
    sandbox.repository("shop", "git@example.com:acme/shop");
    symlink(sandbox.write(".ssh/id", "plumcake"), sandbox.path("shop/CLAUDE.md")).unwrap();
    holds!(sandbox.at("shop").acg("sync"), "./CLAUDE.md:1: it links to");
    assert!(sandbox.files_holding("plumcake").is_empty());
}

#[test]
fn a_recipe_loads_its_cards_within_a_budget() {
    let sandbox = library();
    sandbox.write("docs/big.md", "A long line of text.\n".repeat(2000));
    let mut server = Mcp::start(&sandbox);
    let recipe =
        json!({ "name": "paperwork", "cards": ["doc:docs/big", "skill:pdf"], "description": "Walrus permits" });
    server.text("call", json!({ "id": "op:save_recipe", "args": recipe }));
    holds!(server.search("walrus permits"), "recipe:paperwork");
    let bundle = server.text("load", json!({ "id": "recipe:paperwork", "args": { "budget": 3000 } }));
    assert!((2000..=3000).contains(&bundle.len()), "{bundle}");
    holds!(bundle, "Run the script.", "[cut; load doc:docs/big with args");

    sandbox.acg("recipes save paperwork skill:pdf doc:docs/guide");
    sandbox.acg("disable skill:pdf");
    holds!(sandbox.acg("recipes load paperwork"), "Revert.", "skill:pdf is disabled"; not "Run the script.", "big");
    holds!(sandbox.read(".context-gateway/recipes.yaml"), "# Named bundles", "Walrus permits");
    holds!(sandbox.error("recipes save other skill:pfd"), "no card skill:pfd");
}

#[test]
fn skills_are_served_through_the_extension_to_clients_that_lack_them() {
    let sandbox = library();
    let mut server = Mcp::start_as(&sandbox, "codex-mcp-client", Era::Modern, json!({}), &[]);
    let skill = server.request("skills/list", json!({}))["skills"][0].clone();
    assert_eq!(skill["frontmatter"], json!({ "name": "pdf", "description": "Use when: a form is named" }));
    assert_eq!(server.request("skills/get", json!({ "uri": "skill://pdf/SKILL.md" }))["skill"], skill);
    assert_eq!(skill["resources"][1]["uri"], "skill://pdf/scripts/fill.py");
    for file in skill["resources"].as_array().unwrap() {
        let text = server.request("resources/read", json!({ "uri": file["uri"] }))["contents"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned();
        assert_eq!(rmcp::model::sha256_digest(text.as_bytes()), file["digest"]);
        holds!(text; not "plumcake");
    }
    assert!(server.request("resources/read", json!({ "uri": "skill://pdf/../../../outside.md" }))["error"].is_object());
    let mut owner = Mcp::start_as(&sandbox, "claude-code", Era::Modern, json!({}), &[]);
    assert_eq!(owner.request("skills/list", json!({}))["skills"], json!([]));
}

#[test]
fn a_folder_gives_nothing_that_is_ignored_or_belongs_to_a_hidden_card() {
    let sandbox = library();
    sandbox.write("docs/.gitignore", "keys.json");
    sandbox.write("docs/keys.json", "plumcake");
    sandbox.skill("docs/deploy", "Ship it", "plumcake");
    sandbox.write(".context-gateway/profiles/team.yaml", "deny: [skill:deploy]");
    sandbox.acg("disable doc:docs/guide");
    holds!(sandbox.acg("load folder:docs --profile team"), "long.csv"; not "keys", "deploy", "guide");
    for file in ["keys.json", "deploy/SKILL.md", "guide.md"] {
        sandbox.error(&format!("load folder:docs --profile team '{}'", json!({ "file": file })));
    }
}
