//! One call at a time, for a command that waits for the decision itself.

use std::time::Duration;

use super::{AgentClient, ClientError};
use crate::model::{
    domain::{
        call::{CallStatus, OutcomeStatus, Via},
        id::{CallId, RequestId},
        json::RawJson,
        text::excerpt,
    },
    wire::{Request, Submission, SubmittedCall, claim::OutcomeReport},
};

/// The timeout is short because the caller is about to exit, and the request expires anyway.
const WITHDRAWAL_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Caller {
    pub client: AgentClient,
    pub thread: Option<String>,
    pub run: Option<String>,
    pub requested_by: Option<String>,
}

/// The right to run a call once.
pub struct Approval {
    request: RequestId,
    call: CallId,
    pub is_by_policy: bool,
    /// The arguments to run with, if a reviewer changed them.
    pub edit: Option<RawJson>,
    pub message: String,
}

pub struct Denial {
    /// The sentence to give to the model.
    pub message: String,
    /// A reviewer ended the run.
    pub stop: bool,
    /// A reviewer sent the call back with a question.
    pub awaits_answer: bool,
}

impl Denial {
    pub fn because(cause: impl std::fmt::Display) -> Self {
        let message = format!("The tool was not run: {cause:#}");
        Self { message, stop: false, awaits_answer: false }
    }
}

impl From<ClientError> for Denial {
    fn from(error: ClientError) -> Self {
        Self::because(error)
    }
}

impl Approval {
    /// Reads the approval of a request that was decided on submission. Nothing can have changed
    /// since, and nobody else knows its id, so it needs no claim.
    pub fn of(request: Request) -> Result<Self, Denial> {
        let call = request.calls.into_iter().next();
        let call = call.ok_or_else(|| Denial::because("sayso's answer holds no call"))?;
        let message = call.message.unwrap_or_else(|| format!("The call is {}.", call.status));
        if call.status != CallStatus::Approved {
            let awaits_answer = call.question.is_some() && !request.stop;
            return Err(Denial { message, stop: request.stop, awaits_answer });
        }
        Ok(Self {
            request: request.id,
            call: call.id,
            is_by_policy: matches!(call.via, Some(Via::Policy | Via::Observe)),
            edit: call.edited.then_some(call.arguments),
            message,
        })
    }
}

impl Caller {
    /// Without a thread, the calls of this process share one, named after its command.
    pub fn or_own_thread(mut self, command: &str) -> Self {
        self.thread.get_or_insert_with(|| format!("{command}-{}", uuid::Uuid::now_v7()));
        self
    }

    pub async fn submit(
        &self,
        call: SubmittedCall,
        summary: Option<String>,
        expires_in: Option<Duration>,
    ) -> Result<Request, ClientError> {
        let submission = Submission {
            calls: vec![call],
            summary,
            thread: self.thread.clone(),
            run: self.run.clone(),
            requested_by: self.requested_by.clone(),
            expires_in: expires_in.map(|span| span.as_secs()),
            callback: Some(false),
            ..Submission::default()
        };
        self.client.submit(&submission).await
    }

    /// Claims the approval of a request that had to wait. The approval may have lapsed or been
    /// withdrawn since, and policy may have changed.
    pub async fn claim(&self, decided: Request) -> Result<Approval, Denial> {
        let approval = Approval::of(decided)?;
        self.client.claim(&approval.request, &approval.call).await?;
        Ok(approval)
    }

    /// Cancels the request, so that nobody is asked about a call that will never run.
    pub async fn withdraw(&self, id: &RequestId) {
        let cause = match tokio::time::timeout(WITHDRAWAL_TIMEOUT, self.client.cancel(id)).await {
            Ok(Ok(_)) => return,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "no answer before the timeout".to_owned(),
        };
        warn(format_args!("{} was not withdrawn: {cause}", excerpt(id.as_str(), 80)));
    }

    pub async fn report(&self, approval: &Approval, status: OutcomeStatus, detail: Option<String>) {
        let outcome = OutcomeReport { call: approval.call.clone(), status, detail };
        if let Err(error) = self.client.report(&approval.request, &outcome).await {
            warn(format_args!(
                "no outcome for {}: {error}",
                excerpt(approval.request.as_str(), 80)
            ));
        }
    }
}

/// Unlike `eprintln!`, this does not panic if the parent has closed stderr.
pub fn warn(text: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "sayso: {text}");
}
