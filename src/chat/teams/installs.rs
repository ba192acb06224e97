//! Everything but clicks: the app being added or removed, and people mentioning it.

use std::{sync::Arc, time::Duration};

use super::{TeamsBot, activity::Activity};
use crate::{
    domain::text::excerpt,
    jobs::backoff,
    platforms::PlatformError,
    store::{Install, StoreError},
    view::{Block, Card, Span},
};

/// The answer to a mention is not worth a stored job: whoever gets none asks again.
const REPLY_TRIES: u32 = 3;
const LONGEST_REPLY_WAIT: Duration = Duration::from_secs(10);

impl TeamsBot {
    pub(super) async fn observe(self: Arc<Self>, activity: Activity) -> Result<(), StoreError> {
        match (activity.text("/type").unwrap_or_default(), activity.text("/action")) {
            ("installationUpdate", Some("add" | "add-upgrade")) => {
                self.note(&activity, false).await
            }
            ("installationUpdate", Some("remove" | "remove-upgrade")) => {
                self.note(&activity, true).await
            }
            ("conversationUpdate", _) if activity.lists_bot("membersAdded", "/id") => {
                self.note(&activity, false).await
            }
            ("conversationUpdate", _) if activity.lists_bot("membersRemoved", "/id") => {
                self.note(&activity, true).await
            }
            ("message", _) if activity.lists_bot("entities", "/mentioned/id") => {
                self.note_presence(&activity).await?;
                tokio::spawn(self.introduce(activity));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// A click or a mention shows that the app is there, even if its installation went unheard.
    pub(super) async fn note_presence(&self, activity: &Activity) -> Result<(), StoreError> {
        let known = self.approvals.store.install(activity.channel()).await?;
        match known {
            Some(known) if !known.is_removed && known.service_url == activity.service_url() => {
                Ok(())
            }
            _ => self.note(activity, false).await,
        }
    }

    async fn note(&self, activity: &Activity, is_removed: bool) -> Result<(), StoreError> {
        if !activity.is_in_channel() {
            return Ok(());
        }
        let service_url = activity.service_url().to_owned();
        if self.api.trusted(&service_url).is_none() {
            tracing::warn!(
                "Teams named the service URL {}, which is not trusted; if it is right, set teams.service_url",
                excerpt(&service_url, 200)
            );
            return Ok(());
        }
        let (install, now) = (Install { service_url, is_removed }, self.approvals.clock.now());
        self.approvals.store.save_install(activity.channel(), activity.team(), &install, now).await
    }

    async fn introduce(self: Arc<Self>, activity: Activity) {
        let Some(service_url) = self.api.trusted(activity.service_url()) else { return };
        let card = introduction(activity.is_in_channel().then(|| activity.channel()));
        for failures in 0..REPLY_TRIES {
            let sent = self.messenger.reply(&service_url, activity.conversation(), &card);
            let Err(error) = sent.await else { return };
            tracing::warn!("could not answer a mention in Teams: {error}");
            let wait = match error {
                PlatformError::Throttled(wait) if wait <= LONGEST_REPLY_WAIT => wait,
                PlatformError::Transient(_) => backoff(failures, LONGEST_REPLY_WAIT),
                _ => return,
            };
            tokio::time::sleep(wait).await;
        }
    }
}

fn introduction(channel: Option<&str>) -> Card {
    let line = |words: &str| Block::Line(vec![Span::Plain(words.to_owned())]);
    let headline = "Send approval requests to a channel".to_owned();
    let mut blocks = vec![Block::Line(vec![Span::Strong(headline.clone())])];
    match channel {
        Some(channel) => {
            let id = toml::Value::from(excerpt(channel, 500));
            blocks.extend([
                line("For this channel, put these lines in sayso.toml and restart sayso:"),
                Block::Code(format!("[channels.approvals]\nteams = {id}")),
            ]);
        }
        None => blocks.push(line("Mention me in a team's channel, and I will reply with its id.")),
    }
    Card { headline, blocks }
}
