//! A model on loopback that says what it is told to, in Anthropic's and OpenAI's wire formats.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{self, Request, Response};

pub enum Step {
    Say(&'static str),
    /// A tool of Claude Code, with its input.
    Use(&'static str, Value),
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
    let is_anthropic = asked.target.contains("/messages");
    let items = request[if is_anthropic { "messages" } else { "input" }].as_array().cloned().unwrap_or_default();
    let is_prompt = |item: &&Value| {
        (item["role"] == "user" || item["type"] == "agent_message") && !item.to_string().contains("\"tool_result\"")
    };
    let prompts: String = items.iter().filter(is_prompt).map(Value::to_string).collect();
    // A request that offers no tools is for a title.
    let has_tools = !is_anthropic || request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let newest = state
        .scripts
        .iter_mut()
        .filter_map(|(marker, steps)| Some((prompts.rfind(marker)?, steps)))
        .max_by_key(|(at, _)| *at);
    let step = newest.filter(|_| has_tools).and_then(|(_, steps)| steps.pop_front()).unwrap_or(Step::Say("Fine."));

    let events = if is_anthropic { anthropic(step, &id) } else { openai(step, &id) };
    let body: String =
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect();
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
        Step::Use(..) => panic!("that step is for Claude Code"),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1, "total_tokens": 2 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}
