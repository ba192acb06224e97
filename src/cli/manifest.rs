//! `sayso manifest`.

use anyhow::Context;
use clap::{Args, Subcommand};

use super::{Exit, exit, options::ConfigFile, output::say};
use crate::config;

#[derive(Args)]
pub struct Manifest {
    #[command(subcommand)]
    platform: Platform,
    #[command(flatten)]
    file: ConfigFile,
}

#[derive(Subcommand)]
enum Platform {
    /// JSON to paste at api.slack.com/apps, under Create New App > From a manifest
    Slack,
}

impl Manifest {
    pub fn run(self) -> Exit {
        let Platform::Slack = self.platform;
        let url = config::Identifiers::load(&self.file.path)?.public_url.with_context(|| {
            format!(
                "set public_url in {} to the address at which Slack reaches sayso",
                self.file.path.display()
            )
        })?;
        let manifest = include_str!("../../manifests/slack.json")
            .replace("https://sayso.example.com/", url.as_str());
        say!("{}", manifest.trim_end())?;
        exit(true)
    }
}
