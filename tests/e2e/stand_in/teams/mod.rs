//! A stand-in Microsoft tenant: Teams, its Connector, the login server and Graph. It answers as they
//! do, and notes as a violation whatever they would refuse, punish or draw wrongly.

mod activities;
mod adaptive;
mod connector;
mod entra;
mod reading;
mod service;
mod tenant;
mod tokens;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use futures_util::future::BoxFuture;
use serde_json::Value;
use toml::Table;

pub use self::entra::IDENTITY_HEADER;
pub use self::tenant::{
    APP, CLIENT_SECRET, Fault, OTHER_TENANT, Operation, TENANT, channel_id, object_id,
};
use self::tenant::{Tenant, chat_id, is_chat};
pub use self::tokens::Token;
use crate::harness::{
    Button, Chat, Entries, Loopback, Message, Page, Platform, http_client, table_at,
};

/// An empty group, which makes each cold look-up two calls longer.
const COLD_GROUP: &str = "9b2e0000-0000-4000-8000-00000000c01d";

#[derive(Clone)]
pub struct Teams {
    url: String,
    client: reqwest::Client,
    gives_ids: bool,
    tenant: Arc<Mutex<Tenant>>,
}

impl Teams {
    pub async fn start() -> Self {
        let port = Loopback::bind().await;
        let teams = Self {
            url: port.url.clone(),
            client: http_client(),
            gives_ids: true,
            tenant: Arc::default(),
        };
        let routes = connector::routes().merge(entra::routes()).merge(tokens::routes());
        port.serve(routes.fallback(unknown_route).with_state(teams.clone()));
        teams
    }

    /// Leaves `[[people]]` without `teams` ids, so that sayso has to match them by email.
    pub fn without_ids(self) -> Self {
        Self { gives_ids: false, ..self }
    }

    /// Nobody's id is configured, and each call to the directory or the login takes a second.
    pub async fn start_cold() -> Self {
        let teams = Self::start().await.without_ids();
        teams.tenant().is_cold = true;
        teams
    }

    /// The origin of every route, for settings that name one.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn chat(&self) -> Chat {
        Chat::on(self.clone())
    }

    pub fn service_url(&self) -> String {
        format!("{}/amer/", self.url)
    }

    pub fn fails_next(&self, operation: Operation, fault: Fault) {
        self.tenant().faults.entry(operation).or_default().push_back(fault);
    }

    /// Microsoft calls its limit an estimate, so sayso must cope with a lower one.
    pub fn limit_messages_to(&self, utf16_units: usize) {
        self.tenant().size_limit = Some(utf16_units);
    }

    /// Lays `changes` over what the Connector says of a member.
    pub fn set_profile(&self, person: &str, changes: Value) {
        self.tenant().profiles.insert(person.to_owned(), changes);
    }

    pub fn set_group(&self, id: &str, people: &[&str]) {
        self.tenant().groups.insert(id.to_owned(), people.iter().map(|&it| it.into()).collect());
    }

    /// The one federated assertion that the login server takes from now on.
    pub fn trust_assertion(&self, assertion: &str) {
        self.tenant().assertion = Some(assertion.to_owned());
    }

    pub fn revoke_access_tokens(&self) {
        let tenant = &mut *self.tenant();
        tenant.revoked.extend(tenant.tokens.keys().cloned());
    }

    /// Publishes the second signing key under the id `new`.
    pub fn rotate_keys(&self) {
        self.tenant().has_new_key = true;
    }

    /// The HTTP status of each answer to this operation so far, oldest first.
    pub fn answers(&self, operation: Operation) -> Vec<u16> {
        self.tenant().calls.iter().filter(|call| call.0 == operation).map(|call| call.1).collect()
    }

    fn tenant(&self) -> MutexGuard<'_, Tenant> {
        self.tenant.lock().expect("no panic under the lock")
    }
}

async fn unknown_route(State(teams): State<Teams>, method: Method, uri: Uri) -> StatusCode {
    teams.tenant().violations.push(format!("the stand-in has no route {method} {uri}"));
    StatusCode::NOT_FOUND
}

impl Platform for Teams {
    fn configure(&self, config: &mut Table) {
        let section = table_at(config, "teams");
        for (key, value) in [
            ("app_id", APP.to_owned()),
            ("tenant_id", TENANT.to_owned()),
            ("service_url", format!("{}/global/", self.url)),
            ("login_url", format!("{}/login", self.url)),
            ("openid_url", format!("{}/openid", self.url)),
            ("graph_url", format!("{}/graph", self.url)),
        ] {
            section.insert(key.into(), value.into());
        }
        if !section.contains_key("federated_token_file")
            && !section.contains_key("managed_identity")
        {
            section.entry("client_secret").or_insert(CLIENT_SECRET.into());
        }
        if self.tenant().is_cold {
            table_at(table_at(config, "groups"), "nobody")
                .insert("entra".into(), COLD_GROUP.into());
        }
        for (name, channel) in
            table_at(config, "channels").iter_mut().filter(|it| it.1.get("dm").is_none())
        {
            self.tenant().channels.entry(channel_id(name)).or_insert(true);
            let channel = channel.as_table_mut().expect("a table");
            channel.insert("teams".into(), channel_id(name).into());
        }
        if self.gives_ids {
            for person in config["people"].as_array_mut().expect("a list") {
                let id = object_id(person["email"].as_str().expect("an email"));
                person.as_table_mut().expect("a table").insert("teams".into(), id.into());
            }
        }
    }

    fn connect(&self, sayso: &str) {
        self.tenant().endpoint = format!("{sayso}/teams/messages");
    }

    fn messages(&self) -> Vec<Message> {
        let tenant = self.tenant();
        let in_channels = tenant.messages.iter().filter(|posted| !is_chat(&posted.channel));
        in_channels.map(reading::message).collect()
    }

    fn press<'a>(&'a self, person: &'a str, button: &'a Button) -> BoxFuture<'a, ()> {
        Box::pin(self.press_button(person, button))
    }

    fn open_form(&self, person: &str) -> Option<Page> {
        self.tenant().forms.get(person).map(reading::form)
    }

    fn submit<'a>(&'a self, person: &'a str, entries: &'a Entries) -> BoxFuture<'a, ()> {
        Box::pin(self.submit_form(person, entries))
    }

    fn told_privately(&self, person: &str) -> Vec<String> {
        self.tenant().notes.get(person).cloned().unwrap_or_default()
    }

    fn command<'a>(&'a self, person: &'a str, text: &'a str) -> BoxFuture<'a, Page> {
        Box::pin(self.write_to_bot(person, text))
    }

    fn moved(&self, button: &Button, _person: &str, message: &str) -> Button {
        let mut moved = button.clone();
        if moved.handle["in_form"] == false {
            moved.handle["message"] = message.into();
        }
        moved
    }

    fn block_direct_messages(&self, person: &str) {
        self.tenant().blocked.push(person.to_owned());
    }

    fn own_chat(&self, person: &str) -> Vec<Message> {
        let tenant = self.tenant();
        let own = tenant.messages.iter().filter(|posted| posted.channel == chat_id(person));
        own.map(reading::message).collect()
    }

    fn stranger_name(&self, person: &str) -> String {
        format!("teams:{}", object_id(person))
    }

    fn violations(&self) -> Vec<String> {
        self.tenant().violations.clone()
    }
}
