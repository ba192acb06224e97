//! Erasing by request and by age.

use futures_util::future::join_all;

use super::*;

const ADDRESS: &str = "ann.lee@customer.example";

async fn erase(app: &Sayso, text: &str) -> Value {
    let order = json!({"matching": text, "reason": format!("Ticket 7, from {text}")});
    app.api("ops").posts("/erasures", order).await.json(200)
}

fn email(extra: Value) -> Value {
    call("send_email", json!({"to": ADDRESS, "body": "Dear Ann, ".repeat(200)})).with(extra)
}

async fn assert_forgotten(app: &Sayso, text: &str) {
    assert_eq!(app.database.tables_holding(text).await, [""; 0]);
    assert!(!app.stores(text).await, "the file holds {text}");
    let log = export(app, &[]).await;
    log.assert_lacks(text);
    assert!(verifies(&log).await);
    verify(&app.cli("auditor"), &[]).await.success();
}

on_every_platform![an_address_leaves_the_request_the_log_and_the_card];

async fn an_address_leaves_the_request_the_log_and_the_card(chat: Chat) {
    let app = Sayso::in_chat(&chat, "tools.send_email.title = 'Write to {to}'").await;
    let request = app.agent().asks(email(json!({"thread": ADDRESS}))).await;
    let card = chat.next_card().await;
    app.api(OTTO).rejects(&request).await;
    app.agent().awaits(&request, "delivery", "delivered").await;
    card.settled().await.text.assert_contains("Dear Ann");

    let printed =
        app.cli("ops").run(&["erase", &ADDRESS.to_uppercase(), "--reason", "Ticket 7"]).await;

    printed.success().assert_contains("Erased 1 request,");
    printed.stdout.assert_contains("tenant, call and actor");
    let card = card.once("the erasure", |page| page.text.contains("[erased]")).await;
    for text in [&card.text, &app.console(OTTO).await.reads_words_of(&request).await] {
        text.assert_says("rejected");
        text.assert_contains("[erased]");
        text.assert_lacks("Dear Ann");
        text.assert_lacks("customer.example");
    }
    let page = app.console(OTTO).await.reads_words_of(&request).await;
    page.assert_contains("Its arguments and comments were erased");
    let kept = json!({"erased": true, "calls": [{"tool": "send_email", "by": [OTTO]}]});
    app.agent().reads(&request).await.assert_has(kept);
    assert_forgotten(&app, ADDRESS).await;
}

#[tokio::test]
async fn the_text_is_found_wherever_an_agent_or_a_reviewer_put_it() {
    let app = Sayso::start_with("defaults.grants = ['always']").await;
    let (agent, otto) = (app.agent_named("billing"), app.api(OTTO));
    let text = format!("Write to {ADDRESS}.");
    let denied = |extra: Value| json!({"calls": [json!({"tool": "drop_table"}).with(extra)]});
    let mut submissions = vec![
        denied(json!({"arguments": {"password": ADDRESS}})),
        denied(json!({"arguments": {ADDRESS: 1}})),
        denied(json!({"reason": text})),
        denied(json!({"annotations": {"about": [text]}})),
        denied(json!({"schema": {"title": text}})),
        denied(json!({"cwd": format!("/{ADDRESS}")})),
    ];
    for key in ["summary", "state", "thread", "run", "parent_run", "requested_by"] {
        submissions.push(denied(json!({})).with(json!({key: ADDRESS})));
    }
    for submission in &submissions {
        agent.asks(submission).await;
    }
    let decide = async |submission: Value, decision: Value| {
        let request = agent.asks(submission).await;
        otto.decides(&request, decision).await.json(200);
        request
    };
    let plain = || call("send_email", json!({})).with(json!({"thread": "t"}));
    let edit = json!({"decisions": {"0": {"action": "edit", "arguments": {"to": "x"}}}});
    decide(email(json!({})), edit).await;
    decide(email(json!({})), json!({"decisions": {"0": {"action": "approve", "grant": "always"}}}))
        .await;
    let ran = decide(plain(), json!({"rest": {"action": "approve"}})).await;
    agent.reports(&ran, json!({"call": "0", "status": "failed", "detail": text})).await;
    decide(plain(), json!({"rest": {"action": "ask", "comment": text}})).await;
    // This one carries the question, and the one after it the stop.
    decide(plain(), json!({"rest": {"action": "reject", "comment": text}, "stop": true})).await;
    agent.asks(plain()).await;
    let other = agent.asks(call("drop_table", json!({"to": "bob@customer.example"}))).await;

    let dry = json!({"matching": ADDRESS, "dry_run": true});
    let counted = json!({"requests": submissions.len() + 6, "grants": 1, "pending": 0});
    app.api("ops").posts("/erasures", dry).await.json(200).assert_has(counted.clone());
    assert!(app.api("auditor").lists("/audit?event=erased").await.is_empty());
    erase(&app, ADDRESS).await.assert_has(counted);

    assert_forgotten(&app, ADDRESS).await;
    agent.reads(&other).await.to_string().assert_contains("bob@customer.example");
    assert_eq!(agent.asks(email(json!({}))).await.statuses(), ["pending"]);
    assert_eq!(agent.asks(plain()).await["stop"], true);
    erase(&app, ADDRESS).await.assert_has(json!({"requests": 0, "pending": 1}));
}

#[tokio::test]
async fn an_approval_is_withdrawn_first_and_the_agent_is_told() {
    let app = Sayso::start().await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let (billing, lookup) = (app.agent_named("billing"), call("get_order", json!({"of": ADDRESS})));
    let read = Request(billing.submits_with_key("order-of-annlee", &lookup).await.json(201));
    let unsent = app.agent().asks(&lookup).await;
    app.resume.next_try().await;

    erase(&app, "annlee").await.assert_has(json!({"requests": 1}));
    erase(&app, ADDRESS).await.assert_has(json!({"requests": 1}));

    billing.claims(&read, "0", "worker").await.problem(409);
    billing.reads(&read).await.only_call()["message"].text().assert_contains("must not run now");
    billing.submits_with_key("order-of-annlee", &lookup).await.problem(409);
    app.resume.answers_from_now_on(Answer::Status(200));
    app.fast_forward(seconds(1), app.agent().awaits(&unsent, "delivery", "delivered")).await;
    let told = app.resume.tries().pop().unwrap();
    assert_eq!(told.request().statuses(), ["withdrawn"]);
    told.body.assert_lacks(ADDRESS);
    assert_forgotten(&app, ADDRESS).await;
    assert_forgotten(&app, "annlee").await;
}

#[tokio::test]
async fn an_order_keeps_to_its_token_and_cannot_spell_out_a_secret() {
    let narrow = "tokens.narrow = { scopes = ['manage'], agents = ['support'] }";
    let app = Sayso::start_with(narrow).await;
    let secret = call("drop_table", json!({"password": "madeup7zebra", "name": "Annabel"}));
    app.agent_named("billing").asks(secret).await;
    let count = async |token, text: &str| {
        app.api(token).posts("/erasures", json!({"matching": text, "dry_run": true})).await
    };

    for (token, text, found) in [
        ("ops", "anna", 1),
        ("narrow", "anna", 0),
        ("ops", "madeup7", 0),
        ("ops", "madeup7zebra", 1),
    ] {
        assert_eq!(count(token, text).await.json(200)["requests"], found, "{token} {text}");
    }
    count("auditor", "anna").await.problem(403);
    count("ops", " a ").await.problem(422);
    app.api("ops").posts("/erasures", json!({"matching": "anna"})).await.problem(422);
}

#[tokio::test]
async fn no_stray_copy_stays_in_a_page_among_other_requests() {
    let app = Sayso::start().await;
    let (agent, otto) = (app.agent_named("billing"), app.api(OTTO));
    for round in 0..6 {
        join_all((0..40).map(async |number| {
            let name = format!("customer-{}@example.org", number % 4);
            let note = "x".repeat((number * 37 + round * 101) % 700);
            let request = agent.asks(call("send_email", json!({"to": name, "note": note}))).await;
            otto.decides(&request, json!({"rest": {"action": "reject", "comment": name}})).await;
        }))
        .await;
    }

    for number in 0..4 {
        let name = format!("customer-{number}@example.org");
        erase(&app, &name).await.assert_has(json!({"requests": 60}));
        assert!(!app.stores(&name).await, "{name}");
    }
}

#[tokio::test]
async fn old_text_goes_by_itself_and_what_is_needed_stays() {
    let app =
        Sayso::start_with("audit.erase_arguments_after = '1h'\ndefaults.valid_for = '8h'").await;
    let billing = app.agent_named("billing");
    let waiting = billing.asks(call("send_email", json!({"to": "waiting"}))).await;
    let usable = billing.asks(call("get_order", json!({"of": "usable"}))).await;
    let old = app.api(OTTO).rejects(&billing.asks(email(json!({}))).await).await;
    app.advance(minutes(59)).await;
    let young = billing.asks(call("drop_table", json!({"name": "young"}))).await;

    app.advance(minutes(2)).await;
    let is_gone = async || (!app.stores(ADDRESS).await).then_some(());
    app.fast_forward(seconds(2), eventually("the erasure", is_gone)).await;

    for request in [&waiting, &usable, &young] {
        assert_eq!(
            billing.reads(request).await.only_call()["arguments"],
            request.only_call()["arguments"]
        );
    }
    let kept = json!([{"actor": OTTO, "tool": "send_email", "detail": {"voters": [{"tier": "operator"}]}}]);
    app.audited(&old, "rejected").await.assert_has(kept);
    assert_forgotten(&app, ADDRESS).await;
}

#[tokio::test]
async fn a_row_that_is_blanked_by_hand_is_still_caught() {
    let app = Sayso::start().await;
    for name in [ADDRESS, "bob"] {
        app.agent_named("billing").asks(call("drop_table", json!({"of": name}))).await;
    }
    app.advance(seconds(5)).await;
    let until = clock::now().to_rfc3339();
    erase(&app, ADDRESS).await;
    let (log, period) = (export(&app, &[]).await, export(&app, &["--until", &until]).await);

    assert!(verifies(&period).await);
    let without_attestation = period.trim_end().rsplit_once('\n').unwrap().0;
    assert!(!verifies(without_attestation).await);
    for file in [&log, &period] {
        assert!(!verifies(&file.replacen(r#""verdict":"deny""#, r#""verdict":"ask""#, 1)).await);
    }
    let bobs = &app.api("auditor").lists("/audit").await[3];
    let detail = log.lines().nth(3).unwrap().split_once(r#","detail":"#).unwrap().1;
    let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(
        detail.rsplit_once(r#","prev_hash":"#).unwrap().0,
    ));
    assert_eq!(bobs["detail"]["arguments"]["of"], "bob");
    let blank = format!(
        "UPDATE audit SET detail = '{{}}', detail_digest = '{digest}', erased_by = 6 WHERE seq = 4"
    );
    app.database.execute(&blank).await.unwrap_err();
    app.database.tamper(&blank).await;

    app.verify_audit()
        .await
        .assert_has(json!({"ok": false, "first_bad_seq": 4, "flaw": "unattested"}));
    assert!(!verifies(&export(&app, &[]).await).await);
}
