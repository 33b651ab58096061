//! Passes a downstream call's progress, questions and result to the client, and the client's cancellation back.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use rmcp::model::{CallToolResponse, ElicitResult, InputResponses};
use serde::Deserialize;
use tokio::sync::oneshot;

use super::{Request, consent};
use crate::crypto;
use crate::downstream::{Call, Event};
use crate::error::{Result, refuse};
use crate::store::held;

/// How long a call is kept for a client that has gone to ask its user.
const FOR_THE_USER: Duration = Duration::from_secs(15 * 60);
const QUESTION: &str = "question";

/// In the newer protocol a question ends the request, and the client repeats it with the answer. The downstream call
/// waits here in between, so it is not made twice.
#[derive(Default)]
pub struct Waiting {
    calls: Mutex<HashMap<String, (Call, oneshot::Sender<ElicitResult>)>>,
}

impl Waiting {
    pub fn resume(&self, state: &str, answers: Option<&InputResponses>) -> Result<Call> {
        let Some((call, answer)) = held(&self.calls).remove(state) else {
            refuse!("The call that asked this question has ended, and was not repeated.");
        };
        if let Some(given) = answers.and_then(|answers| ElicitResult::deserialize(answers.get(QUESTION)?).ok()) {
            let _ = answer.send(given);
        }
        Ok(call)
    }

    pub async fn follow(self: &Arc<Self>, mut call: Call, request: &Request) -> Result<CallToolResponse> {
        loop {
            let event = tokio::select! {
                event = call.next() => event,
                () = request.ct.cancelled() => refuse!("The call was cancelled."),
            };
            match event {
                Event::Done(result) => return result.map(Into::into),
                Event::Progress(mut progress) => {
                    if let Some(token) = request.meta.get_progress_token() {
                        progress.progress_token = token;
                        let _ = Box::pin(request.peer.notify_progress(progress)).await;
                    }
                }
                Event::Ask(..) if !consent::can_ask(request) => {}
                Event::Ask(question, answer) if consent::asks_by_result(request) => {
                    let state = crypto::secret();
                    held(&self.calls).insert(state.clone(), (call, answer));
                    let mut asking = consent::input_required(QUESTION.into(), question);
                    asking.request_state = Some(state.clone());
                    let waiting = Arc::clone(self);
                    tokio::spawn(async move {
                        tokio::time::sleep(FOR_THE_USER).await;
                        held(&waiting.calls).remove(&state);
                    });
                    return Ok(asking.into());
                }
                Event::Ask(question, answer) => {
                    // Apart, so that cancellation and progress go on while the user thinks.
                    let peer = request.peer.clone();
                    tokio::spawn(async move { answer.send(peer.create_elicitation(question).await.ok()?).ok() });
                }
            }
        }
    }
}
