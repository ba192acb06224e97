//! Sending a call back with a question.

use super::*;

const WHY: &str = "Why the full amount?";

fn question(text: &str) -> Value {
    json!({"action": "ask", "comment": text})
}

fn in_thread(submission: Value) -> Value {
    submission.with(json!({"thread": "conv-1"}))
}

async fn sent_back(app: &Sayso, submission: &Value) -> Request {
    let request = app.agent().asks(submission).await;
    app.api(ADA).decides(&request, only(question(WHY))).await.json(200);
    request
}

/// The question that each call of the request carries, as an admin reads it.
async fn carried(app: &Sayso, request: &Request) -> Value {
    let shown = app.api(ADA).gets(&format!("/requests/{}", request.id())).await.json(200);
    let calls = shown["calls"].items().iter();
    calls.map(|call| call["review"]["earlier_question"]["question"].clone()).collect()
}

#[tokio::test]
async fn a_question_settles_the_call_and_tells_the_model_to_answer() {
    let app = Sayso::start().await;

    let request = sent_back(&app, &refund()).await;

    let heard = app.resume.hears().await;
    let call = heard.only_call();
    call.assert_has(json!({"status": "rejected", "via": "person", "by": [ADA], "question": WHY}));
    call["message"].text().assert_contains(&format!(
        "was not run: the call was sent back by {ADA} with a question. Question: \"{WHY}\" Answer \
         the question and ask again"
    ));
    app.agent().claims(&request, "0", "worker").await.problem(409);
    let row = json!({"actor": ADA, "detail": {"question": WHY, "voters": [{"person": ADA}]}});
    app.audited(&request, "rejected").await.assert_has(json!([row]));
    app.verify_audit().await;
}

#[tokio::test]
async fn a_rejection_with_a_comment_is_no_question() {
    let app = Sayso::start().await;
    let request = app.agent().asks(in_thread(refund())).await;

    app.api(MIA).decides(&request, only(json!({"action": "reject", "comment": WHY}))).await;

    let heard = app.resume.hears().await;
    heard.only_call().assert_has(json!({"status": "rejected", "question": null}));
    heard.only_call()["message"].text().assert_lacks("ask again");
    assert!(app.audited(&request, "rejected").await[0]["detail"].get("question").is_none());
    assert_eq!(carried(&app, &app.agent().asks(in_thread(refund())).await).await, json!([null]));
}

#[tokio::test]
async fn a_faulty_question_changes_nothing() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let faults = [
        (MIA, json!({"action": "ask"}), 422, "comment_required"),
        (MIA, question(" \n"), 422, "comment_required"),
        (MIA, question(WHY).with(json!({"arguments": {}})), 422, "invalid"),
        (MIA, question(WHY).with(json!({"grant": "1h"})), 422, "invalid"),
        (MIA, question(WHY).with(json!({"revision": 2})), 409, "stale_revision"),
        (OTTO, question(WHY), 403, "tier_too_low"),
    ];

    for (person, decision, status, code) in faults {
        assert_eq!(refusal(&app.api(person), &request, decision, status).await, code);
    }
    let stopped =
        app.api(MIA).decides(&request, json!({"rest": question(WHY), "stop": true})).await;

    stopped.problem(422)["detail"].text().assert_says("a stopped run cannot answer");
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn a_run_that_is_stopped_after_a_question_is_not_told_to_ask_again() {
    let app = Sayso::start().await;
    let request = app.agent().asks(batch(&["send_email", "restart"])).await;
    app.api(MIA).decides(&request, only(question(WHY))).await.json(200);

    app.api(MIA).decides(&request, json!({"stop": true})).await.json(200);

    let heard = app.resume.hears().await;
    heard["calls"][0]["message"].text().assert_contains("do not continue");
    heard["calls"][0]["message"].text().assert_lacks("ask again");
}

#[tokio::test]
async fn a_secret_of_the_call_is_masked_in_the_question() {
    const SECRET: &str = "made-up-password-1234";
    let app = Sayso::start().await;
    let submission = in_thread(call("log_in", json!({"password": SECRET})));
    let request = app.agent().asks(&submission).await;

    app.api(MIA).decides(&request, only(question(&format!("Why {SECRET}?")))).await.json(200);

    let next = carried(&app, &app.agent().asks(&submission).await).await;
    next[0].text().assert_contains("Why ");
    next[0].text().assert_lacks(SECRET);
    app.api("auditor").gets("/audit").await.text.assert_lacks(SECRET);
}

#[tokio::test]
async fn only_the_next_call_of_the_tool_in_the_conversation_carries_the_question() {
    for label in ["thread", "run"] {
        let app = Sayso::start().await;
        let here = |submission: Value| submission.with(json!({label: "one", "tenant": "acme"}));
        let first = sent_back(&app, &here(refund())).await;
        let others = [
            app.agent().asks(here(batch(&["send_email"]))).await,
            app.agent().asks(here(refund()).with(json!({label: "two"}))).await,
            app.agent().asks(here(refund()).with(json!({"tenant": "globex"}))).await,
            app.agent_named("billing").asks(here(refund())).await,
        ];
        for _ in 0..12 {
            app.agent().asks(here(lookup())).await;
        }

        let answer = app.agent().asks(here(refund())).await;

        let shown = app.api(VIC).gets(&format!("/requests/{}", answer.id())).await.json(200);
        let earlier = json!({"by": ADA, "question": WHY, "request": first.id()});
        shown["calls"][0]["review"]
            .assert_has(json!({"earlier_question": earlier, "earlier_rejection": null}));
        app.api(MIA).approves(&answer).await;
        let later = app.agent().asks(here(refund())).await;
        for request in others.iter().chain([&later]) {
            assert_eq!(carried(&app, request).await, json!([null]), "{label}: {}", request.0);
        }
    }
}

#[tokio::test]
async fn a_question_stays_open_if_nobody_decided_on_its_answer() {
    let app = Sayso::start().await;
    sent_back(&app, &in_thread(refund())).await;
    let answer = app.agent().asks(in_thread(refund())).await;

    app.agent().cancels(&answer).await.json(200);

    assert_eq!(carried(&app, &app.agent().asks(in_thread(refund())).await).await, json!([WHY]));
}

#[tokio::test]
async fn each_call_of_a_batch_gets_its_own_question_back() {
    let app = Sayso::start().await;
    let mails = |people: [&str; 2]| {
        let calls = people.map(|to| json!({"tool": "send_email", "arguments": {"to": to}}));
        in_thread(json!({"calls": calls}))
    };
    let request = app.agent().asks(mails(["ann", "bob"])).await;
    let questions = json!({"decisions": {"0": question("Why Ann?"), "1": question("Why Bob?")}});
    app.api(MIA).decides(&request, questions).await.json(200);

    let answer = app.agent().asks(mails(["bob", "ann"])).await;

    assert_eq!(carried(&app, &answer).await, json!(["Why Bob?", "Why Ann?"]));
}

#[tokio::test]
async fn a_question_keeps_to_the_audience_of_its_call() {
    for limit in ["private = true", "viewers = ['security']"] {
        let app = Sayso::start_with(&asking(&format!("when = 'has(args.name)'\n{limit}"))).await;
        let limited = in_thread(call("pay", json!({"name": "zebra"})));
        sent_back(&app, &limited).await;

        let open = app.agent().asks(in_thread(call("pay", json!({})))).await;
        let alike = app.agent().asks(&limited).await;

        assert_eq!(carried(&app, &open).await, json!([null]), "{limit}");
        assert_eq!(carried(&app, &alike).await, json!([WHY]), "{limit}");
    }
}

#[tokio::test]
async fn a_question_is_taken_off_a_call_when_its_own_rule_becomes_limited() {
    let rule = "when = 'has(args.name)'";
    let mut app = Sayso::start_with(&asking(rule)).await;
    sent_back(&app, &in_thread(call("pay", json!({"name": "zebra"})))).await;
    let open = app.agent().asks(in_thread(call("pay", json!({})))).await;
    assert_eq!(carried(&app, &open).await, json!([WHY]));

    app.reload_with(&asking(&format!("{rule}\nviewers = ['security']"))).await;

    assert_eq!(carried(&app, &open).await, json!([null]));
}

#[tokio::test]
async fn the_figures_count_questions_apart_from_rejections() {
    let app = Sayso::start().await;
    for _ in 0..2 {
        sent_back(&app, &refund()).await;
    }
    app.api(ADA).rejects(&app.agent().asks(refund()).await).await;
    app.api(ADA).approves(&app.agent().asks(refund()).await).await;

    let stats = app.api("auditor").gets("/stats").await.json(200);

    let counts = json!({"approved": 1, "rejected": 1, "asked_back": 2, "rejection_rate": 0.25});
    let reviewer = json!({"person": ADA, "decisions": 4, "rejected": 1, "asked_back": 2});
    stats.assert_has(json!({
        "pending": 0, "outcomes": counts, "tools": [counts], "rules": [counts],
        "reviewers": [reviewer],
    }));
    let page = app.console(ADA).await.reads("/insights").await;
    page.assert_contains("1 rejected by a person, and 2 sent back with a question");
}
