//! Chat surfaces. The meaning of a click and the timing of cards are shared by all platforms. Each
//! platform has a folder that only translates.

mod cards;
mod clicks;
mod commands;
mod messages;
pub mod slack;
pub mod teams;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;

use super::cards::Card;
use crate::{
    app::App,
    model::domain::notice::{Destination, Message, Platform},
    services::apis::PlatformError,
};

pub struct Chat {
    pub app: Arc<App>,
    pub messengers: Vec<(Platform, Arc<dyn Messenger>)>,
}

impl Chat {
    /// `None` when the platform has been removed from the configuration.
    fn messenger(&self, to: &Destination) -> Option<&dyn Messenger> {
        let found = self.messengers.iter().find(|(platform, _)| *platform == to.platform);
        found.map(|(_, messenger)| messenger.as_ref())
    }
}

/// One platform, ready to be run by the server.
pub struct Link {
    pub platform: Platform,
    pub messenger: Arc<dyn Messenger>,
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

    /// Writes to one person, by their id on the platform.
    fn tell<'a>(
        &'a self,
        user: &'a str,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<(), PlatformError>>;

    fn update<'a>(
        &'a self,
        message: &'a Message,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<(), PlatformError>>;
}
