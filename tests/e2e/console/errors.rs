//! A mistake in an address gets a page that names it.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_mistyped_address_gets_a_page_with_the_cause_and_the_way_on() {
    let app = Sayso::start().await;
    let mia = app.console(MIA).await;

    for (path, status, cause) in [
        ("/audits", 404, "no page at this address"),
        ("/audit/", 404, "no page at this address"),
        ("/audit/export/xml", 404, "no page at this address"),
        ("/requests/%ff", 404, "no page at this address"),
        ("/requests/req_1", 404, "no such request"),
        ("/logout", 405, "no page at this address"),
        ("/grants?agnet=support", 422, "unknown field `agnet`"),
        ("/deliveries?status=lost", 422, "status: expected one of"),
        ("/deliveries?cursor=x", 422, "cursor"),
        ("/insights?from=7d", 422, "unknown field `from`"),
    ] {
        let reply = mia.gets(path).await;

        assert_eq!(reply.status, status, "{path}");
        assert_eq!(reply.headers["content-type"], "text/html; charset=utf-8", "{path}");
        assert!(reply.headers.contains_key("content-security-policy"), "{path}");
        reply.text.assert_contains(cause);
        reply.text.assert_contains("Sign out");
        reply.text.assert_lacks("Unprocessable");
    }
}

#[tokio::test]
async fn a_browser_gets_the_page_without_a_session_and_a_program_still_gets_json() {
    let app = Sayso::start().await;
    let nobody = Browser::signed_out(app.url());
    let opens = |path| Reply::to(nobody.request(Method::GET, path).header("accept", "text/html"));

    opens("/inbox").await.text.assert_contains("no page at this address");
    opens("/admin/v1/audits").await.problem(404);
    opens("/v1/agents/support/request").await.problem(404);
    nobody.gets("/inbox").await.problem(404);
}
