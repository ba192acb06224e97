//! Seeded properties of what Slack and Teams are sent.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
};

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use serde_json::{Value, json};

use super::{Platform, Scene, State};
use crate::model::domain::{context::CallContext, request::Request};

/// Pieces that a platform drops, reads as markup or must escape, or that resemble sayso's marks.
const PIECES: [&str; 18] = [
    "a", " ", "  ", "\n", "\r\n", "\t", "\"", "\\", "\\n", "*", "_", "- ", "{{", "&", "\u{200B}",
    "2┊ ", "🙂", "b: 1",
];

fn for_all<S: Strategy>(cases: u32, values: S, holds: impl Fn(S::Value)) {
    let config =
        Config { cases, failure_persistence: None, max_shrink_iters: 20, ..Config::default() };
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let check = |value| {
        holds(value);
        Ok(())
    };
    TestRunner::new_with_rng(config, seeded).run(&values, check).unwrap();
}

fn text(max_pieces: usize) -> impl Strategy<Value = String> {
    vec(select(&PIECES[..]), 0..=max_pieces).prop_map(|pieces| pieces.concat())
}

/// Text of very different lengths, of which some is one piece over and over.
fn any_text() -> impl Strategy<Value = String> {
    let repeated = (select(&PIECES[..]), 0..3000_usize).prop_map(|(it, times)| it.repeat(times));
    prop_oneof![3 => text(20), 2 => text(400), 1 => text(3000), 1 => repeated]
}

/// The texts as two arguments, as a diff, as a list or as a table.
fn arguments(shape: usize, one: &str, other: &str) -> Value {
    match shape % 4 {
        0 => json!({"a": one, "b": other}),
        1 => json!({"old_string": one, "new_string": other}),
        2 => json!({"a": [one, other]}),
        _ => json!({"a": [{"b": one, "c": 1}, {"b": other, "c": 2}]}),
    }
}

fn submit(scene: &Scene, tool: &str, arguments: &Value) -> Request {
    scene.submit("support", &json!({"calls": [{"tool": tool, "arguments": arguments}]}))
}

/// What the eye gets of a payload, without the request's id.
fn look(platform: Platform, payload: &Value, request: &Request) -> String {
    let mut text = String::new();
    read(payload, &mut text);
    let seen = |line: &str| match platform {
        Platform::Slack => line.trim_end().to_owned(),
        // A browser collapses spaces, and draws a no-break space as a space.
        Platform::Teams => {
            let words = Vec::from_iter(line.split(' ').filter(|word| !word.is_empty()));
            words.join(" ").replace('\u{A0}', " ").trim_end().to_owned()
        }
    };
    Vec::from_iter(text.lines().map(seen)).join("\n").replace(request.id.as_str(), "")
}

fn read(node: &Value, text: &mut String) {
    if node["type"] == "text" || node["type"] == "TextRun" || node.is_string() {
        return text.push_str(node.as_str().or(node["text"].as_str()).unwrap());
    }
    for key in ["attachments", "blocks", "elements", "body", "items", "inlines"] {
        node[key].as_array().into_iter().flatten().for_each(|child| read(child, text));
    }
    node.get("content").into_iter().for_each(|card| read(card, text));
    text.push('\n');
}

#[test]
fn every_character_is_on_the_card_or_the_call_counts_as_cut() {
    let (scene, nothing) = (Scene::new(""), CallContext::default());
    let (whole, cut) = (Cell::new(0), Cell::new(0));
    for_all(60, (0..4_usize, any_text(), text(20), any::<Index>()), |(shape, one, other, at)| {
        // A character that occurs nowhere else takes the place of any one.
        let mut marked = Vec::from_iter(one.chars().chain(['.']));
        *at.get_mut(&mut marked) = '§';
        let request = submit(&scene, "run", &arguments(shape, &String::from_iter(marked), &other));
        for &platform in Platform::ALL {
            let card = scene.card(platform, &request, &nothing);
            let seen = look(platform, &card, &request);
            let is_cut = seen.contains("This call is cut");
            assert_eq!(card.to_string().contains("Approve\""), !is_cut, "{seen}");
            assert!(is_cut || (seen.contains('§') && !seen.contains("not shown")), "{seen}");
            let count = if is_cut { &cut } else { &whole };
            count.set(count.get() + 1);

            let pages = scene.details(platform, &request, &nothing);
            assert!(pages.iter().any(|page| look(platform, page, &request).contains('§')));
        }
    });
    assert!(whole.get() > 20 && cut.get() > 20, "{whole:?} whole, {cut:?} cut");
}

#[test]
fn two_calls_that_differ_never_look_the_same() {
    let (scene, nothing) = (Scene::new(""), CallContext::default());
    let seen = RefCell::new(HashMap::new());
    let tools = select(&["run", "run\\u200B", "run\u{200B}"][..]);
    for_all(25, (tools, 0..4_usize, text(3), text(3)), |(tool, shape, before, after)| {
        // Calls that differ in one piece are the likeliest to be taken for each other.
        for piece in PIECES.into_iter().chain([""]) {
            let call = (tool, arguments(shape, &format!("{before}{piece}{after}"), &after));
            let request = submit(&scene, tool, &call.1);
            for &platform in Platform::ALL {
                let look = look(platform, &scene.card(platform, &request, &nothing), &request);
                let earlier = seen.borrow_mut().insert((platform.to_string(), look), call.clone());
                assert!(earlier.as_ref().is_none_or(|it| *it == call), "{earlier:?} {call:?}");
            }
        }
    });
    assert!(seen.borrow().len() > 800);
}

#[test]
fn every_card_and_dialog_fits_its_platform() {
    let scene = Scene::new(
        "[tools.run]
         title = 'Run {a} on {b}'
         fields.a.link = 'https://shop.example.com/{a}'",
    );
    let tools = prop_oneof![
        Just("run".to_owned()),
        text(50).prop_map(|it| format!("x{}x", it.replace(char::is_control, "")))
    ];
    let call = (tools, 0..4_usize, any_text(), any_text());
    let count = prop_oneof![3 => Just(1_usize), 1 => 2..12_usize];
    let request = (call, count, any_text(), select(State::ALL));
    for_all(50, request, |((tool, shape, one, other), count, prose, state)| {
        let arguments = arguments(shape, &one, &other);
        let call = json!({"tool": tool, "arguments": arguments, "reason": prose});
        let submission = json!({"summary": prose, "calls": vec![call; count]});
        let Some(request) = scene.request_in(state, &submission) else { return };
        let context = scene.context(&request);
        for &platform in Platform::ALL {
            let card = scene.card(platform, &request, &context);
            let details = scene.details(platform, &request, &context);
            for payload in [card].into_iter().chain(details).chain(platform.forms(&request)) {
                match platform {
                    Platform::Slack => assert_fits_slack(&payload),
                    Platform::Teams => {
                        let units = payload.to_string().encode_utf16().count();
                        assert!(units <= 39_800, "{units} in {:.300}", payload.to_string());
                    }
                }
            }
        }
    });
}

fn assert_fits_slack(payload: &Value) {
    let blocks = payload["blocks"].as_array().unwrap();
    let (max_blocks, max_bytes) =
        if payload["type"] == "modal" { (100, 250_000) } else { (50, 10_000) };
    assert!(blocks.len() <= max_blocks && payload["blocks"].to_string().len() <= max_bytes);
    let mut nodes = vec![payload];
    while let Some(node) = nodes.pop() {
        let limits: &[(&str, usize)] = match node["type"].as_str() {
            Some("modal") => &[("/title/text", 24), ("/submit/text", 24)],
            Some("button") => &[("/text/text", 75), ("/value", 2000)],
            Some("input") => &[("/label/text", 2000), ("/element/initial_value", 3000)],
            Some("link") => &[("/url", 3000)],
            Some("text") => &[("/text", 3000)],
            Some(_) => &[],
            None => &[("/text", 4000)],
        };
        for (path, max) in limits {
            let text = node.pointer(path).and_then(Value::as_str);
            assert!(text.is_none_or(|it| (1..=*max).contains(&it.len())), "{path} of {node}");
        }
        nodes.extend(["blocks", "elements"].iter().filter_map(|it| node[it].as_array()).flatten());
    }
}
