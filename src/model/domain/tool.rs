//! A tool as an MCP server lists it.

use serde::{Deserialize, Serialize};

use super::{
    call::Effect,
    json::{Json, RawJson},
    text::is_same_in_any_case,
};

/// Keywords of a schema that cannot forbid a further key of an object.
const OPEN_KEYWORDS: [&str; 9] = [
    "$schema",
    "$id",
    "$defs",
    "definitions",
    "type",
    "title",
    "description",
    "properties",
    "required",
];

/// Its serialised form is what is pinned: all that a model or a policy acts on.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_schema: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<RawJson>,
    #[serde(skip_serializing)]
    pub execution: Option<RawJson>,
}

impl Tool {
    /// The effect that the tool's hints claim.
    pub fn hinted_effect(&self) -> Effect {
        let hints = parsed(self.annotations.as_ref());
        let hint = |name: &str| match hints.member(name) {
            Some(Json::Bool(flag)) => Some(*flag),
            _ => None,
        };
        match (hint("readOnlyHint"), hint("destructiveHint")) {
            // In the specification, a tool that writes is destructive unless it says otherwise.
            (_, Some(true)) | (Some(false), None) => Effect::Destructive,
            (Some(true), _) => Effect::Read,
            (Some(false), Some(false)) | (None, _) => Effect::Write,
        }
    }

    /// A hint can always make a tool count as more dangerous. It can make it less so only if hints
    /// are trusted.
    pub fn effect(&self, trust_hints: bool) -> Effect {
        self.hinted_effect().max(if trust_hints { Effect::Read } else { Effect::Write })
    }

    /// `None` for a tool that is not listed.
    pub fn definition(&self) -> Option<RawJson> {
        (!self.name.is_empty()).then(|| RawJson::of(self))
    }

    pub fn can_be_task(&self) -> bool {
        let execution = parsed(self.execution.as_ref());
        let support = execution.member("taskSupport").and_then(Json::as_str);
        matches!(support, Some("optional" | "required"))
    }

    /// Whether a client would accept a structured result with one more key.
    pub fn output_takes_any_key(&self) -> bool {
        parsed(self.output_schema.as_ref()).members().iter().all(|(keyword, value)| {
            let is_anything = [Json::Bool(true), Json::Object(Vec::new())].contains(value);
            OPEN_KEYWORDS.contains(&keyword.as_str())
                || (keyword == "additionalProperties" && is_anything)
        })
    }
}

/// A tool's annotations as policy sees them at the gateway. The server cannot name itself.
pub fn annotations_at(server: &str, listed: Option<&RawJson>) -> Json {
    let mut members = parsed(listed).members().to_vec();
    members.retain(|(key, _)| !is_same_in_any_case(key, "server"));
    members.insert(0, ("server".to_owned(), Json::String(server.to_owned())));
    Json::Object(members)
}

fn parsed(raw: Option<&RawJson>) -> Json {
    raw.and_then(|raw| raw.parse().ok()).unwrap_or(Json::Null)
}
