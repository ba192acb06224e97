//! Settings that cannot work are named before anything is sent.

use super::*;

#[tokio::test]
async fn a_missing_or_misplaced_key_is_named() {
    let direct = "direct = true\nresume_url = 'https://app.example.com/{thread}'";
    let secret = &format!("gateway_secret = '{GATEWAY_SECRET}'");
    let assistant = "assistant_id = 'ops'";

    for (format, keys, named) in [
        ("crewai", ["", ""], "vercel-ai"),
        ("native", [direct, ""], "direct"),
        ("openai-agents", [direct, ""], "direct"),
        ("pydantic-ai", [direct, ""], "direct"),
        ("vercel-ai", [direct, ""], "direct"),
        ("laravel", ["direct = true", ""], "resume_url"),
        ("boxlang", [direct, ""], "gateway_secret"),
        ("boxlang", [secret, ""], "gateway_secret"),
        ("laravel", [direct, secret], "gateway_secret"),
        ("langchain", [direct, ""], "assistant_id"),
        ("langchain", [assistant, ""], "assistant_id"),
        ("genie", [direct, assistant], "assistant_id"),
        ("anvia", ["edit = true", ""], "edit"),
        ("native", ["pause_ttl = '1h'", ""], "pause_ttl"),
    ] {
        let (cli, keys) = (Cli::in_new_folder(), keys.join("\n"));
        println!("{format}: {keys}");
        let agent = format!("secret = '{}'\nformat = '{format}'\n{keys}", secret_of("support"));
        cli.write("sayso.toml", &format!("[agents.support]\n{agent}"));

        let complaint = cli.run(&["check"]).await.failure();

        complaint.assert_contains(named);
        complaint.assert_lacks(GATEWAY_SECRET);
    }
}

#[tokio::test]
async fn a_submission_that_the_endpoint_could_not_be_told_about_is_refused() {
    let scene = Scene::start(BoxLangGateway).await;
    let suspension = json!({"pendingActions": [{"toolName": "refund", "arguments": "{}"}]});

    for (submission, named) in [(refund(), "pause"), (json!({"pause": suspension}), "gateway")] {
        let reply = scene.app.agent().submits(submission.with(json!({"thread": "t-9"}))).await;
        reply.problem(422)["detail"].text().assert_contains(named);
    }
}

#[tokio::test]
async fn the_rejection_is_sent_before_pause_ttl_is_over() {
    let scene = Scene::start_with(Genie, &[], "pause_ttl = '4h'").await;

    let request = scene.pauses("ap-3").await;

    assert!(request.span("created_at", "expires_at") < chrono::TimeDelta::hours(4));
    scene.app.advance_past(request["expires_at"].time()).await;
    assert_eq!(scene.endpoint.try_number(0).await.body["decision"], "rejected");
    assert_eq!(scene.app.statuses(&request).await, ["expired"]);
}

#[tokio::test]
async fn the_list_of_agents_leaves_out_the_gateways_secret() {
    let scene = Scene::start(BoxLangGateway).await;

    let listed = scene.app.api("ops").gets("/agents").await.text;

    listed.assert_contains("boxlang");
    listed.assert_lacks(GATEWAY_SECRET);
}
