//! Only an approval that a person gave the call itself is a vote.

use super::*;

#[tokio::test]
async fn a_rejection_is_no_vote_and_keeps_the_approval_before_it() {
    let app = Sayso::start_with(&asking("quorum = 2")).await;
    let request = app.agent().asks(refund()).await;
    app.api(MIA).approves(&request).await;

    app.api(OTTO).rejects(&request).await;

    let page = app.console(ADA).await.reads_words_of(&request).await;
    page.assert_contains(&format!("{MIA} approved"));
    page.assert_lacks(&format!("{OTTO} approved"));
    let rejection = json!({"actor": OTTO, "detail": {"voters": [{"person": OTTO}]}});
    app.audited(&request, "rejected").await.assert_has(json!([rejection]));
    let stats = app.api("auditor").gets("/stats").await.json(200);
    let of = |person| stats["reviewers"].items().iter().find(|it| it["person"] == person).unwrap();
    of(MIA).assert_has(json!({"approved": 1, "rejected": 0}));
    of(OTTO).assert_has(json!({"approved": 0, "rejected": 1}));
}

#[tokio::test]
async fn the_giver_of_a_grant_did_not_vote_on_the_calls_that_it_passes() {
    let app = Sayso::start_with(&asking("grants = ['always']")).await;
    let grant = only(json!({"action": "approve", "grant": "always"}));
    app.api(MIA).decides(&app.agent().asks(refund()).await, grant).await.json(200);

    let passed = app.agent().asks(refund()).await;

    let page = app.console(ADA).await.reads_words_of(&passed).await;
    page.assert_contains("standing grant");
    page.assert_lacks(&format!("{MIA} approved"));
}
