//! `sayso ask`.

use std::{convert::Infallible, time::Duration};

use anyhow::Context;
use clap::Args;

use super::{Exit, exit, interrupted, options::AgentOptions, output};
use crate::{
    agent::client::AgentClient,
    model::wire::Approval,
    model::{
        domain::{
            call::{Effect, Risk},
            json::RawJson,
            notice::NoticeStatus,
            request::RequestStatus,
            text::excerpt,
        },
        wire::{Request, SubmittedCall},
    },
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
    #[arg(long, value_name = "DURATION", value_parser = super::options::duration)]
    expires_in: Option<humantime::Duration>,
    /// Let a reviewer edit the arguments. Pass this only if you then run the call with those in
    /// the output, at `.calls[0].arguments`
    #[arg(long)]
    allow_edit: bool,
    #[command(flatten)]
    agent: AgentOptions,
}

impl Ask {
    pub async fn run(self) -> Exit {
        let arguments = Some(RawJson::new(&self.args).context("--args")?);
        let caller = self.agent.caller()?.or_own_thread("ask");
        let call = SubmittedCall {
            tool: self.tool,
            arguments,
            reason: self.reason,
            effect: self.effect,
            risk: self.risk,
            // `sayso ask … && command` reads only the exit code, and would run the unedited call.
            editable: Some(self.allow_edit),
            ..SubmittedCall::default()
        };
        let interrupted = interrupted()?;
        let mut request = caller.submit(call, None, self.expires_in.map(Into::into)).await?;
        let mut was_interrupted = false;
        if request.status == RequestStatus::Pending {
            eprintln!(
                "Waiting for a decision on {}, until {}.",
                excerpt(request.id.as_str(), 80),
                request.expires_at.to_minute()
            );
            (request, was_interrupted) = tokio::select! {
                decided = caller.client.wait(&request) => (decided?, false),
                never = warn_of_missing_card(&caller.client, &request) => match never {},
                // Nobody should be asked about a call that will never run.
                () = interrupted => (caller.client.cancel(&request.id).await?, true),
            };
        }
        output::json(&request)?;
        print_question(&request);
        exit(!was_interrupted && Approval::of(request).is_ok())
    }
}

/// A long-poll returns only with the decision, so this reads the request until its card is posted.
async fn warn_of_missing_card(client: &AgentClient, request: &Request) -> Infallible {
    let (mut status, mut said) = (request.notice.status, None);
    let mut wait = Duration::from_millis(500);
    while matches!(status, NoticeStatus::Pending | NoticeStatus::Failed) {
        tokio::time::sleep(wait).await;
        wait = (wait * 2).min(Duration::from_secs(15));
        let Ok(Request { notice, .. }) = client.get(&request.id, 0).await else { continue };
        let trouble = notice.trouble();
        if let Some(words) = trouble.as_ref().filter(|_| trouble != said) {
            eprintln!("warning: {words}");
        }
        (status, said) = (notice.status, trouble);
    }
    std::future::pending().await
}

/// The next call carries the question only in the same thread, which this command may have made up.
fn print_question(request: &Request) {
    let question = request.calls.first().and_then(|call| call.question.as_deref());
    if let (Some(question), Some(thread), false) = (question, &request.thread, request.stop) {
        eprintln!("A reviewer asks: {}", excerpt(question, usize::MAX));
        eprintln!("To answer, ask again with --reason, and with --thread {}", excerpt(thread, 256));
    }
}
