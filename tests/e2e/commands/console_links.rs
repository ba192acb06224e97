//! `login`, and the other ways from chat to the console.

use crate::harness::*;

const BASE: &str = "https://example.com/sayso";
const PUBLIC: &str = r#"
    public_url = "https://example.com/sayso"

    [[rules]]
    name = "wires"
    tools = ["wire"]
    verdict = "ask"
    surfaces = ["console"]
"#;

on_every_platform![
    login_gives_a_link_only_to_a_listed_person,
    without_a_public_url_nothing_links,
    cards_and_the_pending_list_link_to_the_request,
    a_call_for_the_console_alone_leads_there,
];

fn page_of(request: &Request) -> String {
    format!("{BASE}/requests/{}", request.id())
}

async fn login_gives_a_link_only_to_a_listed_person(chat: Chat) {
    let app = Sayso::in_chat(&chat, PUBLIC).await;

    let refusal = chat.person(STRANGER).asks("login").await;
    let answer = chat.person(MIA).asks("login").await;

    refusal.text.assert_contains("[[people]]");
    assert_eq!((refusal.links.len(), answer.links.len()), (0, 1));
    let path = answer.links[0].strip_prefix(BASE).unwrap();
    app.get_without_credentials(path).await.text.assert_contains(MIA);
    app.log().assert_lacks(path.strip_prefix("/login/").unwrap());
    assert!(chat.messages().is_empty());
}

/// The links that do not lead to a card.
fn console_links(page: Page) -> Vec<String> {
    let is_card =
        |link: &String| link.contains(".slack.com/") || link.contains("teams.microsoft.com/");
    page.links.into_iter().filter(|link| !is_card(link)).collect()
}

async fn without_a_public_url_nothing_links(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(refund()).await;

    let login = chat.person(MIA).asks("login").await;

    login.text.assert_contains("public_url");
    for page in [login, chat.next_card().await.now(), chat.person(MIA).asks("pending").await] {
        assert_eq!(console_links(page), [""; 0]);
    }
}

async fn cards_and_the_pending_list_link_to_the_request(chat: Chat) {
    let app = Sayso::in_chat(&chat, PUBLIC).await;
    let request = app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    assert_eq!(card.now().links, [page_of(&request)]);
    let listed = console_links(chat.person(MIA).asks("pending").await);
    assert_eq!(listed.len(), 2);
    assert_eq!((&listed[0], listed[1].trim_end_matches('/')), (&page_of(&request), BASE));

    chat.person(MIA).presses(&card.button("Approve")).await;
    assert_eq!(card.settled().await.links, [page_of(&request)]);
}

async fn a_call_for_the_console_alone_leads_there(chat: Chat) {
    let app = Sayso::in_chat(&chat, PUBLIC).await;
    let request = app.agent().asks(call("wire", json!({"amount": 5}))).await;
    let card = chat.next_card().await.now();
    let details = chat.person(MIA).opens(&card.button("Details")).await.page;

    assert_eq!(card.labels(), ["Reject", "Ask back", "Details"]);
    for page in [card, details, chat.person(MIA).asks("pending").await] {
        page.text.assert_contains("cannot be approved in chat");
        assert_eq!(page.links[0], page_of(&request));
    }

    let calls = ["wire", "send_email"].map(|tool| json!({"tool": tool, "arguments": {}}));
    app.agent().asks(json!({"calls": calls})).await;
    let batch = chat.next_card().await.now();
    assert!(batch.offers("Approve") && !batch.offers("Approve all"));
}
