//! What happened around a call, as a reviewer reads it.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::model::domain::{
    call::{CallStatus, OutcomeStatus, Via},
    context,
    id::{CallId, RequestId},
    mask::MaskedText,
    time::Timestamp,
};

#[derive(Debug, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ContextQuery {
    /// The call's id.
    #[param(value_type = String)]
    pub call: CallId,
}

/// It holds only calls of the same agent and tenant that the reader may see.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CallContext {
    /// The last calls of the run, or of the thread if there is no run, newest first.
    pub earlier_calls: Vec<PastCall>,
    /// There are calls before those too.
    pub has_more: bool,
    /// The calls of this tool that people decided last, newest first.
    pub decisions: Vec<PastCall>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PastCall {
    #[schema(value_type = String)]
    pub request: RequestId,
    #[schema(value_type = String)]
    pub id: CallId,
    pub tool: String,
    pub title: Option<String>,
    /// When it was submitted, or in `decisions` when it was decided.
    pub at: Timestamp,
    pub status: CallStatus,
    pub via: Option<Via>,
    pub by: Vec<String>,
    pub edited: bool,
    pub comment: Option<String>,
    pub question: Option<String>,
    /// Completes "this call …", once it is settled.
    pub result: Option<String>,
    /// How the agent says that running it went.
    pub outcome: Option<OutcomeStatus>,
}

impl CallContext {
    pub fn of(context: &context::CallContext) -> Self {
        Self {
            earlier_calls: context.earlier_calls.iter().map(PastCall::of).collect(),
            has_more: context.has_more,
            decisions: context.decisions.iter().map(PastCall::of).collect(),
        }
    }
}

impl PastCall {
    fn of(context::PastCall { request, at, call }: &context::PastCall) -> Self {
        let settlement = call.state.settlement();
        let text = |text: &MaskedText| text.as_str().to_owned();
        Self {
            request: request.clone(),
            id: call.id.clone(),
            tool: call.tool.clone(),
            title: call.title(),
            at: *at,
            status: call.status(),
            via: settlement.map(|it| it.via),
            by: settlement.map(|it| it.by.clone()).unwrap_or_default(),
            edited: call.edit.is_some(),
            comment: settlement.and_then(|it| it.comment.as_ref()).map(text),
            question: call.question().map(text),
            result: call.result_phrase(),
            outcome: call.state.outcome(),
        }
    }
}
