//! What is between one person and the app: `/sayso`, the Home tab and direct messages.

use std::future::ready;

use serde_json::{Value, json};

use super::web_api::{Failure, Outcome, field, require};
use super::workspace::{APP, TEAM, Workspace, channel_id, email_of, user_id};
use super::{Slack, block_kit, reading};
use crate::harness::{Json, Page, eventually, mailbox};

/// The conversation between the app and a user.
pub fn direct_channel(user: &str) -> String {
    user.replacen('U', "D", 1)
}

impl Slack {
    pub(super) async fn slash_command(&self, person: &str, text: &str) -> Page {
        let channel = channel_id("general");
        let trigger = self.interaction("command", person)["trigger_id"].text().to_owned();
        let command = json!({
            "response_url": format!("{}/actions/{trigger}", self.url),
            "command": "/sayso", "text": text, "team_id": TEAM, "api_app_id": APP,
            "channel_id": channel, "user_id": user_id(person), "user_name": mailbox(person),
            "is_enterprise_install": "false",
        });
        let mut answer = self.deliver_as("slash_commands", &command).await;
        if answer.is_null() {
            let (slack, user) = (self.clone(), user_id(person));
            let late = move || ready(slack.workspace().late_answers.remove(&user));
            answer = eventually("the answer to a command", late).await;
        }
        assert_eq!(answer["response_type"], "ephemeral", "the whole channel sees: {answer}");
        let workspace = &mut *self.workspace();
        assert!(workspace.check_content(&answer).is_ok(), "Slack refuses: {answer}");
        let container = json!({
            "type": "message", "message_ts": workspace.next_ts(), "channel_id": channel,
            "is_ephemeral": true,
        });
        reading::content(&answer, &container)
    }

    pub async fn opens_tab(&self, person: &str, tab: &str) {
        let user = user_id(person);
        self.workspace().homes.remove(&user);
        let event = json!({
            "type": "app_home_opened", "user": user, "channel": direct_channel(&user), "tab": tab,
        });
        let callback = json!({
            "type": "event_callback", "team_id": TEAM, "api_app_id": APP, "event": event,
            "event_id": format!("Ev{}", self.workspace().next_ts()),
        });
        assert_eq!(self.deliver_as("events_api", &callback).await, Value::Null);
    }

    /// Waits until the person's Home tab holds these words.
    pub async fn home_saying(&self, person: &str, words: &str) -> Page {
        eventually(&format!("a Home tab that says {words:?}"), async || {
            let page = self.workspace().homes.get(&user_id(person)).map(reading::home);
            page.filter(|page| page.text.contains(words))
        })
        .await
    }
}

impl Workspace {
    pub(super) fn publish_view(&mut self, arguments: &Value) -> Outcome {
        let (user, view) = (field(arguments, "user_id"), &arguments["view"]);
        require(email_of(user).is_some(), "invalid_arguments", "user_id is a user's id")?;
        block_kit::check_home(view)
            .map_err(|rule| Failure::Violation("invalid_arguments", rule))?;
        let view = view.clone().with(json!({"id": format!("V{user}"), "private_metadata": ""}));
        self.homes.insert(user.to_owned(), view.clone());
        Ok(json!({"view": view}))
    }
}
