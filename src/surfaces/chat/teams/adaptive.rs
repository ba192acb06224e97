//! Draws views as Adaptive Cards 1.5.

use serde_json::{Value, json};

use super::{
    form::{self, Press},
    text::{Styling, TextWriter, paragraph, small_print},
};
use crate::surfaces::cards::{
    Block, Button, Card, Dialog, Field, Mention, PageSize, Span, Style, Verb,
};

pub const CONTENT_TYPE: &str = "application/vnd.microsoft.card.adaptive";
/// Teams counts a message in UTF-16, and has refused some well under its stated 100 KB.
const MAX_UNITS: usize = 40_000;
/// The room that is kept for what goes around a card, such as its notification.
const ENVELOPE_UNITS: usize = 1500;
const MAX_BUTTONS: usize = 6;
/// A page fits a card even if all of it is backslashes, which take five units each.
pub const PAGE_SIZE: PageSize = PageSize { bytes: 6200, bytes_per_block: 60 };

pub fn fits(payload: &Value) -> bool {
    units(payload) <= MAX_UNITS
}

fn units(payload: &Value) -> usize {
    payload.to_string().encode_utf16().count()
}

/// Draws a card with as many styles as it has room for.
fn best_styled(is_listed: bool, fill: impl Fn(&mut CardBuilder)) -> Value {
    let draw = |styling| {
        let text = TextWriter::new(styling);
        let mut builder = CardBuilder { is_listed, text, ..CardBuilder::default() };
        fill(&mut builder);
        builder.finish()
    };
    let mut styled = [Styling::Full, Styling::Limited].into_iter().map(draw);
    let has_room = |card: &Value| units(card) + ENVELOPE_UNITS <= MAX_UNITS;
    styled.find(has_room).unwrap_or_else(|| draw(Styling::Least))
}

/// The activity has no `text`, because Teams would then split the message and return no id to
/// update.
pub fn activity(view: &Card, is_listed: bool) -> Value {
    let attachment = json!({ "contentType": CONTENT_TYPE, "content": card(view, is_listed) });
    json!({ "type": "message", "summary": view.headline, "attachments": [attachment] })
}

/// The first line becomes a banner, which is coloured for as long as someone has to decide.
pub fn card(view: &Card, is_listed: bool) -> Value {
    best_styled(is_listed, |builder| {
        let mut blocks = view.blocks.as_slice();
        if let [Block::Line(title), rest @ ..] = blocks {
            builder.banner(title, if rest.iter().any(asks) { "warning" } else { "emphasis" });
            blocks = rest;
        }
        blocks.iter().for_each(|block| builder.block(block));
    })
}

/// Teams draws the title itself.
pub fn dialog(view: &Dialog, is_listed: bool) -> Value {
    best_styled(is_listed, |builder| {
        builder.is_dialog = true;
        view.blocks.iter().for_each(|block| builder.block(block));
        view.fields.iter().for_each(|field| builder.field(field));
        builder.actions(view.submit.as_slice());
    })
}

fn asks(block: &Block) -> bool {
    let rejects =
        |button: &Button| matches!(button.action.verb, Verb::AskReject(_) | Verb::AskRejectFlood);
    matches!(block, Block::Buttons(buttons) if buttons.iter().any(rejects))
}

#[derive(Default)]
struct CardBuilder {
    body: Vec<Value>,
    mentions: Vec<Value>,
    text: TextWriter,
    /// A divider is a property of the element below it.
    is_divided: bool,
    /// Whether it belongs to the answer to a command, and so to no channel.
    is_listed: bool,
    is_dialog: bool,
}

impl CardBuilder {
    fn banner(&mut self, title: &[Span], style: &str) {
        let inlines = title.iter().flat_map(|one| self.span(one, json!({ "size": "Medium" })));
        let items = [paragraph(inlines.collect())];
        self.push(json!({ "type": "Container", "style": style, "bleed": true, "items": items }));
    }

    fn field(&mut self, field: &Field) {
        self.body.extend(form::input(field, &mut self.text));
        self.body.extend(self.text.repeat_long_words());
    }

    fn block(&mut self, block: &Block) {
        let panel = |style: &str, items: Vec<Value>| json!({ "type": "Container", "style": style, "items": items });
        let element = match block {
            Block::Line(spans) => self.line(spans),
            Block::Quote { label, words } => {
                let mut inlines = self.span(&Span::Strong(format!("{label}: ")), json!({}));
                inlines.extend(self.text.runs(words, &json!({ "italic": true })));
                panel("accent", vec![paragraph(inlines)])
            }
            Block::Code(lines) => panel("emphasis", self.text.preformatted(lines)),
            Block::Footer(words) => paragraph(self.text.runs(words, &small_print())),
            Block::Buttons(buttons) => return self.actions(buttons),
            Block::Divider => return self.is_divided = true,
        };
        self.push(element);
    }

    fn actions(&mut self, buttons: &[Button]) {
        for set in buttons.chunks(MAX_BUTTONS) {
            let set =
                Vec::from_iter(set.iter().map(|it| button(it, self.is_listed, self.is_dialog)));
            self.push(json!({ "type": "ActionSet", "actions": set }));
        }
    }

    fn push(&mut self, mut element: Value) {
        let is_text = |element: &Value| element["type"] == "RichTextBlock";
        if std::mem::take(&mut self.is_divided) {
            (element["separator"], element["spacing"]) = (true.into(), "Medium".into());
        } else if is_text(&element) && self.body.last().is_some_and(is_text) {
            element["spacing"] = "Small".into();
        }
        self.body.push(element);
        self.body.extend(self.text.repeat_long_words());
    }

    /// Only a `TextBlock` can hold mentions, so they are put in one of their own beside the text.
    fn line(&mut self, spans: &[Span]) -> Value {
        let mut inlines = Vec::new();
        let mut tags = Vec::new();
        for one in spans {
            match one {
                Span::Mention(Mention { name, id: Some(id) }) => tags.push(self.mention(name, id)),
                _ => inlines.extend(self.span(one, json!({}))),
            }
        }
        if tags.is_empty() {
            return paragraph(inlines);
        }
        let tags = json!({ "type": "TextBlock", "text": tags.join(" "), "wrap": true });
        json!({ "type": "ColumnSet", "spacing": "Small", "columns": [
            { "type": "Column", "width": "auto", "items": [paragraph(inlines)] },
            { "type": "Column", "width": "stretch", "spacing": "Small", "items": [tags] },
        ] })
    }

    fn span(&mut self, span: &Span, mut style: Value) -> Vec<Value> {
        match span {
            Span::Plain(words) | Span::Mention(Mention { name: words, .. }) => {
                self.text.runs(words, &style)
            }
            Span::Strong(words) => {
                style["weight"] = "Bolder".into();
                self.text.runs(words, &style)
            }
            Span::Code(words) => {
                style["fontType"] = "Monospace".into();
                self.text.runs(words, &style)
            }
            Span::Added(words) => {
                (style["weight"], style["underline"]) = ("Bolder".into(), true.into());
                self.text.runs(words, &style)
            }
            Span::Removed(words) => {
                (style["strikethrough"], style["color"]) = (true.into(), "Attention".into());
                self.text.runs(words, &style)
            }
            Span::Link { label, url } => {
                (style["color"], style["underline"]) = ("Accent".into(), true.into());
                style["selectAction"] =
                    json!({ "type": "Action.OpenUrl", "title": label, "url": url });
                self.text.runs(label, &style)
            }
            // Teams documents the date functions, which would give local time, as unsupported.
            Span::Time(time) => self.text.runs(&time.to_minute(), &style),
        }
    }

    /// Returns the person's mention tag. Teams reads it as Markdown, so markup characters are
    /// removed from the name.
    fn mention(&mut self, name: &str, id: &str) -> String {
        let name = name.replace(|c: char| !c.is_alphanumeric() && !"@.-_+' ".contains(c), "");
        let tag = format!("<at>{name}</at>");
        let mentioned = json!({ "id": id, "name": name });
        self.mentions.push(json!({ "type": "mention", "text": tag, "mentioned": mentioned }));
        tag
    }

    fn finish(self) -> Value {
        let mut card = json!({
            "type": "AdaptiveCard",
            "version": "1.5",
            "body": self.body,
            "msteams": { "width": "Full" },
        });
        if !self.mentions.is_empty() {
            card["msteams"]["entities"] = self.mentions.into();
        }
        card
    }
}

fn button(button: &Button, is_listed: bool, is_in_dialog: bool) -> Value {
    let press = if is_listed { Press::Listed } else { Press::Action };
    let title = format!("{}{}", sign(&button.action.verb), button.label);
    let mut action = form::button(&title, &press(button.action.clone()), is_in_dialog);
    match button.style {
        Style::Plain => {}
        Style::Primary => action["style"] = "positive".into(),
        Style::Danger => action["style"] = "destructive".into(),
    }
    // Without this, Teams would ask for a required comment before it let anyone open the next page.
    if matches!(button.action.verb, Verb::AskEdit(_) | Verb::Details(..) | Verb::Reveal(..)) {
        action["associatedInputs"] = "none".into();
    }
    action
}

/// Many Teams clients ignore a button's style, so the title itself tells Approve from Reject.
fn sign(verb: &Verb) -> &'static str {
    match verb {
        Verb::Approve(_)
        | Verb::ApproveAll(_)
        | Verb::ApproveRead(_)
        | Verb::AskApprove(_)
        | Verb::Confirm(..)
        | Verb::ConfirmRead(..)
        | Verb::Edit(_) => "✅ ",
        Verb::AskReject(_) | Verb::Reject(_) | Verb::AskRejectFlood | Verb::RejectFlood => "⛔ ",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_is_counted_in_utf16() {
        assert!(fits(&"好".repeat(39_998).into()));
        assert!(!fits(&"🙂".repeat(20_000).into()));
    }
}
