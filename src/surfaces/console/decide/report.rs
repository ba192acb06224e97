//! What a person is told after a decision. It is read from the stored request, not from the form.

use super::CallForm;
use crate::{
    app::{AppError, queries},
    model::{
        domain::{
            call::{Call, CallStatus, Via, Withdrawal},
            part::Part,
            stop::{STOP_LIFETIME, Stop, StopScope},
            text::{excerpt, list},
        },
        lifecycle::{Ballot, DecisionKind},
        wire::{Paging, RequestFilter},
    },
};

/// How many other requests of a stopped run are read, to name their calls.
const MAX_STOPPED: usize = 100;
const MAX_NAMED_TOOLS: usize = 5;

impl CallForm<'_> {
    pub(super) async fn report(&self, request: &Part, ballot: &Ballot, moves_on: bool) -> String {
        if let Some(stop) = request.stopped_by.as_ref().filter(|_| ballot.stop) {
            return self.report_stop(request, stop).await;
        }
        let Some(call) = self.call_in(request) else { return "Your decision is stored.".into() };
        let what = match (moves_on, request.calls.len()) {
            (true, _) => format!("the previous call, {}", quoted(&call.tool)),
            (false, 1) => "the call".to_owned(),
            (false, _) => format!("the call {}", quoted(&call.tool)),
        };
        let is_edit = matches!(ballot.choices[0].kind, DecisionKind::Edit(_))
            && call.revision != self.revision;
        match (call.status(), call.granted) {
            (CallStatus::Pending, _) if is_edit => {
                format!("You edited {what}. Your approval is counted, and that call needs more.")
            }
            (CallStatus::Pending, _) => {
                format!("You voted for {what}. Your approval is counted, and that call needs more.")
            }
            (CallStatus::Approved, _) if is_edit => format!("You edited and approved {what}."),
            (CallStatus::Approved, Some(offer)) => {
                format!("You approved {what}. Your standing approval covers {}.", offer.describe())
            }
            (CallStatus::Approved, None) => format!("You approved {what}."),
            (CallStatus::Rejected, _) if call.question().is_some() => {
                format!("You asked back about {what}. It is not run, and the agent may ask again.")
            }
            (CallStatus::Rejected, _) => format!("You rejected {what}."),
            (CallStatus::Expired | CallStatus::Cancelled | CallStatus::Withdrawn, _) => {
                format!(
                    "The call {} {}.",
                    quoted(&call.tool),
                    call.result_phrase().unwrap_or_default()
                )
            }
        }
    }

    async fn report_stop(&self, request: &Part, stop: &Stop) -> String {
        // The last sentence covers the requests that are hidden, or could not be read just now.
        let others = self.others_under(request, stop).await.unwrap_or_default();
        let others = others.iter().filter(|other| {
            other.id != request.id
                && other.stopped_by.as_ref().is_some_and(|it| it.request == request.id)
        });
        let stopped_at = stop.expires_at - STOP_LIFETIME;
        let is_rejected = |call: &&Call| {
            let settled = call.state.settlement().filter(|_| call.status() == CallStatus::Rejected);
            settled.is_some_and(|it| it.via == Via::Stop || it.at == stopped_at)
        };
        let calls = Vec::from_iter([request].into_iter().chain(others).flat_map(|it| &it.calls));
        let rejected = tools(calls.iter().copied().filter(is_rejected));
        let is_withdrawn = |call: &&Call| call.state.withdrawal() == Some(Withdrawal::Stopped);
        let withdrawn = match tools(calls.iter().copied().filter(is_withdrawn)) {
            tools if tools.is_empty() => tools,
            tools => format!(", and withdrew the approval of {tools}"),
        };
        let reach = match covered_by(stop.scope) {
            Some(what) => {
                format!(
                    " Any other call of {what} is rejected until {}.",
                    stop.expires_at.to_minute()
                )
            }
            None => String::new(),
        };
        format!("You stopped the run. That rejected {rejected}{withdrawn}.{reach}")
    }

    async fn others_under(&self, request: &Part, stop: &Stop) -> Result<Vec<Part>, AppError> {
        let (app, viewer) = (&self.visitor.app, self.visitor.viewer());
        match (stop.scope, &request.shown_context().thread) {
            (StopScope::Run, _) => {
                let related = queries::related_requests(app, &viewer, request, MAX_STOPPED).await?;
                Ok(related.into_iter().map(|(_, other)| other).collect())
            }
            (StopScope::Conversation, Some(thread)) => {
                let filter = RequestFilter { thread: Some(thread.clone()), ..Default::default() };
                let paging = Paging { limit: Some(MAX_STOPPED), cursor: None, order: None };
                Ok(queries::requests(app, &viewer, &filter, &paging, Part::clone).await?.items)
            }
            (StopScope::Conversation, None) | (StopScope::Request, _) => Ok(Vec::new()),
        }
    }
}

/// What a stop covers beyond its own request.
pub(super) fn covered_by(scope: StopScope) -> Option<&'static str> {
    match scope {
        StopScope::Run => Some("this run"),
        StopScope::Conversation => Some("this conversation"),
        StopScope::Request => None,
    }
}

/// The calls' tools as a phrase, such as `"deploy" and 2 calls of "refund"`.
pub(super) fn tools<'a>(calls: impl Iterator<Item = &'a Call>) -> String {
    let mut counts: Vec<(&str, usize)> = Vec::new();
    let mut unnamed = 0;
    for call in calls {
        match counts.iter().position(|(tool, _)| *tool == call.tool) {
            Some(at) => counts[at].1 += 1,
            None if counts.len() < MAX_NAMED_TOOLS => counts.push((&call.tool, 1)),
            None => unnamed += 1,
        }
    }
    let named = counts.into_iter().map(|(tool, count)| match count {
        1 => quoted(tool),
        _ => format!("{count} calls of {}", quoted(tool)),
    });
    list(&Vec::from_iter(named.chain((unnamed > 0).then(|| format!("{unnamed} more")))), "and")
}

/// The agent names its tools, so a name must not pass for a part of our sentence.
fn quoted(tool: &str) -> String {
    format!("\"{}\"", excerpt(&tool.replace('\\', "\\\\").replace('"', "\\\""), 80))
}
