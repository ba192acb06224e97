//! The state of a request's callback.

use serde::{Deserialize, Serialize};

use super::{
    call::Via, id::RequestId, is_default, named::named_enum, request::Request, time::Timestamp,
};

named_enum! {
    #[derive(Default)]
    DeliveryStatus {
        #[default]
        None = "none",
        Pending = "pending",
        Delivered = "delivered",
        Failed = "failed",
        Unknown = "unknown",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// Whether the agent wants a callback.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wanted: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: DeliveryStatus,
    /// Goes up when a withdrawal replaces the callback, which gives the new one its own id.
    pub sequence: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The start of the retry window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// An attempt to resume the framework directly has started, and may have run the tool.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
    /// An operator has allowed one more attempt even though the tool may have run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_forced: bool,
    /// There is no callback, and the agent has yet to read the decision's approvals.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unread: bool,
    /// Who cancelled after the agent had the approvals, or may have had them. They are not
    /// withdrawn, but cannot be claimed or sent again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub late_cancel: Option<Via>,
    /// The digest of the claimant who resumes the agent, where the decision approves no call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumer_digest: Option<String>,
}

impl Delivery {
    /// Whether a callback is due and the agent is known not to have accepted it.
    pub fn is_outstanding(&self) -> bool {
        match self.status {
            DeliveryStatus::Pending | DeliveryStatus::Failed => !self.in_doubt,
            DeliveryStatus::None | DeliveryStatus::Delivered | DeliveryStatus::Unknown => false,
        }
    }

    /// Whether the agent is known to have neither received nor read the decision.
    pub fn is_unreceived(&self) -> bool {
        self.is_outstanding() || self.is_unread
    }
}

impl Request {
    /// The callback's `webhook-id`.
    pub fn delivery_id(&self) -> String {
        format!("{}_{}", self.id.as_str().replacen("req_", "dlv_", 1), self.delivery.sequence)
    }
}

/// Returns the id of the request that a delivery id belongs to. A request id is returned as is.
pub fn request_of(delivery_id: &str) -> RequestId {
    match delivery_id.strip_prefix("dlv_").and_then(|rest| rest.split_once('_')) {
        Some((digits, _)) => RequestId::new(format!("req_{digits}")),
        None => RequestId::new(delivery_id),
    }
}
