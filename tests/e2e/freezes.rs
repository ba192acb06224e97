//! Freezes, from every surface.

use crate::harness::*;

on_every_platform![a_freeze_from_chat_is_announced_and_shown_on_cards_while_it_lasts];

async fn freeze(app: &Sayso, order: Value) -> String {
    let order = json!({"reason": "Duplicate refunds."}).with(order);
    let freeze = app.api("ops").posts("/freezes", order).await.json(201);
    format!("/freezes/{}", freeze["id"].text())
}

#[tokio::test]
async fn a_new_call_is_denied_with_the_reason_if_the_freeze_covers_it() {
    let mut app = Sayso::start().await;
    let path =
        freeze(&app, json!({"agents": ["Support"], "tools": ["GET_*", "issue_refund"]})).await;
    app.restart().await;

    let request = app.agent().asks(batch(&["get_order", "send_email"])).await;
    assert_eq!(request.statuses(), ["rejected", "pending"]);
    request["calls"][0]["message"].text().assert_contains("Duplicate refunds.");
    assert_eq!(app.agent_named("billing").asks(lookup()).await.statuses(), ["approved"]);
    let listed = app.api("auditor").lists("/freezes").await;
    Value::from(listed)
        .assert_has(json!([{"agents": ["support"], "by": "token:ops", "ends_at": null}]));

    app.api("ops").deletes(&path).await.json(200);

    assert_eq!(app.agent().asks(lookup()).await.statuses(), ["approved"]);
    app.api("ops").deletes(&path).await.problem(404);
    for event in ["frozen", "unfrozen"] {
        let rows = Value::from(app.api("auditor").lists(&format!("/audit?event={event}")).await);
        rows.assert_has(
            json!([{"actor": "token:ops", "detail": {"reason": "Duplicate refunds."}}]),
        );
    }
}

#[tokio::test]
async fn a_waiting_call_can_be_rejected_and_not_approved() {
    let app = Sayso::start().await;
    let (kept, dropped) = (app.agent().asks(refund()).await, app.agent().asks(refund()).await);
    let path = freeze(&app, json!({})).await;
    let mia = app.api(MIA);

    assert_eq!(mia.tries_to_approve(&kept).await.problem(409)["code"], "frozen");
    let edit = json!({"decisions": {"0": {"action": "edit", "arguments": {"amount": 1}}}});
    assert_eq!(mia.decides(&kept, edit).await.problem(409)["code"], "frozen");
    mia.rejects(&dropped).await;
    assert_eq!(app.resume.hears().await.statuses(), ["rejected"]);

    app.api("ops").deletes(&path).await.json(200);
    assert_eq!(mia.approves(&kept).await.statuses(), ["approved"]);
}

#[tokio::test]
async fn an_approval_is_not_read_or_claimed_until_the_lift_which_wakes_the_agent() {
    let app = Sayso::start().await;
    let agent = app.agent_named("billing");
    let request = app.api(MIA).approves(&agent.asks(refund()).await).await;
    let path = freeze(&app, json!({"tools": ["issue_refund"]})).await;

    let held = agent.reads(&request).await;
    held.assert_has(json!({"status": "pending", "calls": [{"status": "pending", "via": null, "message": null}]}));
    held["frozen"].text().assert_contains("Duplicate refunds.");
    assert_eq!(agent.claims(&request, "0", "worker").await.problem(409)["code"], "frozen");

    let lift = async {
        a_quiet_moment().await;
        app.api("ops").deletes(&path).await.json(200)
    };
    let (woken, _) = tokio::join!(agent.gets(request.id(), "?wait=60"), lift);
    assert_eq!(Request(woken.json(200)).statuses(), ["approved"]);
    agent.claims(&request, "0", "worker").await.json(200);
}

#[tokio::test]
async fn a_held_callback_goes_out_when_the_freeze_ends_unless_it_has_lapsed() {
    for (lasts, status) in [("4m", "approved"), ("2h", "withdrawn")] {
        let app = Sayso::start_with("defaults.valid_for = '1h'").await;
        let request = app.agent().asks(batch(&["get_order", "send_email"])).await;
        freeze(&app, json!({"tools": ["get_order"], "for": lasts})).await;
        app.api(MIA).approves(&request).await;
        a_quiet_moment().await;
        assert!(app.resume.tries().is_empty());

        app.advance(if status == "approved" { minutes(4) } else { hours(1) }).await;

        assert_eq!(app.resume.hears().await.statuses(), [status; 2]);
        let left = app.api("ops").lists("/freezes").await;
        assert_eq!(left.len(), usize::from(status == "withdrawn"));
    }
}

#[tokio::test]
async fn a_freeze_holds_on_another_replica_as_soon_as_it_is_acknowledged() {
    let first = Sayso::start().await;
    if first.database.url.starts_with("sqlite") {
        return eprintln!("Skipped: replicas need PostgreSQL.");
    }
    let second = Sayso::start_with(&format!("database = '{}'", first.database.url)).await;
    let agent = second.agent_named("billing");
    for _ in 0..5 {
        let approved = agent.asks(lookup()).await;
        let path = freeze(&first, json!({})).await;
        let (asked, claimed) =
            tokio::join!(agent.asks(lookup()), agent.claims(&approved, "0", "w"));
        assert_eq!((asked.statuses(), claimed.status), (vec!["rejected"], 409));
        first.api("ops").deletes(&path).await.json(200);
    }
}

#[tokio::test]
async fn a_freeze_that_would_not_do_what_was_meant_is_refused() {
    let app = Sayso::start_with(
        "tokens.shop = { scopes = ['manage'], agents = ['support'] }
         tokens.acme = { scopes = ['manage'], tenants = ['acme'] }",
    )
    .await;
    for (holder, order, status, cause) in [
        ("ops", json!({"reason": " "}), 422, "reason"),
        ("ops", json!({"agents": ["suport"]}), 422, "the choices are billing, support"),
        ("ops", json!({"tools": []}), 422, "tools"),
        ("ops", json!({"tools": ["a, b"]}), 422, "one name"),
        ("ops", json!({"for": "soon"}), 422, "for"),
        ("auditor", json!({}), 403, "manage"),
        ("shop", json!({}), 403, "limited to some agents"),
        ("shop", json!({"agents": ["suport"]}), 403, "limited to some agents"),
        ("acme", json!({"agents": ["support"]}), 403, "every tenant"),
    ] {
        let reply =
            app.api(holder).posts("/freezes", json!({"reason": "Why not."}).with(order)).await;
        reply.problem(status)["detail"].text().assert_contains(cause);
    }
    assert!(app.api("ops").lists("/freezes").await.is_empty());

    app.api("shop").deletes(&freeze(&app, json!({})).await).await.problem(403);
    app.api("shop")
        .posts("/freezes", json!({"reason": "Ours.", "agents": ["support"]}))
        .await
        .json(201);
}

#[tokio::test]
async fn the_command_line_freezes_lists_and_lifts() {
    let app = Sayso::start().await;
    let cli = app.cli("ops");
    cli.run(&["freeze"]).await.success().assert_contains("Nothing is frozen");

    let frozen = cli.run(&["freeze", "--tool", "get_*", "--for", "2h", "Stale", "data"]).await;

    frozen.success().assert_contains("Frozen: all calls of get_*, until 20");
    cli.run(&["freeze"]).await.success().assert_contains("Stale data");
    cli.run(&["ask", "get_order"]).await.failure().assert_contains("Stale data");
    cli.run(&["unfreeze"]).await.success().assert_contains("Lifted");
    cli.run(&["unfreeze"]).await.failure().assert_contains("nothing is frozen");
}

#[tokio::test]
async fn the_console_freezes_for_those_of_the_tier_and_says_so_on_every_page() {
    let app = Sayso::start_with("freeze_tier = 'manager'").await;
    let request = app.agent().asks(refund()).await;
    let (otto, mia) = (app.console(OTTO).await, app.console(MIA).await);
    let form = [
        ("reason", "<b>Leak</b> of password=hunter2-hunter2"),
        ("agent", "support"),
        ("tools", ""),
        ("for", "1h"),
    ];
    assert_eq!(otto.posts("/freezes", &form).await.status, 403);

    for _ in 0..2 {
        mia.follows(&mia.posts("/freezes", &form).await)
            .await
            .assert_contains("all calls by support");
    }

    let page = otto.gets("/grants").await.text;
    page.assert_contains("Frozen until");
    page.assert_lacks("<b>");
    page.assert_lacks("hunter2");
    mia.gets(&format!("/requests/{}", request.id())).await.text.assert_lacks(r#"value="approve""#);
    let id = mia.gets("/freezes").await.field("lift");
    assert_eq!(otto.posts("/freezes", &[("lift", &id)]).await.status, 403);
    mia.follows(&mia.posts("/freezes", &[("lift", &id)]).await)
        .await
        .assert_contains("Nothing is frozen");
}

async fn a_freeze_from_chat_is_announced_and_shown_on_cards_while_it_lasts(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(refund()).await;
    let card = chat.next_card().await;
    chat.person(MIA).asks("freeze Too many refunds").await.text.assert_contains("admin tier");

    let answer = chat.person(ADA).asks("Freeze tool=issue_refund Too many refunds").await;

    answer.text.assert_contains("all calls of issue_refund");
    let announcement = chat.next_message().await.page.text;
    announcement.assert_contains(ADA);
    announcement.assert_contains("Too many refunds");
    let frozen = card.once("the freeze", |page| page.text.contains("Too many refunds")).await;
    assert_eq!(frozen.labels(), ["Reject", "Ask back", "Details"]);
    chat.person(MIA).is_refused(&card.button("Approve")).await.assert_contains("freeze");

    let id = app.api("ops").lists("/freezes").await[0]["id"].text().to_owned();
    chat.person(OTTO).asks("freeze").await.text.assert_contains(&id);
    chat.person(ADA).asks(&format!("unfreeze {id}")).await.text.assert_contains("lifted");
    chat.next_message().await.page.text.assert_contains("lifted");
    card.once("the lift", |page| page.offers("Approve")).await.text.assert_lacks("Frozen");
}

#[tokio::test]
async fn asking_for_the_list_freezes_nothing_and_a_mistyped_tool_is_pointed_out() {
    let app = Sayso::start().await;
    let (ops, waiting) = (app.cli("ops"), app.agent().asks(refund()).await);

    ops.run(&["freeze", "List"]).await.success().assert_contains("Nothing is frozen");
    let tools = ["--tool", "isue_refund", "--tool", "Issue_Refund", "--json"];
    let freeze = ops.run(&[&["freeze", "an incident"], &tools[..]].concat()).await.json();

    assert_eq!(freeze["warning"], "No call of isue_refund is on record. Check the spelling.");
    let shown = ops.run(&["requests", "show", waiting.id()]).await.json();
    shown["frozen"].text().assert_contains("an incident");
    app.agent().asks(refund()).await;
    let denials = app.api("auditor").lists("/audit?event=rejected").await;
    assert_eq!(denials[0]["detail"]["freeze"], freeze["id"]);
}
