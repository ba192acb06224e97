//! Only Teams can click, and sayso's own credentials go only to Microsoft.

use super::{notice_error, start, start_on};
use crate::harness::*;
use crate::stand_in::teams::{CLIENT_SECRET, Fault, OTHER_TENANT, Operation, Teams, Token};

fn bad_tokens(service: &str) -> Vec<(&'static str, String)> {
    let (good, now) = (|| Token::for_service(service), clock::now().timestamp());
    let entra = format!("https://login.microsoftonline.com/{OTHER_TENANT}/v2.0");
    let tokens = [
        ("camel-case claim", good().without("serviceurl").claims(json!({"serviceUrl": service}))),
        ("no serviceurl", good().without("serviceurl")),
        ("another serviceurl", good().claims(json!({"serviceurl": format!("{service}other/")}))),
        ("trailing slash", good().claims(json!({"serviceurl": service.trim_end_matches('/')}))),
        ("wrong aud", good().claims(json!({"aud": OTHER_TENANT}))),
        ("no aud", good().without("aud")),
        ("wrong iss", good().claims(json!({"iss": entra}))),
        ("no iss", good().without("iss")),
        ("expired 360 s ago", good().claims(json!({"exp": now - 360}))),
        ("nbf 360 s ahead", good().claims(json!({"nbf": now + 360}))),
        ("no exp", good().without("exp")),
        ("key endorsed for webchat", good().header(json!({"kid": "webchat"}))),
        ("key without endorsements", good().header(json!({"kid": "unendorsed"}))),
        ("unknown kid", good().header(json!({"kid": "unknown"}))),
        ("signed with another key", good().second_key()),
        ("alg none", good().header(json!({"alg": "none"}))),
        ("alg HS256 with the public key", good().header(json!({"alg": "HS256"}))),
        ("alg RS512", good().header(json!({"alg": "RS512"}))),
    ];
    let malformed = [
        ("no header", String::new()),
        ("not a JWT", "Bearer nonsense".to_owned()),
        ("another scheme", good().bearer().replace("Bearer", "Basic")),
    ];
    tokens.map(|(name, token)| (name, token.bearer())).into_iter().chain(malformed).collect()
}

#[tokio::test]
async fn only_a_click_with_a_good_token_counts() {
    let (teams, chat, app) = start().await;
    let request = app.agent().asks(refund()).await;
    let click = teams.click(MIA, &chat.next_card().await.button("Approve"));

    let mut accepted = Vec::new();
    for (name, header) in bad_tokens(&teams.service_url()) {
        if teams.is_accepted(name, &click, &header).await {
            accepted.push(name);
        }
    }
    assert_eq!(accepted, [""; 0]);
    assert_eq!(app.history(&request).await, ["requested"]);

    let (good, now) = (Token::for_service(&teams.service_url()), clock::now().timestamp());
    for (name, claims) in [
        ("well-formed", json!({})),
        ("expired 240 s ago", json!({"exp": now - 240})),
        ("nbf 240 s ahead", json!({"nbf": now + 240})),
    ] {
        let header = good.clone().claims(claims).bearer();
        assert!(teams.is_accepted(name, &click, &header).await, "{name}");
    }
    app.audited(&request, "approved").await.assert_has(json!([{"actor": MIA}]));
    app.log().assert_lacks("eyJ");
}

#[tokio::test]
async fn a_new_key_is_fetched_but_unknown_keys_cause_no_flood() {
    let (teams, _chat, _app) = start().await;
    let event = teams.installation("approvals", "add");
    let token = Token::for_service(&teams.service_url());
    teams.deliver(&event).await;
    teams.deliver(&event).await;
    assert_eq!(teams.answers(Operation::Keys), [200]);

    teams.rotate_keys();
    let rotated = token.clone().second_key().header(json!({"kid": "new"})).bearer();
    assert!(teams.is_accepted("a key published since the last fetch", &event, &rotated).await);

    for index in 0..5 {
        let unknown = token.clone().header(json!({"kid": format!("unknown-{index}")})).bearer();
        assert!(!teams.is_accepted("unknown kid", &event, &unknown).await);
    }
    assert_eq!(teams.answers(Operation::Keys), [200, 200]);
}

#[tokio::test]
async fn without_the_keys_no_click_counts() {
    let teams = Teams::start().await;
    (0..10).for_each(|_| teams.fails_next(Operation::Keys, Fault::Error(500, "ServiceError")));
    let (teams, chat, app) = start_on(teams, "").await;
    let request = app.agent().asks(refund()).await;
    let click = teams.click(MIA, &chat.next_card().await.button("Approve"));

    assert_ne!(teams.deliver_signed(&click).await.status, 200);

    assert_eq!(app.history(&request).await, ["requested"]);
}

#[tokio::test]
async fn an_untrusted_service_url_gets_no_token() {
    let (teams, chat, app) = start_on(Teams::start().await.without_ids(), "").await;
    let elsewhere = ResumeEndpoint::start().await;
    app.agent().asks(refund()).await;
    let click = teams.click(MIA, &chat.next_card().await.button("Approve"));

    for activity in [teams.installation("approvals", "add"), teams.mention(MIA, "approvals"), click]
    {
        let moved = activity.with(json!({"serviceUrl": format!("{}/amer/", elsewhere.url)}));
        assert!(teams.deliver_signed(&moved).await.status < 500);
    }

    app.agent().awaits(&app.agent().asks(refund()).await, "notice", "posted").await;
    a_quiet_moment().await;
    assert!(elsewhere.tries().is_empty(), "{:?}", elsewhere.tries());
}

#[tokio::test]
async fn an_access_token_is_kept_until_a_401_and_then_renewed_once() {
    let (teams, chat, app) = start().await;
    for _ in 0..2 {
        app.agent().asks(refund()).await;
        chat.next_card().await;
    }
    assert_eq!(teams.answers(Operation::Token), [200]);

    teams.revoke_access_tokens();
    app.agent().asks(refund()).await;

    chat.next_card().await;
    assert_eq!(teams.answers(Operation::Post), [201, 201, 401, 201]);
    assert_eq!(teams.answers(Operation::Token), [200, 200]);
    app.log().assert_lacks("access-token-");
    app.log().assert_lacks(CLIENT_SECRET);
}

#[tokio::test]
async fn a_federated_token_file_is_read_afresh_for_each_login() {
    let (teams, folder) = (Teams::start().await, Cli::in_new_folder());
    folder.write("token", "first.assertion\n");
    let config = format!("teams.federated_token_file = {:?}", folder.path("token"));
    let (teams, chat, app) = start_on(teams, &config).await;

    for assertion in ["first.assertion", "second.assertion"] {
        folder.write("token", &format!("{assertion}\n"));
        teams.trust_assertion(assertion);
        teams.revoke_access_tokens();
        app.agent().asks(refund()).await;
        chat.next_card().await;
        app.log().assert_lacks(assertion);
    }

    assert_eq!(teams.answers(Operation::Token), [200, 200]);
}

#[tokio::test]
async fn a_wrong_client_secret_is_named_but_not_shown() {
    let (_teams, _chat, app) =
        start_on(Teams::start().await, "teams.client_secret = 'an-expired-secret'").await;

    let request = app.agent().asks(refund()).await;

    notice_error(&app, &request).await.assert_contains("client_secret");
    app.log().assert_lacks("an-expired-secret");
}
