//! `sayso freeze` and `sayso unfreeze`.

use anyhow::bail;
use clap::Args;

use super::{
    Exit, exit,
    options::Remote,
    output::{self, say},
};
use crate::{
    agent::client::AdminClient,
    model::{
        domain::{freeze::scope, text::visible},
        wire::{self, NewFreeze, Page},
    },
};

#[derive(Args)]
#[command(after_help = "Without a reason, it lists the freezes in force. Needs SAYSO_TOKEN.")]
pub struct Freeze {
    /// Why. Agents and reviewers are told this
    #[arg(group = "why")]
    words: Vec<String>,
    /// The same, as a flag
    #[arg(long, group = "why")]
    reason: Option<String>,
    /// Only this agent, by name or glob; may be repeated [default: all]
    #[arg(long = "agent", value_name = "AGENT", requires = "why")]
    agents: Option<Vec<String>>,
    /// Only this tool, by name or glob; may be repeated [default: all]
    #[arg(long = "tool", value_name = "TOOL", requires = "why")]
    tools: Option<Vec<String>>,
    /// How long, such as 2h [default: until it is lifted]
    #[arg(long = "for", value_name = "DURATION", requires = "why")]
    lasts: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Args)]
#[command(after_help = "Needs SAYSO_TOKEN.")]
pub struct Unfreeze {
    /// The freeze's id [default: the only one]
    id: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl Freeze {
    pub async fn run(self) -> Exit {
        let client = self.remote.as_operator()?;
        let Self { words, reason, agents, tools, lasts, json, .. } = self;
        let words = Some(words.join(" ")).filter(|words| !NewFreeze::is_question(words));
        let Some(reason) = reason.or(words) else {
            return list(&in_force(&client).await?, json);
        };
        let order = NewFreeze { reason, agents, tools, lasts };
        let freeze: wire::Freeze = client.post(&["freezes"], &order).await?;
        if let Some(warning) = &freeze.warning {
            eprintln!("warning: {}", visible(warning));
        }
        if json {
            output::json(&freeze)?;
        } else {
            say!("Frozen: {}, {}.", covers(&freeze), lasts_until(&freeze))?;
            say!("To lift it: sayso unfreeze {}", visible(freeze.id.as_str()))?;
        }
        exit(true)
    }
}

impl Unfreeze {
    pub async fn run(self) -> Exit {
        let client = self.remote.as_operator()?;
        let id = match (self.id, in_force(&client).await?.as_slice()) {
            (Some(id), _) => id,
            (None, [only]) => only.id.to_string(),
            (None, []) => bail!("nothing is frozen"),
            (None, several) => bail!(
                "there are {} freezes, so give an id; `sayso freeze` lists them",
                several.len()
            ),
        };
        let freeze: wire::Freeze = client.delete(&["freezes", id.trim()]).await?;
        say!("Lifted the freeze of {}.", covers(&freeze))?;
        match in_force(&client).await?.len() {
            0 => {}
            left => say!("Freezes still in force: {left}. `sayso freeze` lists them.")?,
        }
        exit(true)
    }
}

async fn in_force(client: &AdminClient) -> anyhow::Result<Vec<wire::Freeze>> {
    Ok(client.get::<Page<_>>(&["freezes"]).await?.items)
}

fn list(freezes: &[wire::Freeze], json: bool) -> Exit {
    let row = |it: &wire::Freeze| {
        [it.id.to_string(), covers(it), lasts_until(it), it.by.clone(), it.reason.clone()]
    };
    match freezes {
        _ if json => output::json(&freezes)?,
        [] => say!("Nothing is frozen. To freeze calls, give a reason.")?,
        _ => output::table(["FREEZE", "COVERS", "LASTS", "BY", "REASON"], freezes.iter().map(row))?,
    }
    exit(true)
}

fn covers(freeze: &wire::Freeze) -> String {
    visible(&scope(freeze.agents.as_deref(), freeze.tools.as_deref())).into_owned()
}

fn lasts_until(freeze: &wire::Freeze) -> String {
    format!("until {}", freeze.ends_at.map_or("it is lifted".to_owned(), |end| end.to_minute()))
}
