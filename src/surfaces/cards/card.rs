//! The card that shows a request in a channel.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    Block, Console, Mention, Span, Style, Verb,
    arguments::{link_line, links, within},
    button,
    call::{CallView, QUESTION_ICON, icon, public_asker},
    context::{decisions_line, run_line},
    line,
    notification::notification,
    notified_lines, plain, quote, strong,
};
use crate::model::domain::{
    call::CallStatus,
    context::CallContext,
    layout::{CARD_ARGUMENT_BYTES, CARD_TOOL_BYTES, hidden_keys},
    part::Part,
    presentation::{Link, Monospace},
    request::Request,
};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Card {
    /// The text for notifications and screen readers.
    pub headline: String,
    pub blocks: Vec<Block>,
}

/// How much a card shows.
#[derive(Debug, Clone, Copy)]
struct SizeLimits {
    calls: usize,
    argument_bytes: usize,
    prose_bytes: usize,
}

/// One call's arguments, formatted once for all card sizes.
struct Arguments {
    lines: Monospace,
    links: Vec<Link>,
    fits_a_card: bool,
    /// The keys under which something is masked.
    hidden: String,
}

/// Context is the first thing to go when a card needs room.
const CONTEXT_PROSE_BYTES: usize = 600;

/// The card sizes, largest first. The smallest fits on any platform, and lists its calls in a
/// dialog.
const CARD_SIZES: [SizeLimits; 9] = [
    SizeLimits { calls: 20, argument_bytes: CARD_ARGUMENT_BYTES, prose_bytes: CONTEXT_PROSE_BYTES },
    SizeLimits { calls: 20, argument_bytes: CARD_ARGUMENT_BYTES, prose_bytes: 200 },
    SizeLimits { calls: 20, argument_bytes: 600, prose_bytes: 200 },
    SizeLimits { calls: 10, argument_bytes: 600, prose_bytes: 200 },
    SizeLimits { calls: 6, argument_bytes: 600, prose_bytes: 200 },
    SizeLimits { calls: 4, argument_bytes: 300, prose_bytes: 100 },
    SizeLimits { calls: 2, argument_bytes: 300, prose_bytes: 100 },
    SizeLimits { calls: 1, argument_bytes: 100, prose_bytes: 60 },
    SizeLimits { calls: 0, argument_bytes: 0, prose_bytes: 60 },
];

impl Card {
    /// Draws the largest card that `fits`, after skipping `shrunk` sizes that the platform refused.
    pub fn fitting(
        request: &Part,
        mentions: &[Mention],
        context: &CallContext,
        console: Console,
        fits: impl Fn(&Self) -> bool,
        shrunk: u32,
    ) -> Self {
        let arguments = BTreeMap::from_iter(request.placed_calls().map(|(position, call)| {
            let parsed = call.arguments.parse();
            let presentation = call.present(&parsed);
            let arguments = Arguments {
                lines: presentation.monospace(),
                links: links(&presentation),
                fits_a_card: call.fits_a_card(),
                hidden: hidden_keys(&parsed).join(", "),
            };
            (position, arguments)
        }));
        let draw = |limits: &SizeLimits| {
            Self::draw(request, &arguments, mentions, context, console, *limits)
        };
        let mut card = draw(&CARD_SIZES[0]);
        let mut smaller = CARD_SIZES[1..].iter().map(draw);
        let mut shrinks = 0..shrunk;
        while (!fits(&card) || shrinks.next().is_some())
            && let Some(next) = smaller.find(|next| *next != card)
        {
            card = next;
        }
        card
    }

    fn draw(
        request: &Part,
        arguments: &BTreeMap<usize, Arguments>,
        mentions: &[Mention],
        context: &CallContext,
        console: Console,
        limits: SizeLimits,
    ) -> Self {
        let is_batch = request.calls.len() > 1;
        let mut shown = Vec::from_iter(CallView::public(request));
        let mut blocks = opening_lines(request, &shown, limits);

        // When not all fit, the calls that wait come first.
        shown.sort_by_key(|view| !view.call.is_pending());
        let left_out = shown.split_off(limits.calls.min(shown.len()));
        shown.sort_by_key(|view| view.position);

        let mut all_at_once = left_out.iter().all(|view| !view.call.is_pending());
        let mut last_terms = Vec::new();
        let mut is_linked = false;
        for view in &shown {
            if is_batch {
                blocks.extend([Block::Divider, view.numbered_heading(CARD_TOOL_BYTES)]);
            }
            let approval_link =
                console.approval_link(request, view.call).filter(|_| view.call.freeze.is_none());
            let arguments = &arguments[&view.position];
            let is_whole =
                push_arguments(&mut blocks, view, arguments, limits, approval_link.is_some());
            blocks.extend(view.facts(limits.prose_bytes));
            blocks.extend(view.hidden(&arguments.hidden, limits.prose_bytes));
            blocks.extend(view.edits(limits.prose_bytes));
            blocks.extend(view.earlier_rejection(limits.prose_bytes));
            blocks.extend(view.reason(limits.prose_bytes));
            blocks.extend(view.totals(limits.prose_bytes));
            let terms = view.terms(limits.prose_bytes);
            if view.call.is_pending() && terms != last_terms {
                blocks.extend(terms.iter().cloned());
                last_terms = terms;
            }
            blocks.extend(view.outcome(limits.prose_bytes));
            blocks.extend(view.freeze(limits.prose_bytes));
            if !is_batch {
                blocks.extend(context_lines(request, context, limits));
                blocks.extend(closing_lines(request, mentions));
            }
            if let Some(approval_link) = approval_link {
                blocks.extend([approval_link, Block::Buttons(view.buttons_without_approve())]);
                all_at_once = false;
                is_linked = true;
                continue;
            }
            blocks.push(Block::Buttons(view.buttons(is_whole)));
            if is_whole {
                blocks.extend(view.grant_buttons(Verb::Grant));
            }
            let is_routine =
                !view.is_destructive() && !view.needs_comment() && view.call.freeze.is_none();
            all_at_once &= !view.call.is_pending() || (is_whole && is_routine);
        }

        if is_batch || shown.is_empty() {
            blocks.push(Block::Divider);
            if !left_out.is_empty() {
                blocks.push(line(format!("{} more under All calls.", left_out.len())));
            }
            blocks.extend(context_lines(request, context, limits));
            blocks.extend(closing_lines(request, mentions));
            let waiting = shown.iter().filter(|view| view.call.is_pending());
            let approve_all = Verb::ApproveAll(waiting.map(CallView::target).collect());
            let is_pending = !request.pending().is_empty();
            let offers = [
                (is_pending && all_at_once, "Approve all", Style::Primary, approve_all),
                (is_pending, "Reject all", Style::Danger, Verb::AskReject(None)),
                (!left_out.is_empty(), "All calls", Style::Plain, Verb::List(0)),
            ];
            let buttons = offers.into_iter().filter(|(is_offered, ..)| *is_offered);
            let buttons =
                buttons.map(|(_, label, style, verb)| button(&request.id, label, style, verb));
            blocks.push(Block::Buttons(buttons.collect()));
        }
        blocks.retain(|block| *block != Block::Buttons(Vec::new()));
        if !is_linked {
            blocks.extend(console.request(request));
        }
        blocks.push(Block::Footer(request.id.to_string()));
        Self { headline: notification(request, state(request).1), blocks }
    }
}

/// The state and the subject, who asks, and the agent's summary.
fn opening_lines(request: &Part, views: &[CallView], limits: SizeLimits) -> Vec<Block> {
    let mut heading = vec![strong(format!("{}: ", state_with_icon(request)))];
    let mut asker = public_asker(request);
    match views {
        [view] => {
            let tool = view.tool(CARD_TOOL_BYTES);
            if let Some(title) = view.title() {
                heading.push(strong(title));
                asker.splice(..0, [tool, plain(" · ")]);
            } else {
                heading.push(tool);
            }
            heading.extend(view.warnings());
        }
        _ => heading.push(strong(format!("{} calls", views.len()))),
    }
    let is_open = views.iter().all(|view| !view.is_redacted);
    let summary = request.summary.as_ref().filter(|_| is_open);
    let summary = summary.and_then(|it| quote("Agent's summary", it.as_str(), limits.prose_bytes));
    [Block::Line(heading), Block::Line(asker)].into_iter().chain(summary).collect()
}

/// Returns whether the call is shown whole.
fn push_arguments(
    blocks: &mut Vec<Block>,
    view: &CallView,
    arguments: &Arguments,
    limits: SizeLimits,
    is_referred: bool,
) -> bool {
    if view.is_redacted {
        blocks.push(line("🔒 Private. Details shows it to the people who may see it."));
        return false;
    }
    let (boxes, holds_everything) = within(&arguments.lines, limits.argument_bytes);
    blocks.extend(boxes);
    blocks.extend(link_line(&arguments.links, 2 * limits.prose_bytes));
    if holds_everything && arguments.fits_a_card {
        return true;
    }
    let why = if view.call.arguments.conceals() {
        "a mask covers part of an argument"
    } else {
        "it is too long for the card"
    };
    let is_for_details = view.call.is_pending() && !is_referred;
    let advice = if is_for_details { " Read and approve it in Details." } else { "" };
    blocks
        .push(Block::Line(vec![strong("⚠ This call is cut: "), plain(format!("{why}.{advice}"))]));
    false
}

/// A batch leaves the decisions on each tool to Details. So does a call that already shows the last.
fn context_lines(request: &Part, context: &CallContext, limits: SizeLimits) -> Vec<Block> {
    if limits.prose_bytes < CONTEXT_PROSE_BYTES {
        return Vec::new();
    }
    let shows_decisions = matches!(&request.calls[..], [call]
        if call.earlier_rejection.is_none() && call.earlier_question.is_none());
    let decisions = decisions_line(context).filter(|_| shows_decisions);
    run_line(request, context).into_iter().chain(decisions).collect()
}

fn closing_lines(request: &Part, mentions: &[Mention]) -> Vec<Block> {
    let mut lines = Vec::new();
    if request.stop {
        lines.push(Block::Line(vec![strong("The run was stopped.")]));
    }
    if request.is_pending() && !request.is_whole() {
        lines.push(line(
            "The agent is answered once all calls of its batch are decided, here and elsewhere.",
        ));
    }
    if !request.pending().is_empty() {
        lines.push(Block::Line(vec![strong("Expires: "), Span::Time(request.expires_at)]));
        lines.extend(notified_lines(mentions));
    }
    lines
}

pub(super) fn state_with_icon(request: &Request) -> String {
    let (status, words) = state(request);
    format!("{} {words}", if is_asked_back(request) { QUESTION_ICON } else { icon(status) })
}

fn is_asked_back(request: &Request) -> bool {
    request.calls.iter().all(|call| call.question().is_some())
}

/// The status whose icon the card takes, and the words for it.
pub fn state(request: &Request) -> (CallStatus, &'static str) {
    let first = request.calls[0].status();
    if !request.pending().is_empty() {
        return (CallStatus::Pending, "Approval needed");
    }
    if request.calls.iter().any(|call| call.status() != first) {
        let any_approved = request.calls.iter().any(|call| call.status() == CallStatus::Approved);
        return if any_approved {
            (CallStatus::Approved, "Partly approved")
        } else {
            (CallStatus::Rejected, "Not approved")
        };
    }
    match first {
        CallStatus::Rejected if is_asked_back(request) => (first, "Asked back"),
        CallStatus::Approved => (first, "Approved"),
        CallStatus::Expired => (first, "Expired"),
        CallStatus::Cancelled => (first, "Cancelled"),
        CallStatus::Withdrawn => (first, "Withdrawn"),
        CallStatus::Rejected | CallStatus::Pending => (first, "Rejected"),
    }
}
