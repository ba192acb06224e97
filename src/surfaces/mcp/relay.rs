//! What passes the gateway without a decision. A method that is not named here is refused.

use std::sync::Arc;

use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, StatusCode};

use super::{
    Gateway,
    access::Access,
    headers,
    reply::{Reply, events, json, resumed},
    session::{SESSION_HEADER, Session},
    upstream::{Answered, Failure, events_of},
};
use crate::{
    model::domain::{
        json::{Json, RawJson},
        pin::Owner,
        text::excerpt,
        tool::annotations_at,
    },
    services::mcp::{
        frame::{self, Envelope, Id, LIST_CHANGED, METHOD_NOT_FOUND, Request},
        tools::listed_in,
    },
    surfaces::http::Problem,
};

const MAX_TOOLS: usize = 10_000;
const LISTEN: &str = "subscriptions/listen";
/// `tasks/list` is left out, since the server takes all agents for one and would list every one's.
const REQUESTS: [&str; 17] = [
    "completion/complete",
    "logging/setLevel",
    "ping",
    "prompts/get",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "resources/templates/list",
    "resources/unsubscribe",
    "server/discover",
    LISTEN,
    "tasks/cancel",
    "tasks/get",
    "tasks/result",
    "tasks/update",
    "tools/list",
];
const NOTIFICATIONS: [&str; 5] = [
    "notifications/cancelled",
    "notifications/initialized",
    "notifications/progress",
    "notifications/roots/list_changed",
    "notifications/tasks/status",
];

/// Every client gets a session, which names its thread, whether or not the server keeps one.
pub async fn initialize(access: &Access, request: Request) -> Response {
    let answered = access.upstream.request(&request, None, async |_, _| ()).await;
    let Answered { status, message, session } = match answered {
        Ok(answered) => answered,
        Err(failure) => return failed(&failure, Some(&request.id)),
    };
    let is_open = Envelope::of(&message).result.is_some();
    let session = is_open.then(|| [(SESSION_HEADER, Session::new(&request.params, session).id())]);
    let message = frame::with_result(message, |result| {
        let tasks = result.member_mut("capabilities").and_then(|it| it.member_mut("tasks"));
        tasks.into_iter().for_each(|tasks| tasks.remove("list"));
    });
    (session, json(status, message)).into_response()
}

pub async fn request(gateway: Arc<Gateway>, access: Access, request: Request, reply: Reply) {
    let Request { id, method, .. } = &request;
    if !REQUESTS.contains(&method.as_str()) {
        let is_modern = access.upstream.is_modern();
        // An older client takes a 404 for the end of its session.
        let status = if is_modern { StatusCode::NOT_FOUND } else { StatusCode::OK };
        return reply.answer(status, unknown(Some(id), method)).await;
    }
    let ended = tokio::sync::Notify::new();
    let on_other = async |message, envelope| match pass(&gateway, &access, &envelope).await {
        true => reply.notify(message).await,
        false => ended.notify_one(),
    };
    let answered = tokio::select! {
        answered = access.upstream.request(&request, None, on_other) => answered,
        () = reply.closed() => return,
        () = ended.notified() => return,
        () = gateway.stopping.cancelled(), if method == LISTEN => return,
    };
    let (status, message) = match answered {
        Ok(Answered { status, message, .. }) if method == "tools/list" => {
            let shown = show_tools(&gateway, &access, message).await;
            (status, shown.unwrap_or_else(|cause| frame::failure(Some(id), &cause)))
        }
        Ok(Answered { status, message, .. }) => (status, message),
        Err(failure) => (failure.status, failure.message(Some(id))),
    };
    reply.answer(status, message).await;
}

/// Relays a notification, or with no `method` an answer to the server.
pub async fn notice(access: &Access, method: Option<&str>, text: &str) -> Response {
    if let Some(method) = method.filter(|method| !NOTIFICATIONS.contains(method)) {
        return json(StatusCode::BAD_REQUEST, unknown(None, method));
    }
    match access.upstream.post(text.to_owned(), headers::of_notice(method)).await {
        Ok(response) if response.status().is_success() => StatusCode::ACCEPTED.into_response(),
        Ok(mut response) => match access.upstream.read_message(&mut response).await {
            Some((message, _)) => json(response.status(), message),
            None => failed(&Failure::of_status(response.status()), None),
        },
        Err(failure) => failed(&failure, None),
    }
}

/// The stream on which the server speaks first. It carries no answers, which could get around the
/// checks on lists and calls.
pub async fn listen(
    State(gateway): State<Arc<Gateway>>,
    access: Access,
    headers: HeaderMap,
) -> Response {
    if let Some(response) = resumed(&headers) {
        return response;
    }
    let response = match access.upstream.listen(None).await {
        Ok(response) => response,
        Err(failure) => return failed(&failure, None),
    };
    let stopping = gateway.stopping.clone().cancelled_owned();
    let state = (Box::pin(events_of(response)), gateway, access);
    let messages = stream::unfold(state, async |(mut heard, gateway, access)| {
        loop {
            let data = heard.next().await?.ok()?.data;
            let message = data.and_then(|data| access.upstream.message(&data));
            if let Some((text, envelope)) = message.filter(|(_, it)| it.method.is_some()) {
                let may_pass = pass(&gateway, &access, &envelope).await;
                return may_pass.then_some((text, (heard, gateway, access)));
            }
        }
    });
    events(messages.take_until(stopping))
}

pub async fn end_session(
    State(gateway): State<Arc<Gateway>>,
    access: Access,
) -> Result<Response, Problem> {
    let Some(session) = &access.session else {
        return Ok(StatusCode::METHOD_NOT_ALLOWED.into_response());
    };
    gateway.app.cancel_calls(&access.agent, &session.thread(), |_| true).await?;
    if !access.upstream.has_session() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let ended = access.upstream.end_session().await;
    Ok(ended.map_or_else(|failure| failed(&failure, None), IntoResponse::into_response))
}

/// Takes note of a message from the server, and returns whether the agent may still hear it.
pub async fn pass(gateway: &Gateway, access: &Access, envelope: &Envelope) -> bool {
    if envelope.method.as_deref() == Some(LIST_CHANGED) {
        gateway.catalog(access).await.forget();
    }
    access.confirm(&gateway.app).is_ok()
}

/// Records the definitions before a model can read them, and leaves out what policy always denies.
async fn show_tools(gateway: &Gateway, access: &Access, message: String) -> Result<String, String> {
    if Envelope::of(&message).result.is_none() {
        return Ok(message);
    }
    let unreadable = |cause| format!("sayso: the MCP server's list of tools is unreadable{cause}");
    RawJson::new(&message).and_then(|it| it.parse()).map_err(|it| unreadable(format!(": {it}")))?;
    let tools = listed_in(&message).ok_or_else(|| unreadable(String::new()))?;
    if tools.len() > MAX_TOOLS {
        return Err(format!("sayso: the MCP server lists over {MAX_TOOLS} tools at once"));
    }
    let server = &access.server;
    gateway.catalog(access).await.forget();
    let seen = gateway.app.see_tools(&Owner::Server(server.name.clone()), &tools).await;
    seen.map_err(|error| Problem::from(error).detail)?;

    let mut is_shown = tools.iter().map(|tool| {
        let hints = annotations_at(&server.name, tool.annotations.as_ref());
        let effect = tool.effect(server.trust_hints);
        !access.config.policy.always_denies(&access.agent, &tool.name, effect, &hints)
    });
    Ok(frame::with_result(message, |result| {
        if let Some(Json::Array(listed)) = result.member_mut("tools") {
            listed.retain(|_| is_shown.next() == Some(true));
        }
        // Each agent has a list of its own.
        if let Some(scope) = result.member_mut("cacheScope") {
            *scope = Json::String("private".to_owned());
        }
    }))
}

fn unknown(id: Option<&Id>, method: &str) -> String {
    let cause = format!("the gateway does not relay the method {}", excerpt(method, 80));
    frame::refusal(id, METHOD_NOT_FOUND, &cause)
}

fn failed(failure: &Failure, id: Option<&Id>) -> Response {
    json(failure.status, failure.message(id))
}
