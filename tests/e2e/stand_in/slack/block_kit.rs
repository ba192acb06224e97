//! Block Kit's shapes and limits. Slack does not say in which unit it counts, so this counts bytes,
//! the strictest.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

/// The broken rule, if any.
type Check = Result<(), String>;

const PLAIN: &[&str] = &["plain_text"];
const ANY_TEXT: &[&str] = &["plain_text", "mrkdwn"];

pub fn check_message(blocks: &Value) -> Check {
    check_blocks(blocks, 50)
}

pub fn check_home(view: &Value) -> Check {
    only_keys(view, &["type", "blocks", "private_metadata", "callback_id"])?;
    rule(view["type"] == "home", "a published view is a home", &view["type"])?;
    rule(view.to_string().len() <= 250_000, "a view is at most 250 kB", &view["type"])?;
    check_blocks(&view["blocks"], 100)
}

pub fn check_modal(view: &Value) -> Check {
    let keys = [
        "type",
        "title",
        "submit",
        "close",
        "blocks",
        "private_metadata",
        "callback_id",
        "clear_on_close",
        "notify_on_close",
    ];
    only_keys(view, &keys)?;
    rule(view["type"] == "modal", "a view is a modal", &view["type"])?;
    rule(view.to_string().len() <= 250_000, "a view is at most 250 kB", &view["title"])?;
    text_object(&view["title"], PLAIN, 24)?;
    optional(&view["submit"], |label| text_object(label, PLAIN, 24))?;
    optional(&view["close"], |label| text_object(label, PLAIN, 24))?;
    optional(&view["private_metadata"], |text| string(text, 0..=3_000))?;
    optional(&view["callback_id"], |text| string(text, 0..=255))?;
    let has_input = list(&view["blocks"]).iter().any(|block| block["type"] == "input");
    rule(
        !has_input || view["submit"].is_object(),
        "a modal with inputs has a submit button",
        &view["title"],
    )?;
    check_blocks(&view["blocks"], 100)
}

/// The items of a list that may be absent.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn check_blocks(blocks: &Value, most: usize) -> Check {
    unique_ids(blocks, "block_id")?;
    each(blocks, 1..=most, block)
}

fn block(block: &Value) -> Check {
    let keys = |keys: &[&str]| only_keys(block, &[keys, &["type", "block_id"]].concat());
    match block["type"].as_str() {
        Some("divider") => keys(&[]),
        Some("header") => keys(&["text"]).and(text_object(&block["text"], PLAIN, 150)),
        Some("context") => keys(&["elements"])
            .and(each(&block["elements"], 1..=10, |text| text_object(text, ANY_TEXT, 3_000))),
        Some("rich_text") => {
            keys(&["elements"]).and(each(&block["elements"], 1..=usize::MAX, rich_text_part))
        }
        Some("actions") => keys(&["elements"])
            .and(unique_ids(&block["elements"], "action_id"))
            .and(each(&block["elements"], 1..=25, button)),
        Some("section") => {
            keys(&["text", "fields"])?;
            rule(
                block["text"].is_object() || block["fields"].is_array(),
                "a section has text or fields",
                block,
            )?;
            optional(&block["text"], |text| text_object(text, ANY_TEXT, 3_000))?;
            optional(&block["fields"], |fields| {
                each(fields, 1..=10, |text| text_object(text, ANY_TEXT, 2_000))
            })
        }
        Some("input") => {
            keys(&["label", "hint", "element", "optional"])?;
            text_object(&block["label"], PLAIN, 2_000)?;
            optional(&block["hint"], |hint| text_object(hint, PLAIN, 2_000))?;
            input(&block["element"])
        }
        _ => rule(false, "the stand-in knows this kind of block", block),
    }
}

fn rich_text_part(part: &Value) -> Check {
    match part["type"].as_str() {
        Some("rich_text_section" | "rich_text_preformatted" | "rich_text_quote") => only_keys(
            part,
            &["type", "elements", "border"],
        )
        .and(each(&part["elements"], 1..=usize::MAX, rich_text_element)),
        _ => rule(false, "the stand-in knows this kind of rich text", part),
    }
}

fn rich_text_element(element: &Value) -> Check {
    optional(&element["style"], |style| only_keys(style, &["bold", "italic", "strike", "code"]))?;
    let holds = |key: &str| {
        only_keys(element, &["type", "style", key]).and(string(&element[key], 1..=usize::MAX))
    };
    let id_starts = |key: &str, initials: &[char]| {
        let is_of_kind = element[key].as_str().is_some_and(|id| id.starts_with(initials));
        rule(is_of_kind, "a mention's id is of its own kind", element)
    };
    match element["type"].as_str() {
        Some("text") => holds("text"),
        Some("emoji") => holds("name"),
        Some("user") => holds("user_id").and(id_starts("user_id", &['U', 'W'])),
        Some("usergroup") => holds("usergroup_id").and(id_starts("usergroup_id", &['S'])),
        Some("broadcast") => holds("range"),
        Some("link") => only_keys(element, &["type", "style", "url", "text"])
            .and(string(&element["url"], 1..=3_000)),
        Some("date") => {
            only_keys(element, &["type", "style", "timestamp", "format", "fallback"])?;
            rule(
                element["timestamp"].is_u64() && element["format"].is_string(),
                "a date has a timestamp and a format",
                element,
            )
        }
        _ => rule(false, "the stand-in knows this kind of element", element),
    }
}

fn button(button: &Value) -> Check {
    only_keys(button, &["type", "text", "action_id", "value", "style", "accessibility_label"])?;
    rule(button["type"] == "button", "the stand-in knows this kind of action", button)?;
    text_object(&button["text"], PLAIN, 75)?;
    optional(&button["value"], |value| string(value, 1..=2_000))?;
    optional(&button["accessibility_label"], |label| string(label, 1..=75))?;
    optional(&button["style"], |style| {
        rule(style == "primary" || style == "danger", "a style is primary or danger", style)
    })
}

fn input(element: &Value) -> Check {
    optional(&element["action_id"], |id| string(id, 1..=255))?;
    match element["type"].as_str() {
        Some("plain_text_input") => {
            only_keys(
                element,
                &[
                    "type",
                    "action_id",
                    "multiline",
                    "placeholder",
                    "initial_value",
                    "min_length",
                    "max_length",
                ],
            )?;
            optional(&element["placeholder"], |text| text_object(text, PLAIN, 150))?;
            optional(&element["initial_value"], |text| string(text, 0..=3_000))?;
            optional(&element["max_length"], |most| {
                rule(matches!(most.as_u64(), Some(1..=3_000)), "max_length is 1 to 3,000", most)
            })
        }
        Some("checkboxes") => only_keys(element, &["type", "action_id", "options"]).and(each(
            &element["options"],
            1..=10,
            |option| {
                only_keys(option, &["text", "value", "description"])?;
                optional(&option["description"], |text| text_object(text, ANY_TEXT, 75))?;
                text_object(&option["text"], ANY_TEXT, 75).and(string(&option["value"], 1..=150))
            },
        )),
        _ => rule(false, "the stand-in knows this kind of input", element),
    }
}

fn text_object(object: &Value, kinds: &[&str], most: usize) -> Check {
    rule(
        kinds.iter().any(|kind| object["type"] == *kind),
        &format!("a text object is one of {kinds:?}"),
        object,
    )?;
    only_keys(
        object,
        &["type", "text", if object["type"] == "mrkdwn" { "verbatim" } else { "emoji" }],
    )?;
    string(&object["text"], 1..=most)
}

fn unique_ids(items: &Value, key: &str) -> Check {
    let mut seen = HashSet::new();
    list(items).iter().filter_map(|item| item.get(key)).try_for_each(|id| {
        string(id, 1..=255)?;
        rule(seen.insert(id), &format!("each {key} is unique"), id)
    })
}

fn only_keys(object: &Value, allowed: &[&str]) -> Check {
    let is_known =
        |(key, value): (&String, &Value)| allowed.contains(&key.as_str()) && !value.is_null();
    rule(
        object.as_object().is_some_and(|object| object.iter().all(is_known)),
        &format!("only {allowed:?}, none null"),
        object,
    )
}

fn each(items: &Value, count: RangeInclusive<usize>, check: impl Fn(&Value) -> Check) -> Check {
    rule(
        count.contains(&list(items).len()),
        &format!("{count:?} items, not {}", list(items).len()),
        items,
    )?;
    list(items).iter().try_for_each(check)
}

fn string(value: &Value, length: RangeInclusive<usize>) -> Check {
    rule(
        value.as_str().is_some_and(|text| length.contains(&text.len())),
        &format!("a string of {length:?} bytes"),
        value,
    )
}

fn optional(value: &Value, check: impl Fn(&Value) -> Check) -> Check {
    if value.is_null() { Ok(()) } else { check(value) }
}

fn rule(holds: bool, rule: &str, culprit: &Value) -> Check {
    if holds { Ok(()) } else { Err(format!("{rule}: {:.300}", culprit.to_string())) }
}

#[test]
fn refuses_what_slack_refuses() {
    let plain = |text: &str| json!({"type": "plain_text", "text": text});
    let section = |text: &str| json!({"type": "section", "text": plain(text)});
    let button = |label: &str| json!({"type": "button", "action_id": "a", "text": plain(label)});
    let actions = |buttons: &[Value]| json!([{"type": "actions", "elements": buttons}]);
    let modal = |title: &str, block: Value| {
        json!({
            "type": "modal", "title": plain(title), "blocks": [block],
        })
    };
    assert_eq!(check_message(&vec![section(&"x".repeat(3_000)); 50].into()), Ok(()));
    assert_eq!(check_message(&actions(&[button("Approve")])), Ok(()));
    assert_eq!(check_modal(&modal("Details", section("x"))), Ok(()));

    for blocks in [
        vec![section("x"); 51].into(),
        json!([section("")]),
        json!([section(&"x".repeat(3_001))]),
        json!([{"type": "divider", "block_id": "b"}, {"type": "divider", "block_id": "b"}]),
        json!([{"type": "divider", "colour": "red"}]),
        json!([{"type": "rich_text", "elements": []}]),
        actions(&[button(&"x".repeat(76))]),
        actions(&[button("Approve"), button("Reject")]),
    ] {
        assert!(check_message(&blocks).is_err(), "{blocks}");
    }
    let input = json!({
        "type": "input", "label": plain("Comment"), "element": {"type": "plain_text_input"},
    });
    assert!(check_modal(&modal("Details", input)).is_err());
    assert!(check_modal(&modal(&"x".repeat(25), section("x"))).is_err());
}
