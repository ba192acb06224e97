//! The server behind the gateway. It gets its own credentials and none of the client's headers, and
//! what it says loses those credentials.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures_util::{Stream, StreamExt, stream};
use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use secrecy::ExposeSecret;
use sse_stream::{Sse, SseByteStream};

use super::{
    headers,
    reply::EVENT_STREAM,
    session::{SESSION_HEADER, Session},
};
use crate::{
    model::domain::{
        json::{RawJson, quote},
        mask::MASK,
        text::causes,
        tool::Tool,
    },
    services::{
        config::McpServer,
        mcp::{
            Lost,
            frame::{self, Envelope, Id, MAX_SERVER_MESSAGE_BYTES, Request},
        },
        outbound,
    },
};

const VERSION_HEADER: &str = "mcp-protocol-version";
const FIRST_WITHOUT_SESSIONS: &str = "2026-07-28";
/// For a request or a stream. A client that hangs up ends either sooner.
const LONGEST: Duration = Duration::from_secs(24 * 3600);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);
const LATEST_RECONNECT: Duration = Duration::from_secs(30);

pub struct Upstream {
    http: reqwest::Client,
    server: Arc<McpServer>,
    session: Option<HeaderValue>,
    version: Option<HeaderValue>,
}

pub struct Answered {
    pub status: StatusCode,
    pub message: String,
    pub session: Option<HeaderValue>,
}

pub struct Failure {
    /// What the client is to get.
    pub status: StatusCode,
    pub lost: Lost,
}

impl Upstream {
    pub fn new(
        http: &reqwest::Client,
        server: &Arc<McpServer>,
        session: Option<&Session>,
        sent: &HeaderMap,
    ) -> Self {
        Self {
            http: http.clone(),
            server: server.clone(),
            session: session.and_then(|session| session.on_server.clone()),
            version: sent.get(VERSION_HEADER).cloned(),
        }
    }

    /// The same for two requests only if the server would list the same tools for both.
    pub fn identity(&self) -> String {
        let Self { server, session, version, .. } = self;
        format!("{} {} {session:?} {version:?}", server.name, server.url)
    }

    pub fn is_modern(&self) -> bool {
        self.version.as_ref().is_some_and(|it| it.as_bytes() >= FIRST_WITHOUT_SESSIONS.as_bytes())
    }

    pub fn has_session(&self) -> bool {
        self.session.is_some()
    }

    /// Sends a request and returns its answer. `on_other` gets what the server says before that.
    pub async fn request<Handled: Future<Output = ()>>(
        &self,
        request: &Request,
        tool: Option<&Tool>,
        on_other: impl Fn(String, Envelope) -> Handled,
    ) -> Result<Answered, Failure> {
        let headers = headers::of_request(request, tool);
        let mut response = self.post(request.to_string(), headers).await?;
        let (status, session) =
            (response.status(), response.headers().get(SESSION_HEADER).cloned());
        let message = if status.is_success() && is_stream(&response) {
            self.read_stream(response, &request.id, on_other).await.map_err(Failure::unanswered)?
        } else {
            let message = self.read_message(&mut response).await;
            let answer =
                message.and_then(|(text, envelope)| as_answer(text, &envelope, &request.id));
            answer.ok_or_else(|| Failure::of_status(status))?
        };
        Ok(Answered { status, message, session })
    }

    pub async fn post(
        &self,
        body: String,
        headers: HeaderMap,
    ) -> Result<reqwest::Response, Failure> {
        let headers = if self.is_modern() { headers } else { HeaderMap::new() };
        let post =
            self.start(Method::POST).headers(headers).header(CONTENT_TYPE, "application/json");
        self.send(post.header(ACCEPT, "application/json, text/event-stream").body(body)).await
    }

    pub async fn listen(&self, after: Option<&str>) -> Result<reqwest::Response, Failure> {
        let mut get = self.start(Method::GET).header(ACCEPT, EVENT_STREAM);
        if let Some(event) = after {
            get = get.header("last-event-id", event);
        }
        let response = self.send(get).await?;
        let status = response.status();
        if status.is_success() && is_stream(&response) {
            Ok(response)
        } else {
            Err(Failure::of_status(status))
        }
    }

    /// Any answer to a greeting shows that the server speaks MCP and takes sayso's credentials.
    pub async fn greet(mut self) -> Result<(), Failure> {
        let hello = Request::own("initialize", &frame::own_hello());
        self.session = self.request(&hello, None, async |_, _| ()).await?.session;
        if self.has_session() {
            // A server need not let its client end a session.
            let _ = self.end_session().await;
        }
        Ok(())
    }

    pub async fn end_session(&self) -> Result<StatusCode, Failure> {
        Ok(self.send(self.start(Method::DELETE)).await?.status())
    }

    /// `None` unless the body is one JSON-RPC message.
    pub async fn read_message(
        &self,
        response: &mut reqwest::Response,
    ) -> Option<(String, Envelope)> {
        let mut body = Vec::new();
        outbound::read(response, &mut body, MAX_SERVER_MESSAGE_BYTES).await.ok()?;
        self.message(str::from_utf8(&body).ok()?)
    }

    /// `None` unless the text is one JSON-RPC message.
    pub fn message(&self, text: &str) -> Option<(String, Envelope)> {
        let mut text = RawJson::new(text.trim_ascii()).ok()?.text().to_owned();
        for credential in &self.server.credentials {
            let quoted = quote(credential.expose_secret());
            let in_json = &quoted[1..quoted.len() - 1];
            if text.contains(in_json) {
                text = text.replace(in_json, MASK);
            }
        }
        let envelope = Envelope::of(&text);
        let is_message =
            envelope.method.is_some() || envelope.result.is_some() || envelope.error.is_some();
        is_message.then_some((text, envelope))
    }

    /// A server may close a stream and have it picked up again, after the last event that it named.
    async fn read_stream<Handled: Future<Output = ()>>(
        &self,
        mut response: reqwest::Response,
        id: &Id,
        on_other: impl Fn(String, Envelope) -> Handled,
    ) -> Result<String, String> {
        let (mut last_event, mut pause) = (None, RECONNECT_AFTER);
        loop {
            let mut events = Box::pin(events_of(response));
            while let Some(event) = events.next().await {
                let Sse { data, id: event, retry, .. } = event?;
                last_event = event.or(last_event);
                pause = retry.map_or(pause, Duration::from_millis);
                match data.and_then(|data| self.message(&data)) {
                    Some((text, envelope)) if envelope.method.is_some() => {
                        on_other(text, envelope).await
                    }
                    Some((text, envelope)) => {
                        if let Some(answer) = as_answer(text, &envelope, id) {
                            return Ok(answer);
                        }
                    }
                    None => {}
                }
            }
            let ended = "the MCP server's stream ended before its answer";
            let after = last_event.as_deref().ok_or(ended)?;
            tokio::time::sleep(pause.clamp(RECONNECT_AFTER / 10, LATEST_RECONNECT)).await;
            response = self.listen(Some(after)).await.map_err(|_| ended)?;
        }
    }

    fn start(&self, method: Method) -> reqwest::RequestBuilder {
        let mut headers = self.server.headers.clone();
        for (name, value) in [(SESSION_HEADER, &self.session), (VERSION_HEADER, &self.version)] {
            value.iter().for_each(|value| drop(headers.insert(name, value.clone())));
        }
        self.http.request(method, self.server.url.clone()).headers(headers).timeout(LONGEST)
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<reqwest::Response, Failure> {
        let sent = request.send().await.map_err(|error| {
            let was_sent = !error.is_connect() && !error.is_builder();
            let cause = outbound::describe(error);
            match was_sent {
                true => Failure::unanswered(format!("the MCP server did not answer ({cause})")),
                false => Failure::not_taken(format!("the MCP server cannot be reached ({cause})")),
            }
        });
        let checked = sent.and_then(|response| match response.status() {
            // The client would take these for a fault of its own token, and try to sign in.
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Err(Failure::not_taken(
                format!("the MCP server refused sayso's credentials ({status})"),
            )),
            status if status.is_redirection() => Err(Failure::not_taken(format!(
                "the MCP server redirects ({status}), so its url in sayso's configuration is wrong"
            ))),
            _ => Ok(response),
        });
        let response = checked
            .inspect_err(|it| tracing::warn!(server = self.server.name, "{}", it.cause()))?;
        if response.status() == StatusCode::NOT_FOUND && self.has_session() {
            let lost = Lost::NotTaken("the MCP server has ended the session".to_owned());
            return Err(Failure { status: StatusCode::NOT_FOUND, lost });
        }
        Ok(response)
    }
}

impl Failure {
    pub fn of_status(status: StatusCode) -> Self {
        let cause = format!("the MCP server answered HTTP {status} with no MCP message");
        match status.is_client_error() {
            true => Self { status, lost: Lost::NotTaken(cause) },
            false => Self::unanswered(cause),
        }
    }

    fn not_taken(cause: String) -> Self {
        Self { status: StatusCode::BAD_GATEWAY, lost: Lost::NotTaken(cause) }
    }

    fn unanswered(cause: String) -> Self {
        Self { status: StatusCode::BAD_GATEWAY, lost: Lost::Unanswered(cause) }
    }

    pub fn cause(&self) -> &str {
        self.lost.cause()
    }

    pub fn message(&self, id: Option<&Id>) -> String {
        frame::failure(id, &format!("sayso: {}", self.cause()))
    }
}

/// A broken connection ends the stream, as a closed one does. Only a fault in its content is an error.
pub fn events_of(response: reqwest::Response) -> impl Stream<Item = Result<Sse, String>> {
    let unread = Arc::new(AtomicUsize::new(0));
    let chunks = stream::unfold((response, unread.clone()), async |(mut response, unread)| {
        let chunk = response.chunk().await.ok()??;
        let is_too_long =
            unread.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_SERVER_MESSAGE_BYTES;
        let too_long =
            || io::Error::other(format!("a message is over {MAX_SERVER_MESSAGE_BYTES} bytes"));
        Some((if is_too_long { Err(too_long()) } else { Ok(chunk) }, (response, unread)))
    });
    SseByteStream::new(chunks).map(move |event| {
        unread.store(0, Ordering::Relaxed);
        event.map_err(|fault| format!("the MCP server's stream is unreadable ({})", causes(&fault)))
    })
}

fn is_stream(response: &reqwest::Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

/// An answer to another request is dropped, or it could reach the client unchecked.
fn as_answer(text: String, envelope: &Envelope, id: &Id) -> Option<String> {
    if envelope.answers().as_ref() == Some(id) {
        return Some(text);
    }
    // A server that could not read a request cannot name it.
    let error = envelope.error.as_ref().filter(|_| envelope.method.is_none())?;
    Some(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, error.text()))
}
