//! What one person sees privately after a click: confirmations, forms and the list of calls.

use std::collections::HashMap;

use super::{
    Block, Button, Style, Target, Verb,
    arguments::{preview, within},
    button,
    call::{CallView, asker},
    line, plain, strong,
};
use crate::model::{
    domain::{grant::Offer, part::Part, request::Request},
    lifecycle::MAX_COMMENT_CHARS,
};

/// The names of form fields.
pub const COMMENT: &str = "comment";
pub const STOP: &str = "stop";
pub const CONFIRM: &str = "confirm";

pub(super) const HEADING_BYTES: usize = 256;
/// A confirmation repeats the call, since it covers the card.
const CONFIRMED_ARGUMENT_BYTES: usize = 720;
const CALLS_PER_PAGE: usize = 8;

#[derive(Debug, Clone, Default)]
pub struct Dialog {
    /// At most 24 characters.
    pub title: &'static str,
    pub blocks: Vec<Block>,
    pub fields: Vec<Field>,
    pub submit: Option<Button>,
}

#[derive(Debug, Clone)]
pub enum Field {
    Text {
        name: String,
        label: String,
        value: String,
        max_chars: usize,
        is_required: bool,
        is_multiline: bool,
        hint: Option<String>,
    },
    Checkbox {
        name: &'static str,
        heading: &'static str,
        label: &'static str,
    },
}

pub(super) fn comment_field(is_required: bool) -> Field {
    prose_field("Comment", is_required)
}

fn prose_field(label: &str, is_required: bool) -> Field {
    Field::Text {
        name: COMMENT.to_owned(),
        label: label.to_owned(),
        value: String::new(),
        max_chars: MAX_COMMENT_CHARS,
        is_required,
        is_multiline: true,
        hint: None,
    }
}

impl Dialog {
    pub fn saying(text: &str) -> Self {
        Self { title: "sayso", blocks: vec![line(text)], ..Self::default() }
    }

    /// The reject form for one call, or for all the waiting calls of this part.
    pub fn reject(request: &Part, target: Option<Target>) -> Self {
        let mut subject = vec![plain("Reject: ")];
        match target {
            Some(Target(position, _)) => {
                let named = CallView::all(request).filter(|view| view.position == position);
                subject.extend(named.flat_map(|view| view.heading(HEADING_BYTES)));
            }
            None => subject.push(strong(format!("all {} waiting calls", request.pending().len()))),
        }
        let stop = request.can_stop().then_some(Field::Checkbox {
            name: STOP,
            heading: "Also",
            label: "Stop the run",
        });
        Self {
            title: "Reject",
            blocks: vec![
                Block::Line(subject),
                line("The agent is given your comment, so you can say what to do instead."),
            ],
            fields: [comment_field(false)].into_iter().chain(stop).collect(),
            submit: Some(button(&request.id, "Reject", Style::Danger, Verb::Reject(target))),
        }
    }

    /// The question travels as the decision's comment.
    pub fn question(request: &Request, position: usize) -> Self {
        let view = CallView::new(request, position);
        let advice = "This call will not run. The agent is told to answer and to ask again, and \
                      its next card shows your question beside its new reason.";
        Self {
            title: "Ask back",
            blocks: vec![Block::Line(view.heading(HEADING_BYTES)), line(advice)],
            fields: vec![prose_field("Question", true)],
            submit: Some(view.button("Ask back", Style::Primary, Verb::Question(view.target()))),
        }
    }

    /// The step before an approval that is destructive, gives a grant or needs a comment.
    pub fn confirm(request: &Request, position: usize, grant: Option<Offer>, verb: Verb) -> Self {
        let view = CallView::new(request, position);
        let mut blocks =
            vec![Block::Line(view.heading(HEADING_BYTES)), Block::Line(asker(request))];
        blocks.extend(within(&view.call.presentation().monospace(), CONFIRMED_ARGUMENT_BYTES).0);
        blocks.extend(view.is_destructive().then(destructive_warning));
        blocks.extend(grant.map(grant_warning).into_iter().flatten());
        let advice = "Say why. Your comment goes to the agent and into the audit log.";
        blocks.extend(view.needs_comment().then(|| line(advice)));
        let (title, submit) = match grant {
            Some(_) => ("Standing approval", "Yes, approve and grant"),
            None if view.is_destructive() => ("Destructive call", "Yes, approve"),
            None => ("Approve", "Approve"),
        };
        let fields = vec![comment_field(view.needs_comment())];
        Self { title, blocks, fields, submit: Some(view.button(submit, Style::Primary, verb)) }
    }

    /// The same form, holding what the person has typed so far.
    pub fn filled_in(mut self, answers: &HashMap<String, String>) -> Self {
        for field in &mut self.fields {
            if let Field::Text { name, value, max_chars, .. } = field {
                *value =
                    answers.get(name).map_or("", String::as_str).chars().take(*max_chars).collect();
            }
        }
        self
    }

    /// A page that lists the calls, for a batch that does not fit on its card.
    pub fn list(request: &Part, page: usize) -> Self {
        let last_page = (request.calls.len() - 1) / CALLS_PER_PAGE;
        let page = page.min(last_page);
        let mut blocks = vec![Block::Line(asker(request))];
        for view in CallView::all(request).skip(page * CALLS_PER_PAGE).take(CALLS_PER_PAGE) {
            blocks.extend([Block::Divider, view.numbered_heading(100)]);
            blocks.extend(preview(&view.call.presentation()));
            blocks.extend(view.outcome(60));
            blocks.push(Block::Buttons(view.listed_buttons()));
        }
        blocks.extend(pager(request, page, last_page, Verb::List));
        Self { title: "All calls", blocks, ..Self::default() }
    }
}

pub(super) fn destructive_warning() -> Block {
    let words = "What it deletes or overwrites may be lost for good.";
    Block::Line(vec![strong("⚠ This call is destructive. "), plain(words)])
}

fn grant_warning(offer: Offer) -> [Block; 2] {
    let covers = format!("{}. Nobody is asked about those calls.", offer.describe());
    let limits = "A standing approval covers only this agent, tenant, requester and rule. \
                  To revoke it, give sayso the command grants.";
    [
        Block::Line(vec![strong("⚠ You also approve in advance "), plain(covers)]),
        Block::Footer(limits.to_owned()),
    ]
}

pub(super) fn pager(
    request: &Request,
    page: usize,
    last_page: usize,
    turn_to: impl Fn(usize) -> Verb,
) -> Vec<Block> {
    if last_page == 0 {
        return Vec::new();
    }
    let previous = page
        .checked_sub(1)
        .map(|page| button(&request.id, "Previous page", Style::Plain, turn_to(page)));
    let next = (page < last_page)
        .then(|| button(&request.id, "Next page", Style::Primary, turn_to(page + 1)));
    vec![
        Block::Footer(format!("Page {} of {}", page + 1, last_page + 1)),
        Block::Buttons(previous.into_iter().chain(next).collect()),
    ]
}
