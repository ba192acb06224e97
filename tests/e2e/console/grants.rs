//! Listing and revoking grants.

use super::*;

const ANOTHER: &str = "Another grant for issue_refund is still in force";

/// A server on which Mia has given this many equal grants.
async fn granted(count: usize) -> (Sayso, Browser) {
    let app = Sayso::start_with(&refunds_need("grants = ['1h']")).await;
    let mut requests = Vec::new();
    for _ in 0..count {
        requests.push(app.agent().asks(refund()).await);
    }
    for request in &requests {
        let grant = json!({"decisions": {"0": {"action": "approve", "grant": "1h"}}});
        app.api(MIA).decides(request, grant).await.json(200);
    }
    let mia = app.console(MIA).await;
    (app, mia)
}

async fn revokes_newest(browser: &Browser) -> String {
    let grant = browser.gets("/grants").await.field("grant");
    browser.follows(&browser.posts("/grants", &[("grant", &grant)]).await).await
}

#[tokio::test]
async fn a_grant_is_revoked_only_by_someone_who_could_have_given_it() {
    let (app, mia) = granted(1).await;
    let grant = mia.gets("/grants").await.field("grant");

    assert_eq!(app.console(VIC).await.posts("/grants", &[("grant", &grant)]).await.status, 403);
    assert_eq!(app.agent().asks(refund()).await.statuses(), ["approved"]);

    revokes_newest(&mia).await.assert_contains("No grants are in force");
    assert_eq!(app.agent().asks(refund()).await.statuses(), ["pending"]);
}

#[tokio::test]
async fn revoking_one_of_two_equal_grants_says_that_the_other_stands() {
    let (app, mia) = granted(2).await;

    revokes_newest(&mia).await.assert_contains(ANOTHER);
    assert_eq!(app.agent().asks(refund()).await.statuses(), ["approved"]);

    revokes_newest(&mia).await.assert_lacks(ANOTHER);
    assert_eq!(app.agent().asks(refund()).await.statuses(), ["pending"]);
}

#[tokio::test]
async fn a_double_click_and_a_reload_are_one_revocation() {
    let (app, mia) = granted(1).await;
    let grant = mia.gets("/grants").await.field("grant");
    let form = [("grant", grant.as_str())];

    let (one, other) = tokio::join!(mia.posts("/grants", &form), mia.posts("/grants", &form));

    assert_eq!(one.status, 303);
    mia.follows(&other).await.assert_contains("Revoked.");
    mia.follows(&other).await.assert_lacks("role=\"alert\"");
    assert_eq!(app.api("auditor").lists("/audit?event=revoked").await.len(), 1);
    // Nobody else is told that they revoked it.
    assert_eq!(app.console(ADA).await.posts("/grants", &form).await.status, 404);
}
