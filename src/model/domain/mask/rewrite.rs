//! One pass over a value, which hides what is under secret keys and masks all other text.

use std::{borrow::Cow, cell::Cell, collections::HashSet};

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::{
    MASK, MaskedJson, Masker, Source, cover,
    walk::{label, lead, secret_name},
};
use crate::model::domain::json::{Json, RawJson};

pub struct Rewrite<'a> {
    masker: &'a Masker,
    unmask: &'a [String],
    /// Text stays as it is where a mask would conceal.
    keeps_concealed: bool,
    conceals: Cell<bool>,
}

impl<'a> Rewrite<'a> {
    pub fn masking(masker: &'a Masker, Source { json, unmask }: Source<'a>) -> MaskedJson {
        let rewrite = Self { masker, unmask, keeps_concealed: false, conceals: Cell::new(false) };
        let json = RawJson::of(&Rewritten { rewrite: &rewrite, lead: String::new(), value: json });
        MaskedJson { json, conceals: rewrite.conceals.get() }
    }

    pub fn unconcealing(masker: &'a Masker, Source { json, unmask }: Source<'a>) -> Json {
        let rewrite = Self { masker, unmask, keeps_concealed: true, conceals: Cell::new(false) };
        let json = RawJson::of(&Rewritten { rewrite: &rewrite, lead: String::new(), value: json });
        json.parse().expect("masking keeps keys unique and adds no depth")
    }

    /// Notes a mask, and returns whether it is applied.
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
    fn doubts(&self, name: &str, value: &Json) -> bool {
        self.masker.uses.doubts_key(name)
            || value.members().iter().any(|(key, member)| self.doubts(key, member))
    }
}

/// Goes straight to text: a second tree would double what a large call costs.
struct Rewritten<'a> {
    rewrite: &'a Rewrite<'a>,
    lead: String,
    value: &'a Json,
}

impl Serialize for Rewritten<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { rewrite, value, .. } = *self;
        let names = rewrite.masker.names(rewrite.unmask);
        match value {
            Json::String(text) => to.serialize_str(&rewrite.mask(&self.lead, text)),
            Json::Number(digits) => match rewrite.mask("", digits) {
                same if same == *digits => value.serialize(to),
                masked => to.serialize_str(&masked),
            },
            Json::Array(items) => {
                to.collect_seq(items.iter().enumerate().map(|(index, value)| Self {
                    rewrite,
                    lead: lead(items, index, names),
                    value,
                }))
            }
            Json::Object(members) => {
                let mut object = to.serialize_map(Some(members.len()))?;
                let label = label(members, names);
                for (shown, (key, value)) in rewrite.keys(members).iter().zip(members) {
                    let Some(name) = secret_name(key, value, label, names) else {
                        let member = Self { rewrite, lead: String::new(), value };
                        object.serialize_entry(shown, &member)?;
                        continue;
                    };
                    if rewrite.applies(rewrite.doubts(name, value)) {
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
