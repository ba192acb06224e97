//! Looks each listed person up, as their click would.

use std::io;

use super::report::Report;
use crate::{
    model::domain::notice::Platform,
    services::{
        apis::PlatformError,
        config::{Config, Listed},
        directory::{Directory, Found},
    },
};

pub async fn check(
    directory: &Directory,
    platform: Platform,
    config: &Config,
    report: &mut Report,
) -> io::Result<()> {
    let name = if platform == Platform::Slack { "Slack" } else { "Teams" };
    for listed in config.people.by_email.values() {
        let found = loop {
            match look_up(directory, platform, config, listed).await {
                Err(PlatformError::Throttled(wait)) => tokio::time::sleep(wait).await,
                found => break found,
            }
        };
        let (email, has_id) = (&listed.email, listed.ids.contains_key(&platform));
        let result = match found {
            Ok(Found::Member(_)) => Ok(()),
            Ok(Found::Barred(why)) if has_id => {
                report
                    .note(&format!("{email} has a role by id, though the {name} account {why}"))?;
                continue;
            }
            Ok(Found::Barred(why)) => Err(format!(
                "the account {why}, so it has no role; set their {platform} id in [[people]]"
            )),
            Ok(Found::Nobody) if has_id && platform == Platform::Slack => {
                Err("user_not_found: copy the member id from their Slack profile".to_owned())
            }
            // Someone who works only elsewhere need not be here.
            Ok(Found::Nobody) => {
                report.note(&format!("{email} was not found in {name}"))?;
                continue;
            }
            Err(error) => Err(error.to_string()),
        };
        report.line(&format!("{name} member {email}"), result)?;
    }
    Ok(())
}

async fn look_up(
    directory: &Directory,
    platform: Platform,
    config: &Config,
    listed: &Listed,
) -> Result<Found<String>, PlatformError> {
    let near = Vec::from_iter(config.channels_on(platform).map(|(_, to)| to.address.clone()));
    match directory.account(&config.people, platform, &listed.email, &near).await? {
        Found::Member(identity) => directory.address_of(&identity).await,
        Found::Barred(why) => Ok(Found::Barred(why)),
        Found::Nobody => Ok(Found::Nobody),
    }
}
