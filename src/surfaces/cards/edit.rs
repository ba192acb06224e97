//! The edit form: a field for each argument, or one of JSON for a call that is mostly structure.

mod line_endings;
mod text;

use std::collections::HashMap;

use super::{
    Block, CONFIRM, Dialog, Field, Style, Verb,
    call::CallView,
    dialog::{HEADING_BYTES, comment_field, destructive_warning},
    line, plain, strong,
};
use crate::model::domain::{
    call::Call,
    json::{Json, RawJson},
    layout::hidden_keys,
    mask::MASK,
    presentation::key_name,
    request::Request,
    text::{excerpt, visible_json},
};

/// The longest text that a Slack input accepts. Slack does not say in which unit it counts.
const MAX_FIELD_BYTES: usize = 3000;
/// With more in its fields, a form might not fit a card in Teams.
const MAX_FORM_BYTES: usize = 9000;
/// A call with more arguments is edited as JSON.
const MAX_FIELDS: usize = 50;
const MAX_CHAT_FIELDS: usize = 20;
/// A longer value gets a box of several lines.
const LINE_BYTES: usize = 80;
const JSON_FIELD: &str = "json";

/// What a client does to the white space at the ends of a text box.
#[derive(Clone, Copy)]
pub enum Ends {
    Kept,
    MayBeTrimmed,
}

pub enum EditForm {
    Flat(Vec<(String, Json)>),
    Json(String),
}

impl EditForm {
    /// `None` for a call that no form could show whole.
    pub fn of(call: &Call) -> Option<Self> {
        let text = call.arguments.raw().text();
        // An escape is at most six times as long as its character.
        if !call.is_editable() || call.arguments.conceals() || text.len() > 6 * MAX_FORM_BYTES {
            return None;
        }
        let arguments = call.arguments.parse();
        let compact = Self::Json(visible_json(&arguments.to_string()));
        let forms = [Self::of_any_size(&arguments), Self::Json(pretty(&arguments)), compact];
        forms.into_iter().find(Self::fits_in_chat)
    }

    pub fn of_any_size(arguments: &Json) -> Self {
        let members = arguments.members();
        let is_simple = |(_, value): &(String, Json)| match value {
            Json::String(_) => text_of(value).is_some(),
            Json::Array(_) | Json::Object(_) => false,
            Json::Null | Json::Bool(_) | Json::Number(_) => true,
        };
        let has_long_text = members.iter().filter_map(|(_, value)| text_of(value)).any(is_long);
        if (has_long_text || members.iter().all(is_simple))
            && members.iter().all(|(key, _)| key_name(key).len() <= 60)
            && (1..=MAX_FIELDS).contains(&members.len())
        {
            return Self::Flat(members.to_vec());
        }
        Self::Json(pretty(arguments))
    }

    fn fits_in_chat(&self) -> bool {
        let sizes: Vec<_> = match self {
            Self::Flat(members) => members.iter().map(|(_, value)| shown(value).len()).collect(),
            Self::Json(text) => vec![text.len()],
        };
        sizes.len() <= MAX_CHAT_FIELDS
            && sizes.iter().all(|&size| size <= MAX_FIELD_BYTES)
            && sizes.iter().sum::<usize>() <= MAX_FORM_BYTES
    }

    /// The error is a sentence that names the field.
    pub fn read(&self, answers: &HashMap<String, String>, ends: Ends) -> Result<Json, String> {
        let typed = |name: &str| answers.get(name).map_or("", String::as_str).replace("\r\n", "\n");
        let Self::Flat(members) = self else {
            let arguments = RawJson::new(&typed(JSON_FIELD)).and_then(|raw| raw.object());
            return arguments.map_err(|fault| format!("Arguments: {fault}."));
        };
        let read = members.iter().enumerate().map(|(index, (key, old))| {
            let text = typed(&field_name(index));
            if let Some(old) = text_of(old) {
                return Ok((key.clone(), Json::String(text::read(old, &text, ends))));
            }
            let value = match (old, RawJson::new(&text).and_then(|raw| raw.parse())) {
                (Json::Number(_), Ok(new @ Json::Number(_))) => Ok(new),
                (Json::Number(_), _) => Err("a number such as 1250 or 12.5"),
                (Json::Bool(_), _) => {
                    text.trim().to_lowercase().parse().map(Json::Bool).map_err(|_| "true or false")
                }
                (Json::String(_) | Json::Array(_) | Json::Object(_), new) => {
                    new.map_err(|_| "valid JSON")
                }
                (Json::Null, new) => new.map_err(|_| "null, a number, or text in double quotes"),
            };
            let value =
                value.map_err(|expected| format!("{}: expected {expected}.", key_name(key)))?;
            Ok((key.clone(), value))
        });
        read.collect::<Result<_, String>>().map(Json::Object)
    }

    fn fields(&self, ends: Ends) -> Vec<Field> {
        let field = |name, label, value: String, is_required, hint: Option<&str>| Field::Text {
            name,
            label,
            is_multiline: is_long(&value),
            value,
            max_chars: MAX_FIELD_BYTES,
            is_required,
            hint: hint.map(str::to_owned),
        };
        let argument = |(index, (key, value)): (usize, &(String, Json))| {
            let is_required = text_of(value).is_none();
            field(field_name(index), key_name(key), shown(value), is_required, hint(value, ends))
        };
        match self {
            Self::Json(text) => {
                vec![field(JSON_FIELD.into(), "Arguments".into(), text.clone(), true, None)]
            }
            Self::Flat(members) => members.iter().enumerate().map(argument).collect(),
        }
    }

    /// The same fields, of which those that hold money in minor units say so.
    pub fn fields_of(&self, call: &Call, ends: Ends) -> Vec<Field> {
        let arguments = call.arguments.parse();
        let unit = |key: &str| call.formats.unit_hint(key, &arguments);
        let units = match self {
            Self::Flat(members) => members.iter().map(|(key, _)| unit(key)).collect(),
            Self::Json(_) => {
                let keys = Vec::from_iter(call.formats.paths_in_minor_units());
                vec![(!keys.is_empty()).then(|| format!("In minor units: {}.", keys.join(", ")))]
            }
        };
        let mut fields = self.fields(ends);
        for (field, unit) in fields.iter_mut().zip(units) {
            if let (Field::Text { hint, .. }, Some(unit)) = (field, unit) {
                *hint = Some(excerpt(&unit, 200));
            }
        }
        fields
    }
}

fn field_name(index: usize) -> String {
    format!("argument{index}")
}

/// `None` for a value that is edited as JSON.
fn text_of(value: &Json) -> Option<&str> {
    value.as_str().filter(|text| text::fits_a_box(text))
}

fn is_long(text: &str) -> bool {
    text.len() > LINE_BYTES || text.contains(['\n', '\t'])
}

fn shown(value: &Json) -> String {
    if let Some(text) = text_of(value) {
        return text::shown(text);
    }
    let compact = visible_json(&value.to_string());
    if is_long(&compact) { pretty(value) } else { compact }
}

fn pretty(value: &Json) -> String {
    visible_json(&serde_json::to_string_pretty(value).unwrap_or_else(|_| value.to_string()))
}

fn hint(value: &Json, ends: Ends) -> Option<&'static str> {
    match (text_of(value), value) {
        (Some(text), _) => (matches!(ends, Ends::MayBeTrimmed) && text.trim() != text)
            .then_some("The spaces and line breaks at its ends are kept."),
        (None, Json::String(_) | Json::Array(_) | Json::Object(_)) => Some("As JSON."),
        (None, Json::Null | Json::Bool(_) | Json::Number(_)) => None,
    }
}

impl Dialog {
    pub fn edit(request: &Request, position: usize, form: &EditForm) -> Self {
        let view = CallView::new(request, position);
        let mut blocks = vec![
            Block::Line(view.heading(HEADING_BYTES)),
            line(
                "The agent runs your version. It counts as your approval, and earlier ones are dropped.",
            ),
        ];
        if !hidden_keys(&view.call.arguments.parse()).is_empty() {
            blocks.push(line(format!("Leave {MASK} as it is to keep the hidden value.")));
        }
        let mut fields = form.fields_of(view.call, Ends::MayBeTrimmed);
        fields.push(comment_field(view.needs_comment()));
        if view.is_destructive() {
            blocks.push(destructive_warning());
            let label = "Yes, approve this destructive call";
            fields.push(Field::Checkbox { name: CONFIRM, heading: "Confirm", label });
        }
        let submit = view.button("Save and approve", Style::Primary, Verb::Edit(view.target()));
        Self { title: "Edit", blocks, fields, submit: Some(submit) }
    }

    /// The same form with what the person typed, and why it was refused.
    pub fn corrected(mut self, answers: &HashMap<String, String>, fault: &str) -> Self {
        self.blocks.push(Block::Line(vec![strong("⚠ Not saved. "), plain(excerpt(fault, 1000))]));
        self.filled_in(answers)
    }
}
