//! What a token's person does to a request.

use axum::{Json, body::Body};

use super::bearer::Decider;
use crate::{
    app::AppError,
    model::{
        domain::{
            grant::Term, id::RequestId, json::RawJson, part::Part, refusal::Refusal, text::excerpt,
        },
        lifecycle::{Ballot, CallRef, Choice, DecisionKind, Rest, SeenOn},
        wire::{self, Action, Decision, Decisions, Details, DetailsQuery},
    },
    surfaces::http::{Problem, Segments},
};

/// Read a call as Details shows it (scope: decide)
///
/// Text that a mask concealed is shown to a person who may decide, which is audited as `revealed`.
#[utoipa::path(post, path = "/admin/v1/requests/{id}/details", tag = "admin",
    params(("id" = String, Path)), request_body = DetailsQuery,
    responses((status = 200, description = "The call's arguments", body = Details)))]
pub async fn show_details(
    decider: Decider,
    Segments(id): Segments<RequestId>,
    body: Body,
) -> Result<Json<Details>, Problem> {
    let DetailsQuery { call, reveal } = decider.json(body).await?;
    let (request, details) =
        decider.app.details(&id, &decider.actor(), &CallRef::Id(call), reveal).await?;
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
    Segments(id): Segments<RequestId>,
    body: Body,
) -> Result<Json<wire::Request>, Problem> {
    let ballot = ballot(decider.json(body).await?)?;
    let (request, person) = decider.app.decide_as(&id, &decider.actor(), &ballot).await?;
    let part = Part::whole(request).seen_by(&person).ok_or(AppError::from(Refusal::NotAViewer))?;
    Ok(Json(wire::Request::for_operator(&part)))
}

fn ballot(Decisions { decisions, rest, stop }: Decisions) -> Result<Ballot, Problem> {
    if decisions.is_empty() && rest.is_none() && !stop {
        return Err(Problem::invalid("Nothing to decide: give decisions, rest or stop."));
    }
    let choices = decisions.into_iter().map(|(id, decision)| {
        let Decision { action, revision, comment, arguments, grant } = decision;
        let kind = kind(action, arguments, grant).map_err(|fault| {
            Problem::invalid(format!("decisions.{}: {fault}", excerpt(id.as_str(), 80)))
        })?;
        Ok(Choice { call: CallRef::Id(id), revision: revision.or(Some(1)), kind, comment })
    });
    let rest = rest.map(|wire::Rest { action, comment }| {
        let kind =
            kind(action, None, None).map_err(|_| Problem::invalid("rest: cannot be an edit"))?;
        Ok::<_, Problem>(Rest { revision: Some(1), kind, comment })
    });
    let choices = choices.collect::<Result<_, Problem>>()?;
    let rest = rest.transpose()?;
    Ok(Ballot { choices, rest, stop, seen_on: SeenOn::Whole })
}

fn kind(
    action: Action,
    arguments: Option<RawJson>,
    grant: Option<Term>,
) -> Result<DecisionKind, String> {
    match (action, arguments, grant) {
        (Action::Approve, None, None) => Ok(DecisionKind::Approve),
        (Action::Approve, None, Some(term)) => Ok(DecisionKind::Grant(term, None)),
        (Action::Reject, None, None) => Ok(DecisionKind::Reject),
        (Action::Ask, None, None) => Ok(DecisionKind::Ask),
        (Action::Edit, Some(arguments), None) => arguments
            .object()
            .map(DecisionKind::Edit)
            .map_err(|fault| format!("arguments: {fault}")),
        (Action::Edit, None, _) => Err("an edit needs `arguments`".to_owned()),
        (Action::Approve | Action::Reject | Action::Ask, Some(_), _) => {
            Err("only an edit takes `arguments`".to_owned())
        }
        (Action::Edit | Action::Reject | Action::Ask, _, Some(_)) => {
            Err("only an approval takes `grant`".to_owned())
        }
    }
}
