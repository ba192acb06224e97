//! `sayso requests`.

use clap::{Args, Subcommand};

use super::{
    Exit, exit,
    options::{ListOptions, Remote},
    output,
};
use crate::model::wire::{Order, Request, RequestFilter};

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
    /// Cancel a request, and call its agent back
    Cancel { id: String },
}

impl Requests {
    pub async fn run(self) -> Exit {
        let client = self.remote.as_operator()?;
        let request: Request = match &self.one {
            Some(One::Show { id }) => client.get(&["requests", id]).await?,
            Some(One::Cancel { id }) => client.post(&["requests", id, "cancel"], &()).await?,
            None => {
                let listed = client
                    .list("requests", &self.filter, Order::Descending, self.options.limit())
                    .await?;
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

fn row(request: &Request) -> [String; 5] {
    let calls: Vec<String> =
        request.calls.iter().map(|call| format!("{}: {}", call.status, call.tool)).collect();
    [
        request.id.to_string(),
        request.created_at.to_minute(),
        request.agent.clone(),
        calls.join(", "),
        request.delivery.status.to_string(),
    ]
}
