//! What a person sees when Slack draws a message or a modal, including what its markup brings to
//! life.

use std::sync::LazyLock;

use chrono::DateTime;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::block_kit::list;
use super::workspace::{Posted, channel_name, email_of};
use crate::harness::{Button, Json, Message, Page};

static BRACKETS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<([^<>|]+)(?:\|([^<>]*))?>").expect("a pattern"));
static BARE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"@(?:here|channel|everyone)\b|https?://\S+").expect("a pattern"));

pub fn message(posted: &Posted) -> Message {
    let mut container = json!({
        "type": "message", "message_ts": posted.ts, "channel_id": posted.channel,
        "is_ephemeral": false,
    });
    if let Some(thread) = &posted.thread_ts {
        container["thread_ts"] = thread.as_str().into();
    }
    Message {
        id: posted.ts.clone(),
        channel: channel_name(&posted.channel),
        thread: posted.thread_ts.as_ref().unwrap_or(&posted.ts).clone(),
        notification: posted.content["text"].text().to_owned(),
        page: content(&posted.content, &container),
    }
}

pub fn content(message: &Value, container: &Value) -> Page {
    let mut page = Page::default();
    read_markup(&mut page, message["text"].text(), message["parse"] == "none");
    if let Some(blocks) = message.get("blocks") {
        // Blocks take the place of `text`, whose mentions still ping.
        page.text.clear();
        read_blocks(&mut page, blocks, container);
    }
    page
}

pub fn modal(view: &Value) -> Page {
    let mut page =
        Page { submit: view["submit"]["text"].as_str().map(str::to_owned), ..Page::default() };
    read_text(&mut page, &view["title"]);
    read_blocks(&mut page, &view["blocks"], &json!({"type": "view", "view_id": view["id"]}));
    page
}

pub fn home(view: &Value) -> Page {
    let mut page = Page::default();
    read_blocks(&mut page, &view["blocks"], &json!({"type": "view", "view_id": view["id"]}));
    page
}

/// The id that a block or an element was given, or the one that Slack makes up for it.
pub fn id_of(item: &Value, key: &str, position: usize) -> String {
    item[key].as_str().map_or_else(|| format!("auto{position}"), str::to_owned)
}

fn read_blocks(page: &mut Page, blocks: &Value, container: &Value) {
    let mut since_last_buttons = 0;
    for (position, block) in list(blocks).iter().enumerate() {
        let elements = list(&block["elements"]);
        match block["type"].text() {
            "actions" => {
                for (index, button) in elements.iter().enumerate() {
                    let ids = json!({
                        "block_id": id_of(block, "block_id", position),
                        "action_id": id_of(button, "action_id", index),
                    });
                    page.buttons.push(Button {
                        label: button["text"]["text"].text().to_owned(),
                        beside: page.text[since_last_buttons..].to_owned(),
                        handle: json!({"action": button.clone().with(ids), "container": container}),
                    });
                }
                since_last_buttons = page.text.len();
            }
            "rich_text" => {
                for part in elements {
                    list(&part["elements"])
                        .iter()
                        .for_each(|element| read_rich_text(page, element));
                    page.text.push('\n');
                }
            }
            _ => {
                if block["element"]["type"] == "plain_text_input" {
                    let value = block["element"]["initial_value"].as_str().unwrap_or_default();
                    page.values.insert(block["label"]["text"].text().into(), value.into());
                }
                let options =
                    list(&block["element"]["options"]).iter().map(|option| &option["text"]);
                let texts = ["text", "label", "hint"].into_iter().filter_map(|key| block.get(key));
                texts
                    .chain(list(&block["fields"]))
                    .chain(elements)
                    .chain(options)
                    .for_each(|text| read_text(page, text));
            }
        }
    }
}

fn read_rich_text(page: &mut Page, element: &Value) {
    let shown = match element["type"].text() {
        "user" => mention(page, element["user_id"].text()),
        "usergroup" => mention(page, element["usergroup_id"].text()),
        "broadcast" => mention(page, element["range"].text()),
        "link" => link(page, element["url"].text(), element["text"].as_str()),
        "emoji" => format!(":{}:", element["name"].text()),
        "date" => date(element["timestamp"].as_i64()),
        _ => element["text"].text().to_owned(),
    };
    page.text.push_str(&shown);
}

fn read_text(page: &mut Page, object: &Value) {
    if object["type"] == "mrkdwn" {
        read_markup(page, object["text"].text(), object["verbatim"] == true);
    } else {
        page.text.push_str(object["text"].text());
    }
    page.text.push('\n');
}

/// Angle brackets are always live. Bare addresses and `@here` are too, unless the text is
/// `verbatim`.
fn read_markup(page: &mut Page, markup: &str, verbatim: bool) {
    if !verbatim {
        for word in BARE.find_iter(markup) {
            match word.as_str().strip_prefix('@') {
                Some(crowd) => mention(page, crowd),
                None => link(page, word.as_str(), None),
            };
        }
    }
    let text = BRACKETS.replace_all(markup, |found: &Captures| {
        let target = &found[1];
        if let Some(rest) = target.strip_prefix("!date^") {
            date(rest.split('^').next().and_then(|seconds| seconds.parse().ok()))
        } else if let Some(who) = target.strip_prefix(['@', '!']) {
            mention(page, who)
        } else {
            link(page, target, found.get(2).map(|label| label.as_str()))
        }
    });
    page.text.push_str(&text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"));
}

fn mention(page: &mut Page, id: &str) -> String {
    let name = email_of(id).unwrap_or_else(|| format!("@{id}"));
    if !page.mentions.contains(&name) {
        page.mentions.push(name.clone());
    }
    name
}

fn link(page: &mut Page, url: &str, label: Option<&str>) -> String {
    page.links.push(url.to_owned());
    label.unwrap_or(url).to_owned()
}

fn date(seconds: Option<i64>) -> String {
    let time = seconds
        .and_then(|seconds| DateTime::from_timestamp(seconds, 0))
        .expect("a date in Unix seconds");
    time.to_rfc3339()
}

#[test]
fn markup_is_live_only_where_slack_parses_it() {
    let text = "<!channel> @here <https://a.example|safe>";
    let read = |object: Value| {
        content(
            &json!({"text": "x", "blocks": [{"type": "section", "text": object}]}),
            &Value::Null,
        )
    };

    assert_eq!(read(json!({"type": "mrkdwn", "text": text})).mentions, ["@here", "@channel"]);
    let verbatim = read(json!({"type": "mrkdwn", "text": text, "verbatim": true}));
    assert_eq!(
        (verbatim.mentions, verbatim.links),
        (vec!["@channel".to_owned()], vec!["https://a.example".to_owned()])
    );
    assert_eq!(
        read(json!({"type": "plain_text", "text": text})),
        Page { text: format!("{text}\n"), ..Page::default() }
    );
}
