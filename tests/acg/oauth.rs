//! A remote server behind OAuth, on loopback.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::holds;
use crate::support::http::{self, Request, Response};
use crate::support::{ACG, Sandbox, files_below};

#[derive(Default)]
struct Provider {
    /// A refresh token is good for one use.
    generation: u32,
    /// Access tokens that have not expired.
    good: Vec<String>,
    is_revoked: bool,
    refreshes: u32,
}

fn answer(request: &Request, provider: &mut Provider) -> Response {
    let origin = &request.origin;
    match request.target.split('?').next().unwrap() {
        "/.well-known/oauth-protected-resource/mcp" => {
            Response::json(200, json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [origin] }))
        }
        "/.well-known/oauth-authorization-server" => Response::json(
            200,
            json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            }),
        ),
        "/register" => Response::json(201, json!({ "client_id": "client", "redirect_uris": [] })),
        "/authorize" => Response::new(
            302,
            &format!("location: {}?code=good&state={}", request.field("redirect_uri"), request.field("state")),
            String::new(),
        ),
        "/token" => {
            let is_refresh = request.field("grant_type") == "refresh_token";
            provider.refreshes += u32::from(is_refresh);
            let is_good = if is_refresh {
                request.field("refresh_token") == format!("refresh{}", provider.generation)
            } else {
                !request.field("code_verifier").is_empty()
            };
            if !is_good || provider.is_revoked {
                return Response::json(400, json!({ "error": "invalid_grant" }));
            }
            provider.generation += 1;
            provider.good.push(format!("Bearer access{}", provider.generation));
            let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}{}", provider.generation));
            Response::json(
                200,
                json!({ "access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600 }),
            )
        }
        "/mcp" if provider.good.iter().all(|token| request.header("authorization") != Some(token)) => Response::new(
            401,
            &format!(
                "www-authenticate: Bearer resource_metadata=\"{origin}/.well-known/oauth-protected-resource/mcp\""
            ),
            String::new(),
        ),
        "/mcp" if request.method == "POST" => mcp(request),
        _ => Response::json(if request.target == "/mcp" { 405 } else { 404 }, json!({})),
    }
}

fn mcp(request: &Request) -> Response {
    let message: Value = serde_json::from_str(&request.body).unwrap();
    let result = match message["method"].as_str().unwrap() {
        "server/discover" => {
            json!({ "resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} }, "ttlMs": 0, "cacheScope": "private" })
        }
        "tools/list" => json!({ "tools": [{ "name": "team", "inputSchema": { "type": "object" } }] }),
        _ => json!({ "content": [{ "type": "text", "text": request.header("x-team") }] }),
    };
    Response::json(200, json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }))
}

#[test]
fn one_login_serves_ten_processes_and_a_dead_token_is_not_tried_again() {
    let provider = Arc::new(Mutex::new(Provider::default()));
    let shared = Arc::clone(&provider);
    let origin = http::serve(move |request| answer(&request, &mut shared.lock().unwrap()));
    let sandbox = Sandbox::new().with("TEAM", "herons");
    let entry = json!({ "type": "http", "url": format!("{origin}/mcp"), "headers": { "X-Team": "${TEAM}" } });
    sandbox.write(".claude.json", json!({ "mcpServers": { "remote": entry } }).to_string());
    holds!(sandbox.acg("servers proxy remote"), "acg servers login server:remote");

    let mut login = sandbox
        .command(ACG)
        .args(["servers", "login", "remote"])
        .stderr(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let told = BufReader::new(login.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let redirect = http::get(told.strip_prefix("Log in at ").unwrap_or_else(|| panic!("{told}")));
    holds!(http::get(redirect.lines().find_map(|line| line.strip_prefix("location: ")).unwrap()), "Logged in");
    holds!(String::from_utf8(login.wait_with_output().unwrap().stdout).unwrap(), "is available");
    let tokens = files_below(&sandbox.path(".context-gateway/state/tokens"));
    assert_eq!(tokens[0].metadata().unwrap().permissions().mode() & 0o777, 0o600);

    provider.lock().unwrap().good.clear();
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| assert_eq!(sandbox.acg("call tool:remote/team"), "herons\n"));
        }
    });
    assert!(provider.lock().unwrap().refreshes > 0);

    *provider.lock().unwrap() = Provider { is_revoked: true, ..Provider::default() };
    (0..3).for_each(|_| holds!(sandbox.error("call tool:remote/team"), "acg servers login"));
    assert_eq!(provider.lock().unwrap().refreshes, 1);
}
