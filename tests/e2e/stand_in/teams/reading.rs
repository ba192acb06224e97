//! What a person sees when Teams draws a message or a form.

use serde_json::{Value, json};

use super::adaptive::{elements, list, run_text};
use super::tenant::{Form, Posted, channel_name, email_of};
use crate::harness::{Button, Json, Message, Page};

pub fn message(posted: &Posted) -> Message {
    let text = |key: &str| posted.activity[key].as_str().unwrap_or_default().to_owned();
    Message {
        id: posted.id.clone(),
        channel: channel_name(&posted.channel).to_owned(),
        thread: posted.thread.clone(),
        notification: text("summary") + &text("text"),
        page: match list(&posted.activity["attachments"]) {
            [attachment] => page(&attachment["content"], &posted.id, false),
            _ => Page { text: text("text"), ..Page::default() },
        },
    }
}

pub fn form(form: &Form) -> Page {
    let page = page(&form.card, &form.message, true);
    Page { text: format!("{}{}", form.title, page.text), ..page }
}

/// The first action after a form's inputs.
pub fn submit_action(card: &Value) -> Option<&Value> {
    let from_inputs = elements(card).into_iter().skip_while(|element| !is_input(element));
    from_inputs.into_iter().find(|element| is_action(element))
}

pub fn is_input(element: &Value) -> bool {
    element["type"].text().starts_with("Input.")
}

/// The text of a `RichTextBlock`, in which a no-break space looks like any other.
pub fn paragraph(block: &Value) -> String {
    let text: String = list(&block["inlines"]).iter().filter_map(run_text).collect();
    text.replace('\u{A0}', " ")
}

/// An action's title without the sign before it, so that it reads as on every platform.
fn label(action: &Value) -> String {
    action["title"].text().trim_start_matches(['✅', '⛔', ' ']).to_owned()
}

fn is_action(element: &Value) -> bool {
    element["type"] == "Action.Execute" || element["type"] == "Action.Submit"
}

fn page(card: &Value, message: &str, in_form: bool) -> Page {
    let submit = submit_action(card);
    let mut page = Page { submit: submit.map(label), ..Page::default() };
    let (mut beside, mut since_last_buttons) = (String::new(), 0);
    for pair in elements(card).windows(2).filter(|pair| pair[1]["type"] == "Input.Text") {
        let value = pair[1]["value"].as_str().unwrap_or_default();
        page.values.insert(paragraph(pair[0]), value.to_owned());
    }
    for element in elements(card) {
        match element["type"].text() {
            "RichTextBlock" => {
                page.text.push_str(&format!("\n{}", paragraph(element)));
                let urls = list(&element["inlines"]).iter().map(|run| &run["selectAction"]["url"]);
                page.links.extend(urls.filter_map(Value::as_str).map(str::to_owned));
            }
            "TextBlock" => read_text_block(&mut page, element["text"].text(), card),
            _ if is_action(element) && Some(element) != submit => {
                if since_last_buttons < page.text.len() {
                    beside = page.text[since_last_buttons..].to_owned();
                    since_last_buttons = page.text.len();
                }
                page.buttons.push(Button {
                    label: label(element),
                    beside: beside.clone(),
                    handle: json!({"action": element, "message": message, "in_form": in_form}),
                });
            }
            _ if is_input(element) => {
                for label in ["label", "title"].iter().filter_map(|key| element[key].as_str()) {
                    page.text.push_str(&format!("\n{label}"));
                }
            }
            _ => {}
        }
    }
    page
}

fn read_text_block(page: &mut Page, text: &str, card: &Value) {
    let mut text = text.to_owned();
    for mention in list(&card["msteams"]["entities"]) {
        let (tag, id) = (mention["text"].text(), mention["mentioned"]["id"].text());
        if text.contains(tag) {
            // Teams also takes a user principal name.
            let email = email_of(id).unwrap_or_else(|| id.to_owned());
            text = text.replace(tag, &email);
            page.mentions.push(email);
        }
    }

    page.text.push_str(&format!("\n{text}"));
}
