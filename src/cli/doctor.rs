//! `sayso doctor`: tries each connection, and says what to change. Only `--live` posts anything.

mod inbound;
mod live;
mod people;
mod report;
mod slack;
mod teams;

use std::time::Duration;

use clap::Args;

use self::report::Report;
use super::{Exit, exit, options::ConfigFile, output::say};
use crate::{
    model::domain::{notice::Platform, presentation::counted, text::causes},
    services::{
        apis::{Platforms, oidc::Provider},
        clock::Clock,
        config::Config,
        directory::Directory,
        outbound, store,
    },
    surfaces::{console, email, mcp},
};

/// How long a clock that went back is worth a mention.
const CLOCK_STEP_NEWS: Duration = Duration::from_secs(7 * 86_400);
/// A working stream is never this far behind, unless it has only just been set up.
const STREAM_DELAY: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Doctor {
    /// Also post a test card in each channel, and wait for a click. The server must be running
    #[arg(long)]
    live: bool,
    /// Also send this person a test card as a direct message
    #[arg(long, value_name = "EMAIL", requires = "live")]
    to: Option<String>,
    /// How long to wait for the clicks
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = super::options::duration)]
    wait: humantime::Duration,
    #[command(flatten)]
    file: ConfigFile,
}

impl Doctor {
    pub async fn run(self) -> Exit {
        let config = self.file.load()?;
        config.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        let http = outbound::client()?;
        let platforms = Platforms::new(&config, &http, &Clock::system());
        let mut report = Report::default();
        if self.live {
            say!("sayso {} on {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS)?;
        }
        let database = store::probe(&config.database).await;
        let fix = |error: anyhow::Error| format!("{}; check `database`", causes(&*error));
        report.line("database", database.map_err(fix))?;
        let last_step = store::last_clock_step(&config.database).await;
        if let Some(step) = last_step.filter(|it| Clock::system().now() < it.from + CLOCK_STEP_NEWS)
        {
            let (from, to) = (step.from.to_minute(), step.to.to_minute());
            report.note(&format!(
                "a server's clock went back from {from} to {to}, so audit rows from just before \
                 then are dated too late; check the time on every replica"
            ))?;
        }
        check_chat(&config, &platforms, &mut report).await?;
        inbound::check(&config, &http, &mut report).await?;
        if let Some(oidc) = &config.oidc {
            let fix = |cause| format!("{cause}; check oidc.issuer, and your firewall");
            let found = Provider::discover(&oidc.issuer).await;
            report.line("OpenID Connect discovery", found.map_err(fix))?;
            let uri = console::redirect_uri(&config);
            report.note(&format!("the provider must allow the redirect URI {uri}"))?;
        }
        if let Some(smtp) = &config.smtp {
            let tried = email::Sender::new(http.clone(), Clock::system()).probe(smtp).await;
            report.line("mail server", tried.map_err(|error| error.with_fix()))?;
        }
        for (name, server) in config.mcp_servers.iter() {
            let fix = |cause| format!("{cause}; check the url and headers under [mcp.{name}]");
            report.line(
                &format!("MCP server {name}"),
                mcp::probe(&http, server).await.map_err(fix),
            )?;
        }
        if config.audit.stream.is_some() {
            check_stream(&config, &mut report).await?;
        }
        if self.live {
            live::check(config, &platforms, self.to.as_deref(), self.wait.into(), &mut report)
                .await?;
        }
        match report.failures {
            0 => say!("\nEverything answered as it should.")?,
            count => say!("\n{count} to fix. Then run `sayso doctor` again.")?,
        }
        exit(report.failures == 0)
    }
}

/// A test row would end up in the collector's copy of the log, so this reads how far the server is.
async fn check_stream(config: &Config, report: &mut Report) -> std::io::Result<()> {
    let Some(backlog) = store::stream_backlog(&config.database).await else {
        return report.note("the audit stream can be checked once `sayso serve` has run");
    };
    if backlog.rows == 0 {
        return report.line("audit stream", Ok::<_, String>(())).map(drop);
    }
    let (rows, since) = (counted(backlog.rows as usize, "row"), backlog.first_at.to_minute());
    let waiting = format!("the collector has yet to accept {rows}, written since {since}");
    if Clock::system().now() < backlog.first_at + STREAM_DELAY {
        return report.note(&waiting);
    }
    let fix = format!("{waiting}; check that `sayso serve` runs, and read its log");
    report.line("audit stream", Err::<(), _>(fix)).map(drop)
}

async fn check_chat(
    config: &Config,
    platforms: &Platforms,
    report: &mut Report,
) -> std::io::Result<()> {
    let directory = Directory::new(platforms);
    let mut are_found = Vec::new();
    if let Some(api) = &platforms.slack
        && slack::check(api, config, report).await?
    {
        are_found.push(people::check(&directory, Platform::Slack, config, report).await?);
    }
    if let Some(api) = &platforms.teams
        && teams::check(api, config, report).await?
    {
        are_found.push(people::check(&directory, Platform::Teams, config, report).await?);
    }
    let has_channel = |platform| config.channels_on(platform).next().is_some();
    let is_nobody_found = !are_found.is_empty() && !are_found.contains(&true);
    let has_groups = config.people.directory_groups().next().is_some();
    if has_channel(Platform::Direct) && is_nobody_found && !has_groups {
        let fix = "nobody in [[people]] was found; use the addresses of their chat accounts";
        report.line("direct messages", Err::<(), _>(fix))?;
    }
    for platform in
        directory.platforms().filter(|it| !has_channel(*it) && !has_channel(Platform::Direct))
    {
        let fix = format!("no card would go there; add {platform} or dm to [channels.NAME]");
        report.line(&format!("[{platform}]"), Err::<(), _>(fix))?;
    }
    Ok(())
}
