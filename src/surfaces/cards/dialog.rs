//! What one person sees privately after a click: Details, the reject form, the list of calls.

use super::{
    Block, Button, Span, Style, Target, Verb, button,
    call::{CallView, asker, quote},
    command::preview,
    line, plain, strong,
};
use crate::model::{
    domain::{
        layout::hidden_keys, part::Part, presentation::Presentation, refusal::Refusal,
        request::Request, text::excerpt,
    },
    lifecycle::{Details, MAX_COMMENT_CHARS},
};

/// The names of form fields.
pub const COMMENT: &str = "comment";
pub const STOP: &str = "stop";

/// No platform is known to mishandle a block of this size.
const CHUNK_BYTES: usize = 2800;
const PROSE_BYTES: usize = 2800;
const CALLS_PER_PAGE: usize = 10;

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
    },
    Checkbox {
        name: &'static str,
        label: &'static str,
    },
}

pub(super) fn comment_field(is_required: bool) -> Field {
    Field::Text {
        name: COMMENT.to_owned(),
        label: "Comment".to_owned(),
        value: String::new(),
        max_chars: MAX_COMMENT_CHARS,
        is_required,
        is_multiline: true,
    }
}

impl Dialog {
    pub fn saying(text: &str) -> Self {
        Self { title: "sayso", blocks: vec![line(text)], ..Self::default() }
    }

    /// The reject form for one call, or for all the waiting calls of this part.
    pub fn reject(request: &Part, target: Option<Target>) -> Self {
        let mut subject = vec![plain("Reject ")];
        match target {
            Some(Target(position, _)) => {
                let named = CallView::all(request).filter(|view| view.position == position);
                subject.extend(named.flat_map(|view| view.name(PROSE_BYTES)));
            }
            None => subject.push(strong(format!("all {} waiting calls", request.pending().len()))),
        }
        let stop =
            request.can_stop().then_some(Field::Checkbox { name: STOP, label: "Stop the run" });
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

    /// The form for a call that can be approved only with a comment.
    pub fn approve(request: &Request, position: usize) -> Self {
        let view = CallView::new(request, position);
        Self {
            title: "Approve",
            blocks: vec![
                Block::Line(
                    [plain("Approve ")].into_iter().chain(view.name(PROSE_BYTES)).collect(),
                ),
                line("Say why. Your comment goes to the agent and into the audit log."),
            ],
            fields: vec![comment_field(true)],
            submit: Some(view.button("Approve", Style::Primary, Verb::Approve(view.target()))),
        }
    }

    /// One page of a whole call. Approve is on the last, so nobody approves without reaching the end.
    pub fn details(request: &Request, details: &Details, page: usize, page_bytes: usize) -> Self {
        let Details { position, arguments, is_revealed, approval_refusal, sees_every_call } =
            details;
        let view = CallView::new(request, *position);
        let lines = Presentation::of(arguments, &view.call.formats).monospace().joined();
        let chunks = chunks(&lines);
        let pages: Vec<&[&str]> = chunks.chunks((page_bytes / CHUNK_BYTES).max(1)).collect();
        let last_page = pages.len().saturating_sub(1);
        let page = page.min(last_page);

        let mut blocks = vec![Block::Line(view.name(PROSE_BYTES)), asker(request)];
        if *is_revealed {
            blocks.push(line("Hidden values are shown. The audit log records that you saw them."));
        }
        if page == 0 && *sees_every_call {
            blocks.extend(
                request.summary.as_ref().and_then(|text| quote(text.as_str(), PROSE_BYTES)),
            );
        }
        if page == 0 {
            blocks.extend(view.reason(PROSE_BYTES));
        }
        match pages.get(page) {
            Some(chunks) => {
                blocks.extend(chunks.iter().map(|chunk| Block::Code((*chunk).to_owned())))
            }
            None => blocks.push(line("No arguments.")),
        }
        let mut dialog = Self { title: "Details", ..Self::default() };
        if page == last_page {
            if let Some(annotations) = &view.call.annotations {
                blocks.push(Block::Line(vec![
                    strong("Annotations: "),
                    Span::Code(excerpt(annotations.raw().text(), PROSE_BYTES)),
                ]));
            }
            blocks.extend(view.history(1000));
            blocks.extend(view.terms(PROSE_BYTES));
            blocks.extend(view.outcome(PROSE_BYTES));
            match approval_refusal {
                None => {
                    let reveal = (!is_revealed && !hidden_keys(arguments).is_empty()).then(|| {
                        view.button(
                            "Reveal hidden values",
                            Style::Plain,
                            Verb::Reveal(view.target(), 0),
                        )
                    });
                    let buttons = Vec::from_iter(view.edit_button().into_iter().chain(reveal));
                    blocks.extend((!buttons.is_empty()).then_some(Block::Buttons(buttons)));
                    blocks.extend(view.grants(Verb::GrantRead));
                    dialog.fields.push(comment_field(view.needs_comment()));
                    dialog.submit = Some(view.button(
                        "Approve",
                        Style::Primary,
                        Verb::ApproveRead(view.target()),
                    ));
                }
                Some(Refusal::Settled(_)) => {}
                Some(approval_refusal) => blocks.push(line(approval_refusal.to_string())),
            }
        }
        let turn = if *is_revealed { Verb::Reveal } else { Verb::Details };
        blocks.extend(pager(request, page, last_page, |page| turn(view.target(), page)));
        Self { blocks, ..dialog }
    }

    /// A page that lists the calls, for a batch that does not fit on its card.
    pub fn list(request: &Part, page: usize) -> Self {
        let last_page = (request.calls.len() - 1) / CALLS_PER_PAGE;
        let page = page.min(last_page);
        let mut blocks = vec![asker(request)];
        for view in CallView::all(request).skip(page * CALLS_PER_PAGE).take(CALLS_PER_PAGE) {
            blocks.extend([Block::Divider, view.numbered_name()]);
            blocks.extend(preview(&view.call.presentation()));
            blocks.extend(view.outcome(200));
            blocks.push(Block::Buttons(view.buttons(false)));
        }
        blocks.extend(pager(request, page, last_page, Verb::List));
        Self { title: "All calls", blocks, ..Self::default() }
    }
}

fn pager(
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

/// Splits the text into chunks, at a line break where there is one nearby.
fn chunks(mut text: &str) -> Vec<&str> {
    let mut chunks = Vec::new();
    while text.len() > CHUNK_BYTES {
        let limit = text.floor_char_boundary(CHUNK_BYTES);
        let end = text[..limit].rfind('\n').filter(|&end| end > CHUNK_BYTES / 2).unwrap_or(limit);
        chunks.push(&text[..end]);
        text = text[end..].strip_prefix('\n').unwrap_or(&text[end..]);
    }
    chunks.extend((!text.is_empty()).then_some(text));
    chunks
}
