//! Slack.

pub(super) mod blocks;
mod commands;
mod connection;
mod http;
mod interactions;
mod messenger;
mod socket;

use std::sync::Arc;

use axum::Router;
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use self::messenger::SlackMessenger;
use super::Link;
use crate::{app::App, model::domain::notice::Platform, services::apis::slack::SlackApi};

/// A submission repeats its whole modal, which over HTTP is also form-encoded.
const MAX_PAYLOAD_BYTES: usize = 2 << 20;

/// Handles what Slack sends, over HTTP or in Socket Mode.
#[derive(Clone)]
pub struct SlackBot {
    pub app: Arc<App>,
    pub api: Arc<SlackApi>,
}

pub fn link(app: Arc<App>, api: Arc<SlackApi>, stopping: CancellationToken) -> Link {
    let messenger = Arc::new(SlackMessenger(api.clone()));
    let bot = SlackBot { app, api };
    let (routes, listener) = match bot.api.settings.app_token {
        Some(_) => (Router::new(), Some(socket::listen(bot, stopping).boxed())),
        None => (http::routes(bot), None),
    };
    Link { platform: Platform::Slack, messenger, routes, listener }
}
