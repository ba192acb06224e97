//! `[audit]`.

use std::{path::PathBuf, time::Duration};

use http::HeaderMap;
use secrecy::ExposeSecret;
use url::Url;

use super::{
    channels::channel_name,
    file::{File, Period, Stream},
    place::Place,
    resume::{header_name, header_value, parse_url},
};
use crate::model::{domain::notice::Destination, policy::Policy};

#[derive(Clone, Default)]
pub struct AuditSettings {
    /// The chat channels in which each checkpoint is posted.
    pub checkpoint_channels: Vec<Destination>,
    pub erase_payloads_after: Option<Duration>,
    pub erase_arguments_after: Option<Duration>,
    pub keep: Option<Duration>,
    pub archive: Option<PathBuf>,
    pub stream: Option<Collector>,
}

/// Where the audit stream goes.
#[derive(Clone)]
pub struct Collector {
    pub url: Url,
    pub headers: HeaderMap,
}

pub(super) fn check(file: &File, policy: &Policy, root: &Place) -> AuditSettings {
    let Some(audit) = &file.audit else { return AuditSettings::default() };
    let place = root.at("audit");
    let checkpoint_channels = audit.checkpoint_channel.as_ref().and_then(|name| {
        place.at("checkpoint_channel").check(checkpoint_channels(file, policy, name))
    });
    if audit.keep.is_some() && file.signing_key.is_none() {
        place.at("keep").fail("the new start of the log is signed, so this needs a signing_key");
    }
    if audit.archive.is_some() && audit.keep.is_none() {
        place.at("archive").fail("has no effect without keep");
    }
    let [erase_arguments_after, keep] =
        [audit.erase_arguments_after, audit.keep].map(|it| it.map(|Period(span)| span.0));
    for (key, period) in [("erase_arguments_after", erase_arguments_after), ("keep", keep)] {
        let outlasts = |window| period.is_some_and(|period| window > period);
        if let Some((name, _)) = policy.totals.iter().find(|(_, total)| outlasts(total.window)) {
            place.at(key).warn(format!(
                "is shorter than the window of the total {name}. If you change that total, it is \
                 counted anew, without the calls that are gone"
            ));
        }
    }
    AuditSettings {
        checkpoint_channels: checkpoint_channels.unwrap_or_default(),
        erase_payloads_after: audit.erase_payloads_after.map(|span| span.0.0),
        erase_arguments_after,
        keep,
        archive: audit.archive.as_ref().map(|folder| place.path(folder.trim())),
        stream: audit.stream.as_ref().and_then(|stream| collector(stream, &place.at("stream"))),
    }
}

fn collector(stream: &Stream, place: &Place) -> Option<Collector> {
    let headers = stream.headers.iter().filter_map(|(name, value)| {
        let place = place.at("headers").at(name);
        let value = place.check(header_value(value.resolve(&place)?.expose_secret()))?;
        Some((place.check(header_name(name))?, value))
    });
    let (headers, place) = (headers.collect(), place.at("url"));
    let url = place.check(parse_url(stream.url.resolve(&place)?.expose_secret()))?;
    Some(Collector { url, headers })
}

fn checkpoint_channels(
    file: &File,
    policy: &Policy,
    name: &str,
) -> Result<Vec<Destination>, String> {
    let name = channel_name(file, name)?;
    let all = policy.channels.get(&name).into_iter().flatten();
    let chats: Vec<_> = all.filter(|to| to.platform.is_chat()).cloned().collect();
    if chats.is_empty() {
        return Err(format!("checkpoints go to Slack or Teams, and {name} is in neither"));
    }
    file.signing_key.as_ref().ok_or("checkpoints are signed, so this needs a signing_key")?;
    Ok(chats)
}
