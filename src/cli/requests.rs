//! `sayso requests`.

use std::collections::BTreeMap;

use clap::{Args, Subcommand};

use super::{
    Exit, exit,
    options::{ListOptions, Remote},
    output::{self, say},
};
use crate::model::{
    domain::{presentation::counted, request::RequestStatus},
    wire::{Cancelled, Order, Request, RequestFilter},
};

#[derive(Args)]
#[command(after_help = "Needs SAYSO_TOKEN.")]
pub struct Requests {
    #[command(subcommand)]
    one: Option<One>,
    #[command(flatten)]
    filter: RequestFilter,
    #[command(flatten)]
    options: ListOptions,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum One {
    /// Print a request as JSON, masked
    Show { id: String },
    /// Cancel a request, or all open ones that match the filters, and call their agents back
    Cancel {
        #[arg(conflicts_with = "RequestFilter", required_unless_present = "RequestFilter")]
        id: Option<String>,
        #[command(flatten)]
        filter: Box<RequestFilter>,
    },
}

impl Requests {
    pub async fn run(self) -> Exit {
        let client = self.remote.as_operator()?;
        let request: Request = match &self.one {
            Some(One::Show { id }) => client.get(&["requests", id]).await?,
            Some(One::Cancel { id: Some(id), .. }) => {
                client.post(&["requests", id, "cancel"], &()).await?
            }
            Some(One::Cancel { id: None, filter }) => {
                let is_unfiltered = self.filter == RequestFilter::default();
                anyhow::ensure!(is_unfiltered, "give every filter after `cancel`");
                let Cancelled { cancelled } = client.post(&["requests", "cancel"], filter).await?;
                say!("Cancelled {}.", counted(cancelled.len(), "request"))?;
                return exit(true);
            }
            None => {
                let listed = client
                    .list("requests", &self.filter, Order::Descending, self.options.limit())
                    .await?;
                warn_of_missing_cards(&listed.0);
                return output::list(
                    &self.options,
                    listed,
                    ["REQUEST", "CREATED", "AGENT", "CALLS", "DELIVERY"],
                    row,
                );
            }
        };
        output::json(&request)?;
        exit(true)
    }
}

fn warn_of_missing_cards(requests: &[Request]) {
    let mut troubles = BTreeMap::<_, Vec<_>>::new();
    for request in requests.iter().filter(|request| request.status == RequestStatus::Pending) {
        if let Some(trouble) = request.notice.trouble() {
            troubles.entry(trouble).or_default().push(&request.id);
        }
    }
    for (trouble, ids) in troubles {
        let which = match ids[..] {
            [id] => id.to_string(),
            _ => counted(ids.len(), "waiting request"),
        };
        eprintln!("warning: for {which}, {trouble}");
    }
}

fn row(request: &Request) -> [String; 5] {
    let calls = Vec::from_iter(request.calls.iter().map(|call| {
        let outcome = call.outcome.map(|status| format!(" (outcome {status})"));
        format!("{}: {}{}", call.status, call.tool, outcome.unwrap_or_default())
    }));
    [
        request.id.to_string(),
        request.created_at.to_minute(),
        request.agent.clone(),
        calls.join(", "),
        request.delivery.status.to_string(),
    ]
}
