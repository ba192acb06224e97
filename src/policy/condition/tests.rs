use serde_json::{Value, json};

use super::{names::*, *};

fn holds(source: &str, args: &Value) -> Result<bool, String> {
    let facts = Facts {
        args: &crate::domain::json::json(&args.to_string()),
        annotations: None,
        tool: "pay",
        agent: "support",
        tenant: None,
        requested_by: None,
        effect: Effect::Write,
        risk: Risk::High,
    };
    let condition = Condition::compile(source).unwrap_or_else(|fault| panic!("{source}: {fault}"));
    condition.holds(&Scope::new(&condition, &facts))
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
    let names = TYPES.split(' ').chain(VARIABLES.iter().copied()).map(str::to_owned);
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
    let (small, large) = (of_size(10), of_size(10_000));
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
