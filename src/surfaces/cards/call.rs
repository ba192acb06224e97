//! The parts of one call that cards and dialogs share.

use super::{
    Block, Button, EditForm, Span, Style, Target, Verb, button, changes::change_lines,
    freeze::FREEZE_ICON, line, plain, quote, strong,
};
use crate::model::domain::{
    call::{Call, CallStatus, Effect, Risk, Via},
    grant::Offer,
    mask::{MASK, MaskedText},
    part::Part,
    presentation::key_name,
    request::Request,
    text::{excerpt, list, visible},
};

const TITLE_BYTES: usize = 300;
const MAX_TOTALS: usize = 5;
pub const QUESTION_ICON: &str = "❓";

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

    pub fn is_destructive(&self) -> bool {
        self.call.judgement.effect == Effect::Destructive
    }

    pub fn title(&self) -> Option<String> {
        let title = if self.is_redacted { None } else { self.call.title() };
        Some(excerpt(&title?, TITLE_BYTES))
    }

    pub fn tool(&self, max_bytes: usize) -> Span {
        if self.is_redacted {
            strong("a private call")
        } else {
            identifier(&self.call.tool, max_bytes)
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Span> {
        let is_critical = self.call.judgement.risk == Risk::Critical;
        let destructive = self.is_destructive().then(|| strong(" · ⚠ destructive"));
        destructive.into_iter().chain(is_critical.then(|| strong(" · critical risk")))
    }

    /// The tool's name and its warnings, with nothing of the arguments.
    pub fn name(&self, max_bytes: usize) -> Vec<Span> {
        [self.tool(max_bytes)].into_iter().chain(self.warnings()).collect()
    }

    /// The title, if there is one, and then the name. `max_bytes` holds for each.
    pub fn heading(&self, max_bytes: usize) -> Vec<Span> {
        let title = self.title().map(|title| [strong(excerpt(&title, max_bytes)), plain(" · ")]);
        title.into_iter().flatten().chain(self.name(max_bytes)).collect()
    }

    /// A call's first line within a batch.
    pub fn numbered_heading(&self, max_bytes: usize) -> Block {
        let lead = strong(format!("{} {}. ", call_icon(self.call), self.position + 1));
        Block::Line([lead].into_iter().chain(self.heading(max_bytes)).collect())
    }

    /// The agent's reason, after the question that it should answer if there was one.
    pub fn reason(&self, max_bytes: usize) -> Vec<Block> {
        let reason = self.quoted("Agent's reason", self.call.reason.as_ref(), max_bytes);
        let Some(earlier) = self.call.earlier_question.as_ref().filter(|_| !self.is_redacted)
        else {
            return Vec::from_iter(reason);
        };
        let by = plain(format!("{} sent back an earlier call, ", excerpt(&earlier.by, 400)));
        let lead = Block::Line(vec![
            strong(format!("{QUESTION_ICON} Asked back: ")),
            by,
            Span::Time(earlier.at),
        ]);
        let question = self.quoted("Question", Some(&earlier.text), max_bytes);
        let reason = reason.unwrap_or_else(|| line("The agent gave no reason with this call."));
        [lead].into_iter().chain(question).chain([reason]).collect()
    }

    /// `None` for a private call, whose texts are shown only in Details.
    fn quoted(
        &self,
        label: &'static str,
        text: Option<&MaskedText>,
        max_bytes: usize,
    ) -> Option<Block> {
        if self.is_redacted {
            return None;
        }
        quote(label, text?.as_str(), max_bytes)
    }

    /// What the parsed command, paths or SQL would do, and where.
    pub fn facts(&self, max_bytes: usize) -> Vec<Block> {
        let facts = Some(self.call.judgement.facts_in_words()).filter(|it| !it.is_empty());
        let lines = [("Effect: ", facts), ("In: ", self.call.folders.describe())];
        let lines = lines.into_iter().filter(|_| !self.is_redacted).filter_map(|(lead, words)| {
            Some(Block::Line(vec![strong(lead), plain(excerpt(&words?, max_bytes))]))
        });
        lines.collect()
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

    /// Who edited the call, and what they changed.
    pub fn edits(&self, max_bytes: usize) -> Vec<Block> {
        let Some(edit) = &self.call.edit else { return Vec::new() };
        let by = plain(excerpt(&list(&edit.by, "and"), max_bytes));
        let mut blocks = vec![Block::Line(vec![strong("Edited by "), by])];
        if !self.is_redacted {
            blocks.extend(change_lines(&self.call.changes(), max_bytes));
        }
        blocks
    }

    /// A recent rejection of the same tool, while the call is pending.
    pub fn earlier_rejection(&self, max_bytes: usize) -> Vec<Block> {
        let earlier = self.call.earlier_rejection.as_ref().filter(|_| self.call.is_pending());
        let Some(earlier) = earlier else { return Vec::new() };
        let words = plain(excerpt(&earlier.describe(), 400) + ", ");
        let when = Block::Line(vec![strong("⚠ Asked again: "), words, Span::Time(earlier.at)]);
        let comment = self.quoted("Comment", earlier.comment.as_ref(), max_bytes);
        [when].into_iter().chain(comment).collect()
    }

    /// A row with a button for each grant on offer.
    pub fn grant_buttons(&self, verb: fn(Target, Offer) -> Verb) -> Option<Block> {
        let button = |&offer: &Offer| {
            let label = format!("Approve {}", offer.describe());
            self.button(&label, Style::Plain, verb(self.target(), offer))
        };
        let buttons: Vec<Button> = self.request.offers(self.call).iter().map(button).collect();
        (!buttons.is_empty() && self.call.freeze.is_none()).then_some(Block::Buttons(buttons))
    }

    pub fn reject_button(&self) -> Button {
        self.button("Reject", Style::Danger, Verb::AskReject(Some(self.target())))
    }

    pub fn question_button(&self) -> Button {
        self.button("Ask back", Style::Plain, Verb::AskQuestion(self.target()))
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
        blocks.extend(self.approvers("Approved so far: ", max_bytes));
        blocks
    }

    /// The totals that are a reason to ask. Other calls move them, so each says when it was read.
    pub fn totals(&self, max_bytes: usize) -> Vec<Block> {
        let is_shown = self.call.is_pending() && !self.is_redacted;
        let lines =
            self.call.total_lines.iter().filter(|_| is_shown).take(MAX_TOTALS).map(|total| {
                let lead = strong(format!("Total {}: ", excerpt(&total.name, 60)));
                let mut spans = vec![lead, plain(excerpt(total.words(), max_bytes))];
                if total.figure.is_some() {
                    spans.extend([plain(", as of "), Span::Time(total.at)]);
                }
                Block::Line(spans)
            });
        lines.collect()
    }

    /// The freeze that keeps the call from being approved, or its approval from the agent.
    pub fn freeze(&self, max_bytes: usize) -> Vec<Block> {
        let Some(freeze) = &self.call.freeze else { return Vec::new() };
        let is_unreceived = self.request.is_pending() || self.request.delivery.is_unreceived();
        let effect = if self.call.is_pending() {
            "This call cannot be approved"
        } else if self.call.state.is_unused_approval() && is_unreceived {
            "The agent does not get this approval"
        } else {
            return Vec::new();
        };
        let lead = strong(format!("{FREEZE_ICON} Frozen by {}: ", excerpt(&freeze.by, 260)));
        let mut spans = vec![lead, plain(format!("{effect} until "))];
        spans.push(freeze.ends_at.map_or_else(|| plain("the freeze is lifted"), Span::Time));
        let reason = quote("Reason", freeze.reason.as_str(), max_bytes);
        [Block::Line(spans)].into_iter().chain(reason).collect()
    }

    fn approvers(&self, lead: &str, max_bytes: usize) -> Option<Block> {
        let names = Vec::from_iter(self.call.approvals().map(|vote| &vote.person.actor));
        let names = excerpt(&list(&names, "and"), max_bytes);
        (!names.is_empty()).then(|| Block::Line(vec![strong(lead), plain(names)]))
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
        let label = if self.call.question().is_some() { "Question" } else { "Comment" };
        let comment = self.quoted(label, settlement.comment.as_ref(), max_bytes);
        // The sentence already names those whose approvals settled the call.
        let is_by_approvals = settlement.via == Via::Person
            && matches!(self.call.status(), CallStatus::Approved | CallStatus::Withdrawn);
        let approvers = self.approvers("Had approved: ", max_bytes).filter(|_| !is_by_approvals);
        let grant = self.call.granted.map(|offer| {
            Block::Line(vec![strong("Standing approval given: "), plain(offer.describe())])
        });
        [line(excerpt(&sentence, 600) + ".")]
            .into_iter()
            .chain(comment)
            .chain(approvers)
            .chain(grant)
            .collect()
    }

    /// The buttons of a waiting call that cannot be approved in chat.
    pub fn buttons_without_approve(&self) -> Vec<Button> {
        vec![
            self.reject_button(),
            self.question_button(),
            self.button("Details", Style::Plain, Verb::Details(self.target(), 0)),
        ]
    }

    /// The buttons of a call in a list, which shows only a preview.
    pub fn listed_buttons(&self) -> Vec<Button> {
        let mut buttons = self.buttons(false);
        buttons.retain(|button| *button != self.question_button());
        buttons
    }

    /// `is_whole` says whether the call is shown in full.
    pub fn buttons(&self, is_whole: bool) -> Vec<Button> {
        let target = self.target();
        let details = |style| self.button("Details", style, Verb::Details(target, 0));
        let reject = self.reject_button();
        if !self.call.is_pending() {
            return if is_whole { Vec::new() } else { vec![details(Style::Plain)] };
        }
        if self.call.freeze.is_some() {
            return self.buttons_without_approve();
        }
        if !is_whole {
            return vec![details(Style::Primary), reject, self.question_button()];
        }
        let is_confirmed = self.needs_comment() || self.is_destructive();
        let verb = if is_confirmed { Verb::AskApprove } else { Verb::Approve };
        let first =
            [self.button("Approve", Style::Primary, verb(target)), reject, self.question_button()];
        first.into_iter().chain(self.edit_button()).chain([details(Style::Plain)]).collect()
    }
}

/// A name that the agent chose. One with spaces or signs is quoted, so it cannot pass for our words.
pub fn identifier(name: &str, max_bytes: usize) -> Span {
    let is_usual = name.chars().all(|it| it.is_ascii_alphanumeric() || "_-.:/".contains(it));
    Span::Code(if is_usual {
        excerpt(name, max_bytes)
    } else if visible(name).len() <= max_bytes {
        key_name(name)
    } else {
        format!("\"{}\"", excerpt(name, max_bytes).replace('"', "'"))
    })
}

pub fn call_icon(call: &Call) -> &'static str {
    if call.question().is_some() { QUESTION_ICON } else { icon(call.status()) }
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
pub fn public_asker(part: &Part) -> Vec<Span> {
    if CallView::public(part).all(|view| view.is_redacted) {
        return vec![plain("Agent "), strong(&part.agent)];
    }
    asker(part)
}

/// Who is asking, and for whom.
pub fn asker(request: &Request) -> Vec<Span> {
    let mut spans = vec![plain("Agent "), strong(&request.agent)];
    if let Some(gateway) = &request.gateway {
        spans.extend([plain(", on server "), strong(&gateway.server)]);
    }
    if let Some(requester) = request.requested_by() {
        spans.extend([plain(", for "), strong(requester)]);
    }
    if let Some(tenant) = request.tenant() {
        spans.extend([plain(", tenant "), identifier(tenant, 100)]);
    }
    if request.shown_context().parent_run.is_some() {
        spans.push(plain(", as a sub-agent"));
    }
    spans
}
