//! What people see in chat, as plain data that each platform draws its own way.
//!
//! Nothing here is markup: a renderer shows all text literally. Views are built from the masked
//! request, never from its payload.

mod action;
mod arguments;
mod call;
mod card;
mod changes;
mod command;
mod console;
mod context;
mod details;
mod dialog;
mod edit;
mod flood;
mod freeze;
mod notification;
mod requester;
mod test_card;
mod thread_reply;

use serde::Serialize;
use url::Url;

pub use self::{
    action::{Action, Target, Verb},
    card::{Card, state},
    command::Command,
    console::Console,
    details::PageSize,
    dialog::{COMMENT, CONFIRM, Dialog, Field, STOP},
    edit::{EditForm, Ends},
    freeze::read_freeze,
};
pub use crate::model::domain::person::Mention;
use crate::model::domain::{
    id::RequestId,
    text::{shorten, visible},
    time::Timestamp,
};

/// What a span adds to a message beyond its text, in bytes of text that would add as much.
const SPAN_BYTES: usize = 12;
/// A quote gets one line for every so many bytes of its room, so that short lines cannot fill a card.
const BYTES_PER_QUOTED_LINE: usize = 50;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Block {
    Line(Vec<Span>),
    /// Words of the agent or of a reviewer, set apart from ours.
    Quote {
        label: &'static str,
        words: String,
    },
    /// A box of preformatted lines, which must stand apart from the next box.
    Code(String),
    /// Small print, which holds only sayso's own words.
    Footer(String),
    Buttons(Vec<Button>),
    Divider,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Span {
    Plain(String),
    Strong(String),
    Code(String),
    /// Text that a reviewer removed.
    Removed(String),
    /// Text that a reviewer added.
    Added(String),
    /// Shown in the reader's time zone where the platform can.
    Time(Timestamp),
    Mention(Mention),
    /// A link to a card, the console or the operator's own site, never to one that an agent chose.
    Link {
        label: String,
        url: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Button {
    pub label: String,
    pub action: Action,
    pub style: Style,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub enum Style {
    Plain,
    Primary,
    Danger,
}

impl Block {
    /// About how much room it takes in a message.
    fn bytes(&self) -> usize {
        match self {
            Self::Line(spans) => spans.iter().map(|span| span.bytes() + SPAN_BYTES).sum(),
            Self::Quote { label, words } => label.len() + words.len(),
            Self::Code(text) | Self::Footer(text) => text.len(),
            Self::Buttons(buttons) => buttons.iter().map(|it| it.action.encode().len()).sum(),
            Self::Divider => 0,
        }
    }
}

impl Span {
    fn bytes(&self) -> usize {
        match self {
            Self::Plain(text)
            | Self::Strong(text)
            | Self::Code(text)
            | Self::Removed(text)
            | Self::Added(text)
            | Self::Mention(Mention { name: text, .. }) => text.len(),
            Self::Time(time) => time.to_minute().len(),
            Self::Link { label, url } => label.len() + url.len(),
        }
    }
}

/// Someone's words with their own line breaks, or `None` if there are none.
fn quote(label: &'static str, text: &str, max_bytes: usize) -> Option<Block> {
    let text = shorten(text.trim_ascii(), max_bytes);
    let shown = |line: &str| visible(&line.trim_ascii_end().replace('\t', "    ")).into_owned();
    let mut lines = Vec::from_iter(text.lines().map(shown));
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    let max_lines = (max_bytes / BYTES_PER_QUOTED_LINE).max(1);
    if lines.len() > max_lines {
        lines.truncate(max_lines);
        lines[max_lines - 1].push('…');
    }
    let words = shorten(&lines.join("\n"), max_bytes).into_owned();
    (!words.is_empty()).then_some(Block::Quote { label, words })
}

fn plain(text: impl AsRef<str>) -> Span {
    Span::Plain(visible(text.as_ref()).into_owned())
}

fn strong(text: impl AsRef<str>) -> Span {
    Span::Strong(visible(text.as_ref()).into_owned())
}

fn line(text: impl AsRef<str>) -> Block {
    Block::Line(vec![plain(text)])
}

fn mention_line(lead: &str, mentions: &[Mention]) -> Option<Block> {
    let each = mentions.iter().flat_map(|mention| [plain(" "), Span::Mention(mention.clone())]);
    (!mentions.is_empty()).then(|| Block::Line([strong(lead)].into_iter().chain(each).collect()))
}

fn notified_lines(mentions: &[Mention]) -> Vec<Block> {
    let (notified, missed): (Vec<_>, Vec<_>) =
        mentions.iter().cloned().partition(|it| it.id.is_some());
    let missed = mention_line("Could not be notified here:", &missed);
    mention_line("Notified:", &notified).into_iter().chain(missed).collect()
}

fn card_link(url: Option<&Url>) -> Option<Block> {
    Some(Block::Line(vec![Span::Link { label: "Open the card".to_owned(), url: url?.to_string() }]))
}

fn button(request: &RequestId, label: &str, style: Style, verb: Verb) -> Button {
    Button { label: label.to_owned(), action: Action { request: request.clone(), verb }, style }
}
