//! Tasks. A call that asks to be one and is not allowed at once gets a task of the gate's, which
//! stands for the server's own once the call is approved. No result is kept.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Gate, Settings,
    answer::{Answer, with_note},
    call::{explain, find_tool, is_approved, is_pending, start},
    frame::{self, Id, Request, TASK_PREFIX, TaskMethod, TaskRequest, ToolCall},
};
use crate::model::{
    domain::{call::OutcomeStatus, json::Json, tool::Tool},
    wire::{self, Approval, Denial},
};

const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
const POLL: Duration = Duration::from_secs(2);
const SLOWEST_POLL: Duration = Duration::from_secs(30);
const LONGEST_FOLLOW: Duration = Duration::from_secs(24 * 3600);
/// So that one dropped connection does not lose a task's outcome.
const FAILED_POLLS: u32 = 3;

pub struct Task {
    pub call: ToolCall,
    pub request: wire::Request,
    pub stage: Stage,
}

#[derive(Clone, PartialEq)]
pub enum Stage {
    /// The server has not seen the call.
    Held,
    Starting,
    /// The server runs it as its task of this id.
    OnServer(String),
    /// The call was forwarded and became no task, so the gate has no result for it.
    Over,
}

/// The answer to a call that becomes a task of the gate's.
pub(super) fn created(id: &Id, request: &wire::Request) -> String {
    frame::result(id, &json!({"task": status(request, "working", "Waiting for approval")}))
}

pub async fn handle_task_request(
    gate: &impl Gate,
    asked: TaskRequest,
    cancelled: &CancellationToken,
) {
    let mut started = None;
    let message = match serve(gate, &asked, cancelled, &mut started).await {
        Ok(message) => message,
        Err(denial) => frame::failure(Some(&asked.id), &denial.message),
    };
    if !cancelled.is_cancelled() {
        gate.answer(message).await;
    }
    if let Some((call, approval, task)) = started {
        follow(gate, &call, &approval, &task).await;
    }
}

/// `started` gets the server's task if this request began it.
async fn serve(
    gate: &impl Gate,
    asked: &TaskRequest,
    cancelled: &CancellationToken,
    started: &mut Option<(ToolCall, Approval, String)>,
) -> Result<String, Denial> {
    let TaskRequest { id, method, request: request_id } = asked;
    let mut refused = None;
    loop {
        let Some(Task { mut call, request, stage }) = gate.task(request_id).await? else {
            return Ok(frame::invalid_params(id, "there is no such task"));
        };
        call.id.clone_from(id);
        let settings = gate.settings();
        let state = |name, words: &str| Ok(frame::result(id, &status(&request, name, words)));
        let end = |words: &str| match method {
            // Clients fetch the result, and with it the reason, only of a completed task.
            TaskMethod::Get => state("completed", words),
            TaskMethod::Result => Ok(as_task_of(call.not_run(words), &request)),
            TaskMethod::Cancel => Ok(frame::invalid_params(id, "the task has already ended")),
        };
        let is_withdrawn = request.calls.iter().any(wire::Call::is_taken_back);
        match (stage, method) {
            (Stage::OnServer(task), _) => return relay(gate, asked, &task, &call, request).await,
            (Stage::Over, _) => return end(&Denial::in_doubt("its result is not kept").message),
            (Stage::Starting, TaskMethod::Get) => return state("working", "Starting"),
            (Stage::Starting, _) if cancelled.is_cancelled() => return end("It was cancelled."),
            (Stage::Starting, _) => settings.clock.sleep(POLL).await,
            (Stage::Held, TaskMethod::Get) if is_withdrawn => return state("cancelled", "Not run"),
            (Stage::Held, TaskMethod::Cancel) if is_pending(&request) || is_approved(&request) => {
                gate.withdraw(request_id).await;
                let current = gate.task(request_id).await?;
                if current.is_some_and(|it| it.request.calls.iter().any(wire::Call::is_taken_back))
                {
                    return state("cancelled", "Not run");
                }
                return Err(Denial::saying("The task could not be cancelled. Try again.".into()));
            }
            (Stage::Held, TaskMethod::Get) if is_pending(&request) => {
                return state("working", "Waiting for approval");
            }
            (Stage::Held, _) if is_pending(&request) => {
                let current = cancelled.run_until_cancelled(gate.wait(&request)).await;
                if current.transpose()?.is_none_or(|it| is_pending(&it)) {
                    return Err(Denial::saying("The task still waits for approval.".into()));
                }
            }
            (Stage::Held, _) => {
                if let Some(denial) = refused {
                    return end(&explain(denial, settings));
                }
                let tool = find_tool(gate, &call).await.unwrap_or_default();
                // The server would answer at once, and only `tasks/result` can carry that answer.
                if *method == TaskMethod::Get && is_approved(&request) && !tool.can_be_task() {
                    return state("input_required", "Approved. Fetch the result to run the tool.");
                }
                match gate.claim(request.clone()).await {
                    // Another request may have claimed it, which the next look shows.
                    Err(denial) => refused = Some(denial),
                    Ok(approval) => match begin(gate, &call, &tool, &approval).await {
                        Ok(Begun::Task(task)) => *started = Some((call, approval, task)),
                        Ok(Begun::Answered(message)) if *method == TaskMethod::Result => {
                            return Ok(as_task_of(with_note(message, &approval, &tool), &request));
                        }
                        Ok(Begun::Answered(_)) => {}
                        Err(words) => return end(&words),
                    },
                }
            }
        }
    }
}

enum Begun {
    Task(String),
    Answered(String),
}

async fn begin(
    gate: &impl Gate,
    call: &ToolCall,
    tool: &Tool,
    approval: &Approval,
) -> Result<Begun, String> {
    // The client's id is still needed for its own request, and a session uses no id twice.
    let own = if tool.can_be_task() { call.with_new_id() } else { call.without_task() };
    let message = start(gate, &own, tool, approval).await?;
    let status = match Answer::of(&message) {
        Answer::Task(task) => {
            gate.note_task(approval, &task).await;
            return Ok(Begun::Task(task));
        }
        Answer::Done(status) => status,
        Answer::NeedsInput(_) => OutcomeStatus::Unknown,
    };
    gate.report(approval, status, None).await;
    Ok(Begun::Answered(frame::with_id(message, &call.id)))
}

async fn relay(
    gate: &impl Gate,
    TaskRequest { id, method, .. }: &TaskRequest,
    task: &str,
    call: &ToolCall,
    request: wire::Request,
) -> Result<String, Denial> {
    let tool = find_tool(gate, call).await.unwrap_or_default();
    let asked =
        Request { id: id.clone(), method: method.as_str().to_owned(), params: about(task, call) };
    let message = gate
        .forward(asked, &tool)
        .await
        .map_err(|lost| Denial::saying(format!("The task could not be read: {}.", lost.cause())))?;
    if *method != TaskMethod::Result {
        let own = Json::String(id_of(&request));
        return Ok(frame::with_result(message, |result| result.set("taskId", own)));
    }
    let message = as_task_of(message, &request);
    Ok(match Approval::of(request) {
        Ok(approval) => with_note(message, &approval, &tool),
        Err(_) => message,
    })
}

#[derive(Deserialize)]
struct Polled {
    status: String,
    result: Option<PolledResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PolledResult {
    is_error: Option<bool>,
}

/// Watches the server's task until it ends, since the client may never ask how it went.
pub(super) async fn follow(gate: &impl Gate, call: &ToolCall, approval: &Approval, task: &str) {
    let Settings { clock, stopping, .. } = gate.settings();
    let (mut pause, mut failures) = (POLL / 2, 0);
    let polling = async {
        while failures < FAILED_POLLS {
            let polled = gate.ask("tasks/get", &about(task, call)).await.ok();
            match polled.and_then(|raw| serde_json::from_str::<Polled>(raw.text()).ok()) {
                Some(Polled { status, result }) => match status.as_str() {
                    "completed" if result.is_none_or(|it| it.is_error != Some(true)) => {
                        return Some(OutcomeStatus::Succeeded);
                    }
                    "completed" | "failed" => return Some(OutcomeStatus::Failed),
                    "cancelled" => return None,
                    _ => failures = 0,
                },
                None => failures += 1,
            }
            clock.sleep(pause).await;
            pause = SLOWEST_POLL.min(pause * 2);
        }
        None
    };
    let polling = clock.timeout(LONGEST_FOLLOW, stopping.run_until_cancelled(polling));
    match polling.await.flatten().flatten() {
        Some(status) => gate.report(approval, status, None).await,
        None => {
            let doubt =
                Denial::in_doubt("its task was cancelled, or could not be followed to its end");
            gate.report(approval, OutcomeStatus::Unknown, Some(doubt.message)).await;
        }
    }
}

fn about(task: &str, call: &ToolCall) -> Json {
    let mut members = vec![("taskId".to_owned(), Json::String(task.to_owned()))];
    members.extend(call.protocol().map(|meta| ("_meta".to_owned(), meta)));
    Json::Object(members)
}

fn id_of(request: &wire::Request) -> String {
    format!("{TASK_PREFIX}{}", request.id)
}

fn status(request: &wire::Request, status: &str, words: &str) -> Value {
    json!({
        "taskId": id_of(request),
        "status": status,
        "statusMessage": words,
        "createdAt": request.created_at,
        "lastUpdatedAt": request.decided_at.unwrap_or(request.created_at),
        "ttl": null,
        "pollInterval": POLL.as_millis() as u64,
    })
}

fn as_task_of(message: String, request: &wire::Request) -> String {
    frame::with_result(message, |result| {
        let mut meta = result.member("_meta").cloned().unwrap_or(Json::Object(Vec::new()));
        meta.set(RELATED_TASK, Json::Object(vec![("taskId".into(), Json::String(id_of(request)))]));
        result.set("_meta", meta);
    })
}
