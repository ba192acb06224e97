//! `sayso ask`.

use anyhow::Context;
use clap::Args;

use super::{Exit, exit, interrupted, options::Remote, output};
use crate::{
    domain::{
        call::{CallStatus, Effect, Risk},
        json::RawJson,
        request::RequestStatus,
        text::excerpt,
    },
    wire::{Submission, SubmittedCall},
};

#[derive(Args)]
#[command(after_help = "Needs SAYSO_AGENT and SAYSO_SECRET.")]
pub struct Ask {
    tool: String,
    /// The arguments, as a JSON object
    #[arg(long, value_name = "JSON", default_value = "{}")]
    args: String,
    /// Why the call is needed; shown to the approver
    #[arg(long)]
    reason: Option<String>,
    /// read, write or destructive
    #[arg(long)]
    effect: Option<Effect>,
    /// low, medium, high or critical
    #[arg(long)]
    risk: Option<Risk>,
    /// Give up sooner than policy would, such as 10m
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<humantime::Duration>,
    /// The email address of the person this is done for
    #[arg(long, env = "SAYSO_REQUESTED_BY")]
    requested_by: Option<String>,
    /// Calls of one thread share a chat thread
    #[arg(long, env = "SAYSO_THREAD")]
    thread: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl Ask {
    pub async fn run(self) -> Exit {
        let arguments = Some(RawJson::new(&self.args).context("--args")?);
        let client = self.remote.as_agent()?;
        let call = SubmittedCall {
            tool: self.tool,
            arguments,
            reason: self.reason,
            effect: self.effect,
            risk: self.risk,
            ..SubmittedCall::default()
        };
        let submission = Submission {
            calls: vec![call],
            thread: self.thread,
            requested_by: self.requested_by,
            expires_in: self.expires_in.map(|span| span.as_secs()),
            callback: Some(false),
            ..Submission::default()
        };
        let interrupted = interrupted()?;
        let request = client.submit(&submission).await?;
        let id = request.id.clone();
        if request.status == RequestStatus::Pending {
            eprintln!(
                "Waiting for a decision on {}, until {}.",
                excerpt(&id, 80),
                request.expires_at.to_minute()
            );
        }
        let (request, was_interrupted) = tokio::select! {
            decided = client.wait(request) => (decided?, false),
            // Nobody should be asked about a call that will never run.
            () = interrupted => (client.cancel(&id).await?, true),
        };
        output::json(&request)?;
        exit(
            !was_interrupted
                && request.calls.first().is_some_and(|call| call.status == CallStatus::Approved),
        )
    }
}
