//! What a token's person does to a request.

use axum::{Json, body::Body};

use super::bearer::Decider;
use crate::{
    lifecycle::{Ballot, CallRef, Choice, Rest, Sight, Stance},
    web::{Problem, Segments},
    wire::{self, Action, Decisions, Details, DetailsQuery},
};

/// Read a call as Details shows it (scope: decide)
///
/// Text that a mask concealed is shown to a person who may decide, which is audited as `revealed`.
#[utoipa::path(post, path = "/admin/v1/requests/{id}/details", tag = "admin",
    params(("id" = String, Path)), request_body = DetailsQuery,
    responses((status = 200, description = "The call's arguments", body = Details)))]
pub async fn show_details(
    decider: Decider,
    Segments(id): Segments<String>,
    body: Body,
) -> Result<Json<Details>, Problem> {
    let DetailsQuery { call } = decider.json(body).await?;
    let (request, details) =
        decider.approvals.details(&id, &decider.actor(), &CallRef::Id(call)).await?;
    Ok(Json(Details {
        revision: request.calls[details.position].revision,
        arguments: details.arguments.to_raw(),
    }))
}

/// Decide as the token's person (scope: decide)
#[utoipa::path(post, path = "/admin/v1/requests/{id}/decisions", tag = "admin",
    params(("id" = String, Path)), request_body = Decisions,
    responses((status = 200, description = "The request", body = wire::Request)))]
pub async fn decide(
    decider: Decider,
    Segments(id): Segments<String>,
    body: Body,
) -> Result<Json<wire::Request>, Problem> {
    let ballot = ballot(decider.json(body).await?)?;
    Ok(Json(wire::Request::for_operator(
        &decider.approvals.decide(&id, &decider.actor(), &ballot).await?,
    )))
}

fn ballot(Decisions { decisions, rest, stop }: Decisions) -> Result<Ballot, Problem> {
    if decisions.is_empty() && rest.is_none() && !stop {
        return Err(Problem::invalid("Nothing to decide: give decisions, rest or stop."));
    }
    let stance = |action| match action {
        Action::Approve => Stance::Approve,
        Action::Reject => Stance::Reject,
    };
    let choices = decisions.into_iter().map(|(id, decision)| Choice {
        call: CallRef::Id(id),
        revision: decision.revision.or(Some(1)),
        stance: stance(decision.action),
        comment: decision.comment,
    });
    let rest = rest.map(|rest| Rest {
        revision: Some(1),
        stance: stance(rest.action),
        comment: rest.comment,
    });
    Ok(Ballot { choices: choices.collect(), rest, stop, sight: Sight::Whole })
}
