//! Socket Mode: Slack's end of real WebSockets.

use std::collections::{HashMap, HashSet};
use std::future::{pending, ready};
use std::time::Instant;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{
    Callback, ErrorResponse, Request, Response,
};
use uuid::Uuid;

use super::Slack;
use super::workspace::APP;
use crate::harness::{Json, eventually, seconds};

pub const APP_TOKEN: &str = "xapp-stand-in";

#[derive(Default)]
pub struct Sockets {
    /// Empty unless Socket Mode is on.
    origin: String,
    /// Each works once.
    tickets: HashSet<String>,
    opened: Vec<Socket>,
    /// Why each of the next sockets is greeted and then turned away, last first.
    refusals: Vec<&'static str>,
}

impl Sockets {
    pub fn are_on(&self) -> bool {
        !self.origin.is_empty()
    }

    pub fn new_url(&mut self) -> String {
        let ticket = format!("ticket={}", Uuid::now_v7());
        self.tickets.insert(ticket.clone());
        format!("{}/link/?{ticket}", self.origin)
    }
}

enum Order {
    Send(Value),
    Envelope(Value, oneshot::Sender<Value>),
    GoSilent,
}

/// One of sayso's connections.
#[derive(Clone)]
pub struct Socket {
    pub opened_at: Instant,
    orders: mpsc::UnboundedSender<Order>,
}

impl Socket {
    pub fn is_open(&self) -> bool {
        !self.orders.is_closed()
    }

    pub fn send(&self, frame: Value) {
        self.order(Order::Send(frame));
    }

    /// Announces the socket's end, and leaves the closing to sayso.
    pub fn disconnect(&self, reason: &str) {
        self.send(disconnect(reason));
    }

    /// Keeps the connection but no longer reads it, so pings go unanswered.
    pub fn go_silent(&self) {
        self.order(Order::GoSilent);
    }

    /// Sends an envelope at once. The future gives the payload of its acknowledgement, which must
    /// come on this socket within three seconds.
    pub fn deliver(&self, kind: &str, payload: &Value) -> impl Future<Output = Value> + use<> {
        let envelope = json!({
            "envelope_id": Uuid::now_v7().to_string(), "type": kind, "payload": payload,
            "accepts_response_payload":
                kind == "slash_commands" || payload["type"] == "view_submission",
        });
        let (acknowledge, ack) = oneshot::channel();
        self.order(Order::Envelope(envelope, acknowledge));
        let ack = timeout(seconds(3), ack);
        async { ack.await.expect("an acknowledgement in time").expect("the socket stays open") }
    }

    fn order(&self, order: Order) {
        assert!(self.orders.send(order).is_ok(), "the socket is closed");
    }
}

impl Slack {
    /// A workspace whose app is in Socket Mode.
    pub async fn start_with_socket() -> Self {
        let slack = Self::start().await;
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        slack.workspace().sockets.origin =
            format!("ws://{}", listener.local_addr().expect("a bound port"));
        let server = slack.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(server.clone().serve_socket(stream));
            }
        });
        slack
    }

    /// Waits for the socket that is opened in this place, counting from 0.
    pub async fn socket(&self, place: usize) -> Socket {
        eventually("a socket", async || self.workspace().sockets.opened.get(place).cloned()).await
    }

    pub fn refuses_next_socket(&self, reason: &'static str) {
        self.workspace().sockets.refusals.insert(0, reason);
    }

    pub(super) async fn newest_socket(&self) -> Socket {
        // The compiler cannot tell that a borrowing async closure is `Send`.
        let slack = self.clone();
        let newest =
            move || slack.workspace().sockets.opened.iter().rfind(|it| it.is_open()).cloned();
        eventually("an open socket", move || ready(newest())).await
    }

    async fn serve_socket(self, stream: TcpStream) {
        stream.set_nodelay(true).ok();
        let Ok(mut stream) = tokio_tungstenite::accept_hdr_async(stream, &self).await else {
            return;
        };
        let (orders, mut inbox) = mpsc::unbounded_channel();
        let (hello, refusal) = {
            let sockets = &mut self.workspace().sockets;
            sockets.opened.push(Socket { opened_at: Instant::now(), orders });
            let hello = json!({
                "type": "hello", "connection_info": {"app_id": APP},
                "num_connections": sockets.opened.iter().filter(|socket| socket.is_open()).count(),
                "debug_info": {"approximate_connection_time": 3600},
            });
            (hello, sockets.refusals.pop())
        };
        stream.send(text(&hello)).await.ok();
        if let Some(reason) = refusal {
            stream.send(text(&disconnect(reason))).await.ok();
            stream.close(None).await.ok();
            return;
        }
        let mut awaited = HashMap::new();
        loop {
            tokio::select! {
                Some(order) = inbox.recv() => {
                    let frame = match order {
                        Order::Send(frame) => frame,
                        Order::Envelope(envelope, acknowledge) => {
                            let accepts = envelope["accepts_response_payload"] == true;
                            let id = envelope["envelope_id"].text().to_owned();
                            awaited.insert(id, (accepts, acknowledge));
                            envelope
                        }
                        Order::GoSilent => pending().await,
                    };
                    stream.send(text(&frame)).await.ok();
                }
                message = stream.next() => match message {
                    Some(Ok(Message::Text(ack))) => self.take_ack(&ack, &mut awaited),
                    Some(Ok(_)) => {}
                    Some(Err(_)) | None => return,
                },
            }
        }
    }

    fn take_ack(&self, text: &str, awaited: &mut HashMap<String, (bool, oneshot::Sender<Value>)>) {
        let ack: Value = serde_json::from_str(text).unwrap_or_default();
        match ack["envelope_id"].as_str().and_then(|id| awaited.remove(id)) {
            Some((accepts, acknowledge)) if accepts || ack.get("payload").is_none() => {
                acknowledge.send(ack["payload"].clone()).ok();
            }
            _ => self.workspace().violations.push(format!("socket: unasked for: {text:.300}")),
        }
    }
}

impl Callback for &Slack {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let workspace = &mut *self.workspace();
        let has_ticket = workspace.sockets.tickets.remove(request.uri().query().unwrap_or(""));
        if !has_ticket || request.headers().contains_key("authorization") {
            workspace.violations.push("socket: takes a new URL each time, and no token".into());
        }
        Ok(response)
    }
}

fn disconnect(reason: &str) -> Value {
    json!({"type": "disconnect", "reason": reason, "debug_info": {"host": "stand-in"}})
}

fn text(frame: &Value) -> Message {
    Message::text(frame.to_string())
}
