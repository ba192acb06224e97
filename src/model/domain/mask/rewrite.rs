//! One pass over a value, which hides what is under secret keys and masks all other text.

use std::{borrow::Cow, cell::Cell, collections::HashSet};

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::{
    MASK, MaskedJson, Masker, Source, cover,
    values::is_plain,
    walk::{Context, Siblings, leads},
};
use crate::model::domain::json::{Json, RawJson};

pub struct Rewrite<'a> {
    masker: &'a Masker,
    unmask: &'a [String],
    /// Whether to leave out the masks that may hide more than a secret.
    keeps_concealed: bool,
    conceals: Cell<bool>,
}

impl<'a> Rewrite<'a> {
    pub fn masking(masker: &'a Masker, Source { json, unmask }: Source<'a>) -> MaskedJson {
        let rewrite = Self { masker, unmask, keeps_concealed: false, conceals: Cell::new(false) };
        let json = rewrite.apply(json);
        MaskedJson { json, conceals: rewrite.conceals.get() }
    }

    pub fn unconcealing(masker: &'a Masker, Source { json, unmask }: Source<'a>) -> Json {
        let rewrite = Self { masker, unmask, keeps_concealed: true, conceals: Cell::new(false) };
        let json = rewrite.apply(json);
        json.parse().expect("masking keeps keys unique and adds no depth")
    }

    fn apply(&self, value: &Json) -> RawJson {
        let context = Context::default();
        RawJson::of(&Rewritten { rewrite: self, lead: String::new(), context, value })
    }

    /// Records whether a mask makes the call count as cut, and returns whether to apply it.
    fn applies(&self, conceals: bool) -> bool {
        self.conceals.update(|so_far| so_far || conceals);
        !(conceals && self.keeps_concealed)
    }

    fn mask<'t>(&self, lead: &str, text: &'t str) -> Cow<'t, str> {
        let mut spans = self.masker.spans(lead, text, self.unmask);
        spans.retain(|span| self.applies(span.conceals));
        cover(text, &spans)
    }

    fn keys<'t>(&self, members: &'t [(String, Json)]) -> Vec<Cow<'t, str>> {
        let mut keys = Vec::from_iter(members.iter().map(|(key, _)| self.mask("", key)));
        // Two keys may differ only in what was just hidden.
        if keys.iter().zip(members).any(|(shown, (key, _))| shown != key) {
            let mut taken = HashSet::new();
            for (index, shown) in keys.iter_mut().enumerate() {
                while !taken.insert(shown.clone()) {
                    *shown = format!("{shown} ({index})").into();
                }
            }
        }
        keys
    }

    /// Whether a command may use this secret, or one inside it, as more than a secret.
    fn may_execute(&self, name: &str, value: &Json) -> bool {
        self.masker.uses.may_execute_key(name)
            || value.members().iter().any(|(key, member)| self.may_execute(key, member))
    }
}

/// Masks while it serialises, because a masked copy of the tree would double the memory used.
struct Rewritten<'a> {
    rewrite: &'a Rewrite<'a>,
    lead: String,
    context: Context,
    value: &'a Json,
}

impl Serialize for Rewritten<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { rewrite, context, value, .. } = *self;
        let names = rewrite.masker.names(rewrite.unmask);
        match value {
            Json::String(text) => to.serialize_str(&rewrite.mask(&self.lead, text)),
            Json::Number(digits) => match rewrite.mask("", digits) {
                same if same == *digits => value.serialize(to),
                masked => to.serialize_str(&masked),
            },
            Json::Array(items) => to.collect_seq(
                items.iter().zip(leads(items, context, names)).map(|(value, lead)| Self {
                    rewrite,
                    lead,
                    context,
                    value,
                }),
            ),
            Json::Object(members) => {
                let mut object = to.serialize_map(Some(members.len()))?;
                let siblings = Siblings::of(members, context, names);
                for (shown, (key, value)) in rewrite.keys(members).iter().zip(members) {
                    let Some(name) = siblings.secret_name(key, value, names) else {
                        let context = siblings.context(key);
                        let member = Self { rewrite, lead: String::new(), context, value };
                        object.serialize_entry(shown, &member)?;
                        continue;
                    };
                    // The agent describes the field itself, so what it types may be a command.
                    let may_be_a_command = siblings.is_typed(key)
                        && !matches!(value, Json::String(text) if is_plain(text));
                    if rewrite.applies(may_be_a_command || rewrite.may_execute(name, value)) {
                        object.serialize_entry(shown, MASK)?;
                    } else {
                        object.serialize_entry(shown, value)?;
                    }
                }
                object.end()
            }
            Json::Null | Json::Bool(_) => value.serialize(to),
        }
    }
}
