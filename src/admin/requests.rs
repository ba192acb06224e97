//! `/admin/v1/requests`.

use axum::{Json, body::Body};

use super::bearer::{Decider, Manager, Reader};
use crate::{
    lifecycle::{Ballot, CallRef, Canceller, Choice, Rest, Sight, Stance},
    reports,
    web::{Listing, Problem, Segments},
    wire::{
        self, Action, Cancelled, Decisions, Details, DetailsQuery, Page, Paging, RequestFilter,
    },
};

type Shown = Result<Json<wire::Request>, Problem>;

/// List requests, masked (scope: read)
#[utoipa::path(get, path = "/admin/v1/requests", tag = "admin", params(RequestFilter, Paging),
    responses((status = 200, description = "A page of requests", body = Page<wire::Request>)))]
pub async fn list_requests(
    reader: Reader,
    Listing(filter, paging): Listing<RequestFilter>,
) -> Result<Json<Page<wire::Request>>, Problem> {
    Ok(Json(reports::requests(&reader.approvals, &filter, &paging).await?))
}

/// Read one request, masked (scope: read)
#[utoipa::path(get, path = "/admin/v1/requests/{id}", tag = "admin", params(("id" = String, Path)),
    responses((status = 200, description = "The request", body = wire::Request)))]
pub async fn show_request(reader: Reader, Segments(id): Segments<String>) -> Shown {
    Ok(Json(wire::Request::for_operator(&reader.approvals.request(reader.reach(), &id).await?)))
}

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
pub async fn decide(decider: Decider, Segments(id): Segments<String>, body: Body) -> Shown {
    let ballot = ballot(decider.json(body).await?)?;
    Ok(Json(wire::Request::for_operator(
        &decider.approvals.decide(&id, &decider.actor(), &ballot).await?,
    )))
}

/// Cancel a request, and call its agent back (scope: manage)
#[utoipa::path(post, path = "/admin/v1/requests/{id}/cancel", tag = "admin", params(("id" = String, Path)),
    responses((status = 200, description = "The request", body = wire::Request)))]
pub async fn cancel_one(manager: Manager, Segments(id): Segments<String>) -> Shown {
    let request =
        manager.approvals.cancel(manager.reach(), &id, Canceller::Admin(&manager.name())).await?;
    Ok(Json(wire::Request::for_operator(&request)))
}

/// Cancel every pending or undelivered request that matches a filter (scope: manage)
#[utoipa::path(post, path = "/admin/v1/requests/cancel", tag = "admin", request_body = RequestFilter,
    responses((status = 200, description = "What was cancelled", body = Cancelled)))]
pub async fn cancel_matching(manager: Manager, body: Body) -> Result<Json<Cancelled>, Problem> {
    let filter: RequestFilter = manager.json(body).await?;
    if filter == RequestFilter::default() {
        return Err(Problem::invalid(
            r#"Give at least one filter. {"status":"pending"} cancels everything that waits."#,
        ));
    }
    let cancelled = manager
        .approvals
        .cancel_matching(manager.reach(), &filter, Canceller::Admin(&manager.name()))
        .await?;
    Ok(Json(Cancelled { cancelled }))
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
