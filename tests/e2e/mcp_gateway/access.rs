//! Who may call, what is relayed, and what each side may learn of the other.

use super::*;

#[tokio::test]
async fn a_token_is_good_only_for_its_agents_servers() {
    let (mut app, shop) = start("").await;
    let client = Client::modern(&app);
    let ping = async |client: Client| client.sends(request("ping", json!({}))).await;
    let with_token = |token: &str| client.clone().with("authorization", &format!("Bearer {token}"));

    for token in ["", "wrong", CREDENTIAL, &token_of("ops"), &secret_of("support")] {
        let refused = ping(with_token(token)).await;
        refused.problem(401);
        assert_eq!(refused.headers["www-authenticate"], "Bearer");
    }
    let unlisted = ping(with_token("made-up-token-of-the-billing-agent")).await.problem(404);
    let url = format!("{}/mcp/other", app.url());
    assert_eq!(ping(Client { url, ..client.clone() }).await.problem(404), unlisted);
    ping(client.clone().with("origin", "https://evil.example")).await.problem(403);
    ping(client.clone().with("mcp-session-id", "shop.7")).await.problem(404);
    let admin = http_client().get(format!("{}/admin/v1/requests", app.url())).bearer_auth(TOKEN);
    Reply::to(admin).await.problem(401);
    assert!(shop.state().heard.is_empty());

    ping(client.clone().with("origin", app.url())).await.json(200);
    app.reload_with("agents.support.token = 'made-up-token-that-replaces-it'").await;
    ping(client).await.problem(401);
}

#[tokio::test]
async fn a_call_that_waits_does_not_run_once_its_token_is_gone() {
    let (mut app, shop) = start("").await;
    let call = Client::modern(&app).begins(large_refund(1));
    let request = the_pending_request(&app).await;

    app.reload_with("mcp.shop.agents = ['billing']").await;
    app.api(MIA).approves(&request).await;

    refusal(&answer_to(call).await).assert_contains("was not run");
    assert!(shop.executions().is_empty());
}

#[tokio::test]
async fn neither_side_learns_the_others_credentials() {
    let (app, shop) = start("").await;
    let client = Client::legacy(&app).await.with("cookie", "a=b").with("x-region", "mars");

    let answer = client.asks(tool_call(1, "get_header", json!({}))).await;

    assert_eq!(text_of(&answer), "You sent [hidden].");
    let (headers, _) = shop.heard("tools/call").remove(0);
    assert_eq!(headers["authorization"], format!("Bearer {CREDENTIAL}"));
    assert_eq!(headers["mcp-session-id"], "shop.7");
    assert_eq!(Vec::from_iter(headers.get_all("x-region")), ["europe-west"]);
    assert!(!headers.contains_key("cookie"));
    shop.state().refuses_with = Some(401);
    let refused = client.sends(request("ping", json!({}))).await;
    refused.json(502)["error"]["message"].text().assert_contains("refused sayso's credentials");
    assert!(!refused.headers.contains_key("www-authenticate"));
    for secret in [TOKEN, CREDENTIAL] {
        app.log().assert_lacks(secret);
        assert!(!app.stores(secret).await);
    }
    assert!(!app.stores("You sent").await, "a result was stored");
}

#[tokio::test]
async fn only_known_methods_and_plain_messages_reach_the_server() {
    let (app, shop) = start("").await;
    let (modern, legacy) = (Client::modern(&app), Client::legacy(&app).await);
    let code = |reply: Reply, status| reply.json(status)["error"]["code"].clone();

    for method in ["tools/execute", "tasks/list"] {
        assert_eq!(code(modern.sends(request(method, json!({}))).await, 404), -32601);
        assert_eq!(code(legacy.sends(request(method, json!({}))).await, 200), -32601);
    }
    assert_eq!(code(legacy.sends(json!({"method": "notifications/run"})).await, 400), -32601);
    for body in [
        json!([large_refund(1)]).to_string(),
        r#"{"id":1,"method":"ping","method":"tools/call"}"#.to_owned(),
        r#"{"id":1,"Method":"tools/call","params":{"name":"x"}}"#.to_owned(),
        r#"{"method":"tools/call","params":{"name":"x"}}"#.to_owned(),
    ] {
        assert_eq!(code(Reply::to(legacy.start(Method::POST).body(body)).await, 400), -32600);
    }
    for (header, value) in [("mcp-method", "tools/list"), ("mcp-name", "drop_table")] {
        let misled = modern.clone().with(header, value);
        assert_eq!(code(misled.sends(tool_call(1, "get_order", json!({}))).await, 400), -32020);
    }
    assert_eq!(shop.state().heard.len(), 1, "only `initialize` came through");

    modern.asks(request("resources/read", json!({"uri": "file:///naïve"}))).await;
    let (headers, _) = shop.heard("resources/read").remove(0);
    assert_eq!(headers["mcp-name"], "=?base64?ZmlsZTovLy9uYcOvdmU=?=");
    assert_eq!(legacy.sends(json!({"id": 5, "result": {}})).await.status, 202);
    let hello = legacy.asks(request("initialize", json!({}))).await;
    assert_eq!(hello["result"]["capabilities"]["tasks"], json!({"cancel": {}}));
}

#[tokio::test]
async fn a_stream_carries_the_servers_own_messages_and_only_the_right_answer() {
    let (app, _shop) = start("").await;
    let client = Client::legacy(&app).await;

    let heard = client.begins(tool_call(1, "get_chatter", json!({}))).await.unwrap();
    Value::from(heard).assert_has(json!([{"method": "notifications/message"}, {"id": 1}]));

    assert_eq!(text_of(&client.asks(tool_call(2, "get_later", json!({}))).await), "done");

    let heard = Reply::to(client.start(Method::GET).header("last-event-id", "e1")).await;
    Value::from(messages(&heard.text))
        .assert_has(json!([{"method": "notifications/tools/list_changed"}]));
}

#[tokio::test]
async fn a_fault_in_the_configuration_is_named() {
    let (app, _shop) = start("").await;
    for (changes, words) in [
        ("mcp.shop.agents = ['suport']".to_owned(), "suport"),
        ("mcp.shop.agents = []".to_owned(), "name the agents"),
        ("agents.other = {}\nmcp.shop.agents = ['other']".to_owned(), "needs a `token`"),
        ("mcp.shop.url = 'file:///etc/passwd'".to_owned(), "http or https"),
        ("mcp.shop.headers.Mcp-Name = 'x'".to_owned(), "sets this header itself"),
        (format!("agents.billing.token = '{TOKEN}'"), "the same as that of the agent"),
        (format!("agents.billing.token = '{}'", token_of("ops")), "the same as token ops"),
    ] {
        app.refuses_to_reload_with(&changes).await.assert_contains(words);
    }
    let cli = Cli::in_new_folder();
    cli.write("sayso.toml", "[agents.a]\n");
    cli.run(&["check"]).await.failure().assert_contains("needs a `secret`, or a `token`");
    cli.write("sayso.toml", &format!("agents.a.token = '{TOKEN}'"));
    cli.run(&["check"]).await.success();
}
