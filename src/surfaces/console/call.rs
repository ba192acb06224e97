//! One call as its request's page shows it.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{
    controls::{Controls, Focus},
    page::{name, prose},
    visitor::Visitor,
};
use crate::model::domain::{
    call::{Call, CallStatus, Effect, OutcomeStatus, Risk},
    json::Json,
    layout::hidden_keys,
    presentation::Presentation,
    request::Request,
    text::list,
    time::Timestamp,
};

/// After this time the diff algorithm returns a correct diff that may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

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

pub struct DiffLine {
    /// `same`, `removed` or `added`.
    pub kind: &'static str,
    pub text: String,
}

pub fn diff(before: &Json, after: &Json) -> Vec<DiffLine> {
    let [before, after] =
        [before, after].map(|json| Presentation::plain(json).monospace().joined() + "\n");
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&before, &after);
    let lines = diff.iter_all_changes().map(|change| DiffLine {
        kind: match change.tag() {
            ChangeTag::Equal => "same",
            ChangeTag::Delete => "removed",
            ChangeTag::Insert => "added",
        },
        text: change.value().trim_end_matches('\n').to_owned(),
    });
    lines.collect()
}

pub struct CallPanel {
    pub position: usize,
    pub revision: u32,
    pub tool: String,
    pub status: Badge,
    pub badges: Vec<Badge>,
    pub reason: Option<String>,
    pub arguments: String,
    /// The arguments in which something is masked.
    pub hidden: Option<String>,
    /// Who edited it, and what has changed.
    pub edit: Option<(String, Vec<DiffLine>)>,
    pub asked_again: Option<String>,
    /// Labelled facts, such as the rule, who can decide and the outcome.
    pub facts: Vec<(&'static str, String)>,
    pub votes: Vec<VoteLine>,
    pub controls: Option<Controls>,
}

pub struct VoteLine {
    pub by: String,
    pub place: &'static str,
    pub at: Timestamp,
    pub comment: Option<String>,
}

impl CallPanel {
    pub fn of(
        request: &Request,
        position: usize,
        call: &Call,
        visitor: &Visitor,
        focus: &Focus,
    ) -> Self {
        let no_focus = Focus::default();
        let focus = if focus.position == Some(position) { focus } else { &no_focus };
        let masked = call.arguments.parse();
        let shown = focus.details.as_ref().map_or(&masked, |details| &details.arguments);
        let votes = call.approvals().map(|vote| VoteLine {
            by: vote.person.actor.clone(),
            place: vote.person.identity.surface.place(),
            at: vote.at,
            comment: vote.comment.as_ref().map(|text| prose(text.as_str())),
        });
        let earlier = if call.is_pending() { call.earlier_rejection.as_ref() } else { None };
        Self {
            position,
            revision: call.revision,
            tool: name(&call.tool),
            status: Badge::status(call.status(), call.status().as_str()),
            badges: Badge::of(call),
            reason: call.reason.as_ref().map(|text| prose(text.as_str())),
            arguments: Presentation::of(shown, &call.formats).monospace().joined(),
            hidden: Some(name(&hidden_keys(shown).join(", "))).filter(|keys| !keys.is_empty()),
            edit: (call.edit.as_ref())
                .map(|edit| (list(&edit.by, "and"), diff(&edit.original.parse(), &masked))),
            asked_again: earlier.map(|earlier| match &earlier.comment {
                Some(comment) => format!("{}: {}", earlier.describe(), name(comment.as_str())),
                None => earlier.describe() + ".",
            }),
            facts: facts(request, call),
            votes: votes.collect(),
            controls: Controls::of(request, call, visitor, focus),
        }
    }
}

fn facts(request: &Request, call: &Call) -> Vec<(&'static str, String)> {
    let judgement = &call.judgement;
    let notes: Vec<_> = judgement.notes.iter().map(|note| name(note.as_str())).collect();
    let comment = call.state.settlement().and_then(|settled| settled.comment.as_ref());
    let execution = call.state.claim().map(|claim| match &claim.outcome {
        None => "The agent has claimed it, and has not said how it went.".to_owned(),
        Some(outcome) => {
            let how =
                if outcome.status == OutcomeStatus::Succeeded { "succeeded" } else { "failed" };
            let detail = outcome.detail.as_ref().map(|text| prose(text.as_str()));
            format!("The agent reports that it {how}. {}", detail.unwrap_or_default())
        }
    });
    let facts = [
        ("Rule", Some(judgement.rules.join(", "))),
        ("Policy says", Some(notes.join(" "))),
        ("Who can decide", request.who_decides(call)),
        (
            "Outcome",
            call.result_phrase().map(|result_phrase| format!("This call {result_phrase}.")),
        ),
        ("Later policy", call.state.later_denial().map(|it| name(it.explanation().trim()))),
        ("Comment", comment.map(|text| prose(text.as_str()))),
        ("Standing approval", call.granted.map(|offer| offer.describe())),
        ("Execution", execution),
    ];
    let known = facts.into_iter().filter_map(|(label, words)| Some((label, words?)));
    known.filter(|(_, words)| !words.is_empty()).collect()
}
