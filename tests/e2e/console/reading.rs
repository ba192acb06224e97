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
