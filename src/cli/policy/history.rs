//! Reading past requests, for the commands that look back.

use anyhow::anyhow;
use clap::Args;

use crate::{
    model::domain::{request::Request, time::Timestamp},
    services::{clock::Clock, config::Database, store::History},
};

#[derive(Args)]
pub struct Since {
    /// Only calls since a date, a time, or an age such as 30d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
}

impl Since {
    pub fn time(&self) -> anyhow::Result<Timestamp> {
        let Some(text) = &self.since else { return Ok(Timestamp::EPOCH) };
        Timestamp::typed(text, Clock::system().now()).map_err(|fault| anyhow!("--since: {fault}"))
    }
}

/// Goes through the requests, newest first. Returns how many this version could not read.
pub async fn read(
    database: &Database,
    since: Timestamp,
    mut take: impl FnMut(Request),
) -> anyhow::Result<usize> {
    let mut history = History::open(database).await?;
    let mut unreadable = 0;
    while let Some(page) = history.page().await? {
        for request in page {
            match request {
                None => unreadable += 1,
                Some(request) if request.created_at < since => return Ok(unreadable),
                Some(request) => take(request),
            }
        }
    }
    Ok(unreadable)
}
