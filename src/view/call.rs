//! The parts of one call that cards and dialogs share.

use super::{Block, Button, Span, Style, Target, Verb, button, line, plain, strong};
use crate::domain::{
    call::{Call, CallStatus, Effect, Risk, Via},
    layout::CARD_TOOL_BYTES,
    request::Request,
    text::{excerpt, list},
};

pub struct CallView<'a> {
    pub request: &'a Request,
    pub position: usize,
    pub call: &'a Call,
}

impl<'a> CallView<'a> {
    pub fn new(request: &'a Request, position: usize) -> Self {
        Self { request, position, call: &request.calls[position] }
    }

    pub fn target(&self) -> Target {
        Target(self.position, self.call.revision)
    }

    pub fn button(&self, label: &str, style: Style, verb: Verb) -> Button {
        button(&self.request.id, label, style, verb)
    }

    /// The tool, and what makes it stand out.
    pub fn name(&self, max_bytes: usize) -> Vec<Span> {
        let mut spans = vec![Span::Code(excerpt(&self.call.tool, max_bytes))];
        if self.call.judgement.effect == Effect::Destructive {
            spans.push(strong(" · destructive"));
        }
        if self.call.judgement.risk == Risk::Critical {
            spans.push(strong(" · critical risk"));
        }
        spans
    }

    /// A call's first line within a batch.
    pub fn numbered_name(&self) -> Block {
        let lead = strong(format!("{} {}. ", icon(self.call.status()), self.position + 1));
        Block::Line([lead].into_iter().chain(self.name(CARD_TOOL_BYTES)).collect())
    }

    pub fn reason(&self, max_bytes: usize) -> Option<Block> {
        quote(self.call.reason.as_ref()?.as_str(), max_bytes)
    }

    /// Why policy asks and who may answer, while the call waits.
    pub fn terms(&self, max_bytes: usize) -> Vec<Block> {
        let judgement = &self.call.judgement;
        let Some(requirement) = judgement.requirement.as_ref().filter(|_| self.call.is_pending())
        else {
            return Vec::new();
        };
        let mut why: Vec<String> =
            judgement.notes.iter().map(|note| note.as_str().to_owned()).collect();
        if !judgement.rules.is_empty() {
            why.push(format!("({})", judgement.rules.join(", ")));
        }
        let mut blocks = vec![
            Block::Line(vec![strong("Policy: "), plain(excerpt(&why.join(" "), max_bytes))]),
            Block::Line(vec![
                strong("Who can decide: "),
                plain(excerpt(&requirement.describe(), max_bytes)),
            ]),
        ];
        let voters: Vec<&str> =
            self.call.votes.iter().map(|vote| vote.person.actor.as_str()).collect();
        if !voters.is_empty() {
            blocks.push(Block::Line(vec![
                strong("Approved so far: "),
                plain(excerpt(&list(&voters, "and"), max_bytes)),
            ]));
        }
        blocks
    }

    /// What became of the call, once it is settled.
    pub fn outcome(&self, max_bytes: usize) -> Vec<Block> {
        let (Some(fate), Some(settlement)) = (self.call.fate(), &self.call.settlement) else {
            return Vec::new();
        };
        let mut sentence = format!("This call {fate}");
        if settlement.via == Via::Policy && !self.call.judgement.rules.is_empty() {
            sentence += &format!(" ({})", self.call.judgement.rules.join(", "));
        }
        let comment = settlement.comment.as_ref().and_then(|text| quote(text.as_str(), max_bytes));
        [line(excerpt(&sentence, 600) + ".")].into_iter().chain(comment).collect()
    }

    /// `is_whole` says whether the reader has all of the call before them.
    pub fn buttons(&self, is_whole: bool) -> Vec<Button> {
        let target = self.target();
        let details = |style| self.button("Details", style, Verb::Details(target, 0));
        let reject = self.button("Reject", Style::Danger, Verb::AskReject(Some(target)));
        match (self.call.is_pending(), is_whole) {
            (true, true) => vec![
                self.button("Approve", Style::Primary, Verb::Approve(target)),
                reject,
                details(Style::Plain),
            ],
            (true, false) => vec![details(Style::Primary), reject],
            (false, true) => Vec::new(),
            (false, false) => vec![details(Style::Plain)],
        }
    }
}

pub fn quote(text: &str, max_bytes: usize) -> Option<Block> {
    (!text.trim().is_empty()).then(|| Block::Quote(excerpt(text, max_bytes)))
}

pub fn icon(status: CallStatus) -> &'static str {
    match status {
        CallStatus::Pending => "🟡",
        CallStatus::Approved => "✅",
        CallStatus::Rejected => "⛔",
        CallStatus::Expired => "⌛",
        CallStatus::Cancelled | CallStatus::Withdrawn => "🚫",
    }
}

/// Who is asking, and for whom.
pub fn asker(request: &Request) -> Block {
    let mut spans = vec![plain("Agent "), strong(&request.agent)];
    if let Some(requester) = &request.context.requested_by {
        spans.extend([plain(", for "), strong(requester)]);
    }
    if let Some(tenant) = &request.context.tenant {
        spans.extend([plain(", tenant "), Span::Code(excerpt(tenant, 100))]);
    }
    if request.context.parent_run.is_some() {
        spans.push(plain(", as a sub-agent"));
    }
    Block::Line(spans)
}
