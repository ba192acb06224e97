//! Microsoft Teams.

mod activity;
pub(super) mod adaptive;
mod clicks;
mod commands;
mod form;
mod http;
mod installs;
mod messenger;
mod text;

use std::sync::Arc;

use self::messenger::TeamsMessenger;
use super::{Link, Messenger};
use crate::{
    app::App,
    model::domain::notice::Platform,
    services::apis::{teams::TeamsApi, teams_keys::TeamsKeys},
};

/// Handles what Teams sends.
struct TeamsBot {
    app: Arc<App>,
    api: Arc<TeamsApi>,
    keys: TeamsKeys,
    messenger: TeamsMessenger,
}

pub(super) fn messenger(app: Arc<App>, api: Arc<TeamsApi>) -> (Platform, Arc<dyn Messenger>) {
    (Platform::Teams, Arc::new(TeamsMessenger { api, app }))
}

pub fn link(app: Arc<App>, api: Arc<TeamsApi>) -> Link {
    let keys = TeamsKeys::start(api.http.clone(), api.settings.openid_url.clone());
    let messenger = TeamsMessenger { api: api.clone(), app: app.clone() };
    let routes = http::routes(TeamsBot { app, api, keys, messenger });
    Link { routes, listener: None }
}
