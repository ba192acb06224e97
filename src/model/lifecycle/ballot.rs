//! What a person asks of the gate.

use crate::model::domain::{
    grant::{GrantScope, Term},
    json::Json,
    person::Person,
    refusal::Refusal,
};

pub const MAX_COMMENT_CHARS: usize = 2000;

#[derive(Debug, Clone, Default)]
pub struct Ballot {
    pub choices: Vec<Choice>,
    /// For each pending call that no choice names.
    pub rest: Option<Rest>,
    pub stop: bool,
    pub seen_on: SeenOn,
}

#[derive(Debug, Clone)]
pub struct Choice {
    pub call: CallRef,
    /// The revision that the person read. Only a rejection may leave it open.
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
    Id(String),
    Position(usize),
}

#[derive(Debug, Clone, PartialEq)]
pub enum DecisionKind {
    Approve,
    /// Approves, and later calls too. A button names the scope that it showed.
    Grant(Term, Option<GrantScope>),
    /// Approves these arguments instead, in which a mask stands for the value that it hid.
    Edit(Json),
    Reject,
}

/// How much of the calls the person had before them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum SeenOn {
    #[default]
    Card,
    /// The card, and one button for all of its calls.
    CardAtOnce,
    /// One line of a list, ticked with others.
    List,
    Whole,
}

/// The person acting and everyone who voted before, with the roles they hold now.
pub struct Voters {
    pub person: Person,
    pub earlier: Vec<Person>,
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
