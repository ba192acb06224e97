//! The destinations of a request, and the state of the notification sent to each.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{named::named_enum, request::Request};

named_enum! { Platform { Slack = "slack", Teams = "teams", Webhook = "webhook", Email = "email" } }

impl Platform {
    /// Whether the platform shows cards and has threads.
    pub fn is_chat(self) -> bool {
        matches!(self, Self::Slack | Self::Teams)
    }
}

named_enum! {
    NoticeStatus { None = "none", Pending = "pending", Posted = "posted", Failed = "failed" }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Destination {
    pub platform: Platform,
    /// A chat platform's id of the channel, or else its name in the configuration.
    pub address: String,
}

impl Destination {
    /// All channels share this email destination, so a request in two channels is mailed once.
    pub fn email() -> Self {
        Self { platform: Platform::Email, address: "deciders".to_owned() }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.platform, self.address)
    }
}

/// A posted message, in the platform's own ids.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub conversation: String,
    pub id: String,
    /// The id of the first message of its thread, which may be its own.
    pub thread: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Notice {
    pub destination: Destination,
    pub status: NoticeStatus,
    pub message: Option<Message>,
    /// The digest of the last card drawn, or the id of the last event sent, to avoid sending it
    /// twice.
    pub drawn: Option<String>,
    pub error: Option<String>,
    /// How many times the platform refused the card as too large. Each refusal selects a smaller
    /// size.
    pub shrunk: u32,
}

impl Request {
    /// Returns the stored notice, or a new pending one.
    pub fn notice_or_new(&self, destination: &Destination) -> Notice {
        self.notice(destination).cloned().unwrap_or_else(|| Notice {
            destination: destination.clone(),
            status: NoticeStatus::Pending,
            message: None,
            drawn: None,
            error: None,
            shrunk: 0,
        })
    }

    /// Returns the best status among the destinations, and the first error of any notice.
    pub fn notice_status(&self) -> (NoticeStatus, Option<&str>) {
        let statuses: Vec<NoticeStatus> = (self.destinations.iter())
            .map(|place| self.notice(place).map_or(NoticeStatus::Pending, |notice| notice.status))
            .collect();
        (best(&statuses), self.notices.iter().find_map(|notice| notice.error.as_deref()))
    }

    /// Increases with each reminder, escalation and edit. A person is emailed once for each value.
    pub fn round(&self) -> u128 {
        let revisions = self.calls.iter().map(|call| u128::from(call.revision));
        self.reminded_until.as_micros() + revisions.sum::<u128>()
    }

    /// Merges the result of one email into the single notice that covers all the request's email.
    pub fn count_mail(&mut self, mut status: NoticeStatus, mut error: Option<String>) {
        if status == NoticeStatus::Pending && !self.is_pending() {
            status = NoticeStatus::None;
            error = None;
        }
        let email = Destination::email();
        match self.notices.iter_mut().find(|notice| notice.destination == email) {
            Some(notice) => {
                notice.status = best(&[notice.status, status]);
                notice.error = error.or(notice.error.take());
            }
            None => self.notices.push(Notice { status, error, ..self.notice_or_new(&email) }),
        }
    }
}

fn best(statuses: &[NoticeStatus]) -> NoticeStatus {
    [NoticeStatus::Posted, NoticeStatus::Pending, NoticeStatus::Failed]
        .into_iter()
        .find(|status| statuses.contains(status))
        .unwrap_or(NoticeStatus::None)
}
