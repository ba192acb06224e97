//! Microsoft Teams.

mod activity;
mod adaptive;
mod clicks;
mod commands;
mod form;
mod http;
mod installs;
mod messenger;
mod text;

use std::sync::Arc;

use self::messenger::TeamsMessenger;
use super::Link;
use crate::{
    app::Approvals,
    model::domain::notice::Platform,
    services::apis::{teams::TeamsApi, teams_keys::TeamsKeys},
};

/// Answers what Teams sends.
struct TeamsBot {
    approvals: Arc<Approvals>,
    api: Arc<TeamsApi>,
    keys: TeamsKeys,
    messenger: Arc<TeamsMessenger>,
}

pub fn link(approvals: Arc<Approvals>, api: Arc<TeamsApi>) -> Link {
    let keys = TeamsKeys::start(api.http.clone(), api.settings.openid_url.clone());
    let messenger = Arc::new(TeamsMessenger { api: api.clone(), store: approvals.store.clone() });
    let routes = http::routes(TeamsBot { approvals, api, keys, messenger: messenger.clone() });
    Link { platform: Platform::Teams, messenger, routes, listener: None }
}
