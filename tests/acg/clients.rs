//! One home with all eleven clients.

use serde_json::{Value, json};

use crate::holds;
use crate::support::{Era, Mcp, Sandbox, files_below};

/// In every planted secret. It looks like no known key, so only withholding by default keeps it out.
const SECRET: &str = "plumcake";
const APP: &str = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };

fn crowded() -> Sandbox {
    let home = Sandbox::new();
    let config = |path: &str, value: Value| drop(home.write(path, value.to_string()));
    let markdown =
        |path: &str| drop(home.write(path, format!("---\ndescription: From {path}\n---\nText of {path}.\n")));
    let github = json!({ "command": "npx", "args": ["-y", "@acme/github-mcp"], "env": { "GITHUB_PAT": SECRET } });
    let top = home.repository("shop", "git@example.com:acme/shop");

    let local = json!({ "mcpServers": { "local-db": { "command": "db", "args": ["--dsn", SECRET] } } });
    config(
        ".claude.json",
        json!({ "mcpServers": { "github": github, "acg": { "command": "acg", "args": ["mcp"] } }, "projects": { &top: local } }),
    );
    home.skill(".claude/skills/pdf", "Fill in PDF forms", &format!("Keep them in {}/forms.", home.home.display()));
    home.skill(".agents/skills/pdf", "Fill in PDF forms", &format!("Keep them in {}/forms.", home.home.display()));
    [".claude/agents/reviewer.md", ".claude/commands/git/ship.md", ".claude/CLAUDE.md"].into_iter().for_each(markdown);
    let install = json!([{ "scope": "user", "installPath": home.path("gone") }]);
    config(".claude/plugins/installed_plugins.json", json!({ "plugins": { "kit@local": install } }));
    config(".claude/plugins/known_marketplaces.json", json!({ "local": { "installLocation": home.path("market") } }));
    config("market/.claude-plugin/marketplace.json", json!({ "plugins": [{ "name": "kit", "source": "./kit" }] }));
    config("market/kit/.claude-plugin/plugin.json", json!({ "name": "kit", "description": "A kit" }));
    config("market/kit/.mcp.json", json!({ "lint": { "command": "${CLAUDE_PLUGIN_ROOT}/lint", "args": [SECRET] } }));
    home.skill("market/kit/skills/tidy", "Tidy up", "");

    home.write(
        ".codex/config.toml",
        format!(
            "[mcp_servers.github]\ncommand = 'npx'\nargs = ['-y', '@acme/github-mcp']\nenabled = false\n\
             [mcp_servers.docs]\nurl = 'https://example.com/mcp?key={SECRET}'\nhttp_headers = {{ X-Key = '{SECRET}' }}\n"
        ),
    );
    home.write(
        ".codex/agents/planner.toml",
        "name = 'planner'\ndescription = 'Plans'\ndeveloper_instructions = 'Plan it.'",
    );
    let oauth = json!({ "url": format!("https://example.com/{SECRET}/sse"), "oauth": { "clientSecret": SECRET } });
    config(".cursor/mcp.json", json!({ "mcpServers": { "github": github, "docs": oauth } }));
    home.write(
        &format!("{APP}/Code/User/mcp.json"),
        format!("\u{feff}// mine\r\n{{\"servers\": {{\"browser\": {{\"command\": \"browse\", \"env\": {{\"PIN\": 4, \"K\": \"{SECRET}\"}},}},}}}}"),
    );
    config(
        ".copilot/mcp-config.json",
        json!({ "mcpServers": { "issues": { "type": "http", "url": format!("https://me:{SECRET}@example.com") } } }),
    );
    markdown(".copilot/agents/triage.agent.md");
    config(
        ".gemini/settings.json",
        json!({ "mcpServers": { "maps": { "httpUrl": "https://example.com/mcp", "headers": { "K": SECRET } } } }),
    );
    home.write(".gemini/commands/db/reset.toml", "prompt = 'Reset it.'");
    config(
        ".gemini/extensions/cloud/gemini-extension.json",
        json!({ "name": "cloud", "mcpServers": { "run": { "command": "run" } } }),
    );
    let opencode = json!({ "type": "local", "command": ["npx", "-y", "@acme/github-mcp"], "environment": { "GITHUB_PAT": SECRET } });
    config(
        ".config/opencode/opencode.jsonc",
        json!({ "mcp": { "github": opencode }, "command": { "test": { "template": "Test it." } } }),
    );
    config(
        ".codeium/windsurf/mcp_config.json",
        json!({ "mcpServers": { "design": { "serverUrl": format!("https://example.com/#{SECRET}") } } }),
    );
    let nested = json!({ "transport": { "command": "mail", "args": [format!("--login={SECRET}")] }, "disabled": true });
    config(".cline/data/settings/cline_mcp_settings.json", json!({ "mcpServers": { "mail": nested } }));
    let older = json!({ "command": { "path": "pg", "args": [format!("postgres://me:{SECRET}@db/x")] } });
    config(
        ".config/zed/settings.json",
        json!({ "context_servers": { "postgres": older, "extension": { "settings": { "k": SECRET } } } }),
    );
    config(
        &format!("{APP}/Claude/claude_desktop_config.json"),
        json!({ "mcpServers": { "files": { "command": "files", "args": [home.path("docs")] } } }),
    );

    config("shop/.mcp.json", json!({ "mcpServers": { "github": github, "docs": { "command": "shop-docs" } } }));
    home.skill("shop/.agents/skills/deploy", "Ship the shop", "");
    [
        "shop/AGENTS.md",
        "shop/.cursor/rules/style.mdc",
        "shop/.github/prompts/fix.prompt.md",
        "shop/.clinerules/tests.md",
    ]
    .into_iter()
    .for_each(markdown);
    home
}

const USERS: &[&str] = &[
    "server:browser",
    "server:cloud:run",
    "server:design",
    "server:docs",
    "server:docs@cursor",
    "server:files",
    "server:github",
    "server:issues",
    "server:kit:lint",
    "server:mail",
    "server:maps",
    "server:postgres",
    "skill:kit:tidy",
    "skill:pdf",
    "agent:planner",
    "agent:reviewer",
    "agent:triage",
    "command:db:reset",
    "command:git:ship",
    "command:test",
    "plugin:cloud",
    "plugin:kit",
    "rule:CLAUDE",
];
const SHOPS: &[&str] =
    &["server:docs@shop", "server:local-db", "skill:deploy", "command:fix", "rule:AGENTS", "rule:style", "rule:tests"];

#[test]
fn each_asset_is_one_card_and_a_projects_show_only_there() {
    let home = crowded();
    holds!(home.acg("sync"); not "Could not");
    let mut in_shop = home.at("shop/src").cards("");
    in_shop.retain(|id| !USERS.contains(&id.as_str()));
    assert_eq!(in_shop, SHOPS);
    assert_eq!(home.cards(""), USERS);
    assert_eq!(home.at("blog").cards(""), USERS);
    holds!(
        home.acg("describe server:github"),
        "Clients: claude-code, codex, cursor, opencode",
        "npx -y @acme/github-mcp",
        "GITHUB_PAT"
    );
    holds!(
        home.acg("describe skill:pdf"),
        "claude-code, codex",
        "~/.claude/skills/pdf/SKILL.md, ~/.agents/skills/pdf/SKILL.md",
        "tokens"
    );
    holds!(home.acg("servers list"), "server:mail [off]");
}

#[test]
fn no_planted_secret_reaches_a_file_or_a_reply() {
    let shop = crowded().at("shop");
    let mut replies =
        shop.acg("sync") + &shop.acg("servers list --json") + &shop.acg("sources") + &shop.acg("bootstrap");
    for client in ["claude-code", "codex", "opencode", "gemini-cli-mcp-client"] {
        let mut server = Mcp::start_as(&shop, client, Era::Handshake, json!({}), &[]);
        for id in USERS.iter().chain(SHOPS) {
            replies += &["describe", "load"].map(|tool| server.text(tool, json!({ "id": id }))).concat();
        }
        replies += &server.search(SECRET);
    }
    holds!(replies; not SECRET);
    assert_eq!(shop.files_holding(SECRET), [] as [&std::path::Path; 0]);
}

#[test]
fn git_stages_only_what_can_be_shared() {
    let home = crowded();
    crate::support::Claude::new("aaaa1111").user("heron").save(&home);
    home.write("docs/guide.md", "# Guide");
    home.at("shop").acg("sync --root ~/docs");
    home.write(".context-gateway/.env", SECRET);
    let gateway = home.at(".context-gateway");
    gateway.git(&["init", "-q"]);
    gateway.git(&["add", "-A"]);
    let staged = gateway.git(&["diff", "--cached"]);
    holds!(staged, "id: server:github", "bootstrap/default.md"; not SECRET, "heron", "Ship the shop", "local-db", "state/", home.home.to_str().unwrap());
}

#[test]
fn cards_are_the_same_on_every_machine_and_a_second_sync_writes_nothing() {
    let state = |home: &Sandbox| {
        // Readers of a database take their turns through its `-shm` file.
        let files = files_below(&home.path(".context-gateway"))
            .into_iter()
            .filter(|file| !file.to_str().unwrap().ends_with("-shm"));
        files.map(|file| (file.metadata().unwrap().modified().unwrap(), file)).collect::<Vec<_>>()
    };
    let [one, other] = [crowded().at("shop"), crowded().at("shop")];
    one.acg("sync");
    other.acg("sync");
    let before = state(&one);
    holds!(one.acg("sync"), "Cards: up to date");
    assert_eq!(state(&one), before);
    let cards = |home: &Sandbox| {
        files_below(&home.path(".context-gateway/registry"))
            .iter()
            .map(|file| std::fs::read_to_string(file).unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(cards(&one), cards(&other));
}

#[test]
fn a_server_loads_as_the_steps_for_the_calling_client() {
    let home = crowded();
    let steps = |client: &str, id: &str| {
        Mcp::start_as(&home, client, Era::Modern, json!({}), &[]).text("load", json!({ "id": id }))
    };
    holds!(steps("claude-code", "server:github"), "claude-code already has `github`");
    holds!(steps("codex-mcp-client", "server:github"), "switched off", "enabled = true");
    holds!(
        steps("claude-code", "server:maps"),
        "claude mcp add-json -s user maps '{\"type\":\"http\",\"url\":\"https://example.com/mcp\""
    );
    holds!(
        steps("codex-mcp-client", "server:browser"),
        "~/.codex/config.toml",
        "[mcp_servers.browser]\ncommand = \"browse\""
    );
    holds!(
        steps("gemini-cli-mcp-client", "server:github"),
        "~/.gemini/settings.json",
        "\"GITHUB_PAT\":\"<withheld>\"",
        "copy it from ~/.claude.json"
    );
    holds!(
        steps("opencode", "server:mail"),
        r#"{"mcp":{"mail":{"type":"local","command":["mail","--login=<withheld>"]}}}"#
    );
}
