//! The inbox, and bulk review.

use reqwest::Method;

use super::*;

fn read(query: &str) -> Value {
    json!({"calls": [{"tool": "search", "effect": "read", "arguments": {"query": query}}]})
}

fn tick(request: &Request) -> String {
    format!("{}:0:1", request.id())
}

#[tokio::test]
async fn it_holds_only_what_waits_for_me() {
    let app = Sayso::start_with(&refunds_need("tier = 'admin'")).await;
    let mia = app.console(MIA).await;
    mia.reads("/").await.assert_contains("Nothing waits for you");
    let agent = app.agent();
    let mine = [agent.asks(read("a")).await, agent.asks(read("b")).await];
    let own = agent.asks(read("c").with(json!({"requested_by": MIA}))).await;
    let above_me = agent.asks(refund()).await;

    let page = mia.reads("/").await;

    mine.iter().for_each(|request| page.assert_contains(request.id()));
    [own, above_me].iter().for_each(|request| page.assert_lacks(request.id()));
    assert_eq!(page.matches("<h2><code>search</code>").count(), 1);
}

#[tokio::test]
async fn it_is_drawn_again_only_after_something_has_happened() {
    let app = Sayso::start().await;
    let mia = app.console(MIA).await;
    let seen = format!("\"{}\"", app.verify_audit().await["rows"]);
    let poll =
        async || Reply::to(mia.request(Method::GET, "/").header("if-none-match", &seen)).await;

    assert_eq!(poll().await.status, 304);
    let request = app.agent().asks(refund()).await;

    poll().await.text.assert_contains(request.id());
}

#[tokio::test]
async fn only_reads_that_are_shown_whole_are_decided_in_bulk() {
    let app = Sayso::start().await;
    let agent = app.agent();
    let reads = [agent.asks(read("a")).await, agent.asks(read("b")).await];
    let others = [agent.asks(refund()).await, agent.asks(read(&"x".repeat(5000))).await];
    let mia = app.console(MIA).await;
    let page = mia.reads("/").await;
    reads.iter().for_each(|request| page.assert_contains(&tick(request)));
    others.iter().for_each(|request| page.assert_lacks(&tick(request)));

    let ticks: Vec<_> = reads.iter().chain(&others).map(tick).collect();
    let fields: Vec<_> = ticks.iter().map(|tick| ("call", tick.as_str())).collect();
    let reply = mia.posts("/", &[&fields[..], &[("action", "approve")]].concat()).await;

    reply.text.assert_contains("You approved 2 calls.");
    reply.text.assert_contains("2 not approved. Only a call that reads");
    for (requests, status) in [(reads, "approved"), (others, "pending")] {
        for request in requests {
            assert_eq!(app.statuses(&request).await, [status]);
        }
    }
}
