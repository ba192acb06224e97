//! Sends a decision to a framework's own endpoint, which may run the tool before it answers.

use http::header::ACCEPT;
use serde_json::value::RawValue;

use super::{
    Courier, Tried,
    permits::{Seat, Seats},
};
use crate::{
    app::Failure,
    model::{
        domain::{json::RawJson, mask::Masker, refusal::Refusal, request::Request},
        frameworks::{Decided, Endpoint, Heard, Reply},
        lifecycle::{Attempt, Clearance},
    },
    services::{
        config::{Agent, Config},
        outbound::{self, Unread},
    },
    surfaces::http::take_turn,
};

/// A reply may hold the whole conversation.
const MAX_REPLY_BYTES: usize = 16 << 20;
/// Past this size, a reply is read on only in one of the seats that all agents share.
const SMALL_REPLY_BYTES: usize = 128 << 10;
static LARGE_REPLIES: Seats = Seats::new();

impl Courier {
    /// `None` when no try was allowed, which is then on record.
    pub(super) async fn resume(
        &self,
        config: &Config,
        agent: &Agent,
        endpoint: &dyn Endpoint,
        request: &Request,
    ) -> Result<Option<Tried>, Failure> {
        let post = match self.prepare_resume(agent, endpoint, request) {
            Ok(post) => post,
            Err(error) => return Ok(Some(Tried::unsendable(request, error))),
        };
        let may_repeat = endpoint.refuses_repeats();
        let clearance = self.approvals.begin_direct_try(&request.delivery_id(), may_repeat).await?;
        if clearance == Clearance::No {
            return Ok(None);
        }
        let ending = |heard, error| ending(heard, error, clearance, may_repeat);
        let mut reply = match post.send().await {
            Ok(reply) => reply,
            Err(error) => {
                let attempt = match (error.is_connect(), clearance) {
                    (true, Clearance::First) => Attempt::Failed(outbound::describe(error)),
                    _ => ending(Heard::Unsure, outbound::describe(error)),
                };
                return Ok(Some(Tried(attempt, None)));
            }
        };
        let status = reply.status();
        let retry_after = outbound::retry_after(reply.headers(), self.approvals.clock.now());
        let answered = format!("the agent answered HTTP {status}");
        let mut body = Vec::new();
        let _seat = match read(&agent.name, &mut reply, &mut body).await {
            Ok(seat) => seat,
            Err(fault) => {
                return Ok(Some(Tried(Attempt::Unknown(format!("{answered}, and {fault}")), None)));
            }
        };
        let reply = Reply { status, body: &body };
        let heard = endpoint.hear(&reply);
        let attempt = match endpoint.next_pause(&reply) {
            Err(fault) if heard == Heard::Applied => Attempt::Unknown(format!(
                "{answered}, with JSON that may hold a next pause and cannot be read: {}",
                masked(&fault)
            )),
            // Before the try is recorded, so that a crash in between cannot lose the pause unsaid.
            Ok(Some(pause)) => match self.open_next_pause(config, agent, request, pause).await {
                Ok(()) => ending(heard, answered),
                Err(failure @ Failure::Store(_)) => return Err(failure),
                Err(refusal) => {
                    let cause = format!("the next pause was refused: {}", masked(&refusal));
                    match ending(heard, format!("{answered}, and {cause}")) {
                        Attempt::Accepted => Attempt::Stranded(cause),
                        attempt => attempt,
                    }
                }
            },
            Ok(None) | Err(_) => ending(heard, answered),
        };
        Ok(Some(Tried(attempt, retry_after)))
    }

    /// Under the same bounds as a pause that the agent submits.
    async fn open_next_pause(
        &self,
        config: &Config,
        agent: &Agent,
        resumed: &Request,
        pause: &RawValue,
    ) -> Result<(), Failure> {
        let (size, limit) = (pause.get().len(), config.limits.body_bytes.get() as usize);
        if size > limit {
            let fault = format!("it has {size} bytes, and limits.body_bytes is {limit}");
            return Err(Refusal::Invalid(fault).into());
        }
        let _turn = take_turn(size).await;
        self.approvals.open_next_pause(config, agent, resumed, RawJson::of(&pause)).await
    }

    fn prepare_resume(
        &self,
        agent: &Agent,
        endpoint: &dyn Endpoint,
        request: &Request,
    ) -> Result<reqwest::RequestBuilder, String> {
        let (format, decided) = Decided::of(request).ok_or("the request holds no pause")?;
        let profile = agent.profile.as_ref().filter(|it| it.format.name() == format.name());
        let settings = profile.and_then(|profile| profile.direct.as_ref());
        let settings = settings.ok_or("the agent's format has changed")?;
        endpoint.takes(&decided.pause)?;
        let body = endpoint.body(format.resume(&decided), &decided, settings).to_string();
        let nonce = crate::services::random::hex::<16>();
        let headers = endpoint.headers(&body, settings, self.approvals.clock.now(), &nonce);
        let post = self.post_to(agent, request, body)?.header(ACCEPT, "application/json");
        Ok(headers.into_iter().fold(post, |post, (name, value)| post.header(name, value)))
    }
}

/// An error about a reply may quote it, and goes to the log and the audit log.
fn masked(error: &impl ToString) -> String {
    Masker::default().text(&error.to_string()).as_str().to_owned()
}

/// Returns the seat that a large body takes.
async fn read(
    agent: &str,
    reply: &mut reqwest::Response,
    body: &mut Vec<u8>,
) -> Result<Option<Seat<'static>>, Unread> {
    match outbound::read(reply, body, SMALL_REPLY_BYTES).await {
        Err(Unread::TooLong(_)) => {
            let seat = LARGE_REPLIES.take(agent).await;
            // Growing by doubling would leave as much again behind.
            body.reserve_exact(MAX_REPLY_BYTES);
            outbound::read(reply, body, MAX_REPLY_BYTES).await.map(|()| Some(seat))
        }
        small => small.map(|()| None),
    }
}

/// What one reply means, given what went before it.
fn ending(heard: Heard, error: String, clearance: Clearance, may_repeat: bool) -> Attempt {
    let is_first = clearance == Clearance::First;
    match heard {
        Heard::Applied => Attempt::Accepted,
        Heard::AnsweredBefore if is_first => {
            Attempt::Unknown(format!("{error}: the pause had been answered elsewhere"))
        }
        Heard::AnsweredBefore => Attempt::Accepted,
        Heard::Unknowable(cause) => Attempt::Unknown(format!("{error}: {cause}")),
        Heard::Busy if is_first && may_repeat => Attempt::Failed(error),
        Heard::Busy | Heard::Refused if is_first => Attempt::Refused(error),
        Heard::Busy | Heard::Unsure if may_repeat => Attempt::Doubtful(error),
        Heard::Busy | Heard::Unsure | Heard::Refused => Attempt::Unknown(error),
    }
}
