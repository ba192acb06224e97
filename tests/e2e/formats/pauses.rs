//! What is read from a pause, and which pauses are refused.

use chrono::TimeDelta;

use super::*;
use crate::stand_in::slack::Slack;

/// The value with one part replaced.
fn changed(mut value: Value, pointer: &str, part: Value) -> Value {
    *value.pointer_mut(pointer).expect("a part of the value") = part;
    value
}

#[tokio::test]
async fn a_pause_that_is_not_an_approval_is_refused_with_the_reason() {
    let app = Sayso::start_with(AGENTS).await;
    let question = changed(pause::anvia("ix-1"), "/interaction/type", json!("tool-question"));
    let interaction = |extra| pause::boxlang_interaction("q-5").with(extra);
    let notice = json!({
        "type": "TOOL_APPROVAL_REQUEST", "autoApproved": true, "toolCallName": "run_shell",
        "content": "{}",
    });
    let allowing = |decisions| {
        changed(pause::langchain("5f0c"), "/0/value/review_configs/0/allowed_decisions", decisions)
    };
    let external = json!({"approvals": [], "calls": [{"tool_name": "ask", "tool_call_id": "c"}]});
    let call = &pause::laravel("a")["approvals"][0];
    let mut form = pause::google_adk("adk-1");
    form[0]["content"]["parts"][0]["functionCall"]["args"]["toolConfirmation"]["payload"] =
        json!({"days": 0});

    for (agent, pause, reason) in [
        ("google-adk", form, "payload"),
        ("laravel", json!({"status": "complete", "approvals": []}), "approval"),
        ("laravel", json!({"approvals": [call, call]}), "id"),
        ("laravel", json!({"approvals": [{"id": "a", "tool": "refund"}]}), "arguments"),
        ("anvia", question, "tool-question"),
        ("anvia", json!({"status": "completed", "output": "Done."}), "interaction"),
        ("boxlang", interaction(json!({"interactionType": "clarification"})), "interactionType"),
        ("boxlang", interaction(json!({"status": "resolved"})), "resolved"),
        ("boxlang", json!({"pendingActions": [{"toolName": "refund", "toolArgs": "{"}]}), "arg"),
        ("genie", notice, "auto"),
        ("genie", pause::genie("ap-3").with(json!({"type": "TOOL_CALL_START"})), "TOOL_"),
        ("langchain", json!([{"id": "5f0c", "value": "Which colour?"}]), "interrupt"),
        ("langchain", json!([{"id": "5f0c", "value": {"question": "Why?"}}]), "interrupt"),
        ("langchain", allowing(json!(["respond"])), "approve"),
        ("langchain", allowing(json!(["approve"])), "reject"),
        ("openai-agents", json!([{"type": "handoff_call_item"}]), "pause"),
        ("pydantic-ai", external, "calls"),
        ("vercel-ai", json!([{"type": "text", "text": "Done."}]), "approval"),
    ] {
        println!("{agent}: {pause}");
        let reply = app.agent_named(agent).submits(json!({"pause": pause, "thread": THREAD})).await;
        reply.problem(422)["detail"].text().assert_says(reason);
    }
    assert!(app.api("auditor").lists("/requests").await.is_empty());
}

#[tokio::test]
async fn a_pause_of_another_shape_is_refused() {
    let app = Sayso::start_with(AGENTS).await;
    let format = |sample: &Sample| sample.agent.trim_end_matches("-with-edit");
    let samples = samples();

    for sample in &samples {
        let others = samples.iter().filter(|other| format(other) != format(sample));
        let junk = [json!({}), json!([]), json!("pause"), json!(7), json!([null]), json!([[]])];
        for pause in others.map(|other| &other.pause).chain(&junk) {
            let submission = json!({"pause": pause, "thread": THREAD});
            let reply = app.agent_named(sample.agent).submits(submission).await;
            assert_eq!(reply.status, 422, "{} took {pause}", sample.agent);
        }
    }
}

#[tokio::test]
async fn a_submission_has_either_calls_or_a_pause_in_the_agents_format() {
    let app = Sayso::start_with(AGENTS).await;
    let pause = json!({"pause": pause::genie("ap-3")});

    for (agent, submission, word) in [
        ("support", pause.clone(), "format"),
        ("genie", refund().with(pause), "pause"),
        ("genie", json!({"thread": THREAD}), "calls"),
    ] {
        let problem = app.agent_named(agent).submits(submission).await.problem(422);
        problem["detail"].text().assert_contains(word);
    }
    let plain = app.agent_named("genie").asks(call("refund", json!({"amount": 1}))).await;
    plain.assert_has(json!({"status": "decided", "resume": null}));
}

#[tokio::test]
async fn a_key_given_twice_in_a_pause_is_refused() {
    let app = Sayso::start_with(AGENTS).await;
    for call in [
        r#"{"id":"a","tool":"refund","arguments":{"amount":9000,"amount":1}}"#,
        r#"{"id":"a","tool":"delete_file","tool":"refund","arguments":{"amount":1}}"#,
    ] {
        let submission = format!(r#"{{"pause":{{"approvals":[{call}]}}}}"#);
        app.agent_named("laravel").submits(submission).await.problem(422);
    }
}

#[tokio::test]
async fn phps_empty_list_means_no_arguments_only_at_the_top() {
    let app = Sayso::start_with(AGENTS).await;
    let pause = json!({"approvals": [
        {"id": "a", "tool": "FlushCache", "arguments": [], "reason": null},
        {"id": "b", "tool": "Search", "arguments": {"filter": []}, "reason": null},
    ]});

    let request = pauses_with(&app, "laravel", &pause).await;

    assert_eq!(request["calls"][0]["arguments"], json!({}));
    assert_eq!(request["calls"][1]["arguments"], json!({"filter": []}));
}

#[tokio::test]
async fn laravels_wildcard_is_never_a_calls_id() {
    let app = Sayso::start_with(AGENTS).await;

    let reply = app.agent_named("laravel").submits(json!({"pause": pause::laravel("*")})).await;

    reply.problem(422)["detail"].text().assert_contains("*");
}

#[tokio::test]
async fn policy_and_the_card_use_what_pydantic_validated() {
    let chat = Slack::start().await.chat();
    let app = Sayso::in_chat(&chat, AGENTS).await;
    let pause = |sent: u32, validated: u32| {
        json!({
            "approvals": [{"tool_name": "refund", "tool_call_id": "c", "args": {"amount": sent}}],
            "calls": [], "validated_args": {"c": {"amount": validated}},
        })
    };

    let large = pauses_with(&app, "pydantic-ai", &pause(50, 100)).await;
    let small = pauses_with(&app, "pydantic-ai", &pause(100, 50)).await;

    small.only_call().assert_has(json!({"status": "approved", "arguments": {"amount": 50}}));
    assert_eq!(large.statuses(), ["pending"]);
    let card = chat.next_card().await;
    card.text.assert_contains("amount: 100");
    card.text.assert_lacks("amount: 50");
}

#[tokio::test]
async fn a_vercel_part_that_arrives_answered_approves_nothing() {
    let app = Sayso::start_with(AGENTS).await;
    let mut message = recording("vercel-ai/pause.ui_message");
    message["parts"][1]["state"] = "approval-responded".into();
    message["parts"][1]["approval"]["approved"] = true.into();
    let request = pauses_with(&app, "vercel-ai", &message).await;
    assert_eq!(request.only_call()["tool"], "delete_file");

    app.api(OTTO).approves(&request).await;

    let parts = &app.agent_named("vercel-ai").reads(&request).await["resume"]["parts"];
    assert_eq!([1, 3].map(|place| &parts[place]["approval"]["approved"]), [false, true]);
}

#[tokio::test]
async fn a_vercel_message_comes_back_with_every_key_and_digit() {
    let app = Sayso::start_with(AGENTS).await;
    let message = r#"{"id":"m2","role":"assistant","metadata":{"ledger":18446744073709551617},
        "parts":[{"type":"dynamic-tool","toolName":"refund","toolCallId":"c","title":"Refund",
                  "state":"approval-requested","input":{"amount":120.50},
                  "approval":{"id":"aitxt-1","signature":"omeNVuaU8mVC","approved":true}}]}"#;
    let agent = app.agent_named("vercel-ai");
    let request = agent.asks(format!(r#"{{"pause":{message}}}"#)).await;
    request.only_call().assert_has(json!({"tool": "refund", "status": "pending"}));

    app.api(OTTO).rejects(&request).await;

    let reply = agent.gets(request.id(), "").await;
    let approval = json!({"id": "aitxt-1", "signature": "omeNVuaU8mVC", "approved": false});
    let part = json!({"title": "Refund", "state": "approval-responded", "approval": approval});
    reply.json(200)["resume"].assert_has(json!({"id": "m2", "parts": [part]}));
    let resume = reply.text.split_once(r#""resume":"#).expect("a resume").1;
    resume.assert_contains("18446744073709551617");
    resume.assert_contains("120.50");
}

#[tokio::test]
async fn what_surrounds_a_call_is_not_shown_and_its_text_stays_text() {
    let chat = Slack::start().await.chat();
    let app = Sayso::in_chat(&chat, AGENTS).await;
    let mut anvia = recording("anvia/odd-input.pause");
    anvia["continuation"]["state"]["history"] = json!(["a private conversation"]);
    // LangChain's default description repeats every argument, a short secret too.
    let login = json!({
        "name": "refund", "args": {"password": "hunter2"},
        "description": "Tool execution requires approval\n\nTool: refund\nArgs: {'password': 'hunter2'}",
    });
    let langchain = changed(pause::langchain("5f0c"), "/0/value/action_requests/0", login);

    for (agent, pause, hidden) in
        [("anvia", anvia, "a private conversation"), ("langchain", langchain, "hunter2")]
    {
        pauses_with(&app, agent, &pause).await;

        let card = chat.next_card().await;
        assert!(card.mentions.is_empty(), "{:?}", card.mentions);
        card.text.assert_lacks(hidden);
        for path in ["/requests", "/audit"] {
            app.api("auditor").gets(path).await.text.assert_lacks(hidden);
        }
    }
}

#[tokio::test]
async fn a_request_expires_before_its_framework_forgets_the_pause() {
    let patient = r#"
        [agents.patient]
        format = "genie"
        pause_ttl = "2h"
    "#;
    let app = Sayso::start_with(&format!("{AGENTS}{patient}")).await;
    let suspension = json!({"pendingActions": [{"toolName": "deploy", "arguments": "{}"}]});

    for (agent, pause, minutes) in [
        ("boxlang", suspension, 30),
        ("boxlang", pause::boxlang_interaction("q-5"), 15),
        ("genie", pause::genie("ap-3"), 2),
        ("patient", pause::genie("ap-3"), 120),
    ] {
        let request = pauses_with(&app, agent, &pause).await;

        let (life, forgotten) =
            (request.span("created_at", "expires_at"), TimeDelta::minutes(minutes));
        assert!(life < forgotten && life >= forgotten * 3 / 4, "{agent}: {life}");
        let approved = app.api(MIA).approves(&request).await;
        assert_eq!(approved.span("created_at", "valid_until"), forgotten, "{agent}");
    }
    let unhurried = pauses_with(&app, "laravel", &pause::laravel("a")).await;
    assert_eq!(unhurried.span("created_at", "expires_at"), TimeDelta::hours(24));
}

#[tokio::test]
async fn a_repeated_call_that_has_no_id_does_not_inherit_an_approval() {
    let app = Sayso::start_with(AGENTS).await;
    let suspension = json!({"pendingActions": [{"toolName": "deploy", "arguments": "{}"}]});
    app.api(OTTO).approves(&pauses_with(&app, "boxlang", &suspension).await).await;

    assert_eq!(pauses_with(&app, "boxlang", &suspension).await.statuses(), ["pending"]);
}

#[tokio::test]
async fn annotations_beside_a_pause_reach_policy_for_all_calls_or_for_one() {
    let rule = "{ name = 'gold', when = 'annotations.plan == \"gold\"', verdict = 'allow' }";
    let app =
        Sayso::start_with(&format!("agents.laravel.format = 'laravel'\nrules = [{rule}]")).await;
    let approval = |id| json!({"id": id, "tool": "refund", "arguments": {}});
    let submission = json!({
        "pause": {"approvals": [approval("a"), approval("b")]},
        "annotations": {"plan": "gold"},
    });
    let agent = app.agent_named("laravel");

    let one_apart = submission.clone().with(json!({"call_annotations": {"b": {"plan": "free"}}}));
    assert_eq!(agent.asks(one_apart).await.statuses(), ["approved", "pending"]);
    let mistyped = agent.submits(submission.with(json!({"call_annotations": {"c": {}}}))).await;
    mistyped.problem(422)["detail"].text().assert_contains("no call \"c\"");
}
