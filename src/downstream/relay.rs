//! One call of a downstream tool. It is sent once, and whatever comes back is passed on as it is.

use std::sync::Arc;

use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, ClientRequest, ContentBlock,
    ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest, InputResponses, JsonObject,
    ProgressNotificationParam, ServerResult,
};
use rmcp::service::PeerRequestOptions;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::running::{Callable, Running};
use super::{Health, Launch, Pool, connection};
use crate::error::{Error, Result, explained, refuse};
use crate::ids::{self, CardId};
use crate::text;

const QUEUED_EVENTS: usize = 256;
/// A server that still wants input after this many answers never will have enough.
const MOST_ROUNDS: usize = 20;
const FAULTS_SHOWN: usize = 5;
const SCHEMA_SHOWN: usize = 3000;

pub enum Event {
    Progress(ProgressNotificationParam),
    /// A question for the user. Dropping the sender answers that they could not be asked.
    Ask(ElicitRequestParams, oneshot::Sender<ElicitResult>),
    Done(Result<CallToolResult>),
}

/// A call under way. Dropping it cancels the call.
pub struct Call(mpsc::Receiver<Event>);

impl Call {
    pub async fn next(&mut self) -> Event {
        self.0.recv().await.unwrap_or_else(|| Event::Done(Err(Error::Refused("The call was abandoned.".into()))))
    }
}

pub(super) async fn ask(call: &mpsc::Sender<Event>, question: ElicitRequestParams) -> ElicitResult {
    let (answer, answered) = oneshot::channel();
    let _ = call.send(Event::Ask(question, answer)).await;
    answered.await.unwrap_or(ElicitResult::new(ElicitationAction::Cancel))
}

impl Pool {
    pub fn call(self: &Arc<Self>, launch: Arc<Launch>, tool: CardId, arguments: JsonObject) -> Call {
        let (events, call) = mpsc::channel(QUEUED_EVENTS);
        let pool = Arc::clone(self);
        tokio::spawn(async move {
            let outcome = pool.relay(&launch, &tool, arguments, &events).await;
            let _ = events.send(Event::Done(outcome)).await;
        });
        Call(call)
    }

    async fn relay(
        &self,
        launch: &Arc<Launch>,
        id: &CardId,
        arguments: JsonObject,
        events: &mpsc::Sender<Event>,
    ) -> Result<CallToolResult> {
        let running = match self.running(launch).await {
            Ok(running) => running,
            Err(failure) => {
                refuse!("{} is {}, so nothing was called: {}", launch.id, failure.status, failure.complaint())
            }
        };
        let callable = find(&running, launch, id).await?;
        let mut params =
            CallToolRequestParams::new(callable.tool.name.clone()).with_arguments(checked(&callable, id, arguments)?);
        for _ in 0..MOST_ROUNDS {
            let asking = match send(&running, params.clone(), events).await? {
                ServerResult::CallToolResult(result) => return Ok(result),
                ServerResult::InputRequiredResult(asking) => asking,
                other => return Ok(salvaged(json!(other))),
            };
            let mut answers = InputResponses::new();
            for (key, request) in asking.input_requests.unwrap_or_default() {
                let InputRequest::Elicitation(request) = request else {
                    refuse!("{id} asks for sampling or roots, which the gateway does not offer.")
                };
                answers.insert(key, json!(Box::pin(ask(events, request.params)).await));
            }
            (params.input_responses, params.request_state) = (Some(answers), asking.request_state);
        }
        refuse!("{id} still asks for input after {MOST_ROUNDS} answers.")
    }
}

/// A result that is not quite one. Whatever the protocol has no place for goes on as JSON text.
fn salvaged(result: Value) -> CallToolResult {
    let block =
        |block: &Value| ContentBlock::deserialize(block).unwrap_or_else(|_| ContentBlock::text(block.to_string()));
    let content = result["content"]
        .as_array()
        .map_or_else(|| vec![ContentBlock::text(result.to_string())], |all| all.iter().map(block).collect());
    let mut salvaged = CallToolResult::success(content);
    (salvaged.structured_content, salvaged.is_error) =
        (result.get("structuredContent").cloned(), result["isError"].as_bool());
    salvaged
}

async fn find(running: &Running, launch: &Launch, id: &CardId) -> Result<Arc<Callable>> {
    let wanted = id.tool_name();
    let look = || running.tool(|name| name == wanted).or_else(|| running.tool(|name| ids::word(name) == wanted));
    // Not every server says when its list changes.
    if look().is_none() {
        Box::pin(running.survey(Instant::now(), false)).await;
    }
    match look().filter(|callable| launch.permits(&callable.tool.name)) {
        Some(callable) => Ok(callable),
        None => refuse!(
            "{} has no tool `{wanted}`, or a client's configuration excludes it. Describe the server for its tools.",
            launch.id
        ),
    }
}

fn checked(callable: &Callable, id: &CardId, arguments: JsonObject) -> Result<JsonObject> {
    let schema = &callable.tool.schema;
    // Formats are advice in most drafts, and servers disagree on them.
    let compile = || jsonschema::options().should_validate_formats(false).build(schema).ok();
    let arguments = Value::Object(arguments);
    if let Some(validator) =
        callable.validator.get_or_init(compile).as_ref().filter(|validator| !validator.is_valid(&arguments))
    {
        let fault = |fault: jsonschema::ValidationError| {
            format!("- args{}: {}\n", fault.instance_path(), text::line(&fault.to_string(), 200))
        };
        let faults: String = validator.iter_errors(&arguments).take(FAULTS_SHOWN).map(fault).collect();
        refuse!(
            "Wrong arguments, so {id} was not called:\n{faults}Its schema: {}",
            text::clip(&schema.to_string(), SCHEMA_SHOWN)
        );
    }
    Ok(if let Value::Object(arguments) = arguments { arguments } else { JsonObject::new() })
}

async fn send(running: &Running, params: CallToolRequestParams, events: &mpsc::Sender<Event>) -> Result<ServerResult> {
    let service = &running.connection.service;
    let launch = &running.launch;
    // A call that was cancelled while its server started is not sent at all.
    if events.is_closed() {
        refuse!("The call was cancelled.");
    }
    let options = PeerRequestOptions::with_timeout(launch.timeouts.call).reset_timeout_on_progress();
    let outcome = match service
        .send_cancellable_request(ClientRequest::CallToolRequest(CallToolRequest::new(params)), options)
        .await
    {
        Err(error) => Err(error),
        Ok(request) => {
            let id = request.id.clone();
            let token = request.progress_token.clone();
            service.service().follow(token.clone(), events.clone());
            let outcome = tokio::select! {
                outcome = request.await_response() => outcome,
                () = events.closed() => {
                    let _ = Box::pin(service.notify_cancelled(CancelledNotificationParam::new(Some(id), None))).await;
                    Err(ServiceError::Cancelled { reason: None })
                }
            };
            service.service().unfollow(&token);
            outcome
        }
    };
    let (status, cause) = match outcome {
        Ok(result) => {
            running.answered().await;
            return Ok(result);
        }
        Err(ServiceError::Cancelled { .. }) => refuse!("The call was cancelled."),
        Err(ServiceError::McpError(error)) => {
            let data = error.data.map(|data| format!(" {data}")).unwrap_or_default();
            refuse!(
                "{} failed the call with error {}: {}",
                launch.id,
                error.code.0,
                text::clip(&launch.mask(&format!("{}{data}", error.message)), 4000)
            )
        }
        Err(ServiceError::Timeout { timeout }) => {
            (Health::Timeout, format!("it gave no result or progress for {timeout:?}"))
        }
        Err(error) if error.is_authorization_required() => (Health::Unavailable, connection::needs_login(launch)),
        Err(ServiceError::TransportClosed) => (Health::Unavailable, "it closed the connection".into()),
        Err(ServiceError::TransportSend(error)) => (Health::Unavailable, explained(&*error.error)),
        Err(error) => (Health::Unavailable, explained(&error)),
    };
    let failure = Box::pin(running.fail(status, &cause)).await;
    refuse!(
        "{} failed during the call, which may or may not have taken effect and was not repeated: {}",
        launch.id,
        failure.complaint()
    )
}
