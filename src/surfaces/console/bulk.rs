//! Deciding the calls that are ticked in the inbox. Each is decided and audited on its own.

use std::{collections::BTreeMap, fmt, str::FromStr};

use futures_util::{StreamExt, stream};
use http::StatusCode;

use super::{
    page::{self, Notice, PageError, PageResult},
    visitor::{Posted, Visitor},
};
use crate::model::{
    domain::{
        call::{Call, CallStatus, Via},
        presentation::counted,
        queue::Place,
        request::Request,
    },
    lifecycle::{Ballot, CallRef, Choice, DecisionKind, SeenOn},
};

const MAX_TICKED: usize = 500;
const AT_A_TIME: usize = 16;

/// The value of a checkbox. It names the revision, so it never stands for arguments nobody read.
pub struct Tick {
    pub place: Place,
    pub revision: u32,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Approved,
    /// The person's approval is counted, and the call still waits.
    Voted,
    Rejected,
    Refused(String),
}

pub async fn decide(Posted(visitor, fields): Posted) -> PageResult {
    let invalid = |words: &str| PageError::new(StatusCode::UNPROCESSABLE_ENTITY, words);
    let (kind, verb) = match fields.get("action") {
        Some("approve") => (DecisionKind::Approve, "approved"),
        Some("reject") => (DecisionKind::Reject, "rejected"),
        _ => return Err(invalid("The form names no action.")),
    };
    let ticks: Result<Vec<Tick>, _> = fields.all("call").map(str::parse).collect();
    let ticks = ticks.map_err(|()| invalid("The form names no call."))?;
    if ticks.len() > MAX_TICKED {
        return Err(invalid(&format!("Tick at most {MAX_TICKED} calls at a time.")));
    }
    let casts = Vec::from_iter(ticks.iter().map(|tick| cast(&visitor, tick, &kind)));
    let mut counts = BTreeMap::<Outcome, usize>::new();
    for outcome in stream::iter(casts).buffered(AT_A_TIME).collect::<Vec<_>>().await {
        *counts.entry(outcome).or_default() += 1;
    }
    let notices = counts.iter().map(|(outcome, count)| outcome.notice(*count, verb));
    let nothing = ticks.is_empty().then(|| Notice::fault("Tick the calls to decide first."));
    Ok(page::redirect_saying(&visitor, &visitor.here, notices.chain(nothing)))
}

async fn cast(visitor: &Visitor, tick: &Tick, kind: &DecisionKind) -> Outcome {
    let Tick { place: Place { request: id, position }, revision } = tick;
    let choice = Choice {
        call: CallRef::Position(*position),
        revision: Some(*revision),
        kind: kind.clone(),
        comment: None,
    };
    let ballot = Ballot { choices: vec![choice], seen_on: SeenOn::List, ..Ballot::default() };
    let own_outcome = |call: &Call| Outcome::of(call, &visitor.person.actor, kind);
    // The second half of a double click finds the work of the first.
    let already_cast = async || {
        let request = visitor.viewer().request(&visitor.app, id).await.ok()?;
        let mut calls = request.placed_calls();
        let (_, call) = calls.find(|(at, call)| at == position && call.revision == *revision)?;
        own_outcome(call)
    };
    let _turn = visitor.take_turn(id).await;
    if let Some(outcome) = already_cast().await {
        return outcome;
    }
    match visitor.app.decide(id, &visitor.actor(), &ballot).await {
        Ok(Request { calls, .. }) => {
            let call = &calls[*position];
            let result = format!("The call {}.", call.result_phrase().unwrap_or_default());
            own_outcome(call).unwrap_or(Outcome::Refused(result))
        }
        // Turns are not shared between replicas, so the first half may have finished meanwhile.
        Err(refusal) => already_cast().await.unwrap_or(Outcome::Refused(refusal.to_string())),
    }
}

impl Outcome {
    /// What the stored call holds of this person's decision.
    fn of(call: &Call, actor: &String, kind: &DecisionKind) -> Option<Self> {
        let has_approved = call.approvals().any(|vote| vote.person.actor == *actor);
        let has_settled = (call.state.settlement())
            .is_some_and(|settled| settled.via == Via::Person && settled.by.contains(actor));
        match (kind, call.status()) {
            (DecisionKind::Approve, CallStatus::Approved) if has_approved => Some(Self::Approved),
            (DecisionKind::Approve, CallStatus::Pending) if has_approved => Some(Self::Voted),
            (DecisionKind::Reject, CallStatus::Rejected) if has_settled => Some(Self::Rejected),
            _ => None,
        }
    }

    fn notice(&self, count: usize, verb: &str) -> Notice {
        let calls = counted(count, "call");
        match self {
            Self::Approved | Self::Rejected => Notice::done(&format!("You {verb} {calls}.")),
            Self::Voted => {
                let needs = if count == 1 { "needs" } else { "need" };
                Notice::done(&format!("You voted for {calls}, which still {needs} more approvals."))
            }
            Self::Refused(cause) => Notice::fault(&format!("{count} not {verb}. {cause}")),
        }
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.place.request, self.place.position, self.revision)
    }
}

impl FromStr for Tick {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (place, revision) = text.rsplit_once(':').ok_or(())?;
        let place = place.replace(':', "-").parse().map_err(drop)?;
        Ok(Self { place, revision: revision.parse().map_err(drop)? })
    }
}
