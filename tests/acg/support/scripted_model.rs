//! A model on loopback that says what it is told to, in Anthropic's, OpenAI's and Google's wire formats.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{self, Request, Response};

pub enum Step {
    Say(&'static str),
    /// A tool, with its input.
    Use(&'static str, Value),
    /// The same, in a reply that says that the context is full.
    Overflow(&'static str, Value),
    /// JavaScript for Codex's `exec` tool.
    Script(&'static str),
    /// One of Codex's subagent tools.
    Collaborate(&'static str, Value),
}

#[derive(Default)]
struct State {
    /// By the marker in the prompt that they answer.
    scripts: HashMap<&'static str, VecDeque<Step>>,
    requests: Vec<String>,
}

pub struct ScriptedModel {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl ScriptedModel {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        Self { url: http::serve(move |request| answer(&request, &shared)), state }
    }

    pub fn on(&self, marker: &'static str, steps: impl IntoIterator<Item = Step>) {
        self.state.lock().unwrap().scripts.insert(marker, steps.into_iter().collect());
    }

    /// The latest request that holds `marker`: exactly what the model was given.
    pub fn shown(&self, marker: &str) -> String {
        self.state.lock().unwrap().requests.iter().rfind(|request| request.contains(marker)).unwrap().clone()
    }
}

fn answer(asked: &Request, state: &Mutex<State>) -> Response {
    let request: Value = serde_json::from_str(&asked.body).unwrap_or_default();
    let mut state = state.lock().unwrap();
    state.requests.push(request.to_string());
    let id = format!("id_{}", state.requests.len());
    let items =
        ["messages", "input", "contents"].iter().find_map(|key| request[key].as_array()).cloned().unwrap_or_default();
    let is_prompt = |item: &&Value| {
        let is_result = ["\"tool_result\"", "\"functionResponse\""].iter().any(|kind| item.to_string().contains(kind));
        (item["role"] == "user" || item["type"] == "agent_message") && !is_result
    };
    let prompts: String = items.iter().filter(is_prompt).map(Value::to_string).collect();
    // A request that offers no tools is for a title or a summary.
    let has_tools =
        asked.target.contains("/responses") || request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let newest = state
        .scripts
        .iter_mut()
        .filter_map(|(marker, steps)| Some((prompts.rfind(marker)?, steps)))
        .max_by_key(|(at, _)| *at);
    let step = newest.filter(|_| has_tools).and_then(|(_, steps)| steps.pop_front()).unwrap_or(Step::Say("Fine."));

    let named = |events: Vec<Value>| -> String {
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
    };
    let body = match &asked.target {
        target if target.contains("/messages") => named(anthropic(step, &id)),
        target if target.contains("/responses") => named(openai(step, &id)),
        target if target.contains("/chat/completions") => chat(step, &id),
        target if target.contains(":stream") => format!("data: {}\n\n", google(step)),
        _ => return Response::new(200, "content-type: application/json", google(step).to_string()),
    };
    Response::new(200, "content-type: text/event-stream", body)
}

fn anthropic(step: Step, id: &str) -> Vec<Value> {
    let (block, delta, stop) = match step {
        Step::Use(name, input) => (
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        Step::Say(text) => {
            (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }), "end_turn")
        }
        _ => panic!("that step is for Codex"),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message =
        json!({ "id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn openai(step: Step, id: &str) -> Vec<Value> {
    let item = match step {
        Step::Say(text) => {
            json!({ "type": "message", "role": "assistant", "id": id, "content": [{ "type": "output_text", "text": text }] })
        }
        Step::Script(input) => {
            json!({ "type": "custom_tool_call", "namespace": "functions", "name": "exec", "call_id": id, "input": input })
        }
        Step::Collaborate(name, input) => {
            json!({ "type": "function_call", "namespace": "collaboration", "name": name, "call_id": id, "arguments": input.to_string() })
        }
        _ => panic!("that step is not for Codex"),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1, "total_tokens": 2 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

fn chat(step: Step, id: &str) -> String {
    let tokens = if matches!(step, Step::Overflow(..)) { 99_000 } else { 1 };
    let (delta, stop) = match step {
        Step::Use(name, input) | Step::Overflow(name, input) => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            (
                json!({ "tool_calls": [{ "index": 0, "id": id, "type": "function", "function": function }] }),
                "tool_calls",
            )
        }
        Step::Say(text) => (json!({ "content": text }), "stop"),
        _ => panic!("that step is for Codex"),
    };
    let usage = json!({ "prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1 });
    let first = json!({ "id": id, "choices": [{ "index": 0, "delta": delta }] });
    let last = json!({ "id": id, "choices": [{ "index": 0, "delta": {}, "finish_reason": stop }], "usage": usage });
    format!("data: {first}\n\ndata: {last}\n\ndata: [DONE]\n\n")
}

fn google(step: Step) -> Value {
    let tokens = if matches!(step, Step::Overflow(..)) { 900_000 } else { 1000 };
    let part = match step {
        Step::Use(name, args) | Step::Overflow(name, args) => json!({ "functionCall": { "name": name, "args": args } }),
        Step::Say(text) => json!({ "text": text }),
        _ => panic!("that step is for Codex"),
    };
    let candidate = json!({ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" });
    json!({ "candidates": [candidate], "usageMetadata": { "promptTokenCount": tokens } })
}
