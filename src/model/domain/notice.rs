//! The destinations of a request, and the state of the notification sent to each.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use super::{
    id::RequestId,
    named::named_enum,
    person::{Mention, Surface},
    quota::Quota,
    request::Request,
};

/// Begins the address of a person's own chat. No channel's id does.
const OWN_CHAT: char = '@';

named_enum! {
    /// `dm` stands for people who are yet to be found. Each then gets a destination of their own.
    Platform {
        Slack = "slack", Teams = "teams", Webhook = "webhook", Email = "email", Direct = "dm"
    }
}

named_enum! {
    /// Who gets a card in their own chat.
    Recipients { Requester = "requester", Approvers = "approvers" }
}

impl Platform {
    /// Whether the platform shows cards and has threads.
    pub fn is_chat(self) -> bool {
        self.surface().is_some()
    }

    /// Where those who click on this platform act.
    pub fn surface(self) -> Option<Surface> {
        match self {
            Self::Slack => Some(Surface::Slack),
            Self::Teams => Some(Surface::Teams),
            Self::Webhook | Self::Email | Self::Direct => None,
        }
    }

    pub fn of(surface: Surface) -> Option<Self> {
        Self::ALL.iter().copied().find(|platform| platform.surface() == Some(surface))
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

    pub fn direct(recipients: Recipients) -> Self {
        Self { platform: Platform::Direct, address: recipients.to_string() }
    }

    pub fn own_chat(platform: Platform, email: &str) -> Self {
        Self { platform, address: format!("{OWN_CHAT}{email}") }
    }

    /// The address of the person whose own chat this is.
    pub fn person(&self) -> Option<&str> {
        self.address.strip_prefix(OWN_CHAT).filter(|_| self.platform.is_chat())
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
    /// The platform's words for why it refused a larger card, if that was not for its size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shrunk_because: Option<String>,
    /// Who was named when the card was posted. A later edit of a card notifies nobody.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<Mention>,
    /// The flood whose message stands in for the card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flood: Option<RequestId>,
}

impl Notice {
    pub fn pending(destination: &Destination) -> Self {
        Self {
            destination: destination.clone(),
            status: NoticeStatus::Pending,
            message: None,
            drawn: None,
            error: None,
            shrunk: 0,
            shrunk_because: None,
            mentions: Vec::new(),
            flood: None,
        }
    }
}

impl Request {
    /// Returns the stored notice, or a new pending one.
    pub fn notice_or_new(&self, destination: &Destination) -> Notice {
        self.notice(destination).cloned().unwrap_or_else(|| Notice::pending(destination))
    }

    /// The people and groups that the rules of the pending calls notify, or have escalated to.
    pub fn names_to_notify(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for terms in self.calls.iter().filter_map(|call| self.requirement(call)) {
            let added = terms.quotas.iter().flat_map(Quota::added_groups);
            names.extend(added.chain(&terms.notify).cloned());
        }
        names
    }

    /// The card that this person is best led to: the one in their own chat, or else a channel's.
    pub fn card_for(&self, platform: Platform, email: &str) -> Option<&Message> {
        let own = Destination::own_chat(platform, email);
        let channels = self.destinations.iter().filter(|to| to.person().is_none());
        let places = [&own].into_iter().chain(channels).filter(|to| to.platform == platform);
        let mut places =
            places.filter(|to| self.calls.iter().any(|it| self.destinations_of(it).contains(to)));
        places.find_map(|to| self.notice(to)?.message.as_ref())
    }

    /// Returns the best status among the destinations, and the first error of any notice.
    pub fn notice_status(&self) -> (NoticeStatus, Option<&str>) {
        let statuses: Vec<NoticeStatus> = (self.destinations.iter())
            .map(|place| self.notice(place).map_or(NoticeStatus::Pending, |notice| notice.status))
            .collect();
        let errors = self.notices.iter().flat_map(|it| it.error.iter().chain(&it.shrunk_because));
        (best(&statuses), errors.map(String::as_str).next())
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
