//! Slack.

mod blocks;
mod http;
mod interactions;
mod messenger;

use std::sync::Arc;

use self::messenger::SlackMessenger;
use super::Link;
use crate::{approvals::Approvals, domain::notice::Platform, platforms::slack::SlackApi};

/// Answers what Slack sends, whichever way it came.
#[derive(Clone)]
pub struct SlackBot {
    pub approvals: Arc<Approvals>,
    pub api: Arc<SlackApi>,
}

pub fn link(approvals: Arc<Approvals>, api: Arc<SlackApi>) -> Link {
    Link {
        platform: Platform::Slack,
        messenger: Arc::new(SlackMessenger(api.clone())),
        routes: http::routes(SlackBot { approvals, api }),
        listener: None,
    }
}
