//! `sayso agents`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::anyhow;
use clap::{Args, Subcommand};

use super::{
    Exit, exit,
    options::Remote,
    output::{self, say},
};
use crate::model::{
    domain::text::visible,
    wire::{
        NoFilter, Order,
        agents::{Agent, Issued, NewAgent, Rotation},
    },
};

#[derive(Args)]
#[command(after_help = "Needs SAYSO_TOKEN.")]
pub struct Agents {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Verb {
    /// List the agents of the file and the registered ones (the default)
    List,
    /// Register an agent, and print its secret this once
    Add {
        name: String,
        /// Where its callbacks go
        #[arg(long, value_name = "URL")]
        resume_url: Option<String>,
        /// Where its requests are shown
        #[arg(long)]
        channel: Option<String>,
        /// A TOML file with any other keys of [agents.NAME]
        #[arg(long, value_name = "FILE")]
        settings: Option<PathBuf>,
    },
    /// Give a registered agent a new secret, and print it this once
    Rotate {
        name: String,
        #[command(flatten)]
        rotation: Rotation,
    },
    /// Remove a registered agent
    Remove { name: String },
}

impl Agents {
    pub async fn run(self) -> Exit {
        let client = self.remote.as_operator()?;
        let json = self.json;
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => {
                let listed = client.list("agents", &NoFilter {}, Order::Ascending, usize::MAX);
                print_list(&listed.await?.0, json)?;
            }
            Verb::Add { name, resume_url, channel, settings } => {
                let mut settings = settings.as_deref().map(read).transpose()?.unwrap_or_default();
                for (key, flag) in [("resume_url", resume_url), ("channel", channel)] {
                    settings.extend(flag.map(|value| (key.to_owned(), value.into())));
                }
                print_secret(&client.post(&["agents"], &NewAgent { name, settings }).await?, json)?;
            }
            Verb::Rotate { name, rotation } => {
                let issued = client.post(&["agents", &name, "rotate"], &rotation).await?;
                print_secret(&issued, json)?;
                match issued.agent.overlap_ends_at {
                    Some(end) => eprintln!("The old secret works until {}.", end.to_minute()),
                    None => eprintln!("The old secret no longer works."),
                }
            }
            Verb::Remove { name } => match client.delete::<Agent>(&["agents", &name]).await? {
                agent if json => output::json(&agent)?,
                agent => say!("Removed {}.", visible(&agent.name))?,
            },
        }
        exit(true)
    }
}

fn read(path: &Path) -> anyhow::Result<BTreeMap<String, serde_json::Value>> {
    let text = crate::services::config::read_text(path).map_err(anyhow::Error::msg)?;
    // The parser's full error quotes the line, which may hold a credential, so only its message is
    // used.
    toml::from_str(&text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{}, line {line}: {}", path.display(), error.message())
    })
}

fn print_list(agents: &[Agent], json: bool) -> anyhow::Result<()> {
    if json {
        return output::json(&agents);
    }
    let rows = agents.iter().map(|agent| {
        let note = match (&agent.disabled, agent.overlap_ends_at) {
            (Some(reason), _) => format!("disabled: {reason}"),
            (None, Some(end)) => format!("the old secret works until {}", end.to_minute()),
            (None, None) => String::new(),
        };
        [
            agent.name.clone(),
            agent.source.to_string(),
            if agent.callback { "yes" } else { "no" }.to_owned(),
            agent.kid.clone().unwrap_or_default(),
            note,
        ]
    });
    Ok(output::table(["AGENT", "SOURCE", "CALLBACK", "KEY", "NOTE"], rows)?)
}

/// Prints only the secret on standard output, so that it can be piped into a secret store.
fn print_secret(issued: &Issued, json: bool) -> anyhow::Result<()> {
    if json {
        return output::json(issued);
    }
    eprintln!("The secret of {}, shown only this once:", visible(&issued.agent.name));
    Ok(say!("{}", visible(&issued.secret))?)
}
