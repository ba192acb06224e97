//! What people are told of a total.

use super::*;

on_every_platform![the_card_says_why_it_asks_and_details_brings_that_up_to_date];

async fn the_card_says_why_it_asks_and_details_brings_that_up_to_date(chat: Chat) {
    let app = Sayso::in_chat(&chat, &capped("")).await;
    app.agent().asks(to_ana(&[20_000, 20_000, 2_000])).await;
    app.agent().asks(to_ana(&[20_000])).await;

    let card = chat.next_card().await;
    card.text.assert_contains("620.00 EUR to this customer in 24 hours, with this one");

    app.agent().asks(to_ana(&[500])).await;
    let details = chat.person(MIA).opens(&card.button("Details")).await;
    details.page.text.assert_contains("625.00 EUR");
    card.once("the new total", |page| page.text.contains("625.00 EUR")).await;
}

#[tokio::test]
async fn the_console_gives_the_total_as_it_is_now_and_links_to_the_rule() {
    let app = Sayso::start_with(&capped("")).await;
    let (first, second) =
        (app.agent().asks(to_ana(&[60_000])).await, app.agent().asks(to_ana(&[60_000])).await);
    app.api(MIA).approves(&first).await;

    let page = app.console(MIA).await.gets(&format!("/requests/{}", second.id())).await;

    page.text.assert_contains("1,200.00 EUR to this customer");
    page.text.assert_contains(r#"href="policy#rule-cap""#);
}

#[tokio::test]
async fn a_figure_is_withheld_from_those_who_may_not_see_all_that_it_counts() {
    let secret = r#"{ name = "vip", when = "tenant == 'vip'", verdict = "allow", viewers = ["ada@example.com"] }"#;
    let app = Sayso::start_with(&format!(
        "tokens.shop = {{ scopes = ['read'], agents = ['support'] }}\n{}",
        capped(secret)
    ))
    .await;
    let mia = app.console(MIA).await;
    let open = app.agent().asks(to_ana(&[60_000])).await;
    mia.reads_words_of(&open).await.assert_contains("600.00 EUR to this customer");
    let path = format!("/requests/{}", open.id());
    app.api("shop").gets(&path).await.text.assert_lacks("to this customer");

    app.agent().asks(to_ana(&[1_337]).with(json!({"tenant": "vip"}))).await;

    let words = mia.reads_words_of(&open).await;
    words.assert_lacks("613.37");
    words.assert_contains("not shown");
    app.api(MIA).gets(&path).await.text.assert_lacks("613.37");
    let hidden = app.agent().asks(to_ana(&[60_000]).with(json!({"tenant": "vip"}))).await;
    app.console(ADA).await.reads_words_of(&hidden).await.assert_contains("613.37 EUR");
}

#[tokio::test]
async fn a_total_over_calls_that_name_their_currency_says_what_it_assumes() {
    let policy = capped("").replace(r#"currency = "EUR""#, r#"currency = "{currency}""#);
    let by_currency = policy.replace(r#""args.customer""#, r#""[args.customer, args.currency]""#);
    let refund = json!({"customer": "ana", "amount": 60_000, "currency": "USD"});
    for (policy, ending) in [
        (policy, "in 24 hours, with this one, if all are in this currency"),
        (by_currency, "and currency in 24 hours, with this one"),
    ] {
        let app = Sayso::start_with(&policy).await;
        let request = app.agent().asks(call("issue_refund", refund.clone())).await;

        let shown = app.api("auditor").gets(&format!("/requests/{}", request.id())).await.json(200);

        let words = shown["calls"][0]["review"]["totals"][0].text();
        words.assert_contains(&format!("600.00 USD to this customer {ending}"));
        assert_eq!(words.contains("if all"), ending.contains("if all"));
    }
}
