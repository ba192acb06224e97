//! What the structure of JSON says about its values: their keys, and their neighbours in a list.

use super::{
    names::{Kind, Names, normalise},
    values::is_random,
};
use crate::model::domain::json::Json;

/// Longer items of a list are not the name of a program or an option.
const MAX_OPTION_BYTES: usize = 64;

pub enum Part<'a, 'l> {
    /// A string or number somewhere under a secret key.
    Secret {
        name: &'a str,
        text: &'a str,
    },
    Key(&'a str),
    /// Any other string.
    Text {
        lead: &'l str,
        text: &'a str,
    },
}

pub fn walk<'a>(value: &'a Json, names: Names, visit: &mut impl FnMut(Part<'a, '_>)) {
    match value {
        Json::String(text) => visit(Part::Text { lead: "", text }),
        Json::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                match item {
                    Json::String(text) => {
                        visit(Part::Text { lead: &lead(items, index, names), text });
                    }
                    _ => walk(item, names, visit),
                }
            }
        }
        Json::Object(members) => {
            let label = label(members, names);
            for (key, member) in members {
                visit(Part::Key(key));
                match secret_name(key, member, label, names) {
                    Some(name) => walk_secret(member, name, visit),
                    None => walk(member, names, visit),
                }
            }
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => {}
    }
}

fn walk_secret<'a>(value: &'a Json, name: &'a str, visit: &mut impl FnMut(Part<'a, '_>)) {
    match value {
        Json::String(text) | Json::Number(text) => visit(Part::Secret { name, text }),
        Json::Array(items) => items.iter().for_each(|item| walk_secret(item, name, visit)),
        Json::Object(members) => {
            members.iter().for_each(|(key, member)| walk_secret(member, key, visit));
        }
        Json::Null | Json::Bool(_) => {}
    }
}

/// The secret name that an object such as `{"name":"DB_PASSWORD","value":"…"}` gives its value.
pub fn label<'a>(members: &'a [(String, Json)], names: Names) -> Option<&'a str> {
    if !members.iter().any(|(key, _)| is_value_key(key)) {
        return None;
    }
    members.iter().find_map(|(key, member)| {
        let Json::String(name) = member else { return None };
        let key = normalise(key);
        let endings = ["name", "key", "field", "header", "variable", "label", "path"];
        let is_label = endings.iter().any(|ending| key.ends_with(ending));
        let is_short = name.len() <= 4 * MAX_OPTION_BYTES;
        (is_label && is_short && names.kind(name).is_some()).then_some(name.as_str())
    })
}

fn is_value_key(key: &str) -> bool {
    key.ends_with("value") || key.ends_with("Value") || key.ends_with("VALUE")
}

/// The name by which the whole of this member is a secret, if it is one.
pub fn secret_name<'a>(
    key: &'a str,
    member: &Json,
    label: Option<&'a str>,
    names: Names,
) -> Option<&'a str> {
    let is_secret = |name: &&str| match (names.kind(name), member) {
        (None, _) | (_, Json::Null | Json::Bool(_)) => false,
        (Some(Kind::Doubtful), Json::String(text)) => is_random(text),
        (Some(kind), _) => kind != Kind::Doubtful,
    };
    let is_labelled =
        is_value_key(key) && !names.unmask.iter().any(|shown| normalise(shown) == normalise(key));
    let label = if is_labelled { label } else { None };
    [key].into_iter().chain(label).find(is_secret)
}

/// What a command line would have before this item, where the list may be a command's arguments
/// or a header's name and value.
pub fn lead(items: &[Json], index: usize, names: Names) -> String {
    let word = |index: usize| match &items[index] {
        Json::String(text) if text.len() <= MAX_OPTION_BYTES => text.as_str(),
        _ => "",
    };
    if index == 0 {
        return String::new();
    }
    let program = if index > 1 { word(0) } else { "" };
    let previous = word(index - 1);
    if word(index).starts_with("-p") {
        format!("{} ", word(0))
    } else if previous.starts_with('-') && !previous.contains('=') {
        let has_apostrophe = matches!(&items[index], Json::String(text) if text.contains('\''));
        let mark = if has_apostrophe { '"' } else { '\'' };
        format!("{program} {previous} {mark}")
    } else if names.kind(previous).is_some() {
        format!("{program} {previous} ")
    } else {
        String::new()
    }
}

/// The quotation mark that a lead opens, if any.
pub fn closing(lead: &str) -> &str {
    &lead[lead.trim_end_matches(['"', '\'']).len()..]
}
