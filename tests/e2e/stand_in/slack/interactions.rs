//! What Slack sends to sayso when a person presses a button or submits a modal.

use std::future::ready;
use std::time::Instant;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::Slack;
use super::block_kit::list;
use super::reading::id_of;
use super::workspace::{APP, BOT, Click, TEAM, channel_name, is_placeholder, user_id};
use crate::harness::{Button, Entries, Json, Reply, clock, eventually, mailbox, seconds};
use crate::stand_in::record;

pub const SIGNING_SECRET: &str = "5f0c1d7e9a3b4c68d2e1f07a6b5c4d39";
const INTERACTIVE: &str = "interactive";

impl Slack {
    /// The `block_actions` payload of a press, for a test to deliver as it is or altered.
    pub fn click(&self, person: &str, button: &Button) -> Value {
        let payload = self.interaction("block_actions", person);
        let workspace = &mut *self.workspace();
        let container = &button.handle["container"];
        let user = user_id(person);
        let response_url = format!("{}/actions/{}", self.url, payload["trigger_id"].text());
        let home = workspace.homes.get(&user).filter(|home| home["id"] == container["view_id"]);
        let place = if let Some(home) = home.cloned() {
            workspace.modals.remove(&user);
            json!({"view": home})
        } else if container["type"] == "view" {
            json!({"view": workspace.modals[&user]})
        } else if container["is_ephemeral"] == true {
            workspace.modals.remove(&user);
            json!({"channel": {"id": container["channel_id"]}, "response_url": response_url})
        } else {
            workspace.modals.remove(&user);
            let (channel, ts) = (container["channel_id"].text(), container["message_ts"].text());
            let content = &workspace
                .messages
                .iter()
                .find(|message| message.ts == ts)
                .expect("the card")
                .content;
            json!({
                "channel": {"id": channel, "name": channel_name(channel)},
                "message": {
                    "type": "message", "ts": ts, "bot_id": BOT,
                    "text": content["text"], "blocks": content["blocks"],
                },
                "response_url": response_url,
            })
        };
        let action =
            button.handle["action"].clone().with(json!({"action_ts": workspace.next_ts()}));
        payload.with(place).with(json!({"container": container, "actions": [action]}))
    }

    /// Sends an interaction as Slack does, which sayso must acknowledge within three seconds.
    /// Returns the acknowledgement's payload, or null.
    pub async fn deliver(&self, payload: &Value) -> Value {
        self.deliver_as(INTERACTIVE, payload).await
    }

    /// `kind` is the type of Socket Mode's envelope, which over HTTP decides the route.
    pub async fn deliver_as(&self, kind: &str, payload: &Value) -> Value {
        if self.workspace().sockets.are_on() {
            return self.newest_socket().await.deliver(kind, payload).await;
        }
        let signed = Signed::new(kind, payload, SIGNING_SECRET, 0);
        record(
            &format!("slack-{}", signed.route),
            &json!({"secret": SIGNING_SECRET, "headers": signed.headers(), "body": signed.body}),
        );
        let start = Instant::now();
        let reply = self.send(signed).await;
        assert_eq!(reply.status, 200, "Slack shows the person an error: {}", reply.text);
        assert!(start.elapsed() < seconds(3), "acknowledged after {:?}", start.elapsed());
        if reply.text.is_empty() { Value::Null } else { reply.json(200) }
    }

    /// Sends an interaction as someone who may not be Slack.
    pub async fn deliver_signed_with(
        &self,
        payload: &Value,
        secret: &str,
        clock_error: i64,
    ) -> Reply {
        self.send_as(INTERACTIVE, payload, secret, clock_error).await
    }

    pub async fn send_as(
        &self,
        kind: &str,
        payload: &Value,
        secret: &str,
        clock_error: i64,
    ) -> Reply {
        self.send(Signed::new(kind, payload, secret, clock_error)).await
    }

    pub(super) async fn submit_modal(&self, person: &str, entries: &Entries) {
        let user = user_id(person);
        let view = self.workspace().modals.get(&user).cloned().expect("an open modal");
        assert!(view["submit"].is_object(), "this modal has no submit button");
        let filled = view.clone().with(json!({"state": {"values": state_values(&view, entries)}}));
        let answer = self
            .deliver(
                &self
                    .interaction("view_submission", person)
                    .with(json!({"view": filled, "response_urls": []})),
            )
            .await;

        self.take_answer(&user, &view, answer);
        let (slack, user) = (self.clone(), user.clone());
        let is_filled = move || {
            ready(
                slack
                    .workspace()
                    .modals
                    .get(&user)
                    .is_none_or(|it| !is_placeholder(it))
                    .then_some(()),
            )
        };
        eventually("the answer to a form", is_filled).await;
    }

    fn take_answer(&self, user: &str, view: &Value, answer: Value) {
        let workspace = &mut *self.workspace();
        let answer = if answer.is_null() { json!({"response_action": "clear"}) } else { answer };
        match answer["response_action"].as_str() {
            Some("clear") => drop(workspace.modals.remove(user)),
            Some("update") => drop(
                workspace
                    .show_view(user, view["id"].text(), &answer["view"])
                    .expect("a valid modal"),
            ),
            _ => panic!("the stand-in does not know this answer to a modal: {answer}"),
        }
    }

    pub(super) fn interaction(&self, kind: &str, person: &str) -> Value {
        let workspace = &mut *self.workspace();
        let trigger = format!("{}.trigger", workspace.next_ts());
        workspace.clicks.insert(
            trigger.clone(),
            Click { user: user_id(person), at: Instant::now(), trigger_used: false, responses: 0 },
        );
        let team = workspace.directory.team_of(&user_id(person));
        json!({
            "type": kind,
            "user": {"id": user_id(person), "username": mailbox(person), "team_id": team},
            "team": {"id": TEAM, "domain": "example"},
            "enterprise": null,
            "is_enterprise_install": false,
            "api_app_id": APP,
            "token": "deprecated",
            "trigger_id": trigger,
        })
    }

    async fn send(&self, signed: Signed) -> Reply {
        let mut request =
            self.client.post(format!("{}/{}", self.workspace().base_url, signed.route));
        for (name, value) in signed.headers().as_object().expect("an object") {
            request = request.header(name, value.text());
        }
        Reply::to(request.body(signed.body)).await
    }
}

struct Signed {
    route: &'static str,
    body: String,
    timestamp: i64,
    signature: String,
}

impl Signed {
    fn new(kind: &str, payload: &Value, secret: &str, clock_error: i64) -> Self {
        let (route, body) = match kind {
            "events_api" => ("events", Ok(payload.to_string())),
            "slash_commands" => ("commands", serde_urlencoded::to_string(payload)),
            _ => ("interactions", serde_urlencoded::to_string([("payload", payload.to_string())])),
        };
        let body = body.expect("a form");
        let timestamp = clock::now().timestamp() + clock_error;
        let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("a key of any length");
        let signature =
            hex::encode(mac.chain_update(format!("v0:{timestamp}:{body}")).finalize().into_bytes());
        Self { route, body, timestamp, signature }
    }

    fn headers(&self) -> Value {
        let format = if self.route == "events" { "json" } else { "x-www-form-urlencoded" };
        json!({
            "content-type": format!("application/{format}"),
            "x-slack-request-timestamp": self.timestamp.to_string(),
            "x-slack-signature": format!("v0={}", self.signature),
        })
    }
}

/// `view.state.values` for what the person entered, within what Slack's client would let them
/// submit.
fn state_values(view: &Value, entries: &Entries) -> Value {
    let mut values = json!({});
    let mut used = 0;
    for (position, block) in
        list(&view["blocks"]).iter().enumerate().filter(|(_, block)| block["type"] == "input")
    {
        let (label, element) = (block["label"]["text"].text(), &block["element"]);
        let (count, state) = if element["type"] == "checkboxes" {
            let is_ticked = |option: &&Value| {
                entries.ticked.iter().any(|label| option["text"]["text"] == *label)
            };
            let selected: Vec<_> = list(&element["options"]).iter().filter(is_ticked).collect();
            (selected.len(), json!({"type": "checkboxes", "selected_options": selected}))
        } else {
            let typed = entries.typed.get(label);
            let most = element["max_length"].as_u64().unwrap_or(3_000);
            assert!(
                typed.is_none_or(|text| text.chars().count() as u64 <= most),
                "{label:?} takes {most} characters"
            );
            let value = typed.map(String::as_str).or(element["initial_value"].as_str());
            let value = value.filter(|text| !text.is_empty());
            (usize::from(typed.is_some()), json!({"type": "plain_text_input", "value": value}))
        };
        assert!(
            state["value"].is_string()
                || state["selected_options"][0].is_object()
                || block["optional"] == true,
            "Slack does not submit a form without {label:?}"
        );
        values[id_of(block, "block_id", position)] = json!({id_of(element, "action_id", 0): state});
        used += count;
    }
    assert_eq!(
        used,
        entries.typed.len() + entries.ticked.len(),
        "the modal lacks a field: {}",
        view["blocks"]
    );
    values
}
