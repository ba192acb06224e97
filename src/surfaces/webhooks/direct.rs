//! Sends a decision to a framework's own endpoint, which may run the tool before it answers.

use http::header::ACCEPT;
use serde_json::value::RawValue;

use super::{
    AttemptResult, WebhookSender,
    permits::{ReplyPermit, ReplyPermits},
};
use crate::{
    app::AppError,
    model::{
        domain::{json::RawJson, mask::Masker, refusal::Refusal, request::Request},
        frameworks::{Decided, Endpoint, Reply, ReplyStatus},
        lifecycle::{Attempt, DirectTry},
    },
    services::{
        config::{Agent, Config},
        outbound::{self, ReadError},
    },
    surfaces::http::wait_for_work_permit,
};

/// A reply may hold the whole conversation.
const MAX_REPLY_BYTES: usize = 16 << 20;
/// Reading beyond this size needs one of the permits that all agents share.
const SMALL_REPLY_BYTES: usize = 128 << 10;
static LARGE_REPLIES: ReplyPermits = ReplyPermits::new();

impl WebhookSender {
    /// Returns `None` if no try was allowed. The reason has then been recorded.
    pub(super) async fn resume(
        &self,
        config: &Config,
        agent: &Agent,
        endpoint: &dyn Endpoint,
        request: &Request,
    ) -> Result<Option<AttemptResult>, AppError> {
        let (post, sent) = match self.prepare_resume(agent, endpoint, request) {
            Ok(prepared) => prepared,
            Err(error) => return Ok(Some(AttemptResult::unsendable(request, error))),
        };
        let may_repeat = endpoint.refuses_repeats();
        let timeout = agent.resume.as_ref().map(|resume| resume.timeout).unwrap_or_default();
        let direct_try =
            self.app.begin_direct_try(&request.delivery_id(), may_repeat, timeout).await?;
        if direct_try == DirectTry::No {
            return Ok(None);
        }
        let classify = |reply_status, error| classify(reply_status, error, direct_try, may_repeat);
        let mut reply = match post.send().await {
            Ok(reply) => reply,
            Err(error) => {
                let attempt = if error.is_connect() && direct_try == DirectTry::First {
                    Attempt::Failed(outbound::describe(error))
                } else {
                    classify(ReplyStatus::Unsure, outbound::describe(error))
                };
                return Ok(Some(AttemptResult(attempt, None)));
            }
        };
        let status = reply.status();
        let retry_after = outbound::retry_after(reply.headers(), self.app.clock.now());
        let answered = format!("the agent answered HTTP {status}");
        let mut body = Vec::new();
        let _permit = match read(&agent.name, &mut reply, &mut body).await {
            Ok(permit) => permit,
            Err(fault) => {
                return Ok(Some(AttemptResult(
                    Attempt::Unknown(format!("{answered}, and {fault}")),
                    None,
                )));
            }
        };
        let reply = Reply { status, body: &body, sent: &sent };
        let reply_status = endpoint.reply_status(&reply);
        let attempt = match endpoint.next_pause(&reply) {
            Err(fault) if reply_status == ReplyStatus::Applied => Attempt::Unknown(format!(
                "{answered}, with JSON that may hold a next pause and cannot be read: {}",
                masked(&fault)
            )),
            // Open the next pause before recording the try, so that a crash in between cannot lose
            // it.
            Ok(Some(pause)) => match self.open_next_pause(config, agent, request, &pause).await {
                Ok(()) => classify(reply_status, answered),
                Err(failure @ AppError::Store(_)) => return Err(failure),
                Err(refusal) => {
                    let cause = format!("the next pause was refused: {}", masked(&refusal));
                    match classify(reply_status, format!("{answered}, and {cause}")) {
                        Attempt::Accepted => Attempt::NextPauseRefused(cause),
                        attempt @ (Attempt::NextPauseRefused(_)
                        | Attempt::Failed(_)
                        | Attempt::Refused(_)
                        | Attempt::UnknownRetryable(_)
                        | Attempt::Unknown(_)) => attempt,
                    }
                }
            },
            Ok(None) | Err(_) => classify(reply_status, answered),
        };
        Ok(Some(AttemptResult(attempt, retry_after)))
    }

    /// The next pause has the same limits as one that the agent submits.
    async fn open_next_pause(
        &self,
        config: &Config,
        agent: &Agent,
        resumed: &Request,
        pause: &RawValue,
    ) -> Result<(), AppError> {
        let size = pause.get().len();
        let limit = config.limits.body_bytes.get() as usize;
        if size > limit {
            let fault = format!("it has {size} bytes, and limits.body_bytes is {limit}");
            return Err(Refusal::Invalid(fault).into());
        }
        let _turn = wait_for_work_permit(size).await;
        self.app.open_next_pause(config, agent, resumed, RawJson::of(&pause)).await
    }

    fn prepare_resume(
        &self,
        agent: &Agent,
        endpoint: &dyn Endpoint,
        request: &Request,
    ) -> Result<(reqwest::RequestBuilder, String), String> {
        #[expect(clippy::disallowed_methods, reason = "this is the agent's callback")]
        let (format, decided) = Decided::of(request).ok_or("the request holds no pause")?;
        let profile = agent.profile.as_ref().filter(|it| it.format.name() == format.name());
        let settings = profile.and_then(|profile| profile.direct.as_ref());
        let settings = settings.ok_or("the agent's format has changed")?;
        endpoint.takes(&decided.pause)?;
        let body = endpoint.body(format.resume(&decided), &decided, settings).to_string();
        let nonce = crate::services::random::hex::<16>();
        let headers = endpoint.headers(&body, settings, self.app.clock.now(), &nonce);
        let post = self.post_to(agent, request, body.clone())?.header(ACCEPT, endpoint.accepts());
        Ok((headers.into_iter().fold(post, |post, (name, value)| post.header(name, value)), body))
    }
}

/// An error may quote the reply, and it is logged and audited, so it is masked.
fn masked(error: &impl ToString) -> String {
    Masker::default().text(&error.to_string()).as_str().to_owned()
}

/// Reads the reply. For a large one, it returns the permit that was taken.
async fn read(
    agent: &str,
    reply: &mut reqwest::Response,
    body: &mut Vec<u8>,
) -> Result<Option<ReplyPermit<'static>>, ReadError> {
    match outbound::read(reply, body, SMALL_REPLY_BYTES).await {
        Err(ReadError::TooLong(_)) => {
            let permit = LARGE_REPLIES.take(agent).await;
            // Reserve once, since growing by doubling could use twice the memory.
            body.reserve_exact(MAX_REPLY_BYTES);
            outbound::read(reply, body, MAX_REPLY_BYTES).await.map(|()| Some(permit))
        }
        small => small.map(|()| None),
    }
}

/// Decides what a reply means for the delivery, given the earlier tries.
fn classify(
    reply_status: ReplyStatus,
    error: String,
    direct_try: DirectTry,
    may_repeat: bool,
) -> Attempt {
    let is_first = direct_try == DirectTry::First;
    match reply_status {
        ReplyStatus::Applied => Attempt::Accepted,
        ReplyStatus::AnsweredBefore if is_first => {
            Attempt::Unknown(format!("{error}: the pause had been answered elsewhere"))
        }
        ReplyStatus::AnsweredBefore => Attempt::Accepted,
        ReplyStatus::Unknowable(cause) => Attempt::Unknown(format!("{error}: {cause}")),
        ReplyStatus::Busy if is_first && may_repeat => Attempt::Failed(error),
        ReplyStatus::Busy | ReplyStatus::Refused if is_first => Attempt::Refused(error),
        ReplyStatus::Busy | ReplyStatus::Unsure if may_repeat => Attempt::UnknownRetryable(error),
        ReplyStatus::Busy | ReplyStatus::Unsure | ReplyStatus::Refused => Attempt::Unknown(error),
    }
}
