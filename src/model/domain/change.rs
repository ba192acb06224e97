//! What a use case wants stored. The store commits all of it or none.

use super::{
    audit::AuditEntry,
    grant::Grant,
    id::{GrantId, RequestId},
    job::Job,
    notice::{Destination, Message, Notice},
    pin::ToolChange,
    request::Request,
    tally::Tally,
    time::Timestamp,
    total::TotalsChange,
};

#[derive(Debug, Default)]
pub struct Change<'a> {
    pub request: Option<RequestWrite<'a>>,
    pub audit: Vec<AuditEntry>,
    pub jobs: Vec<Job>,
    /// A notice to store, with the id of its request.
    pub notice: Option<(&'a RequestId, Notice)>,
    pub threads: Vec<Thread>,
    pub grants: Vec<Grant>,
    /// Changed tools that a person has accepted, and when.
    pub accepted_tools: Vec<(ToolChange, Timestamp)>,
    /// The ids of grants that must not have been revoked meanwhile.
    pub relies_on: Vec<GrantId>,
    /// The amounts to add to the stats.
    pub stats: Tally,
    /// The version of the freezes and ledgers under which it was made, which must still stand.
    pub state_version: Option<i64>,
    pub totals: Option<TotalsChange>,
}

#[derive(Debug)]
pub struct RequestWrite<'a> {
    pub request: &'a Request,
    /// When the sweep should next look at it.
    pub due_at: Option<Timestamp>,
    pub precondition: Precondition,
    /// Whether its `stopped_by` is stored for the rest of its run too.
    pub stores_stop: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Precondition {
    /// The idempotency key is unused, the agent has fewer than `pending_limit` pending requests,
    /// and no stop covers the request (unless the request is already stopped).
    New { pending_limit: i64 },
    /// The stored version is one less than the request's, and no stop has marked the request since.
    Unchanged { was_pending: bool },
}

/// Ties a conversation of an agent to the chat thread that shows it.
#[derive(Debug, Clone)]
pub struct Thread {
    pub destination: Destination,
    pub key: String,
    pub root: Message,
    pub last_post_at: Timestamp,
}
