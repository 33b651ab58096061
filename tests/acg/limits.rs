//! Input past a documented limit is refused by name, within little memory, and hides nothing else.

use std::fs::File;

use crate::holds;
use crate::support::{Claude, Sandbox};

/// A process that tried to hold what it was given would be refused its memory, and abort.
fn capped() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.skill(".claude/skills/birds", "Count each heron", "");
    sandbox.through(r#"sh -c 'ulimit -d 900000; exec "$@"' sh"#)
}

fn alias_bomb() -> String {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
    format!("a0: &a0 {}\n{}", "x".repeat(100_000), (1..4).map(level).collect::<String>())
}

#[test]
fn yaml_that_is_large_deep_or_explosive_is_refused() {
    let sandbox = capped();
    for (yaml, cause) in [
        (format!("# {}", "x".repeat(4 << 20)), "4 MiB"),
        (format!("exclude: {}", "[".repeat(100_000)), "over 100 deep"),
        (alias_bomb(), "its aliases"),
    ] {
        sandbox.settings(&yaml);
        holds!(sandbox.error("sync"), "settings.yaml", cause);
    }
    sandbox.settings("exclude: &secret [payroll]\nprivate: *secret");
    sandbox.write(".claude/skills/bomb/SKILL.md", format!("---\ndescription: Boom\n{}---\n", alias_bomb()));
    sandbox.write(".claude/skills/deep/SKILL.md", format!("---\nk: {}\n---\n", r#"["]","#.repeat(100_000)));
    holds!(sandbox.acg("sync"), "over 2000 brackets");
    holds!(sandbox.acg("search heron"), "skill:birds");
}

#[test]
fn a_huge_configuration_or_document_is_named_and_passed_over() {
    let sandbox = capped();
    for (file, mebibytes) in [(".claude.json", 65), (".claude/skills/big/SKILL.md", 17), (".codex/config.toml", 4000)] {
        File::create(sandbox.write(file, "")).unwrap().set_len(mebibytes << 20).unwrap();
    }
    holds!(sandbox.acg("sync"), "config.toml:1: larger than 64 MiB", "SKILL.md:1: larger than 16 MiB");
    holds!(sandbox.acg("search heron"), "skill:birds");
    holds!(sandbox.error("import .codex/config.toml"), "is not from `acg export`");
}

#[test]
fn an_error_does_not_quote_a_huge_argument_whole() {
    let sandbox = capped();
    Claude::new("aaaa1111").user("heron").save(&sandbox);
    assert!(sandbox.error(&format!("search heron --project {}", "x".repeat(100_000))).len() < 33_000);
    assert!(!sandbox.fed("models key openai", &"k".repeat(5000)).status.success());
}
