//! Button clicks and modal submissions. Payloads here have been authenticated.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{ACKNOWLEDGE_WITHIN, SlackBot, blocks};
use crate::{
    model::domain::{
        notice::{Destination, Message, Platform},
        person::{Identity, Surface},
    },
    surfaces::{
        cards::{Action, Dialog},
        chat::clicks::{Click, Reply},
    },
};

/// Leaves time to open a modal while the click's trigger lasts.
const OPEN_WITHIN: Duration = Duration::from_millis(1200);
/// An update that overtook the acknowledgement would be overwritten by its placeholder.
const PLACEHOLDER_ARRIVES_WITHIN: Duration = Duration::from_millis(500);
const NO_DIALOG: &str = "Slack could not open the dialog. Please try again.";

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
    /// Returns the body of the acknowledgement, if it has one. A decision is stored before that,
    /// unless it takes longer than Slack waits.
    pub(super) async fn interact(&self, payload: Value) -> Option<Value> {
        let origin = origin(&payload)?;
        let action = match payload["type"].as_str()? {
            "block_actions" => Action::decode(payload["actions"][0]["value"].as_str()?)?,
            "view_submission" => origin.submit.clone()?,
            _ => return None,
        };
        let opens_dialog = action.verb.opens_dialog() && payload["view"]["type"] != "modal";
        let channel = origin.card.as_ref().map(|card| card.conversation.clone());
        let mut click = Click {
            identity: Identity::new(Surface::Slack, payload["user"]["id"].as_str()?),
            // The id of a direct message's conversation begins with D.
            is_in_own_chat: channel.as_ref().is_some_and(|id| id.starts_with('D')),
            conversation: channel.map(|address| Destination { platform: Platform::Slack, address }),
            card: origin.card.clone(),
            action,
            // A button in a modal, such as a grant's, also carries what was typed there.
            answers: answers(&payload["view"]["state"]["values"]),
            page_size: blocks::PAGE_SIZE,
        };
        let app = self.app.clone();
        // The work runs in its own task, so that a deadline ends only the wait for it.
        let mut work = tokio::spawn(async move { click.handle(&app).await });
        let is_in_modal = payload["view"]["type"] == "modal";
        let modal = payload["view"]["id"].as_str().filter(|_| is_in_modal).map(str::to_owned);
        let this = Interaction { bot: self.clone(), payload, origin, modal };
        match timeout(if opens_dialog { OPEN_WITHIN } else { ACKNOWLEDGE_WITHIN }, &mut work).await
        {
            Ok(reply) => this.answer(reply.unwrap_or_else(|_| unconfirmed())),
            Err(_) => {
                let placeholder = this.is_submission().then(|| this.update(&working()));
                tokio::spawn(this.answer_late(work, opens_dialog));
                placeholder
            }
        }
    }
}

/// One click or submission, while it is answered.
struct Interaction {
    bot: SlackBot,
    payload: Value,
    origin: Origin,
    /// The id of the modal that the person has open.
    modal: Option<String>,
}

impl Interaction {
    fn is_submission(&self) -> bool {
        self.payload["type"] == "view_submission"
    }

    /// Calls to Slack are not awaited, so that they do not delay the acknowledgement.
    fn answer(self, reply: Reply) -> Option<Value> {
        self.refresh_home();
        let dialog = match reply {
            Reply::Done(_) => return None,
            Reply::Dialog(dialog) => dialog,
            Reply::Note(words) if self.modal.is_some() || self.origin.channel.is_none() => {
                Dialog::saying(&words)
            }
            Reply::Note(words) => {
                tokio::spawn(async move { self.tell_privately(&words).await });
                return None;
            }
        };
        if self.is_submission() {
            return Some(self.update(&dialog));
        }
        tokio::spawn(async move { self.show(&dialog).await });
        None
    }

    /// A click can open a modal only within three seconds, so it is opened first and filled after.
    async fn answer_late(mut self, work: JoinHandle<Reply>, opens_dialog: bool) {
        if opens_dialog {
            self.modal = self.show(&working()).await;
        } else if self.is_submission() {
            sleep(PLACEHOLDER_ARRIVES_WITHIN).await;
        }
        let reply = work.await.unwrap_or_else(|_| unconfirmed());
        self.refresh_home();
        let dialog = match (reply, &self.modal) {
            (Reply::Dialog(dialog), Some(_)) => dialog,
            (Reply::Note(words), Some(_)) => Dialog::saying(&words),
            (Reply::Done(_), Some(_)) => {
                Dialog { title: "Done", ..Dialog::saying("Your decision is recorded.") }
            }
            (Reply::Note(words), None) => return self.tell_privately(&words).await,
            (Reply::Dialog(_), None) if !opens_dialog => {
                return self.tell_privately(NO_DIALOG).await;
            }
            (Reply::Dialog(_) | Reply::Done(_), None) => return,
        };
        self.show(&dialog).await;
    }

    fn refresh_home(&self) {
        if self.origin.channel.is_none() {
            tokio::spawn(self.bot.clone().open_home(self.user().to_owned()));
        }
    }

    fn user(&self) -> &str {
        self.payload["user"]["id"].as_str().unwrap_or_default()
    }

    fn view(&self, dialog: &Dialog) -> Value {
        let submit = dialog.submit.as_ref().map(|button| button.action.clone());
        blocks::modal(dialog, &json!(Origin { submit, ..self.origin.clone() }).to_string())
    }

    fn update(&self, dialog: &Dialog) -> Value {
        json!({ "response_action": "update", "view": self.view(dialog) })
    }

    /// Returns the modal's id.
    async fn show(&self, dialog: &Dialog) -> Option<String> {
        let (method, key, handle) = match &self.modal {
            Some(id) => ("views.update", "view_id", id.as_str()),
            None => ("views.open", "trigger_id", self.payload["trigger_id"].as_str()?),
        };
        match self
            .bot
            .api
            .call(method, &[(key, handle), ("view", &self.view(dialog).to_string())])
            .await
        {
            Ok(shown) => shown["view"]["id"].as_str().map(str::to_owned),
            // The person has closed it.
            Err(error) if error.is("not_found") => None,
            Err(error) => {
                tracing::warn!("Slack did not show a dialog: {error}");
                self.tell_privately(NO_DIALOG).await;
                None
            }
        }
    }

    /// Tells only the person who clicked.
    async fn tell_privately(&self, words: &str) {
        let (Some(channel), api) = (&self.origin.channel, &self.bot.api) else { return };
        let text = blocks::escape(words);
        let thread = self.origin.card.as_ref().filter(|card| card.thread != card.id);
        let thread = thread.map(|card| card.thread.as_str());
        // Without `replace_original: false` this would overwrite the card for everyone.
        let mut message = json!({ "response_type": "ephemeral", "replace_original": false, "mrkdwn": false, "text": text });
        if let Some(thread) = thread {
            message["thread_ts"] = thread.into();
        }
        if api.respond(self.payload["response_url"].as_str().unwrap_or_default(), &message).await {
            return;
        }
        let mut form = vec![
            ("channel", channel.as_str()),
            ("user", self.user()),
            ("text", &text),
            ("parse", "none"),
        ];
        form.extend(thread.map(|thread| ("thread_ts", thread)));
        if let Err(error) = api.call("chat.postEphemeral", &form).await {
            tracing::warn!("could not answer a Slack user privately: {error}");
        }
    }
}

fn working() -> Dialog {
    Dialog { title: "One moment", ..Dialog::saying("sayso is working on it.") }
}

fn unconfirmed() -> Reply {
    Reply::Note("sayso could not confirm that. Check the card, and try again.".to_owned())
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
