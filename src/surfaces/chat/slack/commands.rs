//! `/sayso` and the Home tab. Payloads here have been authenticated.

use serde_json::{Value, json};

use super::{SlackBot, blocks, messenger::SlackMessenger};
use crate::{
    model::domain::person::{Identity, Surface},
    surfaces::{
        cards::{Block, Card, Command},
        chat::commands::CommandContext,
    },
};

impl SlackBot {
    /// Returns the body of the acknowledgement, which Slack shows to the person alone.
    pub(super) async fn command(&self, payload: &Value) -> Option<Value> {
        // Slack escapes these three characters in what a person types.
        let text = payload["text"].as_str().unwrap_or_default();
        let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        let (command, words) = Command::read(&text);
        let card = self.answer(payload["user_id"].as_str()?, command, words).await;
        Some(json!({
            "response_type": "ephemeral",
            "unfurl_links": false,
            "unfurl_media": false,
            "text": blocks::escape(&card.headline),
            "blocks": blocks::render(&card.blocks),
        }))
    }

    /// Slack may repeat an event, which only draws the tab again.
    pub(super) fn event(&self, payload: &Value) {
        let event = &payload["event"];
        if event["type"] == "app_home_opened"
            && event["tab"] == "home"
            && let Some(user) = event["user"].as_str()
        {
            tokio::spawn(self.clone().publish_home(user.to_owned()));
        }
    }

    pub(super) async fn publish_home(self, user: String) {
        let (pending, grants) = tokio::join!(
            self.answer(&user, Command::Pending, ""),
            self.answer(&user, Command::Grants, "")
        );
        // For a stranger, or when the look-up fails, both answers are the same message.
        let mut answers = vec![pending.blocks, grants.blocks];
        answers.dedup();
        let blocks = blocks::render(&answers.join(&Block::Divider));
        let view = json!({ "type": "home", "blocks": blocks }).to_string();
        let form = [("user_id", user.as_str()), ("view", &view)];
        if let Err(error) = self.api.call("views.publish", &form).await {
            tracing::warn!("Slack did not show a Home tab: {error}");
        }
    }

    async fn answer(&self, user: &str, command: Command, words: &str) -> Card {
        let messenger = &SlackMessenger(self.api.clone());
        let identity = Identity::new(Surface::Slack, user);
        CommandContext { app: &self.app, messenger, identity }.answer(command, words).await
    }
}
