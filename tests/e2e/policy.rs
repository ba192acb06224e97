//! Verdicts, and what an `ask` requires of the person who answers.

use crate::harness::*;

/// The call as policy leaves it.
async fn judged(app: &Sayso, submission: Value) -> Value {
    app.agent().asks(submission).await.only_call().clone()
}

fn hinted(tool: &str, hints: Value) -> Value {
    json!({"calls": [json!({"tool": tool}).with(hints)]})
}

#[tokio::test]
async fn rules_allow_deny_or_ask() {
    let app = Sayso::start().await;
    let refund_of = |amount: u32| call("issue_refund", json!({"amount": amount}));

    let allowed = json!({"status": "approved", "via": "policy", "rules": ["small-refunds"]});
    judged(&app, refund_of(20_000)).await.assert_has(allowed.clone());
    app.resume.hears().await.only_call().assert_has(allowed);
    judged(&app, refund_of(20_001))
        .await
        .assert_has(json!({"status": "pending", "rules": ["refunds"]}));
    judged(&app, batch(&["send_email"]))
        .await
        .assert_has(json!({"status": "pending", "rules": []}));

    judged(&app, batch(&["DROP_Table"]))
        .await
        .assert_has(json!({"status": "rejected", "via": "policy", "rules": ["no-drops"]}));
    app.resume.hears().await.only_call()["message"]
        .text()
        .assert_contains("Agents never drop data.");
}

#[tokio::test]
async fn deny_beats_ask_and_ask_beats_allow_in_any_order() {
    let mut rules = [
        r#"{ name = "allow", tools = ["db_*"], verdict = "allow" }"#,
        r#"{ name = "ask", tools = ["db_write", "db_drop"], verdict = "ask" }"#,
        r#"{ name = "deny", tools = ["*_drop"], verdict = "deny" }"#,
    ];
    for _order in 0..2 {
        let app =
            Sayso::start_with(&format!("defaults.verdict = 'deny'\nrules = [{}]", rules.join(",")))
                .await;
        let request =
            app.agent().asks(batch(&["db_read", "db_write", "db_drop", "unlisted"])).await;
        assert_eq!(request.statuses(), ["approved", "pending", "rejected", "rejected"]);
        rules.reverse();
    }
}

#[tokio::test]
async fn a_condition_sees_the_call_and_its_context() {
    let app = Sayso::start_with(
        r#"
        [[rules]]
        name = "known"
        when = """tool == 'ping' && agent == 'support' && tenant == 'acme'
                  && requested_by == 'otto@example.com' && annotations.safe
                  && effect == 'read' && risk < MEDIUM && args.hosts[0] * 2 == 4"""
        verdict = "allow"

        [[rules]]
        name = "bare"
        agents = ["billing"]
        when = "tenant == '' && requested_by == '' && effect == 'write' && risk == HIGH"
        verdict = "allow"
        "#,
    )
    .await;
    let hints = json!({
        "arguments": {"hosts": [2]}, "annotations": {"safe": true}, "effect": "read", "risk": "low",
    });
    let known =
        hinted("ping", hints).with(json!({"tenant": "acme", "requested_by": "Otto@Example.com"}));

    judged(&app, known.clone()).await.assert_has(json!({"status": "approved", "rules": ["known"]}));
    assert_eq!(judged(&app, known.with(json!({"tenant": "globex"}))).await["status"], "pending");
    assert_eq!(app.agent_named("billing").asks(batch(&["ping"])).await.statuses(), ["approved"]);
    assert_eq!(app.agent().asks(batch(&["ping"])).await.statuses(), ["pending"]);
}

#[tokio::test]
async fn a_condition_that_fails_never_allows() {
    let app = Sayso::start_with(
        r#"
        defaults.tier = "manager"
        rules = [
          { name = "small", tools = ["refund"], when = "args.amount <= 20000", verdict = "allow" },
          { name = "huge", tools = ["wire"], when = "args.amount > 20000", verdict = "deny" },
          { name = "large", tools = ["credit"], when = "args.amount > 20000", verdict = "ask",
            tier = "operator" },
        ]
        "#,
    )
    .await;

    for arguments in [json!({"amount": "5"}), json!({})] {
        assert_eq!(judged(&app, call("refund", arguments.clone())).await["status"], "pending");
        let denied = judged(&app, call("wire", arguments.clone())).await;
        assert_eq!(denied["status"], "rejected");
        denied["message"].text().assert_says("condition");

        let unclear = app.agent().asks(call("credit", arguments)).await;
        app.api(OTTO).tries_to_approve(&unclear).await.problem(403);
        app.api(MIA).approves(&unclear).await;
    }
    app.api(OTTO)
        .approves(&app.agent().asks(call("credit", json!({"amount": 20_001}))).await)
        .await;
}

#[tokio::test]
async fn no_rule_approves_a_destructive_call_and_the_operator_outranks_the_agents_hints() {
    let app = Sayso::start_with(
        r#"
        tools.Delete_Customer.effect = "destructive"
        tools.rotate_keys.risk = "critical"
        tools.list_orders = { effect = "read", risk = "low" }
        rules = [{ name = "low-risk", when = "risk <= LOW", verdict = "allow" }]
        "#,
    )
    .await;

    for (tool, effect, risk, status) in [
        ("ping", "read", "low", "approved"),
        ("ping", "destructive", "low", "pending"),
        ("DELETE_customer", "read", "low", "pending"),
        ("rotate_keys", "read", "low", "pending"),
        ("list_orders", "destructive", "critical", "approved"),
    ] {
        assert_eq!(
            judged(&app, hinted(tool, json!({"effect": effect, "risk": risk}))).await["status"],
            status,
            "{tool}"
        );
    }
}

#[tokio::test]
async fn a_call_that_fails_its_tools_schema_is_denied() {
    let mut app = Sayso::start().await;
    let schema = json!({
        "type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"],
    });
    app.cli("ops").write("schemas/order.json", &schema.to_string());
    app.restart_with("tools.get_order.schema = 'schemas/order.json'").await;

    assert_eq!(judged(&app, lookup()).await["status"], "approved");
    let denied =
        judged(&app, hinted("get_order", json!({"arguments": {"order": "all"}, "schema": {}})))
            .await;
    denied.assert_has(json!({"status": "rejected", "via": "policy"}));
    denied["message"].text().assert_says("schema");
}

#[tokio::test]
async fn of_several_ask_rules_the_highest_tier_and_the_shortest_times_hold() {
    let app = Sayso::start_with(
        r#"
        tiers = ["viewer", "operator", "manager", "admin", "owner"]
        defaults = { expires = "2h", valid_for = "10m" }
        rules = [
          { name = "slow", tools = ["deploy", "migrate"], verdict = "ask", expires = "7d",
            valid_for = "1h", tier = "admin" },
          { name = "plain", tools = ["deploy"], verdict = "ask" },
          { name = "owners", tools = ["sell_company"], verdict = "ask", tier = "owner" },
        ]
        "#,
    )
    .await;

    let request = app.agent().asks(batch(&["deploy"])).await;
    assert_eq!(request.span("created_at", "expires_at").num_minutes(), 120);
    app.api(MIA).tries_to_approve(&request).await.problem(403);
    assert_eq!(
        app.api(ADA).approves(&request).await.span("decided_at", "valid_until").num_minutes(),
        10
    );

    let lifetime =
        async |submission| app.agent().asks(submission).await.span("created_at", "expires_at");
    assert_eq!(lifetime(batch(&["migrate"])).await.num_days(), 7);
    assert_eq!(lifetime(batch(&["migrate", "deploy"])).await.num_minutes(), 120);
    assert_eq!(
        lifetime(batch(&["deploy"]).with(json!({"expires_in": 600}))).await.num_minutes(),
        10
    );
    assert_eq!(
        lifetime(batch(&["deploy"]).with(json!({"expires_in": 999_999}))).await.num_minutes(),
        120
    );
    app.api(ADA)
        .tries_to_approve(&app.agent().asks(batch(&["sell_company"])).await)
        .await
        .problem(403);
}

#[tokio::test]
async fn a_requester_approves_their_own_call_only_if_every_rule_lets_them() {
    let app = Sayso::start_with(
        r#"
        rules = [
          { name = "own", tools = ["book_*"], verdict = "ask", self_approval = true },
          { name = "flights", tools = ["book_flight"], verdict = "ask" },
        ]
        "#,
    )
    .await;
    let own = async |tool| {
        app.agent().asks(batch(&[tool]).with(json!({"requested_by": "ADA@example.com"}))).await
    };

    assert_eq!(app.api(ADA).approves(&own("book_room").await).await.statuses(), ["approved"]);
    let flight = own("book_flight").await;
    app.api(ADA).tries_to_approve(&flight).await.problem(403);
    assert_eq!(app.api(ADA).rejects(&flight).await.statuses(), ["rejected"]);
}

#[tokio::test]
async fn policy_is_asked_again_at_each_vote() {
    let mut app = Sayso::start().await;
    let now_denied = app.agent().asks(batch(&["wipe"])).await;
    let now_allowed = app.agent().asks(refund()).await;
    let now_harder = app.agent().asks(batch(&["deploy"])).await;
    app.restart_with(
        r#"
        rules = [
          { name = "no-wipes", tools = ["wipe"], verdict = "deny" },
          { name = "any-refund", tools = ["issue_refund"], verdict = "allow" },
          { name = "deploys", tools = ["deploy"], verdict = "ask", tier = "admin" },
        ]
        "#,
    )
    .await;

    app.api(ADA).tries_to_approve(&now_denied).await;
    app.resume
        .hears()
        .await
        .only_call()
        .assert_has(json!({"tool": "wipe", "status": "rejected", "via": "policy"}));

    app.api(VIC).tries_to_approve(&now_allowed).await.problem(403);
    app.api(OTTO)
        .approves(&now_allowed)
        .await
        .only_call()
        .assert_has(json!({"status": "approved", "via": "person"}));

    app.api(MIA).tries_to_approve(&now_harder).await.problem(403);
}

#[tokio::test]
async fn a_call_that_nobody_decides_expires_by_itself() {
    let app = Sayso::start_with("defaults.expires = '2h'").await;
    let request = app.agent().asks(refund()).await;

    app.advance(hours(2)).await;
    let expired = app.resume.hears().await;

    expired.only_call().assert_has(json!({"status": "expired", "via": "expiry"}));
    assert!(expired["decided_at"].time() >= request["expires_at"].time());
    app.audited(&request, "expired").await.assert_has(json!([{"via": "expiry", "actor": null}]));
}

#[tokio::test]
async fn a_deadline_holds_to_the_instant() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund().with(json!({"expires_in": 3600}))).await;

    app.advance_past(request["expires_at"].time()).await;

    app.api(MIA).tries_to_approve(&request).await.problem(409);
    assert_eq!(app.resume.hears().await.statuses(), ["expired"]);
}

#[tokio::test]
async fn the_conditions_of_one_request_share_a_budget_that_spares_plain_ones() {
    let app = Sayso::start_with(
        r#"rules = [
          { name = "pairs", tools = ["sort"], when = "args.ids.all(a, args.ids.all(b, a + b >= 0))", verdict = "allow" },
          { name = "plain", tools = ["ping"], when = "args.n < 5", verdict = "allow" },
        ]"#,
    )
    .await;
    let mut calls =
        vec![json!({"tool": "sort", "arguments": {"ids": Vec::from_iter(0..1000)}}); 49];
    calls.push(json!({"tool": "ping", "arguments": {"n": 1}}));

    let request = app.agent().asks(json!({"calls": calls})).await;

    assert_eq!(request.statuses()[48..], ["pending", "approved"]);
    let shown = app.api(MIA).gets(&format!("/requests/{}", request.id())).await.json(200);
    shown["calls"][48]["review"]["notes"].to_string().assert_contains("5000000 steps together");
}

#[tokio::test]
async fn a_schema_that_multiplies_its_checks_is_refused_at_intake_and_at_an_edit() {
    let app = Sayso::start().await;
    let level = |at: usize| {
        let next = json!({"$ref": format!("#/$defs/d{}", at + 1)});
        (format!("d{at}"), if at < 20 { json!({"anyOf": [next, next]}) } else { json!(false) })
    };
    let schema = json!({
        "$defs": Value::Object((0..=20).map(level).collect()),
        "properties": {"note": {"$ref": "#/$defs/d0"}},
    });
    let asking =
        |arguments| json!({"calls": [{"tool": "x", "arguments": arguments, "schema": schema}]});

    let refused = app.agent().submits(asking(json!({"note": 1}))).await.problem(422);
    refused["detail"].text().assert_contains("calls[0].schema: too costly");

    let request = app.agent().asks(asking(json!({"n": 1}))).await;
    let edit = json!({"decisions": {"0": {"action": "edit", "arguments": {"note": 1}}}});
    app.api(MIA).decides(&request, edit).await.problem(422)["detail"]
        .text()
        .assert_contains("too costly");
    assert_eq!(app.api(MIA).edits(&request, r#"{"n":2}"#).await.statuses(), ["approved"]);
}
