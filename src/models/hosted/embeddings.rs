//! Vectors from Voyage, or from any endpoint that speaks OpenAI's protocol.

use std::time::Instant;

use serde_json::{Value, json};

use super::components::CONTEXTUAL;
use super::service::is_about_length;
use super::{Service, Vendor};
use crate::error::Result;
use crate::models::Vector;
use crate::redact::Scrubbed;

/// Bytes that any model takes.
const SHORT: usize = 120;

impl Service {
    /// One for each window of each document, in one request. A contextual model reads a document's windows together.
    pub fn embed(
        &self,
        documents: &[Vec<Scrubbed>],
        is_query: bool,
        width: Option<usize>,
        until: Instant,
    ) -> Result<Vec<Vector>> {
        let mut texts = documents.concat();
        let is_contextual = self.component.path == CONTEXTUAL;
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let documents: Vec<_> = documents.iter().filter(|windows| !windows.is_empty()).collect();
        let mut body = if is_contextual { json!({ "inputs": documents }) } else { json!({ "input": texts }) };
        if self.component.vendor == Some(Vendor::Voyage) {
            body["input_type"] = if is_query { "query" } else { "document" }.into();
        }
        let mut room = texts.iter().map(|text| text.len()).max().unwrap_or_default();
        // Voyage cuts what is too long for its model.
        // Other endpoints refuse it, and do not say in advance what that is.
        let reply = loop {
            match self.ask(body.clone(), until) {
                Err(error) if !is_contextual && room > SHORT && is_about_length(&error.to_string()) => {
                    room = room * 2 / 3
                }
                outcome => break outcome?,
            }
            for text in texts.iter_mut() {
                text.shorten(room);
            }
            body["input"] = json!(texts);
        };
        let items = if is_contextual {
            let groups = self.in_order(&reply["data"], documents.len())?.into_iter().zip(documents);
            groups
                .map(|(group, windows)| self.in_order(&group["data"], windows.len()))
                .collect::<Result<Vec<_>>>()?
                .concat()
        } else {
            self.in_order(&reply["data"], texts.len())?
        };
        let width = width.unwrap_or(items[0]["embedding"].as_array().map_or(0, Vec::len)).max(1);
        let vector = |item: &Value| {
            let numbers = item["embedding"].as_array().into_iter().flatten().filter_map(Value::as_f64);
            match &numbers.map(|number| number as f32).collect::<Vec<_>>() {
                direction if direction.len() == width => Ok(Vector::towards(direction)),
                other => Err(self.failed(&format!("it gave {} dimensions, and not {width}", other.len()))),
            }
        };
        items.into_iter().map(vector).collect()
    }
}
