//! One Socket Mode connection: its envelopes, their acknowledgements, and its pings.

use std::{fmt::Display, pin::pin, time::Duration};

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::{
    sync::oneshot,
    task::JoinSet,
    time::{Instant, MissedTickBehavior, interval, sleep, timeout, timeout_at},
};
use tokio_tungstenite::tungstenite::Message;
use tokio_util::sync::CancellationToken;

use super::{MAX_PAYLOAD_BYTES, SlackBot};
use crate::{
    model::domain::text::excerpt,
    services::apis::{PlatformError, slack::Socket},
};

const PING_EVERY: Duration = Duration::from_secs(4);
/// Slack keeps sending clicks to a half-closed socket, so a socket that is silent this long is
/// replaced.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// Slack warns about 10 s before it closes a socket, and may use it until then.
const CLOSE_GRACE: Duration = Duration::from_secs(12);
/// While this many envelopes are being handled, the socket is not read.
const MAX_IN_FLIGHT: usize = 64;

/// Why another socket is needed.
pub enum Disconnect {
    /// Slack will soon close this one, which works until then.
    Refresh,
    Failed(PlatformError),
}

impl Disconnect {
    pub fn lost(cause: impl Display) -> Self {
        Self::Failed(PlatformError::Transient(format!("the socket was lost: {cause}")))
    }

    fn of_disconnect(frame: &Value) -> Self {
        let reason = excerpt(frame["reason"].as_str().unwrap_or("disconnect"), 80);
        let fix = match reason.as_str() {
            "warning" | "refresh_requested" => return Self::Refresh,
            "too_many_websockets" => {
                "an app may have 10 sockets; stop whatever else uses slack.app_token, or give it \
                 an app of its own"
            }
            "link_disabled" => "turn Socket Mode on in the app's settings",
            _ => return Self::lost(reason),
        };
        Self::Failed(PlatformError::NeedsOperator(format!("{reason}: {fix}")))
    }
}

pub struct Connection {
    bot: SlackBot,
    socket: Socket,
    heard_at: Instant,
    /// Each task handles one envelope and returns its acknowledgement.
    in_flight: JoinSet<Value>,
}

impl Connection {
    /// Returns once Slack has said hello.
    pub async fn open(bot: SlackBot) -> Result<Self, Disconnect> {
        let socket = bot.api.connect_socket(MAX_PAYLOAD_BYTES).await.map_err(Disconnect::Failed)?;
        let mut this = Self { bot, socket, heard_at: Instant::now(), in_flight: JoinSet::new() };
        let deadline = this.heard_at + LONGEST_SILENCE;
        loop {
            let frame = read(&mut this.socket, deadline).await?;
            match frame["type"].as_str() {
                Some("hello") => {
                    let sockets = frame["num_connections"].as_u64();
                    tracing::info!(sockets, "connected to Slack in Socket Mode");
                    this.heard_at = Instant::now();
                    return Ok(this);
                }
                Some("disconnect") => return Err(Disconnect::of_disconnect(&frame)),
                _ => {}
            }
        }
    }

    /// Serves this socket, and reports when another is needed. It returns a while after the socket
    /// is `replaced`, or when the server is `stopping`.
    pub async fn serve(
        mut self,
        report: oneshot::Sender<Disconnect>,
        replaced: CancellationToken,
        stopping: CancellationToken,
    ) {
        let mut report = Some(report);
        let mut report_once =
            |disconnect| drop(report.take().map(|report| report.send(disconnect)));
        let retired = stopping.run_until_cancelled(async {
            replaced.cancelled().await;
            sleep(CLOSE_GRACE).await;
        });
        if let Err(disconnect) = self.exchange(&mut report_once, retired).await {
            report_once(disconnect);
        }
        // Let decisions in progress finish, even though they can no longer be acknowledged.
        self.in_flight.detach_all();
    }

    async fn exchange(
        &mut self,
        report: &mut impl FnMut(Disconnect),
        retired: impl Future,
    ) -> Result<(), Disconnect> {
        let mut retired = pin!(retired);
        let mut pings = interval(PING_EVERY);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let busy = self.in_flight.len();
            let deadline = self.heard_at + LONGEST_SILENCE;
            tokio::select! {
                frame = read(&mut self.socket, deadline), if busy < MAX_IN_FLIGHT => {
                    let frame = frame?;
                    self.heard_at = Instant::now();
                    if frame["type"] == "disconnect" {
                        report(Disconnect::of_disconnect(&frame));
                    } else if frame["envelope_id"].is_string() {
                        self.in_flight.spawn(answer(self.bot.clone(), frame));
                    }
                }
                Some(answered) = self.in_flight.join_next() => {
                    // After a panic there is no acknowledgement, so Slack shows an error.
                    if let Ok(ack) = answered {
                        self.send(Message::text(ack.to_string())).await?;
                    }
                }
                _ = pings.tick() => self.send(Message::Ping(Default::default())).await?,
                _ = &mut retired, if busy == 0 => return self.send(Message::Close(None)).await,
            }
        }
    }

    async fn send(&mut self, message: Message) -> Result<(), Disconnect> {
        let sent = timeout(LONGEST_SILENCE, self.socket.send(message)).await;
        sent.map_err(|_| Disconnect::lost("Slack stopped reading"))?.map_err(Disconnect::lost)
    }
}

/// The next frame's JSON, or null for one that has none, such as a pong.
async fn read(socket: &mut Socket, deadline: Instant) -> Result<Value, Disconnect> {
    match timeout_at(deadline, socket.next()).await {
        Err(_) => Err(Disconnect::lost("Slack stopped answering")),
        Ok(None | Some(Ok(Message::Close(_)))) => Err(Disconnect::lost("Slack closed it")),
        Ok(Some(Err(error))) => Err(Disconnect::lost(error)),
        Ok(Some(Ok(Message::Text(text)))) => Ok(serde_json::from_str(&text).unwrap_or_default()),
        Ok(Some(Ok(_))) => Ok(Value::Null),
    }
}

/// Handles an envelope, and then returns its acknowledgement.
async fn answer(bot: SlackBot, mut envelope: Value) -> Value {
    let payload = envelope["payload"].take();
    let reply = match envelope["type"].as_str() {
        Some("interactive") => bot.interact(payload).await,
        Some("slash_commands") => bot.command(&payload).await,
        Some("events_api") => {
            bot.event(&payload);
            None
        }
        // Acknowledge unknown types too, or Slack would send them again.
        _ => None,
    };
    let mut ack = json!({ "envelope_id": envelope["envelope_id"] });
    if let Some(reply) = reply {
        ack["payload"] = reply;
    }
    ack
}
