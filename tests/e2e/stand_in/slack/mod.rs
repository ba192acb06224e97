//! A stand-in Slack workspace. It answers as Slack does, and notes as a violation whatever Slack
//! would refuse or punish.

mod block_kit;
mod directory;
mod interactions;
mod personal;
mod reading;
mod socket;
mod throttle;
mod web_api;
mod workspace;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use futures_util::future::BoxFuture;
use serde_json::json;
use toml::Table;

pub use self::directory::Account;
pub use self::interactions::SIGNING_SECRET;
use self::socket::APP_TOKEN;
pub use self::workspace::{ApiCall, Fault};
use self::workspace::{BOT_TOKEN, Posted, Workspace, channel_id, is_placeholder, user_id};
use crate::harness::{
    Button, Chat, Entries, Loopback, Message, Page, Platform, http_client, seconds, table_at,
};

/// An empty user group, which makes each cold look-up one call longer.
const COLD_GROUP: &str = "S0NOBODY";

#[derive(Clone)]
pub struct Slack {
    url: String,
    client: reqwest::Client,
    workspace: Arc<Mutex<Workspace>>,
}

impl Slack {
    pub async fn start() -> Self {
        let port = Loopback::bind().await;
        let slack = Self {
            url: port.url.clone(),
            client: http_client(),
            workspace: Arc::new(Mutex::new(Workspace::new())),
        };
        port.serve(web_api::routes(slack.clone()));
        slack
    }

    /// Nobody's id is configured, and each call to the directory takes a second.
    pub async fn start_cold() -> Self {
        let slack = Self::start().await;
        slack.set_user_group(COLD_GROUP, &[]);
        slack.workspace().directory.is_cold = true;
        slack
    }

    pub fn chat(&self) -> Chat {
        Chat::on(self.clone())
    }

    /// Scripts the next call of a Web API method, or of `response_url`.
    pub fn fails_next(&self, method: &str, fault: Fault) {
        self.workspace().faults.entry(method.to_owned()).or_default().push_back(fault);
    }

    /// Adds the messages that a stored database says were posted before the test began.
    pub fn holds_earlier_messages(&self, channel: &str, count: usize) {
        let mut workspace = self.workspace();
        for _ in 0..count {
            let (channel, ts) = (channel.to_owned(), workspace.next_ts());
            let content = json!({"text": "An earlier card", "blocks": []});
            workspace.messages.push(Posted { channel, ts, thread_ts: None, content });
        }
    }

    pub fn set_bot_in_channel(&self, channel: &str, is_member: bool) {
        self.workspace().channels.insert(channel_id(channel), is_member);
    }

    /// Slack does not document its limit on a whole message, so sayso must cope with any.
    pub fn limit_messages_to(&self, bytes: usize) {
        self.workspace().message_bytes = bytes;
    }

    /// Every call of this method so far, oldest first.
    pub fn calls(&self, method: &str) -> Vec<ApiCall> {
        self.workspace().calls.iter().filter(|call| call.method == method).cloned().collect()
    }

    fn workspace(&self) -> MutexGuard<'_, Workspace> {
        self.workspace.lock().expect("no panic under the lock")
    }
}

impl Platform for Slack {
    fn configure(&self, config: &mut Table) {
        let section = table_at(config, "slack");
        section.insert("api_url".into(), format!("{}/api", self.url).into());
        section.entry("bot_token").or_insert(BOT_TOKEN.into());
        match self.workspace().sockets.are_on() {
            true => section.entry("app_token").or_insert(APP_TOKEN.into()),
            false => section.entry("signing_secret").or_insert(SIGNING_SECRET.into()),
        };
        let is_cold = self.workspace().directory.is_cold;
        if is_cold {
            table_at(table_at(config, "groups"), "nobody")
                .insert("slack".into(), COLD_GROUP.into());
        }
        for (name, channel) in
            table_at(config, "channels").iter_mut().filter(|it| it.1.get("dm").is_none())
        {
            self.workspace().channels.entry(channel_id(name)).or_insert(true);
            channel
                .as_table_mut()
                .expect("a table")
                .insert("slack".into(), channel_id(name).into());
        }
        for person in config["people"].as_array_mut().expect("a list") {
            let id = user_id(person["email"].as_str().expect("an email"));
            if !is_cold && !self.workspace().directory.unlisted.contains(&id) {
                person.as_table_mut().expect("a table").insert("slack".into(), id.into());
            }
        }
    }

    fn connect(&self, sayso: &str) {
        self.workspace().base_url = format!("{sayso}/slack");
    }

    fn messages(&self) -> Vec<Message> {
        let workspace = self.workspace();
        let in_channels =
            workspace.messages.iter().filter(|posted| posted.channel.starts_with('C'));
        in_channels.map(reading::message).collect()
    }

    fn press<'a>(&'a self, person: &'a str, button: &'a Button) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let start = Instant::now();
            self.deliver(&self.click(person, button)).await;
            // So late an acknowledgement may have come before the work was done.
            if start.elapsed() > seconds(2) {
                tokio::time::sleep(seconds(1)).await;
            }
        })
    }

    fn open_form(&self, person: &str) -> Option<Page> {
        let workspace = self.workspace();
        workspace.modals.get(&user_id(person)).filter(|it| !is_placeholder(it)).map(reading::modal)
    }

    fn submit<'a>(&'a self, person: &'a str, entries: &'a Entries) -> BoxFuture<'a, ()> {
        Box::pin(self.submit_modal(person, entries))
    }

    fn told_privately(&self, person: &str) -> Vec<String> {
        self.workspace().ephemerals.get(&user_id(person)).cloned().unwrap_or_default()
    }

    fn command<'a>(&'a self, person: &'a str, text: &'a str) -> BoxFuture<'a, Page> {
        Box::pin(self.slash_command(person, text))
    }

    fn moved(&self, button: &Button, person: &str, message: &str) -> Button {
        let mut moved = button.clone();
        let container = &mut moved.handle["container"];
        if container["type"] == "message" {
            container["channel_id"] = personal::direct_channel(&user_id(person)).into();
            container["message_ts"] = message.into();
        }
        moved
    }

    fn block_direct_messages(&self, person: &str) {
        self.workspace().blocked.push(user_id(person));
    }

    fn own_chat(&self, person: &str) -> Vec<Message> {
        let (workspace, channel) = (self.workspace(), personal::direct_channel(&user_id(person)));
        let own = workspace.messages.iter().filter(|posted| posted.channel == channel);
        own.map(reading::message).collect()
    }

    fn stranger_name(&self, person: &str) -> String {
        format!("slack:{}", user_id(person))
    }

    fn violations(&self) -> Vec<String> {
        self.workspace().violations.clone()
    }
}
