//! Draws views as Block Kit.
//!
//! All text goes in rich-text `text` elements, which Slack shows literally. `mrkdwn` has no escape
//! for backticks, and would turn an agent's words into mentions and links.

use serde_json::{Value, json};

use crate::surfaces::cards::{Block, Button, Card, Dialog, Field, Mention, PageSize, Span, Style};

/// Text is gathered into one rich-text block up to about this size.
const RICH_TEXT_BYTES: usize = 3000;

/// A message may have 50. With one less, two answers and a divider also fit the Home tab's 100.
const MAX_BLOCKS: usize = 49;
/// Slack publishes no limit for a whole message. Refusals have been reported from 11,000 bytes.
const MAX_BYTES: usize = 10_000;
/// This keeps a modal under 100 blocks, and under 250 kB even if every byte needs escaping.
pub const PAGE_SIZE: PageSize = PageSize { bytes: 110_000, bytes_per_block: 1300 };

pub fn fits(card: &Card) -> bool {
    let blocks = render(&card.blocks);
    blocks.len() <= MAX_BLOCKS && Value::from(blocks).to_string().len() <= MAX_BYTES
}

pub fn render(blocks: &[Block]) -> Vec<Value> {
    let mut rendered: Vec<Value> = Vec::new();
    for block in blocks {
        match block {
            Block::Line(spans) => {
                push_rich(&mut rendered, "rich_text_section", spans.iter().map(span).collect())
            }
            Block::Quote { label, words } => {
                let label = span(&Span::Strong(format!("{label}: ")));
                push_rich(&mut rendered, "rich_text_quote", vec![label, text(words)])
            }
            Block::Code(lines) => {
                push_rich(&mut rendered, "rich_text_preformatted", vec![text(lines)])
            }
            Block::Footer(words) => {
                rendered.push(json!({ "type": "context", "elements": [label(words)] }))
            }
            Block::Divider => rendered.push(json!({ "type": "divider" })),
            Block::Buttons(buttons) => {
                let elements: Vec<Value> = buttons.iter().enumerate().map(button).collect();
                rendered.push(json!({ "type": "actions", "elements": elements }));
            }
        }
    }
    rendered
}

/// Slack sends `metadata` back with every click and submission in the modal.
pub fn modal(dialog: &Dialog, metadata: &str) -> Value {
    let mut blocks = render(&dialog.blocks);
    blocks.extend(dialog.fields.iter().map(input));
    let mut view = json!({
        "type": "modal",
        "callback_id": "sayso",
        "title": label(dialog.title),
        "close": label("Close"),
        "private_metadata": metadata,
        "blocks": blocks,
    });
    if let Some(submit) = &dialog.submit {
        view["submit"] = label(&submit.label);
    }
    view
}

/// Escapes the three characters that Slack reads as markup in a message's top-level `text`.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn push_rich(rendered: &mut Vec<Value>, kind: &str, elements: Vec<Value>) {
    // Within one block, Slack may draw two boxes or two quotes in a row as one.
    let would_merge = |last: &Value| {
        let part = last["elements"].as_array().and_then(|parts| parts.last());
        kind != "rich_text_section" && part.is_some_and(|part| part["type"] == kind)
    };
    let has_room = |last: &&mut Value| {
        last["type"] == "rich_text"
            && !would_merge(last)
            && last.to_string().len() < RICH_TEXT_BYTES
    };
    let Some(parts) =
        rendered.last_mut().filter(has_room).and_then(|last| last["elements"].as_array_mut())
    else {
        return rendered.push(
            json!({ "type": "rich_text", "elements": [{ "type": kind, "elements": elements }] }),
        );
    };
    let continues = |last: &&mut Value| kind == "rich_text_section" && last["type"] == kind;
    match parts.last_mut().filter(continues).and_then(|last| last["elements"].as_array_mut()) {
        Some(section) => section.extend([text("\n")].into_iter().chain(elements)),
        None => parts.push(json!({ "type": kind, "elements": elements })),
    }
}

fn span(span: &Span) -> Value {
    match span {
        Span::Plain(words) | Span::Mention(Mention { name: words, id: None }) => text(words),
        Span::Strong(words) | Span::Added(words) => {
            json!({ "type": "text", "text": words, "style": { "bold": true } })
        }
        Span::Code(words) => json!({ "type": "text", "text": words, "style": { "code": true } }),
        Span::Removed(words) => {
            json!({ "type": "text", "text": words, "style": { "strike": true } })
        }
        Span::Mention(Mention { id: Some(id), .. }) if id.starts_with('S') => {
            json!({ "type": "usergroup", "usergroup_id": id })
        }
        Span::Mention(Mention { id: Some(id), .. }) => json!({ "type": "user", "user_id": id }),
        Span::Link { label, url } => json!({ "type": "link", "url": url, "text": label }),
        Span::Time(time) => json!({
            "type": "date",
            "timestamp": time.seconds(),
            "format": "{date_short_pretty} at {time}",
            "fallback": time.to_minute(),
        }),
    }
}

fn text(words: &str) -> Value {
    json!({ "type": "text", "text": words })
}

fn label(words: &str) -> Value {
    json!({ "type": "plain_text", "text": words, "emoji": false })
}

fn button((index, button): (usize, &Button)) -> Value {
    let mut element = json!({
        "type": "button",
        "action_id": format!("b{index}"),
        "text": label(&button.label),
        "value": button.action.encode(),
    });
    match button.style {
        Style::Plain => {}
        Style::Primary => element["style"] = "primary".into(),
        Style::Danger => element["style"] = "danger".into(),
    }
    element
}

/// A field's name is its `block_id`.
fn input(field: &Field) -> Value {
    let (name, title, is_required, mut element) = match field {
        Field::Text { name, label, value, max_chars, is_required, is_multiline, .. } => {
            let mut element = json!({ "type": "plain_text_input", "multiline": is_multiline, "max_length": max_chars });
            if !value.is_empty() {
                element["initial_value"] = value.as_str().into();
            }
            (name.as_str(), label.as_str(), *is_required, element)
        }
        Field::Checkbox { name, heading, label: words } => {
            let options = [json!({ "text": label(words), "value": "true" })];
            (*name, *heading, false, json!({ "type": "checkboxes", "options": options }))
        }
    };
    element["action_id"] = "value".into();
    let mut input = json!({ "type": "input", "block_id": name, "label": label(title), "optional": !is_required, "element": element });
    if let Field::Text { hint: Some(hint), .. } = field {
        input["hint"] = label(hint);
    }
    input
}
