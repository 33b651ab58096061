//! Writes transcripts as the harnesses do, with only the fields that matter here.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Sandbox;

fn merged(mut record: Value, more: Value) -> Value {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn timestamp(day: &str, seconds: usize) -> String {
    format!("{day}T{:02}:{:02}:{:02}.000Z", 9 + seconds / 3600, seconds / 60 % 60, seconds % 60)
}

#[derive(Clone)]
pub struct Claude {
    pub id: String,
    pub cwd: String,
    pub branch: String,
    pub day: String,
    pub records: Vec<Value>,
}

impl Claude {
    pub fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            cwd: "/work/shop".into(),
            branch: "main".into(),
            day: "2026-03-04".into(),
            records: Vec::new(),
        }
    }

    pub fn at(self, cwd: &str) -> Self {
        Self { cwd: cwd.into(), ..self }
    }

    pub fn on(self, day: &str) -> Self {
        Self { day: day.into(), ..self }
    }

    /// As if it were being written at this moment.
    pub fn live(mut self) -> Self {
        self.records.iter_mut().for_each(|record| record["timestamp"] = jiff::Timestamp::now().to_string().into());
        self
    }

    pub fn edit(self, file: &str) -> Self {
        let input = json!({ "file_path": format!("{}/{file}", self.cwd), "old_string": "a", "new_string": "b" });
        self.tool("Edit", input, "Done", false)
    }

    pub fn record(mut self, fields: Value) -> Self {
        let n = self.records.len();
        let common = json!({
            "sessionId": self.id, "uuid": format!("{}-{n}", self.id), "cwd": self.cwd, "gitBranch": self.branch,
            "timestamp": timestamp(&self.day, n),
        });
        self.records.push(merged(common, fields));
        self
    }

    pub fn user(self, text: &str) -> Self {
        self.record(json!({ "type": "user", "message": { "role": "user", "content": text } }))
    }

    pub fn agent(self, text: &str) -> Self {
        self.record(json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": text }] } }))
    }

    pub fn call(self, id: &str, name: &str, input: Value) -> Self {
        let block = json!({ "type": "tool_use", "id": id, "name": name, "input": input });
        self.record(json!({ "type": "assistant", "message": { "content": [block] } }))
    }

    pub fn result(self, id: &str, content: &str, is_error: bool) -> Self {
        let block = json!({ "type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error });
        self.record(json!({ "type": "user", "message": { "content": [block] }, "toolUseResult": content }))
    }

    pub fn tool(self, name: &str, input: Value, content: &str, is_error: bool) -> Self {
        let id = format!("toolu-{}-{}", self.id, self.records.len());
        self.call(&id, name, input).result(&id, content, is_error)
    }

    pub fn lines(&self, from: usize) -> String {
        self.records[from..].iter().map(|record| format!("{record}\n")).collect()
    }

    pub fn file(&self) -> String {
        format!(".claude/projects/-project/{}.jsonl", self.id)
    }

    pub fn save(self, sandbox: &Sandbox) -> Self {
        sandbox.write(&self.file(), self.lines(0));
        self
    }

    /// Appends the last record to the saved file.
    pub fn append(self, sandbox: &Sandbox) -> Self {
        sandbox.append(&self.file(), self.lines(self.records.len() - 1));
        self
    }
}

#[derive(Clone)]
pub struct Codex {
    pub id: String,
    pub records: Vec<Value>,
}

impl Codex {
    pub fn new(id: &str, header: Value) -> Self {
        let header = merged(json!({ "id": id, "cwd": "/work/shop", "source": "cli" }), header);
        Self { id: id.into(), records: Vec::new() }.record("session_meta", header)
    }

    pub fn record(mut self, kind: &str, payload: Value) -> Self {
        let n = self.records.len();
        self.records
            .push(json!({ "timestamp": timestamp("2026-03-05", n), "ordinal": n, "type": kind, "payload": payload }));
        self
    }

    pub fn seen(self, role: &str, text: &str) -> Self {
        self.record(
            "response_item",
            json!({ "type": "message", "role": role, "content": [{ "type": "input_text", "text": text }] }),
        )
    }

    pub fn event(self, payload: Value) -> Self {
        self.record("event_msg", payload)
    }

    pub fn item(self, item: Value) -> Self {
        self.event(json!({ "type": "item_completed", "item": item }))
    }

    pub fn user(self, text: &str) -> Self {
        self.seen("user", text).event(json!({ "type": "user_message", "message": text }))
    }

    pub fn agent(self, text: &str) -> Self {
        self.event(json!({ "type": "agent_message", "message": text })).seen("assistant", text)
    }

    /// Text is a custom tool's input. Anything else is a function's arguments.
    pub fn call(self, id: &str, name: &str, input: Value) -> Self {
        let call = match input {
            Value::String(input) => json!({ "type": "custom_tool_call", "input": input }),
            arguments => json!({ "type": "function_call", "arguments": arguments.to_string() }),
        };
        self.record("response_item", merged(call, json!({ "call_id": id, "name": name })))
    }

    pub fn output(self, id: &str, output: impl Into<Value>) -> Self {
        self.record("response_item", json!({ "type": "function_call_output", "call_id": id, "output": output.into() }))
    }

    pub fn tool(self, name: &str, input: Value, output: &str) -> Self {
        let id = format!("call_{}", self.records.len());
        self.call(&id, name, input).output(&id, output)
    }

    pub fn lines(&self) -> String {
        self.records.iter().map(|record| format!("{record}\n")).collect()
    }

    pub fn name(&self) -> String {
        format!("rollout-2026-03-05T09-00-00-{}.jsonl", self.id)
    }

    pub fn save(&self, sandbox: &Sandbox) -> PathBuf {
        sandbox.write(&format!(".codex/sessions/2026/03/05/{}", self.name()), self.lines())
    }
}
