//! What a request's page shows of a call, and says of what became of it.

use super::*;

const FORMATS: &str = r#"
[tools.issue_refund]
title = "Refund {amount} on order {order}"
[tools.issue_refund.fields]
amount = { as = "money", currency = "EUR", minor_units = true }
order = { label = "Order", link = "https://shop.example.com/orders/{order}" }
"#;

async fn page(app: &Sayso, request: &Request) -> String {
    app.console(VIC).await.reads(&page_of(request)).await
}

#[tokio::test]
async fn a_refund_has_its_title_its_money_and_its_link() {
    let app = Sayso::start_with(FORMATS).await;
    let arguments = json!({"order": "41/../92<b>", "amount": 45_000});
    let request = app.agent().asks(call("issue_refund", arguments)).await;

    let page = page(&app, &request).await;

    page.assert_contains("Refund “450.00 EUR” on order “41/../92&#60;b&#62;”</bdi>");
    page.assert_contains(r#"450.00 EUR</strong> <bdi class="raw">45000</bdi>"#);
    page.assert_contains(r#"href="https://shop.example.com/orders/41%2F..%2F92%3Cb%3E""#);
    page.assert_lacks("<b>");
}

#[tokio::test]
async fn an_edit_of_one_figure_marks_only_that_figure() {
    let app = Sayso::start().await;
    let body = |figure| json!({"body": format!("Dear Ann,\nwe will refund {figure} EUR today.\n")});
    let request = app.agent().asks(call("send_email", body(450))).await;
    app.api(MIA).edits(&request, &body(45).to_string()).await;

    let page = page(&app, &request).await;

    page.assert_contains(&format!("Edited by {MIA}"));
    page.assert_contains("<del>450</del><ins>45</ins>");
}

#[tokio::test]
async fn the_timeline_tells_policy_a_quorum_and_the_agent_apart() {
    let app = Sayso::start_with(&refunds_need("quorum = 2")).await;
    let request = app.agent().asks(refund()).await;
    app.api(VIC).tries_to_approve(&request).await.problem(403);
    app.api(MIA).approves(&request).await;
    app.api(ADA).approves(&request).await;
    let failure = json!({"call": "0", "status": "failed"});
    assert_eq!(app.agent().reports(&request, failure).await.status, 204);
    let cancelled = app.agent().asks(refund()).await;
    app.agent().cancels(&cancelled).await.json(200);

    let told = page(&app, &request).await;

    told.assert_contains(&format!("{VIC} tried to approve, and was refused"));
    told.assert_contains(&format!("Approval from {MIA}, with more needed"));
    told.assert_contains(&format!("Approved by {MIA} and {ADA}"));
    told.assert_contains("The agent reported a failure");
    page(&app, &cancelled).await.assert_contains("Cancelled by the agent");
}

#[tokio::test]
async fn a_verdict_of_policy_is_nobodys_decision() {
    let app = Sayso::start().await;

    for (tool, words) in [("get_order", "Allowed by policy"), ("drop_table", "Denied by policy")] {
        let request = app.agent().asks(call(tool, json!({}))).await;
        let page = page(&app, &request).await;
        page.assert_contains(words);
        page.assert_lacks("<dt>Approval</dt>");
    }
}

#[tokio::test]
async fn a_rejection_or_an_expiry_keeps_the_approval_before_it_and_adds_none() {
    let app = Sayso::start_with(&refunds_need("quorum = 2")).await;
    let rejected = app.agent().asks(refund()).await;
    let expired = app.agent().asks(refund().with(json!({"expires_in": 600}))).await;
    for request in [&rejected, &expired] {
        app.api(MIA).approves(request).await;
    }
    app.api(ADA).rejects(&rejected).await;
    app.advance(std::time::Duration::from_secs(601)).await;

    for (request, words) in [
        (&rejected, format!("This call was rejected by {ADA}.")),
        (&expired, "This call expired before it had enough approvals.".to_owned()),
    ] {
        let page = page(&app, request).await;
        page.assert_contains(&words);
        page.assert_contains(&format!("<strong>{MIA}</strong> approved"));
        page.assert_lacks(&format!("<strong>{ADA}</strong> approved"));
    }
}

#[tokio::test]
async fn the_giver_of_a_grant_did_not_approve_the_calls_that_it_passes() {
    let app = Sayso::start_with(&refunds_need("grants = ['1h']")).await;
    let first = app.agent().asks(refund()).await;
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "1h"}}});
    app.api(MIA).decides(&first, grant).await.json(200);

    let passed = page(&app, &app.agent().asks(refund()).await).await;

    passed.assert_contains(&format!("Passed by a standing approval from {MIA}"));
    passed.assert_lacks("<dt>Approval</dt>");
    passed.assert_lacks("Approved by");
    page(&app, &first).await.assert_contains("A standing approval was given with it");
}

#[tokio::test]
async fn a_question_is_no_rejection_and_stands_beside_the_next_reason() {
    let app = Sayso::start().await;
    let in_thread = |reason: &str| {
        let call =
            json!({"tool": "issue_refund", "arguments": {"amount": 40_000}, "reason": reason});
        json!({"thread": "chat-1", "calls": [call]})
    };
    let first = app.agent().asks(in_thread("It broke.")).await;
    let ask = json!({"rest": {"action": "ask", "comment": "Why the full amount?"}});
    app.api(MIA).decides(&first, ask).await.json(200);
    let second = app.agent().asks(in_thread("Nothing could be saved.")).await;

    let asked = page(&app, &first).await;
    asked.assert_contains(&format!("Sent back by {MIA} with a question"));
    asked.assert_lacks("ejected by");
    let again = page(&app, &second).await;
    let (_, after) = again.split_once("back with a question:").expect("the question");
    let (question, reason) = after.split_once("The agent's reason now").expect("the reason");
    question.assert_contains("Why the full amount?");
    reason.assert_contains("Nothing could be saved.");
}

#[tokio::test]
async fn the_context_holds_the_run_and_the_last_decisions_that_the_reader_may_see() {
    let hidden = "[[rules]]\nname = 'pay'\ntools = ['pay']\nverdict = 'ask'\nviewers = ['hr']\n\
        [[people]]\nemail = 'mia@example.com'\ntier = 'manager'\ngroups = ['hr']\n\
        [[people]]\nemail = 'vic@example.com'\ntier = 'viewer'";
    let app = Sayso::start_with(hidden).await;
    let in_run = |tool, note| call(tool, json!({"note": note})).with(json!({"run": "run-1"}));
    let elsewhere = app.agent().asks(call("deploy", json!({"note": "on-friday"}))).await;
    app.api(MIA).rejects(&elsewhere).await;
    app.agent().asks(in_run("build", "first-step")).await;
    app.agent().asks(in_run("pay", "a-salary")).await;
    let request = app.agent().asks(in_run("deploy", "now")).await;

    let seen = page(&app, &request).await;

    let (decisions, run) = seen.split_once("Earlier in this run").expect("the run");
    decisions.assert_contains("on-friday");
    decisions.assert_contains(&format!("It was rejected by {MIA}."));
    run.assert_contains("first-step");
    seen.assert_lacks("a-salary");
    app.console(MIA).await.reads(&page_of(&request)).await.assert_contains("a-salary");
}
