//! `/sayso`, and events. Payloads here have been authenticated.

use serde_json::{Value, json};

use super::{ACKNOWLEDGE_WITHIN, SlackBot, blocks, messenger::SlackMessenger};
use crate::{
    model::domain::person::{Identity, Surface},
    surfaces::{
        cards::{Card, Command},
        chat::commands::CommandContext,
    },
};

impl SlackBot {
    /// Returns the body of the acknowledgement, which Slack shows to the person alone.
    pub(super) async fn command(&self, payload: &Value) -> Option<Value> {
        // Slack escapes these three characters in what a person types.
        let text = payload["text"].as_str().unwrap_or_default();
        let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        let (bot, user) = (self.clone(), payload["user_id"].as_str()?.to_owned());
        let mut work = tokio::spawn(async move {
            let (command, words) = Command::read(&text);
            in_private(&bot.answer(&user, command, words).await)
        });
        if let Ok(answer) = tokio::time::timeout(ACKNOWLEDGE_WITHIN, &mut work).await {
            return answer.ok();
        }
        let (api, url) = (self.api.clone(), payload["response_url"].as_str()?.to_owned());
        tokio::spawn(async move {
            if let Ok(answer) = work.await
                && !api.respond(&url, &answer).await
            {
                tracing::warn!("Slack did not take the answer to a command");
            }
        });
        None
    }

    /// Slack may repeat an event, which only draws the tab again.
    pub(super) fn event(&self, payload: &Value) {
        let event = &payload["event"];
        if event["type"] == "app_home_opened"
            && event["tab"] == "home"
            && let Some(user) = event["user"].as_str()
        {
            tokio::spawn(self.clone().open_home(user.to_owned()));
        }
    }

    pub(super) async fn answer(&self, user: &str, command: Command, words: &str) -> Card {
        let messenger = &SlackMessenger(self.api.clone());
        let identity = Identity::new(Surface::Slack, user);
        CommandContext { app: &self.app, messenger, identity }.answer(command, words).await
    }
}

fn in_private(card: &Card) -> Value {
    json!({
        "response_type": "ephemeral",
        "replace_original": false,
        "unfurl_links": false,
        "unfurl_media": false,
        "text": blocks::escape(&card.headline),
        "blocks": blocks::render(&card.blocks),
    })
}
