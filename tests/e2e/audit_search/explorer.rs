//! The console's audit page.

use super::*;

#[tokio::test]
async fn the_page_lists_the_matches_and_downloads_what_the_api_exports() {
    let app = Sayso::start().await;
    refunds(&app).await;
    let mia = app.console(MIA).await;

    let page = mia.reads(&format!("/audit?agent=&{LARGE_REFUNDS}")).await;

    let rows = app.api(MIA).lists(&format!("/audit?{LARGE_REFUNDS}")).await;
    assert_eq!(page.matches("<details>").count(), 3);
    assert_eq!(page.matches("the condition failed here").count(), 1);
    for row in rows {
        page.assert_contains(&format!(r#"href="requests/{}""#, row["request"].text()));
    }
    for format in ["csv", "jsonl"] {
        page.assert_contains(&format!(r#"<button formaction="audit/export/{format}""#));
        let export = app.api(MIA).gets(&format!("/audit?{LARGE_REFUNDS}&format={format}")).await;
        let download = mia.reads(&format!("/audit/export/{format}?agent=&{LARGE_REFUNDS}")).await;
        assert_eq!(download, export.text);
    }
}

#[tokio::test]
async fn a_refused_search_keeps_what_was_typed() {
    let app = Sayso::start().await;

    let reply = app.console(MIA).await.gets("/audit?tool=issue_refund&when=amount").await;

    assert_eq!(reply.status, 422);
    reply.text.assert_contains("when: there is no variable");
    assert_eq!([reply.field("tool"), reply.field("when")], ["issue_refund", "amount"]);
}

#[tokio::test]
async fn rows_stay_text_and_are_only_for_viewers() {
    let app = Sayso::start_with(&format!("agents.support.viewers = ['{MIA}']")).await;
    let markup = "<zebra>";
    let submission = call(markup, json!({markup: markup})).with(json!({"tenant": markup}));
    app.agent().asks(submission).await;
    let (mia, otto) = (app.console(MIA).await, app.console(OTTO).await);

    mia.reads("/audit").await.assert_lacks(markup);
    for path in ["/audit", "/audit/export/csv", "/audit/export/jsonl"] {
        mia.reads(path).await.assert_contains("zebra");
        otto.reads(path).await.assert_lacks("zebra");
        Browser::signed_out(app.url()).gets(path).await.headers["location"]
            .to_str()
            .expect("ASCII")
            .assert_contains("/login");
    }
}
