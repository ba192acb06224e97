//! Plays a channel's scenario in direct messages. Ada, who may decide everything, has the cards that
//! the test reads, and everyone presses the buttons of their own copy.

use std::future::ready;

use futures_util::future::BoxFuture;
use regex::Regex;

use crate::harness::{ADA, Button, Chat, Entries, Message, Page, Platform, eventually, table_at};

#[derive(Clone)]
pub struct OwnChats<P>(pub P);

impl<P: Platform + Clone + 'static> OwnChats<P> {
    pub fn chat(self) -> Chat {
        Chat::on(self)
    }
}

impl<P: Platform + Clone + 'static> Platform for OwnChats<P> {
    fn configure(&self, config: &mut toml::Table) {
        table_at(table_at(config, "channels"), "approvals").insert("dm".into(), "approvers".into());
        self.0.configure(config);
    }

    fn connect(&self, sayso: &str) {
        self.0.connect(sayso);
    }

    fn messages(&self) -> Vec<Message> {
        self.0.own_chat(ADA)
    }

    fn press<'a>(&'a self, person: &'a str, button: &'a Button) -> BoxFuture<'a, ()> {
        let handle = button.handle.to_string();
        let id = Regex::new("req_[0-9a-f]{32}").expect("a pattern").find(&handle);
        let id = id.expect("a button names its request").as_str().to_owned();
        let (platform, owner) = (self.0.clone(), person.to_owned());
        let find = move || {
            ready(platform.own_chat(&owner).into_iter().find(|it| it.page.text.contains(&id)))
        };
        Box::pin(async move {
            let copy = eventually("the person's own card", find).await;
            self.0.press(person, &self.0.moved(button, person, &copy.id)).await;
        })
    }

    fn open_form(&self, person: &str) -> Option<Page> {
        self.0.open_form(person)
    }

    fn submit<'a>(&'a self, person: &'a str, entries: &'a Entries) -> BoxFuture<'a, ()> {
        self.0.submit(person, entries)
    }

    fn told_privately(&self, person: &str) -> Vec<String> {
        self.0.told_privately(person)
    }

    fn command<'a>(&'a self, person: &'a str, text: &'a str) -> BoxFuture<'a, Page> {
        self.0.command(person, text)
    }

    fn own_chat(&self, person: &str) -> Vec<Message> {
        self.0.own_chat(person)
    }

    fn moved(&self, button: &Button, person: &str, message: &str) -> Button {
        self.0.moved(button, person, message)
    }

    fn block_direct_messages(&self, person: &str) {
        self.0.block_direct_messages(person);
    }

    fn stranger_name(&self, person: &str) -> String {
        self.0.stranger_name(person)
    }

    fn violations(&self) -> Vec<String> {
        self.0.violations()
    }
}
