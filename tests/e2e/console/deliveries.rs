//! The callbacks that fail, and sending one again.

use std::collections::BTreeSet;

use super::*;

async fn failed(app: &Sayso) -> Request {
    let request = app.api(MIA).approves(&app.agent().asks(refund()).await).await;
    app.agent().awaits(&request, "delivery", "failed").await
}

#[tokio::test]
async fn a_failed_delivery_is_sent_again_by_someone_who_could_have_decided() {
    let app = Sayso::start().await;
    app.resume.answers_next([Answer::Status(410)]);
    let request = failed(&app).await;
    let (mia, otto) = (app.console(MIA).await, app.console(OTTO).await);
    mia.reads("/deliveries").await.assert_contains("HTTP 410");

    assert_eq!(otto.posts("/deliveries", &[("request", request.id())]).await.status, 403);
    assert_eq!(mia.posts("/deliveries", &[("request", request.id())]).await.status, 303);

    app.agent().awaits(&request, "delivery", "delivered").await;
    mia.reads("/deliveries").await.assert_contains("No delivery is failing");
    mia.reads(&page_of(&request)).await.assert_contains(&format!("Sent again by {MIA}"));
}

#[tokio::test]
async fn one_form_sends_once_and_the_log_says_who_sent() {
    let app = Sayso::start().await;
    app.resume.answers_from_now_on(Answer::Status(410));
    let request = failed(&app).await;
    let mia = app.console(MIA).await;
    let started = mia.gets("/deliveries").await.field("started");
    let form = [("request", request.id()), ("started", started.as_str())];

    for _click in 0..2 {
        let reply = mia.posts("/deliveries", &form).await;
        mia.follows(&reply).await.assert_contains("queued to be sent again");
        app.agent().awaits(&request, "delivery", "failed").await;
    }
    app.advance(minutes(2)).await;
    let stale = mia.posts("/deliveries", &form).await;

    assert_eq!(stale.status, 409);
    stale.text.assert_contains("Nothing was sent");
    assert_eq!(app.resume.tries().len(), 2);
    app.api("ops").posts(&format!("/deliveries/{}/retry", request.id()), json!({})).await.json(200);
    app.audited(&request, "retried").await.assert_has(json!([
        {"actor": MIA, "via": "person", "detail": {"status": "failed", "attempts": 1}},
        {"actor": "token:ops", "via": "admin", "detail": {"attempts": 2, "forced": false}},
    ]));
}

#[tokio::test]
async fn every_failing_delivery_that_one_may_see_is_counted_and_on_some_page() {
    let hidden =
        format!("[[rules]]\nname = 'pay'\ntools = ['pay']\nverdict = 'ask'\nviewers = ['{MIA}']");
    let app = Sayso::start_with(&hidden).await;
    app.resume.answers_from_now_on(Answer::Status(410));
    let mut requests = Vec::new();
    for tool in [["send_email"; 53].as_slice(), &["pay"; 101]].concat() {
        requests.push(app.api(MIA).rejects(&app.agent().asks(batch(&[tool])).await).await);
    }
    for request in &requests {
        app.agent().awaits(request, "delivery", "failed").await;
    }
    let otto = app.console(OTTO).await;

    let first = otto.reads("/deliveries").await;
    let (_, older) = first.split_once(r#"<a class="button" href=""#).expect("an older page");
    let second = otto.reads(&format!("/{}", older.split('"').next().unwrap())).await;

    let both = first.clone() + &second;
    let listed = both.split(r#"name="request" value=""#).skip(1);
    let listed = Vec::from_iter(listed.filter_map(|rest| rest.split('"').next()));
    assert_eq!(listed.len(), 53);
    assert_eq!(BTreeSet::from_iter(listed), requests[..53].iter().map(Request::id).collect());
    for page in [&first, &second] {
        page.assert_contains(">all 53<");
        page.assert_contains("<code>send_email</code>");
    }
    second.assert_lacks(">Older<");
    otto.reads("/deliveries?status=unknown").await.assert_lacks("send_email");
    app.console(MIA).await.reads("/deliveries").await.assert_contains(">failed 154<");
}
