//! Sends a decision to a framework's own endpoint, which may run the tool before it answers.

use http::header::ACCEPT;
use http_body_util::{BodyExt, Limited};

use super::{Courier, Tried};
use crate::{
    approvals::Failure,
    config::{Agent, Config},
    domain::{
        json::{Json, RawJson},
        request::Request,
    },
    formats::{Decided, Endpoint, Heard, Reply},
    lifecycle::{Attempt, Clearance},
    outbound,
};

/// A reply may hold the whole conversation.
const MAX_REPLY_BYTES: usize = 16 << 20;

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
        let reply = match post.send().await {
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
        let body = Limited::new(reqwest::Body::from(reply), MAX_REPLY_BYTES).collect().await;
        let Ok(body) = body.map(|collected| collected.to_bytes()) else {
            let error = format!("{answered}, with a body that broke off or was over 16 MiB");
            return Ok(Some(Tried(Attempt::Unknown(error), None)));
        };
        let text = String::from_utf8_lossy(&body);
        let json = RawJson::new(&text).and_then(|raw| raw.parse()).unwrap_or(Json::Null);
        // Before the try is recorded, so that a crash in between cannot lose the pause unsaid.
        if let Some(pause) = endpoint.next_pause(&json) {
            self.approvals.open_next_pause(config, agent, request, pause.to_raw()).await?;
        }
        let heard = endpoint.hear(&Reply { status, text: &text, json: &json });
        Ok(Some(Tried(ending(heard, answered), retry_after)))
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
        let nonce = hex::encode(rand::random::<[u8; 16]>());
        let headers = endpoint.headers(&body, settings, self.approvals.clock.now(), &nonce);
        let post = self.post_to(agent, request, body)?.header(ACCEPT, "application/json");
        Ok(headers.into_iter().fold(post, |post, (name, value)| post.header(name, value)))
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
