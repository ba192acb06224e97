//! The same review in `sayso review` and `sayso grants`.

use super::*;

async fn review(app: &Sayso, person: &str, typed: &'static str) -> String {
    app.cli(person).typing(typed).run(&["review"]).await.success()
}

#[tokio::test]
async fn a_second_reviewer_sees_the_first_ones_edit_and_vote() {
    let app = Sayso::start_with(&asking("quorum = 2")).await;
    app.agent().asks(call("pay", json!({"amount": 900, "token": "tok-5f1c9a77e2"}))).await;

    let typed = "e\r\n[1]\r\n{\"amount\": 1.10, \"token\": \"[hidden]\"}\r\nToo much\r\n";
    let first = review(&app, MIA, typed).await;
    let second = review(&app, ADA, "a\n").await;

    first.assert_contains("Arguments: ");
    first.assert_contains("waits for more");
    for words in ["2 people", MIA, "amount: [-900-]{+1.10+}", "is approved"] {
        second.assert_contains(words);
    }
    let callback = app.resume.next_try().await;
    callback.body.assert_contains(r#"{"amount":1.10,"token":"tok-5f1c9a77e2"}"#);
    callback.request().only_call().assert_has(json!({"by": [MIA, ADA], "comment": "Too much"}));
}

#[tokio::test]
async fn an_edit_that_a_stricter_rule_refuses_can_be_tried_again() {
    let strict = "when = 'args.amount > 500000'\nrequire_comment = true";
    let app = Sayso::start_with(&asking(strict)).await;
    app.agent().asks(refund()).await;

    let typed = "e\n{\"amount\":600000}\n\ne\n{\"amount\":600000}\nTwo orders\n";
    review(&app, MIA, typed).await.assert_contains("Refused: This call is approved only with a");

    let call = json!({"arguments": {"amount": 600_000}, "comment": "Two orders"});
    app.resume.hears().await.only_call().assert_has(call);
}

#[tokio::test]
async fn a_required_comment_is_asked_for_until_it_is_given() {
    let app = Sayso::start_with(&asking("require_comment = true")).await;
    let request = app.agent().asks(refund()).await;

    review(&app, MIA, "a\n\n").await;
    assert_eq!(app.statuses(&request).await, ["pending"]);
    review(&app, MIA, "a\n\nPhoto checked\n").await;

    assert_eq!(app.resume.hears().await.only_call()["comment"], "Photo checked");
}

#[tokio::test]
async fn hidden_values_are_shown_on_request_to_those_who_could_approve() {
    let app = Sayso::start().await;
    let request = app.agent().asks(call("run_job", json!({"secret": "rm -rf data"}))).await;

    review(&app, OTTO, "s\n").await.assert_lacks("rm -rf");
    review(&app, VIC, "v\ns\n").await.assert_lacks("rm -rf");
    review(&app, OTTO, "v\ns\n").await.assert_contains("rm -rf data");

    app.audited(&request, "revealed").await.assert_has(json!([{"actor": OTTO}]));
}

#[tokio::test]
async fn an_earlier_rejection_is_shown() {
    let app = Sayso::start().await;
    let submission = refund().with(json!({"thread": "conv-1"}));
    app.agent().asks(&submission).await;
    review(&app, MIA, "r\nOffer a voucher\n").await;
    app.agent().asks(&submission).await;

    let printed = review(&app, ADA, "s\n").await;

    printed.assert_contains("rejected the same call in this conversation: Offer a voucher");
}

#[tokio::test]
async fn a_grant_is_given_listed_and_revoked() {
    let app = Sayso::start_with(&asking("grants = ['1h', 'always']")).await;
    app.agent().asks(refund()).await;

    review(&app, MIA, "2\n").await.assert_contains("[2] approve this exact call until revoked");

    assert_eq!(app.agent().asks(refund()).await.only_call()["via"], "grant");
    let table = app.cli("auditor").run(&["grants"]).await.success();
    for words in ["issue_refund", "until revoked", MIA] {
        table.assert_contains(words);
    }
    let id = table.split_whitespace().find(|word| word.starts_with("grant_")).expect("an id");
    app.cli("auditor").run(&["grants", "revoke", id]).await.failure().assert_contains("manage");
    app.cli("ops").run(&["grants", "revoke", id]).await.success().assert_contains("Revoked");
    assert_eq!(app.agent().asks(refund()).await.statuses(), ["pending"]);
}

#[tokio::test]
async fn a_call_is_shown_with_its_title_money_link_and_real_lines() {
    let formats = r#"
        [tools.pay]
        title = "Pay {amount}"
        fields.amount = { as = "money", currency = "EUR", minor_units = true }
        fields.order = { link = "https://shop.example.com/orders/{order}" }
    "#;
    let app = Sayso::start_with(formats).await;
    let arguments = json!({"amount": 45000, "order": "a/b", "note": "Say \"hi\".\namount: 1"});
    let call =
        json!({"tool": "pay", "arguments": arguments, "reason": "Broken.\nNeeds     nobody"});
    app.agent().asks(json!({"calls": [call]})).await;

    let printed = review(&app, MIA, "s\n").await;

    for part in [
        "Approval needed: Pay “450.00 EUR”\n  Tool      pay\n",
        "  Reason    Broken.\n            Needs     nobody\n",
        "    amount: 450.00 EUR (45000)\n",
        "    1┊ Say \"hi\".\n    2┊ amount: 1\n",
        "https://shop.example.com/orders/a%2Fb",
    ] {
        printed.assert_contains(part);
    }
}

#[tokio::test]
async fn a_question_goes_to_the_agent_and_stands_beside_its_answer() {
    let app = Sayso::start().await;
    let submission = refund().with(json!({"thread": "conv-1"}));
    app.agent().asks(&submission).await;

    let first = review(&app, MIA, "?\n\n?\nWhy the full amount?\n").await;
    let heard = app.resume.hears().await;
    app.agent().asks(&submission).await;
    let second = review(&app, ADA, "s\n").await;

    first.assert_contains("The call is sent back with your question.");
    heard.only_call().assert_has(json!({"status": "rejected", "question": "Why the full amount?"}));
    second.assert_contains(&format!("Asked     {MIA}: Why the full amount?"));
    second.assert_contains(&format!("Decided   issue_refund was sent back by {MIA}"));
}
