//! What rerankers and judges are asked. Jev bills a state once, so all of a job's questions go in one request.

use std::time::Instant;

use serde_json::{Value, json};

use super::{Service, Vendor};
use crate::error::Result;
use crate::ids::named;
use crate::redact::Scrubbed;

/// With thirty passages, this keeps a state within Jev's 32,000 tokens even at a token for each byte.
const LONGEST_QUERY: usize = 2000;

named! {
    Stage, "a stage" { Proposed, Decided, Reversed, Other }
}

pub struct Verdict {
    pub stage: Stage,
    /// The chance that it bears on the question.
    pub relevance: f32,
}

impl Service {
    /// How well each passage answers `query`, from 0 to 1.
    pub fn rerank(&self, query: &str, passages: &[Scrubbed], until: Instant) -> Result<Vec<f32>> {
        if self.component.vendor == Some(Vendor::Typesafe) {
            let answers = self.ask_of_each(query, passages, &[("hit", answers_it)], until)?;
            return answers.iter().map(|it| self.share(&it[0]["noul"], 1.0)).collect();
        }
        let query = self.scrubber.window(query, 0..LONGEST_QUERY);
        let reply = self.ask(json!({ "query": query, "documents": passages }), until)?;
        self.in_order(&reply["data"], passages.len())?
            .iter()
            .map(|it| self.share(&it["relevance_score"], 1.0))
            .collect()
    }

    pub fn judge_decisions(&self, query: &str, passages: &[Scrubbed], until: Instant) -> Result<Vec<Verdict>> {
        let stage = |passage: &str| {
            let criteria = json!({
                "proposed": "A course is suggested, and not yet agreed.",
                "decided": "A course is chosen or approved.",
                "reversed": "The passage says that the course it describes has been abandoned.",
                "other": "It is about no choice between courses.",
            });
            let instructions = format!("Where does the choice in `{passage}` stand?");
            json!({ "type": "choice", "instructions": instructions, "criteria": criteria })
        };
        let verdict = |answers: &Vec<Value>| {
            let stage =
                serde_json::from_value(answers[1]["choice"].clone()).map_err(|_| self.failed("it chose no option"))?;
            Ok(Verdict { stage, relevance: self.share(&answers[0]["noul"], 1.0)? })
        };
        self.ask_of_each(query, passages, &[("hit", answers_it), ("stage", stage)], until)?
            .iter()
            .map(verdict)
            .collect()
    }

    /// How much each earlier request would help with `prompt`, from 0 to 1.
    pub fn judge_usefulness(&self, prompt: &str, requests: &[Scrubbed], until: Instant) -> Result<Vec<f32>> {
        let usefulness = |passage: &str| {
            let instructions =
                format!("An agent is asked `query`. How much would the earlier work asked for in `{passage}` help it?");
            json!({ "type": "score", "instructions": instructions, "criteria": ["not at all", "a little", "a lot"] })
        };
        // A score is an expected level, so it is seldom whole.
        let answers = self.ask_of_each(prompt, requests, &[("use", usefulness)], until)?;
        answers.iter().map(|it| self.share(&it[0]["score"], 2.0)).collect()
    }

    /// For each passage, the answer to each question. A question is given the passage's name in the state.
    fn ask_of_each(
        &self,
        query: &str,
        passages: &[Scrubbed],
        questions: &[(&str, Asking)],
        until: Instant,
    ) -> Result<Vec<Vec<Value>>> {
        let mut body = json!({ "state": { "query": self.scrubber.window(query, 0..LONGEST_QUERY) } });
        for (n, passage) in passages.iter().enumerate() {
            let name = format!("passage_{n}");
            body["state"][&name] = json!(passage);
            for (id, question) in questions {
                body["questions"][format!("{id}_{n}")] = question(&name);
            }
        }
        let reply = if passages.is_empty() { Value::Null } else { self.ask(body, until)? };
        let answers = |n| questions.iter().map(|(id, _)| reply["answers"][format!("{id}_{n}")].clone()).collect();
        Ok((0..passages.len()).map(answers).collect())
    }

    fn share(&self, score: &Value, most: f64) -> Result<f32> {
        score
            .as_f64()
            .map(|score| (score / most).clamp(0.0, 1.0) as f32)
            .ok_or_else(|| self.failed("a score is missing"))
    }
}

type Asking = fn(&str) -> Value;

fn answers_it(passage: &str) -> Value {
    let instructions = format!("Does `{passage}` answer `query`, or show the work that it asks about?");
    json!({ "type": "noul", "instructions": instructions })
}
