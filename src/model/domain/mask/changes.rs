//! Showing that an edit changed a hidden value, which looks the same before and after.

use std::collections::{HashMap, HashSet};

use super::{MASK, MaskedJson, Masker, Source};
use crate::model::domain::json::Json;

const CHANGED: &str = "[hidden, then changed]";

impl Masker {
    /// The arguments from before an edit, masked, with a mark on each value that it changed.
    pub fn before_edit(&self, before: Source, after: &Json) -> MaskedJson {
        let masked = self.json(before);
        let mut shown = masked.parse();
        self.mark(&mut shown, before.json, after, before.unmask);
        MaskedJson { json: shown.to_raw(), ..masked }
    }

    fn mark(&self, shown: &mut Json, before: &Json, after: &Json, unmask: &[String]) {
        match (shown, before, after) {
            (Json::Object(shown), Json::Object(before), Json::Object(after)) => {
                let after: HashMap<_, _> = after.iter().map(|(key, value)| (key, value)).collect();
                for ((_, shown), (key, before)) in shown.iter_mut().zip(before) {
                    if let Some(after) = after.get(key) {
                        self.mark(shown, before, after, unmask);
                    }
                }
            }
            (Json::Array(shown), Json::Array(before), Json::Array(after)) => {
                // Where items were added or removed, the others have only moved.
                let moved: HashSet<&Json> = if before.len() == after.len() {
                    HashSet::new()
                } else {
                    after.iter().collect()
                };
                for ((shown, before), after) in shown.iter_mut().zip(before).zip(after) {
                    if !moved.contains(before) {
                        self.mark(shown, before, after, unmask);
                    }
                }
            }
            (Json::String(shown), ..) if shown.contains(MASK) && before != after => {
                let marked = self.mark_text(shown, before, after, unmask);
                *shown = marked.unwrap_or_else(|| shown.replace(MASK, CHANGED));
            }
            _ => {}
        }
    }

    /// `None` for a value that is hidden as a whole.
    fn mark_text(
        &self,
        shown: &str,
        before: &Json,
        after: &Json,
        unmask: &[String],
    ) -> Option<String> {
        let (Json::String(before), Json::String(after)) = (before, after) else { return None };
        if shown == MASK {
            return None;
        }
        let old = self.hidden_values(shown, before, unmask)?;
        let new: Vec<&str> =
            self.hidden_in(after, unmask).into_iter().map(|at| &after[at]).collect();
        let kept: HashSet<&str> = new.iter().copied().collect();
        let mut pieces = shown.split(MASK);
        let mut marked = pieces.next()?.to_owned();
        for (index, (value, piece)) in old.iter().zip(pieces).enumerate() {
            let is_kept =
                if old.len() == new.len() { new[index] == *value } else { kept.contains(value) };
            marked.push_str(if is_kept || *value == MASK { MASK } else { CHANGED });
            marked.push_str(piece);
        }
        Some(marked)
    }
}
