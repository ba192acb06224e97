//! Chat surfaces. The meaning of a click and the timing of cards are shared by all platforms. Each
//! platform has a folder that only translates.

mod cards;
mod clicks;
mod commands;
mod floods;
mod messages;
mod requester;
pub mod slack;
pub mod teams;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use url::Url;

use super::cards::Card;
use crate::{
    app::App,
    model::domain::{
        notice::{Destination, Message, Platform},
        person::Identity,
    },
    services::{
        apis::{PlatformError, Platforms},
        directory::Found,
    },
};

pub struct Chat {
    pub app: Arc<App>,
    messengers: Vec<(Platform, Arc<dyn Messenger>)>,
}

impl Chat {
    pub fn new(app: Arc<App>, platforms: &Platforms) -> Self {
        let slack = platforms.slack.clone().map(slack::messenger);
        let teams = platforms.teams.clone().map(|api| teams::messenger(app.clone(), api));
        Self { app, messengers: slack.into_iter().chain(teams).collect() }
    }

    /// Posts in a channel, or in a person's own chat, which has no threads.
    pub async fn send(
        &self,
        messenger: &dyn Messenger,
        to: &Destination,
        placement: Placement<'_>,
        card: &Card,
    ) -> Result<Message, PlatformError> {
        let Some(email) = to.person() else { return messenger.post(to, placement, card).await };
        let cause = match self.app.account(to.platform, email).await? {
            Found::Member(identity) => return messenger.tell(&identity, card).await,
            Found::Barred(why) => why,
            Found::Nobody => "was not found",
        };
        Err(PlatformError::NeedsOperator(format!(
            "the person's account {cause}: set their {} id in [[people]]",
            to.platform
        )))
    }

    /// `None` when the platform has been removed from the configuration.
    pub fn messenger(&self, to: &Destination) -> Option<&dyn Messenger> {
        let found = self.messengers.iter().find(|(platform, _)| *platform == to.platform);
        found.map(|(_, messenger)| messenger.as_ref())
    }
}

/// How one platform reaches the server.
pub struct Link {
    pub routes: axum::Router,
    /// Runs until the server stops.
    pub listener: Option<BoxFuture<'static, ()>>,
}

/// Where in a channel a new message goes.
#[derive(Debug, Clone, Copy)]
pub enum Placement<'a> {
    Channel,
    /// `is_cold` means that nobody is likely to be watching the thread any more.
    Thread {
        root: &'a Message,
        is_cold: bool,
    },
}

/// What a platform must implement to show cards.
pub trait Messenger: Send + Sync {
    fn fits(&self, card: &Card) -> bool;

    /// How long to leave a lane idle after a post, and after an update.
    fn pace(&self) -> (Duration, Duration);

    fn post<'a>(
        &'a self,
        to: &'a Destination,
        placement: Placement<'a>,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<Message, PlatformError>>;

    /// Posts in the person's own chat.
    fn tell<'a>(
        &'a self,
        person: &'a Identity,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<Message, PlatformError>>;

    /// A link that opens the message, or else the chat that holds it.
    fn link<'a>(&'a self, message: &'a Message) -> BoxFuture<'a, Option<Url>>;

    fn update<'a>(
        &'a self,
        message: &'a Message,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<(), PlatformError>>;
}
