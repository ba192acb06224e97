//! Button clicks and modal submissions. Payloads here have been authenticated.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{SlackBot, blocks};
use crate::{
    model::domain::{
        notice::{Destination, Message, Platform},
        person::{Identity, Surface},
    },
    surfaces::{
        cards::{Action, Dialog, Verb},
        chat::clicks::{Click, Reply},
    },
};

/// A modal's payloads do not say where it was opened, so this is kept in its metadata.
#[derive(Clone, Serialize, Deserialize)]
struct Origin {
    /// `None` for the Home tab.
    channel: Option<String>,
    /// `None` for the Home tab and the answer to a command, which only one person sees.
    card: Option<Message>,
    submit: Option<Action>,
}

impl SlackBot {
    /// Returns the body of the acknowledgement, if it has one. A decision is stored before that.
    pub(super) async fn interact(&self, payload: Value) -> Option<Value> {
        let origin = origin(&payload)?;
        let is_submission = payload["type"] == "view_submission";
        let action = match payload["type"].as_str()? {
            "block_actions" => Action::decode(payload["actions"][0]["value"].as_str()?)?,
            "view_submission" => origin.submit.clone()?,
            _ => return None,
        };
        let user = payload["user"]["id"].as_str()?;
        let click = Click {
            identity: Identity::new(Surface::Slack, user),
            conversation: origin.card.as_ref().map(|card| Destination {
                platform: Platform::Slack,
                address: card.conversation.clone(),
            }),
            card: origin.card.clone(),
            action,
            // A button in a modal, such as a grant's, also carries what was typed there.
            answers: answers(&payload["view"]["state"]["values"]),
            page_size: blocks::PAGE_SIZE,
        };
        let reply = click.handle(&self.app).await;
        let is_home = origin.channel.is_none();
        if is_home && (is_submission || matches!(click.action.verb, Verb::Revoke(_))) {
            tokio::spawn(self.clone().publish_home(user.to_owned()));
        }
        let is_in_modal = payload["view"]["type"] == "modal";
        let dialog = match reply {
            Reply::Done(_) => return None,
            Reply::Dialog(dialog) => dialog,
            Reply::Refusal(words) if is_in_modal || is_home => Dialog::saying(&words),
            Reply::Refusal(words) => {
                tokio::spawn(self.clone().tell_privately(payload, origin, words));
                return None;
            }
        };
        let metadata = Origin {
            submit: dialog.submit.as_ref().map(|button| button.action.clone()),
            ..origin.clone()
        };
        let view = blocks::modal(&dialog, &json!(metadata).to_string());
        if is_submission {
            return Some(json!({ "response_action": "update", "view": view }));
        }
        // This is not awaited, so that a slow Slack API does not delay the click's acknowledgement.
        tokio::spawn(self.clone().show(payload, origin, view));
        None
    }

    async fn show(self, payload: Value, origin: Origin, view: Value) {
        let (method, key, handle) = if payload["view"]["type"] == "modal" {
            ("views.update", "view_id", &payload["view"]["id"])
        } else {
            ("views.open", "trigger_id", &payload["trigger_id"])
        };
        let form = [(key, handle.as_str().unwrap_or_default()), ("view", &view.to_string())];
        if let Err(error) = self.api.call(method, &form).await {
            tracing::warn!("Slack did not show a dialog: {error}");
            self.tell_privately(
                payload,
                origin,
                "Slack could not open the dialog. Please try again.".to_owned(),
            )
            .await;
        }
    }

    /// Tells only the person who clicked.
    async fn tell_privately(self, payload: Value, origin: Origin, words: String) {
        let Some(channel) = origin.channel else { return };
        let text = blocks::escape(&words);
        let thread = origin.card.filter(|card| card.thread != card.id).map(|card| card.thread);
        // Without `replace_original: false` this would overwrite the card for everyone.
        let mut message = json!({ "response_type": "ephemeral", "replace_original": false, "mrkdwn": false, "text": text });
        if let Some(thread) = &thread {
            message["thread_ts"] = thread.as_str().into();
        }
        if self.api.respond(payload["response_url"].as_str().unwrap_or_default(), &message).await {
            return;
        }
        let user = payload["user"]["id"].as_str().unwrap_or_default();
        let mut form =
            vec![("channel", channel.as_str()), ("user", user), ("text", &text), ("parse", "none")];
        form.extend(thread.as_deref().map(|thread| ("thread_ts", thread)));
        if let Err(error) = self.api.call("chat.postEphemeral", &form).await {
            tracing::warn!("could not answer a Slack user privately: {error}");
        }
    }
}

fn origin(payload: &Value) -> Option<Origin> {
    if payload["view"]["type"] == "home" {
        return Some(Origin { channel: None, card: None, submit: None });
    }
    if let Some(metadata) = payload["view"]["private_metadata"].as_str() {
        return serde_json::from_str(metadata).ok();
    }
    let container = &payload["container"];
    let channel =
        container["channel_id"].as_str().or(payload["channel"]["id"].as_str())?.to_owned();
    if container["is_ephemeral"] == true {
        return Some(Origin { channel: Some(channel), card: None, submit: None });
    }
    let ts = container["message_ts"].as_str()?;
    let card = Message {
        conversation: channel.clone(),
        id: ts.to_owned(),
        thread: container["thread_ts"].as_str().unwrap_or(ts).to_owned(),
    };
    Some(Origin { channel: Some(channel), card: Some(card), submit: None })
}

fn answers(values: &Value) -> HashMap<String, String> {
    let fields = values.as_object().into_iter().flatten();
    let filled = fields.filter_map(|(name, block)| {
        let input = &block["value"];
        let answer = input["value"].as_str().or(input["selected_options"][0]["value"].as_str())?;
        Some((name.clone(), answer.to_owned()))
    });
    filled.collect()
}
