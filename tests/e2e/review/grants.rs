//! Standing approvals: what is offered, what one covers, and when it stops.

use super::*;

on_every_platform![
    a_grant_button_says_what_it_covers_and_later_calls_get_no_card,
    a_cut_call_is_granted_from_details,
    a_grant_button_is_refused_unless_it_could_be_offered_now,
];

const ALL_TERMS: &str = "grants = ['session', '1h', 'always']";

fn in_context(submission: Value) -> Value {
    submission.with(json!({"thread": "conv-1", "tenant": "acme", "requested_by": VIC}))
}

fn granting(term: &str) -> Value {
    json!({"action": "approve", "grant": term})
}

async fn give(app: &Sayso, giver: &str, term: &str, submission: &Value) -> Request {
    let request = app.agent().asks(submission).await;
    app.api(giver).decides(&request, only(granting(term))).await.json(200);
    request
}

async fn is_covered(app: &Sayso, submission: &Value) -> bool {
    let request = app.agent().asks(submission).await;
    let is_granted = request.only_call()["via"] == "grant";
    assert_eq!(request.statuses(), [if is_granted { "approved" } else { "pending" }]);
    is_granted
}

async fn a_grant_button_says_what_it_covers_and_later_calls_get_no_card(chat: Chat) {
    let app = Sayso::in_chat(&chat, &asking(ALL_TERMS)).await;
    let submission = in_context(call("restart_service", json!({"service": "checkout"})));
    let first = app.agent().asks(&submission).await;
    let card = chat.next_card().await;
    let offers = ["in this conversation", "for 1h", "until revoked"]
        .map(|term| format!("Approve this exact call {term}"));
    assert_eq!(card.labels()[5..], offers);

    chat.person(MIA).opens(&card.button(&offers[1])).await.submit().await;

    assert_eq!(app.resume.hears().await.only_call()["via"], "person");
    card.settled().await.text.assert_contains("this exact call for 1h");
    let later = app.agent().asks(&submission).await;
    later.assert_has(
        json!({"notice": {"status": "none"}, "calls": [{"via": "grant", "by": [MIA]}]}),
    );
    assert_eq!(app.resume.hears().await.id(), later.id());
    let granted = app.audited(&first, "granted").await;
    granted.assert_has(json!([{"actor": MIA, "detail": {"term": "1h", "scope": "arguments"}}]));
    let evidence = json!({"grant": granted[0]["detail"]["id"], "voters": [{"person": MIA}]});
    app.audited(&later, "approved").await.assert_has(json!([{"detail": evidence}]));
}

async fn a_cut_call_is_granted_from_details(chat: Chat) {
    let app = Sayso::in_chat(&chat, &asking("grants = ['always']\ngrant_scope = 'tool'")).await;
    app.agent().asks(call("write_file", json!({"text": "x".repeat(2500)}))).await;
    let (card, mia) = (chat.next_card().await, chat.person(MIA));
    assert_eq!(card.labels(), ["Details", "Reject", "Ask back"]);

    let details = mia.opens(&card.button("Details")).await.page;
    let confirmation =
        mia.opens(&details.button("Approve any call of this tool until revoked")).await;

    confirmation.page.text.assert_contains("in advance any call of this tool until revoked.");
    confirmation.submit().await;
    assert!(is_covered(&app, &call("write_file", json!({"text": "other"}))).await);
    assert!(!is_covered(&app, &call("move_file", json!({"text": "other"}))).await);
}

async fn a_grant_button_is_refused_unless_it_could_be_offered_now(chat: Chat) {
    let mut app = Sayso::in_chat(&chat, &asking("grants = ['always']")).await;
    let request = app.agent().asks(refund().with(json!({"requested_by": ADA}))).await;
    let button = chat.next_card().await.button("Approve this exact call until revoked");

    for (person, why) in [(STRANGER, "no role"), (VIC, "operator"), (ADA, "someone else")] {
        chat.person(person).is_refused(&button).await.assert_says(why);
    }
    // The second would cover more than the button says.
    for keys in ["grants = ['1h']", "grants = ['always']\ngrant_scope = 'tool'"] {
        app.reload_with(&asking(keys)).await;
        chat.person(MIA).is_refused(&button).await.assert_says("not on offer");
    }

    assert_eq!(app.statuses(&request).await, ["pending"]);
    assert_eq!(app.audited(&request, "granted").await, json!([]));
}

#[tokio::test]
async fn always_outlives_a_restart_and_covers_nothing_that_differs() {
    let mut app = Sayso::start_with(&asking(ALL_TERMS)).await;
    let deploy = |arguments| in_context(call("deploy", arguments));
    let same = deploy(json!({"app": "web", "token": "first-secret"}));
    give(&app, MIA, "always", &same).await;
    app.restart().await;

    assert!(is_covered(&app, &same.clone().with(json!({"thread": "conv-2"}))).await);
    let reordered = r#"{"token":"first-secret","app":"web"}"#;
    assert!(is_covered(&app, &deploy(reordered.into())).await);
    let mut destructive = same.clone();
    destructive["calls"][0]["effect"] = "destructive".into();
    for other in [
        same.clone().with(json!({"requested_by": OTTO})),
        same.clone().with(json!({"requested_by": null})),
        same.clone().with(json!({"tenant": "globex"})),
        deploy(json!({"app": "db", "token": "first-secret"})),
        deploy(json!({"app": "web", "token": "other-secret"})),
        destructive,
    ] {
        assert!(!is_covered(&app, &other).await, "{other}");
    }
    assert_eq!(app.agent_named("billing").asks(&same).await.statuses(), ["pending"]);
}

#[tokio::test]
async fn a_session_grant_stays_in_its_thread_and_a_timed_one_ends() {
    let app = Sayso::start_with(&asking("grants = ['session', '8h']")).await;
    let (session, timed) = (in_context(refund()), batch(&["send_email"]));

    give(&app, MIA, "session", &session).await;
    let request = give(&app, MIA, "8h", &timed).await;

    assert!(is_covered(&app, &timed).await);
    assert!(!is_covered(&app, &session.clone().with(json!({"thread": "conv-2"}))).await);
    app.advance_past(app.audited(&request, "granted").await[0]["detail"]["expires_at"].time())
        .await;
    assert!(!is_covered(&app, &timed).await);
    assert!(is_covered(&app, &session).await);
}

#[tokio::test]
async fn a_grant_applies_only_while_it_could_be_given() {
    let offered = asking("grants = ['always']");
    let mut app = Sayso::start_with(&offered).await;
    give(&app, OTTO, "always", &refund()).await;

    for stricter in [
        asking("grants = ['always']\nquorum = 2"),
        asking(""),
        asking("grants = ['always']\nsurfaces = ['slack']"),
        offered.replace("operator", "viewer"),
        format!("{offered}\n[[rules]]\nname = 'more'\nverdict = 'ask'\ngrants = ['always']"),
    ] {
        app.reload_with(&stricter).await;
        assert!(!is_covered(&app, &refund()).await, "{stricter}");
    }
    app.reload_with(&offered).await;
    assert!(is_covered(&app, &refund()).await);
}

#[tokio::test]
async fn a_grant_that_was_never_offered_approves_nothing() {
    let rule = "when = 'args.amount > 0'\ngrants = ['session', '1h']";
    let app = Sayso::start_with(&asking(rule)).await;
    let mut destructive = refund();
    destructive["calls"][0]["effect"] = "destructive".into();

    for (submission, term) in [
        (refund(), "always"),
        (refund(), "2h"),
        (refund(), "session"),
        (destructive, "1h"),
        (batch(&["has_no_amount"]), "1h"),
    ] {
        let request = app.agent().asks(submission).await;
        let code = refusal(&app.api(ADA), &request, granting(term), 403).await;
        assert_eq!(code, "grant_not_offered");
        assert_eq!(app.statuses(&request).await, ["pending"]);
    }
}

#[tokio::test]
async fn a_grant_passes_only_its_own_call_of_a_batch() {
    let app = Sayso::start_with(&asking(ALL_TERMS)).await;
    give(&app, MIA, "1h", &batch(&["send_email"])).await;

    let request = app.agent().asks(batch(&["close_ticket", "send_email"])).await;

    assert_eq!(request.statuses(), ["pending", "approved"]);
}
