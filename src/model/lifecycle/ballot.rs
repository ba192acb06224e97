//! The decisions that a person submits for a request.

use crate::model::domain::{
    grant::{GrantScope, Term},
    id::CallId,
    json::Json,
    person::Person,
    refusal::Refusal,
};

pub const MAX_COMMENT_CHARS: usize = 2000;

#[derive(Debug, Clone, Default)]
pub struct Ballot {
    pub choices: Vec<Choice>,
    /// The decision for every pending call that `choices` does not name.
    pub rest: Option<Rest>,
    pub stop: bool,
    pub seen_on: SeenOn,
}

#[derive(Debug, Clone)]
pub struct Choice {
    pub call: CallRef,
    /// The revision that the person read. Only a rejection or a question may omit it.
    pub revision: Option<u32>,
    pub kind: DecisionKind,
    pub comment: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Rest {
    pub revision: Option<u32>,
    pub kind: DecisionKind,
    pub comment: Option<String>,
}

#[derive(Debug, Clone)]
pub enum CallRef {
    Id(CallId),
    Position(usize),
}

/// It has no `PartialEq`, so that code must say with a `match` what each kind means to it.
#[derive(Debug, Clone)]
pub enum DecisionKind {
    Approve,
    /// Approves this call and creates a grant for later ones. A button passes the scope it showed.
    Grant(Term, Option<GrantScope>),
    /// Approves the call with these arguments. A mask in them stands for the value that it hid.
    Edit(Json),
    Reject,
    /// Sends the call back with the comment as a question. It settles as a rejection does.
    Ask,
}

/// The view from which the person decided, which determines how much of the calls they saw.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum SeenOn {
    #[default]
    Card,
    /// The card's "Approve all" button.
    ApproveAll,
    /// One row of a list, selected together with other rows.
    List,
    Whole,
}

/// The person acting and everyone who voted before, with the roles they hold now.
#[derive(Clone)]
pub struct Voters {
    pub person: Person,
    pub earlier: Vec<Person>,
    /// The person has only just approved another request.
    pub is_in_burst: bool,
}

#[derive(Debug)]
pub struct BallotError {
    pub refusal: Refusal,
    pub position: Option<usize>,
}

impl From<Refusal> for BallotError {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, position: None }
    }
}
