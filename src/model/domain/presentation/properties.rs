//! Seeded properties of the monospace form, which chat and the terminal show.

use std::{cell::RefCell, collections::HashMap};

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};

use super::{Presentation, literal::GUTTER};
use crate::model::domain::{json::Json, text::visible};

/// Pieces that could be taken for each other, or for sayso's own marks.
const PIECES: [&str; 28] = [
    "a",
    "b",
    "5",
    " ",
    "\n",
    "\r",
    "\t",
    "\"",
    "\\",
    "\\n",
    "\\u200B",
    "\\u005C",
    "\u{200B}",
    "\u{202E}",
    "┊",
    "2┊ ",
    "⇥   ",
    "␣",
    ": ",
    ", ",
    "[",
    "{",
    "null",
    "-",
    "❤\u{FE0F}",
    "é",
    " (2 lines):",
    "\r\n",
];
const KEYS: [&str; 8] = ["a", "b", "a.b", "a[0]", "a\n", "", "old_str", "new_str"];

fn arguments(max_pieces: usize) -> impl Strategy<Value = Json> {
    let object = |values: BoxedStrategy<Json>| {
        btree_map(select(&KEYS[..]).prop_map(str::to_owned), values, 0..3)
            .prop_map(|members| Json::Object(members.into_iter().collect()))
    };
    let scalar = prop_oneof![
        8 => vec(select(&PIECES[..]), 0..=max_pieces).prop_map(|it| Json::String(it.concat())),
        1 => Just(Json::Number("5".into())),
        1 => Just(Json::Null),
    ];
    let value = scalar.prop_recursive(2, 6, 3, move |inner| {
        prop_oneof![vec(inner.clone(), 0..3).prop_map(Json::Array), object(inner)]
    });
    object(value.boxed())
}

fn for_all(cases: u32, max_pieces: usize, holds: impl Fn(Json)) {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let check = |arguments| {
        holds(arguments);
        Ok(())
    };
    TestRunner::new_with_rng(config, seeded).run(&arguments(max_pieces), check).unwrap();
}

/// What the eye gets: it cannot see spaces at the end of a line.
fn look(arguments: &Json) -> Vec<String> {
    let boxes = Presentation::plain(arguments).monospace().boxes.into_iter();
    boxes.map(|text| Vec::from_iter(text.lines().map(str::trim_end)).join("\n")).collect()
}

#[test]
fn two_calls_that_differ_never_look_the_same() {
    let seen = RefCell::new(HashMap::new());
    for_all(6000, 2, |arguments| {
        let earlier = seen.borrow_mut().insert(look(&arguments), arguments.clone());
        assert!(earlier.is_none_or(|earlier| earlier == arguments));
    });
    assert!(seen.borrow().len() > 2000);
}

/// Every copy of the value that lacks one character of one string.
fn without_a_character(json: &Json) -> Vec<Json> {
    match json {
        Json::String(text) => {
            let without = |(at, _)| {
                let mut text = text.clone();
                text.remove(at);
                Json::String(text)
            };
            text.char_indices().map(without).collect()
        }
        Json::Array(items) => (0..items.len())
            .flat_map(|at| {
                without_a_character(&items[at]).into_iter().map(move |item| {
                    Json::Array([&items[..at], &[item], &items[at + 1..]].concat())
                })
            })
            .collect(),
        Json::Object(members) => (0..members.len())
            .flat_map(|at| {
                without_a_character(&members[at].1).into_iter().map(move |value| {
                    let mut members = members.clone();
                    members[at].1 = value;
                    Json::Object(members)
                })
            })
            .collect(),
        Json::Null | Json::Bool(_) | Json::Number(_) => Vec::new(),
    }
}

#[test]
fn every_character_shows() {
    for_all(300, 8, |arguments| {
        let whole = look(&arguments);
        for shorter in without_a_character(&arguments) {
            assert_ne!(look(&shorter), whole, "{shorter}");
        }
    });
}

#[test]
fn nothing_is_invisible_and_no_text_poses_as_a_line() {
    for_all(500, 12, |arguments| {
        for text in Presentation::plain(&arguments).monospace().boxes {
            let is_block = text.contains(GUTTER);
            for (number, line) in text.split('\n').enumerate() {
                assert_eq!(visible(line), line);
                assert_eq!(line.matches(GUTTER).count(), usize::from(is_block && number > 0));
            }
        }
    });
}

#[test]
fn a_cut_keeps_to_its_size_and_says_that_it_is_one() {
    for_all(200, 300, |arguments| {
        let whole = Presentation::plain(&arguments).monospace();
        for max_bytes in [300, 600, 1400] {
            let cut = whole.cut_to(max_bytes);
            assert!(cut.bytes() <= max_bytes + 50, "{}", cut.bytes());
            assert_eq!(cut.joined().contains("not shown ┊┊"), cut != whole);
        }
    });
}
