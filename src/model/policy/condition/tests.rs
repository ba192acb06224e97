use serde_json::json;

use super::{names::*, *};

fn holds(source: &str, args: &(impl ToString + ?Sized)) -> Result<bool, String> {
    let variables = Variables {
        args: &crate::model::domain::json::json(&args.to_string()),
        annotations: None,
        tool: "pay",
        agent: "support",
        tenant: None,
        requested_by: None,
        effect: Effect::Write,
        risk: Risk::High,
        now: Timestamp::EPOCH,
        totals: &Totals::new(),
        facts: (&LazyFacts::default(), &ParsedKeys::default(), &Programs::default()),
        budget: &Budget::default(),
    };
    let condition = Condition::compile(source).unwrap_or_else(|fault| panic!("{source}: {fault}"));
    condition.holds(&Scope::new(&condition, &variables))
}

#[test]
fn a_misspelt_name_is_refused_with_the_choices() {
    for (source, expected) in [
        ("arg.amount > 5", "no variable \"arg\"; the choices are args, annotations, tool,"),
        ("risk >= high", "no variable \"high\""),
        ("true || has(arsg.amount)", "no variable \"arsg\""),
        ("{'a': [Tool]}.a == []", "no variable \"Tool\""),
        ("args.to.all(a, b > 0)", "HIGH, CRITICAL, a"),
        ("args.to.all(a, true) && a > 0", "no variable \"a\""),
        ("a.all(a, true)", "no variable \"a\""),
        ("len(args.to) > 0", "no function \"len\"; the choices are bool,"),
        ("_len_(args.to) > 0", "no function \"_len_\""),
        ("startsWith(tool, 'a')", "no function \"startsWith\""),
        ("tool.startswith('a')", "no method \"startswith\"; the choices are all,"),
        ("args.to.exists(true)", "args.items.exists(item, item > 0)"),
        ("Order{id: 1} == args", "no type \"Order\""),
        ("tool.matches('(a')", "not a valid pattern for matches: unclosed group"),
        ("tool.matches(args.pattern)", "matches needs its pattern written out"),
        ("args.a.replace('a', args.a) == ''", "replace needs its replacement written out"),
    ] {
        let fault = Condition::compile(source).unwrap_err();
        assert!(fault.contains(expected), "{source}: {fault}");
    }
}

#[test]
fn the_caller_chooses_the_variables() {
    assert!(Condition::compile_over("event == 'vote'", &["event"]).is_ok());
    let fault = Condition::compile_over("tool == 'pay'", &["event"]).unwrap_err();
    assert_eq!(fault, "there is no variable \"tool\"; the choices are event");
}

#[test]
fn every_name_on_offer_exists() {
    let functions = FUNCTIONS.split(' ').map(|name| format!("{name}('a')"));
    let methods = METHODS.split(' ').map(|name| format!("tool.{name}()"));
    let names = TYPES.split(' ').chain(VARIABLES.iter().copied());
    let names = names.filter(|name| *name != TOTALS).map(str::to_owned);
    for source in functions.chain(methods).chain(names) {
        let failure = holds(&source, &json!({})).unwrap_err();
        assert!(!failure.contains("not defined"), "{source}: {failure}");
    }
}

#[test]
fn metering_changes_no_result() {
    let args = json!({"to": ["a@x", "b@y"], "order": {"lines": [{"n": 2}, {"n": 3}]}});
    for source in [
        "args.to.map(a, a.split('@')[1]).join('+') == 'x+y'",
        "args.to.filter(a, a.endsWith('x')) == ['a@x'] && args.to.exists_one(a, a == 'b@y')",
        "args['order'].lines[1].n == 3 && has(args.order.lines) && !has(args.order.id)",
        "args.order.lines.all(a, args.order.lines.exists(b, b.n >= a.n))",
        "args.?limit.orValue(7) == 7 && args.?to.optMap(to, size(to)).value() == 2",
        "type(args.to) == list && strings.quote(tool) == '\"pay\"' && 'to' in args",
        "(args.missing > 0 || true) && matches(tool, '^p') && tool.replace('a', 'aa') == 'paay'",
    ] {
        assert_eq!(holds(source, &args), Ok(true), "{source}");
    }
}

#[test]
fn each_pattern_is_its_own_whether_kept_or_too_large_to_keep() {
    let args = json!({"to": ["a@x", "b@y"], "n": 1, "long": "é".repeat(40)});
    for (source, expected) in [
        ("args.to[0].matches('x$') && !args.to[0].matches('y$') && matches(tool, '^p')", Ok(true)),
        ("args.to.all(a, a.matches('^a'))", Ok(false)),
        (
            r"args.long.matches(r'^\w{40}$') && !tool.matches(r'\w{40}') && tool.matches('y')",
            Ok(true),
        ),
        ("args.n.matches('1')", Err("a value has the wrong type".to_owned())),
        ("args.gone.matches('1')", Err("\"gone\" is missing".to_owned())),
    ] {
        assert_eq!(holds(source, &args), expected, "{source}");
    }
}

#[test]
fn work_that_grows_faster_than_the_arguments_runs_out_of_steps() {
    let of_size = |items: usize| json!({"ids": Vec::from_iter(0..items), "text": "a ".repeat(items * 4), "one": 1});
    let small = of_size(10);
    let large = of_size(10_000);
    for source in [
        "args.ids.all(a, args.ids.all(b, true))",
        "args.ids.all(a, a in args.ids)",
        "args.ids.all(a, !args.text.contains('b'))",
        "args.ids.all(a, args.?ids.hasValue())",
        "args.ids.all(a, tool.matches('p'))",
        "size(args.ids.map(a, args)) > 0",
        "args.text.split(' ').all(a, args.text.split(' ').all(b, true))",
        "args.ids.all(a, a in args.ids) || true",
    ] {
        assert_eq!(holds(source, &large), Err("it takes over 1000000 steps".into()), "{source}");
        assert_eq!(holds(source, &small), Ok(true), "{source}");
    }
    for source in [
        "args.ids.all(a, a >= 0 && args.one == 1 && args['ids'][0] == 0)",
        "args.ids.map(a, a + 1).filter(a, a > 0).size() == 10000",
        "args.ids.all(a, [1, 2].exists(b, b == 2))",
    ] {
        assert_eq!(holds(source, &large), Ok(true), "{source}");
    }
}

#[test]
fn length_and_nesting_are_bounded() {
    let fault = Condition::compile(&format!("tool == '{}'", "a".repeat(MAX_BYTES))).unwrap_err();
    assert_eq!(fault, "longer than 4096 bytes; split it between rules");
    for (before, after) in [
        ("(", ")"),
        ("[", "]"),
        ("{1:", "}"),
        ("dyn(", ")"),
        ("", "+1"),
        ("", ".a"),
        ("", "[0]"),
        ("", ".trim()"),
        ("true?1:", ""),
        ("[1].map(a,", ")"),
    ] {
        let nested = |depth| format!("{}args{}", before.repeat(depth), after.repeat(depth));
        let deepest = (MAX_BYTES - 4) / (before.len() + after.len());
        let fault = Condition::compile(&nested(deepest)).unwrap_err();
        assert_eq!(fault, "nested deeper than 16 levels", "{}", nested(1));
        // None of these is true or false, but each is evaluated to its end.
        assert!(holds(&nested(usize::from(MAX_NESTING) - 2), &json!({})).is_err());
    }
}

#[test]
fn a_key_in_another_letter_case_fails_the_condition_that_reads_it() {
    for (source, args, key) in [
        ("args.amount <= 200", r#"{"amount":100,"Amount":9000000}"#, "amount"),
        ("has(args.card_number)", r#"{"Card_Number":"4"}"#, "card_number"),
        ("'card' in args", r#"{"CARD":"4"}"#, "card"),
        ("args['sum'] < 5", r#"{"sum":1,"ſum":9}"#, "sum"),
        ("args.?limit.orValue(0) > 5", r#"{"Limit":9}"#, "limit"),
        ("args.?order.?id.hasValue()", r#"{"order":{"ID":9}}"#, "id"),
        ("args.lines.all(line, line.n < 5)", r#"{"lines":[{"n":1},{"n":1,"N":9}]}"#, "n"),
    ] {
        let expected = format!("\"{key}\" is there in another letter case");
        assert_eq!(holds(source, args), Err(expected), "{source}");
    }
    let unread = r#"{"order":{"id":1,"lines":[{"ID":2}]},"ID":3,"a":1,"A":2}"#;
    assert_eq!(holds("args.order.id == 1", unread), Ok(true));
}

#[test]
fn values_that_a_tool_could_take_for_the_same_fail_a_comparison() {
    let args = r#"{"id":"666","ids":[1,"666"],"force":"true","env":"Production ","none":null}"#;
    for (source, cause) in [
        ("args.id == 666", "different types"),
        ("args.id != 666", "different types"),
        ("args.id in [666, 667]", "different types"),
        ("666 in args.ids", "different types"),
        ("args.id in {666: true}", "different types"),
        ("args.ids == [1, 666]", "different types"),
        ("{'a': args.id} == {'a': 666}", "different types"),
        ("args.force == true", "different types"),
        ("args.env == 'production'", "letter case or outer spaces"),
        ("!(args.env in ['Production', 'live'])", "letter case or outer spaces"),
        ("tool != 'PAY'", "letter case or outer spaces"),
    ] {
        let failure = holds(source, args).expect_err(source);
        assert!(failure.contains(cause), "{source}: {failure}");
    }
    for source in [
        "int(args.id) == 666 && string(args.ids[0]) == '1'",
        "args.id in [666, '666'] && 1 in args.ids && args.ids != [2, 666]",
        "args.none == null && args.id != null && args.none != 666",
        "args.env.trim().lowerAscii() == 'production' && args.env != 'staging'",
        "type(args.id) == string && type(args.id) != int",
    ] {
        assert_eq!(holds(source, args), Ok(true), "{source}");
    }
}

#[test]
fn a_number_is_judged_by_its_value_however_it_is_spelt() {
    for spelling in ["20050", "20050.0", "2.005e4", "2005E+1", &format!("20050.{}", "0".repeat(90))]
    {
        let args = format!(r#"{{"n":{spelling},"to":[7],"first":0.0}}"#);
        for source in [
            "args.n == 20050 && args.n in [20050.0] && string(args.n) == '20050'",
            "args.n / 100 == 200.5 && int(args.n / 100) == 200 && args.n % 100 == 50",
            "args.n * 1.5 + 1u - 0.5 == 30075.5 && args.to[args.first] == 7",
        ] {
            assert_eq!(holds(source, &args), Ok(true), "{source} with {spelling}");
        }
    }
    let args = r#"{"price":19.99,"quantity":3,"id":9007199254740993.0,"huge":1e999,"tiny":1e-99}"#;
    for (source, expected) in [
        ("args.price * args.quantity > 500", Ok(false)),
        ("args.price * args.quantity >= 59.97 && 0.1 + 0.2 == 0.3", Ok(true)),
        ("args.id == 9007199254740993 && args.id - 1 == 9007199254740992", Ok(true)),
        ("args.huge > 500 && args.tiny > 0", Ok(true)),
        ("args.huge * 2 > 500", Err("a number is too large".to_owned())),
        ("args.price / 0.0 > 1", Err("it divides by zero".to_owned())),
        ("args.price + '1' > 1", Err("a value has the wrong type".to_owned())),
        ("tool + 's' == 'pays' && [1] + [2] == [1, 2]", Ok(true)),
    ] {
        assert_eq!(holds(source, args), expected, "{source}");
    }
}

#[test]
fn a_time_is_read_in_utc_whatever_offset_it_was_written_with() {
    for at in ["2026-08-02T02:00:00Z", "2026-08-02T11:00:00+09:00", "2026-08-01T19:00:00-07:00"] {
        for source in [
            "timestamp(args.at).getHours() == 2 && timestamp(args.at).getDayOfWeek() == 0",
            "(timestamp(args.at) - duration('3h')).getDate() == 1",
            "timestamp(args.at).getHours('Europe/Berlin') == 4",
        ] {
            assert_eq!(holds(source, &json!({ "at": at })), Ok(true), "{source} at {at}");
        }
    }
}
