//! Damage to the transcripts, to the gateway's own files, and to the disk.

use std::fs;

use crate::holds;
use crate::support::{ACG, Claude, Mcp, Sandbox, eventually, files_below};

#[test]
fn bad_lines_are_counted_and_their_neighbours_kept() {
    let sandbox = Sandbox::new();
    let words = ["bom", "glued", "together", "torn", "after", "half SURROGATE", "bad BYTE", "last"];
    let session = words.iter().fold(Claude::new("aaaa1111"), |session, words| session.user(words));
    let line = |n: usize| session.records[n].to_string();
    let lines = [
        format!("\u{feff}{}\r\n\n", line(0)).into_bytes(),
        b"not json\n[1, 2]\n{\"type\": \"hologram\"}\n".to_vec(),
        format!("{}{}\n", line(1), line(2)).into_bytes(),
        format!("{}{}\n", &line(3)[..60], line(4)).into_bytes(),
        format!("{}\n", line(5).replace("SURROGATE", r"\ud83d")).into_bytes(),
        format!("{}\n", line(6).replace("BYTE", "~"))
            .bytes()
            .map(|byte| if byte == b'~' { 0xff } else { byte })
            .collect(),
        format!("{{\"type\":\"user\",\"x\":\"{}\"}}\n", "x".repeat(64 << 20)).into_bytes(),
        format!("{}{}\n", "[".repeat(100_000), "{\"a\":".repeat(100_000)).into_bytes(),
        line(7).into_bytes(),
    ];
    sandbox.write(&session.file(), lines.concat());
    sandbox.acg("sync");
    let kept: Vec<_> = sandbox.conversation("aaaa1111").iter().map(|turn| turn[6..].replace('\u{fffd}', "")).collect();
    assert_eq!(kept, ["bom", "glued", "together", "after", "half ", "bad ", "last"]);
    holds!(
        sandbox.acg("sources"),
        "1 longer than 32 MiB",
        "4 malformed",
        "1 unknown type hologram",
        "aaaa1111.jsonl:3: malformed"
    );
}

#[test]
fn unreadable_files_are_reported_and_hide_nothing() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("heron").save(&sandbox);
    sandbox.write(".codex/sessions/rollout-broken.jsonl.zst", "not zstd");
    sandbox.write(".codex/sessions/rollout-empty.jsonl", "");
    assert!(sandbox.command("mkfifo").arg(".claude/projects/-project/pipe.jsonl").status().unwrap().success());
    std::os::unix::fs::symlink("..", sandbox.path(".claude/projects/-project/ring")).unwrap();
    holds!(sandbox.acg("search heron"), "aaaa1111", "2 sources could not be read");
    holds!(sandbox.acg("sources"), "pipe.jsonl: not a regular file", "rollout-broken.jsonl.zst: ");
}

#[test]
fn a_damaged_index_is_rebuilt_unasked() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("heron").save(&sandbox);
    sandbox.skill(".claude/skills/birds", "Count each heron", "");
    let damages: [fn(&std::path::Path); 3] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, "junk").unwrap(),
        |file| {
            fs::write(
                file,
                fs::read(file)
                    .unwrap()
                    .iter()
                    .enumerate()
                    .map(|(at, byte)| byte ^ u8::from(at < 24))
                    .collect::<Vec<_>>(),
            )
            .unwrap()
        },
    ];
    for ending in ["meta.json", ".term", ".idx", ".fast", "cards.db"] {
        for damage in damages {
            sandbox.acg("sync");
            let derived = files_below(&sandbox.path(".context-gateway/state/derived"));
            derived.iter().filter(|file| file.to_str().unwrap().ends_with(ending)).for_each(|file| damage(file));
            holds!(sandbox.acg("search heron"), "turn:aaaa1111/1", "skill:birds");
        }
    }
    sandbox.write(".context-gateway/state/derived/history-2/meta.json", "{");
    let mut server = Mcp::start_unsynced(&sandbox);
    eventually("the repair", || server.search("heron").contains("turn:aaaa1111/1"));
}

#[test]
fn a_full_disk_is_an_error_and_loses_nothing() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("heron").save(&sandbox);
    sandbox.acg("sync");
    let mut random = fastrand::Rng::with_seed(1);
    let mut words = || (0..500).map(|_| format!("{:x} ", random.u64(..))).collect::<String>();
    (0..400).fold(Claude::new("bbbb2222"), |session, _| session.user(&words())).agent("egret").save(&sandbox);

    // With its signal ignored, a limit on file size fails writes as a full disk does.
    let full = |line: &str| {
        sandbox
            .command("sh")
            .arg("-c")
            .arg(format!("trap '' XFSZ; ulimit -f 1000; exec {ACG} {line}"))
            .output()
            .unwrap()
    };
    assert_eq!(full("sync").status.code(), Some(2));
    holds!(String::from_utf8_lossy(&full("search heron").stdout), "turn:aaaa1111/1", "could not be stored");
    holds!(sandbox.acg("search egret"), "turn:bbbb2222/401");
}

#[test]
fn broken_settings_stop_everything_and_name_the_line() {
    let sandbox = Sandbox::new();
    Claude::new("aaaa1111").user("heron").save(&sandbox);
    for (settings, cause) in
        [("private: []\nexclud: [shop]\n", "exclud"), ("private: []\nredact: ['(']\n", "unclosed group")]
    {
        sandbox.settings(settings);
        holds!(sandbox.error("search heron"), "settings.yaml", cause, "line");
    }
    assert!(sandbox.files_holding("heron").is_empty());
}

#[test]
fn a_newer_database_is_refused_untouched() {
    let sandbox = Sandbox::new();
    sandbox.acg("sync");
    let database = rusqlite::Connection::open(sandbox.path(".context-gateway/state/gateway.db")).unwrap();
    database.pragma_update(None, "user_version", 999).unwrap();
    holds!(sandbox.error("sync"), "newer acg");
}

#[test]
fn pipes_and_loops_where_files_are_expected_hold_nothing_up() {
    let sandbox = Sandbox::new();
    crate::support::Claude::new("aaaa1111").user("A zebra").save(&sandbox);
    let files = [
        ".claude/projects/p/b.jsonl",
        ".codex/sessions/2026/03/04/rollout-b.jsonl",
        ".local/share/opencode/opencode.db",
        ".gemini/tmp/p/chats/session-b.json",
        ".claude/skills/b/SKILL.md",
        ".claude.json",
        ".context-gateway/registry/b.md",
        ".context-gateway/.env",
    ];
    for file in files {
        let path = sandbox.write(file, "");
        std::fs::remove_file(&path).unwrap();
        assert!(sandbox.command("mkfifo").arg(&path).status().unwrap().success());
        let _ = std::os::unix::fs::symlink("..", path.with_file_name("up"));
        let _ = std::os::unix::fs::symlink("self.jsonl", path.with_file_name("self.jsonl"));
    }
    let sandbox = sandbox.through("timeout 90");
    sandbox.acg("sync");
    assert_eq!(sandbox.found("zebra"), ["aaaa1111"]);
}

#[test]
#[ignore = "needs mount namespaces: run tests/real/run"]
fn a_home_that_cannot_be_written_still_answers() {
    let sandbox = Sandbox::new();
    crate::support::Claude::new("aaaa1111").user("A zebra").save(&sandbox);
    sandbox.acg("sync");
    crate::support::Claude::new("bbbb2222").user("Another zebra").save(&sandbox);
    let script = r#"mount --bind ~ ~ && mount -o remount,ro,bind ~ && exec "$@""#;
    let sandboxed = sandbox.through(&format!("unshare --map-root-user --mount sh -c '{script}' sh"));
    holds!(sandboxed.acg("search zebra"), "aaaa1111", "may be behind", "Read-only");
    holds!(sandboxed.acg("load turn:aaaa1111/1"), "A zebra");
}
