//! Runs the makers' own programs against a scripted model. `tests/real/run` installs them.

use std::path::PathBuf;

use serde_json::json;

use super::Sandbox;
use super::scripted_model::ScriptedModel;

pub fn installed(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("ACG_REAL_PROGRAMS").expect("run this through tests/real/run")).join(path)
}

pub fn run(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> String {
    let output = sandbox.command("timeout").arg("180").arg(installed(program)).args(arguments).output().unwrap();
    assert!(output.status.success(), "{program} {arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn claude(sandbox: &Sandbox, model: &ScriptedModel, arguments: &[&str]) -> String {
    let quiet = [
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_AUTOUPDATER",
        "DISABLE_TELEMETRY",
        "DISABLE_ERROR_REPORTING",
    ];
    let sandbox = quiet.iter().fold(sandbox.clone(), |sandbox, variable| sandbox.with(variable, "1"));
    let sandbox =
        sandbox.with("ANTHROPIC_API_KEY", "dummy").with("ANTHROPIC_BASE_URL", &model.url).with("SHELL", "/bin/bash");
    let allowed = ["--permission-mode", "acceptEdits", "--allowedTools", "mcp__acg,Bash,Agent"];
    run(&sandbox, "bin/claude", &[arguments, if arguments[0] == "-p" { &allowed } else { &[] }].concat())
}

pub fn codex(sandbox: &Sandbox, arguments: &[&str]) -> String {
    run(&sandbox.with("SCRIPTED_KEY", "dummy"), "bin/codex", arguments)
}

pub fn gemini(sandbox: &Sandbox, model: &ScriptedModel, arguments: &[&str]) -> String {
    let sandbox = sandbox.with("GEMINI_API_KEY", "dummy").with("GOOGLE_GEMINI_BASE_URL", &model.url);
    let sandbox = sandbox.with("GEMINI_CLI_TRUST_WORKSPACE", "true");
    run(&sandbox, "bin/gemini", &[&["-m", "gemini-2.5-pro", "--yolo"], arguments].concat())
}

pub fn opencode(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let quiet = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"];
    let sandbox =
        quiet.iter().fold(sandbox.clone(), |sandbox, what| sandbox.with(&format!("OPENCODE_DISABLE_{what}"), "1"));
    run(&sandbox.with("npm_config_offline", "true"), "bin/opencode", arguments)
}

/// Points Codex, Gemini CLI and OpenCode at `model`. Claude Code needs no file for it.
pub fn configure(sandbox: &Sandbox, model: &ScriptedModel) {
    let url = format!("{}/v1", model.url);
    sandbox.write(
        ".codex/config.toml",
        format!(
            "model_provider = 'scripted'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n\
             [model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}'\nwire_api = 'responses'\nenv_key = 'SCRIPTED_KEY'\n"
        ),
    );
    let gemini = json!({
        "security": { "auth": { "selectedType": "gemini-api-key" } }, "privacy": { "usageStatisticsEnabled": false },
        "telemetry": { "enabled": false }, "general": { "enableAutoUpdate": false },
    });
    sandbox.write(".gemini/settings.json", gemini.to_string());
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible", "options": { "baseURL": url, "apiKey": "dummy" },
        "models": { "m": { "limit": { "context": 100_000, "output": 4000 } } },
    });
    sandbox.write(
        ".config/opencode/opencode.json",
        json!({ "model": "scripted/m", "provider": { "scripted": provider } }).to_string(),
    );
}
