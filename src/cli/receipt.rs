//! `sayso receipt`.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use clap::{Args, Subcommand};
use jsonwebtoken::jwk::JwkSet;
use url::Url;

use super::{Exit, exit, options::Remote, output};
use crate::{
    model::{domain::text::excerpt, signing::receipt},
    services::{clock::Clock, config::examples::json_object, outbound},
};

const MAX_INPUT_BYTES: u64 = 64 << 20;

#[derive(Args)]
pub struct Receipt {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check a receipt and print its claims; exits 1 when it does not hold
    Verify(Verify),
}

#[derive(Args)]
struct Verify {
    /// The receipt. Without it, or with -, it is read from standard input
    receipt: Option<String>,
    #[command(flatten)]
    remote: Remote,
    /// Take the keys from a saved jwks.json, and do not call the server
    #[arg(long, value_name = "FILE")]
    jwks: Option<PathBuf>,
    /// Require this agent
    #[arg(long)]
    agent: Option<String>,
    /// Require this tenant
    #[arg(long)]
    tenant: Option<String>,
    /// Require this tool
    #[arg(long)]
    tool: Option<String>,
    /// Require these arguments. Key order and spacing do not matter; every digit does
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
}

impl Receipt {
    pub async fn run(self) -> Exit {
        let Command::Verify(verify) = self.command;
        let token = match verify.receipt.as_deref() {
            None | Some("-") => read(io::stdin()).context("cannot read the receipt")?,
            Some(token) => token.to_owned(),
        };
        let keys = keys(verify.jwks.as_deref(), &verify.remote).await?;
        let receipt = receipt::Receipt::verify(token.trim(), &keys, Clock::system().now())?;
        verify.compare(&receipt)?;
        output::json(&receipt)?;
        exit(true)
    }
}

impl Verify {
    fn compare(&self, receipt: &receipt::Receipt) -> anyhow::Result<()> {
        for (name, required, found) in [
            ("agent", &self.agent, Some(&receipt.agent)),
            ("tenant", &self.tenant, receipt.tenant.as_ref()),
            ("tool", &self.tool, Some(&receipt.tool)),
        ] {
            ensure!(
                required.is_none() || required.as_ref() == found,
                "--{name} does not match: the receipt names {}",
                found.map_or("none".to_owned(), |found| excerpt(found, 256))
            );
        }
        if let Some(required) = &self.args {
            // The values stay out of the error, since they may be secret.
            ensure!(
                json_object(required).context("--args")?.sorted()
                    == json_object(&receipt.arguments)?.sorted(),
                "--args does not match: the receipt is for other arguments"
            );
        }
        Ok(())
    }
}

/// Reads the keys from the file if one is given, and otherwise from the server.
pub(super) async fn keys(jwks: Option<&Path>, remote: &Remote) -> anyhow::Result<JwkSet> {
    let keys: JwkSet = match jwks {
        Some(path) => (File::open(path).map_err(anyhow::Error::from).and_then(read))
            .and_then(|text| Ok(serde_json::from_str(&text)?))
            .with_context(|| format!("cannot read a key set from {}", path.display()))?,
        None => fetch(outbound::endpoint(&remote.url, &[".well-known", "jwks.json"]))
            .await
            .map_err(|error| anyhow!(excerpt(&outbound::describe(error), 300)))
            .with_context(|| {
                format!("cannot get the keys from {}", remote.url.origin().ascii_serialization())
            })?,
    };
    ensure!(!keys.keys.is_empty(), "the key set is empty: the server has no signing_key");
    Ok(keys)
}

async fn fetch(url: Url) -> reqwest::Result<JwkSet> {
    outbound::client()?.get(url).send().await?.error_for_status()?.json().await
}

pub(super) fn read(source: impl Read) -> anyhow::Result<String> {
    let text = io::read_to_string(source.take(MAX_INPUT_BYTES + 1))?;
    ensure!(text.len() as u64 <= MAX_INPUT_BYTES, "it is over {MAX_INPUT_BYTES} bytes");
    Ok(text.trim_start_matches('\u{FEFF}').to_owned())
}
