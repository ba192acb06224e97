//! Slack.

pub(super) mod blocks;
mod commands;
mod connection;
mod home;
mod http;
mod interactions;
mod messenger;
mod socket;

use std::{sync::Arc, time::Duration};

use axum::Router;
use futures_util::{FutureExt, future::join};
use tokio_util::sync::CancellationToken;

use self::{home::OpenHomes, messenger::SlackMessenger};
use super::{Link, Messenger};
use crate::{app::App, model::domain::notice::Platform, services::apis::slack::SlackApi};

/// A submission repeats its whole modal, which over HTTP is also form-encoded.
const MAX_PAYLOAD_BYTES: usize = 2 << 20;

/// Slack wants an acknowledgement within three seconds. Work that takes longer is answered later.
const ACKNOWLEDGE_WITHIN: Duration = Duration::from_millis(2200);

/// Handles what Slack sends, over HTTP or in Socket Mode.
#[derive(Clone)]
pub struct SlackBot {
    pub app: Arc<App>,
    pub api: Arc<SlackApi>,
    homes: Arc<OpenHomes>,
}

pub(super) fn messenger(api: Arc<SlackApi>) -> (Platform, Arc<dyn Messenger>) {
    (Platform::Slack, Arc::new(SlackMessenger(api)))
}

pub fn link(app: Arc<App>, api: Arc<SlackApi>, stopping: CancellationToken) -> Link {
    let bot = SlackBot { app, api, homes: Arc::default() };
    let homes = stopping.clone().run_until_cancelled_owned(bot.clone().keep_homes_current());
    let (routes, listener) = match bot.api.settings.app_token {
        Some(_) => (Router::new(), join(socket::listen(bot, stopping), homes).map(drop).boxed()),
        None => (http::routes(bot), homes.map(drop).boxed()),
    };
    Link { routes, listener: Some(listener) }
}
