//! Voyage and TypeSafe on loopback, refusing whatever their SDKs' types and documented limits would.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Sandbox;
use super::http::{self, Request, Response};

pub const KEY: &str = "the-vendors-key";
/// Texts with any of these mean the same, and are what rerankers and judges like.
const STRIPED: [&str; 2] = ["zebra", "striped"];

pub enum Fault {
    Status(u16, &'static str),
    Hang,
    /// Changes a good reply.
    Spoil(fn(&mut Value)),
    None,
}

#[derive(Clone)]
pub struct Vendors {
    pub url: String,
    /// Each path and body, and whether it was billed.
    received: Arc<Mutex<Vec<(String, Value, bool)>>>,
    faults: Arc<Mutex<VecDeque<Fault>>>,
}

impl Vendors {
    pub fn start() -> Self {
        let mut vendors = Self { url: String::new(), received: Arc::default(), faults: Arc::default() };
        let inner = vendors.clone();
        vendors.url = http::serve(move |request| inner.answer(&request));
        vendors
    }

    /// With their addresses, and their keys merely in the environment.
    pub fn around(&self, sandbox: &Sandbox) -> Sandbox {
        let sandbox = sandbox.with("VOYAGE_BASE_URL", format!("{}/v1", self.url)).with("TYPESAFE_BASE_URL", &self.url);
        sandbox.with("VOYAGE_API_KEY", KEY).with("TYPESAFE_API_KEY", KEY)
    }

    /// For the next requests, in order.
    pub fn fail(&self, faults: impl IntoIterator<Item = Fault>) {
        *self.faults.lock().unwrap() = faults.into_iter().collect();
    }

    /// The paths asked since the last call, and all that was sent.
    pub fn take(&self) -> (Vec<String>, String) {
        let received = std::mem::take(&mut *self.received.lock().unwrap());
        (received.iter().map(|it| it.0.clone()).collect(), received.iter().map(|it| it.1.to_string()).collect())
    }

    pub fn billed(&self) -> Vec<Value> {
        self.received.lock().unwrap().iter().filter(|it| it.2).map(|it| it.1.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.received.lock().unwrap().len()
    }

    fn answer(&self, request: &Request) -> Response {
        let body: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let fault = self.faults.lock().unwrap().pop_front().unwrap_or(Fault::None);
        self.received.lock().unwrap().push((request.target.clone(), body.clone(), matches!(fault, Fault::None)));
        if request.header("authorization") != Some(&format!("Bearer {KEY}")) {
            return Response::json(
                401,
                json!({ "detail": format!("{:?} is invalid", request.header("authorization")) }),
            );
        }
        let Some(mut reply) = reply(&request.target, &body) else {
            return Response::json(422, json!({ "detail": "bad request" }));
        };
        let counted = if request.target == "/v1/systemone" { "input_tokens" } else { "total_tokens" };
        reply["usage"][counted] = (request.body.len() / 2).into();
        match fault {
            Fault::Status(status, header) => return Response::new(status, header, r#"{"detail": "as planned"}"#),
            Fault::Hang => loop {
                std::thread::park()
            },
            Fault::Spoil(spoil) => spoil(&mut reply),
            Fault::None => {}
        }
        Response::json(200, reply)
    }
}

fn is_striped(text: &str) -> bool {
    STRIPED.iter().any(|word| text.contains(word))
}

/// Last first, since nothing promises an order.
fn indexed(list: &Value, item: impl Fn(&Value) -> Option<Value>) -> Option<Value> {
    let list = list.as_array().filter(|list| (1..=1000).contains(&list.len()))?;
    let numbered = |(index, given)| item(given).map(|mut it: Value| (it["index"] = json!(index), it).1);
    list.iter().enumerate().rev().map(numbered).collect()
}

fn reply(path: &str, body: &Value) -> Option<Value> {
    let (model, size) = (body["model"].as_str()?, body.to_string().len());
    let embedding = |text: &Value| {
        let (text, mut direction) = (text.as_str().filter(|text| !text.is_empty())?, vec![0; 1024]);
        direction[if is_striped(text) { 0 } else { 1 + text.len() % 1023 }] = 1;
        Some(json!({ "embedding": direction }))
    };
    let liking = |text: &Value| Some(if is_striped(text.as_str()?) { 0.93 } else { 0.05 });
    let has_type = ["query", "document"].map(Value::from).contains(&body["input_type"]);
    let data = match path {
        "/v1/embeddings" if has_type && model.starts_with("voyage-") && size < 320_000 => {
            indexed(&body["input"], embedding)?
        }
        "/v1/contextualizedembeddings" if has_type && model.starts_with("voyage-context") && size < 120_000 => {
            indexed(&body["inputs"], |chunks| Some(json!({ "data": indexed(chunks, embedding)? })))?
        }
        "/v1/rerank" if model.starts_with("rerank-") && body["query"].as_str()?.len() <= 8000 => {
            indexed(&body["documents"], |text| Some(json!({ "relevance_score": liking(text)? })))?
        }
        "/v1/systemone" if model.starts_with("jev") && body["state"].to_string().len() < 32_000 => {
            let answer = |(id, question): (&String, &Value)| {
                let named = question["instructions"].as_str()?.split('`').find(|it| it.starts_with("passage"))?;
                let (liking, criteria) = (liking(&body["state"][named])?, &question["criteria"]);
                let answer = match question["type"].as_str()? {
                    "noul" => json!({ "noul": liking }),
                    "choice" => {
                        json!({ "choice": criteria.as_object()?.keys().nth(if liking > 0.5 { 1 } else { 3 })? })
                    }
                    "score" => json!({ "score": liking * (criteria.as_array()?.len() - 1) as f64 }),
                    _ => return None,
                };
                Some((id.clone(), answer))
            };
            let questions = body["questions"].as_object().filter(|questions| !questions.is_empty())?;
            return Some(
                json!({ "model": "jev-1.13.0", "answers": questions.iter().map(answer).collect::<Option<Value>>()? }),
            );
        }
        _ => return None,
    };
    Some(json!({ "data": data, "model": model }))
}
