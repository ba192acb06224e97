//! `sayso review`: decides in the terminal, through the admin API.

use std::io::{self, IsTerminal, Write};

use clap::Args;

use super::{Exit, exit, options::Remote, output::say};
use crate::{
    client::{AdminClient, ClientError},
    domain::{
        call::{CallStatus, Effect},
        layout::argument_lines,
        request::RequestStatus,
        text::{excerpt, visible},
    },
    wire::{
        Action, Call, Decision, Decisions, Details, DetailsQuery, Order, Request, RequestFilter,
    },
};

#[derive(Args)]
#[command(after_help = "Needs SAYSO_TOKEN, with the read and decide scopes.")]
pub struct Review {
    /// Only this agent's requests
    #[arg(long)]
    agent: Option<String>,
    /// Only this tenant's requests
    #[arg(long)]
    tenant: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

enum Answer {
    Decide { decision: Decision, stop: bool },
    Skip,
    Quit,
}

impl Review {
    pub async fn run(self) -> Exit {
        let filter =
            RequestFilter { agent: self.agent, tenant: self.tenant, ..RequestFilter::default() };
        exit(review(&self.remote.as_operator()?, filter).await?)
    }
}

/// Goes through what waits, oldest first. Returns whether every decision was accepted.
pub async fn review(client: &AdminClient, filter: RequestFilter) -> anyhow::Result<bool> {
    let filter = RequestFilter { status: Some(RequestStatus::Pending), ..filter };
    let (waiting, _) =
        client.list::<Request>("requests", &filter, Order::Ascending, usize::MAX).await?;
    if waiting.is_empty() {
        say!("Nothing is waiting.")?;
    }
    let mut all_accepted = true;
    for listed in waiting {
        for position in 0..listed.calls.len() {
            // Read afresh: others decide too, and a stop settles the calls after this one.
            let request: Request = client.get(&["requests", &listed.id]).await?;
            let call = &request.calls[position];
            if call.status != CallStatus::Pending {
                continue;
            }
            show(client, &request, call).await?;
            match tokio::task::block_in_place(|| ask(call))? {
                Answer::Quit => return Ok(all_accepted),
                Answer::Skip => {}
                Answer::Decide { decision, stop } => {
                    let decisions = Decisions {
                        decisions: [(call.id.clone(), decision)].into(),
                        rest: None,
                        stop,
                    };
                    all_accepted &= send(client, &request.id, position, &decisions).await?;
                }
            }
        }
    }
    Ok(all_accepted)
}

async fn send(
    client: &AdminClient,
    id: &str,
    position: usize,
    decisions: &Decisions,
) -> anyhow::Result<bool> {
    match client.post::<Request>(&["requests", id, "decisions"], decisions).await {
        Ok(request) => match request.calls[position].status {
            CallStatus::Pending => say!("Your vote is counted. The call waits for more.")?,
            status => say!("The call is {status}.")?,
        },
        Err(ClientError::Refused(problem)) => {
            say!("Refused: {}", excerpt(&problem.detail, 1000))?;
            return Ok(false);
        }
        Err(error) => return Err(error.into()),
    }
    Ok(true)
}

async fn show(client: &AdminClient, request: &Request, call: &Call) -> anyhow::Result<()> {
    let fact = |name: &str, value: Option<&str>| match value.filter(|value| !value.is_empty()) {
        Some(value) => say!("  {name:<10}{}", excerpt(value, 2000)),
        None => Ok(()),
    };
    let danger = if call.effect == Some(Effect::Destructive) { "  (destructive)" } else { "" };
    say!("\nApproval needed: {}{danger}", visible(&call.tool))?;
    fact("Agent", Some(&request.agent))?;
    fact("For", request.requested_by.as_deref())?;
    fact("Tenant", request.tenant.as_deref())?;
    fact("Summary", request.summary.as_deref())?;
    fact("Reason", call.reason.as_deref())?;
    let mut arguments = call.arguments.clone();
    if let Some(review) = &call.review {
        fact("Policy", Some(&review.notes.join(" ")))?;
        fact("Rules", Some(&call.rules.join(", ")))?;
        fact("Needs", Some(&review.needs))?;
        if review.conceals {
            let query = DetailsQuery { call: call.id.clone() };
            match client.post::<Details>(&["requests", &request.id, "details"], &query).await {
                Ok(details) => arguments = details.arguments,
                Err(ClientError::Refused(_)) => {
                    fact("Warning", Some("A mask covers part of an argument."))?
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
    fact("Expires", Some(&request.expires_at.to_minute()))?;
    say!()?;
    argument_lines(&arguments.parse()?).lines().try_for_each(|line| say!("    {line}"))?;
    Ok(say!()?)
}

fn ask(call: &Call) -> io::Result<Answer> {
    let decide = |action, comment, stop| Answer::Decide {
        decision: Decision { action, revision: Some(call.revision), comment },
        stop,
    };
    loop {
        let Some(key) =
            prompt("[a]pprove, [r]eject, [x] reject and stop the run, [s]kip, [q]uit: ")?
        else {
            return Ok(Answer::Quit);
        };
        return Ok(match key.to_lowercase().as_str() {
            "a" | "approve" => decide(Action::Approve, None, false),
            "r" | "reject" => {
                decide(Action::Reject, prompt("Comment for the agent (optional): ")?, false)
            }
            "x" | "stop" => {
                decide(Action::Reject, prompt("Comment for the agent (optional): ")?, true)
            }
            "s" | "skip" => Answer::Skip,
            "q" | "quit" => Answer::Quit,
            _ => {
                say!("\"{}\" is not one of the choices.", excerpt(&key, 40))?;
                continue;
            }
        });
    }
}

/// `None` at the end of input.
fn prompt(question: &str) -> io::Result<Option<String>> {
    write!(io::stdout(), "{question}")?;
    io::stdout().flush()?;
    let line = io::stdin().lines().next().transpose()?;
    let answer = line.map(|line| line.trim_start_matches('\u{FEFF}').trim().to_owned());
    if answer.is_none() || !io::stdin().is_terminal() {
        say!("{}", visible(answer.as_deref().unwrap_or_default()))?;
    }
    Ok(answer)
}
