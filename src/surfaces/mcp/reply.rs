//! The reply to a client's request: plain JSON if its answer comes first and soon, else a stream.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, stream};
use http::{
    HeaderMap, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use tokio::sync::mpsc;

use crate::{
    model::domain::json::RawJson,
    services::mcp::frame::{self, Id},
};

pub const EVENT_STREAM: &str = "text/event-stream";
/// Proxies and clients give up on a reply that says nothing for long.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
const MARK_PREFIX: &str = "call-";
/// Clients try twice, which this makes long enough for a restart.
const RECONNECT_MILLISECONDS: u32 = 3000;

pub struct Reply {
    parts: mpsc::Sender<Part>,
    can_stream: bool,
}

enum Part {
    /// An event with this id and no message, after which a client picks up a stream that breaks.
    Mark(String),
    Notice(String),
    Answer(StatusCode, String),
}

impl Reply {
    /// Dropping the response, as the client's hanging up does, closes the reply.
    pub fn new(headers: &HeaderMap) -> (Self, impl Future<Output = Response> + use<>) {
        let mut accepted = headers.get_all(ACCEPT).iter().filter_map(|it| it.to_str().ok());
        let can_stream = accepted.any(|kinds| kinds.contains(EVENT_STREAM));
        let (parts, queued) = mpsc::channel(1);
        (Self { parts, can_stream }, respond(queued, can_stream))
    }

    /// Starts the stream now, so that the client comes back to [`resumed`] if it breaks. Without
    /// that, clients wait for the answer until their timeout.
    pub async fn make_resumable(&self, id: &Id) {
        if self.can_stream {
            let mark = format!("{MARK_PREFIX}{}", hex::encode(id.to_string()));
            let _ = self.parts.send(Part::Mark(mark)).await;
        }
    }

    pub async fn notify(&self, message: String) {
        if self.can_stream {
            let _ = self.parts.send(Part::Notice(message)).await;
        }
    }

    pub async fn answer(&self, status: StatusCode, message: String) {
        let _ = self.parts.send(Part::Answer(status, message)).await;
    }

    pub async fn closed(&self) {
        self.parts.closed().await;
    }

    pub fn is_closed(&self) -> bool {
        self.parts.is_closed()
    }
}

async fn respond(mut parts: mpsc::Receiver<Part>, can_stream: bool) -> Response {
    let first = tokio::select! {
        part = parts.recv() => match part {
            Some(Part::Answer(status, message)) => return json(status, message),
            Some(part) => Some(part),
            None if can_stream => None,
            None => return json(StatusCode::OK, frame::failure(None, "The request was cancelled.")),
        },
        () = tokio::time::sleep(LONGEST_SILENCE), if can_stream => None,
    };
    let rest = stream::unfold(Some(parts), async |parts| {
        let mut parts = parts?;
        let part = parts.recv().await?;
        let is_last = matches!(part, Part::Answer(..));
        Some((part, (!is_last).then_some(parts)))
    });
    stream_of(stream::iter(first).chain(rest).map(|part| match part {
        Part::Mark(id) => format!("id: {id}\nretry: {RECONNECT_MILLISECONDS}\ndata:\n\n"),
        Part::Notice(message) | Part::Answer(_, message) => event(&message),
    }))
}

/// The reply to a client that picks up the stream of a call. No result is kept, so it says what to do.
pub fn resumed(headers: &HeaderMap) -> Option<Response> {
    let mark = headers.get("last-event-id")?.to_str().ok()?.strip_prefix(MARK_PREFIX)?;
    let id = RawJson::new(str::from_utf8(&hex::decode(mark).ok()?).ok()?).ok()?.parse().ok()?;
    let words = "The connection to sayso broke, so this call has no result. If it was approved, the tool \
                 may have run. If not, call it again with exactly the same arguments to keep waiting.";
    let answer = frame::tool_error(&id, words, false);
    Some(events(stream::iter([answer])))
}

pub fn json(status: StatusCode, message: String) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], message).into_response()
}

pub fn events(messages: impl Stream<Item = String> + Send + 'static) -> Response {
    stream_of(messages.map(|message| event(&message)))
}

/// In JSON a line break is only white space, and in an event it could start another field.
fn event(message: &str) -> String {
    format!("data: {}\n\n", message.replace(['\r', '\n'], ""))
}

fn stream_of(events: impl Stream<Item = String> + Send + 'static) -> Response {
    let kept_alive = stream::unfold(Box::pin(events), async |mut events| {
        let next = tokio::time::timeout(LONGEST_SILENCE, events.next()).await;
        Some((Ok::<_, Infallible>(next.unwrap_or(Some(":\n\n".to_owned()))?), events))
    });
    let headers = [
        ("content-type", EVENT_STREAM),
        ("cache-control", "no-cache"),
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(kept_alive)).into_response()
}
