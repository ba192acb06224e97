//! The inbox, and bulk review.

use futures_util::{StreamExt, stream};
use reqwest::Method;

use super::*;
use crate::stand_in::slack::Slack;

fn read(query: &str) -> Value {
    json!({"calls": [{"tool": "search", "effect": "read", "arguments": {"query": query}}]})
}

/// The request of each row, from the top.
fn listed(page: &str) -> Vec<String> {
    let rows = page.split(r#"id="open-"#).skip(1);
    rows.filter_map(|row| Some(row.split_once('-')?.0.to_owned())).collect()
}

/// The path behind the link with this id.
fn link(page: &str, id: &str) -> String {
    let tag = page.split("<a ").find(|tag| tag.contains(&format!(r#"id="{id}""#)));
    let (_, address) = tag.and_then(|tag| tag.split_once(r#"href="."#)).expect("the link");
    address.split('"').next().expect("an address").replace("&#38;", "&")
}

async fn decides_ticked(browser: &Browser, action: &str, requests: &[Request]) -> String {
    let ticks = Vec::from_iter(requests.iter().map(tick));
    let fields = ticks.iter().map(|tick| ("call", tick.as_str())).chain([("action", action)]);
    browser.follows(&browser.posts("/", &Vec::from_iter(fields)).await).await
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
    page.assert_contains("2 calls wait for you");
}

#[tokio::test]
async fn a_call_is_found_behind_thousands_that_wait_for_others() {
    let chat = Slack::start().await.chat();
    let app = Sayso::in_chat(&chat, "limits.requests_per_second = 100000").await;
    let agent = app.agent_named("billing");
    let for_managers = stream::iter(0..2010).map(|_| agent.asks(refund()));
    for_managers.buffer_unordered(32).count().await;
    let mine = agent.asks(read("behind them all")).await;

    let page = app.console(OTTO).await.reads("/").await;

    page.assert_contains(mine.id());
    page.assert_contains("1 call waits for you");
    chat.person(OTTO).asks("pending").await.text.assert_contains("behind them all");
    app.console(MIA).await.reads("/").await.assert_contains("2,011 calls wait for you");
}

#[tokio::test]
async fn a_lowered_tier_brings_a_waiting_call_to_those_who_may_now_decide() {
    let mut app = Sayso::start_with(&refunds_need("tier = 'admin'")).await;
    let request = app.agent().asks(refund()).await;
    let otto = app.console(OTTO).await;
    otto.reads("/").await.assert_contains("Nothing waits for you");

    app.reload_with(&refunds_need("tier = 'operator'")).await;

    let inbox = async || Some(otto.reads("/").await).filter(|page| page.contains(request.id()));
    eventually("the call in the inbox", inbox).await.assert_contains("1 call waits for you");
    otto.reads(&page_of(&request)).await.assert_contains(r#"value="approve""#);
    otto.acts(&request, "approve", &[]).await;
    assert_eq!(app.statuses(&request).await, ["approved"]);
}

#[tokio::test]
async fn pages_hold_each_call_once_even_as_earlier_ones_are_decided() {
    let app = Sayso::start().await;
    let agent = app.agent();
    let mut requests = Vec::new();
    for number in 0..70 {
        let tool = if number % 7 == 0 { "restart" } else { "send_email" };
        requests.push(agent.asks(call(tool, json!({"number": number}))).await);
    }
    let mia = app.console(MIA).await;
    let ids = |requests: &[Request]| Vec::from_iter(requests.iter().map(|it| it.id().to_owned()));

    let first = mia.reads("/").await;
    app.api(ADA).approves(&requests[0]).await;
    let second = mia.reads(&link(&first, "next-page")).await;

    first.assert_contains("70 calls wait for you");
    assert_eq!((listed(&first), listed(&second)), (ids(&requests[..50]), ids(&requests[50..])));
    second.assert_contains("69 calls wait for you");
    second.assert_lacks("next-page");
    let restarts = mia.reads(&link(&first, "tool-1")).await;
    restarts.assert_contains("9 calls that match wait for you");
    assert_eq!(listed(&restarts).len(), 9);
    mia.gets("/?cursor=nonsense").await.text.assert_contains("not the place of a call");
}

#[tokio::test]
async fn it_is_narrowed_by_text_and_by_agent_in_any_letter_case() {
    let app = Sayso::start().await;
    let wanted = app.agent().asks(read("Refund for Zoë Müller")).await;
    let others = [app.agent().asks(read("x")).await, app.agent().asks(refund()).await];
    let billed = app.agent_named("billing").asks(read("y")).await;
    let mia = app.console(MIA).await;
    let found = async |query: &str| listed(&mia.reads(&format!("/?{query}")).await);

    assert_eq!(found("q=+ZOË+MÜLLER+").await, [wanted.id()]);
    assert_eq!(found("q=refund").await, [wanted.id(), others[1].id()]);
    assert_eq!(found("agent=Billing").await, [billed.id()]);
    assert_eq!(found("q=refund&agent=Support&tool=SEARCH").await, [wanted.id()]);
    mia.reads("/?q=nobody").await.assert_contains("Nothing that matches waits for you");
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

    let page = decides_ticked(&mia, "approve", &[reads.clone(), others.clone()].concat()).await;

    page.assert_contains("You approved 2 calls.");
    page.assert_contains("2 not approved. Only a call that reads");
    for (requests, status) in [(reads, "approved"), (others, "pending")] {
        for request in requests {
            assert_eq!(app.statuses(&request).await, [status]);
        }
    }
}

#[tokio::test]
async fn a_bulk_vote_that_settles_nothing_says_so() {
    let rule = "[[rules]]\nname = 'two'\ntools = ['search']\nverdict = 'ask'\nquorum = 2";
    let app = Sayso::start_with(rule).await;
    let reads = [app.agent().asks(read("a")).await, app.agent().asks(read("b")).await];

    let page = decides_ticked(&app.console(MIA).await, "approve", &reads).await;

    page.assert_contains("You voted for 2 calls, which still need more approvals.");
    page.assert_lacks("You approved");
    page.assert_contains("Nothing waits for you");
    assert_eq!(app.statuses(&reads[0]).await, ["pending"]);
    let ada = app.console(ADA).await;
    ada.reads("/").await.assert_contains("1 approval so far");
    decides_ticked(&ada, "approve", &reads).await.assert_contains("You approved 2 calls.");
}

#[tokio::test]
async fn a_double_click_in_bulk_is_one_click_though_the_browser_hangs_up_on_the_first() {
    let app = Sayso::start().await;
    let reads = [app.agent().asks(read("a")).await, app.agent().asks(read("b")).await];
    let mia = app.console(MIA).await;
    let moment = std::time::Duration::from_millis(400);

    let mut second = Box::pin(decides_ticked(&mia, "approve", &reads));
    let both_are_sent = async {
        let first = decides_ticked(&mia, "approve", &reads);
        assert!(tokio::time::timeout(moment, first).await.is_err());
        assert!(tokio::time::timeout(moment, &mut second).await.is_err());
    };
    app.database.holds_writes(both_are_sent).await;

    second.await.assert_contains("You approved 2 calls.");
    for read in &reads {
        assert!(!app.history(read).await.contains(&"refused".to_owned()));
    }
}

#[tokio::test]
async fn a_bulk_form_that_is_sent_twice_acts_once_and_claims_nothing_of_others() {
    let app = Sayso::start().await;
    let reads = [app.agent().asks(read("a")).await, app.agent().asks(read("b")).await];
    let mia = app.console(MIA).await;
    app.api(ADA).rejects(&reads[1]).await;

    for _ in 0..2 {
        let page = decides_ticked(&mia, "reject", &reads).await;

        page.assert_contains("You rejected 1 call.");
        page.assert_contains("1 not rejected.");
    }
    app.audited(&reads[0], "rejected").await.assert_has(json!([{"actor": MIA}]));
    assert!(!app.history(&reads[0]).await.contains(&"refused".to_owned()));
}
