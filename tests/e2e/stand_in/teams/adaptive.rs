//! What an Adaptive Card must be for Teams to draw it as it was meant. `tests/interop` holds the
//! recorded cards against Microsoft's schema as well.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::stand_in::record;

pub const CARD: &str = "application/vnd.microsoft.card.adaptive";
/// Microsoft advises at most 80 kB, counted in UTF-16.
pub const MAX_SIZE: usize = 40_000;

/// The broken rule, if any.
type Check = Result<(), String>;

pub fn size(value: &Value) -> usize {
    value.to_string().encode_utf16().count()
}

/// The items of a list that may be absent.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Every element and action of a card, in reading order.
pub fn elements(parent: &Value) -> Vec<&Value> {
    let children = ["body", "columns", "items", "actions"].map(|key| list(&parent[key]));
    children
        .into_iter()
        .flatten()
        .flat_map(|child| [vec![child], elements(child)].concat())
        .collect()
}

pub fn check(card: &Value) -> Check {
    record("teams-cards", card);
    check_card(card)
}

/// `Action.Execute` does nothing in a dialog. Outside one, a plain `Action.Submit` gets no answer.
pub fn check_buttons(card: &Value, is_dialog: bool) -> Check {
    elements(card).into_iter().try_for_each(|element| {
        let opens_dialog = element["data"]["msteams"]["type"] == "task/fetch";
        match element["type"].as_str() {
            Some("Action.Execute") => rule(!is_dialog, "a dialog's buttons submit", element),
            Some("Action.Submit") => {
                rule(opens_dialog != is_dialog, "only a card opens a dialog", element)
            }
            Some("Input.Text") => {
                rule(is_dialog, "any update wipes what is typed on a card", element)
            }
            _ => Ok(()),
        }
    })
}

fn check_card(card: &Value) -> Check {
    rule(card["type"] == "AdaptiveCard" && card["version"] == "1.5", "a 1.5 card", card)?;
    rule(size(card) <= MAX_SIZE, "a card is at most 40,000 UTF-16 units", card)?;
    rule(list(&card["actions"]).len() <= 6, "at most 6 actions", card)?;
    let mentions = list(&card["msteams"]["entities"]);
    let mut ids = HashSet::new();
    for element in elements(card) {
        let is_null_free = element.as_object().is_some_and(|it| !it.values().any(Value::is_null));
        rule(is_null_free, "an element is an object without nulls", element)?;
        rule(element.get("id").is_none_or(|id| ids.insert(id)), "ids are unique", element)?;
        check_element(element, mentions)?;
    }
    mentions.iter().try_for_each(|mention| {
        let tag = mention["text"].as_str().unwrap_or("<at>");
        let shows = |element: &&Value| {
            element["type"] == "TextBlock"
                && element["text"].as_str().is_some_and(|text| text.contains(tag))
        };
        let is_whole = mention["type"] == "mention" && mention["mentioned"]["id"].is_string();
        rule(is_whole && elements(card).iter().any(shows), "a mention has its <at>", mention)
    })
}

fn check_element(element: &Value, mentions: &[Value]) -> Check {
    let text = element["text"].as_str();
    match element["type"].as_str() {
        Some("Container" | "ColumnSet" | "Column") => Ok(()),
        Some("RichTextBlock") => list(&element["inlines"]).iter().try_for_each(|run| {
            rule(run_text(run).is_some_and(is_literal), "a run has text, and no markup", run)
        }),
        Some("TextBlock") => {
            let tags = mentions.iter().filter_map(|mention| mention["text"].as_str());
            let rest = text.map(|text| tags.fold(text.to_owned(), |all, tag| all.replace(tag, "")));
            let is_tame = rest.is_some_and(|rest| rest.trim().is_empty());
            rule(is_tame, "a TextBlock is Markdown, so it holds nothing but mentions", element)
        }
        Some("ActionSet") => {
            rule((1..=6).contains(&list(&element["actions"]).len()), "1 to 6 actions", element)
        }
        Some("Action.Execute" | "Action.Submit") => {
            let has_data = element.get("data").is_none_or(Value::is_object);
            rule(element["title"].is_string() && has_data, "a title, and an object", element)
        }
        Some("Input.Text" | "Input.Toggle") => {
            rule(element["id"].is_string(), "an input has an id", element)
        }
        _ => rule(false, "the stand-in knows this kind of element", element),
    }
}

/// Every client expands `{{DATE(…)}}` in a run. On iOS a run is also Markdown, in which a list may
/// begin after a line break or a bracket, and both mobile renderers decode entities. A zero-width
/// space would be copied with the text.
fn is_literal(run: &str) -> bool {
    let mut before_last = run.chars().rev().skip(1);
    let has_markup = before_last.any(|character| "*_]\\&".contains(character));
    let has_list = run.split(['\n', '\r', '[', ')']).any(|block| {
        let after_number = block.trim_start_matches(|character: char| character.is_ascii_digit());
        let is_numbered = after_number.len() < block.len() && after_number.starts_with(". ");
        is_numbered || block.starts_with("- ") || block.starts_with("+ ")
    });
    !has_markup && !has_list && !run.contains("{{") && !run.contains('\u{200B}')
}

/// The text of a run, whose short form is a bare string.
pub fn run_text(run: &Value) -> Option<&str> {
    run.as_str().or(run["text"].as_str())
}

fn rule(holds: bool, rule: &str, culprit: &Value) -> Check {
    if holds { Ok(()) } else { Err(format!("{rule}: {:.300}", culprit.to_string())) }
}

#[test]
fn refuses_what_teams_refuses_or_misdraws() {
    let card = |body: Value| json!({"type": "AdaptiveCard", "version": "1.5", "body": body});
    let run = |text: &str| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]});
    let actions = |count| {
        let action = json!({"type": "Action.Execute", "title": "Approve"});
        json!({"type": "ActionSet", "actions": vec![action; count]})
    };
    let input = json!({"type": "Input.Text", "id": "comment"});
    assert_eq!(check_card(&card(json!([run("(b) { -c [a]"), actions(6), input]))), Ok(()));

    for body in [
        json!([run(&"🙂".repeat(20_000))]),
        json!([run(r#"to: "{{DATE(2017-02-14T06:00:00Z)}}""#)]),
        json!([run("/srv/*/cache/*")]),
        json!([run("__init__")]),
        json!([run("[a](b)")]),
        json!([run("&quot;")]),
        json!([run(r"\*")]),
        json!([run("- a")]),
        json!([run("a\n12. b")]),
        json!([run("a\u{200B}b")]),
        json!([{"type": "TextBlock", "text": "[a](b)"}]),
        json!([{"type": "TextBlock", "text": "<at>Mia</at>"}]),
        json!([{"type": "TextBlock", "text": null}]),
        json!([{"type": "CodeBlock"}]),
        json!([actions(7)]),
        json!([input, input]),
    ] {
        assert!(check_card(&card(body.clone())).is_err(), "{:.200}", body.to_string());
    }
}
