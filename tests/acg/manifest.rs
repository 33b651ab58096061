//! `servers.yaml`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::holds;
use crate::support::{Mcp, Sandbox};

const MANIFEST: &str = ".context-gateway/servers.yaml";

fn home() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".claude.json", r#"{"mcpServers": {"github": {"command": "gh-mcp"}}}"#);
    sandbox.skill(".claude/skills/pdf", "Fill in forms", "");
    sandbox
}

#[test]
fn a_disabled_card_is_hidden_unless_asked_for_and_stays_so() {
    let sandbox = home();
    let mut server = Mcp::start(&sandbox);
    server.text("call", json!({ "id": "op:disable", "args": { "id": "skill:pdf" } }));
    sandbox.acg("servers disable github");
    sandbox.acg("sync --rebuild");
    assert!(sandbox.cards("").is_empty());
    holds!(server.search("fill in forms") + &sandbox.acg("servers list"); not "skill:pdf", "github");
    holds!(
        server.text("search", json!({ "query": "forms", "filters": { "include_disabled": true } })),
        "skill:pdf [disabled]"
    );
    holds!(sandbox.acg("servers list --include-disabled"), "server:github [disabled]");
    holds!(server.error("load", json!({ "id": "skill:pdf" })), "disabled");
    holds!(server.error("call", json!({ "id": "op:enable", "args": { "id": "skill:pdf" } })), "acg enable skill:pdf");
    sandbox.acg("enable skill:pdf");
    holds!(server.search("fill in forms"), "skill:pdf");
}

#[test]
fn a_toggle_keeps_comments_order_line_ends_mode_and_links() {
    let sandbox = home();
    sandbox.acg("sync");
    let text = "\u{feff}# mine\r\nservers:\r\n  zed: {}  # later\r\n  GitHub:\r\n    proxy: no # slow\r\n";
    let real = sandbox.write("dotfiles/servers.yaml", text);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::remove_file(sandbox.path(MANIFEST)).unwrap();
    symlink(&real, sandbox.path(MANIFEST)).unwrap();
    let turn_on = json!({ "id": "op:set_proxy", "args": { "id": "server:github", "proxy": true } });
    holds!(Mcp::start(&sandbox).error("call", turn_on), "acg servers proxy server:github");
    sandbox.acg("servers proxy github");
    assert_eq!(fs::read_to_string(&real).unwrap(), text.replace("proxy: no", "proxy: true"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    holds!(sandbox.acg("servers list"), "proxied");
    sandbox.acg("servers direct github");
    holds!(sandbox.acg("servers list"); not "proxied");
}

#[test]
fn a_latent_server_gets_a_card_and_steps() {
    let sandbox = home();
    sandbox.write(MANIFEST, "servers:\n  notes:\n    description: Search walrus notes\n    command: uvx\n    args: [notes]\n    env: {KEY: '${KEY}'}\n");
    holds!(sandbox.acg("search walrus notes"), "server:notes [latent]");
    holds!(sandbox.acg("load server:notes --client codex"), "[mcp_servers.notes]", "env_vars = [\"KEY\"]");
}

#[test]
fn a_broken_manifest_is_never_overwritten_and_reveals_nothing() {
    let sandbox = home();
    for broken in [
        "servers:\n  github: {enabled: false, proxy: true\n",
        "servers:\n  github:\n    enabeld: false\n",
        "servers:\n  github: {enabled: false}\n  github: {proxy: true}\n",
        "servers:\n  github:\n    enabled: nope\n",
        "cards:\n  github: {enabled: false}\n",
    ] {
        sandbox.write(MANIFEST, broken);
        holds!(sandbox.acg("sync"), "servers.yaml:");
        holds!(sandbox.acg("search github"), "servers.yaml"; not "server:github");
        for line in [
            "servers list",
            "describe server:github",
            "load server:github",
            "disable skill:pdf",
            "servers proxy github",
        ] {
            holds!(sandbox.error(line), "servers.yaml"; not "gh-mcp");
        }
        assert_eq!(sandbox.read(MANIFEST), broken);
    }
}
