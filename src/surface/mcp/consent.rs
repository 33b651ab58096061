//! Asks the user, through the client and past the model, before an agent's rights are widened.

use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema, InputRequest,
    InputRequiredResult, InputResponses, ProtocolVersion,
};
use serde::Deserialize;

use super::Request;

pub enum Verdict {
    Given,
    Refused,
    /// The client is to ask, and to repeat the call with the answer.
    Awaited(InputRequiredResult),
    CannotAsk,
}

pub async fn ask(question: &str, answers: Option<&InputResponses>, request: &Request) -> Verdict {
    // An answer counts only for the question that it was given to.
    let key = format!("consent-{:016x}", xxhash_rust::xxh3::xxh3_64(question.as_bytes()));
    if let Some(answer) = answers.and_then(|answers| answers.get(&key)) {
        return verdict(ElicitResult::deserialize(answer).ok());
    }
    if !can_ask(request) {
        return Verdict::CannotAsk;
    }
    // Some clients accept a form with no fields by themselves, so there is a box to tick.
    let Ok(requested_schema) = ElicitationSchema::builder().required_bool("allow").build() else {
        return Verdict::CannotAsk;
    };
    let form = ElicitRequestParams::FormElicitationParams { meta: None, message: question.into(), requested_schema };
    if asks_by_result(request) {
        return Verdict::Awaited(input_required(key, form));
    }
    verdict(request.peer.create_elicitation(form).await.ok())
}

pub fn can_ask(request: &Request) -> bool {
    let modes = request.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// From 2026-07-28 on, a server sends no requests of its own.
pub fn asks_by_result(request: &Request) -> bool {
    request.protocol_version().is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

pub fn input_required(key: String, question: ElicitRequestParams) -> InputRequiredResult {
    InputRequiredResult::from_input_requests([(key, InputRequest::Elicitation(ElicitRequest::new(question)))].into())
}

fn verdict(answer: Option<ElicitResult>) -> Verdict {
    match answer {
        Some(ElicitResult { action: ElicitationAction::Accept, content: Some(form), .. }) if form["allow"] == true => {
            Verdict::Given
        }
        // A client with no user at hand cancels.
        None | Some(ElicitResult { action: ElicitationAction::Cancel, .. }) => Verdict::CannotAsk,
        Some(_) => Verdict::Refused,
    }
}
