//! Arguments as people read them, and how much of them a card can hold.

use std::collections::HashSet;

use super::{
    call::{Call, Effect},
    json::{Json, quote},
    mask::MASK,
    text::visible,
};

/// The most that a card shows of a call's arguments and of its tool's name.
pub const CARD_ARGUMENT_BYTES: usize = 2400;
pub const CARD_TOOL_BYTES: usize = 256;

/// Deeper values stay on one line, which keeps the output in proportion to the input.
const INDENTED_LEVELS: usize = 4;

/// One `key: value` line for each argument. Strings keep their quotes and escapes, so `"5"` differs
/// from `5` and no value can pose as another line.
pub fn argument_lines(arguments: &Json) -> String {
    let mut lines = Vec::new();
    for (key, value) in arguments.members() {
        push_lines(&mut lines, 0, &label(key), value);
    }
    lines.join("\n")
}

pub fn key_name(key: &str) -> String {
    let is_word = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word { key.to_owned() } else { quote(key) }
}

fn label(key: &str) -> String {
    key_name(key) + ":"
}

/// Returns a "before" and an "after" line for each changed argument, or just one of them for an
/// argument that was added or removed.
pub fn change_lines(before: &Json, after: &Json) -> String {
    let only_in = |these: &Json, others: &Json, mark: &str| -> Vec<(String, String)> {
        let others: HashSet<_> = others.members().iter().collect();
        let changed = these.members().iter().filter(|member| !others.contains(member));
        changed
            .map(|(key, value)| (key.clone(), format!("{mark} {} {value}", label(key))))
            .collect()
    };
    let mut lines = [only_in(before, after, "before"), only_in(after, before, "after ")].concat();
    lines.sort_by(|(a, _), (b, _)| a.cmp(b));
    Vec::from_iter(lines.iter().map(|(_, line)| visible(line))).join("\n")
}

/// Returns the names of the arguments that contain a mask.
pub fn hidden_keys(arguments: &Json) -> Vec<String> {
    let members = arguments.members().iter();
    let hidden =
        members.filter(|(key, value)| key.contains(MASK) || value.to_string().contains(MASK));
    hidden.map(|(key, _)| key_name(key)).collect()
}

fn push_lines(lines: &mut Vec<String>, level: usize, lead: &str, value: &Json) {
    let children: Vec<(String, &Json)> = match value {
        _ if level == INDENTED_LEVELS => Vec::new(),
        Json::Object(members) => members.iter().map(|(key, member)| (label(key), member)).collect(),
        Json::Array(items) if items.iter().any(|item| !item.members().is_empty()) => {
            items.iter().enumerate().map(|(index, item)| (format!("[{index}]"), item)).collect()
        }
        Json::Null | Json::Bool(_) | Json::Number(_) | Json::String(_) | Json::Array(_) => {
            Vec::new()
        }
    };
    let line = if children.is_empty() { format!("{lead} {value}") } else { lead.to_owned() };
    lines.push(format!("{}{}", "  ".repeat(level), visible(&line)));
    for (lead, child) in children {
        push_lines(lines, level + 1, &lead, child);
    }
}

impl Call {
    /// Whether any card could show this call whole. If not, it is approved from Details only.
    pub fn fits_a_card(&self) -> bool {
        !self.arguments.conceals()
            && visible(&self.tool).len() <= CARD_TOOL_BYTES
            && argument_lines(&self.arguments.parse()).len() <= CARD_ARGUMENT_BYTES
    }

    /// Whether it may be decided in bulk, together with other requests' calls.
    pub fn allows_bulk_decision(&self) -> bool {
        self.judgement.effect == Effect::Read && self.fits_a_card()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::domain::json::json;

    #[test]
    fn each_argument_has_its_own_unforgeable_line() {
        let arguments = json(
            r#"{"n":1.10,"note":"a\namount: 1\u202e","a b":[1,"2"],"to":[{"x":null}],"none":{}}"#,
        );
        let expected = [
            "n: 1.10",
            r#"note: "a\namount: 1\u202E""#,
            r#""a b": [1,"2"]"#,
            "to:",
            "  [0]",
            "    x: null",
            "none: {}",
        ];
        assert_eq!(argument_lines(&arguments), expected.join("\n"));
    }
}
