//! `sayso erase`.

use clap::Args;

use super::{
    Exit, exit,
    options::Remote,
    output::{self, say},
};
use crate::model::{
    domain::{presentation::counted, text::visible},
    wire::{ErasureReport, NewErasure},
};

#[derive(Args)]
#[command(after_help = "This cannot be undone, so try --dry-run first. Needs SAYSO_TOKEN.")]
pub struct Erase {
    /// The text, in any letter case
    #[arg(required_unless_present = "matching", conflicts_with = "matching")]
    text: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "TEXT")]
    matching: Option<String>,
    /// Why, for the audit log
    #[arg(long, required_unless_present = "dry_run")]
    reason: Option<String>,
    /// Only count
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Erase {
    pub async fn run(self) -> Exit {
        let order = NewErasure {
            matching: self.text.or(self.matching).unwrap_or_default(),
            reason: self.reason.unwrap_or_default(),
            dry_run: self.dry_run,
        };
        let report: ErasureReport = self.remote.as_operator()?.post(&["erasures"], &order).await?;
        if self.json {
            output::json(&report)?
        } else {
            print(&report)?
        }
        exit(true)
    }
}

fn print(report: &ErasureReport) -> std::io::Result<()> {
    let (erased, revoked) =
        if report.dry_run { ("Would erase", "revoke") } else { ("Erased", "revoked") };
    let (requests, grants) = (counted(report.requests, "request"), counted(report.grants, "grant"));
    say!("{erased} {requests}, and {revoked} {grants}.")?;
    if report.pending > 0 {
        let waiting = counted(report.pending, "waiting request");
        say!("The text stays in {waiting}. Once none waits, erase again.")?;
    }
    report.beyond.iter().try_for_each(|sentence| say!("{}", visible(sentence)))
}
