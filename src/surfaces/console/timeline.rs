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
            call::{Via, Withdrawal},
            request::Request,
            time::Timestamp,
        },
        wire::{AuditFilter, Order, Paging},
    },
};

/// The timeline shows only the newest rows. The audit log has the rest.
const MAX_ENTRIES: usize = 200;

const RESTORED: &str = "because the database was restored from a backup";

pub struct TimelineEntry {
    pub at: Timestamp,
    pub words: String,
    /// The tool is named only if the request has several calls.
    pub tool: Option<String>,
    pub cause: Option<String>,
}

#[derive(Default, Deserialize)]
struct Detail {
    error: Option<String>,
    reason: Option<String>,
    cause: Option<Withdrawal>,
}

pub async fn of(visitor: &Visitor, request: &Request) -> Result<Vec<TimelineEntry>, PageError> {
    let filter = AuditFilter { request: Some(request.id.to_string()), ..AuditFilter::default() };
    let paging = Paging { limit: Some(MAX_ENTRIES), cursor: None, order: Some(Order::Descending) };
    let rows = queries::audit(&visitor.app, &visitor.viewer(), filter, &paging).await?.items;
    Ok(rows.iter().rev().map(|row| timeline_entry(row, request)).collect())
}

fn timeline_entry(row: &AuditRow, request: &Request) -> TimelineEntry {
    let who = name(row.actor.as_deref().or(row.via.as_deref()).unwrap_or("sayso"));
    let event = row.event.parse();
    let is_by_restore = row.via.as_deref() == Some(Via::Restore.as_str());
    let detail: Detail = serde_json::from_str(row.detail.text()).unwrap_or_default();
    let words = match event {
        Ok(Event::Cancelled) if is_by_restore => format!("Cancelled {RESTORED}"),
        Ok(Event::Withdrawn) if is_by_restore => format!("Approval withdrawn {RESTORED}"),
        Ok(Event::Revoked) if is_by_restore => format!("Standing approval revoked {RESTORED}"),
        Ok(Event::Requested) => format!("Asked by {}", request.agent),
        Ok(Event::Approved) => format!("Approved by {who}"),
        Ok(Event::Rejected) if row.via.as_deref() == Some(Via::Stop.as_str()) => {
            format!("Rejected because {who} stopped the run")
        }
        Ok(Event::Rejected) => format!("Rejected by {who}"),
        Ok(Event::Expired) => "Expired".to_owned(),
        Ok(Event::Cancelled) => format!("Cancelled by {who}"),
        Ok(Event::Voted) => format!("Vote from {who}"),
        Ok(Event::Edited) => format!("Edited by {who}"),
        Ok(Event::Refused) => format!("Refused {who}"),
        Ok(Event::Withdrawn) => match detail.cause {
            Some(withdrawal) => format!("Approval withdrawn because {}", withdrawal.cause()),
            None => "Approval withdrawn".to_owned(),
        },
        Ok(Event::Revealed) => format!("Hidden text shown to {who}"),
        Ok(Event::Granted) => format!("Standing approval from {who}"),
        Ok(Event::Revoked) => format!("Standing approval revoked by {who}"),
        Ok(Event::Escalated) => "Escalated".to_owned(),
        Ok(Event::Delivered) => "Delivered to the agent".to_owned(),
        Ok(Event::DeliveryFailed) => "Not delivered".to_owned(),
        Ok(Event::Claimed) => "Claimed by the agent".to_owned(),
        Ok(Event::CancelledLate) => {
            format!("Cancelled by {who}, too late to withdraw the approval; claims are refused")
        }
        Ok(Event::Executed) => "Outcome reported by the agent".to_owned(),
        Ok(Event::Configured | Event::Restored) | Err(_) => name(&row.event),
    };
    let has_cause = matches!(event, Ok(Event::Refused | Event::DeliveryFailed));
    let cause = if has_cause { detail.error.or(detail.reason) } else { None };
    let tool = if request.calls.len() > 1 { row.tool.as_deref() } else { None };
    TimelineEntry { at: row.at, words, tool: tool.map(name), cause: cause.as_deref().map(name) }
}
