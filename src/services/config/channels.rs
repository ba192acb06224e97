//! `[channels]`.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use url::Url;

use super::{connections::slack_id, file::File, place::Place, resume::parse_url, teams};
use crate::model::{
    domain::{
        notice::{Destination, Platform},
        text::unknown,
    },
    signing::webhook::WebhookSecret,
};

pub(super) fn channel_name(file: &File, name: &str) -> Result<String, String> {
    let found = file.channels.keys().find(|known| known.trim().eq_ignore_ascii_case(name.trim()));
    found.cloned().ok_or_else(|| unknown("channel", name, file.channels.keys()))
}

pub(super) fn destinations(file: &File, place: &Place) -> BTreeMap<String, Vec<Destination>> {
    let checked = file.channels.iter().map(|(name, channel)| {
        let place = place.at(name);
        if channel_name(file, name).as_ref() != Ok(name) {
            place.fail("another channel has the same name in other letter case");
        }
        if !channel.email && place.keys().all(|key| key == "email") {
            place.fail("say where it is, such as slack = \"C012ABCDE\"");
        }
        let slack = channel.slack.as_ref().map(|id| {
            let id = slack_id(id, &['C', 'G'], "a Slack channel id such as C012ABCDE");
            (Platform::Slack, file.slack.is_some(), id)
        });
        let teams = (channel.teams.as_ref())
            .map(|id| (Platform::Teams, file.teams.is_some(), teams::channel_id(id)));
        let destinations =
            slack.into_iter().chain(teams).filter_map(|(platform, is_set_up, id)| {
                let id = if is_set_up { id } else { Err(format!("needs a [{platform}] section")) };
                Some(Destination { platform, address: place.at(platform.as_str()).check(id)? })
            });
        let observer = (channel.webhook.is_some())
            .then(|| Destination { platform: Platform::Webhook, address: name.clone() });
        if channel.email && file.smtp.is_none() {
            place.at("email").fail("needs an [smtp] section");
        }
        let email = channel.email.then(Destination::email);
        if channel.dm.is_some() && file.slack.is_none() && file.teams.is_none() {
            place.at("dm").fail("needs a [slack] or [teams] section");
        }
        let direct = channel.dm.map(Destination::direct);
        (name.clone(), destinations.chain(observer).chain(email).chain(direct).collect())
    });
    checked.collect()
}

/// A channel's `webhook`.
pub struct Observer {
    pub url: Url,
    pub secrets: Vec<WebhookSecret>,
}

/// By the channel's name.
pub(super) fn observers(file: &File, place: &Place) -> BTreeMap<String, Observer> {
    let checked = file.channels.iter().filter_map(|(name, channel)| {
        let (webhook, place) = (channel.webhook.as_ref()?, place.at(name).at("webhook"));
        let secrets = webhook.secret.parse(&place.at("secret"));
        let url = webhook.url.resolve(&place.at("url"))?;
        let url = place.at("url").check(parse_url(url.expose_secret()))?;
        Some((name.clone(), Observer { url, secrets }))
    });
    checked.collect()
}
