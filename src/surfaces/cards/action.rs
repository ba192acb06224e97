//! What a button asks for. Posted buttons outlive releases, so this encoding is a stored format.

use serde::{Deserialize, Serialize};

use crate::model::domain::{
    grant::Offer,
    id::{GrantId, RequestId},
};

/// An action names only a request, calls and revisions. Everything else is read from the database.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "(RequestId, Verb)", into = "(RequestId, Verb)")]
pub struct Action {
    pub request: RequestId,
    pub verb: Verb,
}

/// A call's position, and the revision that was shown.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Target(pub usize, pub u32);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    /// For a destructive call, this and `ApproveRead` only open the confirmation.
    Approve(Target),
    ApproveAll(Vec<Target>),
    /// This button is on the last page of Details, so the person has read the whole call.
    ApproveRead(Target),
    /// Opens the confirmation, which takes a comment.
    AskApprove(Target),
    /// Opens the confirmation of a grant.
    Grant(Target, Offer),
    /// This button is on the last page of Details, so the person has read the whole call.
    GrantRead(Target, Offer),
    /// Submits the confirmation of an approval, and of its grant if it has one.
    Confirm(Target, Option<Offer>),
    /// The same, for a confirmation that was opened from the last page of Details.
    ConfirmRead(Target, Option<Offer>),
    AskEdit(Target),
    Edit(Target),
    /// Opens the form for one call, or for all.
    AskReject(Option<Target>),
    Reject(Option<Target>),
    /// Opens the form for a question to the agent.
    AskQuestion(Target),
    Question(Target),
    /// Opens Details at this page.
    Details(Target, usize),
    /// Details with secrets shown.
    Reveal(Target, usize),
    /// A page of the list of all calls.
    List(usize),
    /// Revokes the grant with this id, which was given on this request.
    Revoke(GrantId),
    /// Opens the form that rejects the flood which began with this request.
    AskRejectFlood,
    RejectFlood,
    /// On a card of `sayso doctor --live`, whose id stands in for a request's.
    Test,
}

impl Verb {
    /// Whether a click on a message's button is answered with a dialog, unless it is refused.
    pub fn opens_dialog(&self) -> bool {
        match self {
            Self::AskApprove(_)
            | Self::Grant(..)
            | Self::AskEdit(_)
            | Self::AskReject(_)
            | Self::AskQuestion(_)
            | Self::Details(..)
            | Self::Reveal(..)
            | Self::List(_)
            | Self::Revoke(_)
            | Self::AskRejectFlood => true,
            Self::Approve(_)
            | Self::ApproveAll(_)
            | Self::ApproveRead(_)
            | Self::GrantRead(..)
            | Self::Confirm(..)
            | Self::ConfirmRead(..)
            | Self::Edit(_)
            | Self::Reject(_)
            | Self::Question(_)
            | Self::RejectFlood
            | Self::Test => false,
        }
    }
}

impl Action {
    pub fn encode(&self) -> String {
        serde_json::to_string(self).expect("an action has no maps")
    }

    pub fn decode(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}

impl From<(RequestId, Verb)> for Action {
    fn from((request, verb): (RequestId, Verb)) -> Self {
        Self { request, verb }
    }
}

impl From<Action> for (RequestId, Verb) {
    fn from(action: Action) -> Self {
        (action.request, action.verb)
    }
}
