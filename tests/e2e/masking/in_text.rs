//! Secrets inside a command, from the gateway to the callback.

use crate::harness::*;
use crate::stand_in::slack::Slack;

on_every_platform![
    a_command_is_edited_around_its_token,
    the_second_approver_sees_that_a_hidden_value_changed,
    a_masked_variable_that_is_run_cuts_the_call,
];

const TOKEN: &str = "madeUp4f9c2b7e1d";

fn curl(token: &str, host: &str) -> String {
    format!("curl -X DELETE -H 'Authorization: Bearer {token}' https://{host}/v1/orders/5310")
}

fn shell(command: &str) -> Value {
    call("shell", json!({"command": command}))
}

#[tokio::test]
async fn a_token_in_a_command_is_only_in_the_callback_and_the_payload() {
    let slack = Slack::start().await;
    let chat = slack.chat();
    let app = Sayso::in_chat(&chat, "").await;
    let command = curl(TOKEN, "api.example.com");
    let shown = curl("[hidden]", "api.example.com");

    let request = app.agent().asks(shell(&command)).await;
    let card = chat.next_card().await;
    card.text.assert_contains(&shown);
    chat.person(OTTO).presses(&card.button("Approve")).await;

    let approved = json!({"status": "approved", "by": [OTTO], "arguments": {"command": command}});
    app.resume.hears().await.only_call().assert_has(approved);
    app.agent().awaits(&request, "delivery", "delivered").await;
    card.settled().await.text.assert_contains(&shown);
    for method in ["chat.postMessage", "chat.update"] {
        let sent = format!("{:?}", slack.calls(method));
        sent.assert_contains("Bearer [hidden]");
        sent.assert_lacks(TOKEN);
    }
    assert_eq!(app.database.tables_holding(TOKEN).await, ["payloads"]);
    assert!(app.database.tables_holding("orders/5310").await.contains(&"arguments".to_owned()));
    app.log().assert_lacks(TOKEN);
}

async fn a_command_is_edited_around_its_token(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(shell(&curl(TOKEN, "live.example.com"))).await;
    let card = chat.next_card().await;
    let otto = chat.person(OTTO);

    let moved = otto.opens(&card.button("Edit")).await.fill("command", "echo [hidden]");
    moved.submit_refused().await.assert_contains("command holds [hidden]");
    let form = otto.opens(&card.button("Edit")).await;
    let edited = form.page.values["command"].replace("live", "staging");
    form.fill("command", &edited).submit().await;

    let heard = app.resume.hears().await;
    assert_eq!(heard.only_call()["arguments"]["command"], curl(TOKEN, "staging.example.com"));
    card.settled().await.text.assert_lacks("then changed");
    assert_eq!(app.database.tables_holding(TOKEN).await, ["payloads"]);
}

async fn the_second_approver_sees_that_a_hidden_value_changed(chat: Chat) {
    let app = Sayso::in_chat(&chat, "defaults.quorum = 2").await;
    let arguments = json!({"password": "made-up-old", "api_key": TOKEN});
    let request = app.agent().asks(call("set_password", arguments)).await;
    let card = chat.next_card().await;

    let form = chat.person(OTTO).opens(&card.button("Edit")).await;
    form.fill("password", "made-up-new").submit().await;

    let edited = card.once("shows the edit", |page| page.text.contains("Edited by")).await;
    edited.text.assert_contains(r#"password: "[hidden, then changed]" → "[hidden]""#);
    edited.text.assert_lacks(r#"api_key: "[hidden]" →"#);
    let path = format!("/requests/{}", request.id());
    app.console(MIA).await.gets(&path).await.text.assert_contains("then changed");
    let before = json!({"password": "[hidden, then changed]", "api_key": "[hidden]"});
    app.api(MIA).gets(&path).await.json(200)["calls"][0]["original_arguments"]
        .assert_has(before.clone());
    app.audited(&request, "edited").await.assert_has(json!([{"detail": {"before": before}}]));

    chat.person(MIA).presses(&edited.button("Approve")).await;
    let heard = app.resume.hears().await;
    assert_eq!(
        heard.only_call()["arguments"],
        json!({"password": "made-up-new", "api_key": TOKEN})
    );
    assert_eq!(app.database.tables_holding("made-up-").await, ["payloads"]);
}

async fn a_masked_variable_that_is_run_cuts_the_call(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    app.agent().asks(shell("PASSWORD=shutdown; $PASSWORD now")).await;

    let card = chat.next_card().await;
    card.text.assert_contains("This call is cut");
    assert!(!card.offers("Approve"));
    let details = chat.person(OTTO).opens(&card.button("Details")).await;
    details.page.text.assert_contains("PASSWORD=shutdown; $PASSWORD now");
}

#[tokio::test]
async fn unmask_shows_a_key_of_its_own_tool_only() {
    let app = Sayso::start_with("tools.Swap.unmask = ['coupon_token']").await;
    let swap = json!({"fromToken": "USDC", "page_token": "p2", "coupon_token": "SAVE20NOW"});
    let calls = json!([
        {"tool": "swap", "arguments": swap},
        {"tool": "redeem", "arguments": {"coupon_token": "OTHER"}},
    ]);

    let request = app.agent().asks(json!({"calls": calls})).await;

    let shown = app.api("auditor").gets(&format!("/requests/{}", request.id())).await.json(200);
    let other = json!({"coupon_token": "[hidden]"});
    shown["calls"].assert_has(json!([{"arguments": swap}, {"arguments": other}]));
    let refusal = app.refuses_to_reload_with("tools.Swap.redact = ['CouponToken']").await;
    refusal.assert_contains("is also in redact");
}

#[tokio::test]
async fn a_secret_in_a_name_that_cannot_be_masked_is_refused() {
    let app = Sayso::start().await;
    let secret = format!("api_key={TOKEN}");
    for (field, submission) in [
        ("tenant", json!({"tenant": secret, "calls": [{"tool": "pay"}]})),
        (
            "requested_by",
            json!({"requested_by": format!("{secret}@example.com"), "calls": [{"tool": "pay"}]}),
        ),
        ("tool", json!({"calls": [{"tool": secret}]})),
        ("id", json!({"calls": [{"tool": "pay", "id": secret}]})),
    ] {
        let problem = app.agent().submits(submission).await.problem(422).to_string();
        problem.assert_contains(&format!("{field}: looks like a secret"));
        problem.assert_lacks(TOKEN);
    }
    assert!(app.database.tables_holding(TOKEN).await.is_empty());
    let call = json!({"tool": "secrets:rotate_api_key", "id": "functions.get_token:0"});
    app.agent().asks(json!({"tenant": "token-labs", "calls": [call]})).await;
}
