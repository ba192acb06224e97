//! The fields in which a call's arguments are edited, and what a person changed in them.

use std::collections::HashMap;

use url::form_urlencoded::byte_serialize;

use crate::{
    model::domain::{audit::sha256_hex, call::Call, json::Json},
    surfaces::cards::{EditForm, Ends, Field},
};

const ROW_BYTES: usize = 80;

pub struct EditField {
    pub name: String,
    pub label: String,
    pub hint: Option<String>,
    pub value: String,
    pub is_multiline: bool,
    /// The digest of the original value. It is posted with the form, to tell whether the field was
    /// changed.
    pub digest: String,
}

impl EditField {
    /// Values in `typed` replace the call's own values.
    pub fn all(call: &Call, typed: &HashMap<String, String>) -> Vec<Self> {
        let fields = EditForm::of_any_size(&call.arguments.parse()).fields_of(call, Ends::Kept);
        let fields = fields.into_iter().filter_map(|field| {
            let Field::Text { name, label, value, is_multiline, hint, .. } = field else {
                return None;
            };
            let digest = digest(&value);
            let value = typed.get(&name).cloned().unwrap_or(value).replace("\r\n", "\n");
            Some(Self { name, label, hint, value, is_multiline, digest })
        });
        fields.collect()
    }

    /// The height of its text box.
    pub fn rows(&self) -> usize {
        let lines = self.value.split('\n').map(|line| 1 + line.len() / ROW_BYTES);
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

/// The arguments that a posted form stands for. The error is a sentence that names the field.
pub fn edited(call: &Call, posted: &HashMap<String, String>) -> Result<Json, String> {
    let answers = EditField::all(call, posted).into_iter().map(|it| (it.name, it.value));
    EditForm::of_any_size(&call.arguments.parse()).read(&answers.collect(), Ends::Kept)
}

/// Whether a posted form changes the arguments. An invalid value counts as a change.
pub fn is_edited(call: &Call, posted: &HashMap<String, String>) -> bool {
    if !EditField::all(call, posted).iter().any(EditField::is_changed) {
        return false;
    }
    !edited(call, posted).is_ok_and(|edited| edited.sorted() == call.arguments.parse().sorted())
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
