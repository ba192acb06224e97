//! `sayso deliveries`.

use clap::{Args, Subcommand};

use super::{
    Exit,
    options::{ListOptions, Remote},
    output,
};
use crate::model::wire::{Delivery, DeliveryFilter, Order, Retry};

#[derive(Args)]
#[command(after_help = "Needs SAYSO_TOKEN.")]
pub struct Deliveries {
    #[command(subcommand)]
    one: Option<One>,
    #[command(flatten)]
    filter: DeliveryFilter,
    #[command(flatten)]
    options: ListOptions,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum One {
    /// Send a callback again
    Retry {
        /// The delivery's id, or its request's
        id: String,
        #[command(flatten)]
        retry: Retry,
    },
}

impl Deliveries {
    pub async fn run(self) -> Exit {
        let client = self.remote.as_operator()?;
        let listed = match &self.one {
            Some(One::Retry { id, retry }) => {
                (vec![client.post(&["deliveries", id, "retry"], retry).await?], false)
            }
            None => {
                client
                    .list("deliveries", &self.filter, Order::Descending, self.options.limit())
                    .await?
            }
        };
        output::list(
            &self.options,
            listed,
            ["DELIVERY", "AGENT", "STATUS", "TRIES", "ERROR"],
            |delivery: &Delivery| {
                let Delivery { id, agent, status, attempts, error, .. } = delivery;
                [
                    id.clone(),
                    agent.clone(),
                    status.to_string(),
                    attempts.to_string(),
                    error.clone().unwrap_or_default(),
                ]
            },
        )
    }
}
