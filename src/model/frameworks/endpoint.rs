//! A framework's own resume route: what to send it, and what its answer means.

use std::borrow::Cow;

use http::StatusCode;
use secrecy::SecretString;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::Decided;
use crate::model::domain::{json::Json, time::Timestamp};

pub trait Endpoint: Sync {
    /// Builds the request body from `resume`, which the format produced for `decided`.
    fn body(&self, resume: Json, decided: &Decided, settings: &Settings) -> Json;

    /// The media type to ask for.
    fn accepts(&self) -> &'static str {
        "application/json"
    }

    /// Whether the framework is known to run nothing when a resume is sent twice.
    fn refuses_repeats(&self) -> bool;

    fn reply_status(&self, reply: &Reply) -> ReplyStatus;

    /// The `[agents.*]` setting that this endpoint requires.
    fn needs(&self) -> Option<Setting> {
        None
    }

    /// The error says why this pause cannot be resumed here.
    fn takes(&self, _pause: &Json) -> Result<(), &'static str> {
        Ok(())
    }

    /// `nonce` is new for each try.
    fn headers(
        &self,
        _body: &str,
        _settings: &Settings,
        _now: Timestamp,
        _nonce: &str,
    ) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// The run's next pause, if the reply holds one.
    fn next_pause<'a>(&self, _reply: &Reply<'a>) -> serde_json::Result<Option<Cow<'a, RawValue>>> {
        Ok(None)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    AssistantId,
    GatewaySecret,
}

#[derive(Clone, Default)]
pub struct Settings {
    pub assistant_id: Option<String>,
    pub gateway_secret: Option<SecretString>,
}

pub struct Reply<'a> {
    pub status: StatusCode,
    pub body: &'a [u8],
    /// The body that this answers.
    pub sent: &'a str,
}

impl<'a> Reply<'a> {
    /// `None` for a body that does not begin as a JSON object. It may hold a whole conversation,
    /// so `T` borrows the members that it names, and the rest take no memory.
    pub(super) fn read<T: Deserialize<'a>>(&self) -> serde_json::Result<Option<T>> {
        let body = self.body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(self.body);
        body.trim_ascii_start().starts_with(b"{").then(|| serde_json::from_slice(body)).transpose()
    }
}

pub(super) fn has_items(list: &RawValue) -> bool {
    serde_json::from_str::<Vec<IgnoredAny>>(list.get()).is_ok_and(|items| !items.is_empty())
}

/// What a reply says of the resume that it answers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReplyStatus {
    Applied,
    /// The pause was answered before, by an earlier try or by someone else.
    AnsweredBefore,
    /// The resume was not applied, and a retry may succeed.
    Busy,
    /// The resume was not applied, and a retry would fail again.
    Refused,
    /// The tool may have run.
    Unsure,
    /// The tool may have run, and a retry cannot tell. The text is appended to the error.
    Unknowable(&'static str),
}

impl ReplyStatus {
    /// Classifies a reply by its status. A 409 means `conflict`, which differs between frameworks.
    pub(super) fn by_status(status: StatusCode, conflict: Self) -> Self {
        match status {
            StatusCode::CONFLICT => conflict,
            StatusCode::TOO_MANY_REQUESTS => Self::Busy,
            StatusCode::REQUEST_TIMEOUT => Self::Unsure,
            _ if status.is_success() => Self::Applied,
            _ if status.is_client_error() => Self::Refused,
            _ => Self::Unsure,
        }
    }
}
