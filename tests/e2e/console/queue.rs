//! The call that follows a decision, and what is said there of the last one.

use super::*;

fn leads_to(reply: &Reply) -> &str {
    assert_eq!(reply.status, 303, "{:.3000}", reply.text);
    reply.headers["location"].to_str().unwrap()
}

fn top_of(request: &Request) -> String {
    format!("{}#main", page_of(request))
}

#[tokio::test]
async fn the_next_call_follows_and_skipped_ones_come_round_after_new_ones() {
    let app = Sayso::start().await;
    let skipped = app.agent().asks(refund()).await;
    let own = app.agent().asks(refund().with(json!({"requested_by": MIA}))).await;
    let second = app.agent().asks(refund()).await;
    let mia = app.console(MIA).await;

    let skip = mia.gets(&format!("{}/next?after=0", page_of(&skipped))).await;
    assert_eq!(leads_to(&skip), top_of(&second));
    let new = app.agent().asks(refund()).await;
    let reply = mia.acts(&second, "approve", &[]).await;
    assert_eq!(leads_to(&reply), top_of(&new));
    let page = mia.follows(&reply).await;
    page.assert_contains("You approved the previous call");
    page.assert_contains(&format!(r#"<a href="requests/{}#main">Show it"#, second.id()));
    assert_eq!(leads_to(&mia.acts(&new, "reject", &[]).await), top_of(&skipped));
    let last = mia.acts(&skipped, "reject", &[]).await;

    assert_eq!(leads_to(&last), top_of(&skipped));
    mia.follows(&last).await.assert_contains("You rejected the call. Nothing else waits for you.");
    assert_eq!(app.statuses(&own).await, ["pending"]);
}

#[tokio::test]
async fn a_batch_is_finished_before_the_next_request() {
    let app = Sayso::start().await;
    let first = app.agent().asks(batch(&["refund", "deploy", "email"])).await;
    let second = app.agent().asks(refund()).await;
    let mia = app.console(MIA).await;

    let page = page_of(&first);
    for (position, next) in
        [("1", format!("{page}#call-2")), ("2", top_of(&first)), ("0", top_of(&second))]
    {
        assert_eq!(leads_to(&mia.acts(&first, "approve", &[("position", position)]).await), next);
    }
}

#[tokio::test]
async fn skipping_the_only_call_says_so() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let mia = app.console(MIA).await;

    let reply = mia.gets(&format!("{}/next?after=0", page_of(&request))).await;

    mia.follows(&reply).await.assert_contains("Nothing else waits for you.");
    assert_eq!(app.history(&request).await, ["requested"]);
}

#[tokio::test]
async fn a_vote_or_an_edit_that_does_not_settle_is_not_called_approved() {
    let app = Sayso::start_with(&refunds_need("quorum = 2")).await;
    let mia = app.console(MIA).await;

    for (action, words) in
        [("approve", "You voted for the call."), ("edit", "You edited the call.")]
    {
        let request = app.agent().asks(refund()).await;
        let reply = mia.acts(&request, action, &[("arguments", r#"{"amount":1}"#)]).await;

        let page = mia.follows(&reply).await;
        page.assert_contains(&format!(
            "{words} Your approval is counted, and that call needs more."
        ));
        page.assert_lacks("You approved");
    }
}

#[tokio::test]
async fn asking_back_needs_a_question_and_sends_it_to_the_agent() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let mia = app.console(MIA).await;

    let empty = mia.acts(&request, "ask", &[("comment", " ")]).await;
    assert_eq!(empty.status, 422);
    empty.text.assert_contains("write the question");
    let reply = mia.acts(&request, "ask", &[("comment", "Why all of it?")]).await;

    mia.follows(&reply).await.assert_contains("You asked back about the call.");
    assert_eq!(app.resume.hears().await.only_call()["question"], "Why all of it?");
}

#[tokio::test]
async fn the_queue_keeps_to_the_filter_of_the_inbox() {
    let app = Sayso::start().await;
    let first = app.agent().asks(batch(&["refund", "deploy"])).await;
    let second = app.agent().asks(batch(&["refund"])).await;
    let mia = app.console(MIA).await;
    let filtered = |request| format!("{}?tool=refund", page_of(request));
    let approve = [("action", "approve"), ("position", "0"), ("revision", "1")];

    let page = mia.reads(&filtered(&first)).await;
    page.assert_contains(&format!(r#"action="{}#main""#, &filtered(&first)[1..]));
    let reply = mia.posts(&filtered(&first), &approve).await;
    assert_eq!(leads_to(&reply), format!("{}#main", filtered(&second)));
    let last = mia.posts(&filtered(&second), &approve).await;

    mia.follows(&last).await.assert_contains("Nothing else that matches your filter waits");
}
