//! What became of a settled call, in sentences.

use super::{
    call::{Badge, quoted},
    markup::Markup,
};
use crate::model::domain::{
    call::{Call, CallStatus, OutcomeStatus},
    request::Request,
};

pub struct Outcome {
    /// A class of `.notice`.
    pub tone: &'static str,
    pub words: String,
    /// The comment that came with the decision, unless it is shown beside an approval.
    pub comment: Option<Markup>,
    /// What followed from it.
    pub sequels: Vec<String>,
    /// The agent's own words on how the call went.
    pub report: Option<Markup>,
}

impl Outcome {
    pub fn of(request: &Request, call: &Call) -> Option<Self> {
        let settlement = call.state.settlement()?;
        let was_approved = matches!(call.status(), CallStatus::Approved | CallStatus::Withdrawn);
        let grant = call.granted.map(|offer| {
            format!("A standing approval was given with it, for {}.", offer.describe())
        });
        let reported = call.state.claim().and_then(|claim| claim.outcome.as_ref());
        Some(Self {
            tone: Badge::of_result(call).tone,
            words: format!("This call {}.", call.result_phrase()?),
            comment: quoted(settlement.comment.as_ref().filter(|_| !was_approved)),
            sequels: grant.into_iter().chain(execution(request, call)).collect(),
            report: quoted(reported.and_then(|outcome| outcome.detail.as_ref())),
        })
    }
}

fn execution(request: &Request, call: &Call) -> Option<String> {
    let runner = request.runner();
    if call.state.claim().is_some() {
        return Some(match call.state.outcome() {
            None => format!("{runner} has claimed it, and has not said how it went."),
            Some(OutcomeStatus::Succeeded) => format!("{runner} reports that it succeeded."),
            Some(OutcomeStatus::Failed) => format!("{runner} reports that it failed."),
            Some(OutcomeStatus::Unknown) => "It is unknown whether it ran.".to_owned(),
        });
    }
    let obstacle = if call.status() != CallStatus::Approved {
        None
    } else if request.stop || request.is_run_stopped {
        Some("Its run was stopped afterwards, so the agent cannot claim it.")
    } else if request.delivery.late_cancel.is_some() {
        Some("The request was cancelled afterwards, so the agent cannot claim it.")
    } else if call.freeze.is_some() && (request.is_pending() || request.delivery.is_unreceived()) {
        Some("A freeze covers it, so the agent does not get the approval until that ends.")
    } else {
        None
    };
    obstacle.map(str::to_owned)
}
