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
    /// Opens the form for a comment.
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
