//! What happened around a waiting call: two lines for a card, and a line per call for Details.

use super::{
    Block, Span,
    call::{call_icon, identifier},
    plain, quote, strong,
};
use crate::model::domain::{
    call::{Call, CallStatus, OutcomeStatus, Via},
    context::{CallContext, PastCall},
    request::Request,
    text::{excerpt, list},
};

const CALLS_ON_A_CARD: usize = 3;
const NAME_BYTES: usize = 60;
const PHRASE_BYTES: usize = 200;

/// The last calls of the run, in the order in which they were made.
pub fn run_line(request: &Request, context: &CallContext) -> Option<Block> {
    let calls = &context.earlier_calls;
    let is_partial = context.has_more || calls.len() > CALLS_ON_A_CARD;
    let mut spans = vec![strong(format!("{}: ", run_label(request)))];
    spans.extend(is_partial.then(|| plain("… ")));
    for (index, PastCall { call, .. }) in calls.iter().take(CALLS_ON_A_CARD).rev().enumerate() {
        spans.extend((index > 0).then(|| plain(", ")));
        spans.extend([identifier(&call.tool, NAME_BYTES), plain(format!(" ({})", result(call)))]);
    }
    (!calls.is_empty()).then_some(Block::Line(spans))
}

pub fn decisions_line(context: &CallContext) -> Option<Block> {
    let (last, earlier) = context.decisions.split_first()?;
    let mut spans = vec![strong("Last decision on this tool: ")];
    spans.extend([plain(phrase(&last.call) + ", "), Span::Time(last.at)]);
    if !earlier.is_empty() {
        let results = Vec::from_iter(earlier.iter().map(|it| result(&it.call)));
        spans.push(plain(format!(". Before it: {}", list(&results, "and"))));
    }
    Some(Block::Line(spans))
}

/// Both lists in full, newest first.
pub fn lists(request: &Request, context: &CallContext) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (label, calls) in [
        (run_label(request), &context.earlier_calls),
        ("How people last decided this tool", &context.decisions),
    ] {
        if !calls.is_empty() {
            blocks.extend([Block::Divider, Block::Line(vec![strong(label)])]);
            blocks.extend(calls.iter().flat_map(entry));
        }
    }
    blocks
}

fn entry(PastCall { call, at, .. }: &PastCall) -> Vec<Block> {
    let subject = match call.title() {
        Some(title) => plain(excerpt(&title, PHRASE_BYTES)),
        None => identifier(&call.tool, NAME_BYTES),
    };
    let icon = plain(format!("{} ", call_icon(call)));
    let line = vec![icon, subject, plain(format!(": {}, ", phrase(call))), Span::Time(*at)];
    let label = if call.question().is_some() { "Question" } else { "Comment" };
    let comment = call.state.settlement().and_then(|it| it.comment.as_ref());
    let comment = comment.and_then(|it| quote(label, it.as_str(), PHRASE_BYTES));
    [Block::Line(line)].into_iter().chain(comment).collect()
}

fn run_label(request: &Request) -> &'static str {
    match request.shown_context().run {
        Some(_) => "Earlier in this run",
        None => "Earlier in this conversation",
    }
}

fn phrase(call: &Call) -> String {
    let Some(phrase) = call.result_phrase() else { return result(call).to_owned() };
    let phrase = excerpt(phrase.trim_start_matches("was "), PHRASE_BYTES);
    let edit = if call.edit.is_some() { " after an edit" } else { "" };
    let trouble = match call.state.outcome() {
        Some(OutcomeStatus::Failed) => ", and failed",
        Some(OutcomeStatus::Unknown) => ", with an unknown outcome",
        Some(OutcomeStatus::Succeeded) | None => "",
    };
    format!("{phrase}{edit}{trouble}")
}

/// A card is not redrawn when another call is decided, so a waiting call gets words that stay true.
fn result(call: &Call) -> &'static str {
    let via = call.state.settlement().map(|settlement| settlement.via);
    let outcome = call.state.outcome();
    match (call.status(), via) {
        (CallStatus::Pending, _) => "sent for approval",
        (CallStatus::Approved, _) if outcome == Some(OutcomeStatus::Failed) => "failed",
        (CallStatus::Approved, _) if outcome == Some(OutcomeStatus::Unknown) => "may have run",
        (CallStatus::Approved, Some(Via::Policy)) => "allowed",
        (CallStatus::Approved, Some(Via::Grant)) => "passed by a grant",
        (CallStatus::Approved, Some(Via::Observe)) => "passed unreviewed",
        (CallStatus::Approved, _) if call.edit.is_some() => "edited",
        (CallStatus::Approved, _) => "approved",
        (CallStatus::Rejected, Some(Via::Policy)) => "denied",
        (CallStatus::Rejected, _) if call.question().is_some() => "asked back",
        (CallStatus::Rejected, _) => "rejected",
        (CallStatus::Expired, _) => "expired",
        (CallStatus::Cancelled, _) => "cancelled",
        (CallStatus::Withdrawn, _) => "withdrawn",
    }
}
