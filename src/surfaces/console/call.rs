//! One call as its request's page shows it.

use super::{
    controls::{Controls, Focus},
    markup::Markup,
    outcome::Outcome,
    page::name,
    policy,
    visitor::Visitor,
};
use crate::model::domain::{
    call::{Call, CallStatus, Effect, Observation, OutcomeStatus, Risk},
    id::RequestId,
    json::Json,
    layout::hidden_keys,
    mask::MaskedText,
    part::Part,
    request::Request,
    text::{joined, list},
    time::Timestamp,
    total::TotalLine,
};
use crate::surfaces::cards;

pub struct Badge {
    pub words: String,
    /// A class of `.badge`.
    pub tone: &'static str,
}

impl Badge {
    /// The call's effect and risk, and whether it was edited.
    pub fn of(call: &Call) -> Vec<Self> {
        let effect = call.judgement.effect;
        let risk = call.judgement.risk;
        let tone = |is_grave| if is_grave { "bad" } else { "plain" };
        let mut badges = vec![
            Self { words: effect.to_string(), tone: tone(effect == Effect::Destructive) },
            Self { words: format!("{risk} risk"), tone: tone(risk == Risk::Critical) },
        ];
        badges.extend(call.edit.is_some().then(|| Self { words: "edited".into(), tone: "wait" }));
        badges
    }

    pub fn of_request(request: &Request) -> Self {
        let (status, words) = cards::state(request);
        let badge = match &request.calls[..] {
            [only] => Self::status(status, words).with_outcome(only),
            _ => Self::status(status, words),
        };
        let is_asked_back = request.calls.iter().all(|call| call.question().is_some());
        if is_asked_back { Self { tone: "question", ..badge } } else { badge }
    }

    /// What became of one call.
    pub fn of_result(call: &Call) -> Self {
        match call.question() {
            Some(_) => Self { words: "asked back".to_owned(), tone: "question" },
            None => Self::status(call.status(), call.status().as_str()).with_outcome(call),
        }
    }

    /// An approved call that went wrong must not look like a success.
    fn with_outcome(self, call: &Call) -> Self {
        let trouble = match call.state.outcome() {
            Some(OutcomeStatus::Failed) => "failed",
            Some(OutcomeStatus::Unknown) => "outcome unknown",
            Some(OutcomeStatus::Succeeded) | None => return self,
        };
        Self { words: format!("{}, {trouble}", self.words), tone: "wait" }
    }

    pub fn status(status: CallStatus, words: &str) -> Self {
        let tone = match status {
            CallStatus::Pending => "wait",
            CallStatus::Approved => "good",
            CallStatus::Rejected => "bad",
            CallStatus::Expired | CallStatus::Cancelled | CallStatus::Withdrawn => "plain",
        };
        Self { words: words.to_owned(), tone }
    }
}

pub struct CallPanel {
    pub position: usize,
    pub revision: u32,
    pub tool: String,
    pub title: Option<String>,
    pub status: Badge,
    pub badges: Vec<Badge>,
    pub outcome: Option<Outcome>,
    pub reason: Option<Markup>,
    pub arguments: Markup,
    /// The arguments in which something is masked.
    pub hidden: Option<String>,
    /// Who edited it, and what has changed.
    pub edit: Option<(String, Markup)>,
    /// Who rejected this tool a short while ago, and their comment.
    pub asked_again: Option<(String, Option<Markup>)>,
    pub earlier_question: Option<EarlierQuestion>,
    /// Labelled facts, such as who can decide.
    pub facts: Vec<(&'static str, String)>,
    /// The rules that gave the verdict, each with the address of its entry on the Policy page.
    pub rules: Vec<(String, String)>,
    pub totals: Vec<TotalLine>,
    pub votes: Vec<VoteLine>,
    pub controls: Option<Controls>,
}

pub struct EarlierQuestion {
    pub by: String,
    pub request: RequestId,
    pub question: Option<Markup>,
}

pub struct VoteLine {
    pub by: String,
    pub place: &'static str,
    pub at: Timestamp,
    pub comment: Option<Markup>,
}

impl CallPanel {
    pub async fn all(request: &Part, visitor: &Visitor, focus: &Focus) -> Vec<Self> {
        let no_focus = Focus::default();
        let focus_on = |position| if focus.position == Some(position) { focus } else { &no_focus };
        let presentations = request
            .placed_calls()
            .map(|(position, call)| call.present(&shown_arguments(call, focus_on(position))));
        let drawn = Markup::coloured(presentations.collect()).await;
        let panels = request.placed_calls().zip(drawn).map(|((position, call), arguments)| {
            Self::of(request, position, call, arguments, visitor, focus_on(position))
        });
        panels.collect()
    }

    fn of(
        request: &Request,
        position: usize,
        call: &Call,
        arguments: Markup,
        visitor: &Visitor,
        focus: &Focus,
    ) -> Self {
        let hidden = hidden_keys(&shown_arguments(call, focus)).join(", ");
        let votes = call.approvals().map(|vote| VoteLine {
            by: vote.person.actor.clone(),
            place: vote.person.identity.surface.place(),
            at: vote.at,
            comment: quoted(vote.comment.as_ref()),
        });
        let earlier = if call.is_pending() { call.earlier_rejection.as_ref() } else { None };
        Self {
            position,
            revision: call.revision,
            tool: name(&call.tool),
            title: call.title(),
            status: Badge::of_result(call),
            badges: Badge::of(call),
            outcome: Outcome::of(request, call),
            reason: quoted(call.reason.as_ref()),
            arguments,
            hidden: Some(name(&hidden)).filter(|keys| !keys.is_empty()),
            edit: (call.edit.as_ref().filter(|_| !call.is_erased))
                .map(|edit| (list(&edit.by, "and"), Markup::changes(&call.changes()))),
            asked_again: earlier.map(|it| (it.describe(), quoted(it.comment.as_ref()))),
            earlier_question: call.earlier_question.as_ref().map(|it| EarlierQuestion {
                by: it.by.clone(),
                request: it.request.clone(),
                question: quoted(Some(&it.text)),
            }),
            facts: facts(request, call),
            rules: call
                .judgement
                .rules
                .iter()
                .map(|it| (it.clone(), policy::address(it)))
                .collect(),
            totals: call.total_lines.clone(),
            votes: votes.collect(),
            controls: Controls::of(request, position, call, visitor, focus),
        }
    }
}

/// The masked arguments, unless the visitor has just asked to see more.
fn shown_arguments(call: &Call, focus: &Focus) -> Json {
    match &focus.details {
        Some(details) => details.arguments.clone(),
        None => call.arguments.parse(),
    }
}

pub fn quoted(words: Option<&MaskedText>) -> Option<Markup> {
    Markup::quotation(words?.as_str())
}

fn facts(request: &Request, call: &Call) -> Vec<(&'static str, String)> {
    let judgement = &call.judgement;
    let notes: Vec<_> = judgement.notes.iter().map(|note| name(note.as_str())).collect();
    let facts = [
        ("Effect", Some(name(&judgement.facts_in_words()))),
        ("In", call.folders.describe().map(|it| name(&it))),
        ("Policy says", Some(notes.join(" "))),
        ("Who can decide", request.who_decides(call)),
        ("On trial", Some(joined(call.observations.iter().map(Observation::describe), " "))),
        ("Later policy", call.state.later_denial().map(|it| name(it.explanation().trim()))),
    ];
    let known = facts.into_iter().filter_map(|(label, words)| Some((label, words?)));
    known.filter(|(_, words)| !words.is_empty()).collect()
}
