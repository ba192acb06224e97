//! Details: one whole call, in pages, for one person.

use super::{
    Block, Dialog, Span, Style, Verb,
    arguments::{chunks, link_lines, links},
    call::{CallView, asker},
    context,
    dialog::{comment_field, pager},
    line, quote, strong,
};
use crate::model::{
    domain::{
        context::CallContext, layout::hidden_keys, refusal::Refusal, request::Request,
        text::excerpt,
    },
    lifecycle::Details,
};

const PROSE_BYTES: usize = 2800;
const LINE_BYTES: usize = 1000;

/// How much a platform can show in one dialog.
#[derive(Debug, Clone, Copy)]
pub struct PageSize {
    pub bytes: usize,
    /// What each block counts for beyond its text.
    pub bytes_per_block: usize,
}

impl PageSize {
    /// Fills one page after another. A block is never split.
    fn pages(self, blocks: Vec<Block>) -> Vec<Vec<Block>> {
        let mut pages: Vec<Vec<Block>> = Vec::new();
        let mut room = 0;
        for block in blocks {
            let bytes = block.bytes() + self.bytes_per_block;
            match pages.last_mut() {
                Some(page) if bytes <= room => page.push(block),
                Some(_) | None => {
                    pages.push(vec![block]);
                    room = self.bytes;
                }
            }
            room = room.saturating_sub(bytes);
        }
        pages
    }
}

impl Dialog {
    /// One page of a whole call. Approve is on the last, so nobody approves without reaching the end.
    pub fn details(
        request: &Request,
        details: &Details,
        context: &CallContext,
        page: usize,
        size: PageSize,
    ) -> Self {
        let view = CallView::new(request, details.position);
        let mut blocks = content(&view, details);
        blocks.extend(context::lists(request, context));
        let mut pages = size.pages(blocks);
        let last_page = pages.len() - 1;
        let page = page.min(last_page);

        let mut dialog = Self { title: "Details", ..Self::default() };
        dialog.blocks.extend((page > 0).then(|| Block::Line(view.heading(100))));
        let warning = "Hidden values are shown. The audit log records that you saw them.";
        dialog.blocks.extend(details.is_revealed.then(|| line(warning)));
        dialog.blocks.extend(pages.swap_remove(page));
        if page == last_page {
            dialog.offer_decisions(&view, details);
        }
        let turn = if details.is_revealed { Verb::Reveal } else { Verb::Details };
        dialog.blocks.extend(pager(request, page, last_page, |page| turn(view.target(), page)));
        dialog
    }

    fn offer_decisions(&mut self, view: &CallView, details: &Details) {
        match &details.approval_refusal {
            None => {}
            Some(Refusal::Settled(_)) => return,
            Some(refusal) => return self.blocks.push(line(excerpt(&refusal.to_string(), 600))),
        }
        let can_reveal = !details.is_revealed && !hidden_keys(&details.arguments).is_empty();
        let reveal =
            view.button("Reveal hidden values", Style::Plain, Verb::Reveal(view.target(), 0));
        let others = view.edit_button().into_iter().chain(can_reveal.then_some(reveal));
        self.blocks.push(Block::Buttons(
            [view.reject_button(), view.question_button()].into_iter().chain(others).collect(),
        ));
        self.blocks.extend(view.grant_buttons(Verb::GrantRead));
        self.fields.push(comment_field(view.needs_comment()));
        self.submit =
            Some(view.button("Approve", Style::Primary, Verb::ApproveRead(view.target())));
    }
}

/// Whatever can change without an edit comes after the arguments, so their pages hold still.
fn content(view: &CallView, details: &Details) -> Vec<Block> {
    let CallView { request, call, .. } = view;
    let mut blocks = vec![Block::Line(view.heading(PROSE_BYTES)), Block::Line(asker(request))];
    let summary = request.summary.as_ref().filter(|_| details.sees_every_call);
    blocks.extend(summary.and_then(|text| quote("Agent's summary", text.as_str(), PROSE_BYTES)));
    blocks.extend(chunks(&call.present(&details.arguments).monospace()));
    if !call.formats.fields.is_empty() {
        // These come from the masked call, so that no revealed secret is sent to another site.
        blocks.extend(link_lines(&links(&call.presentation()), LINE_BYTES));
    }
    blocks.extend(view.facts(PROSE_BYTES));
    blocks.extend(view.edits(2 * LINE_BYTES));
    blocks.extend(view.earlier_rejection(PROSE_BYTES));
    blocks.extend(view.reason(PROSE_BYTES));
    if let Some(annotations) = &call.annotations {
        let annotations = Span::Code(excerpt(annotations.raw().text(), PROSE_BYTES));
        blocks.push(Block::Line(vec![strong("Annotations: "), annotations]));
    }
    blocks.extend(view.totals(PROSE_BYTES));
    blocks.extend(view.terms(PROSE_BYTES));
    blocks.extend(view.outcome(PROSE_BYTES));
    blocks
}
