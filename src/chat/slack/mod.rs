//! Slack.

mod blocks;
mod http;
mod interactions;
mod messenger;

use std::sync::Arc;

pub use self::{http::routes, messenger::SlackMessenger};
use crate::{approvals::Approvals, platforms::slack::SlackApi};

/// Answers what Slack sends, whichever way it came.
#[derive(Clone)]
pub struct SlackBot {
    pub approvals: Arc<Approvals>,
    pub api: Arc<SlackApi>,
}
