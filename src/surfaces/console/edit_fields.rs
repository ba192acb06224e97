//! The fields in which a call's arguments are edited, and what a person changed in them.

use std::collections::HashMap;

use url::form_urlencoded::byte_serialize;

use super::line_endings;
use crate::{
    model::domain::{
        audit::sha256_hex,
        json::Json,
        text::{marked_characters, visible_json},
    },
    surfaces::cards::{EditForm, Field},
};

/// A call with more arguments is edited as JSON.
const MAX_FIELDS: usize = 50;
const MAX_KEY_BYTES: usize = 60;
const MAX_LINE_BYTES: usize = 80;

pub struct EditField {
    pub name: String,
    pub label: String,
    pub value: String,
    pub is_multiline: bool,
    /// The digest of the original value. It is posted with the form, to tell whether the field was
    /// changed.
    pub digest: String,
}

impl EditField {
    /// Values in `typed` replace the call's own values.
    pub fn all(arguments: &Json, typed: &HashMap<String, String>) -> Vec<Self> {
        let form = form_of(arguments);
        let fields = form.fields().into_iter().enumerate().filter_map(|(at, field)| {
            let Field::Text { name, label, mut value, .. } = field else { return None };
            if let EditForm::Flat(members) = &form
                && let (_, nested @ (Json::Array(_) | Json::Object(_))) = &members[at]
            {
                value = visible_json(&serde_json::to_string_pretty(nested).unwrap_or(value));
            }
            let digest = digest(&value);
            let is_multiline = needs_a_text_box(&value) || value.len() > MAX_LINE_BYTES;
            let value = typed.get(&name).cloned().unwrap_or(value).replace("\r\n", "\n");
            Some(Self { name, label, value, is_multiline, digest })
        });
        fields.collect()
    }

    /// The height of its text box.
    pub fn rows(&self) -> usize {
        let lines = self.value.split('\n').map(|line| 1 + line.len() / MAX_LINE_BYTES);
        lines.sum::<usize>().clamp(3, 20)
    }

    pub fn is_changed(&self) -> bool {
        digest(&self.value) != self.digest
    }

    pub fn digest_name(&self) -> String {
        digest_name(&self.name)
    }

    /// The bytes that a browser sends for the value.
    pub fn posted_bytes(&self) -> usize {
        byte_serialize(self.value.replace('\n', "\r\n").as_bytes()).map(str::len).sum()
    }
}

/// A browser keeps more of a text than a chat client does, so more calls get a field for each
/// argument. Lists and objects stay one piece of JSON, unless that would escape a text's lines.
fn form_of(arguments: &Json) -> EditForm {
    let members = arguments.members();
    let texts = || {
        members.iter().filter_map(|(_, value)| match value {
            Json::String(text) => Some(text.replace("\r\n", "\n")),
            _ => None,
        })
    };
    let is_nested = members.iter().any(|(_, it)| matches!(it, Json::Array(_) | Json::Object(_)));
    let has_fields = (1..=MAX_FIELDS).contains(&members.len())
        && members.iter().all(|(key, _)| key.len() <= MAX_KEY_BYTES)
        && texts().all(|text| can_be_seen(&text))
        && (!is_nested || texts().any(|text| needs_a_text_box(&text)));
    if has_fields { EditForm::Flat(members.to_vec()) } else { EditForm::of_any_size(arguments) }
}

fn needs_a_text_box(text: &str) -> bool {
    text.contains(['\n', '\t'])
}

fn can_be_seen(text: &str) -> bool {
    marked_characters(text).all(|(_, it, is_unseen)| !is_unseen || matches!(it, '\n' | '\t'))
}

/// The arguments that a posted form stands for. The error is a sentence that names the field.
pub fn edited(arguments: &Json, posted: &HashMap<String, String>) -> Result<Json, String> {
    let answers = EditField::all(arguments, posted).into_iter().map(|it| (it.name, it.value));
    let form = form_of(arguments);
    let mut edited = form.read(&answers.collect())?;
    if let (EditForm::Flat(before), Json::Object(after)) = (&form, &mut edited) {
        for ((_, before), (_, after)) in before.iter().zip(after) {
            if let (Json::String(original), Json::String(typed)) = (before, after) {
                *typed = line_endings::restore(original, typed);
            }
        }
    }
    Ok(edited)
}

/// Whether a posted form changes the arguments. An invalid value counts as a change.
pub fn is_edited(arguments: &Json, posted: &HashMap<String, String>) -> bool {
    if !EditField::all(arguments, posted).iter().any(EditField::is_changed) {
        return false;
    }
    !edited(arguments, posted).is_ok_and(|edited| edited.sorted() == arguments.sorted())
}

/// Drops the fields that nobody typed in. Someone else may have edited the call meanwhile, and its
/// old values must not come back as this person's edit.
pub fn only_typed(posted: &HashMap<String, String>) -> HashMap<String, String> {
    let mut typed = posted.clone();
    typed.retain(|name, text| posted.get(&digest_name(name)) != Some(&digest(text)));
    typed
}

fn digest_name(field: &str) -> String {
    format!("digest_{field}")
}

/// Browsers send each line break as CRLF.
fn digest(text: &str) -> String {
    sha256_hex(text.replace("\r\n", "\n"))
}
