//! The one-time message that says what a form did.

use reqwest::Method;

use super::*;

const APPROVED: &str = "You approved";

#[tokio::test]
async fn a_message_is_shown_once_and_neither_a_poll_nor_another_page_uses_it_up() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let mia = app.console(MIA).await;

    let reply = mia.acts(&request, "approve", &[]).await;

    let poll = mia.request(Method::GET, &page_of(&request)).header("if-none-match", "\"0\"");
    let poll = Reply::to(poll).await;
    assert_eq!((poll.status, poll.headers.get("set-cookie")), (200, None));
    poll.text.assert_lacks(APPROVED);
    mia.reads("/grants").await.assert_lacks(APPROVED);
    mia.follows(&reply).await.assert_contains(APPROVED);
    mia.follows(&reply).await.assert_lacks(APPROVED);
}

#[tokio::test]
async fn neither_the_address_nor_the_cookie_carries_a_message_to_another_session() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let (mia, ada) = (app.console(MIA).await, app.console(ADA).await);

    let reply = mia.acts(&request, "approve", &[]).await;

    ada.reads(&format!("{}?done=approved", page_of(&request))).await.assert_lacks(APPROVED);
    ada.keeps_message_of(&reply);
    ada.follows(&reply).await.assert_lacks(APPROVED);
    mia.follows(&reply).await.assert_contains(APPROVED);
}
