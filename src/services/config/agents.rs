//! `[agents.*]`.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

use super::{
    People,
    channels::channel_name,
    file::{self, File},
    framework,
    place::Place,
    resume::Resume,
    tokens::TokenDigest,
};
use crate::model::{
    domain::{audience::Audience, json::RawJson, person::Viewers, time::Timestamp},
    frameworks::Profile,
    signing::webhook::WebhookSecret,
};

#[derive(Clone)]
pub struct Agent {
    pub name: String,
    pub secrets: Vec<WebhookSecret>,
    /// These are good only at the MCP gateway.
    pub tokens: Vec<TokenDigest>,
    /// When the overlap after a rotation ends. From then on only the first secret works.
    pub overlap_ends: Option<Timestamp>,
    /// Only keys that people were given work, and not the secrets themselves.
    pub has_personal_keys: bool,
    pub resume: Option<Resume>,
    pub profile: Option<Profile>,
    pub channel: Option<String>,
    /// Applies to each of its calls, beside what the rules say.
    pub audience: Audience,
    /// The rate limiter, which is kept across reloads.
    pub rate: Arc<DefaultDirectRateLimiter>,
    /// The agent's settings, without those that could hold a secret.
    pub settings: RawJson,
}

impl Agent {
    pub fn secrets_at(&self, now: Timestamp) -> &[WebhookSecret] {
        match self.overlap_ends {
            Some(end) if end <= now => &self.secrets[..1],
            _ => &self.secrets,
        }
    }
}

pub(super) fn check(file: &File, people: &People, root: &Place) -> BTreeMap<String, Agent> {
    let place = root.at("agents");
    if file.agents.is_empty() {
        place.fail("add at least one [agents.NAME] with a secret or a token");
    }
    let checked = file.agents.iter().map(|(name, agent)| {
        let place = place.at(name);
        place.check(check_name(name));
        (name.clone(), check_one(name, agent, file, people, &place))
    });
    checked.collect()
}

pub(super) fn check_name(name: &str) -> Result<(), &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.len() > 64 || !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_plain) {
        return Err(
            "an agent's name is part of a URL: use up to 64 letters, digits, dots, - and _",
        );
    }
    Ok(())
}

/// Checks one agent, whether it comes from the file or is registered.
pub(super) fn check_one(
    name: &str,
    agent: &file::Agent,
    file: &File,
    people: &People,
    place: &Place,
) -> Agent {
    if agent.secret.is_none() {
        if agent.token.is_none() {
            place.fail("needs a `secret`, or a `token` if it calls only the MCP gateway");
        } else if agent.resume_url.is_some() || agent.personal_keys == Some(true) {
            place.fail("needs a `secret` for its resume_url or personal_keys");
        }
    }
    if agent.resume_url.is_none() {
        let unused = place.keys().filter(|key| key.starts_with("resume_"));
        unused.for_each(|key| place.at(key).fail("has no effect without resume_url"));
    }
    // A direct resume gets longer, because the framework runs the tools and the model before it
    // answers.
    let max_wait = Duration::from_secs(if agent.direct == Some(true) { 300 } else { 30 });
    let timeout = agent.resume_timeout.map_or(max_wait, |span| span.0);
    Agent {
        name: name.to_owned(),
        secrets: agent.secret.iter().flat_map(|it| it.parse(&place.at("secret"))).collect(),
        tokens: (agent.token.iter())
            .flat_map(|it| it.check_each(&place.at("token"), TokenDigest::check))
            .collect(),
        overlap_ends: None,
        has_personal_keys: agent.personal_keys == Some(true),
        profile: framework::check(agent, place),
        resume: agent
            .resume_url
            .as_ref()
            .and_then(|url| Resume::check(url, &agent.resume_headers, timeout, place)),
        channel: agent
            .channel
            .as_ref()
            .and_then(|channel| place.at("channel").check(channel_name(file, channel))),
        audience: Audience {
            viewers: Viewers::only((agent.viewers.as_ref()).map(|names| {
                people.check_names(names, People::group_or_person, &place.at("viewers"))
            })),
            is_private: agent.private.unwrap_or(agent.viewers.is_some()),
        },
        rate: Arc::new(RateLimiter::direct(Quota::per_second(file.limits.requests_per_second))),
        settings: RawJson::of(agent),
    }
}
