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

const MAX_THROTTLES: usize = 3;

/// Returns whether a direct message could reach someone.
pub async fn check(
    directory: &Directory,
    platform: Platform,
    config: &Config,
    report: &mut Report,
) -> io::Result<bool> {
    let name = if platform == Platform::Slack { "Slack" } else { "Teams" };
    // The server also searches the teams in which the app is installed, which only it knows.
    let is_whole_search = platform == Platform::Slack || config.channels_on(platform).count() > 0;
    let mut is_anyone_found = !is_whole_search;
    for listed in config.people.by_email.values() {
        let mut found = look_up(directory, platform, config, listed).await;
        for _ in 0..MAX_THROTTLES {
            let Err(PlatformError::Throttled(wait)) = found else { break };
            tokio::time::sleep(wait).await;
            found = look_up(directory, platform, config, listed).await;
        }
        if let Err(PlatformError::Throttled(_)) = found {
            let fix = format!("{name} keeps asking to slow down; try again in a minute");
            return report.line(&format!("{name} members"), Err::<(), _>(fix)).map(|_| true);
        }
        is_anyone_found |= !matches!(found, Ok(Found::Nobody));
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
            Ok(Found::Nobody) if !is_whole_search => {
                report.note(&format!("{email} must be in a team that has the app installed"))?;
                continue;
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
    Ok(is_anyone_found)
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
