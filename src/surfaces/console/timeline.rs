//! A request's audit rows, told as sentences.

use serde::Deserialize;

use super::{
    page::{PageError, name},
    visitor::Visitor,
};
use crate::{
    app::queries,
    model::{
        domain::{
            audit::{AuditRow, Event},
            call::{OutcomeStatus, Via, Withdrawal},
            delivery::DeliveryStatus,
            request::Request,
            text::list,
            time::Timestamp,
        },
        wire::{AuditFilter, Order, Paging},
    },
};

/// The timeline shows only the newest rows. The audit log has the rest.
const MAX_ENTRIES: usize = 200;

const RESTORED: &str = "because the database was restored from a backup";

pub struct Timeline {
    pub entries: Vec<TimelineEntry>,
    pub has_earlier: bool,
}

pub struct TimelineEntry {
    pub at: Timestamp,
    pub words: String,
    /// The tool is named only if the request has several calls.
    pub tool: Option<String>,
    pub cause: Option<String>,
}

/// The members of a row's detail that its sentence needs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Detail {
    error: Option<String>,
    reason: Option<String>,
    cause: Option<Withdrawal>,
    attempt: String,
    status: String,
    question: Option<String>,
    stop: bool,
    replaced: bool,
    voters: Vec<Voter>,
}

#[derive(Deserialize)]
struct Voter {
    person: String,
}

impl Timeline {
    pub async fn of(visitor: &Visitor, request: &Request) -> Result<Self, PageError> {
        let filter =
            AuditFilter { request: Some(request.id.to_string()), ..AuditFilter::default() };
        let paging =
            Paging { limit: Some(MAX_ENTRIES), cursor: None, order: Some(Order::Descending) };
        let rows = queries::audit(&visitor.app, &visitor.viewer(), filter, &paging).await?;
        Ok(Self {
            entries: rows.items.iter().rev().map(|row| TimelineEntry::of(row, request)).collect(),
            has_earlier: rows.next_cursor.is_some(),
        })
    }
}

impl TimelineEntry {
    fn of(row: &AuditRow, request: &Request) -> Self {
        let event: Option<Event> = row.event.parse().ok();
        let detail: Detail = serde_json::from_str(row.detail.text()).unwrap_or_default();
        let words = event
            .map_or_else(|| row.event.clone(), |it| sentence(it, row, &detail, request.runner()));
        let has_cause = matches!(event, Some(Event::Refused | Event::DeliveryFailed));
        let cause = if has_cause { detail.error.or(detail.reason) } else { None };
        let tool = if request.calls.len() > 1 { row.tool.as_deref() } else { None };
        Self {
            at: row.at,
            words: name(&words),
            tool: tool.map(name),
            cause: cause.as_deref().map(name),
        }
    }
}

fn sentence(event: Event, row: &AuditRow, detail: &Detail, runner: &str) -> String {
    let via: Option<Via> = row.via.as_deref().and_then(|via| via.parse().ok());
    let who = match (row.actor.as_deref(), via) {
        (_, Some(Via::Agent)) => "the agent",
        (Some(actor), _) => actor,
        (None, Some(Via::Admin)) => "an administrator",
        (None, _) => "sayso",
    };
    match (event, via) {
        (Event::Cancelled, Some(Via::Restore)) => format!("Cancelled {RESTORED}"),
        (Event::Withdrawn, Some(Via::Restore)) => format!("Approval withdrawn {RESTORED}"),
        (Event::Revoked, Some(Via::Restore)) => format!("Standing approval revoked {RESTORED}"),
        (Event::Requested, _) => format!("Asked by {}", row.agent.as_deref().unwrap_or(who)),
        (Event::Approved, Some(Via::Policy)) => "Allowed by policy".to_owned(),
        (Event::Approved, Some(Via::Observe)) => {
            "Approved unseen, since the agent is observed".to_owned()
        }
        (Event::Approved, Some(Via::Grant)) => format!("Passed by a standing approval from {who}"),
        (Event::Approved, _) if detail.voters.len() > 1 => {
            let voters = Vec::from_iter(detail.voters.iter().map(|voter| voter.person.clone()));
            format!("Approved by {}", list(&voters, "and"))
        }
        (Event::Approved, _) => format!("Approved by {who}"),
        (Event::Rejected, Some(Via::Policy)) => "Denied by policy".to_owned(),
        (Event::Rejected, Some(Via::Stop)) => format!("Rejected because {who} stopped the run"),
        (Event::Rejected, _) if detail.question.is_some() => {
            format!("Sent back by {who} with a question")
        }
        (Event::Rejected, _) if detail.stop => format!("Rejected by {who}, who stopped the run"),
        (Event::Rejected, _) => format!("Rejected by {who}"),
        (Event::Expired, _) => "Expired".to_owned(),
        (Event::Cancelled, _) => format!("Cancelled by {who}"),
        (Event::Voted, _) => format!("Approval from {who}, with more needed"),
        (Event::Edited, _) => format!("Edited by {who}"),
        (Event::Refused, _) => {
            format!("{who} tried to {}, and was refused", attempt(&detail.attempt))
        }
        (Event::Withdrawn, _) => match detail.cause {
            Some(withdrawal) => format!("Approval withdrawn because {}", withdrawal.cause()),
            None => "Approval withdrawn".to_owned(),
        },
        (Event::Revealed, _) => format!("Hidden text shown to {who}"),
        (Event::Granted, _) => format!("Standing approval given by {who}"),
        (Event::Revoked, _) => format!("Standing approval revoked by {who}"),
        (Event::Escalated, _) => "Escalated".to_owned(),
        (Event::Delivered, _) if detail.replaced => {
            "An earlier answer reached the agent".to_owned()
        }
        (Event::Delivered, _) => "Delivered to the agent".to_owned(),
        (Event::DeliveryFailed, _) if detail.status == DeliveryStatus::Unknown.as_str() => {
            "Sent, but not known to have reached the agent".to_owned()
        }
        (Event::DeliveryFailed, _) => "Not delivered".to_owned(),
        (Event::Claimed, _) => format!("Claimed by {}", runner.to_lowercase()),
        (Event::CancelledLate, _) => {
            format!("Cancelled by {who}, too late to withdraw the approval; claims are refused")
        }
        (Event::Executed, _) if detail.status == OutcomeStatus::Succeeded.as_str() => {
            format!("{runner} reported success")
        }
        (Event::Executed, _) if detail.status == OutcomeStatus::Unknown.as_str() => {
            format!("{runner} could not tell whether the call ran")
        }
        (Event::Executed, _) => format!("{runner} reported a failure"),
        (Event::Retried, _) => format!("Sent again by {who}"),
        (
            Event::Configured
            | Event::Restored
            | Event::SignedIn
            | Event::Exported
            | Event::Erased
            | Event::Pruned
            | Event::Frozen
            | Event::Unfrozen,
            _,
        ) => row.event.clone(),
    }
}

/// Completes "tried to …".
fn attempt(name: &str) -> &'static str {
    match name {
        "approve" => "approve",
        "reject" => "reject",
        "edit" => "edit",
        "grant" => "give a standing approval",
        "ask" => "ask back",
        "view" => "open the details",
        "reveal" => "reveal hidden text",
        _ => "decide",
    }
}
