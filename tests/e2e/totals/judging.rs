//! Which calls a total lets pass.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn people_are_asked_from_the_call_that_passes_the_cap_until_the_window_has_moved_on() {
    let app = Sayso::start_with(&capped("")).await;
    assert_eq!(status_of(&app, to_ana(&[20_000])).await, "approved");
    app.advance(hours(12)).await;
    for (amount, status) in
        [(20_000, "approved"), (10_001, "pending"), (10_000, "approved"), (1, "pending")]
    {
        assert_eq!(status_of(&app, to_ana(&[amount])).await, status, "{amount}");
    }
    assert_eq!(status_of(&app, refunds(&[(json!("bo"), json!(20_000))])).await, "approved");

    app.advance(hours(12)).await;

    assert_eq!(anas_total(&app).await, "300.00");
    assert_eq!(status_of(&app, to_ana(&[20_000])).await, "approved");
}

#[tokio::test]
async fn no_number_of_connections_or_replicas_passes_the_cap() {
    let first = Sayso::start_with(&capped("")).await;
    let mut replicas = Vec::new();
    if !first.database.url.starts_with("sqlite") {
        let shared = format!("database = '{}'\n{}", first.database.url, capped(""));
        replicas = join_all([(); 2].map(|()| Sayso::start_with(&shared))).await;
    }
    let agents = Vec::from_iter(replicas.iter().chain([&first]).map(Sayso::agent));

    let asked =
        join_all(agents.iter().cycle().take(64).map(|agent| agent.asks(to_ana(&[7_000])))).await;

    assert_eq!(asked.iter().filter(|it| it.statuses() == ["approved"]).count(), 7);
    assert_eq!(anas_total(&first).await, "490.00");
}

#[tokio::test]
async fn a_cap_that_is_not_a_plain_number_holds_too_and_a_repeat_counts_once() {
    let app = Sayso::start_with(&capped("").replace("> 50000", "/ 100 > 500")).await;
    let agent = app.agent();
    let keys = Vec::from_iter((0..32).map(|number| format!("key-{}", number / 2)));

    join_all(keys.iter().map(|key| agent.submits_with_key(key, to_ana(&[7_000])))).await;

    assert_eq!(app.api("auditor").lists("/audit?event=approved").await.len(), 7);
    assert_eq!(anas_total(&app).await, "490.00");
}

#[tokio::test]
async fn a_batch_is_judged_with_and_without_the_calls_that_wait_in_it() {
    let app = Sayso::start_with(&capped("")).await;
    assert_eq!(status_of(&app, to_ana(&[20_000; 4])).await, "approved approved pending pending");

    let after_large = refunds(&[
        (json!("bo"), json!(45_000)),
        (json!("bo"), json!(10_000)),
        (json!("cy"), json!(10_000)),
    ]);
    let request = app.agent().asks(after_large).await;

    assert_eq!(request.statuses(), ["pending", "pending", "approved"]);
    request["calls"][1].assert_has(json!({"rules": ["cap"]}));
}

#[tokio::test]
async fn no_spelling_of_an_amount_or_a_customer_gets_around_the_cap() {
    let app = Sayso::start_with(&capped("")).await;
    for amount in [json!(-1_000_000), json!("200"), json!(null)] {
        let request = app.agent().asks(refunds(&[(json!("ana"), amount.clone())])).await;
        assert_eq!(request.statuses(), ["pending"], "{amount}");
        app.api(MIA).approves(&request).await;
    }
    for customer in [json!(null), json!({"id": "ana"})] {
        assert_eq!(status_of(&app, refunds(&[(customer, json!(1))])).await, "pending");
    }
    assert_eq!(anas_total(&app).await, "0.00");

    for spellings in
        [[json!("ana"), json!(" ANA "), json!("Ana\t")], [json!(7), json!("7"), json!(7.0)]]
    {
        let batch = spellings.map(|customer| (customer, json!(20_000)));
        assert_eq!(status_of(&app, refunds(&batch)).await, "approved approved pending");
    }
}

#[tokio::test]
async fn fractions_add_up_exactly() {
    let app = Sayso::start_with(&capped("").replace("> 50000", "> 0.3")).await;
    for (amount, status) in [(0.1, "approved"), (0.2, "approved"), (0.000_001, "pending")] {
        assert_eq!(status_of(&app, refunds(&[(json!("ana"), json!(amount))])).await, status);
    }
}

#[tokio::test]
async fn a_count_gives_first_times_and_only_after_a_look_up() {
    let app = Sayso::start_with(
        r#"
        totals.paid = { tools = ["pay"], per = "args.payee", window = "90d" }
        totals.checked = { tools = ["check"], per = "args.payee", window = "1h" }
        rules = [
          { name = "usual", tools = ["pay", "check"], when = "!has(args.odd)", verdict = "allow" },
          { name = "first", tools = ["pay"], when = "totals.paid == 1", verdict = "ask" },
          { name = "unchecked", tools = ["pay"], when = "totals.checked == 0", verdict = "deny" },
        ]
        "#,
    )
    .await;
    let [check, pay] =
        ["check", "pay"].map(|tool| json!({"tool": tool, "arguments": {"payee": "acme"}}));
    let odd_check = json!({"tool": "check", "arguments": {"payee": "acme", "odd": true}});

    assert_eq!(status_of(&app, json!({"calls": [odd_check, pay]})).await, "pending rejected");
    let first = app.agent().asks(json!({"calls": [check, pay, pay]})).await;
    assert_eq!(first.statuses(), ["approved", "pending", "pending"]);
    app.api(MIA).approves(&first).await;
    assert_eq!(status_of(&app, json!({"calls": [pay]})).await, "approved");
    app.advance(hours(1)).await;
    assert_eq!(status_of(&app, json!({"calls": [pay]})).await, "rejected");
}

#[tokio::test]
async fn a_call_counts_as_edited_and_stops_only_if_the_agent_never_had_it() {
    let app = Sayso::start_with(&capped("")).await;
    let (agent, mia) = (app.agent(), app.api(MIA));
    let unread = agent.asks(to_ana(&[30_000])).await;
    mia.edits(&unread, r#"{"customer":"ana","amount":8000}"#).await;
    let received = agent.asks(to_ana(&[500])).await;
    assert_eq!(anas_total(&app).await, "85.00");

    for request in [&unread, &received] {
        assert_eq!(Request(agent.cancels(request).await.json(200)).statuses(), ["withdrawn"]);
    }

    assert_eq!(anas_total(&app).await, "5.00");
}

#[tokio::test]
async fn no_grant_passes_a_call_beyond_the_cap() {
    let app = Sayso::start_with(&format!(
        "defaults = {{ grants = ['always'], grant_scope = 'tool' }}\n{}",
        capped("")
    ))
    .await;
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "always"}}});
    app.api(MIA).decides(&app.agent().asks(to_ana(&[21_000])).await, grant.clone()).await.json(200);

    let beyond = app.agent().asks(to_ana(&[21_000, 21_000])).await;

    assert_eq!(beyond.statuses(), ["approved", "pending"]);
    let refused =
        app.api(MIA).decides(&beyond, json!({"decisions": {"1": grant["decisions"]["0"]}})).await;
    assert_eq!(refused.problem(403)["code"], "grant_not_offered");
}

const CEILING: &str = r#"{ name = "ceiling", when = "totals.refunded > 70000", tools = ["issue_refund"], verdict = "deny" }"#;

#[tokio::test]
async fn people_cannot_approve_beyond_a_total_that_denies() {
    let app = Sayso::start_with(&capped(CEILING)).await;
    let mia = app.api(MIA);
    let together = app.agent().asks(to_ana(&[40_000, 40_000])).await;
    let mut apart = Vec::new();
    for _ in 0..6 {
        apart.push(app.agent().asks(to_ana(&[40_000])).await);
    }

    assert_eq!(mia.tries_to_approve(&together).await.problem(409)["code"], "beyond_total");
    let replies = join_all(apart.iter().map(|request| mia.tries_to_approve(request))).await;

    assert_eq!(replies.iter().filter(|reply| reply.status == 200).count(), 1);
}

#[tokio::test]
async fn a_claim_is_judged_on_the_totals_and_the_time_of_its_approval() {
    let mut app = Sayso::start_with("").await;
    let mut approved = Vec::new();
    for _ in 0..3 {
        approved.push(app.agent().asks(to_ana(&[20_000])).await);
    }
    app.advance(minutes(10)).await;
    let late = format!(
        r#"{{ name = "late", when = "now > timestamp('{}')", verdict = "deny" }}"#,
        (clock::now() - chrono::TimeDelta::minutes(5)).to_rfc3339()
    );

    app.reload_with(&capped(&format!("{late}, {}", CEILING.replace("70000", "45000")))).await;

    let mut statuses = Vec::new();
    for request in &approved {
        statuses.push(app.agent().claims(request, "0", "worker").await.status);
    }
    assert_eq!(statuses, [200, 200, 409]);
    assert_eq!(status_of(&app, lookup()).await, "rejected");
}

#[tokio::test]
async fn a_faulty_total_is_refused_with_its_cause() {
    let cli = Cli::in_new_folder();
    for (lines, cause) in [
        (
            "totals.a = { window = '1h' }\nrules = [{ name = 'r', when = 'totals.b > 1', verdict = 'ask' }]",
            "no total \"b\"; the choices are a",
        ),
        (
            "totals.a = { window = '1h' }\nrules = [{ name = 'r', when = 'size(totals) > 1', verdict = 'ask' }]",
            "name one total",
        ),
        ("totals.a = { window = '1h', sum = 'totals.a' }", "no variable \"totals\""),
        ("totals.a-b = { window = '1h' }", "letters, digits and _"),
        ("totals.a = { sum = 'args.amount' }", "window"),
    ] {
        cli.write("sayso.toml", &format!("agents.a.secret = '{}'\n{lines}", secret_of("a")));
        cli.run(&["check"]).await.failure().assert_contains(cause);
    }
}

#[tokio::test]
async fn the_first_configuration_caps_small_refunds() {
    let cli = Cli::in_new_folder();
    cli.run(&["init"]).await.success();
    let explain = ["policy", "explain", "issue_refund", "--args", r#"{"amount":20000}"#, "--json"];
    for (totals, verdict) in [("refunded=100000", "allow"), (r#"{"refunded": 100001}"#, "ask")] {
        let explained = cli.run(&[&explain[..], &["--totals", totals]].concat()).await.json();
        assert_eq!(explained["verdict"], verdict);
    }
}
