//! `sayso review`: decides in the terminal, through the admin API.

mod answer;
mod layout;
mod show;

use clap::Args;

use self::{
    answer::{Answer, ask},
    show::{show_arguments, show_call},
};
use super::{Exit, exit, options::Remote, output::say};
use crate::{
    agent::client::{AdminClient, ClientError},
    model::{
        domain::{
            call::CallStatus,
            id::{CallId, RequestId},
            json::RawJson,
            layout::hidden_keys,
            request::RequestStatus,
            text::excerpt,
        },
        wire::{
            Call, CallContext, ContextQuery, Decisions, Details, DetailsQuery, Order, Request,
            RequestFilter,
        },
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
        let client = self.remote.as_operator()?;
        let filter = RequestFilter {
            status: Some(RequestStatus::Pending),
            agent: self.agent,
            tenant: self.tenant,
            ..RequestFilter::default()
        };
        let (waiting, _) = client.list("requests", &filter, Order::Ascending, usize::MAX).await?;
        if waiting.is_empty() {
            say!("Nothing is waiting.")?;
        }
        exit(review(&client, &waiting).await?)
    }
}

/// Goes through the calls that still wait. Returns whether every decision was accepted.
pub async fn review(client: &AdminClient, waiting: &[Request]) -> anyhow::Result<bool> {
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
                    Answer::Reveal => {
                        show_arguments(call, &details(client, &request, call, true).await?)?
                    }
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
        Ok(request) => match request.calls.iter().find(|it| it.id == *call_id) {
            Some(call) if call.status == CallStatus::Pending => {
                say!("Your vote is counted. The call waits for more.")?
            }
            Some(call) if call.question.is_some() => {
                say!("The call is sent back with your question.")?
            }
            Some(call) => say!("The call is {}.", call.status)?,
            None => say!("Your decision is recorded.")?,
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
    let query = ContextQuery { call: call.id.clone() };
    let context: CallContext =
        client.query(&["requests", request.id.as_str(), "context"], &query).await?;
    show_call(request, call, &context)?;
    if call.review.as_ref().is_some_and(|review| review.conceals) {
        show_arguments(call, &details(client, request, call, false).await?)
    } else {
        show_arguments(call, &call.arguments)
    }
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
