//! The OpenAPI document, from the same table as the routes.

use axum::http::Method;
use serde_json::{Value, json};

use super::api;
use crate::operations::schema::{self, Argument};

pub fn document() -> Value {
    let error = |description: &str| {
        let schema =
            json!({ "type": "object", "properties": { "error": { "type": "string" } }, "required": ["error"] });
        json!({ "description": description, "content": { "application/json": { "schema": schema } } })
    };
    let data = json!({
        "application/json": { "schema": { "type": "object" } },
        "text/plain": { "schema": { "type": "string" } },
    });
    let forbidden = format!("A profile or a rule forbids it, or it needs the user's word, as `{}: yes`.", api::CONSENT);
    let responses = json!({
        "200": {
            "description": "What `--json` gives, or with `Accept: text/plain` what an agent is given.",
            "content": data,
        },
        "400": error("The request cannot be met as it stands."),
        "401": error("The token is missing or wrong."),
        "403": error(&forbidden),
        "429": error("Too many requests."),
    });
    let is_up = json!({ "200": { "description": "It is." } });
    let health = json!({ "summary": "Whether the server is up.", "security": [], "responses": is_up });
    let mut paths = json!({ "/health": { "get": health } });
    for (method, path, entry) in api::all() {
        let schema = (entry.schema)();
        let (summary, description) = schema::description(&schema);
        let id = path.strip_prefix("/v1/").map_or(format!("plain_{}", entry.name), str::to_owned);
        let mut operation =
            json!({ "operationId": id, "summary": summary, "description": description, "responses": responses });
        if method == Method::GET {
            let parameter = |Argument { name, schema, help, is_required, .. }: Argument| {
                let name = if name == "query" { "q" } else { name };
                json!({ "name": name, "in": "query", "description": help, "required": is_required, "schema": schema })
            };
            operation["parameters"] = schema::arguments(&schema).into_iter().map(parameter).collect();
        } else {
            let content = json!({ "application/json": { "schema": schema } });
            operation["requestBody"] = json!({ "required": schema["required"].is_array(), "content": content });
        }
        paths[path][method.as_str().to_lowercase()] = operation;
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Agent Context Gateway", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "components": { "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
        "paths": paths,
    })
}
