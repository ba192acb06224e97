//! `sayso audit`.

mod export;
mod follow;
mod verify;

use clap::{Args, Subcommand};
use serde::Serialize;

pub use self::verify::verify;
use super::{
    Exit,
    options::{ListOptions, Remote},
    output,
};
use crate::{
    agent::client::AdminClient,
    app::queries::DetailSummary,
    model::{
        domain::{audit::AuditRow, text::excerpt},
        wire::{AuditFilter, AuditPage, Order, Paging, WhenError},
    },
};

pub const HEADER: [&str; 7] = ["SEQ", "AT", "EVENT", "TOOL", "ACTOR", "VIA", "REQUEST"];

const PAGE: usize = 1000;

#[derive(Serialize)]
struct Query<'a> {
    #[serde(flatten)]
    filter: &'a AuditFilter,
    #[serde(flatten)]
    paging: Paging,
}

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
                let found = newest(&client, &filter, options.limit()).await?;
                for WhenError { seq, error } in &found.when_errors {
                    let error = excerpt(error, 200);
                    eprintln!("Row {seq} is listed because the condition failed on it: {error}.");
                }
                let rows = Vec::from_iter(found.items.iter().rev());
                let listed = (rows, found.next_cursor.is_some());
                output::list(&options, listed, HEADER, |one| marked_row(one, &found))
            }
        }
    }
}

/// Up to `limit` rows as one page, newest first.
async fn newest(
    client: &AdminClient,
    filter: &AuditFilter,
    limit: usize,
) -> anyhow::Result<AuditPage> {
    let mut all = AuditPage::default();
    loop {
        let room = PAGE.min(limit - all.items.len());
        let paging =
            Paging { limit: Some(room), cursor: all.next_cursor, order: Some(Order::Descending) };
        let page: AuditPage = client.query(&["audit"], &Query { filter, paging }).await?;
        all.items.extend(page.items);
        all.when_errors.extend(page.when_errors);
        all.withdrawn.extend(page.withdrawn);
        all.next_cursor = page.next_cursor;
        if all.next_cursor.is_none() || all.items.len() >= limit {
            return Ok(all);
        }
    }
}

fn marked_row(one: &AuditRow, page: &AuditPage) -> [String; 7] {
    let [seq, at, mut event, tool, actor, via, request] = row(one);
    if page.is_withdrawn(one) {
        event += " (withdrawn)";
    } else if DetailSummary::of(one).question.is_some() {
        event += " (asked back)";
    }
    [seq, at, event, tool, actor, via, request]
}

pub fn row(row: &AuditRow) -> [String; 7] {
    let [tool, actor, via, request] = [&row.tool, &row.actor, &row.via, &row.request]
        .map(|cell| cell.clone().unwrap_or_default());
    [row.seq.to_string(), row.at.to_minute(), row.event.clone(), tool, actor, via, request]
}
