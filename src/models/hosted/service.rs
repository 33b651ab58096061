//! One hosted model, and a request to it that ends by a deadline.

use std::io::{BufReader, Read};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use reqwest::Url;
use reqwest::blocking::Response;
use serde_json::Value;

use super::Component;
use crate::error::{Error, Result};
use crate::redact::{MASK, Scrubber};
use crate::store::held;
use crate::{text, web};

const TRIES: u32 = 5;
/// It doubles with each try.
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LARGEST_REPLY: u64 = 128 << 20;

static SPENT: Mutex<f64> = Mutex::new(0.0);

/// The dollars that this process has been billed.
pub fn spent() -> f64 {
    *held(&SPENT)
}

#[derive(Clone)]
pub struct Service {
    pub component: &'static Component,
    pub model: String,
    pub price: f64,
    pub scrubber: Scrubber,
    pub(super) url: Url,
    pub(super) key: Option<String>,
}

impl Service {
    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub fn cost(&self, tokens: u64) -> f64 {
        tokens as f64 * self.price / 1e6
    }

    /// As the vendor counted them.
    pub fn tokens(reply: &Value) -> Option<u64> {
        ["total_tokens", "input_tokens"].iter().find_map(|name| reply["usage"][name].as_u64())
    }

    /// One try.
    pub fn send(&self, body: &Value, until: Instant) -> Result<reqwest::Result<Response>> {
        let request = web::client()?.post(self.url.clone()).timeout(until.saturating_duration_since(Instant::now()));
        Ok(self.key.iter().fold(request, |request, key| request.bearer_auth(key)).json(body).send())
    }

    /// A vendor may repeat the key in a complaint.
    pub fn read(&self, response: Response) -> Option<Value> {
        let is_complaint = !response.status().is_success();
        let reply: Value = serde_json::from_reader(BufReader::new(response.take(LARGEST_REPLY))).ok()?;
        match self.key.as_ref().filter(|_| is_complaint) {
            Some(key) => serde_json::from_str(&reply.to_string().replace(key, MASK)).ok(),
            None => Some(reply),
        }
    }

    /// What timed out may have been billed, so only what was refused is sent again.
    pub(super) fn ask(&self, mut body: Value, until: Instant) -> Result<Value> {
        body["model"] = self.model.clone().into();
        let mut cause = "there was no time left for it".to_owned();
        for tries in (0..TRIES).take_while(|_| Instant::now() < until) {
            let backoff = FIRST_WAIT * (1 << tries);
            let wait = match self.send(&body, until)? {
                Ok(response) if response.status().is_success() => {
                    let reply =
                        self.read(response).ok_or_else(|| self.failed("its answer is cut short or is not JSON"))?;
                    *held(&SPENT) += self.cost(Self::tokens(&reply).unwrap_or_default());
                    return Ok(reply);
                }
                Ok(response) => {
                    let status = response.status();
                    let wait = retry_after(&response).unwrap_or(backoff);
                    cause = format!(
                        "it answered {}{}",
                        status.as_u16(),
                        complaint(&self.read(response).unwrap_or_default())
                    );
                    let may_pass = status.is_server_error() && !is_about_length(&cause);
                    (may_pass || matches!(status.as_u16(), 408 | 429)).then_some(wait)
                }
                Err(error) => {
                    let wait = (error.is_connect() && tries == 0).then_some(backoff);
                    cause = web::cause(error);
                    wait
                }
            };
            match wait.filter(|wait| tries + 1 < TRIES && *wait < until.saturating_duration_since(Instant::now())) {
                Some(wait) => thread::sleep(wait),
                None => break,
            }
        }
        Err(self.failed(&cause))
    }

    pub(super) fn failed(&self, cause: &str) -> Error {
        Error::Model(format!("{} failed: {cause}", self.model))
    }

    /// The items of a list by their `index`, if each of `count` is there once.
    pub(super) fn in_order<'v>(&self, list: &'v Value, count: usize) -> Result<Vec<&'v Value>> {
        let mut items: Vec<_> = list.as_array().into_iter().flatten().collect();
        items.sort_by_key(|item| item["index"].as_u64());
        let is_whole = items.iter().map(|item| item["index"].as_u64()).eq((0..count as u64).map(Some));
        if is_whole { Ok(items) } else { Err(self.failed("its results are not one for each text")) }
    }
}

/// As llama.cpp, Ollama, vLLM and OpenAI word it.
pub(super) fn is_about_length(cause: &str) -> bool {
    ["too large", "too long", "context length", "context size"].iter().any(|words| cause.contains(words))
}

fn retry_after(response: &Response) -> Option<Duration> {
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    let date = |text| {
        Some(jiff::fmt::rfc2822::parse(text).ok()?.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    let milliseconds = header("retry-after-ms").and_then(|text| text.parse::<f64>().ok()).map(|count| count / 1e3);
    let seconds =
        milliseconds.or_else(|| header("retry-after").and_then(|text| text.parse().ok().or_else(|| date(text))))?;
    Some(Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX))
}

fn complaint(reply: &Value) -> String {
    let places = ["/detail", "/detail/0/msg", "/error", "/error/message", "/message"];
    let said = places.iter().find_map(|place| reply.pointer(place)?.as_str());
    said.map(|said| format!(" ({})", text::line(said, 120))).unwrap_or_default()
}
