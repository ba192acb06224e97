//! `sayso connect`.

use std::io::{IsTerminal, stdin};

use anyhow::{Context, ensure};
use clap::Args;

use super::{Exit, exit, options::Remote, output::say};
use crate::{
    agent::client::KeyFile,
    model::{signing::personal::SEPARATOR, wire::agents::IssuedKey},
    services::outbound::endpoint,
};

#[derive(Args)]
#[command(after_help = "You sign in to the console, unless SAYSO_TOKEN holds a token of your own.")]
pub struct Connect {
    /// An agent that has personal_keys = true
    agent: String,
    #[command(flatten)]
    remote: Remote,
}

impl Connect {
    pub async fn run(self) -> Exit {
        let path = KeyFile::default_path()?;
        let IssuedKey { agent, secret } = match self.remote.as_operator() {
            Ok(operator) => operator.post(&["agents", &self.agent, "keys"], &()).await?,
            Err(_) => self.pasted_key()?,
        };
        let key = KeyFile { url: self.remote.url.to_string(), agent, secret, requested_by: None };
        key.check().await?;
        key.write(&path)?;
        say!(
            "Connected to {}. Your key is in {}, readable by you alone.",
            self.agent,
            path.display()
        )?;
        say!("Next: sayso hook install claude, codex, gemini or copilot")?;
        exit(true)
    }

    fn pasted_key(&self) -> anyhow::Result<IssuedKey> {
        let page = endpoint(&self.remote.url, &["connect", &self.agent]);
        eprint!("Open {page} and make your key.\nPaste it here: ");
        let terminal = console::Term::stderr();
        let line = match stdin().is_terminal() && terminal.is_term() {
            true => terminal.read_secure_line()?,
            false => stdin().lines().next().transpose()?.unwrap_or_default(),
        };
        ensure!(!line.trim().is_empty(), "no key was given");
        let (agent, secret) =
            line.trim().split_once(':').context("that is no key from that page")?;
        let name = agent.split(SEPARATOR).next();
        ensure!(name == Some(&self.agent), "that key is for another agent");
        Ok(IssuedKey { agent: agent.to_owned(), secret: secret.to_owned() })
    }
}
