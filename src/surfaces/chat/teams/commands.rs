//! Messages to the bot. A question is answered in the person's own chat, wherever it was typed.

use std::{sync::Arc, time::Duration};

use super::{TeamsBot, activity::Activity, adaptive, clicks::identity};
use crate::{
    model::domain::{person::Identity, text::excerpt},
    services::{apis::PlatformError, jobs::backoff},
    surfaces::{
        cards::{Block, Card, Command, Span},
        chat::commands::CommandContext,
    },
};

/// Answers are not stored as jobs, since a person who gets none can ask again.
const REPLY_TRIES: u32 = 3;
const LONGEST_REPLY_WAIT: Duration = Duration::from_secs(10);

impl TeamsBot {
    pub(super) async fn serve_connection(self: Arc<Self>, activity: Activity) {
        if let Err(error) = self.respond(&activity).await {
            tracing::warn!("could not answer a message in Teams: {error}");
        }
    }

    async fn answer(&self, identity: Identity, command: Command, words: &str) -> Card {
        let messenger = &self.messenger;
        CommandContext { app: &self.app, messenger, identity }.answer(command, words).await
    }

    async fn respond(&self, activity: &Activity) -> Result<(), PlatformError> {
        let Some(service_url) = self.api.trusted(activity.service_url()) else { return Ok(()) };
        let here = activity.conversation();
        let say = async |conversation: &str, card: Card| {
            // The id of a channel or a group chat begins with 19.
            let body = adaptive::activity(&card, !conversation.starts_with("19:"));
            with_retries(|| self.messenger.reply(&service_url, conversation, &body)).await.map(drop)
        };
        let text = activity.words();
        let (command, words) = Command::read(&text);
        if command == Command::Help {
            return say(here, introduction(activity)).await;
        }
        let Some(identity) = identity(activity) else {
            return say(here, introduction(activity)).await;
        };
        // A freeze must not depend on whether its answer can be given in private.
        if activity.is_personal() || !words.is_empty() {
            return say(here, self.answer(identity, command, words).await).await;
        }
        let told = async {
            let chat = with_retries(|| self.messenger.open_chat(&service_url, &identity)).await?;
            say(&chat, self.answer(identity.clone(), command, "").await).await
        };
        let words = match told.await {
            Ok(()) => "I have answered in our own chat.",
            Err(error) => {
                tracing::warn!("could not answer in a person's own chat: {error}");
                "I answer that only in private. Add the sayso app for yourself, and ask there."
            }
        };
        say(here, Card::saying(words)).await
    }
}

async fn with_retries<T, F>(send: impl Fn() -> F) -> Result<T, PlatformError>
where
    F: Future<Output = Result<T, PlatformError>>,
{
    for failures in 0..REPLY_TRIES - 1 {
        let wait = match send().await {
            Err(PlatformError::Throttled(wait)) if wait <= LONGEST_REPLY_WAIT => wait,
            Err(PlatformError::Transient(_)) => backoff(failures, LONGEST_REPLY_WAIT),
            other => return other,
        };
        tokio::time::sleep(wait).await;
    }
    send().await
}

/// The help text. In a channel it adds the channel's id, which Teams shows nowhere else.
fn introduction(activity: &Activity) -> Card {
    let mut card = Card::help();
    if activity.is_in_channel() {
        let id = toml::Value::from(excerpt(activity.channel(), 500));
        let advice = "To send approval requests to this channel, put these lines in sayso.toml:";
        card.blocks.extend([
            Block::Divider,
            Block::Line(vec![Span::Plain(advice.to_owned())]),
            Block::Code(format!("[channels.approvals]\nteams = {id}")),
        ]);
    }
    card
}
