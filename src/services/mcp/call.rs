//! The life of a tool call: held, decided, then forwarded or refused.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{
    Admitted, Gate, Lost, Settings,
    answer::{Answer, with_note},
    frame::{self, ANSWER_KEY, ToolCall},
    tasks,
    waits::latest_start,
};
use crate::model::{
    domain::{
        call::{CallStatus, Effect, OutcomeStatus},
        id::RequestId,
        json::Json,
        request::RequestStatus,
        tool::Tool,
    },
    wire::{Approval, Denial, Request, SubmittedCall},
};

const PROGRESS_EVERY: Duration = Duration::from_secs(10);

enum Cleared {
    Run(Approval),
    /// The client has been given a task in place of waiting.
    AsTask,
}

pub async fn handle_call(gate: &impl Gate, mut call: ToolCall, cancelled: &CancellationToken) {
    let settings = gate.settings();
    let arrived = settings.clock.instant();
    let Some(tool) = cancelled.run_until_cancelled(find_tool(gate, &call)).await else { return };
    let cleared = match gate.resume(&mut call).await {
        Ok(Some(approval)) => Ok(Cleared::Run(approval)),
        Ok(None) => {
            call.reset();
            clear(gate, &call, tool.as_ref(), arrived, cancelled).await
        }
        Err(denial) => Err(denial),
    };
    match cleared {
        Ok(Cleared::Run(approval)) => {
            Box::pin(run(gate, &call, &tool.unwrap_or_default(), approval, cancelled)).await;
        }
        Ok(Cleared::AsTask) => {}
        Err(_) if cancelled.is_cancelled() => {}
        Err(denial) => gate.answer(call.not_run(&explain(denial, settings))).await,
    }
}

/// `None` if the server's list is not to be had.
pub(super) async fn find_tool(gate: &impl Gate, call: &ToolCall) -> Option<Tool> {
    let found = Box::pin(gate.catalog().find(&call.tool, gate, call.protocol().as_ref())).await;
    found
        .inspect_err(|fault| gate.warn(&format!("a call counts as destructive, because {fault:#}")))
        .ok()
}

async fn clear(
    gate: &impl Gate,
    call: &ToolCall,
    tool: Option<&Tool>,
    arrived: Instant,
    cancelled: &CancellationToken,
) -> Result<Cleared, Denial> {
    let settings = gate.settings();
    // A cancellation does not interrupt this, since the request's id is needed to withdraw it.
    let request = match Box::pin(gate.admit(call, describe(call, tool, settings))).await? {
        Admitted::New(request) if is_approved(&request) => {
            return Approval::of(request).map(Cleared::Run);
        }
        Admitted::New(request) if call.wants_task() => {
            if cancelled.is_cancelled() {
                return Err(abandon(gate, &request.id).await);
            }
            gate.keep(call, request.id.clone());
            gate.answer(tasks::created(&call.id, &request)).await;
            return Ok(Cleared::AsTask);
        }
        Admitted::New(request) if !is_pending(&request) => {
            return Approval::of(request).map(Cleared::Run);
        }
        Admitted::New(request) | Admitted::Joined(request) => request,
    };
    let id = request.id.clone();
    let held = cancelled.run_until_cancelled(hold(gate, call, request, arrived, settings)).await;
    match held {
        Some(Ok(decided)) if !cancelled.is_cancelled() => {
            Box::pin(gate.claim(decided)).await.map(Cleared::Run)
        }
        Some(Err(denial)) if !cancelled.is_cancelled() => {
            gate.keep(call, id);
            Err(denial)
        }
        Some(_) | None => Err(abandon(gate, &id).await),
    }
}

/// Returns the request if it is decided in time. Otherwise an identical call can still join it.
async fn hold(
    gate: &impl Gate,
    call: &ToolCall,
    request: Request,
    arrived: Instant,
    Settings { clock, wait, .. }: &Settings,
) -> Result<Request, Denial> {
    if !is_pending(&request) {
        return Ok(request);
    }
    let waiting = async {
        tokio::select! {
            current = gate.wait(&request) => current,
            never = report_progress(gate, call) => never,
        }
    };
    match clock.timeout_at(arrived + *wait, waiting).await.transpose()? {
        Some(current)
            if is_approved(&current) && clock.instant() > arrived + latest_start(*wait) =>
        {
            Err(call_again(call, "it has just been approved", "run it"))
        }
        Some(current) if !is_pending(&current) => Ok(current),
        Some(_) | None => Err(call_again(call, "its approval is still pending", "keep waiting")),
    }
}

async fn report_progress<Never>(gate: &impl Gate, call: &ToolCall) -> Never {
    let Some(token) = call.progress_token() else { return std::future::pending().await };
    let clock = &gate.settings().clock;
    let mut count = 0.0;
    loop {
        count += 1.0;
        // Progress must rise, so it stays below whatever the tool will report of its own.
        let progress = count / 1e6;
        let params = format!(
            r#"{{"progressToken":{token},"progress":{progress},"message":"Waiting for approval"}}"#
        );
        let method = "notifications/progress";
        gate.notify(format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#)).await;
        clock.sleep(PROGRESS_EVERY).await;
    }
}

async fn run(
    gate: &impl Gate,
    call: &ToolCall,
    tool: &Tool,
    approval: Approval,
    cancelled: &CancellationToken,
) {
    let message = match start(gate, call, tool, &approval).await {
        Ok(message) => message,
        Err(_) if cancelled.is_cancelled() => return,
        Err(cause) => return gate.answer(call.not_run(&cause)).await,
    };
    match Answer::of(&message) {
        Answer::Done(status) => {
            let message = with_note(message, &approval, tool);
            let report = gate.report(&approval, status, None);
            // An identical call could otherwise join a request that had to wait, and find it running.
            if approval.is_by_policy {
                tokio::join!(gate.answer(message), report);
            } else {
                report.await;
                gate.answer(message).await;
            }
        }
        Answer::NeedsInput(state) => {
            let message = match gate.pause(call, approval, state).await {
                Some(state) => frame::with_result(message, |result| {
                    result.set("requestState", Json::String(state));
                }),
                None => message,
            };
            gate.answer(message).await;
        }
        Answer::Task(task) => {
            gate.note_task(&approval, &task).await;
            gate.answer(message).await;
            tasks::follow(gate, call, &approval, &task).await;
        }
    }
}

/// Forwards the call. If no answer comes, that is its outcome, and the error is for the model.
pub(super) async fn start(
    gate: &impl Gate,
    call: &ToolCall,
    tool: &Tool,
    approval: &Approval,
) -> Result<String, String> {
    let forwarded = match call.to_request(approval.edit.as_ref()) {
        Ok(request) => gate.forward(request, tool).await,
        Err(fault) => Err(Lost::NotTaken(fault.to_string())),
    };
    let (status, message) = match forwarded {
        Ok(message) => return Ok(message),
        Err(Lost::NotTaken(cause)) => (OutcomeStatus::Failed, Denial::because(cause + ".").message),
        Err(Lost::Unanswered(cause)) => (OutcomeStatus::Unknown, Denial::in_doubt(&cause).message),
    };
    gate.report(approval, status, Some(message.clone())).await;
    Err(message)
}

fn describe(call: &ToolCall, tool: Option<&Tool>, settings: &Settings) -> SubmittedCall {
    SubmittedCall {
        tool: call.tool.clone(),
        arguments: Some(call.arguments().to_raw()),
        reason: call.answer.clone(),
        effect: Some(tool.map_or(Effect::Destructive, |tool| tool.effect(settings.trust_hints))),
        annotations: tool.and_then(|tool| tool.annotations.clone()),
        schema: tool.and_then(|tool| tool.input_schema.clone()),
        definitions: Some(Vec::from_iter(tool.and_then(Tool::definition))),
        ..SubmittedCall::default()
    }
}

pub(super) fn explain(denial: Denial, settings: &Settings) -> String {
    let Denial { mut message, stop, awaits_answer } = denial;
    if let Some(reach) = settings.reach_of_stop.filter(|_| stop) {
        message += &format!(" {reach}");
    }
    if awaits_answer {
        message += &format!(
            " Here the reason is an extra string argument named {ANSWER_KEY}, which the tool does \
             not receive."
        );
    }
    message
}

pub(super) fn is_pending(request: &Request) -> bool {
    request.status == RequestStatus::Pending
}

pub(super) fn is_approved(request: &Request) -> bool {
    request.calls.first().is_some_and(|call| call.status == CallStatus::Approved)
}

fn call_again(call: &ToolCall, state: &str, purpose: &str) -> Denial {
    Denial::saying(format!(
        "The tool {} was not run: {state}. Call it again with exactly the same arguments to \
         {purpose}; nobody is asked twice.",
        call.tool
    ))
}

async fn abandon(gate: &impl Gate, request: &RequestId) -> Denial {
    Box::pin(gate.withdraw(request)).await;
    Denial::because("the MCP client cancelled it, or the connection ended.")
}
