//! One call at a time, for a command that waits for the decision itself.

use std::time::Duration;

use super::{AgentClient, ClientError};
use crate::model::{
    domain::{call::OutcomeStatus, id::RequestId, text::excerpt},
    wire::{Approval, Denial, Request, Submission, SubmittedCall, claim::OutcomeReport},
};

/// The timeout is short because the caller is about to exit, and the request expires anyway.
const WITHDRAWAL_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Caller {
    pub client: AgentClient,
    pub thread: Option<String>,
    pub run: Option<String>,
    pub requested_by: Option<String>,
}

impl From<ClientError> for Denial {
    fn from(error: ClientError) -> Self {
        Self::because(error)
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
