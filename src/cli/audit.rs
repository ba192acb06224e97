//! `sayso audit`.

use clap::{Args, Subcommand};

use super::{
    Exit, exit,
    options::{ListOptions, Remote},
    output::{self, say},
};
use crate::{
    client::AdminClient,
    domain::{audit::AuditRow, text::excerpt},
    wire::{AuditFilter, Order, Verification},
};

pub const HEADER: [&str; 7] = ["SEQ", "AT", "EVENT", "TOOL", "ACTOR", "VIA", "REQUEST"];

#[derive(Args)]
#[command(after_help = "Needs SAYSO_TOKEN.")]
pub struct Audit {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Command {
    /// Print rows, oldest first
    List {
        #[command(flatten)]
        filter: Box<AuditFilter>,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Check the hash chain; exits 1 when it is broken
    Verify,
}

impl Audit {
    pub async fn run(self) -> Exit {
        let client = self.remote.as_operator()?;
        match self.command {
            Command::Verify => verify(&client).await,
            Command::List { filter, options } => {
                let (mut rows, has_more) =
                    client.list("audit", &filter, Order::Descending, options.limit()).await?;
                rows.reverse();
                output::list(&options, (rows, has_more), HEADER, row)
            }
        }
    }
}

pub fn row(row: &AuditRow) -> [String; 7] {
    let [tool, actor, via, request] = [&row.tool, &row.actor, &row.via, &row.request]
        .map(|cell| cell.clone().unwrap_or_default());
    [row.seq.to_string(), row.at.to_minute(), row.event.clone(), tool, actor, via, request]
}

pub async fn verify(client: &AdminClient) -> Exit {
    let Verification { ok, rows, head, first_bad_seq } = client.get(&["audit", "verify"]).await?;
    match first_bad_seq {
        None => say!("The audit chain is whole: {rows} rows, head {}.", excerpt(&head, 64))?,
        Some(seq) => {
            say!("The audit chain is broken at row {seq}: it was changed, removed or moved.")?
        }
    }
    exit(ok)
}
