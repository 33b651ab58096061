//! Servers that come with a plugin or an extension, and clients' rules on tools.

use serde_json::{Value, json};

use crate::holds;
use crate::support::{Claude, Sandbox, odd_server};

fn servers(name: &str, more: Value) -> Value {
    let mut entry = json!({ "command": odd_server(), "args": ["plain"] });
    entry.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    json!({ name: entry })
}

fn with_claude_plugin(more: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let installs = json!({ "plugins": { "kit@mart": [{ "scope": "user", "installPath": sandbox.path("kit") }] } });
    sandbox.write(".claude/plugins/installed_plugins.json", installs.to_string());
    sandbox.write(
        "kit/.claude-plugin/plugin.json",
        json!({ "name": "kit", "mcpServers": servers("db", more) }).to_string(),
    );
    sandbox
}

fn about(sandbox: &Sandbox, server: &str) -> Value {
    sandbox.acg(&format!("servers proxy {server}"));
    serde_json::from_str(&sandbox.acg(&format!("call tool:{server}/self"))).unwrap()
}

#[test]
fn a_claude_plugins_server_has_its_folders_its_denials_and_its_uses() {
    let sandbox = with_claude_plugin(json!({ "args": ["plain", "${CLAUDE_PLUGIN_ROOT:-.}", "${CLAUDE_PLUGIN_DATA}"] }));
    sandbox.write(".claude/settings.json", r#"{"permissions": {"deny": ["mcp__plugin_kit_db__echo"]}}"#);
    Claude::new("one").tool("mcp__plugin_kit_db__rich", json!({}), "ok", false).save(&sandbox);
    assert_eq!(sandbox.json("stats")["unused"], json!([]));
    holds!(sandbox.acg("describe server:kit:db"), "used 1 time");

    let (about, data) = (about(&sandbox, "kit:db"), sandbox.path(".claude/plugins/data/kit-mart"));
    assert_eq!([&about["args"][2], &about["args"][3]], [&json!(sandbox.path("kit")), &json!(data)]);
    assert_eq!(about["env"]["CLAUDE_PLUGIN_DATA"], json!(data));
    holds!(sandbox.error(r#"call tool:kit:db/echo '{"text": "hi"}'"#), "excludes it");
}

#[test]
fn a_project_can_switch_a_users_plugin_off() {
    let sandbox = with_claude_plugin(Value::Null);
    sandbox.repository("shop", "https://example.com/a/shop");
    sandbox.write("shop/.claude/settings.json", r#"{"enabledPlugins": {"kit@mart": false}}"#);
    holds!(sandbox.at("shop").acg("servers probe --all"), "switched off");
    holds!(sandbox.acg("servers probe --all"), "available");
}

#[test]
fn geminis_extensions_follow_their_links_and_switches() {
    let sandbox = Sandbox::new();
    let manifest = |name: &str| json!({ "name": name, "mcpServers": servers(name, Value::Null) }).to_string();
    sandbox.write(".gemini/extensions/off/gemini-extension.json", manifest("off"));
    sandbox.write(".gemini/extensions/barred/gemini-extension.json", manifest("barred"));
    sandbox.write("work/gemini-extension.json", manifest("linked"));
    let link = json!({ "type": "link", "source": sandbox.path("work") });
    sandbox.write(".gemini/extensions/linked/.gemini-extension-install.json", link.to_string());
    let switches = json!({ "off": { "overrides": [format!("!{}*", sandbox.path("").display())] } });
    sandbox.write(".gemini/extensions/extension-enablement.json", switches.to_string());
    sandbox.write(".gemini/settings.json", r#"{"mcp": {"excluded": ["barred"]}}"#);
    holds!(sandbox.acg("servers list"), "2 servers", "server:barred:barred [off]", "server:linked:linked -");
}

#[test]
fn geminis_server_gets_its_dotenv_and_all_of_the_environment_but_secrets() {
    let sandbox = Sandbox::new().with("DOCKER_HOST", "here").with("MY_TOKEN", "plum").with("MYSQL_PWD", "plum");
    let entry = servers("db", json!({ "env": { "A": "$STORED", "B": "$UNSET" } }));
    sandbox.write(".gemini/settings.json", json!({ "mcpServers": entry }).to_string());
    sandbox.write(".gemini/.env", "GREETING=hello world\nSTORED=pear\nUNUSED=here\n");
    let env = &about(&sandbox, "db")["env"];
    assert_eq!(json!([env["A"], env["B"], env["DOCKER_HOST"], env["MY_TOKEN"]]), json!(["pear", "", "here", null]));
}

#[test]
fn a_later_or_higher_rule_lets_a_denied_tool_through() {
    let gemini = Sandbox::new();
    let settings = json!({ "mcpServers": servers("db", Value::Null), "tools": { "exclude": ["mcp_db_rich"] } });
    gemini.write(".gemini/settings.json", settings.to_string());
    gemini.write(
        ".gemini/policies/mine.toml",
        "[[rule]]\nmcpName = 'db'\ntoolName = ['self', 'rich']\ndecision = 'allow'\npriority = 9\n\
         [[rule]]\nmcpName = 'db'\ndecision = 'deny'\npriority = 5",
    );
    let opencode = Sandbox::new();
    let config = json!({ "mcp": servers("db", Value::Null), "permission": { "db_*": "deny", "db_self": "allow" } });
    opencode.write(".config/opencode/opencode.json", config.to_string());
    for sandbox in [gemini, opencode] {
        sandbox.acg("servers probe db");
        assert_eq!(sandbox.json("describe server:db")["tools"], json!(["tool:db/self"]));
    }
}

#[test]
fn a_skill_that_codex_has_switched_off_is_off_unless_another_client_has_it() {
    let sandbox = Sandbox::new();
    for folder in [".codex/skills/named", ".codex/skills/filed", ".codex/skills/restored", ".agents/skills/shared"] {
        sandbox.skill(folder, "Do it", folder);
    }
    let entry = |selector: &str, is_on: bool| format!("[[skills.config]]\n{selector}\nenabled = {is_on}\n");
    let entries = [
        entry("name = 'named'", false),
        entry(&format!("path = {:?}", sandbox.path(".codex/skills/filed/SKILL.md")), false),
        entry("name = 'restored'", false),
        entry("path = '~/.codex/skills/restored/SKILL.md'", true),
        entry("name = 'shared'", false),
    ];
    sandbox.write(".codex/config.toml", entries.concat());
    let off = || {
        ["named", "filed", "restored", "shared"]
            .map(|it| sandbox.acg(&format!("describe skill:{it}")).contains("[off]"))
    };
    assert_eq!(off(), [true, true, false, true]);
    sandbox.write(".gemini/settings.json", "{}");
    assert_eq!(off(), [true, true, false, false]);
}

#[test]
fn a_plugin_that_only_a_repository_switches_on_needs_trust() {
    let sandbox = with_claude_plugin(Value::Null);
    sandbox.write(".claude/settings.json", r#"{"enabledPlugins": {"kit@mart": false}}"#);
    sandbox.repository("shop", "https://example.com/a/shop");
    sandbox.write("shop/.claude/settings.json", r#"{"enabledPlugins": {"kit@mart": true}}"#);
    let shop = sandbox.at("shop");
    holds!(shop.acg("servers probe --all"), "trust"; not " available");
    shop.acg("servers trust kit:db");
    holds!(shop.acg("servers probe --all"), " available");
}

#[test]
fn only_a_plain_allow_of_the_same_server_lifts_a_denial() {
    let gemini = Sandbox::new();
    gemini.write(".gemini/settings.json", json!({ "mcpServers": servers("db_prod", Value::Null) }).to_string());
    let rule = |server, decision, priority| {
        format!("[[rule]]\nmcpName = '{server}'\ndecision = '{decision}'\npriority = {priority}\n")
    };
    let rules = [rule("db_prod", "deny", 1), rule("db", "allow", 2), rule("db_prod", "ask_user", 3)];
    gemini.write(".gemini/policies/mine.toml", rules.concat());
    let opencode = Sandbox::new();
    let permission = json!({ "db_prod_*": "deny", "db_prod_self": { "*": "deny" }, "*": "ask" });
    let config = json!({ "mcp": servers("db_prod", Value::Null), "permission": permission });
    opencode.write(".config/opencode/opencode.json", config.to_string());
    for sandbox in [gemini, opencode] {
        holds!(sandbox.acg("servers probe db_prod"), "0 tools");
    }
}
