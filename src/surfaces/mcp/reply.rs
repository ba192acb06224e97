//! The reply to a client's request: plain JSON if its answer comes first and soon, else a stream.

use std::{convert::Infallible, time::Duration};

use axum::response::{
    IntoResponse, Response, Sse,
    sse::{Event, KeepAlive},
};
use futures_util::{Stream, StreamExt, stream};
use http::{
    HeaderMap, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use tokio::sync::mpsc;

use crate::services::mcp::frame;

pub const EVENT_STREAM: &str = "text/event-stream";
/// Proxies and clients give up on a reply whose head takes long.
const LATEST_HEAD: Duration = Duration::from_secs(10);

pub struct Reply {
    parts: mpsc::Sender<Part>,
    can_stream: bool,
}

enum Part {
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
            Some(Part::Notice(message)) => Some(message),
            None if can_stream => None,
            None => return json(StatusCode::OK, frame::failure(None, "The request was cancelled.")),
        },
        () = tokio::time::sleep(LATEST_HEAD), if can_stream => None,
    };
    let rest = stream::unfold(Some(parts), async |parts| {
        let mut parts = parts?;
        Some(match parts.recv().await? {
            Part::Notice(message) => (message, Some(parts)),
            Part::Answer(_, message) => (message, None),
        })
    });
    events(stream::iter(first).chain(rest))
}

pub fn json(status: StatusCode, message: String) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], message).into_response()
}

pub fn events(messages: impl Stream<Item = String> + Send + 'static) -> Response {
    // In JSON a line break is only white space, and in an event it could start another field.
    let event = |message: String| Event::default().data(message.replace(['\r', '\n'], ""));
    let events =
        Sse::new(messages.map(event).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new());
    ([("x-accel-buffering", "no")], events).into_response()
}
