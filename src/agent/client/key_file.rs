//! An agent's key in a file, which keeps it out of the environment of the agent's own commands.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{AgentClient, ClientError};
use crate::{model::domain::id::RequestId, services::outbound};

#[derive(Serialize, Deserialize)]
pub struct KeyFile {
    pub url: String,
    pub agent: String,
    pub secret: String,
    /// A personal key needs none, since the server knows whose it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_by: Option<String>,
}

impl KeyFile {
    pub fn default_path() -> anyhow::Result<PathBuf> {
        Ok(std::env::home_dir().context("set HOME")?.join(".sayso/key.json"))
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let failed = || format!("cannot read {}; run `sayso connect AGENT`", path.display());
        let bytes = fs::read(path).with_context(failed)?;
        // The parser's own message could quote the secret.
        serde_json::from_slice(&bytes).map_err(|_| anyhow!(failed()))
    }

    /// Only its owner can read the file.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let folder = path.parent().context("the key file has no folder")?;
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", serde_json::to_string_pretty(self)?)?;
        file.persist(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(())
    }

    pub fn client(&self) -> anyhow::Result<AgentClient> {
        let url = self.url.parse().context("the server's address")?;
        Ok(AgentClient {
            http: outbound::client_for(&url)?,
            url,
            agent: self.agent.clone(),
            secret: self.secret.parse().map_err(|fault| anyhow!("SAYSO_SECRET: {fault}"))?,
            patience: Duration::ZERO,
        })
    }

    /// Asks for a request that cannot exist. Only a good signature is told so.
    pub async fn check(&self) -> anyhow::Result<()> {
        match self.client()?.get(&RequestId::new("req_none"), 0).await {
            Err(ClientError::Refused(problem)) if problem.status == 404 => Ok(()),
            Err(error) => Err(error.into()),
            Ok(_) => bail!("the server does not answer as sayso does"),
        }
    }
}
