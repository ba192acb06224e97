//! `sayso audit`.

mod export;
mod verify;

use clap::{Args, Subcommand};

pub use self::verify::verify;
use super::{
    Exit,
    options::{ListOptions, Remote},
    output,
};
use crate::model::{
    domain::{audit::AuditRow, text::excerpt},
    policy::row_condition::RowCondition,
    wire::{AuditFilter, Order},
};

pub const HEADER: [&str; 7] = ["SEQ", "AT", "EVENT", "TOOL", "ACTOR", "VIA", "REQUEST"];

#[derive(Args)]
#[command(after_help = "Needs SAYSO_TOKEN, except to verify a file.")]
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
    /// Write every match as JSON Lines or CSV
    Export(Box<export::Export>),
    /// Check the hash chain, of the server or of an export; exits 1 when it is broken
    Verify(verify::Verify),
}

impl Audit {
    pub async fn run(self) -> Exit {
        match self.command {
            Command::Verify(verify) => verify.run(&self.remote).await,
            Command::Export(export) => export.run(&self.remote.as_operator()?).await,
            Command::List { filter, options } => {
                let client = self.remote.as_operator()?;
                let (mut rows, has_more) =
                    client.list("audit", &filter, Order::Descending, options.limit()).await?;
                rows.reverse();
                warn_of_failures(&filter, &rows)?;
                output::list(&options, (rows, has_more), HEADER, row)
            }
        }
    }
}

fn warn_of_failures(filter: &AuditFilter, rows: &[AuditRow]) -> anyhow::Result<()> {
    let Some(when) = &filter.when else { return Ok(()) };
    let condition = RowCondition::new(when).map_err(anyhow::Error::msg)?;
    for row in rows {
        if let Err(error) = condition.holds(row) {
            let error = excerpt(&error, 200);
            eprintln!("Row {} is listed because the condition failed on it: {error}.", row.seq);
        }
    }
    Ok(())
}

pub fn row(row: &AuditRow) -> [String; 7] {
    let [tool, actor, via, request] = [&row.tool, &row.actor, &row.via, &row.request]
        .map(|cell| cell.clone().unwrap_or_default());
    [row.seq.to_string(), row.at.to_minute(), row.event.clone(), tool, actor, via, request]
}
