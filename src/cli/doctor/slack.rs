//! Slack's tokens, channels and groups.

use std::{io, time::Duration};

use futures_util::StreamExt;
use serde_json::Value;

use super::report::Report;
use crate::{
    model::domain::notice::Platform,
    services::{apis::slack::SlackApi, config::Config},
};

const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_GREETING_BYTES: usize = 1 << 20;

/// Returns whether the bot token works.
pub async fn check(api: &SlackApi, config: &Config, report: &mut Report) -> io::Result<bool> {
    if api.settings.app_token.is_some() {
        report.line("Slack app token and socket", greet(api).await)?;
    }
    let bot = api.workspace().await;
    report.line("Slack bot token", bot.as_ref())?;
    let Ok(bot) = bot else { return Ok(false) };
    for (name, to) in config.channels_on(Platform::Slack) {
        let info = api.call("conversations.info", &[("channel", &to.address)]).await;
        let usable = info.map_err(|error| error.to_string());
        let usable = usable.and_then(|info| check_channel(&info["channel"], name, bot));
        report.line(&format!("Slack channel {name} ({})", to.address), usable)?;
    }
    let groups = config.people.groups.iter();
    let groups =
        Vec::from_iter(groups.filter_map(|(name, it)| Some((name, it.ids.get(&Platform::Slack)?))));
    if groups.is_empty() {
        return Ok(true);
    }
    let listed = api.call("usergroups.list", &[("include_users", "true")]).await;
    for (name, id) in groups {
        let found = listed.as_ref().map_err(ToString::to_string).and_then(|listed| {
            let mut known = listed["usergroups"].as_array().into_iter().flatten();
            known.find(|group| group["id"] == **id).ok_or_else(|| {
                format!("no_such_subteam: set groups.{name}.slack to the id of a user group in this workspace")
            })
        });
        report.line(&format!("Slack group {name} ({id})"), found)?;
    }
    Ok(true)
}

/// Closes the socket at once, since Slack would hand it some of the running server's clicks.
async fn greet(api: &SlackApi) -> Result<(), String> {
    let mut socket = api.connect_socket(MAX_GREETING_BYTES).await.map_err(|it| it.to_string())?;
    let first = tokio::time::timeout(GREETING_TIMEOUT, socket.next()).await;
    let _ = socket.close(None).await;
    let text = first.ok().flatten().and_then(|frame| frame.ok()?.into_text().ok());
    let frame: Value = text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    match (frame["type"].as_str(), frame["reason"].as_str()) {
        (Some("hello"), _) => Ok(()),
        (_, Some(reason)) => {
            Err(format!("{reason}: turn Socket Mode on, and stop other users of the app"))
        }
        _ => Err("Slack sent no greeting; let WebSockets through any proxy".to_owned()),
    }
}

fn check_channel(channel: &Value, name: &str, bot: &Value) -> Result<(), String> {
    let title = channel["name"].as_str().unwrap_or(name);
    if channel["is_archived"] == true {
        Err(format!("unarchive #{title}, or choose another channel"))
    } else if channel["is_member"] != true {
        Err(format!("invite @{} to #{title}", bot["user"].as_str().unwrap_or("sayso")))
    } else if channel["is_ext_shared"] == true || channel["is_pending_ext_shared"] == true {
        Err(format!(
            "#{title} is shared outside your organisation, which reads every card; choose another"
        ))
    } else {
        Ok(())
    }
}
