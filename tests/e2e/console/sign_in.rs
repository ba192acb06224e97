//! What a sign-in begins, ends and records.

use super::*;

fn cookie(reply: &Reply) -> &str {
    assert_eq!(reply.status, 303, "{}", reply.text);
    reply.headers["set-cookie"].to_str().expect("ASCII")
}

#[tokio::test]
async fn a_double_click_on_a_link_gives_one_session_to_that_page_alone() {
    let app = Sayso::start().await;
    let link = app.sign_in_link(MIA).await;
    let (browser, path) = (Browser::signed_out(app.url()), link_path(&link));
    let nonce = browser.gets(path).await.field("nonce");
    let another_page = browser.gets(path).await.field("nonce");
    let form = [("nonce", nonce.as_str())];

    let (one, other) = tokio::join!(browser.posts(path, &form), browser.posts(path, &form));

    assert_eq!(cookie(&one), cookie(&other));
    assert_eq!(cookie(&one), cookie(&browser.posts(path, &form).await));
    json!(app.api("auditor").lists("/audit?event=signed_in").await)
        .assert_has(json!([{"actor": MIA, "via": "person", "detail": {"method": "link"}}]));
    assert_eq!(browser.posts(path, &[("nonce", &another_page)]).await.status, 410);
    app.advance(minutes(2)).await;
    assert_eq!(browser.posts(path, &form).await.status, 410);
}

#[tokio::test]
async fn a_second_link_ends_the_session_that_the_browser_had_and_no_other() {
    let app = Sayso::start().await;
    let (first, elsewhere) = (app.console(MIA).await, app.console(MIA).await);
    assert_eq!(first.posts("/login/spent", &[]).await.status, 410);
    first.reads("/").await;

    let second = first.clone().follows_link(&app.sign_in_link(ADA).await).await;

    assert_eq!(first.gets("/").await.status, 303);
    second.reads("/").await.assert_contains(ADA);
    elsewhere.reads("/").await.assert_contains(MIA);
}

#[tokio::test]
async fn someone_without_a_tier_is_told_so_and_can_sign_out() {
    let people = format!("people = [{{ email = '{ADA}', tier = 'admin' }}, {{ email = '{VIC}' }}]");
    let app = Sayso::start_with(&people).await;
    let mut vic = app.console(VIC).await;

    for path in ["/", "/requests", "/audit/export/csv"] {
        let reply = vic.gets(path).await;
        assert_eq!(reply.status, 403);
        for words in ["You have no tier", VIC, "viewer, operator, manager, admin", "Sign out"] {
            reply.text.assert_contains(words);
        }
    }
    let token = std::mem::take(&mut vic.token);
    assert_eq!(vic.posts("/logout", &[]).await.status, 403);
    vic.token = token;
    assert_eq!(vic.posts("/logout", &[]).await.headers["location"], "/login");

    assert_eq!(vic.gets("/").await.headers["location"], "/login");
}
