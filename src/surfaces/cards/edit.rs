//! The edit form: a field for each argument of a flat call, and one of JSON for any other.

use std::collections::HashMap;

use super::{
    Block, Dialog, Field, Style, Verb, call::CallView, dialog::comment_field, line, plain, strong,
};
use crate::model::domain::{
    call::Call,
    json::{Json, RawJson},
    layout::hidden_keys,
    mask::MASK,
    presentation::key_name,
    request::Request,
    text::{excerpt, is_invisible, visible_json},
};

/// The longest text that a Slack input accepts.
const MAX_CHARS: usize = 3000;
const MAX_FIELDS: usize = 20;
const JSON_FIELD: &str = "json";

pub enum EditForm {
    Flat(Vec<(String, Json)>),
    Json(String),
}

impl EditForm {
    /// `None` for a call that no form could show whole.
    pub fn of(call: &Call) -> Option<Self> {
        let fits = |text: &str| text.encode_utf16().nth(MAX_CHARS).is_none();
        let text = call.arguments.raw().text();
        if !call.is_editable() || call.arguments.conceals() || !fits(text) {
            return None;
        }
        let compact = Some(visible_json(text)).filter(|text| fits(text))?;
        Some(match Self::of_any_size(&call.arguments.parse()) {
            Self::Json(pretty) if !fits(&pretty) => Self::Json(compact),
            form => form,
        })
    }

    pub fn of_any_size(arguments: &Json) -> Self {
        let members = arguments.members();
        let is_flat =
            members.iter().all(|(key, value)| key.len() <= 60 && fits_a_text_input(value));
        if is_flat && (1..=MAX_FIELDS).contains(&members.len()) {
            return Self::Flat(members.to_vec());
        }
        let pretty =
            serde_json::to_string_pretty(arguments).unwrap_or_else(|_| arguments.to_string());
        Self::Json(visible_json(&pretty))
    }

    /// The error is a sentence that names the field.
    pub fn read(&self, answers: &HashMap<String, String>) -> Result<Json, String> {
        let typed = |name: &str| answers.get(name).map_or("", String::as_str).replace("\r\n", "\n");
        let Self::Flat(members) = self else {
            let arguments = RawJson::new(&typed(JSON_FIELD)).and_then(|raw| raw.object());
            return arguments.map_err(|fault| format!("Arguments: {fault}."));
        };
        let read = members.iter().enumerate().map(|(index, (key, old))| {
            let text = typed(&field_name(index));
            let value = match (old, RawJson::new(&text).and_then(|raw| raw.parse())) {
                (Json::String(_), _) => Ok(Json::String(text)),
                (Json::Number(_), Ok(new @ Json::Number(_))) => Ok(new),
                (Json::Number(_), _) => Err("a number such as 1250 or 12.5"),
                (Json::Bool(_), _) => {
                    text.trim().to_lowercase().parse().map(Json::Bool).map_err(|_| "true or false")
                }
                (Json::Array(_) | Json::Object(_), new) => new.map_err(|_| "valid JSON"),
                (_, new) => new.map_err(|_| "null, a number, or text in double quotes"),
            };
            let value =
                value.map_err(|expected| format!("{}: expected {expected}.", key_name(key)))?;
            Ok((key.clone(), value))
        });
        read.collect::<Result<_, String>>().map(Json::Object)
    }

    pub fn fields(&self) -> Vec<Field> {
        let field = |name, label: String, value: String, is_required| Field::Text {
            name,
            label: excerpt(&label, 200),
            is_multiline: value.contains('\n') || value.len() > 80,
            value,
            max_chars: MAX_CHARS,
            is_required,
        };
        match self {
            Self::Json(text) => {
                vec![field(JSON_FIELD.into(), "Arguments".into(), text.clone(), true)]
            }
            Self::Flat(members) => (members.iter().enumerate())
                .map(|(index, (key, value))| match value {
                    Json::String(text) => {
                        field(field_name(index), key_name(key), text.clone(), false)
                    }
                    other => field(field_name(index), key_name(key), other.to_string(), true),
                })
                .collect(),
        }
    }
}

fn field_name(index: usize) -> String {
    format!("argument{index}")
}

/// Whether a value comes back unchanged from an input. Clients trim text, and people cannot edit
/// invisible characters.
fn fits_a_text_input(value: &Json) -> bool {
    match value {
        Json::String(text) => {
            text.trim() == text && !text.contains(|c| c != '\n' && is_invisible(c))
        }
        Json::Array(_) | Json::Object(_) => false,
        _ => true,
    }
}

impl Dialog {
    pub fn edit(request: &Request, position: usize, form: &EditForm) -> Self {
        let view = CallView::new(request, position);
        let mut blocks = vec![
            Block::Line([plain("Edit ")].into_iter().chain(view.name(256)).collect()),
            line(
                "The agent runs your version. It counts as your approval, and earlier ones are dropped.",
            ),
        ];
        if !hidden_keys(&view.call.arguments.parse()).is_empty() {
            blocks.push(line(format!("Leave {MASK} as it is to keep the hidden value.")));
        }
        let mut fields = form.fields();
        fields.push(comment_field(view.needs_comment()));
        let submit = view.button("Save and approve", Style::Primary, Verb::Edit(view.target()));
        Self { title: "Edit", blocks, fields, submit: Some(submit) }
    }

    /// The same form with what the person typed, and why it was refused.
    pub fn corrected(mut self, answers: &HashMap<String, String>, fault: &str) -> Self {
        self.blocks.push(Block::Line(vec![strong("⚠ Not saved. "), plain(excerpt(fault, 1000))]));
        for field in &mut self.fields {
            if let Field::Text { name, value, max_chars, .. } = field {
                *value =
                    answers.get(name).map_or("", String::as_str).chars().take(*max_chars).collect();
            }
        }
        self
    }
}
