//! Telling a double click or a reload from a new act, so that it counts as one click.

use super::{CallForm, PageError};
use crate::{
    app::queries,
    model::{
        domain::{
            audit::Event,
            call::{Call, CallStatus, Via},
            mask::MaskedText,
            part::Part,
            time::Timestamp,
        },
        lifecycle::{Ballot, DecisionKind},
        wire::{AuditFilter, Order, Paging},
    },
};

impl CallForm<'_> {
    /// The request, if it already holds all that this ballot would put there.
    pub(super) async fn already_cast(&self, ballot: &Ballot) -> Option<Part> {
        let request = self.request_if_readable().await?;
        let call = self.call_in(&request)?;
        let actor = &self.visitor.person.actor;
        let is_own_stop = (request.stopped_by.as_ref())
            .is_some_and(|stop| stop.request == *self.id && stop.by == *actor);
        let is_same_revision = call.revision == self.revision;
        let is_cast = match &ballot.choices[0].kind {
            DecisionKind::Approve => is_same_revision && self.has_approved(call),
            DecisionKind::Grant(term, scope) => {
                let is_granted =
                    call.granted.is_some_and(|it| (it.0, Some(it.1)) == (*term, *scope));
                is_same_revision && is_granted && self.has_approved(call)
            }
            DecisionKind::Edit(arguments) => {
                let is_own_edit = call.edit.as_ref().is_some_and(|edit| edit.by.contains(actor));
                let is_same = call.arguments.parse().sorted() == arguments.sorted();
                is_own_edit && is_same && self.has_approved(call)
            }
            DecisionKind::Reject => self.has_rejected(call) && call.question().is_none(),
            DecisionKind::Ask => self.has_rejected(call) && call.question().is_some(),
        };
        (is_cast && (is_own_stop || !ballot.stop)).then_some(request)
    }

    fn has_approved(&self, call: &Call) -> bool {
        let mut own = call.approvals().filter(|it| it.person.actor == self.visitor.person.actor);
        matches!(call.status(), CallStatus::Pending | CallStatus::Approved)
            && own.any(|vote| self.has_comment(vote.comment.as_ref()))
    }

    fn has_rejected(&self, call: &Call) -> bool {
        call.status() == CallStatus::Rejected
            && call.state.settlement().is_some_and(|settled| {
                settled.via == Via::Person
                    && settled.by.contains(&self.visitor.person.actor)
                    && self.has_comment(settled.comment.as_ref())
            })
    }

    fn has_comment(&self, stored: Option<&MaskedText>) -> bool {
        stored.map_or("", MaskedText::as_str) == self.comment().trim()
    }

    /// Whether the call's hidden text was shown to this person after their form was drawn.
    pub(super) async fn already_revealed(&self) -> Result<bool, PageError> {
        let Ok(drawn_at) = self.field("drawn_at").parse::<Timestamp>() else { return Ok(false) };
        let Some(request) = self.request_if_readable().await else { return Ok(false) };
        let Some(call) = self.call_in(&request) else { return Ok(false) };
        let filter = AuditFilter {
            request: Some(self.id.to_string()),
            actor: Some(self.visitor.person.actor.clone()),
            event: Some(Event::Revealed),
            ..AuditFilter::default()
        };
        let newest = Paging { limit: None, cursor: None, order: Some(Order::Descending) };
        let viewer = self.visitor.viewer();
        let rows = queries::audit(&self.visitor.app, &viewer, filter, &newest).await?.items;
        Ok(rows
            .iter()
            .any(|row| row.at > drawn_at && row.call.as_deref() == Some(call.id.as_str())))
    }
}
