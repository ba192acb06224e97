//! `erase_payloads_after`, and pruning mail.

use crate::harness::*;

const AFTER_AN_HOUR: &str = "audit.erase_payloads_after = '1h'\n";

/// Holds `marker` only where it is masked or never shown, in one page of SQLite and in several.
fn holding(marker: &str, tool: &str) -> Value {
    let state = json!([marker, "x".repeat(10_000), marker]);
    call(tool, json!({"order": 4192, "password": marker})).with(json!({"state": state}))
}

async fn is_erased(app: &Sayso, request: &Request) -> bool {
    app.agent_named(request["agent"].text()).reads(request).await["state"].is_null()
}

async fn erasure(app: &Sayso, request: &Request) {
    let erased = async || is_erased(app, request).await.then_some(());
    app.fast_forward(seconds(2), eventually("the erasure", erased)).await;
}

#[tokio::test]
async fn raw_values_leave_the_disk_and_the_chain_still_verifies() {
    let mut app = Sayso::start().await;
    let (agent, mut requests) = (app.agent(), Vec::new());
    // More than one batch.
    for _ in 0..40 {
        let request = agent.asks(holding("correct-horse", "send_email")).await;
        requests.push(app.api(OTTO).rejects(&request).await);
        agent.awaits(&request, "delivery", "delivered").await;
    }
    assert!(!is_erased(&app, &requests[0]).await);
    assert!(app.stores("correct-horse").await);

    app.advance(hours(1)).await;
    app.restart_with(AFTER_AN_HOUR).await;

    for request in &requests {
        erasure(&app, request).await;
    }
    let is_clean = async || (!app.stores("correct-horse").await).then_some(());
    app.fast_forward(seconds(10), eventually("a clean disk", is_clean)).await;
    let kept = app.agent().reads(&requests[0]).await;
    kept.only_call().assert_has(json!({"status": "rejected", "arguments": {"order": 4192}}));
    kept.to_string().assert_lacks("correct-horse");
    app.verify_audit().await.assert_has(json!({"ok": true, "rows": 122}));
}

#[tokio::test]
async fn nothing_is_left_that_could_confirm_a_guess_at_the_submission() {
    let app = Sayso::start_with(AFTER_AN_HOUR).await;
    let (billing, denied) = (app.agent_named("billing"), holding("1234", "drop_table"));
    let request = Request(billing.submits_with_key("k", &denied).await.json(201));

    app.advance(hours(1)).await;
    erasure(&app, &request).await;

    assert_eq!(billing.submits_with_key("k", &denied).await.problem(409)["code"], "key_reused");
}

#[tokio::test]
async fn nothing_that_is_still_needed_is_erased() {
    let app = Sayso::start_with(&format!("{AFTER_AN_HOUR}defaults.valid_for = '8h'")).await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let (billing, support) = (app.agent_named("billing"), app.agent());
    let pending = billing.asks(holding("one-secret", "send_email")).await;
    let approved = billing.asks(holding("two-secret", "get_order")).await;
    let undelivered = support.asks(holding("three-secret", "send_email")).await;
    app.api(OTTO).rejects(&undelivered).await;
    let denied = billing.asks(holding("four-secret", "drop_table")).await;

    app.advance(hours(1)).await;
    erasure(&app, &denied).await;

    for request in [&pending, &approved, &undelivered] {
        assert!(!is_erased(&app, request).await, "{request:?}");
    }
    let claimed = billing.claims(&approved, "0", "worker").await.json(200);
    assert_eq!(claimed["arguments"]["password"], "two-secret");
    app.api(OTTO).rejects(&pending).await;
    app.advance(hours(1)).await;
    erasure(&app, &pending).await;
}

#[tokio::test]
async fn an_approval_is_erased_once_it_lapses_and_a_young_request_is_not() {
    let mut app =
        Sayso::start_with("audit.erase_payloads_after = '30d'\ndefaults.valid_for = '1h'").await;
    let request = app.agent_named("billing").asks(holding("correct-horse", "get_order")).await;
    app.advance_past(request["valid_until"].time()).await;
    app.restart().await;
    a_quiet_moment().await;
    assert!(!is_erased(&app, &request).await);

    app.advance(days(30)).await;

    erasure(&app, &request).await;
    let billing = app.agent_named("billing");
    billing.claims(&request, "0", "worker").await.problem(410);
    // A late change must not bring the payload back.
    billing.cancels(&request).await.json(200);
    assert!(is_erased(&app, &request).await);
}

#[tokio::test]
async fn the_mail_of_a_decided_request_is_pruned_and_its_notice_stays() {
    let mut app = Sayso::start_with(&format!(
        "smtp = {{ url = 'smtp://{}', from = 'sayso@example.com' }}
         channels.mailed.email = true
         defaults.channel = 'mailed'",
        hanging_up().await
    ))
    .await;
    let (decided, waiting) = (app.agent().asks(refund()).await, app.agent().asks(refund()).await);
    // This insert fails on a duplicate key exactly when the request has mail.
    let has_mail = async |app: &Sayso, request: &Request| {
        let sql = format!("INSERT INTO mail SELECT * FROM mail WHERE request = '{}'", request.id());
        app.database.execute(&sql).await.is_err()
    };
    for request in [&decided, &waiting] {
        eventually("owed mail", async || has_mail(&app, request).await.then_some(())).await;
    }
    app.api(MIA).rejects(&decided).await;
    app.terminate().await;
    let sent = "UPDATE mail SET is_owed = 0, status = 'posted', error = 'one bounced';
                DELETE FROM jobs; DELETE FROM lanes";
    app.database.execute(sent).await.expect("mail that has gone out");

    app.restart().await;

    eventually("the pruning", async || (!has_mail(&app, &decided).await).then_some(())).await;
    let notice = json!({"notice": {"status": "posted", "error": "one bounced"}});
    app.agent().reads(&decided).await.assert_has(notice);
    assert!(has_mail(&app, &waiting).await);
}
