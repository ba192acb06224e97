//! `sayso doctor`: tries each connection, and says what to change. It posts nothing.

use std::fmt::Display;

use http::Method;

use super::{Exit, exit, options::ConfigFile, output::say};
use crate::{
    model::domain::{
        notice::Platform,
        text::{causes, excerpt},
    },
    services::{
        apis::{
            PlatformError, Platforms, oidc::Provider, slack::SlackApi, teams::TeamsApi, teams_keys,
        },
        clock::Clock,
        config::Config,
        outbound, store,
    },
    surfaces::{console, email},
};

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    /// Returns whether it passed.
    fn line<T>(&mut self, subject: &str, result: Result<T, impl Display>) -> std::io::Result<bool> {
        match &result {
            Ok(_) => say!("ok      {}", excerpt(subject, 200))?,
            Err(fix) => {
                self.failures += 1;
                say!("FAILED  {}: {}", excerpt(subject, 200), excerpt(&fix.to_string(), 600))?;
            }
        }
        Ok(result.is_ok())
    }
}

pub async fn run(file: &ConfigFile) -> Exit {
    let config = file.load()?;
    config.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    let platforms = Platforms::new(&config, &outbound::client()?, &Clock::system());
    let mut report = Report::default();
    let database = store::probe(&config.database).await;
    report.line(
        "database",
        database.map_err(|error| format!("{}; check `database`", causes(&*error))),
    )?;
    if let Some(slack) = &platforms.slack {
        check_slack(slack, &config, &mut report).await?;
    }
    if let Some(teams) = &platforms.teams {
        check_teams(teams, &config, &mut report).await?;
    }
    if let Some(oidc) = &config.oidc {
        let fix = |cause| format!("{cause}; check oidc.issuer, and your firewall");
        report.line(
            "OpenID Connect discovery",
            Provider::discover(&oidc.issuer).await.map_err(fix),
        )?;
        say!(
            "note    the provider must allow the redirect URI {}",
            console::redirect_uri(&config)
        )?;
    }
    if let Some(smtp) = &config.smtp {
        let tried = email::probe(smtp).await;
        report.line("mail server", tried.map_err(|error| format!("{error}; check smtp.url")))?;
    }
    match report.failures {
        0 => say!("\nEverything answered as it should.")?,
        count => say!("\n{count} to fix. Then run `sayso doctor` again.")?,
    }
    exit(report.failures == 0)
}

/// The name and the platform's id of each channel there.
fn channels(config: &Config, platform: Platform) -> impl Iterator<Item = (&String, &String)> {
    config.policy.channels.iter().flat_map(move |(name, destinations)| {
        let here = destinations.iter().filter(move |place| place.platform == platform);
        here.map(move |place| (name, &place.address))
    })
}

async fn check_slack(api: &SlackApi, config: &Config, report: &mut Report) -> std::io::Result<()> {
    if api.settings.app_token.is_some() {
        report.line("Slack app token", api.open_socket().await)?;
    }
    let bot = api.call("auth.test", &[]).await;
    if !report.line("Slack bot token", bot.as_ref())? {
        return Ok(());
    }
    let bot = bot.unwrap_or_default();
    let bot_name = bot["user"].as_str().unwrap_or("sayso");
    for (name, id) in channels(config, Platform::Slack) {
        let info = api.call("conversations.info", &[("channel", id)]).await;
        let usable = info.map_err(|error| error.to_string()).and_then(|info| {
            let channel = &info["channel"];
            let title = channel["name"].as_str().unwrap_or(name);
            if channel["is_archived"] == true {
                Err(format!("unarchive #{title}, or choose another channel"))
            } else if channel["is_member"] != true {
                Err(format!("invite @{bot_name} to #{title}"))
            } else {
                Ok(())
            }
        });
        report.line(&format!("Slack channel {name} ({id})"), usable)?;
    }
    for (name, group) in &config.people.groups {
        let Some(id) = &group.slack else { continue };
        let listed = api.call("usergroups.users.list", &[("usergroup", id)]).await;
        let fix = format!("set groups.{name}.slack to the id of a user group in this workspace");
        report
            .line(&format!("Slack group {name} ({id})"), advise(listed, "no_such_subteam", &fix))?;
    }
    for listed in config.people.by_email.values() {
        let found = match &listed.slack {
            Some(id) => api.call("users.info", &[("user", id)]).await,
            // Someone who works only in Teams or the terminal need not be in Slack.
            None => match api.call("users.lookupByEmail", &[("email", &listed.email)]).await {
                Err(PlatformError::NeedsOperator(code)) if code == "users_not_found" => {
                    say!("note    {} is not in Slack, so cannot decide there", listed.email)?;
                    continue;
                }
                found => found,
            },
        };
        let fix = "copy the member id from their Slack profile";
        report.line(
            &format!("Slack member {}", listed.email),
            advise(found, "user_not_found", fix),
        )?;
    }
    Ok(())
}

async fn check_teams(api: &TeamsApi, config: &Config, report: &mut Report) -> std::io::Result<()> {
    let keys = teams_keys::fetch(&api.http, &api.settings.openid_url).await;
    let fix =
        |cause| format!("{cause:#}; check teams.cloud or teams.openid_url, and your firewall");
    report.line("Teams signing keys", keys.map_err(fix))?;
    if !report.line("Teams credential", api.sign_in().await)? {
        return Ok(());
    }
    let mut one_member = api.settings.service_url.clone();
    one_member.set_query(Some("pageSize=1"));
    for (name, id) in channels(config, Platform::Teams) {
        let path = ["v3", "conversations", id, "pagedmembers"];
        let roster = api.connector(Method::GET, &one_member, &path, None).await;
        let fix = "add the sayso app to the team, then mention it in the channel to learn the id";
        report.line(&format!("Teams channel {name}"), advise(roster, "", fix))?;
    }
    for (name, group) in &config.people.groups {
        let Some(id) = &group.entra else { continue };
        let members = api.graph(&["groups", id, "transitiveMembers"], None).await;
        let fix = format!("set groups.{name}.entra to the group's object id");
        report.line(&format!("Entra group {name} ({id})"), advise(members, "", &fix))?;
    }
    Ok(())
}

/// Adds `fix` when the thing asked for does not exist. Slack says so with `missing_code`.
fn advise<T>(result: Result<T, PlatformError>, missing_code: &str, fix: &str) -> Result<T, String> {
    result.map_err(|error| match &error {
        PlatformError::Gone(code) => format!("{code}: {fix}"),
        PlatformError::NeedsOperator(code) if code == missing_code => format!("{code}: {fix}"),
        _ => error.to_string(),
    })
}
