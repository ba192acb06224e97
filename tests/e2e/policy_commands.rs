//! `sayso policy`, and what `check` says of conditions and rules.

use crate::harness::*;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/policies");

/// With none of the example's secrets in the environment.
fn with_refunds() -> Cli {
    Cli::in_new_folder().env("SAYSO_CONFIG", format!("{EXAMPLES}/refunds/sayso.toml"))
}

fn with_config(rest: &str) -> Cli {
    let cli = Cli::in_new_folder();
    cli.write("sayso.toml", &format!("agents.support.secret = {:?}\n{rest}", secret_of("support")));
    cli
}

#[tokio::test]
async fn each_example_policy_is_valid_and_passes_its_tests_without_secrets() {
    for (name, variable, count) in [
        ("refunds", "SUPPORT_SECRET", 10),
        ("airline", "AIRLINE_SECRET", 10),
        ("production", "OPS_SECRET", 12),
        ("coding-agent", "CODER_SECRET", 8),
    ] {
        let cli = Cli::in_new_folder().env("SAYSO_CONFIG", format!("{EXAMPLES}/{name}/sayso.toml"));

        let printed = cli.run(&["policy", "test", &format!("{EXAMPLES}/{name}/tests.toml")]).await;

        assert_eq!(printed.success(), format!("Examples: {count} passed, 0 failed.\n"));
        cli.env(variable, secret_of(name)).run(&["check"]).await.success().assert_lacks("warning");
    }
}

#[tokio::test]
async fn explain_gives_the_verdict_each_rule_and_who_could_approve() {
    let cli = with_refunds();
    let explain = ["policy", "explain", "issue_refund", "--args", r#"{"order":1,"amount":600000}"#];

    let explained = cli.run(&[&explain[..], &["--json"]].concat()).await.json();

    explained.assert_has(json!({
        "verdict": "ask",
        "rules": [
            {"name": "daily-cap", "matches": false},
            {"name": "erasure", "matches": false, "why": "it is for other tools"},
            {"name": "large-refunds", "matches": true, "decides": true},
            {"name": "lookups", "matches": false},
            {"name": "other-card", "matches": false, "why": "its condition is false"},
            {"name": "refund-ceiling", "matches": false},
            {"name": "refunds", "matches": true, "decides": true},
            {"name": "small-refunds", "matches": false},
        ],
        "approval": {
            "terms": {"expires": "8h", "approvers": "one from finance and one from security, each manager or above, with a comment"},
            "can_be_met": true,
            "people": [
                {"email": "clerk@example.com", "can_approve": false},
                {"email": "controller@example.com", "can_approve": true},
                {"email": "fraud@example.com", "can_approve": true},
                {"email": "lead@example.com", "can_approve": false},
            ],
        },
    }));
    let own = [&explain[..], &["--requested-by", "Fraud@Example.com"]].concat();
    let printed = cli.run(&own).await.success();
    printed.assert_contains("Verdict: ask");
    printed.assert_contains("controller@example.com can approve");
    printed.assert_contains("fraud@example.com would be told");
    printed.assert_contains("not enough to approve");
}

#[tokio::test]
async fn explain_shows_failed_and_overruled_rules_and_refuses_bad_input() {
    let cli = with_config(
        r#"agents.billing.secret = { env = "UNSET" }
        rules = [
            { name = "all", verdict = "allow" },
            { name = "billing", agents = ["billing"], verdict = "deny" },
            { name = "keyed", when = "args[args.password] > 0", verdict = "ask" },
        ]"#,
    );
    let explain =
        async |more: &[&str]| cli.run(&[&["policy", "explain", "pay"], more].concat()).await;

    let printed = explain(&["--agent", "Support", "--args", r#"{"password":"hunter2hunter2"}"#])
        .await
        .success();

    for part in ["overruled", "it is for other agents", "its condition failed"] {
        printed.assert_contains(part);
    }
    printed.assert_lacks("hunter2");
    explain(&[]).await.failure().assert_contains("--agent: the rules differ");
    explain(&["--agent", "suport"]).await.failure().assert_contains("billing, support");
    let twice = ["--agent", "support", "--args", r#"{"a":1,"a":2}"#];
    explain(&twice).await.failure().assert_contains("--args: the key \"a\" appears twice");
}

#[tokio::test]
async fn test_reports_each_miss_with_its_line() {
    let cli = with_refunds();
    let examples = r#"[[examples]]
        tool = "get_order"
        verdict = "deny"
        [[examples]]
        name = "too lax"
        tool = "issue_refund"
        args = { order = 1, amount = 30000 }
        verdict = "ask"
        rules = ["large-refunds"]
        tier = "Operator"
        quorum = 2
        can_approve = ["clerk@example.com"]
        cannot_approve = ["Lead@example.com"]
        [[examples]]
        tool = "get_order"
        verdict = "ALLOW""#;

    for text in [examples.to_owned(), format!("\u{FEFF}{}", examples.replace('\n', "\r\n"))] {
        cli.write("tests.toml", &text);
        let printed = cli.run(&["policy", "test", "tests.toml"]).await.failure();
        for miss in [
            r#"line 3: examples.verdict: "get_order": expected deny, got allow by lookups."#,
            r#"line 9: examples.rules: "too lax": expected large-refunds, got refunds"#,
            r#"line 10: examples.tier: "too lax": expected operator, got manager"#,
            r#"line 11: examples.quorum: "too lax": expected 2, got 1"#,
            r#"line 12: examples.can_approve: "too lax": clerk@example.com is told"#,
            r#"line 13: examples.cannot_approve: "too lax": lead@example.com can approve"#,
            "1 passed, 2 failed",
        ] {
            printed.assert_contains(miss);
        }
    }
}

#[tokio::test]
async fn a_faulty_test_file_never_passes() {
    let cli = with_refunds();
    for (verdict, line, cause) in [
        ("ask", "qourum = 1", "unknown key"),
        ("ask", "cannot_approve = ['clrek@example.com']", "not in [[people]]"),
        ("ask", "rules = ['refund']", "there is no rule"),
        ("ask", "tier = 'boss'", "there is no tier"),
        ("ask", "agent = 'suport'", "there is no agent"),
        ("ask", "requested_by = 'lead'", "expected an email address"),
        ("ask", "args = '{\"a\":'", "not valid JSON"),
        ("ask", "args = [1]", "expected a table"),
        ("ask", "args.day = 2026-01-02", "JSON has no dates"),
        ("ask", "args.amount = nan", "JSON has no inf or nan"),
        ("deny", "quorum = 1", "goes only with"),
    ] {
        cli.write(
            "tests.toml",
            &format!("[[examples]]\ntool = 'x'\nverdict = '{verdict}'\n{line}"),
        );
        let printed = cli.run(&["policy", "test", "tests.toml"]).await.failure();
        printed.assert_contains("tests.toml, line 4");
        printed.assert_contains(cause);
    }
    cli.write("tests.toml", "# nothing yet");
    cli.run(&["policy", "test", "tests.toml"]).await.failure().assert_contains("there are none");
}

#[tokio::test]
async fn replay_shows_what_would_change_beside_a_running_server() {
    let app = Sayso::start().await;
    let erased = app.agent().asks(refund()).await;
    app.api(MIA).approves(&erased).await;
    app.agent().awaits(&erased, "delivery", "delivered").await;
    let small = json!({"amount": 15_000, "password": "hunter2hunter2"});
    let small = app.agent().asks(call("issue_refund", small)).await;
    // More than one page.
    for _ in 0..70 {
        app.agent_named("billing").asks(lookup()).await;
    }
    let large = app.agent().asks(refund()).await;
    let erase = format!("DELETE FROM payloads WHERE request = '{}'", erased.id());
    app.database.execute(&erase).await.expect("a deletion");
    // Any attempt to migrate this database would fail, because the tables already exist.
    let older = "DELETE FROM _sqlx_migrations WHERE version > 1";
    app.database.execute(older).await.expect("a deletion");
    let cli = app.cli("ops");
    let stricter = cli.read("sayso.toml").replace(" 20000", " 10000");
    let stricter = stricter.replace("verdict = \"ask\"", "verdict = \"ask\"\nexpires = \"1h\"");
    cli.write("new.toml", &stricter);
    let replay = async |more: &[&str]| cli.run(&[&["policy", "replay"], more].concat()).await;

    replay(&[]).await.success().assert_contains("Calls replayed: 72. Would change: 0.");
    replay(&["--config", "new.toml", "--json"]).await.json().assert_has(json!({
        "replayed": 72, "changed": 2, "erased": 1,
        "totals": {"allow to ask": 1, "ask on other terms": 1},
        "changes": [
            {"request": large.id(), "terms": [{"key": "expires", "before": "24h", "after": "1h"}]},
            {"request": small.id(), "status": "approved", "after": "ask", "rules": ["refunds"]},
        ],
    }));
    let printed = replay(&["--config", "new.toml", "--limit", "1"]).await.success();
    for part in ["expires: 24h -> 1h", "allow to ask: 1", "were erased: 1", "Raise --limit"] {
        printed.assert_contains(part);
    }
    printed.assert_lacks(small.id());
    let since = ["--since", large["created_at"].text(), "--json"];
    replay(&since).await.json().assert_has(json!({"replayed": 1, "erased": 0}));

    let spoil = format!("UPDATE requests SET record = '1' WHERE id = '{}'", small.id());
    app.database.execute(&spoil).await.expect("an update");
    replay(&["--json"]).await.json().assert_has(json!({"replayed": 71, "unreadable_requests": 1}));
}

#[tokio::test]
async fn replay_creates_no_database() {
    let cli = with_config("");

    cli.run(&["policy", "replay"]).await.failure().assert_contains("there is no database at");

    assert!(!cli.path("sayso.db").exists());
}

#[tokio::test]
async fn check_names_the_line_of_a_misspelt_variable() {
    let cli = with_config("[[rules]]\nname = 'a'\nwhen = 'arg.amount > 5'\nverdict = 'deny'");

    let printed = cli.run(&["check"]).await.failure();

    printed
        .assert_contains("line 4: rules.when: there is no variable \"arg\"; the choices are args");
}

#[tokio::test]
async fn a_condition_that_costs_too_much_allows_nothing() {
    let app = Sayso::start_with(
        "rules = [{ name = 'pairs', verdict = 'allow', when = 'args.ids.all(a, a in args.ids)' }]",
    )
    .await;
    let with_ids = |count: usize| call("tag", json!({"ids": Vec::from_iter(0..count)}));

    assert_eq!(app.agent().asks(with_ids(10)).await.statuses(), ["approved"]);
    assert_eq!(app.agent().asks(with_ids(50_000)).await.statuses(), ["pending"]);
}

#[tokio::test]
async fn check_warns_of_a_rule_that_nobody_could_meet() {
    let people = "slack = { bot_token = 'xoxb-test', signing_secret = 'test' }
        groups.empty = {}
        people = [
            { email = 'a@example.com', tier = 'manager', groups = ['finance', 'legal'] },
            { email = 'b@example.com', tier = 'operator', groups = ['support'] },
        ]";
    let directory = "groups.sre = { tier = 'operator', slack = 'S0SRE' }";
    for (terms, more, warns) in [
        ("quorum = 2", "", false),
        ("quorum = 3", "", true),
        ("tier = 'admin'", "", true),
        ("tier = 'manager', quorum = 2", "", true),
        ("groups = ['empty']", "", true),
        ("viewers = ['legal'], groups = ['support']", "", true),
        ("quorum = 2, groups = ['finance', 'support'], one_from_each = true", "", false),
        ("quorum = 2, groups = ['finance', 'legal'], one_from_each = true", "", true),
        ("groups = ['empty'], escalate = { after = '1h', groups = ['legal'] }", "", false),
        ("quorum = 5, groups = ['sre']", directory, false),
        ("tier = 'manager', groups = ['sre']", directory, false),
        ("tier = 'admin', groups = ['sre']", directory, true),
    ] {
        let rule = format!("rules = [{{ name = 'a', verdict = 'ask', {terms} }}]");
        let printed =
            with_config(&format!("{rule}\n{people}\n{more}")).run(&["check"]).await.success();
        let expected = "line 2: rules: the people in this file could never approve";
        assert_eq!(printed.contains(expected), warns, "{terms}: {printed}");
        assert_eq!(printed.matches("warning").count(), usize::from(warns), "{terms}: {printed}");
    }
}

#[tokio::test]
async fn a_file_without_people_draws_one_warning() {
    let cli =
        with_config("rules = [{ name = 'a', verdict = 'ask' }, { name = 'b', verdict = 'ask' }]");

    let printed = cli.run(&["check"]).await.success();

    printed.assert_contains("nobody can approve");
    assert_eq!(printed.matches("warning").count(), 1);
}

async fn verdict(cli: &Cli, tool: &str, arguments: &str) -> Value {
    let explained = cli.run(&["policy", "explain", tool, "--args", arguments, "--json"]).await;
    explained.json()["verdict"].clone()
}

#[tokio::test]
async fn stray_spaces_around_a_name_change_nothing() {
    let cli = with_config(
        "tiers = ['operator ', ' manager']
        groups.'Finance '.tier = 'manager'
        people = [{ email = 'a@example.com', groups = [' finance'] }]
        tools.'purge '.effect = 'destructive'
        rules = [
          { name = 'a', tools = ['delete_customer ', '{drop, wipe }_*'], agents = [' support '], verdict = 'deny' },
          { name = 'b', tools = ['purge', 'send\\ mail'], verdict = 'allow' },
          { name = 'c', tools = ['pay'], verdict = 'ask', tier = 'manager ', groups = ['finance '] },
        ]",
    );

    cli.run(&["check"]).await.success().assert_lacks("line");

    for (tool, expected) in [
        ("delete_customer", "deny"),
        (" delete_customer", "deny"),
        ("wipe_disk", "deny"),
        ("purge", "ask"),
        ("purge ", "ask"),
        ("Send mail", "allow"),
    ] {
        assert_eq!(verdict(&cli, tool, "{}").await, expected, "{tool:?}");
    }
}

#[tokio::test]
async fn check_names_the_cause_when_a_name_could_never_match() {
    let rule = |keys: &str| format!("rules = [{{ name = 'a', verdict = 'deny', {keys} }}]");
    for (config, cause) in [
        (rule("tools = ['delete_customer, drop_table']"), "give each in its own quotes"),
        (rule("tools = ['Edit|Write']"), "give each in its own quotes"),
        (rule("tools = ['{a,b}_*, drop_*']"), "give each in its own quotes"),
        (rule("agents = ['sup*, bill*']"), "give each in its own quotes"),
        (rule("tools = [\"drop_\\u200Btable\"]"), "invisible character"),
        (rule("tools = [' ']"), "the name is empty"),
        ("tools.'delete_*'.effect = 'destructive'".into(), "is no pattern"),
        ("tools.'a, b'.effect = 'destructive'".into(), "would be read as one name"),
        ("tools.pay.redact = ['iban, ssn']".into(), "give each in its own quotes"),
        ("people = [{ email = 'a@example.com', groups = ['hr, it'] }]".into(), "as one name"),
    ] {
        let complaint = with_config(&config).run(&["check"]).await.failure();
        complaint.assert_contains(cause);
        complaint.assert_contains("line 2");
    }
    let cli = with_config(&rule("tools = ['delete_customer drop_table']"));
    cli.run(&["check"]).await.success().assert_contains("one name with a space in it");
}

#[tokio::test]
async fn another_spelling_of_a_key_or_value_passes_no_rule_and_no_schema() {
    let first = Cli::in_new_folder();
    first.run(&["init"]).await.success();
    assert_eq!(verdict(&first, "issue_refund", r#"{"amount":100}"#).await, "allow");
    assert_eq!(verdict(&first, "issue_refund", r#"{"amount":100,"Amount":9000000}"#).await, "ask");

    let cli = with_config(
        "tools.pay.schema = 'pay.json'
        rules = [
          { name = 'a', tools = ['ban'], when = 'args.customer == 666', verdict = 'deny' },
          { name = 'b', tools = ['ban', 'pay'], verdict = 'allow' },
        ]",
    );
    cli.write(
        "pay.json",
        r#"{"properties":{"to":{"items":{"properties":{"sum":{"maximum":5}}}}}}"#,
    );
    for (tool, arguments, expected) in [
        ("ban", r#"{"customer":7}"#, "allow"),
        ("ban", r#"{"customer":"666"}"#, "deny"),
        ("pay", r#"{"to":[{"sum":5}],"SUM":6}"#, "allow"),
        ("pay", r#"{"to":[{"sum":5,"Sum":6}]}"#, "deny"),
    ] {
        assert_eq!(verdict(&cli, tool, arguments).await, expected, "{arguments}");
    }
}
