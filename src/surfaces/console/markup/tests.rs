use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use serde_json::json;

use super::*;
use crate::model::domain::{json::RawJson, presentation::changes};

fn presented(arguments: serde_json::Value) -> Presentation {
    Presentation::plain(&RawJson::of(&arguments).object().unwrap())
}

fn drawn(arguments: serde_json::Value) -> String {
    Markup::arguments(&presented(arguments), &mut Highlighter::for_a_page()).0
}

/// What stands between each `open` and the next `close`.
fn all_between<'a>(html: &'a str, open: &str, close: &str) -> Vec<&'a str> {
    html.split(open).skip(1).map(|rest| rest.split(close).next().unwrap()).collect()
}

/// The text of the HTML, without the words on folds.
fn text_of(html: &str) -> String {
    let tags = regex::Regex::new("<summary>[^<]*</summary>|<[^>]*>").unwrap();
    let entities =
        [("&#60;", "<"), ("&#62;", ">"), ("&#34;", "\""), ("&#39;", "'"), ("&#38;", "&")];
    let text = tags.replace_all(html, "").into_owned();
    entities.iter().fold(text, |text, (entity, character)| text.replace(entity, character))
}

fn rows_of(html: &str) -> Vec<String> {
    let rows = all_between(html, "<div data-n=", "</div>");
    rows.iter().map(|row| text_of(row.split_once('>').unwrap().1)).collect()
}

fn comments_of(html: &str) -> Vec<String> {
    all_between(html, r#"<span class="comment">"#, "</span>").into_iter().map(text_of).collect()
}

#[test]
fn colours_and_folds_never_change_a_character() {
    let long = "é ".repeat(1500);
    let pieces = [
        "SELECT",
        "echo",
        " ",
        "  ",
        "\t",
        "\n",
        "\n\n\n\n\n\n\n\n",
        "'",
        "\"",
        "\\",
        "--",
        "/*",
        "*/",
        "#",
        "#>",
        "$(",
        ")",
        "<<EOF",
        "<b>",
        "&amp;",
        "山",
        "\u{202E}",
        &long,
    ];
    let texts = vec(select(Vec::from(pieces.map(str::to_owned))), 0..60).prop_map(|it| it.concat());
    let config = Config { cases: 100, failure_persistence: None, ..Config::default() };
    let seed = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let cases = (select(&["sql", "command", "body"][..]), texts);
    let result = TestRunner::new_with_rng(config, seed).run(&cases, |(key, text)| {
        let arguments = json!({key: text + "\n"});
        let Value::Text(block) = presented(arguments.clone()).fields.remove(0).value else {
            panic!("text with a line break is a block");
        };
        let lines = Vec::from_iter(block.lines.into_iter().map(|line| line.text));
        prop_assert_eq!(rows_of(&drawn(arguments)), lines);
        Ok(())
    });
    result.unwrap();
}

#[test]
fn a_commented_out_where_is_marked_however_it_is_written() {
    let padding = "SELECT 1;\n".repeat(4000);
    let cases = [
        ("sql", "DELETE FROM users -- WHERE id = 3".to_owned()),
        ("query", "delete from users --WHERE id = 3".to_owned()),
        ("sql", "DELETE FROM users\n/*\nWHERE id = 3\n*/".to_owned()),
        ("sql", "UPDATE files SET path = 'C:\\' -- WHERE id = 3".to_owned()),
        ("sql", "UPDATE users\nSET name = 'O\\'Hara' -- WHERE id = 3".to_owned()),
        ("sql", format!("{padding}DELETE FROM users /* a */\n/*\nWHERE id = 3 */;\n{padding}")),
        ("sql", format!("DELETE FROM users{}-- WHERE id = 3", " ".repeat(5000))),
    ];
    for (key, sql) in cases {
        let html = drawn(json!({key: sql}));

        assert!(comments_of(&html).concat().contains("WHERE id = 3"), "{sql:.80}");
        assert!(html.contains("commented line"), "{sql:.80}");
        assert!(!all_between(&html, "<details", "</details>").concat().contains("WHERE"));
    }
}

#[test]
fn dashes_in_a_string_and_a_json_operator_are_no_comment() {
    let html = drawn(json!({"sql": "SELECT '--', data #> '{a}'\nFROM t WHERE id = 3"}));

    assert_eq!(comments_of(&html), [""; 0]);
    assert!(html.contains(r#"<span class="keyword">WHERE</span>"#), "{html}");
}

#[test]
fn a_long_text_shows_its_ends_and_says_how_much_lies_between() {
    let plan = Vec::from_iter((1..850).map(|it| format!("resource {it}"))).join("\n");

    let html = drawn(json!({"plan": plan + "\n1 to destroy"}));

    assert_eq!(all_between(&html, "<summary>", "</summary>"), ["830 more lines"]);
    assert_eq!(rows_of(all_between(&html, "<details", "</details>")[0]).len(), 830);
    assert!(html.split_once("</details>").unwrap().1.contains("1 to destroy"));
}

#[test]
fn a_change_of_indentation_is_marked() {
    let html =
        drawn(json!({"old_string": "if a:\n    return None", "new_string": "if a:\nreturn None"}));

    assert_eq!(all_between(&html, "<mark>", "</mark>"), ["    "]);
    assert_eq!((html.matches("<del ").count(), html.matches("<ins ").count()), (1, 1));
}

#[test]
fn markup_in_a_key_a_cell_a_change_or_a_quotation_stays_text() {
    let tag = "<img src=x>";
    let arguments = json!({tag: tag, "rows": [{tag: tag}, {tag: "\"><img"}], "list": [{tag: tag}]});
    let changed = Markup::changes(&changes(&presented(json!({})), &presented(arguments.clone())));

    for html in [drawn(arguments), changed.0, Markup::quotation(tag).unwrap().0] {
        assert!(!html.contains("<img") && text_of(&html).contains(tag), "{html}");
    }
}

#[test]
fn a_patch_marks_its_changed_words_and_not_its_signs_or_file_names() {
    let html = drawn(json!({"patch": "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-limit = 10\n+limit = 99\n"}));

    assert_eq!(all_between(&html, "<mark>", "</mark>"), ["10", "99"]);
}

#[test]
fn a_command_between_two_long_here_documents_stays_in_view() {
    let document = format!("cat <<'EOF' > a\n{}EOF\n", "text\n".repeat(100));

    let html = drawn(json!({"command": format!("{document}rm -rf data\n{document}")}));

    let folds = all_between(&html, "<details", "</details>");
    assert_eq!(folds.len(), 2);
    assert!(!text_of(&folds.concat()).contains("-rf"));
}
