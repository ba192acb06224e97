//! What people see in chat, as plain data that each platform draws its own way.
//!
//! Nothing here is markup: a renderer shows all text literally. Views are built from the masked
//! request, never from its payload.

mod action;
mod call;
mod card;
mod command;
mod console;
mod dialog;
mod edit;
mod thread_reply;

use serde::Serialize;

pub use self::{
    action::{Action, Target, Verb},
    card::{Card, state},
    command::Command,
    console::Console,
    dialog::{COMMENT, Dialog, Field, STOP},
    edit::EditForm,
};
pub use crate::model::domain::person::Mention;
use crate::model::domain::{id::RequestId, text::visible, time::Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Block {
    Line(Vec<Span>),
    /// Words of the agent or of a reviewer, set apart from ours.
    Quote(String),
    /// Preformatted lines.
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
    Struck(String),
    /// Shown in the reader's time zone where the platform can.
    Time(Timestamp),
    Mention(Mention),
    /// A link to the console or to the operator's own site, never to one that an agent chose.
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

fn button(request: &RequestId, label: &str, style: Style, verb: Verb) -> Button {
    Button { label: label.to_owned(), action: Action { request: request.clone(), verb }, style }
}
