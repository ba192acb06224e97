//! The buttons and fields with which a person acts on one call.

use std::collections::HashMap;

use super::{edit_fields::EditField, queue::Queue, visitor::Visitor};
use crate::model::{
    domain::{
        audit::sha256_hex, call::Call, json::RawJson, person::Surface, queue::Place,
        refusal::Refusal, request::Request, time::Timestamp,
    },
    lifecycle::Details,
};

/// The buttons and fields to show. The server checks each action again when it is submitted.
pub struct Controls {
    pub can_approve: bool,
    pub can_reject: bool,
    pub can_reveal: bool,
    /// A mask covers part of an ordinary argument, which has to be read before approving.
    pub must_read: bool,
    pub needs_sso: bool,
    pub needs_comment: bool,
    pub approval_refusal: Option<String>,
    /// The form value and the label of each grant on offer.
    pub grants: Vec<(String, String)>,
    pub edit_fields: Vec<EditField>,
    pub comment: String,
    /// The form value of the grant that was chosen.
    pub grant: String,
    pub is_editing: bool,
    /// The fields hold what was just posted, which is newer than any draft in the browser.
    pub is_posted: bool,
    /// Tells a reload after Reveal from a new press of it.
    pub drawn_at: Timestamp,
    pub draft: String,
    pub address: String,
    pub skip_address: String,
}

/// The call that the visitor has just acted on, and what to show of that action.
#[derive(Default)]
pub struct Focus {
    pub position: Option<usize>,
    pub details: Option<Details>,
    /// The fields of a form that was refused, so that the page can show them again.
    pub typed: HashMap<String, String>,
}

impl Controls {
    pub fn of(
        request: &Request,
        position: usize,
        call: &Call,
        visitor: &Visitor,
        focus: &Focus,
    ) -> Option<Self> {
        let person = &visitor.person;
        let terms = request.requirement(call)?;
        let may_approve = terms.may_approve(person, request.requested_by());
        let has_voted = call.votes.iter().any(|vote| vote.person.actor == person.actor);
        let next_vote = request.requirement_of_next_vote(call)?;
        let freeze = call.freeze.as_ref().map(|freeze| Refusal::Frozen(freeze.explanation()));
        let approval_refusal = (may_approve.clone().err())
            .or(has_voted.then_some(Refusal::AlreadyVoted))
            .or(next_vote.may_approve(person, request.requested_by()).err())
            .or(freeze);
        let must_read = call.arguments.conceals() && focus.details.is_none();
        let can_edit = may_approve.is_ok()
            && call.freeze.is_none()
            && call.is_editable()
            && !call.arguments.conceals();
        let mut edit_fields = if can_edit { EditField::all(call, &focus.typed) } else { vec![] };
        // Approve and Reject send these fields too, and must not fail because of their size.
        let posted_bytes: usize = edit_fields.iter().map(EditField::posted_bytes).sum();
        if posted_bytes > visitor.max_edit_bytes() {
            edit_fields.clear();
        }
        let offers = request.offers(call).into_iter();
        let (queue, place) = (Queue::of(visitor), Place { request: request.id.clone(), position });
        Some(Self {
            address: queue.address(&place),
            skip_address: queue.skip_address(&place),
            can_approve: approval_refusal.is_none() && !must_read,
            can_reject: terms.may_reject(person).is_ok(),
            can_reveal: may_approve.is_ok(),
            must_read,
            needs_sso: matches!(approval_refusal, Some(Refusal::WrongSurface(_)))
                && terms.allows_surface(Surface::Sso),
            needs_comment: terms.require_comment,
            approval_refusal: approval_refusal.map(|refusal| refusal.to_string()),
            grants: offers.map(|it| (format!("{} {}", it.0, it.1), it.describe())).collect(),
            comment: focus.typed.get("comment").cloned().unwrap_or_default(),
            grant: focus.typed.get("grant").cloned().unwrap_or_default(),
            is_posted: focus.position.is_some(),
            drawn_at: visitor.app.clock.now(),
            draft: draft_key(visitor, request, call),
            is_editing: edit_fields.iter().any(EditField::is_changed),
            edit_fields,
        })
    }
}

/// The name under which the browser keeps what this person types about this call. Their vote
/// changes it, so that a comment that was sent does not come back.
pub fn draft_key(visitor: &Visitor, request: &Request, call: &Call) -> String {
    let actor = &visitor.person.actor;
    let has_voted = call.approvals().any(|vote| vote.person.actor == *actor);
    sha256_hex(RawJson::of(&(actor, &request.id, &call.id, has_voted)).text())
}
