//! `sayso grants`.

use clap::{Args, Subcommand};

use super::{
    Exit, exit,
    options::{ListOptions, Remote},
    output::{self, say},
};
use crate::model::{
    domain::text::visible,
    wire::{Grant, GrantFilter, Order},
};

#[derive(Args)]
#[command(after_help = "Needs SAYSO_TOKEN.")]
pub struct Grants {
    #[command(subcommand)]
    one: Option<One>,
    #[command(flatten)]
    filter: GrantFilter,
    #[command(flatten)]
    options: ListOptions,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum One {
    /// End a grant, so that it approves no more calls
    Revoke { id: String },
}

impl Grants {
    pub async fn run(self) -> Exit {
        let client = self.remote.as_operator()?;
        if let Some(One::Revoke { id }) = &self.one {
            let grant: Grant = client.delete(&["grants", id]).await?;
            say!(
                "Revoked the grant for {} that {} gave.",
                visible(&grant.tool),
                visible(&grant.by)
            )?;
            return exit(true);
        }
        let listed = client.list("grants", &self.filter, Order::Descending, self.options.limit());
        let header = ["GRANT", "AGENT", "FOR", "TOOL", "ARGUMENTS", "LASTS", "BY"];
        output::list(&self.options, listed.await?, header, row)
    }
}

fn row(grant: &Grant) -> [String; 7] {
    let lasts = match (&grant.thread, grant.expires_at) {
        (Some(thread), _) => format!("in thread {thread}"),
        (_, Some(end)) => format!("until {}", end.to_minute()),
        _ => "until revoked".to_owned(),
    };
    [
        grant.id.to_string(),
        grant.agent.clone(),
        grant.requested_by.clone().unwrap_or_default(),
        grant.tool.clone(),
        match &grant.arguments {
            Some(arguments) => arguments.text().to_owned(),
            None if grant.programs.is_empty() => "any".to_owned(),
            None => format!("any run of {}", grant.programs.join(" with ")),
        },
        lasts,
        grant.by.clone(),
    ]
}
