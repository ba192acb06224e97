//! What the pages show, and to whom.

use super::*;

#[tokio::test]
async fn a_request_is_hidden_on_every_page_from_those_outside_its_viewers() {
    let rule = refunds_need(&format!("viewers = ['{MIA}']\ngrants = ['1h']"));
    let app = Sayso::start_with(&rule).await;
    app.resume.answers_from_now_on(Answer::Status(410));
    let run = json!({"run": "r-1"});
    let secret = app.agent().asks(refund().with(run.clone())).await;
    let sibling = app.agent().asks(call("deploy", json!({})).with(run)).await;
    let (mia, ada) = (app.console(MIA).await, app.console(ADA).await);
    mia.acts(&secret, "approve", &[("grant", "1h arguments")]).await;
    app.agent().awaits(&secret, "delivery", "failed").await;

    for path in ["/requests", "/grants", "/deliveries", &page_of(&sibling)] {
        mia.reads(path).await.assert_contains(secret.id());
        ada.reads(path).await.assert_lacks(secret.id());
    }
    assert_eq!(ada.gets(&page_of(&secret)).await.status, 403);
}

#[tokio::test]
async fn the_policy_is_shown_with_its_warnings_and_no_secret() {
    let blanket = "[[rules]]\nname = 'everything'\nverdict = 'allow'\n";
    let app = Sayso::start_with(&(refunds_need("when = 'args.amount == 7'\n") + blanket)).await;

    let page = app.console(VIC).await.reads("/policy").await;

    for words in
        ["args.amount == 7", "<strong>Warning.</strong>", "everything", "operator or above"]
    {
        page.assert_contains(words);
    }
    page.assert_lacks(&secret_of("support"));
}

#[tokio::test]
async fn a_long_list_is_paged_and_keeps_its_filter() {
    let app = Sayso::start().await;
    let oldest = app.agent().asks(refund()).await;
    let other = app.agent().asks(lookup()).await;
    for _ in 0..50 {
        app.agent().asks(refund()).await;
    }
    let mia = app.console(MIA).await;

    let first = mia.reads("/requests?status=&tool=+Issue_Refund").await;
    first.assert_lacks(oldest.id());
    let (_, older) = first.split_once(r#"<a class="button" href=""#).unwrap();
    let older = older.split('"').next().unwrap().replace("&#38;", "&");

    let second = mia.reads(&format!("/{older}")).await;
    second.assert_contains(oldest.id());
    second.assert_lacks(other.id());
}
