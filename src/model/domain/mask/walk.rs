//! What the structure of JSON says about its values: their keys, and their neighbours in a list.

#![expect(
    clippy::wildcard_enum_match_arm,
    reason = "most matches on `Json` pick out one or two kinds"
)]

use super::{
    names::{Kind, Names, normalise},
    programs::Program,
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
    /// A secret key, whose whole value is hidden even if it holds no string or number.
    SecretKey,
    Key(&'a str),
    /// Any other string.
    Text {
        lead: &'l str,
        text: &'a str,
    },
}

/// What the enclosing object says about a value.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// The program whose arguments the value lists.
    program: Program,
    is_card: bool,
}

pub fn walk<'a>(value: &'a Json, names: Names, visit: &mut impl FnMut(Part<'a, '_>)) {
    walk_in(value, Context::default(), names, visit);
}

fn walk_in<'a>(
    value: &'a Json,
    context: Context,
    names: Names,
    visit: &mut impl FnMut(Part<'a, '_>),
) {
    match value {
        Json::String(text) => visit(Part::Text { lead: "", text }),
        Json::Array(items) => {
            for (item, lead) in items.iter().zip(leads(items, context, names)) {
                match item {
                    Json::String(text) => visit(Part::Text { lead: &lead, text }),
                    _ => walk_in(item, context, names, visit),
                }
            }
        }
        Json::Object(members) => {
            let siblings = Siblings::of(members, context, names);
            for (key, member) in members {
                visit(Part::Key(key));
                match siblings.secret_name(key, member, names) {
                    Some(name) => {
                        visit(Part::SecretKey);
                        walk_secret(member, name, visit);
                    }
                    None => walk_in(member, siblings.context(key), names, visit),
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
fn label<'a>(members: &'a [(String, Json)], names: Names) -> Option<&'a str> {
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

/// The secret's name in a description of a form field, such as `Password field` or `#api-key`.
fn field_name<'a>(description: &'a str, names: Names) -> Option<&'a str> {
    if description.len() > 4 * MAX_OPTION_BYTES {
        return None;
    }
    let mut name = description.trim_end_matches(|c: char| !c.is_alphanumeric());
    for ending in ["field", "box", "input", "text"] {
        if name.to_ascii_lowercase().ends_with(ending) {
            name = name[..name.len() - ending.len()].trim_end_matches([' ', '-', '_']);
        }
    }
    names.kind(name).map(|_| name)
}

/// What the members of one object say about each other.
pub struct Siblings<'a> {
    label: Option<&'a str>,
    /// The secret name of the form field that a browser tool types into.
    field: Option<&'a str>,
    program: Program,
    is_card: bool,
    is_kubernetes_secret: bool,
}

impl<'a> Siblings<'a> {
    pub fn of(members: &'a [(String, Json)], context: Context, names: Names) -> Self {
        let mut siblings = Self {
            label: label(members, names),
            field: None,
            program: Program::Other,
            is_card: context.is_card,
            is_kubernetes_secret: false,
        };
        for (key, member) in members {
            let Json::String(text) = member else { continue };
            match normalise(key).as_str() {
                "element" | "selector" | "locator" | "placeholder" | "xpath" => {
                    siblings.field = siblings.field.or_else(|| field_name(text, names));
                }
                "command" | "cmd" | "program" | "executable" => {
                    siblings.program = text.split_whitespace().fold(Program::Other, after_word);
                }
                "kind" => siblings.is_kubernetes_secret = text == "Secret",
                _ => {}
            }
        }
        siblings
    }

    pub fn context(&self, key: &str) -> Context {
        let key = normalise(key);
        let is_arguments = matches!(key.as_str(), "args" | "argv" | "arguments");
        Context {
            program: if is_arguments { self.program } else { Program::Other },
            is_card: ["card", "cards", "carddetails"].iter().any(|ending| key.ends_with(ending)),
        }
    }

    /// Whether a browser tool types this member into a secret field.
    pub fn is_typed(&self, key: &str) -> bool {
        self.field.is_some() && matches!(key, "text" | "value" | "input" | "keys")
    }

    /// The secret name under which the whole member is hidden, if there is one.
    pub fn secret_name(&self, key: &'a str, member: &Json, names: Names) -> Option<&'a str> {
        let is_secret = |name: &&str| match (names.kind(name), member) {
            (None, _) | (_, Json::Null | Json::Bool(_)) => false,
            (Some(Kind::Ambiguous), Json::String(text)) => is_random(text),
            (Some(kind), _) => kind != Kind::Ambiguous,
        };
        let is_unmasked = names.unmask.iter().any(|it| normalise(it) == normalise(key));
        let implied = if is_unmasked { None } else { self.implied_name(key) };
        [key].into_iter().chain(implied).find(is_secret)
    }

    fn implied_name(&self, key: &str) -> Option<&'a str> {
        match key {
            "number" | "Number" | "pan" if self.is_card => Some("card_number"),
            "data" | "stringData" if self.is_kubernetes_secret => Some("secret"),
            _ if self.is_typed(key) => self.field,
            _ if is_value_key(key) => self.label,
            _ => None,
        }
    }
}

fn after_word(program: Program, word: &str) -> Program {
    program.after(word.rsplit('/').next().unwrap_or(word))
}

/// For each item, the text that would come before it on a command line. The list may be a
/// command's arguments, or a header's name and value.
pub fn leads(items: &[Json], context: Context, names: Names) -> impl Iterator<Item = String> {
    let mut program = context.program;
    let mut previous = "";
    items.iter().map(move |item| {
        let text = if let Json::String(text) = item { text.as_str() } else { "" };
        let lead = lead(program, previous, text, names);
        previous = if text.len() <= MAX_OPTION_BYTES { text } else { "" };
        program = after_word(program, previous);
        lead
    })
}

fn lead(program: Program, previous: &str, text: &str, names: Names) -> String {
    let command = program.command();
    if text.starts_with("-p") || text.starts_with("-P") || program == Program::VaultLogin {
        format!("{command} ")
    } else if previous.starts_with('-') && !previous.contains('=') {
        let mark = if text.contains('\'') { '"' } else { '\'' };
        format!("{command} {previous} {mark}")
    } else if names.kind(previous).is_some() {
        format!("{command} {previous} ")
    } else {
        String::new()
    }
}

/// The quotation mark that a lead opens, if any.
pub fn closing(lead: &str) -> &str {
    &lead[lead.trim_end_matches(['"', '\'']).len()..]
}
