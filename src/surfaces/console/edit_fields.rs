//! The fields in which a call's arguments are edited, and what a person changed in them.

use std::collections::HashMap;

use url::form_urlencoded::byte_serialize;

use crate::{
    model::domain::{audit::sha256_hex, json::Json},
    surfaces::cards::{EditForm, Field},
};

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
        let fields = EditForm::of_any_size(arguments).fields().into_iter();
        let fields = fields.filter_map(|field| match field {
            Field::Text { name, label, value, is_multiline, .. } => {
                let digest = digest(&value);
                let value = typed.get(&name).cloned().unwrap_or(value);
                Some(Self { name, label, value, is_multiline, digest })
            }
            Field::Checkbox { .. } => None,
        });
        fields.collect()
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

/// Whether a posted form changes the arguments. An invalid value counts as a change.
pub fn is_edited(arguments: &Json, posted: &HashMap<String, String>) -> bool {
    if !EditField::all(arguments, posted).iter().any(EditField::is_changed) {
        return false;
    }
    let edited = EditForm::of_any_size(arguments).read(posted);
    !edited.is_ok_and(|edited| edited.sorted() == arguments.sorted())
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
