//! The buttons and fields with which a person acts on one call.

use std::collections::HashMap;

use super::{edit_fields::EditField, visitor::Visitor};
use crate::model::{
    domain::{call::Call, person::Surface, refusal::Refusal, request::Request},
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
    pub is_editing: bool,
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
    pub fn of(request: &Request, call: &Call, visitor: &Visitor, focus: &Focus) -> Option<Self> {
        let person = &visitor.person;
        let terms = request.requirement(call)?;
        let may_approve = terms.may_approve(person, request.requested_by());
        let has_voted = call.votes.iter().any(|vote| vote.person.actor == person.actor);
        let approval_refusal =
            may_approve.clone().err().or(has_voted.then_some(Refusal::AlreadyVoted));
        let must_read = call.arguments.conceals() && focus.details.is_none();
        let can_edit = may_approve.is_ok() && call.is_editable() && !call.arguments.conceals();
        let mut edit_fields =
            if can_edit { EditField::all(&call.arguments.parse(), &focus.typed) } else { vec![] };
        // Approve and Reject send these fields too, and must not fail because of their size.
        let posted_bytes: usize = edit_fields.iter().map(EditField::posted_bytes).sum();
        if posted_bytes > visitor.max_edit_bytes() {
            edit_fields.clear();
        }
        let offers = request.offers(call).into_iter();
        Some(Self {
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
            is_editing: edit_fields.iter().any(EditField::is_changed),
            edit_fields,
        })
    }
}
