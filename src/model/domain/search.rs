//! What a search reads of a call, and what it asks.

use super::{
    call::{Call, CallState, OutcomeStatus},
    json::Json,
    named::named_enum,
    part::Part,
    refusal::Refusal,
    request::Request,
    text::folded,
};

pub const MAX_PHRASE_CHARS: usize = 200;
/// Longer arguments are indexed by their abridged words.
pub const ABRIDGED_BYTES: usize = 512;

named_enum! {
    /// What became of a call. `claimed` means that the agent has not yet reported how it went.
    CallOutcome {
        Approved = "approved",
        Rejected = "rejected",
        Expired = "expired",
        Cancelled = "cancelled",
        Withdrawn = "withdrawn",
        Claimed = "claimed",
        Succeeded = "succeeded",
        Failed = "failed",
        Unknown = "unknown",
    }
}

impl CallOutcome {
    /// `None` while the call waits.
    pub fn of(call: &Call) -> Option<Self> {
        Some(match &call.state {
            CallState::Pending => return None,
            CallState::Approved(_) => Self::Approved,
            CallState::Claimed { .. } => match call.state.outcome() {
                None => Self::Claimed,
                Some(OutcomeStatus::Unknown) => Self::Unknown,
                Some(OutcomeStatus::Succeeded) => Self::Succeeded,
                Some(OutcomeStatus::Failed) => Self::Failed,
            },
            CallState::Withdrawn { .. } => Self::Withdrawn,
            CallState::Rejected(_) => Self::Rejected,
            CallState::Expired(_) => Self::Expired,
            CallState::Cancelled(_) => Self::Cancelled,
        })
    }

    /// The outcomes that a filter for this one finds. A call that has run is still approved.
    pub fn with_later_ones(self) -> Vec<Self> {
        if self == Self::Approved {
            vec![self, Self::Claimed, Self::Succeeded, Self::Failed, Self::Unknown]
        } else {
            vec![self]
        }
    }
}

/// Text to find, in one letter case. It is never empty.
#[derive(Debug, Clone)]
pub struct Phrase(String);

impl Phrase {
    /// Returns `None` for blank text, which finds everything.
    pub fn read(typed: Option<&str>) -> Result<Option<Self>, Refusal> {
        let typed = typed.unwrap_or_default().trim();
        if typed.chars().count() > MAX_PHRASE_CHARS {
            return Err(Refusal::Invalid(format!(
                "q: a search holds at most {MAX_PHRASE_CHARS} characters"
            )));
        }
        Ok(Some(folded(typed)).filter(|text| !text.is_empty()).map(Self))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_in_text(&self, text: &str) -> bool {
        folded(text).contains(&self.0)
    }

    /// A part has the summary only if its reader may see every call.
    pub fn is_in(&self, part: &Part, call: &Call) -> bool {
        let mut texts = part.searched_summary().into_iter().chain([part.searched_words(call)]);
        texts.any(|text| text.contains(&self.0))
    }
}

impl Request {
    /// The tool, the requester and the masked arguments, without JSON's quotes and escapes.
    pub fn searched_words(&self, call: &Call) -> String {
        folded(&self.words(call))
    }

    /// The start of those words, and each later line whose letter case only Unicode can fold. A
    /// database finds the rest in the arguments themselves, so they need not be stored twice.
    pub fn abridged_words(&self, call: &Call) -> String {
        let words = self.words(call);
        let start = &words[..words.floor_char_boundary(ABRIDGED_BYTES)];
        let later = words[start.rfind('\n').unwrap_or(0)..].lines();
        let later = later.filter(|it| !it.is_ascii() && folded(it) != it.to_ascii_lowercase());
        folded(&Vec::from_iter([start].into_iter().chain(later)).join("\n"))
    }

    fn words(&self, call: &Call) -> String {
        let mut words = format!("{}\n{}\n", call.tool, self.requested_by().unwrap_or_default());
        push_words(&call.arguments.parse(), &mut words);
        words
    }

    pub fn searched_summary(&self) -> Option<String> {
        self.summary.as_ref().map(|text| folded(text.as_str()))
    }
}

fn push_words(json: &Json, words: &mut String) {
    match json {
        Json::Object(members) => {
            for (key, value) in members {
                words.extend([key, ": "]);
                push_words(value, words);
            }
        }
        Json::Array(items) => items.iter().for_each(|item| push_words(item, words)),
        Json::String(text) | Json::Number(text) => words.extend([text, "\n"]),
        Json::Bool(true) => words.push_str("true\n"),
        Json::Bool(false) => words.push_str("false\n"),
        Json::Null => words.push_str("null\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_is_found_by_each_of_its_cases() {
        for character in char::MIN..'\u{20000}' {
            let text = character.to_string();
            for other in [text.to_uppercase(), text.to_lowercase()] {
                assert_eq!(folded(&text), folded(&other), "{character:?}");
            }
        }
        assert_eq!(folded("İSTANBUL"), folded("istanbul"));
    }
}
