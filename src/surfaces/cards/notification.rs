//! The one line that a phone shows of a card.

use super::call::CallView;
use crate::model::domain::{
    part::Part,
    text::{excerpt, opening_words},
};

const SUBJECT_BYTES: usize = 200;

/// The title or else the summary comes first, because a phone shows only the start.
pub fn notification(request: &Part, state: &str) -> String {
    let views = Vec::from_iter(CallView::public(request));
    let (calls, title) = match &views[..] {
        [view] if view.is_redacted => ("a private call".to_owned(), None),
        [view] => (defang(&excerpt(&view.call.tool, 80)), view.title()),
        _ => (format!("{} calls", views.len()), None),
    };
    let is_open = views.iter().all(|view| !view.is_redacted);
    let summary = request.summary.as_ref().filter(|_| is_open).and_then(|it| quoted(it.as_str()));
    match title.or(summary) {
        Some(subject) => format!("{state}: {} ({calls} from {})", defang(&subject), request.agent),
        None => format!("{state}: {calls} from {}", request.agent),
    }
}

/// The agent's words on one line, between quotation marks that they cannot close.
fn quoted(text: &str) -> Option<String> {
    let words =
        opening_words(text, SUBJECT_BYTES).replace(|it| "“”„‟\"″＂«»❝❞〝〞ˮ".contains(it), "'");
    (!words.is_empty()).then(|| format!("“{words}”"))
}

/// Platforms read this line as markup, and make links and previews of bare addresses. So nothing in
/// it may look like an address or a tag. A dot before a digit stays, as in `450.00`.
fn defang(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let rest = &text[at + character.len_utf8()..];
        match character {
            '.' if rest.starts_with(char::is_alphabetic) => inert.push_str("[.]"),
            ':' if rest.starts_with("//") => inert.push_str("[:]"),
            '<' => inert.push('‹'),
            '>' => inert.push('›'),
            '(' if inert.ends_with(']') => inert.push_str(" ("),
            _ => inert.push(character),
        }
    }
    inert
}
