//! Setting up the clients, and taking exactly that out again.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::holds;
use crate::support::{ACG, Claude, Sandbox};

/// Each client as a person might have left it.
const FILES: &[(&str, &str)] = &[
    (".claude.json", "{\n  \"numStartups\": 3,\n  \"mcpServers\": {}\n}"),
    (
        ".claude/settings.json",
        "\u{feff}{\r\n\t\"hooks\": {\"SessionEnd\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"mine\"}]}]}\r\n}\r\n",
    ),
    (".claude/CLAUDE.md", "# Mine\r\nBe brief."),
    (".codex/config.toml", "# mine\nmodel = 'x'\n\n[mcp_servers.git] # why\ncommand = \"git-mcp\"\n"),
    (".cursor/mcp.json", ""),
    (".copilot/config.json", "{}"),
    (".gemini/settings.json", "{ // mine\n  \"ui\": {\"theme\": \"dark\"},\n}\n"),
    (".config/Code/User/mcp.json", "// nothing yet\n"),
    (".config/opencode/opencode.jsonc", "{\"$schema\": \"x\" /* last */}"),
    (".codeium/windsurf/mcp_config.json", "{\"mcpServers\":{\"a\":{\"command\":\"a\"}}}"),
    (".cline/data/state.json", "{}"),
    (".config/zed/settings.json", "{\n    \"vim_mode\": true, // yes\n}"),
    (".config/Claude/claude_desktop_config.json", "{}\n"),
];

fn furnished() -> Sandbox {
    let sandbox = Sandbox::new().without_clients();
    FILES.iter().for_each(|(file, text)| drop(sandbox.write(file, text)));
    sandbox
}

/// Every file, link and folder but the gateway's own, with its mode.
fn state(folder: &Path) -> BTreeMap<PathBuf, (u32, String)> {
    let mut all = BTreeMap::new();
    for path in
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|it| !it.ends_with(".context-gateway"))
    {
        all.extend(path.is_dir().then(|| state(&path)).into_iter().flatten());
        let mode = path.symlink_metadata().unwrap().permissions().mode();
        all.insert(path.clone(), (mode, fs::read_to_string(path).unwrap_or_default()));
    }
    all
}

#[test]
fn every_client_is_set_up_once_and_left_byte_for_byte_as_it_was() {
    let sandbox = furnished();
    fs::set_permissions(sandbox.path(".codex/config.toml"), Permissions::from_mode(0o640)).unwrap();
    symlink(sandbox.write("dotfiles/agents.md", "Shared.\n"), sandbox.path(".codex/AGENTS.md")).unwrap();
    symlink(sandbox.path("dotfiles/agents.md"), sandbox.path(".gemini/GEMINI.md")).unwrap();
    let before = state(&sandbox.home);

    holds!(sandbox.acg("init --dry-run --proactive"), "~/.claude.json", "add server", "Nothing was changed");
    assert!(!sandbox.path(".context-gateway").exists());
    assert_eq!(sandbox.fed("init", "").status.code(), Some(2));
    assert_eq!(state(&sandbox.home), before);

    let report = sandbox.json("init --yes --proactive");
    let servers =
        report["steps"].as_array().unwrap().iter().filter(|it| it["label"] == "server" && it["action"] == "add");
    assert_eq!((servers.count(), report["selftest"]["tools"].as_array().unwrap().len()), (11, 5), "{report}");
    holds!(sandbox.read(".config/opencode/opencode.jsonc"), ACG, "/* last */");
    assert_eq!(sandbox.read("dotfiles/agents.md").matches("acg:begin").count(), 1);
    // Neither the gateway's entries nor its block are assets.
    assert_eq!(sandbox.cards(""), ["server:a", "server:git", "rule:AGENTS", "rule:CLAUDE", "rule:GEMINI"]);

    let installed = state(&sandbox.home);
    holds!(sandbox.acg("init --yes"), "No client needs a change");
    assert_eq!(state(&sandbox.home), installed);

    holds!(sandbox.acg("uninstall --yes"), "kept in ~/.context-gateway");
    assert_eq!(state(&sandbox.home), before);
    sandbox.acg("uninstall --yes --purge");
    assert!(!sandbox.path(".context-gateway").exists());
}

#[test]
fn uninstalling_keeps_what_the_user_did_since() {
    let sandbox = furnished();
    sandbox.acg("init --yes");
    sandbox.append(".codex/AGENTS.md", "\nLater.\n");
    let servers = sandbox.read(".cursor/mcp.json").replace("\"acg\"", "\"b\": {\"command\": \"b\"},\n    \"acg\"");
    sandbox.write(".cursor/mcp.json", servers);
    sandbox.append(".claude/CLAUDE.md", "No line end came before this.\r\n");
    sandbox.append(".cline/rules/acg.md", "Mine.\n");
    sandbox.write(
        ".cursor/hooks.json",
        sandbox.read(".cursor/hooks.json").replace("\"sessionEnd\"", "\"stop\": [], \"sessionEnd\""),
    );
    sandbox.acg("uninstall --yes");
    assert_eq!(sandbox.read(".claude/CLAUDE.md"), "# Mine\r\nBe brief.\r\nNo line end came before this.\r\n");
    assert_eq!(sandbox.read(".cline/rules/acg.md"), "Mine.\n");
    holds!(sandbox.read(".cursor/hooks.json"), "version", "stop"; not "acg");
    assert_eq!(sandbox.read(".codex/AGENTS.md").trim(), "Later.");
    assert_eq!(sandbox.read(".cursor/mcp.json"), "{\n  \"mcpServers\": {\n    \"b\": {\"command\": \"b\"}\n  }\n}\n");
}

#[test]
fn a_broken_file_and_a_namesake_are_left_alone_and_named() {
    let sandbox = furnished();
    let (broken, taken) = ("{\"a\": 1\n\"b\": 2}", r#"{"mcpServers": {"acg": {"command": "other"}}}"#);
    sandbox.write(".gemini/settings.json", broken);
    sandbox.write(".cursor/mcp.json", taken);
    let output = sandbox.output("init --yes --skip zed");
    assert_eq!(output.status.code(), Some(1));
    holds!(
        String::from_utf8_lossy(&output.stdout),
        "~/.gemini/settings.json is left as it is: line",
        "another server is called acg"
    );
    assert_eq!([sandbox.read(".gemini/settings.json"), sandbox.read(".cursor/mcp.json")], [broken, taken]);
    holds!(sandbox.read(".claude.json"), ACG);
    sandbox.acg("init --yes");
    holds!(sandbox.read(".config/zed/settings.json"); not "acg");
}

#[test]
fn projects_are_excluded_before_anything_is_indexed_and_the_last_word_is_a_search() {
    let sandbox = Sandbox::new().without_clients();
    Claude::new("a1")
        .user("Why does the invoice export retry so often?")
        .agent("The ledger locks rows.")
        .save(&sandbox);
    Claude::new("b2").at("/work/diary").on("2026-04-01").user("Note down the zebra plan for tonight").save(&sandbox);
    holds!(sandbox.error("init --yes --exclude dairy"), "No project is called `dairy`", "nearest is diary");
    let output = sandbox.fed("init", "diary\n\ny\nn\n");
    holds!(
        String::from_utf8_lossy(&output.stdout),
        "diary 1, shop 1",
        "$ acg search -a Why does the invoice export",
        "turn:a1/"
    );
    assert_eq!(sandbox.files_holding("zebra"), [] as [PathBuf; 0]);
}

#[test]
fn a_moved_client_is_recorded_for_processes_without_its_variable() {
    let sandbox = Sandbox::new().without_clients();
    sandbox.write("moved/projects/p/a1.jsonl", Claude::new("a1").user("The ledger locks rows").lines(0));
    sandbox.with("CLAUDE_CONFIG_DIR", sandbox.path("moved")).acg("init --yes");
    holds!(sandbox.read("moved/.claude.json"), ACG);
    fs::remove_dir_all(sandbox.path(".context-gateway/state")).unwrap();
    assert_eq!(sandbox.found("ledger"), ["a1"]);
}

#[test]
fn timers_git_hooks_and_switched_off_servers_are_undone_too() {
    let shop = Sandbox::new().at("shop");
    let shop = shop.with("PATH", format!("{}:/usr/bin:/bin", shop.path("bin").display()));
    let systemctl = shop.write("bin/systemctl", "#!/bin/sh\necho \"$*\" >> ~/shop/log\n[ ! -e ~/refuse ]\n");
    fs::set_permissions(systemctl, Permissions::from_mode(0o755)).unwrap();
    let refusal = shop.write("refuse", "");
    holds!(shop.error("schedule install"), "Nothing was installed", "@hourly");
    assert!(!shop.path(".config").exists());
    fs::remove_file(refusal).unwrap();

    shop.git(&["init", "-q"]);
    shop.odd_servers(&["plain"]);
    let servers = shop.read(".claude.json");
    for line in ["schedule install", "git-hooks install", "servers proxy plain --exclusive"] {
        shop.acg(line);
    }
    holds!(shop.read(".config/systemd/user/acg-refresh.service"), &format!("ExecStart=\"{ACG}\" \"sync\""));
    holds!(shop.read(".claude.json"), "ParkedByAcg");
    shop.at("").acg("uninstall --yes");
    assert_eq!((shop.logged("--user enable"), shop.logged("--user disable")), (1, 1));
    assert!(!shop.path(".config").exists() && !shop.path("shop/.git/hooks/post-commit").exists());
    let data = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    assert_eq!(data(&shop.read(".claude.json")), data(&servers));
}

#[test]
fn what_an_earlier_home_installed_is_taken_over_and_a_strangers_folder_is_not() {
    let sandbox = furnished();
    sandbox.acg("init --yes");
    fs::remove_dir_all(sandbox.path(".context-gateway")).unwrap();
    sandbox.acg("init --yes");
    sandbox.acg("uninstall --yes");
    holds!([".claude.json", ".claude/settings.json", ".codex/config.toml"].map(|file| sandbox.read(file)).concat(); not "acg");

    let mine = sandbox.write("notes/state/mine.txt", "mine");
    holds!(sandbox.error("init --yes --home notes"), "belongs to something else");
    sandbox.acg("uninstall --yes --purge --home notes");
    assert!(mine.exists());
}

#[test]
fn uninstall_in_a_copy_of_the_home_cleans_the_copy_alone() {
    let (original, copy) = (furnished(), Sandbox::new().without_clients());
    original.acg("init --yes");
    assert!(original.command("/bin/cp").arg("-a").arg(".").arg(&copy.home).status().unwrap().success());
    copy.acg("uninstall --yes");
    holds!(original.read(".codex/config.toml"), "acg");
    holds!(copy.read(".codex/config.toml"); not "acg");
}

#[test]
fn what_a_killed_writer_staged_is_removed_by_the_next() {
    let sandbox = furnished();
    let staged = sandbox.write(".codex/.acg-staged-x", "a copy of a file with keys in it");
    sandbox.acg("init --yes");
    assert!(!staged.exists());
}

#[test]
fn a_newer_database_stops_init_before_any_client_is_touched() {
    let sandbox = furnished();
    sandbox.acg("sync");
    let database = rusqlite::Connection::open(sandbox.path(".context-gateway/state/gateway.db")).unwrap();
    database.pragma_update(None, "user_version", 999).unwrap();
    let before = state(&sandbox.home);
    holds!(sandbox.error("init --yes"), "newer acg");
    assert_eq!(state(&sandbox.home), before);
}
