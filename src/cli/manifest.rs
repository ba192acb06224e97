//! `sayso manifest`. It reads no secret, since the app that it defines is where they come from.

use std::{
    collections::BTreeSet,
    fs,
    io::{Cursor, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use serde_json::Value;
use url::Url;
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{
    Exit, exit,
    options::ConfigFile,
    output::{self, say},
};
use crate::services::config::Identifiers;

/// The limit of the manifest's schema.
const MAX_VALID_DOMAINS: usize = 100;

#[derive(Args)]
pub struct Manifest {
    #[command(subcommand)]
    platform: Platform,
    #[command(flatten)]
    file: ConfigFile,
}

#[derive(Subcommand)]
enum Platform {
    /// Print the app's manifest, and a link that creates the app from it
    Slack {
        /// For Socket Mode, which needs no public address [default: when slack.app_token is set]
        #[arg(long)]
        socket: bool,
    },
    /// Write the app package to upload to Teams
    Teams {
        /// The zip file to write
        #[arg(long, value_name = "FILE", default_value = "sayso-teams.zip")]
        output: PathBuf,
    },
}

impl Manifest {
    pub fn run(self) -> Exit {
        match self.platform {
            Platform::Slack { socket: true } => print_slack(None)?,
            Platform::Slack { socket: false } => print_slack(slack_url(&self.file.path)?)?,
            Platform::Teams { output } => write_teams(&self.file.path, &output)?,
        }
        exit(true)
    }
}

/// The address under which Slack calls sayso, unless it does so over a socket.
fn slack_url(config: &Path) -> anyhow::Result<Option<Url>> {
    let identifiers = Identifiers::load(config)?;
    if identifiers.is_socket_mode {
        return Ok(None);
    }
    let public_url = identifiers.public_url.with_context(|| {
        format!(
            "set public_url in {} to the address at which Slack reaches sayso, or pass --socket \
             for Socket Mode, which needs none",
            config.display()
        )
    })?;
    Ok(Some(public_url.join("slack/")?))
}

fn print_slack(base: Option<Url>) -> anyhow::Result<()> {
    let mut manifest: Value = serde_json::from_str(include_str!("../../manifests/slack.json"))?;
    manifest["settings"]["socket_mode_enabled"] = base.is_none().into();
    if let Some(base) = base {
        let url = |route: &str| Value::from(format!("{base}{route}"));
        manifest["settings"]["interactivity"]["request_url"] = url("interactions");
        manifest["settings"]["event_subscriptions"]["request_url"] = url("events");
        manifest["features"]["slash_commands"][0]["url"] = url("commands");
    }
    output::json(&manifest)?;
    let query = [("new_app", "1".to_owned()), ("manifest_json", manifest.to_string())];
    let link = Url::parse_with_params("https://api.slack.com/apps", query)?;
    // A form writes a space as `+`, which not every reader of a query turns back.
    eprintln!(
        "\nTo create the app from this manifest, open:\n{}",
        link.as_str().replace('+', "%20")
    );
    Ok(())
}

fn write_teams(config: &Path, output: &Path) -> anyhow::Result<()> {
    let identifiers = Identifiers::load(config)?;
    let config = config.display();
    let package = output.display();
    let app_id = identifiers
        .teams_app_id
        .with_context(|| format!("set app_id under [teams] in {config} to your bot's app id"))?;
    let url = identifiers.public_url.filter(|url| url.scheme() == "https").with_context(|| {
        format!("set public_url in {config} to the https:// address at which Teams reaches sayso")
    })?;
    // Teams accepts only a .zip file, and this also keeps a typo from overwriting the configuration
    // or the database.
    ensure!(
        output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")),
        "--output must end in .zip, and {package} does not"
    );

    fs::write(output, teams_package(&app_id, &url, identifiers.link_hosts)?)
        .with_context(|| format!("cannot write {package}"))?;
    Ok(say!(
        "Wrote {package}. Next:

  1. Set the bot's messaging endpoint to
     {}
     For an Azure Bot, also add Microsoft Teams under Channels.
  2. Start `sayso serve`.
  3. In Teams, choose Apps > Manage your apps > Upload an app, and add it to a team.
  4. Mention @sayso in the channel for approvals. It answers with the id to put in {config}.
  5. Run `sayso reload`, and then `sayso doctor --live`.",
        url.join("teams/messages")?
    )?)
}

fn teams_package(
    app_id: &str,
    public_url: &Url,
    mut hosts: BTreeSet<String>,
) -> anyhow::Result<Vec<u8>> {
    let mut manifest: Value =
        serde_json::from_str(include_str!("../../manifests/teams/manifest.json"))?;
    manifest["id"] = app_id.into();
    manifest["bots"][0]["botId"] = app_id.into();
    // Teams warns of a link to any other host.
    hosts.extend(public_url.host_str().map(str::to_owned));
    manifest["validDomains"] = hosts.into_iter().take(MAX_VALID_DOMAINS).collect();
    // Teams requires all three links. They point to this server, since its operator is responsible
    // for the app.
    for link in ["websiteUrl", "privacyUrl", "termsOfUseUrl"] {
        manifest["developer"][link] = public_url.as_str().into();
    }

    let files: [(&str, &[u8]); 3] = [
        ("manifest.json", &serde_json::to_vec_pretty(&manifest)?),
        ("color.png", include_bytes!("../../manifests/teams/color.png")),
        ("outline.png", include_bytes!("../../manifests/teams/outline.png")),
    ];
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(name, SimpleFileOptions::default())?;
        zip.write_all(content)?;
    }
    Ok(zip.finish()?.into_inner())
}
