//! The forms of a request's page.

use super::*;

const APPROVE: &str = r#"value="approve""#;

#[tokio::test]
async fn an_approval_reaches_the_agent_and_is_audited_as_from_the_console() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let mia = app.console(MIA).await;

    let reply = mia.acts(&request, "approve", &[("comment", "Checked\r\ntwice")]).await;

    assert_eq!(app.resume.hears().await.only_call()["comment"], "Checked\ntwice");
    let page = mia.reads(reply.headers["location"].to_str().unwrap()).await;
    page.assert_contains("You approved the call.");
    page.assert_contains(&format!("Approved by {MIA}"));
    app.audited(&request, "approved").await.to_string().assert_contains(r#""surface":"console""#);
}

#[tokio::test]
async fn the_gate_refuses_what_the_page_does_not_offer() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund().with(json!({"requested_by": ADA}))).await;

    for (email, why) in [(ADA, "You asked for this call"), (VIC, "needs the manager tier")] {
        let browser = app.console(email).await;
        let page = browser.reads(&page_of(&request)).await;
        page.assert_contains(why);
        page.assert_lacks(APPROVE);
        for action in ["approve", "edit", "preview", "reveal"] {
            let reply = browser.acts(&request, action, &[("arguments", "{}")]).await;
            assert_eq!(reply.status, 403, "{email} {action}");
        }
    }

    assert_eq!(app.statuses(&request).await, ["pending"]);
    assert_eq!(app.audited(&request, "refused").await.items().len(), 8);
}

#[tokio::test]
async fn a_link_counts_as_console_and_never_as_sso() {
    for (surfaces, status) in [("['console']", 303), ("['sso']", 403), ("['api']", 403)] {
        let app = Sayso::start_with(&refunds_need(&format!("surfaces = {surfaces}"))).await;
        let request = app.agent().asks(refund()).await;

        assert_eq!(app.console(MIA).await.acts(&request, "approve", &[]).await.status, status);
    }
}

#[tokio::test]
async fn whoever_loses_a_race_is_told_who_won() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    app.api(ADA).rejects(&request).await;

    let reply = app.console(MIA).await.acts(&request, "approve", &[]).await;

    assert_eq!(reply.status, 409);
    reply.text.assert_contains(&format!("Nothing changed: this call was rejected by {ADA}"));
}

#[tokio::test]
async fn an_edit_is_shown_as_a_diff_before_it_counts_and_keeps_digits_and_secrets() {
    let app = Sayso::start().await;
    let arguments = r#"{"order":18446744073709551617,"amount":400,"token":"s3cret-value"}"#;
    let submission = format!(r#"{{"calls":[{{"tool":"refund","arguments":{arguments}}}]}}"#);
    let request = app.agent().asks(submission).await;
    let mia = app.console(MIA).await;
    let typed = |amount| {
        [("argument0", "18446744073709551617"), ("argument1", amount), ("argument2", "[hidden]")]
    };

    let mistyped = mia.acts(&request, "preview", &typed("4o")).await;
    assert_eq!((mistyped.status, mistyped.field("argument1").as_str()), (422, "4o"));
    mistyped.text.assert_contains("amount: expected a number");
    let preview = mia.acts(&request, "preview", &typed("40")).await;
    preview.text.assert_contains("<del>400</del>");
    preview.text.assert_contains("<ins>40</ins>");
    preview.text.assert_lacks("s3cret-value");
    assert_eq!(app.statuses(&request).await, ["pending"]);
    mia.acts(&request, "edit", &[("arguments", &preview.field("arguments"))]).await;

    app.resume.next_try().await.body.assert_contains(&arguments.replace("400", "40"));
}

#[tokio::test]
async fn approve_over_a_changed_field_approves_nothing() {
    let app = Sayso::start_with(&refunds_need("grants = ['1h']")).await;
    let request = app.agent().asks(call("issue_refund", json!({"amount": 40_000}))).await;
    let mia = app.console(MIA).await;

    for grant in ["", "1h arguments"] {
        let typed = [("argument0", "25000"), ("grant", grant), ("comment", "Not the shipping")];
        let preview = mia.acts(&request, "approve", &typed).await.text;
        preview.assert_contains("Nothing is approved yet");
        preview.assert_contains("<ins>25000</ins>");
        preview.assert_contains("Not the shipping</textarea>");
        assert_eq!(preview.contains("no standing approval"), !grant.is_empty());
    }
    let mistyped = mia.acts(&request, "approve", &[("argument0", "25,000")]).await;
    assert_eq!((mistyped.status, mistyped.field("argument0").as_str()), (422, "25,000"));
    assert_eq!(app.statuses(&request).await, ["pending"]);

    mia.acts(&request, "approve", &[("argument0", "40000 ")]).await;
    assert_eq!(app.statuses(&request).await, ["approved"]);
}

#[tokio::test]
async fn an_untouched_field_does_not_undo_the_edit_of_someone_else() {
    let app = Sayso::start_with(&refunds_need("quorum = 2")).await;
    let request = app.agent().asks(call("issue_refund", json!({"amount": 40_000}))).await;
    let mia = app.console(MIA).await;
    let digest = mia.gets(&page_of(&request)).await.field("digest_argument0");
    app.api(OTTO).edits(&request, r#"{"amount":9000}"#).await;

    let untouched = [("argument0", "40000"), ("digest_argument0", digest.as_str())];
    let reply = mia.acts(&request, "approve", &untouched).await;

    assert_eq!((reply.status, reply.field("argument0").as_str()), (409, "9000"));
}

#[tokio::test]
async fn edit_fields_are_left_out_where_they_would_make_the_form_too_large() {
    let app = Sayso::start_with("limits.body_bytes = 20000").await;
    let request = app.agent().asks(call("plot", json!({"points": vec![0; 9_000]}))).await;

    let page = app.console(MIA).await.reads(&page_of(&request)).await;

    page.assert_contains(APPROVE);
    page.assert_lacks("Edit the arguments");
}

#[tokio::test]
async fn a_page_from_before_an_edit_approves_nothing() {
    let app = Sayso::start_with(&refunds_need("quorum = 2")).await;
    let request = app.agent().asks(refund()).await;
    app.api(OTTO).edits(&request, r#"{"amount":9000}"#).await;

    let reply =
        app.console(MIA).await.acts(&request, "approve", &[("comment", "Fine by me")]).await;

    assert_eq!(reply.status, 409);
    reply.text.assert_contains("<ins>9000</ins>");
    reply.text.assert_contains("Fine by me</textarea>");
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn covered_text_is_read_before_approve_is_offered_and_that_is_audited() {
    let app = Sayso::start().await;
    let arguments = json!({"password": "DROP TABLE users", "sql": "SELECT 1; DROP TABLE users"});
    let request = app.agent().asks(call("run_sql", arguments)).await;
    let mia = app.console(MIA).await;

    let page = mia.reads(&page_of(&request)).await;
    page.assert_lacks(APPROVE);
    page.assert_lacks("DROP TABLE");
    let read = mia.acts(&request, "read", &[]).await.text;

    read.assert_contains("SELECT 1; DROP TABLE users");
    read.assert_contains(APPROVE);
    assert_eq!(app.audited(&request, "revealed").await.items().len(), 1);
}

#[tokio::test]
async fn a_stop_rejects_the_rest() {
    let app = Sayso::start().await;
    let request = app.agent().asks(batch(&["refund", "deploy"])).await;

    app.console(MIA).await.acts(&request, "stop", &[]).await;

    let heard = app.resume.hears().await;
    assert_eq!((heard.statuses(), &heard["stop"]), (vec!["rejected"; 2], &json!(true)));
}
