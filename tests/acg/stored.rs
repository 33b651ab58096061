//! What a home holds outlasts its machine, and the version that wrote it.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::holds;
use crate::support::{Claude, Mcp, Sandbox, files_below};

/// Something of each durable kind, and no transcript.
fn lived_in() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.settings("# Mine\nprivate: [diary]");
    Claude::new("aaaa1111")
        .user("We decided to use a zebra because it is calm.")
        .edit("pen.rs")
        .agent("It is fed.")
        .save(&sandbox);
    Claude::new("bbbb2222").user("Feed the okapi, and tell plumxk99").save(&sandbox);
    Claude::new("cccc3333").at("/work/diary").user("My zebra").save(&sandbox);
    Claude::new("dddd4444").user("A heron").save(&sandbox);
    sandbox.write(
        ".context-gateway/registry/doc-rota.md",
        "---\nid: doc:rota\ndescription: Who feeds whom\n---\nMondays.\n",
    );
    for line in
        ["link aaaa1111 bbbb2222", "invalidate turn:aaaa1111/1 --reason Sold", "forget dddd4444", "disable doc:rota"]
    {
        sandbox.acg(line);
    }
    sandbox.fed("forget --secret", "plumxk99");
    fs::remove_dir_all(sandbox.path(".claude")).unwrap();
    sandbox
}

fn is_whole(sandbox: &Sandbox) {
    Claude::new("dddd4444").user("A heron").save(sandbox);
    Claude::new("eeee5555").user("Tell plumxk99").save(sandbox);
    assert_eq!(sandbox.conversation("aaaa1111")[1..], ["edit pen.rs ok", "agent: It is fed."]);
    assert_eq!([sandbox.found("zebra"), sandbox.found("heron")], [vec!["aaaa1111"], vec![]]);
    assert_eq!(sandbox.conversation("eeee5555"), ["user: Tell [redacted]"]);
    holds!(sandbox.acg("lineage aaaa1111"), "bbbb2222");
    holds!(sandbox.json("decide zebra"), "reversed", "Sold");
    holds!(sandbox.acg("cards"), "doc:rota", "disabled");
}

#[test]
fn an_export_carries_everything_durable_but_access() {
    let old = lived_in();
    old.acg("tokens add guest");
    old.fed("models key openai", "zq7-the-key");
    old.acg("export home.acg");
    holds!(old.error("export home.acg"), "exists");
    let (file, new) = (old.path("home.acg"), Sandbox::new());
    new.settings("exclude: payroll");
    new.skill(".claude/skills/brushing", "Brush it", "Gently.");
    new.acg("load skill:brushing");
    let mut server = Mcp::start(&new);
    Claude::new("ffff6666").user("An ibis").save(&new);
    holds!(new.acg(&format!("import {}", file.display())), "3 sessions");
    is_whole(&new);
    assert_eq!(new.found("ibis"), ["ffff6666"]);
    holds!(server.search("okapi"), "bbbb2222");
    holds!(new.read(".context-gateway/settings.yaml"), "payroll", "diary");
    holds!(new.acg("tokens list"); not "guest");
    holds!(new.acg("usage"), "skill:brushing");
    assert!(new.files_holding("zq7-the-key").is_empty());
    holds!(new.error(&format!("import {}", file.display())), "would lose");
}

#[test]
fn what_is_no_export_or_a_newer_one_changes_nothing() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("A zebra").save(&sandbox);
    sandbox.acg("export home.acg");
    let whole = fs::read(sandbox.path("home.acg")).unwrap();
    for bytes in [&[][..], b"words", &whole[..whole.len() / 2]] {
        sandbox.write("bad.acg", bytes);
        holds!(sandbox.error("import bad.acg"), "is not from `acg export`");
    }
    rusqlite::Connection::open(sandbox.path("home.acg")).unwrap().pragma_update(None, "user_version", 999).unwrap();
    holds!(sandbox.error("import home.acg"), "newer acg");
    assert_eq!(sandbox.found("zebra"), ["aaaa1111"]);
}

/// With `ACG_WRITE_HOME=1`, it first adds this version's. One that has been released is never written again.
#[test]
fn the_home_of_every_version_opens_whole() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/homes");
    if std::env::var_os("ACG_WRITE_HOME").is_some() {
        let sandbox = lived_in();
        sandbox.acg("export home.acg");
        let packed = zstd::encode_all(fs::File::open(sandbox.path("home.acg")).unwrap(), 19).unwrap();
        fs::write(folder.join(concat!(env!("CARGO_PKG_VERSION"), ".acg.zst")), packed).unwrap();
    }
    let homes = files_below(&folder);
    assert!(!homes.is_empty());
    for home in homes {
        let sandbox = Sandbox::new();
        sandbox.write("home.acg", zstd::decode_all(fs::File::open(home).unwrap()).unwrap());
        sandbox.acg("import home.acg");
        is_whole(&sandbox);
    }
}

#[test]
fn a_server_that_a_migration_has_outlived_asks_to_be_restarted() {
    let sandbox = Sandbox::new();
    let mut server = Mcp::start(&sandbox);
    let db = rusqlite::Connection::open(sandbox.path(".context-gateway/state/gateway.db")).unwrap();
    db.pragma_update(None, "user_version", 999).unwrap();
    holds!(server.error("search", json!({ "query": "zebra" })), "Restart it");
}

#[test]
fn an_imported_card_stays_though_its_source_is_on_the_other_machine() {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    old.skill(".claude/skills/brushing", "Brush it", "Gently.");
    old.acg("sync");
    old.acg("export home.acg");
    new.acg(&format!("import {}", old.path("home.acg").display()));
    new.acg("sync");
    assert!(
        new.path(".context-gateway/registry")
            .read_dir()
            .unwrap()
            .flatten()
            .any(|card| card.file_name() == "skill-brushing.md")
    );
}
