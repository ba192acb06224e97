//! The parts of one call that cards and dialogs share.

use super::{Block, Button, EditForm, Span, Style, Target, Verb, button, line, plain, strong};
use crate::model::domain::{
    call::{Call, CallStatus, Effect, Risk, Via},
    grant::Offer,
    layout::CARD_TOOL_BYTES,
    mask::{MASK, MaskedText},
    part::Part,
    presentation::{Change, Mark, Presentation},
    request::Request,
    text::{excerpt, list, shorten},
};

/// What one run of an edit costs beyond its text, so that many small ones do not fill a card.
const RUN_BYTES: usize = 20;
const MAX_LINKS: usize = 5;

pub struct CallView<'a> {
    pub request: &'a Request,
    pub position: usize,
    pub call: &'a Call,
    /// If set, the view leaves out the agent's text and anything that could quote it.
    pub is_redacted: bool,
}

impl<'a> CallView<'a> {
    pub fn new(request: &'a Request, position: usize) -> Self {
        Self { request, position, call: &request.calls[position], is_redacted: false }
    }

    /// The views of all calls, for one person who may see them.
    pub fn all(part: &'a Part) -> impl Iterator<Item = Self> {
        part.placed_calls().map(move |(position, call)| Self {
            request: part,
            position,
            call,
            is_redacted: false,
        })
    }

    /// The views of all calls for a channel, with the text of private calls left out.
    pub fn public(part: &'a Part) -> impl Iterator<Item = Self> {
        Self::all(part)
            .map(move |view| Self { is_redacted: part.is_private_call(view.call), ..view })
    }

    pub fn needs_comment(&self) -> bool {
        self.call.judgement.requirement.as_ref().is_some_and(|terms| terms.require_comment)
    }

    pub fn target(&self) -> Target {
        Target(self.position, self.call.revision)
    }

    pub fn button(&self, label: &str, style: Style, verb: Verb) -> Button {
        button(&self.request.id, label, style, verb)
    }

    /// The tool's name, with any warning about its effect or risk.
    pub fn name(&self, max_bytes: usize) -> Vec<Span> {
        let mut spans = vec![if self.is_redacted {
            strong("a private call")
        } else {
            Span::Code(excerpt(&self.call.tool, max_bytes))
        }];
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
        self.quoted(self.call.reason.as_ref(), max_bytes)
    }

    /// `None` for a private call, whose texts are shown only in Details.
    fn quoted(&self, text: Option<&MaskedText>, max_bytes: usize) -> Option<Block> {
        if self.is_redacted {
            return None;
        }
        quote(text?.as_str(), max_bytes)
    }

    /// Names the masked arguments while the call is pending.
    pub fn hidden(&self, keys: &str, max_bytes: usize) -> Option<Block> {
        let is_masked = self.call.arguments.raw().text().contains(MASK);
        (is_masked && self.call.is_pending() && !self.is_redacted).then(|| {
            let words =
                format!("{}. An approver can reveal it from Details.", excerpt(keys, max_bytes));
            Block::Line(vec![strong("Hidden: "), plain(words)])
        })
    }

    /// Shows any edit, and any recent rejection of the same tool.
    pub fn history(&self, max_bytes: usize) -> Vec<Block> {
        let mut blocks = Vec::new();
        let call = self.call;
        if let Some(edit) = &call.edit {
            let by = plain(excerpt(&list(&edit.by, "and"), max_bytes));
            blocks.push(Block::Line(vec![strong("Edited by "), by]));
            if !self.is_redacted {
                blocks.extend(change_lines(&call.changes(), max_bytes));
            }
        }
        if let Some(earlier) = &call.earlier_rejection
            && call.is_pending()
        {
            let words = plain(excerpt(&earlier.describe(), 400) + ", ");
            blocks.push(Block::Line(vec![
                strong("⚠ Asked again: "),
                words,
                Span::Time(earlier.at),
            ]));
            blocks.extend(self.quoted(earlier.comment.as_ref(), max_bytes));
        }
        blocks
    }

    /// A button for each grant on offer, and a line that says what the grants cover.
    pub fn grants(&self, verb: fn(Target, Offer) -> Verb) -> Vec<Block> {
        let button = |&offer: &Offer| {
            let label = format!("Approve {}", offer.describe());
            self.button(&label, Style::Plain, verb(self.target(), offer))
        };
        let buttons: Vec<Button> = self.request.offers(self.call).iter().map(button).collect();
        let limits = "A standing approval covers only this agent, tenant, requester and rule.";
        if buttons.is_empty() {
            Vec::new()
        } else {
            vec![Block::Buttons(buttons), Block::Footer(limits.to_owned())]
        }
    }

    pub fn edit_button(&self) -> Option<Button> {
        EditForm::of(self.call)
            .map(|_| self.button("Edit", Style::Plain, Verb::AskEdit(self.target())))
    }

    /// Why policy asks and who may answer, while the call waits.
    pub fn terms(&self, max_bytes: usize) -> Vec<Block> {
        let judgement = &self.call.judgement;
        let Some(who) = self.request.who_decides(self.call) else { return Vec::new() };
        let mut why = Vec::new();
        if !self.is_redacted {
            why.extend(judgement.notes.iter().map(|note| note.as_str().to_owned()));
        }
        if !judgement.rules.is_empty() {
            let rules = judgement.rules.join(", ");
            why.push(if why.is_empty() { format!("rule {rules}") } else { format!("({rules})") });
        }
        let mut blocks =
            vec![Block::Line(vec![strong("Who can decide: "), plain(excerpt(&who, max_bytes))])];
        if !why.is_empty() {
            let why = plain(excerpt(&why.join(" "), max_bytes));
            blocks.insert(0, Block::Line(vec![strong("Policy: "), why]));
        }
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
        let (Some(result_phrase), Some(settlement)) =
            (self.call.result_phrase(), self.call.state.settlement())
        else {
            return Vec::new();
        };
        let mut sentence = format!("This call {result_phrase}");
        let rules: &[String] = match self.call.state.later_denial() {
            Some(denial) => &denial.rules,
            None if settlement.via == Via::Policy => &self.call.judgement.rules,
            None => &[],
        };
        if !rules.is_empty() {
            sentence += &format!(" ({})", rules.join(", "));
        }
        let comment = self.quoted(settlement.comment.as_ref(), max_bytes);
        let grant = self.call.granted.map(|offer| {
            Block::Line(vec![strong("Standing approval given: "), plain(offer.describe())])
        });
        [line(excerpt(&sentence, 600) + ".")].into_iter().chain(comment).chain(grant).collect()
    }

    /// The buttons of a waiting call that cannot be approved in chat.
    pub fn buttons_without_approve(&self) -> Vec<Button> {
        vec![
            self.button("Reject", Style::Danger, Verb::AskReject(Some(self.target()))),
            self.button("Details", Style::Plain, Verb::Details(self.target(), 0)),
        ]
    }

    /// `is_whole` says whether the call is shown in full.
    pub fn buttons(&self, is_whole: bool) -> Vec<Button> {
        let target = self.target();
        let details = |style| self.button("Details", style, Verb::Details(target, 0));
        let reject = self.button("Reject", Style::Danger, Verb::AskReject(Some(target)));
        if !self.call.is_pending() {
            return if is_whole { Vec::new() } else { vec![details(Style::Plain)] };
        }
        if !is_whole {
            return vec![details(Style::Primary), reject];
        }
        let verb = if self.needs_comment() { Verb::AskApprove } else { Verb::Approve };
        let first = [self.button("Approve", Style::Primary, verb(target)), reject];
        first.into_iter().chain(self.edit_button()).chain([details(Style::Plain)]).collect()
    }
}

/// A line for each change. Words and arrows carry the meaning, since a reader may get no styles.
fn change_lines(changes: &[Change], max_bytes: usize) -> Vec<Block> {
    let mut room = max_bytes;
    let mut lines = Vec::new();
    for change in changes {
        let mut spans = vec![Span::Code(excerpt(&change.name, 100)), plain(": ")];
        for runs in change.runs.chunk_by(|a, b| a.mark == Mark::Removed && b.mark == Mark::Added) {
            if room == 0 {
                lines.extend((spans.len() > 2).then_some(Block::Line(spans)));
                lines.push(line("There are more changes."));
                return lines;
            }
            let text = |at: usize| shorten(&runs[at].text, room / runs.len()).replace('\n', " ↵ ");
            spans.extend(match (runs[0].mark, runs.len()) {
                (Mark::Same, _) => vec![Span::Plain(text(0))],
                (Mark::Added, _) => vec![plain("[added: "), Span::Strong(text(0)), plain("]")],
                (Mark::Removed, 1) => vec![plain("[removed: "), Span::Struck(text(0)), plain("]")],
                (Mark::Removed, _) => {
                    vec![Span::Struck(text(0)), plain(" → "), Span::Strong(text(1))]
                }
            });
            room = room.saturating_sub(runs.iter().map(|run| run.text.len() + RUN_BYTES).sum());
        }
        lines.push(Block::Line(spans));
    }
    lines
}

pub fn link_line(call: &Presentation) -> Option<Block> {
    let mut spans = Vec::new();
    for link in call.links().into_iter().take(MAX_LINKS) {
        spans.push(if spans.is_empty() { strong("Open: ") } else { plain(", ") });
        spans.push(Span::Link { label: link.label.clone(), url: link.url.clone() });
    }
    (!spans.is_empty()).then_some(Block::Line(spans))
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

/// If every call is private, the channel is shown only the agent's name.
pub fn public_asker(part: &Part) -> Block {
    if CallView::public(part).all(|view| view.is_redacted) {
        return Block::Line(vec![plain("Agent "), strong(&part.agent)]);
    }
    asker(part)
}

/// Who is asking, and for whom.
pub fn asker(request: &Request) -> Block {
    let mut spans = vec![plain("Agent "), strong(&request.agent)];
    if let Some(requester) = request.requested_by() {
        spans.extend([plain(", for "), strong(requester)]);
    }
    if let Some(tenant) = request.tenant() {
        spans.extend([plain(", tenant "), Span::Code(excerpt(tenant, 100))]);
    }
    if request.shown_context().parent_run.is_some() {
        spans.push(plain(", as a sub-agent"));
    }
    Block::Line(spans)
}
