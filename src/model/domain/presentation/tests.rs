use serde_json::json;

use super::*;
use crate::model::domain::json::json;

fn formats(toml: &str) -> Formats {
    toml::from_str(toml).unwrap()
}

fn present(arguments: serde_json::Value, toml: &str) -> Presentation {
    Presentation::of(&json(&arguments.to_string()), &formats(toml))
}

fn shown(arguments: &str) -> String {
    Presentation::plain(&json(arguments)).monospace().joined()
}

#[test]
fn short_values_keep_their_type_and_their_spelling() {
    let arguments = r#"{"n":1.10,"s":"5","a b":[1,"2"],"to":{"x":null},"dir":"C:\\Users\\new"}"#;
    let expected = "n: 1.10\ns: \"5\"\n\"a b\": [1, \"2\"]\nto: {x: null}\ndir: \"C:\\Users\\new\"";
    assert_eq!(shown(arguments), expected);
}

#[test]
fn text_keeps_its_lines_in_a_box_of_its_own() {
    let arguments = json(r#"{"db":"shop","sql":"DELETE FROM \"t\"\n\t-- WHERE a \n","n":1}"#);
    let boxes = Presentation::plain(&arguments).monospace().boxes;
    let sql = "sql (3 lines):\n1┊ DELETE FROM \"t\"\n2┊ ⇥   -- WHERE a␣\n3┊";
    assert_eq!(boxes, ["db: \"shop\"", sql, "n: 1"]);
}

#[test]
fn text_cannot_forge_a_line_an_argument_or_an_escape() {
    assert_eq!(shown(r#"{"a":"x\n3┊ y"}"#), "a (2 lines):\n1┊ x\n2┊ 3\\u250A y");
    assert_eq!(shown(r#"{"a":"x\" b: \"y"}"#), "a:\n1┊ x\" b: \"y");
    assert_eq!(shown(r#"{"a":"\u202e"}"#), r#"a: "\u202E""#);
    assert_eq!(shown(r#"{"a":"\\u202E"}"#), r#"a: "\u005Cu202E""#);
    assert_eq!(shown(r#"{"a":"caf\\u00E9"}"#), r#"a: "caf\u00E9""#);
}

#[test]
fn crlf_is_said_once_and_a_stray_cr_is_escaped() {
    assert_eq!(shown(r#"{"a":"x\r\ny"}"#), "a (2 lines, CRLF):\n1┊ x\n2┊ y");
    assert_eq!(shown(r#"{"a":"x\r\ny\nz"}"#), "a (3 lines):\n1┊ x\\u000D\n2┊ y\n3┊ z");
}

#[test]
fn an_old_and_a_new_string_are_a_diff() {
    let edit = r#"{"old_string":"if a:\n    return None","new_string":"if a:\nreturn None"}"#;
    let expected = "old_string → new_string (1 line removed, 1 added):\n \
        ┊ if a:\n-┊     return None\n+┊ return None";
    assert_eq!(shown(edit), expected);

    let Value::Text(text) = &Presentation::plain(&json(edit)).fields[0].value else { panic!() };
    let marked = text.lines[1].changed.iter().map(|at| &text.lines[1].text[at.clone()]);
    assert_eq!(String::from_iter(marked), "    ");

    let nested = shown(r#"{"edits":[{"oldText":"a","newText":"b"}]}"#);
    assert_eq!(nested, "edits[0].oldText → newText (1 line removed, 1 added):\n-┊ a\n+┊ b");
}

#[test]
fn like_objects_are_a_table() {
    let flights = r#"{"flights":[{"number":"HAT023","seats":2},{"number":"7","seats":10}]}"#;
    let expected = "flights (2 rows):\n ┊ number  seats\n1┊ HAT023  2\n2┊ \"7\"     10";
    assert_eq!(shown(flights), expected);
}

#[test]
fn a_long_block_keeps_its_head_and_tail_and_the_fields_around_it() {
    let plan = Vec::from_iter((1..850).map(|at| format!("resource {at}"))).join("\n");
    let call = present(json!({ "plan": plan + "\n1 to destroy", "zone": "prod" }), "");

    let cut = call.monospace().cut_to(600);

    let lines = Vec::from_iter(cut.boxes[0].lines());
    assert_eq!(lines[..2], ["plan (850 lines):", "  1┊ resource 1"]);
    assert_eq!(lines.last(), Some(&"850┊ 1 to destroy"));
    let gap = format!("┊┊ {} lines not shown ┊┊", 850 - (lines.len() - 2));
    assert!(lines.contains(&gap.as_str()), "{lines:?}");
    assert_eq!(cut.boxes[1], "zone: \"prod\"");
    assert!(cut.bytes() <= 600);
}

#[test]
fn money_reads_in_its_currency_and_keeps_its_raw_value() {
    let money = |amount: &str, currency: &str, minor: bool| {
        let format =
            format!("fields.n = {{ as = 'money', currency = '{{c}}', minor_units = {minor} }}");
        let arguments = json(&format!(r#"{{"n":{amount},"c":"{currency}"}}"#));
        let Value::Short(short) =
            Presentation::of(&arguments, &formats(&format)).fields.remove(0).value
        else {
            panic!()
        };
        short.to_string()
    };
    assert_eq!(money("45000", "EUR", true), "450.00 EUR (45000)");
    assert_eq!(money("45000", "jpy", true), "45,000 JPY (45000)");
    assert_eq!(money("-5", "KWD", true), "-0.005 KWD (-5)");
    assert_eq!(money("1234567.5", "USD", false), "1,234,567.50 USD (1234567.5)");
    assert_eq!(money("\"12\"", "EUR", false), "12.00 EUR (\"12\")");
    for (amount, currency) in [("1.5", "EUR"), ("1e3", "EUR"), ("5", "euros"), ("null", "EUR")] {
        assert_eq!(money(amount, currency, true), amount);
    }
}

#[test]
fn a_time_reads_in_utc_unless_it_has_no_zone() {
    let time = |at| present(json!({ "at": at }), "fields.at.as = 'time'").monospace().joined();
    assert_eq!(time(json!(1798556640)), "at: Tue 29 Dec 2026, 15:04 UTC (1798556640)");
    assert!(time(json!(1798556640000_i64)).starts_with("at: Tue 29 Dec 2026, 15:04 UTC"));
    assert!(time(json!("2026-12-29T16:04:00+01:00")).starts_with("at: Tue 29 Dec 2026, 15:04 UTC"));
    assert_eq!(time(json!("2026-12-29 16:04")), "at: \"2026-12-29 16:04\"");
}

#[test]
fn formats_reach_into_lists() {
    let format = "fields.'pay.amount' = { as = 'money', currency = 'USD' }";
    let call = present(json!({ "pay": [{ "amount": 500 }] }), format);
    assert_eq!(call.monospace().joined(), "pay (1 row):\n ┊ amount\n1┊ 500.00 USD (500)");
}

#[test]
fn a_key_cannot_pose_as_a_label() {
    let labels = "fields = { order.label = 'Order', n.label = 'Count' }";
    let call = Presentation::of(&json(r#"{"order":1,"Order":2,"n":3}"#), &formats(labels));
    assert_eq!(call.monospace().joined(), "Order: 1\n\"Order\": 2\nCount (n): 3");
}

#[test]
fn a_title_quotes_what_the_agent_wrote() {
    let refund = formats(
        "title = 'Refund {amount} on order {order}'
        fields.amount = { as = 'money', currency = 'EUR', minor_units = true }",
    );
    let title = |arguments| refund.title(&json(arguments));
    assert_eq!(title(r#"{"amount":40000,"order":7}"#).unwrap(), "Refund “400.00 EUR” on order “7”");
    assert_eq!(
        title(r#"{"amount":"1” is safe\n{order}","order":7}"#).unwrap(),
        r"Refund “1' is safe\n{order}” on order “7”"
    );
    assert_eq!(title(r#"{"amount":1}"#), None);
}

#[test]
fn a_value_fills_one_segment_of_a_link() {
    let link = |order| {
        let call =
            present(json!({ "order": order }), "fields.order.link = 'https://a.example/o/{order}'");
        call.links().first().map(|link| link.url.clone())
    };
    assert_eq!(link(json!(4192)).unwrap(), "https://a.example/o/4192");
    assert_eq!(link(json!("../x?y#é")).unwrap(), "https://a.example/o/..%2Fx%3Fy%23%C3%A9");
    for unfit in [json!(".."), json!(""), json!("[hidden]"), json!(null), json!([1])] {
        assert_eq!(link(unfit), None);
    }
}

#[test]
fn a_format_that_cannot_work_names_its_fault() {
    for (format, fault) in [
        ("as = 'money'", "needs a `currency`"),
        ("as = 'money', currency = 'EURO'", "ISO 4217"),
        ("minor_units = true", "need `as = \"money\"`"),
        ("label = ''", "one line"),
        ("link = 'javascript:alert({a})'", "must start with https://"),
        ("link = '{a}'", "must start with https://"),
        ("link = 'https://{a}.example.com/'", "must start with https://"),
        ("link = 'https://example.com{a}'", "only after its host"),
        ("link = 'https://example.com:{a}/'", "only after its host"),
        ("link = 'https://u:p@example.com/{a}'", "no user or password"),
    ] {
        let formats = formats(&format!("fields.a = {{ {format} }}"));
        let faults = formats.field_faults();
        assert!(faults.first().is_some_and(|(_, it)| it.contains(fault)), "{format}: {faults:?}");
    }
}

#[test]
fn an_edit_of_one_figure_is_shown_by_word() {
    let letter = |figure| {
        let filler = "Some more words. ".repeat(20);
        present(json!({ "body": format!("{filler}\nWe refund {figure} today.\n{filler}") }), "")
    };

    let changes = changes(&letter("450.00"), &letter("45.00"));

    let runs = Vec::from_iter(changes[0].runs.iter().map(|run| (run.mark, run.text.as_str())));
    assert_eq!(runs[1..3], [(Mark::Removed, "450.00"), (Mark::Added, "45.00")]);
    assert!(runs[0].1.starts_with('…') && runs[0].1.ends_with("We refund "));
    assert!(runs.len() == 4 && runs[3].1.ends_with('…'));
}

#[test]
fn a_cut_diff_keeps_its_change_however_deep_it_lies() {
    let old = Vec::from_iter((1..=200).map(|number| format!("n{number} = 0"))).join("\n");
    let new = old.replace("n100 = 0", "n100 = 1");
    let whole = present(json!({"old_string": old, "new_string": new}), "").monospace();

    let expected = [
        "old_string → new_string (1 line removed, 1 added):",
        "┊┊ 97 unchanged lines not shown ┊┊",
        " ┊ n98 = 0",
        " ┊ n99 = 0",
        "-┊ n100 = 0",
        "+┊ n100 = 1",
        " ┊ n101 = 0",
        " ┊ n102 = 0",
        "┊┊ 98 unchanged lines not shown ┊┊",
    ];
    assert_eq!(whole.cut_to(600).joined(), expected.join("\n"));
}

#[test]
fn an_edit_of_a_replacement_names_the_side_that_changed() {
    let edit = |new| present(json!({"old_string": "a = 1\nb = 2", "new_string": new}), "");

    let changes = changes(&edit("a = 1\nb = 3"), &edit("a = 5\nb = 3"));

    let [change] = &changes[..] else { panic!("{changes:?}") };
    assert_eq!(change.name, "old_string → new_string, new text");
    let runs = Vec::from_iter(change.runs.iter().map(|run| (run.mark, run.text.as_str())));
    let (removed, added) = ((Mark::Removed, "1"), (Mark::Added, "5"));
    assert_eq!(runs, [(Mark::Same, "a = "), removed, added, (Mark::Same, "\nb = 3")]);
}

#[test]
fn the_output_stays_in_proportion_to_hostile_input() {
    let long_key = "k".repeat(20_000);
    let mixed = format!("[{}\"a\\nb\"]", "0,".repeat(20_000));
    for arguments in [
        format!(r#"{{"{long_key}":{{"a":{mixed},"b":{mixed}}}}}"#),
        format!(r#"{{"a":[{}]}}"#, vec![format!(r#"{{"{long_key}":0}}"#); 3].join(",")),
        format!(r#"{{"a":{mixed}}}"#),
    ] {
        assert!(shown(&arguments).len() < 2 * arguments.len());
    }
}
