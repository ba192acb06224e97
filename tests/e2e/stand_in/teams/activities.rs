//! What Teams sends to sayso, and what it does with the answer to a click.

use std::future::ready;
use std::time::Instant;

use serde_json::{Value, json};
use uuid::Uuid;

use super::Teams;
use super::adaptive::{self, CARD, elements};
use super::reading;
use super::tenant::{APP, Form, TENANT, channel_id, chat_id, is_chat, object_id, user_id};
use super::tokens::{Token, published_keys};
use crate::harness::{
    ADA, Button, Entries, Json, Page, Platform, Reply, clock, eventually, mailbox, seconds,
};
use crate::stand_in::record;

const EXECUTE: &str = "adaptiveCard/action";
const NOTE: &str = "application/vnd.microsoft.activity.message";

impl Teams {
    /// The invoke of a press, for a test to deliver as it is or altered.
    pub fn click(&self, person: &str, button: &Button) -> Value {
        self.invoke(person, button.handle["message"].text(), &button.handle["action"], json!({}))
    }

    /// The event of the app being added to a channel or removed from it, which takes effect now.
    pub fn installation(&self, channel: &str, action: &str) -> Value {
        let id = channel_id(channel);
        self.tenant().channels.insert(id.clone(), action == "add");
        let mut event = self.activity("installationUpdate", ADA, &id);
        event["channelData"]["settings"] = json!({"selectedChannel": {"id": id}});
        event.with(json!({"action": action}))
    }

    /// A message that begins a thread by mentioning the bot.
    pub fn mention(&self, person: &str, channel: &str) -> Value {
        let id = self.tenant().next_id();
        let conversation = format!("{};messageid={id}", channel_id(channel));
        self.tenant().threads.insert(conversation.clone());
        let message = self.activity("message", person, &conversation);
        let bot =
            json!({"type": "mention", "text": "<at>sayso</at>", "mentioned": message["recipient"]});
        message.with(json!({"id": id, "text": "<at>sayso</at> hello", "entities": [bot]}))
    }

    /// Sends a properly signed activity, which sayso must answer with 200 within ten seconds.
    pub async fn deliver(&self, activity: &Value) -> Reply {
        let start = Instant::now();
        let reply = self.deliver_signed(activity).await;
        assert_eq!(reply.status, 200, "Teams shows the person an error: {}", reply.text);
        if start.elapsed() > seconds(10) {
            self.tenant().violations.push(format!("answered after {:?}", start.elapsed()));
        }
        reply
    }

    /// Sends a properly signed activity that sayso may turn away.
    pub async fn deliver_signed(&self, activity: &Value) -> Reply {
        self.send(activity, &Token::for_service(activity["serviceUrl"].text()).bearer()).await
    }

    /// Whether sayso takes an activity with this `Authorization` header. The verdict is recorded,
    /// for Microsoft's library to give a second opinion.
    pub async fn is_accepted(&self, name: &str, activity: &Value, authorization: &str) -> bool {
        let reply = self.send(activity, authorization).await;
        assert!(matches!(reply.status, 200 | 401 | 403), "{name}: {reply:?}");
        let keys = published_keys(self.tenant().has_new_key);
        let verdict = json!({
            "name": name, "authorization": authorization, "service_url": activity["serviceUrl"],
            "app_id": APP, "keys": keys, "accepted": reply.status == 200,
            "at": clock::now().timestamp(),
        });
        record("teams-tokens", &verdict);
        reply.status == 200
    }

    /// Sends a message in the person's own chat, and waits for the answer.
    pub(super) async fn write_to_bot(&self, person: &str, text: &str) -> Page {
        let (chat, place) = (chat_id(person), self.direct_messages(person).len());
        self.tenant().channels.insert(chat.clone(), true);
        self.deliver(&self.activity("message", person, &chat).with(json!({"text": text}))).await;
        // The compiler cannot tell that a borrowing async closure is `Send`.
        let (teams, person) = (self.clone(), person.to_owned());
        let answer = move || ready(teams.direct_messages(&person).into_iter().nth(place));
        eventually("an answer", answer).await
    }

    pub(super) async fn press_button(&self, person: &str, button: &Button) {
        if button.handle["in_form"] == false {
            self.tenant().forms.remove(person);
        }
        self.execute(person, &self.click(person, button)).await;
    }

    pub(super) async fn submit_form(&self, person: &str, entries: &Entries) {
        let Form { card, message, .. } = self.open_form_of(person);
        let action = reading::submit_action(&card).expect("a form with a submit button");
        let inputs = input_values(&card, entries);
        let sent = if action["associatedInputs"] == "none" { json!({}) } else { inputs };
        self.execute(person, &self.invoke(person, &message, action, sent)).await;
    }

    fn open_form_of(&self, person: &str) -> Form {
        self.tenant().forms.get(person).cloned().expect("an open form")
    }

    /// Delivers an invoke, and shows the answer to the person who clicked.
    async fn execute(&self, person: &str, invoke: &Value) {
        let reply = self.deliver(invoke).await;
        if invoke["name"] != EXECUTE {
            return self.show_dialog(person, invoke, &reply);
        }
        let answer = reply.json(200);
        assert_eq!(answer["statusCode"], 200, "Teams shows the person an error: {answer}");
        let (tenant, value) = (&mut *self.tenant(), &answer["value"]);
        match answer["type"].text() {
            NOTE => tenant.notes.entry(person.into()).or_default().push(value.text().into()),
            CARD => tenant
                .violations
                .extend(adaptive::check(value).and(adaptive::check_buttons(value, false)).err()),
            _ => panic!("Teams does not know this answer to a click: {answer}"),
        }
    }

    fn show_dialog(&self, person: &str, invoke: &Value, reply: &Reply) {
        let tenant = &mut *self.tenant();
        if reply.text.is_empty() {
            assert_eq!(invoke["name"], "task/submit", "Teams shows the person an error");
            return drop(tenant.forms.remove(person));
        }
        let task = &reply.json(200)["task"];
        let (window, card) = (&task["value"], &task["value"]["card"]["content"]);
        assert!(task["type"] == "continue" && window["card"]["contentType"] == CARD, "{task}");
        tenant
            .violations
            .extend(adaptive::check(card).and(adaptive::check_buttons(card, true)).err());
        let (message, title) = (invoke["replyToId"].text().into(), window["title"].text().into());
        let form = Form { card: card.clone(), message, title };
        // A dialog that opens only to say something is a private note.
        if invoke["name"] == "task/fetch" && form.title == "sayso" {
            let words = reading::paragraph(&card["body"][0]);
            tenant.notes.entry(person.into()).or_default().push(words);
        }
        tenant.forms.insert(person.to_owned(), form);
    }

    fn invoke(&self, person: &str, message: &str, action: &Value, inputs: Value) -> Value {
        let conversation = (self.tenant().messages.iter())
            .find(|posted| posted.id == message)
            .expect("the card")
            .conversation();
        // An input overwrites data of the same name.
        let data = action.get("data").cloned().unwrap_or(json!({})).with(inputs);
        let (name, value) = match action["type"].text() {
            "Action.Execute" => {
                let action = action.clone().with(json!({"data": data}));
                (EXECUTE, json!({"action": action, "trigger": "manual"}))
            }
            _ if data["msteams"]["type"] == "task/fetch" => ("task/fetch", json!({"data": data})),
            _ => ("task/submit", json!({"data": data})),
        };
        let invoke = json!({"name": name, "replyToId": message, "value": value});
        self.activity("invoke", person, &conversation).with(invoke)
    }

    fn activity(&self, kind: &str, person: &str, conversation: &str) -> Value {
        let mut activity = json!({
            "type": kind,
            "id": format!("f:{}", Uuid::now_v7()),
            "timestamp": clock::now().to_rfc3339(),
            "channelId": "msteams",
            "serviceUrl": self.service_url(),
            "from": {
                "id": user_id(person), "name": mailbox(person), "aadObjectId": object_id(person),
            },
            "recipient": {"id": format!("28:{APP}"), "name": "sayso"},
            "conversation": {
                "id": conversation, "isGroup": true, "conversationType": "channel",
                "tenantId": TENANT,
            },
            "channelData": {
                "tenant": {"id": TENANT},
                "team": {"id": channel_id("general")},
                "channel": {"id": conversation.split(';').next()},
            },
            "entities": [{"type": "clientInfo", "locale": "en-US"}],
        });
        if is_chat(conversation) {
            activity["conversation"] =
                json!({"id": conversation, "conversationType": "personal", "tenantId": TENANT});
            activity["channelData"] = json!({"tenant": {"id": TENANT}});
        }
        activity
    }

    async fn send(&self, activity: &Value, authorization: &str) -> Reply {
        let mut request = self.client.post(&self.tenant().endpoint).json(activity);
        if !authorization.is_empty() {
            request = request.header("authorization", authorization);
        }
        Reply::to(request).await
    }
}

/// What the person entered, by input id, within what Teams' client would let them submit.
fn input_values(card: &Value, entries: &Entries) -> Value {
    let mut values = json!({});
    let mut used = 0;
    for pair in elements(card).windows(2).filter(|pair| reading::is_input(pair[1])) {
        let (above, input) = (pair[0], pair[1]);
        let label =
            input["label"].as_str().map_or_else(|| reading::paragraph(above), str::to_owned);
        let id = input["id"].text();
        if input["type"] == "Input.Toggle" {
            let is_ticked = entries.ticked.iter().any(|label| input["title"] == *label);
            // A toggle that is off is sent too.
            let key = if is_ticked { "valueOn" } else { "valueOff" };
            values[id] = input.get(key).cloned().unwrap_or(is_ticked.to_string().into());
            used += usize::from(is_ticked);
        } else if let Some(text) = entries.typed.get(&label) {
            let most = input["maxLength"].as_u64().unwrap_or(u64::MAX);
            assert!(text.encode_utf16().count() as u64 <= most, "{id} takes {most} characters");
            values[id] = text.as_str().into();
            used += 1;
        } else if input["value"].as_str().is_some_and(|text| !text.is_empty()) {
            values[id] = input["value"].clone();
        } else {
            assert!(input["isRequired"] != true, "Teams does not submit a form without {id}");
        }
    }
    assert_eq!(used, entries.typed.len() + entries.ticked.len(), "the form lacks a field: {card}");
    values
}
