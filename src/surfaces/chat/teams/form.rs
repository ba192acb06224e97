//! Buttons and inputs, and what comes back from them. Cards outlive releases, so these keys are a
//! stored format.
//!
//! Teams merges inputs into a button's data by id. Every id has a prefix that the button's own keys
//! lack, so no input can overwrite what the button asks for.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::text::{TextWriter, paragraph, small_print};
use crate::surfaces::cards::{Action, Field};

const VERB: &str = "sayso";
const ACTION_KEY: &str = "action";
const LISTED_KEY: &str = "listed";
const TEXT_PREFIX: &str = "text_";
const TOGGLE_PREFIX: &str = "toggle_";

#[derive(Debug, PartialEq)]
pub enum Press {
    Action(Action),
    /// An action from a command's answer, and not from a channel's card.
    Listed(Action),
}

/// Only `Action.Submit` can open a dialog, or work inside one.
pub fn button(title: &str, press: &Press, is_in_dialog: bool) -> Value {
    let (key, action) = match press {
        Press::Action(action) => (ACTION_KEY, action),
        Press::Listed(action) => (LISTED_KEY, action),
    };
    let mut data = json!({ key: action.encode() });
    if !is_in_dialog && !action.verb.opens_dialog() {
        return json!({ "type": "Action.Execute", "title": title, "verb": VERB, "data": data });
    }
    if !is_in_dialog {
        data["msteams"] = json!({ "type": "task/fetch" });
    }
    json!({ "type": "Action.Submit", "title": title, "data": data })
}

/// Teams reads an input's `label` as Markdown, so the label is a separate element. `isRequired`
/// needs that `label`, so sayso itself refuses a missing answer.
pub fn input(field: &Field, text: &mut TextWriter) -> Vec<Value> {
    match field {
        Field::Text { name, label, value, max_chars, is_multiline, hint, .. } => {
            let mut input = json!({
                "type": "Input.Text",
                "id": format!("{TEXT_PREFIX}{name}"),
                "isMultiline": is_multiline,
                "maxLength": max_chars,
                "spacing": "Small",
            });
            if !value.is_empty() {
                input["value"] = value.as_str().into();
            }
            let mut elements =
                vec![paragraph(text.runs(label, &json!({ "weight": "Bolder" }))), input];
            if let Some(hint) = hint {
                let mut hint = paragraph(text.runs(hint, &small_print()));
                hint["spacing"] = "None".into();
                elements.push(hint);
            }
            elements
        }
        Field::Checkbox { name, label, .. } => {
            let id = format!("{TOGGLE_PREFIX}{name}");
            vec![json!({ "type": "Input.Toggle", "id": id, "title": label })]
        }
    }
}

/// Reads the `data` of a pressed button.
pub fn press(data: &Value) -> Option<Press> {
    let decoded = |key: &str| Action::decode(data[key].as_str()?);
    decoded(ACTION_KEY).map(Press::Action).or_else(|| decoded(LISTED_KEY).map(Press::Listed))
}

/// An unticked toggle arrives as `"false"`, and is no answer.
pub fn answers(data: &Value) -> HashMap<String, String> {
    let filled = data.as_object().into_iter().flatten().filter_map(|(id, value)| {
        let answer = value.as_str().filter(|answer| !answer.is_empty())?;
        let ticked = if answer == "true" { id.strip_prefix(TOGGLE_PREFIX) } else { None };
        Some((id.strip_prefix(TEXT_PREFIX).or(ticked)?.to_owned(), answer.to_owned()))
    });
    filled.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::domain::id::RequestId, surfaces::cards::Verb};

    #[test]
    fn inputs_come_back_by_name_and_never_replace_the_action() {
        let pressed =
            Press::Action(Action { request: RequestId::new("req_1"), verb: Verb::Reject(None) });
        let mut action = button("Reject", &pressed, true);
        let text = Field::Text {
            name: ACTION_KEY.into(),
            label: "[a](b)".into(),
            value: String::new(),
            max_chars: 9,
            is_required: false,
            is_multiline: false,
            hint: None,
        };
        let toggle = |name| Field::Checkbox { name, heading: "Also", label: "Tick" };
        for (field, value) in [(text, "false"), (toggle("off"), "false"), (toggle("on"), "true")] {
            let input = input(&field, &mut TextWriter::default()).pop().unwrap();
            action["data"][input["id"].as_str().unwrap()] = value.into();
        }
        assert_eq!(press(&action["data"]), Some(pressed));
        assert_eq!(json!(answers(&action["data"])), json!({ ACTION_KEY: "false", "on": "true" }));
    }
}
