//! A call's presentation, drawn in HTML. Any page can place a [`Markup`] with `{{ … }}`.

mod block;
mod comments;
mod folds;
mod highlight;
#[cfg(test)]
mod tests;

use std::fmt;

use askama::{Template, filters::HtmlSafe};
use url::Url;

use self::block::Block;
pub use self::highlight::Highlighter;
use crate::model::domain::{
    presentation::{Change, Line, Link, Mark, Presentation, Short, Table, Text, TextKind, Value},
    text::visible,
};

/// HTML that a template of this module wrote, so every text in it is escaped.
pub struct Markup(String);

impl HtmlSafe for Markup {}

impl fmt::Display for Markup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Markup {
    /// Every argument. Comments and changes are marked even if the highlighter is off.
    pub fn arguments(presentation: &Presentation, highlighter: &mut Highlighter) -> Self {
        let fields = presentation.fields.iter().map(|field| {
            let value = match &field.value {
                Value::Short(short) => Drawn::Short(short),
                Value::Text(text) => Drawn::Block(Block::new(text, highlighter)),
                Value::Table(table) => Drawn::Table(table),
            };
            (field.name.as_str(), value)
        });
        Self(Arguments { fields: fields.collect() }.to_string())
    }

    /// The arguments of every call on a page, with colours.
    pub async fn coloured(presentations: Vec<Presentation>) -> Vec<Self> {
        let drawing = tokio::task::spawn_blocking(move || {
            let mut highlighter = Highlighter::for_a_page();
            presentations.iter().map(|it| Self::arguments(it, &mut highlighter)).collect()
        });
        drawing.await.expect("drawing does not panic")
    }

    /// What an edit changed, word by word.
    pub fn changes(changes: &[Change]) -> Self {
        Self(Changes { changes }.to_string())
    }

    /// An agent's or a person's words, with their own lines. `None` if there are no words.
    pub fn quotation(words: &str) -> Option<Self> {
        let line = |text| Line { mark: Mark::Same, text: visible(text).into(), changed: vec![] };
        let lines = Vec::from_iter(words.trim().lines().map(line));
        let text = Text { kind: TextKind::Plain, lines, has_crlf: false, link: None };
        let block = Block::new(&text, &mut Highlighter::off());
        (!text.lines.is_empty()).then(|| Self(format!("<blockquote>{block}</blockquote>")))
    }
}

#[derive(Template)]
#[template(path = "arguments.html")]
struct Arguments<'a> {
    fields: Vec<(&'a str, Drawn<'a>)>,
}

enum Drawn<'a> {
    Short(&'a Short),
    Block(Block<'a>),
    Table(&'a Table),
}

/// Where a link leads, for a reader who cannot hover over it.
fn host(link: &Link) -> String {
    Url::parse(&link.url).ok().and_then(|url| Some(url.host_str()?.to_owned())).unwrap_or_default()
}

#[derive(Template)]
#[template(path = "changes.html")]
struct Changes<'a> {
    changes: &'a [Change],
}
