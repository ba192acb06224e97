//! Signing in by a link, staying signed in, and what keeps other sites out.

use reqwest::Method;

use super::*;

const PAGES: [&str; 5] = ["/", "/requests", "/grants", "/deliveries", "/policy"];

fn leads_to_sign_in(reply: &Reply) -> bool {
    reply.status == 303 && reply.headers["location"].as_bytes().starts_with(b"/login")
}

#[tokio::test]
async fn nothing_is_shown_or_decided_without_a_session() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let nobody = Browser::signed_out(app.url());

    for path in PAGES.into_iter().chain([page_of(&request).as_str()]) {
        assert!(leads_to_sign_in(&nobody.gets(path).await), "{path}");
    }
    assert!(leads_to_sign_in(&nobody.acts(&request, "approve", &[]).await));
    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn a_link_survives_previews_and_then_works_once() {
    let app = Sayso::start().await;
    let link = app.sign_in_link("Mia@Example.com").await;
    let (browser, path) = (Browser::signed_out(app.url()), link_path(&link));

    for method in [Method::GET, Method::HEAD, Method::GET] {
        let preview = Reply::to(browser.request(method, path)).await;
        assert!(preview.status == 200 && !preview.headers.contains_key("set-cookie"));
    }
    let (one, other) = tokio::join!(browser.posts(path, &[]), browser.posts(path, &[]));

    let mut statuses = [one.status, other.status];
    statuses.sort();
    assert_eq!(statuses, [303, 410]);
    app.log().assert_lacks(path.trim_start_matches("/login/"));
}

#[tokio::test]
async fn a_link_is_no_session_and_is_only_for_listed_people() {
    let app = Sayso::start().await;
    let link = app.sign_in_link(MIA).await;
    let cookie = format!("sayso_session={}", link_path(&link).trim_start_matches("/login/"));

    let as_cookie =
        Browser::signed_out(app.url()).request(Method::GET, "/").header("cookie", cookie);

    assert!(leads_to_sign_in(&Reply::to(as_cookie).await));
    app.cli(MIA).run(&["login", STRANGER]).await.failure().assert_contains("not in [[people]]");
}

#[tokio::test]
async fn a_session_outlives_its_server_and_ends_for_good_with_its_person() {
    let mut app = Sayso::start().await;
    let (mia, ada) = (app.console(MIA).await, app.console(ADA).await);
    app.restart().await;
    let (mia, ada) = (mia.moved_to(app.url()), ada.moved_to(app.url()));
    mia.reads("/").await.assert_contains(MIA);

    let admin = |email: &str| format!("{{ email = '{email}', tier = 'admin' }}");
    app.reload_with(&format!("people = [{}]", admin(ADA))).await;
    assert!(leads_to_sign_in(&mia.gets("/").await));
    app.reload_with(&format!("people = [{}, {}]", admin(ADA), admin(MIA))).await;
    assert!(leads_to_sign_in(&mia.gets("/").await));

    assert_eq!(ada.gets("/").await.status, 200);
    ada.posts("/logout", &[]).await;
    assert!(leads_to_sign_in(&ada.gets("/").await));
}

#[tokio::test]
async fn a_form_needs_its_own_sessions_token_and_our_own_origin() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let (mia, ada) = (app.console(MIA).await, app.console(ADA).await);
    let post = |token: &str| {
        let fields =
            [("token", token), ("action", "approve"), ("position", "0"), ("revision", "1")];
        mia.request(Method::POST, &page_of(&request)).form(&fields)
    };
    let link = app.sign_in_link(OTTO).await;

    for forged in [
        post(""),
        post(&ada.token),
        post(&mia.token).header("origin", "https://other.example"),
        post(&mia.token).header("origin", "null"),
        post(&mia.token).header("sec-fetch-site", "same-site"),
        mia.request(Method::POST, link_path(&link)).header("sec-fetch-site", "cross-site"),
    ] {
        assert_eq!(Reply::to(forged).await.status, 403);
    }

    assert_eq!(app.statuses(&request).await, ["pending"]);
    assert_eq!(Reply::to(post(&mia.token).header("origin", app.url())).await.status, 303);
}

#[tokio::test]
async fn every_page_forbids_framing_and_foreign_content_and_reading_changes_nothing() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let mia = app.console(MIA).await;
    let before = app.verify_audit().await;

    let with_a_form =
        format!("{}?action=approve&position=0&revision=1&token={}", page_of(&request), mia.token);
    for path in PAGES.into_iter().chain([&with_a_form, "/login", "/requests/none"]) {
        let headers = mia.gets(path).await.headers;
        let policy = headers["content-security-policy"].to_str().unwrap();
        policy.assert_contains("default-src 'none'");
        policy.assert_contains("frame-ancestors 'none'");
        policy.assert_lacks("unsafe");
        assert_eq!(headers["cache-control"], "no-store");
    }

    assert_eq!(app.verify_audit().await, before);
}

#[tokio::test]
async fn behind_https_and_a_path_the_cookie_is_secure_and_links_keep_the_path() {
    let app = Sayso::start_with("public_url = 'https://tools.example/sayso'").await;
    let link = app.sign_in_link(MIA).await;
    let browser = Browser::signed_out(app.url());

    browser.reads(link_path(&link)).await.assert_contains(r#"<base href="/sayso/">"#);
    let headers = browser.posts(link_path(&link), &[]).await.headers;

    assert!(link.starts_with("https://tools.example/sayso/login/"), "{link}");
    assert_eq!(headers["location"], "/sayso/");
    for part in ["__Host-sayso_session=", "Secure", "HttpOnly", "SameSite=Lax"] {
        headers["set-cookie"].to_str().unwrap().assert_contains(part);
    }
}
