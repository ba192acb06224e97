//! `sayso review`: decides in the terminal, through the admin API.

mod answer;

use clap::Args;

use self::answer::{Answer, ask};
use super::{Exit, exit, options::Remote, output::say};
use crate::{
    agent::client::{AdminClient, ClientError},
    model::{
        domain::{
            call::{CallStatus, Effect},
            id::{CallId, RequestId},
            json::RawJson,
            layout::hidden_keys,
            presentation::{Mark, Presentation, changes},
            request::RequestStatus,
            text::{excerpt, visible},
        },
        wire::{Call, Decisions, Details, DetailsQuery, Order, Request, RequestFilter},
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
        for id in listed.calls.iter().map(|call| &call.id) {
            // Read the request again, because others may have decided, and a stop settles the later
            // calls.
            let request: Request = client.get(&["requests", listed.id.as_str()]).await?;
            let call = request.calls.iter().find(|call| call.id == *id);
            let Some(call) = call.filter(|call| call.status == CallStatus::Pending) else {
                continue;
            };
            show(client, &request, call).await?;
            let has_hidden = !hidden_keys(&call.arguments.parse()?).is_empty();
            // A refused edit can be tried again, and only the last try counts.
            let mut is_accepted = true;
            loop {
                match tokio::task::block_in_place(|| ask(call, has_hidden))? {
                    Answer::Quit => return Ok(all_accepted && is_accepted),
                    Answer::Skip => break,
                    Answer::Reveal => show_arguments(&present(
                        call,
                        &details(client, &request, call, true).await?,
                    )?)?,
                    Answer::Decide { decision, stop } => {
                        let is_edit = decision.arguments.is_some();
                        let decisions = [(call.id.clone(), decision)].into();
                        let decisions = Decisions { decisions, rest: None, stop };
                        is_accepted = send(client, &request.id, id, &decisions).await?;
                        if is_accepted || !is_edit {
                            break;
                        }
                    }
                }
            }
            all_accepted &= is_accepted;
        }
    }
    Ok(all_accepted)
}

async fn send(
    client: &AdminClient,
    id: &RequestId,
    call_id: &CallId,
    decisions: &Decisions,
) -> anyhow::Result<bool> {
    match client.post::<Request>(&["requests", id.as_str(), "decisions"], decisions).await {
        Ok(request) => {
            match request.calls.iter().find(|it| it.id == *call_id).map(|it| it.status) {
                Some(CallStatus::Pending) => {
                    say!("Your vote is counted. The call waits for more.")?
                }
                Some(status) => say!("The call is {status}.")?,
                None => say!("Your decision is recorded.")?,
            }
        }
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
        fact("Approved", Some(&review.votes.join(", ")))?;
        fact("Earlier", review.earlier_rejection.as_deref())?;
        if review.conceals {
            arguments = details(client, request, call, false).await?;
        }
    }
    fact("Expires", Some(&request.expires_at.to_minute()))?;
    if let Some(original) = &call.original_arguments {
        for change in changes(&present(call, original)?, &present(call, &call.arguments)?) {
            let runs = change.runs.iter().map(|run| match run.mark {
                Mark::Same => run.text.clone(),
                Mark::Removed => format!("[-{}-]", run.text),
                Mark::Added => format!("{{+{}+}}", run.text),
            });
            fact("Edited", Some(&format!("{}: {}", change.name, String::from_iter(runs))))?;
        }
    }
    show_arguments(&present(call, &arguments)?)
}

/// Falls back to the masked arguments if the person may not see more.
async fn details(
    client: &AdminClient,
    request: &Request,
    call: &Call,
    reveal: bool,
) -> anyhow::Result<RawJson> {
    let query = DetailsQuery { call: call.id.clone(), reveal };
    match client.post::<Details>(&["requests", request.id.as_str(), "details"], &query).await {
        Ok(details) => Ok(details.arguments),
        Err(ClientError::Refused(problem)) => {
            say!("A mask still covers part of the arguments: {}", excerpt(&problem.detail, 1000))?;
            Ok(call.arguments.clone())
        }
        Err(error) => Err(error.into()),
    }
}

fn present(call: &Call, arguments: &RawJson) -> anyhow::Result<Presentation> {
    let formats = call.review.as_ref().map(|review| review.formats.clone()).unwrap_or_default();
    Ok(Presentation::of(&arguments.parse()?, &formats))
}

fn show_arguments(arguments: &Presentation) -> anyhow::Result<()> {
    say!()?;
    arguments.monospace().joined().lines().try_for_each(|line| say!("    {line}"))?;
    Ok(say!()?)
}
