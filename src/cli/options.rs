//! Options that several commands share. Secrets come only from the environment, since a flag
//! would show in the process list.

use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::Context;
use clap::Args;
use url::Url;

use crate::{
    agent::client::{AdminClient, Caller, KeyFile},
    model::{domain::time::check_units, signing::personal::SEPARATOR},
    services::{
        config::{Config, Database, examples::OfflinePolicy},
        outbound,
    },
};

#[derive(Args)]
pub struct ConfigFile {
    /// The configuration file
    #[arg(
        long = "config",
        value_name = "FILE",
        env = "SAYSO_CONFIG",
        default_value = "sayso.toml",
        global = true
    )]
    pub path: PathBuf,
}

impl ConfigFile {
    pub fn load(&self) -> anyhow::Result<Config> {
        Config::load(&self.path)
    }

    /// Reads only the database setting, so no other secret needs to be set.
    pub fn database(&self) -> anyhow::Result<Database> {
        Ok(OfflinePolicy::load_with_database(&self.path)?.1)
    }
}

#[derive(Args)]
pub struct Remote {
    /// The server
    #[arg(
        long,
        env = "SAYSO_URL",
        default_value = "http://127.0.0.1:8470",
        global = true,
        hide_env_values = true
    )]
    pub url: Url,
}

impl Remote {
    pub fn as_operator(&self) -> anyhow::Result<AdminClient> {
        let token = variable("SAYSO_TOKEN", "a token from [tokens] in sayso.toml")?;
        Ok(AdminClient {
            http: outbound::client_for(&self.url)?,
            url: self.url.clone(),
            token: token.into(),
        })
    }
}

#[derive(Args)]
pub struct AgentOptions {
    /// The email address of the person this is done for
    #[arg(long, env = "SAYSO_REQUESTED_BY")]
    requested_by: Option<String>,
    /// Calls of one thread share a chat thread
    #[arg(long, env = "SAYSO_THREAD")]
    thread: Option<String>,
    /// Take the server, the agent and its secret from this file, and not from the environment
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    #[command(flatten)]
    remote: Remote,
}

impl AgentOptions {
    /// The variables, unless a file is named, or there is no secret and `sayso connect` left a key.
    pub fn key(&self) -> anyhow::Result<KeyFile> {
        let secret = variable("SAYSO_SECRET", "the agent's secret");
        let agent =
            variable("SAYSO_AGENT", "the agent's name in sayso.toml, or run `sayso connect AGENT`");
        if let Some(path) = &self.key_file {
            return KeyFile::read(path);
        }
        let saved = KeyFile::default_path().ok().filter(|path| secret.is_err() && path.exists());
        if let Some(key) = saved.map(|path| KeyFile::read(&path)).transpose()? {
            let name = key.agent.split(SEPARATOR).next();
            if agent.as_ref().ok().is_none_or(|agent| name == Some(agent)) {
                return Ok(key);
            }
        }
        let (url, requested_by) = (self.remote.url.to_string(), self.requested_by.clone());
        Ok(KeyFile { url, agent: agent?, secret: secret?, requested_by })
    }

    pub fn caller(self) -> anyhow::Result<Caller> {
        let key = self.key()?;
        Ok(Caller {
            client: key.client()?,
            thread: self.thread.filter(|thread| !thread.is_empty()),
            run: None,
            requested_by: key.requested_by.or(self.requested_by),
        })
    }
}

fn variable(name: &str, meaning: &str) -> anyhow::Result<String> {
    let value = std::env::var(name).ok().map(|value| value.trim().to_owned());
    value.filter(|value| !value.is_empty()).with_context(|| format!("set {name} to {meaning}"))
}

#[derive(Args)]
pub struct ListOptions {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Only the newest N [default: 100 in a table, all as JSON]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
}

impl ListOptions {
    pub fn limit(&self) -> usize {
        self.limit.map_or(if self.json { usize::MAX } else { 100 }, NonZeroUsize::get)
    }
}

/// Reads a flag's duration.
pub fn duration(text: &str) -> anyhow::Result<humantime::Duration> {
    check_units(text).map_err(anyhow::Error::msg)?;
    Ok(text.parse()?)
}
