//! A request as agents and operators read it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::{
    domain::{
        call::{self, CallStatus, Effect, OutcomeStatus, Risk, Via},
        delivery::DeliveryStatus,
        grant::{GrantScope, Term},
        id::{CallId, RequestId},
        json::RawJson,
        notice::NoticeStatus,
        part::Part,
        presentation::Formats,
        request::{self, RequestStatus},
        text::excerpt,
        time::Timestamp,
    },
    frameworks::Decided,
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Request {
    #[schema(value_type = String)]
    pub id: RequestId,
    pub agent: String,
    /// The MCP server, if the call came through the gateway.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub status: RequestStatus,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    pub decided_at: Option<Timestamp>,
    /// An approval is not delivered or claimed after this.
    pub valid_until: Option<Timestamp>,
    /// A reviewer chose to end the run.
    pub stop: bool,
    pub calls: Vec<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_in: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callback: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<RawJson>,
    /// For the agent, once a request that came as a `pause` is decided: what to hand its framework.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<RawJson>,
    /// Why a freeze holds back an approval. The agent reads the request as `pending` meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frozen: Option<String>,
    /// Its arguments, and all that was written about them, have been erased.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
    pub delivery: DeliveryState,
    pub notice: NoticeState,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Call {
    #[schema(value_type = String)]
    pub id: CallId,
    pub tool: String,
    /// On the admin API: the operator's title for the tool, filled from the masked arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub arguments: RawJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// On the admin API: what its command, paths or SQL would do, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<String>,
    pub revision: u32,
    pub edited: bool,
    /// On the admin API, after an edit: the masked arguments as the agent sent them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_arguments: Option<RawJson>,
    pub status: CallStatus,
    pub via: Option<Via>,
    pub by: Vec<String>,
    pub rules: Vec<String>,
    pub comment: Option<String>,
    /// Set if a reviewer sent the call back, as `rejected`. Answer it in a new call's `reason`.
    pub question: Option<String>,
    /// A sentence for the model, once the call is settled.
    pub message: Option<String>,
    /// On the admin API, once it is reported how running the call went.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<OutcomeStatus>,
    /// On the admin API, while the call is pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

/// What a reviewer needs to know beyond the call itself.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Review {
    /// Who may decide, in words.
    pub needs: String,
    /// The `title` and `fields` that the configuration gives the tool.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub formats: Formats,
    /// Why policy asks.
    pub notes: Vec<String>,
    /// The totals that are a reason to ask, in words.
    #[serde(default)]
    pub totals: Vec<String>,
    /// A mask covers part of an ordinary argument. Read the call's details before approving.
    pub conceals: bool,
    /// Who has approved this revision so far.
    pub votes: Vec<String>,
    pub require_comment: bool,
    /// Whether the agent's framework can take an edit of this call.
    pub can_edit: bool,
    /// Whether it can take a stop of the run, and the reader may reject every waiting call.
    pub can_stop: bool,
    /// The grants on offer, and what they would cover.
    #[schema(value_type = Vec<String>)]
    pub grants: Vec<Term>,
    pub grant_scope: GrantScope,
    /// Says who just rejected this tool in the same thread, and why.
    pub earlier_rejection: Option<String>,
    /// The question that this call's `reason` should answer.
    pub earlier_question: Option<EarlierQuestion>,
}

/// A question with which an earlier call of the tool was sent back.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EarlierQuestion {
    pub by: String,
    pub question: String,
    pub at: Timestamp,
    /// The id of the request that was sent back.
    #[schema(value_type = String)]
    pub request: RequestId,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DeliveryState {
    pub status: DeliveryStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct NoticeState {
    pub status: NoticeStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl NoticeState {
    /// What went wrong with the request's cards, for a terminal.
    pub fn trouble(&self) -> Option<String> {
        let error = excerpt(self.error.as_ref()?, 800);
        Some(match self.status {
            NoticeStatus::Posted => format!("a card or mail has a fault: {error}"),
            NoticeStatus::Pending => format!("no card could be posted yet: {error}"),
            NoticeStatus::Failed | NoticeStatus::None => {
                format!("no card could be posted: {error}")
            }
        })
    }
}

/// The body of a callback.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Callback {
    /// `request.decided`.
    #[serde(rename = "type")]
    pub kind: String,
    pub timestamp: Timestamp,
    pub data: Request,
}

/// What a channel's `webhook` is sent.
#[derive(Serialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    pub timestamp: Timestamp,
    pub data: RawJson,
}

impl Request {
    /// The agent's view, with its own values unmasked. After erasure, all but the context are
    /// masked.
    #[expect(clippy::disallowed_methods, reason = "the agent gets back what it sent")]
    pub fn for_agent(request: &request::Request) -> Self {
        let mut reply = Self::masked(request);
        if request.masked_context.is_some() {
            let request::Context { thread, run, parent_run, .. } = request.context.clone();
            reply.thread = thread;
            reply.run = run;
            reply.parent_run = parent_run;
        }
        if let Some(payload) = request.payload.as_ref().filter(|_| !request.is_erased()) {
            let payload = payload.expose();
            reply.summary.clone_from(&payload.summary);
            reply.state.clone_from(&payload.state);
            for (call, raw) in reply.calls.iter_mut().zip(&payload.calls) {
                call.arguments = raw.arguments.clone();
                call.reason.clone_from(&raw.reason);
                call.annotations.clone_from(&raw.annotations);
                call.schema.clone_from(&raw.schema);
                call.cwd.clone_from(&raw.folders.cwd);
                call.workspace.clone_from(&raw.folders.workspace);
            }
        }
        if let Some(stop) = &request.stopped_by {
            for (shown, call) in reply.calls.iter_mut().zip(&request.calls) {
                shown.message = request.message_for_agent(call);
                if shown.via == Some(Via::Stop) {
                    shown.comment = stop.comment.as_ref().map(|text| text.as_str().to_owned());
                }
            }
        }
        reply.resume = Decided::of(request).map(|(format, it)| format.resume(&it).to_raw());
        reply
    }

    /// What the agent is answered. An approval that a freeze covers looks as if it were still to come.
    #[expect(clippy::disallowed_methods, reason = "this is the agent's own reply")]
    pub fn reply_to_agent(request: &request::Request, now: Timestamp) -> Self {
        let mut reply = Self::for_agent(request);
        let Some(freeze) = request.held_by(now) else { return reply };
        for (shown, call) in reply.calls.iter_mut().zip(&request.calls) {
            if request.freeze_holding(call, now).is_some() {
                shown.status = CallStatus::Pending;
                (shown.via, shown.comment, shown.message) = (None, None, None);
                shown.by.clear();
            }
        }
        Self {
            status: RequestStatus::Pending,
            decided_at: None,
            valid_until: None,
            resume: None,
            frozen: Some(freeze.explanation()),
            ..reply
        }
    }

    /// An operator's view: masked, with the effect and risk that policy used.
    pub fn for_operator(request: &Part) -> Self {
        let mut reply = Self::masked(request);
        let mut open =
            request.calls.iter().filter(|it| it.is_pending() || it.state.is_unused_approval());
        reply.frozen = open.find_map(|call| Some(call.freeze.as_ref()?.explanation()));
        for (shown, call) in reply.calls.iter_mut().zip(&request.calls) {
            let judgement = &call.judgement;
            shown.effect = Some(judgement.effect);
            shown.risk = Some(judgement.risk);
            shown.title = call.title();
            shown.outcome = call.state.outcome();
            shown.facts = judgement.facts.iter().map(|fact| fact.as_str().to_owned()).collect();
            shown.original_arguments = call.edit.as_ref().map(|edit| edit.original.raw().clone());
            shown.review = request.requirement(call).map(|requirement| Review {
                needs: request.who_decides(call).unwrap_or_default(),
                formats: Formats::clone(&call.formats),
                notes: judgement.notes.iter().map(|note| note.as_str().to_owned()).collect(),
                totals: call
                    .total_lines
                    .iter()
                    .map(|it| format!("{}: {}", it.name, it.words()))
                    .collect(),
                conceals: call.arguments.conceals(),
                votes: call.approvals().map(|vote| vote.person.actor.clone()).collect(),
                require_comment: requirement.require_comment,
                can_edit: call.is_editable(),
                can_stop: request.can_stop(),
                grants: request.offers(call).iter().map(|offer| offer.0).collect(),
                grant_scope: requirement.grant_scope,
                earlier_rejection: call.earlier_rejection.as_ref().map(|earlier| {
                    let comment =
                        earlier.comment.as_ref().map(|text| format!(": {}", text.as_str()));
                    earlier.describe() + &comment.unwrap_or_default()
                }),
                earlier_question: call.earlier_question.as_ref().map(|earlier| EarlierQuestion {
                    by: earlier.by.clone(),
                    question: earlier.text.as_str().to_owned(),
                    at: earlier.at,
                    request: earlier.request.clone(),
                }),
            });
        }
        reply
    }

    fn masked(request: &request::Request) -> Self {
        let request::Context { tenant, thread, run, parent_run, requested_by } =
            request.shown_context().clone();
        let (notice, notice_error) = request.notice_status();
        Self {
            id: request.id.clone(),
            agent: request.agent.clone(),
            server: request.gateway.as_ref().map(|gateway| gateway.server.clone()),
            status: request.status(),
            created_at: request.created_at,
            expires_at: request.expires_at,
            decided_at: request.decided_at,
            valid_until: request.valid_until(),
            stop: request.stop,
            calls: request.calls.iter().map(|call| Call::masked(call, request)).collect(),
            summary: request.summary.as_ref().map(|text| text.as_str().to_owned()),
            thread,
            run,
            parent_run,
            tenant,
            requested_by,
            expires_in: request.expires_in,
            callback: request.callback,
            state: None,
            resume: None,
            frozen: None,
            erased: request.is_erased(),
            delivery: DeliveryState {
                status: request.delivery.status,
                error: request.delivery.error.clone(),
            },
            notice: NoticeState { status: notice, error: notice_error.map(str::to_owned) },
        }
    }
}

impl Call {
    fn masked(call: &call::Call, request: &request::Request) -> Self {
        let settlement = call.state.settlement();
        Self {
            id: call.id.clone(),
            tool: call.tool.clone(),
            arguments: call.arguments.raw().clone(),
            reason: call.reason.as_ref().map(|text| text.as_str().to_owned()),
            effect: call.hints.effect,
            risk: call.hints.risk,
            annotations: call.annotations.as_ref().map(|masked| masked.raw().clone()),
            schema: None,
            cwd: call.folders.cwd.clone(),
            workspace: call.folders.workspace.clone(),
            facts: Vec::new(),
            revision: call.revision,
            edited: call.revision > 1,
            title: None,
            original_arguments: None,
            status: call.status(),
            via: settlement.map(|settled| settled.via),
            by: settlement.map(|settled| settled.by.clone()).unwrap_or_default(),
            rules: call.judgement.rules.clone(),
            comment: settlement
                .and_then(|settled| Some(settled.comment.as_ref()?.as_str().to_owned())),
            question: call.question().map(|text| text.as_str().to_owned()),
            message: request.message(call),
            outcome: None,
            review: None,
        }
    }
}
