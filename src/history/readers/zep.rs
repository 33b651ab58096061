//! Zep's threads, over its REST API. An address that ends in `/api/v2` is taken for version 3, and any other for 4.

use std::thread;
use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::header::AUTHORIZATION;
use reqwest::{StatusCode, Url};
use serde_json::Value;

use super::sink::session_id;
use super::value::{self, Fields};
use super::{Fallible, Format, Halt, Reading, Sink};
use crate::error::explained;
use crate::history::model::{Key, Role, SessionFacts};
use crate::ids::Harness;
use crate::time::Moment;

/// It is in no folder, and a sync calls [`Zep::read`] itself.
pub static FORMAT: Format = Format {
    harness: Harness::Zep,
    version: 1,
    roots: |_| Vec::new(),
    below: &[],
    is_transcript: |_| false,
    reading: Reading::file(|_, _| Ok(())),
    resume: None,
};

pub const KEY: &str = "ZEP_API_KEY";

const PAGE: usize = 100;
const MOST_PAGES: usize = 10_000;
/// Between requests, which keeps to 600 a minute.
const PACE: Duration = Duration::from_millis(100);
const TRIES: u32 = 3;
const LONGEST_WAIT: u64 = 60;
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Zep {
    client: &'static Client,
    base: Url,
    key: String,
    is_v3: bool,
}

fn failed(error: impl std::error::Error + 'static) -> Halt {
    Halt::Failed(explained(&error))
}

impl Zep {
    pub fn new(address: &str, key: Option<String>) -> Fallible<Self> {
        let mut base = Url::parse(address.trim_end_matches('/')).map_err(failed)?;
        if base.scheme() != "https" && !matches!(base.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")) {
            return Err(Halt::Failed("the key is sent only over https, or to this machine".into()));
        }
        if base.path() == "/" {
            base.set_path("/api/v4");
        }
        let key =
            key.ok_or_else(|| Halt::Failed(format!("{KEY} is neither in the environment nor in the gateway's .env")))?;
        let client = crate::web::client()?;
        Ok(Self { client, is_v3: base.path().ends_with("/v2"), base, key })
    }

    pub fn read(&self, sink: &mut Sink) -> Fallible {
        for thread in self.list(&["threads"])? {
            let Some(id) = thread[if self.is_v3 { "thread_id" } else { "uuid" }].as_str() else { continue };
            let native_id = session_id(thread["uuid"].as_str().unwrap_or(id));
            sink.stamp_of(&native_id);
            let path = ["threads", id, "messages"];
            let stamp = match thread["updated_at"].as_str() {
                Some(updated) => Key::of(updated),
                None => {
                    let newest: &[_] =
                        if self.is_v3 { &[("lastn", "1")] } else { &[("page_size", "1"), ("order", "desc")] };
                    Key::of(self.get(&path, newest)?.to_string())
                }
            };
            let facts = SessionFacts {
                native_id,
                cwd: Some("/zep".into()),
                born: thread["created_at"].moment(),
                ..SessionFacts::default()
            };
            sink.session(facts, stamp, |out| {
                let mut messages = self.list(&path)?;
                messages.sort_by_key(|message| message["created_at"].moment());
                for message in &messages {
                    out.at(message["created_at"].moment());
                    let key = Key::of(&out.session.native_id).and(identity(message));
                    match message.text("role") {
                        "user" | "norole" => out.prompt(key, message.text("content")),
                        "assistant" => out.say(key, Role::Agent, message.text("content")),
                        _ => {}
                    }
                }
                out.title(thread.text("thread_id"));
                Ok(())
            })?;
            // The rest would be refused alike, and each try counts against the account.
            if let Some(cause) = sink.failure.take() {
                return Err(Halt::Failed(cause));
            }
        }
        Ok(())
    }

    /// Every page of a list. It ends when a page adds nothing, whatever its cursor says.
    fn list(&self, path: &[&str]) -> Fallible<Vec<Value>> {
        let mut items = Vec::new();
        let mut seen = foldhash::HashSet::default();
        let mut cursor = String::new();
        let (size, noun) = (&*PAGE.to_string(), path[path.len() - 1]);
        let mut counts_pages = false;
        for number in 1..=MOST_PAGES {
            let number = &*number.to_string();
            let position = &*if counts_pages { items.len() / PAGE + 1 } else { items.len() }.to_string();
            let query = match (self.is_v3, noun) {
                (true, "threads") => vec![("page_size", size), ("page_number", number)],
                (true, _) => vec![("limit", size), ("cursor", position)],
                (false, _) => vec![("page_size", size), ("order", "asc"), ("cursor", &cursor)],
            };
            let page = self.get(path, &query)?;
            let (listed, before) = (page.any(&["items", noun]), items.len());
            items.extend(listed.as_array().into_iter().flatten().filter(|item| seen.insert(identity(item))).cloned());
            cursor = page.text("next_cursor").into();
            let is_last = if self.is_v3 {
                page["total_count"].as_u64().is_some_and(|all| items.len() as u64 >= all)
            } else {
                cursor.is_empty()
            };
            if is_last || items.len() == before && (counts_pages || !self.is_v3) {
                break;
            }
            // Version 3 does not say whether its cursor counts messages or pages.
            counts_pages |= items.len() == before;
        }
        Ok(items)
    }

    /// Null for what has been deleted meanwhile.
    fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Fallible<Value> {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend(path);
        }
        url.query_pairs_mut().extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
        let mut tries = 0;
        loop {
            tries += 1;
            let response = self
                .client
                .get(url.clone())
                .timeout(TIMEOUT)
                .header(AUTHORIZATION, format!("Api-Key {}", self.key))
                .send();
            let response = response.map_err(|error| failed(error.without_url()))?;
            let (status, wait) = (response.status(), wait(&response));
            let may_pass = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
            if status.is_success() {
                let body = response.bytes().map_err(failed)?;
                thread::sleep(PACE.max(Duration::from_secs(wait.unwrap_or_default().min(LONGEST_WAIT))));
                return value::parse(body).ok_or_else(|| Halt::Failed("its answer is not JSON".into()));
            } else if status == StatusCode::NOT_FOUND && path.len() > 1 {
                return Ok(Value::Null);
            } else if !may_pass || tries == TRIES || wait > Some(LONGEST_WAIT) {
                return Err(Halt::Failed(format!("it answered {status}")));
            }
            thread::sleep(Duration::from_secs(wait.unwrap_or(tries.into())));
        }
    }
}

fn identity(item: &Value) -> String {
    item.given("uuid").or(item.given("thread_id")).unwrap_or_else(|| item.to_string())
}

/// The seconds for which Zep asks to be left alone.
fn wait(response: &Response) -> Option<u64> {
    let number = |name: &str| response.headers().get(name)?.to_str().ok()?.parse::<u64>().ok();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    number("retry-after").or(reset.map(|at| at.saturating_sub(Moment::now().0 as u64 / 1000)))
}
