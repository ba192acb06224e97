//! Each endpoint's body, and when it is sent again.

use super::*;

/// The frameworks that are known to refuse or ignore a repeated resume.
const GUARDED: [Kind; 4] = [AnviaStudio, BoxLangGateway, Genie, LangGraph];

#[tokio::test]
async fn an_approval_runs_the_tool_once_and_nothing_else_does() {
    // One at a time, because the scenes of a test share its clock.
    for kind in ALL {
        let scene = Scene::start(kind).await;
        let otto = scene.app.api(OTTO);

        let approved = scene.pauses("p-1").await;
        let approval = json!({"rest": {"action": "approve", "comment": "Go ahead"}});
        otto.decides(&approved, approval).await.json(200);
        scene.ends_as(&approved, "delivered").await;
        let rejected = otto.rejects(&scene.pauses("p-2").await).await;
        scene.ends_as(&rejected, "delivered").await;
        let expired = scene.pauses_with("p-3", json!({"expires_in": 3600})).await;
        scene.app.advance(hours(1)).await;
        let expired = scene.app.agent().awaits(&expired, "delivery", "delivered").await;

        let refusal =
            |request: &Request| Verdict::Refuse(request.only_call()["message"].text().to_owned());
        let expected = [Verdict::Run, refusal(&rejected), refusal(&expired)];
        assert_eq!(scene.endpoint.verdicts(), expected, "{kind:?}");
        scene.assert_counts(3, 1);
        assert_eq!(scene.app.history(&approved).await, ["requested", "approved", "delivered"]);
        let records = scene.app.log() + &scene.app.api("auditor").gets("/audit").await.text;
        [API_KEY, GATEWAY_SECRET].iter().for_each(|secret| records.assert_lacks(secret));
    }
}

#[tokio::test]
async fn a_connection_that_was_never_made_is_tried_again() {
    against(&ALL, async |kind| {
        let scene = Scene::with_endpoint_down(kind, &[], "").await;
        let request = scene.approved("p-1").await;
        let failed_once = async || {
            let delivery = scene.app.agent().reads(&request).await["delivery"].clone();
            delivery["error"].is_string().then_some(delivery)
        };
        assert_eq!(eventually("a failed try", failed_once).await["status"], "pending");

        scene.endpoint.listen();

        scene.ends_as(&request, "delivered").await;
        scene.assert_counts(1, 1);
    })
    .await;
}

#[tokio::test]
async fn an_endpoint_that_refuses_repeats_is_tried_again_after_an_error() {
    against(&GUARDED, async |kind| {
        let scene = Scene::start(kind).await;
        scene.endpoint.suffers(Fault::Refuses(500));

        scene.ends_as(&scene.approved("p-1").await, "delivered").await;

        scene.assert_counts(2, 1);
    })
    .await;
}

#[tokio::test]
async fn a_refused_repeat_shows_that_the_first_try_arrived() {
    against(&[BoxLangGateway, Genie, LangGraph], async |kind| {
        let scene = Scene::start_with(kind, &[], "resume_timeout = '2s'").await;
        scene.endpoint.suffers(Fault::Hangs);

        scene.ends_as(&scene.approved("p-1").await, "delivered").await;

        a_quiet_moment().await;
        scene.assert_counts(2, 1);
    })
    .await;
}

#[tokio::test]
async fn studio_runs_the_tool_once_when_its_model_fails() {
    let scene = Scene::start(AnviaStudio).await;
    scene.endpoint.suffers(Fault::FailsAfterwards);

    scene.ends_as(&scene.approved("p-1").await, "unknown").await;

    scene.assert_counts(2, 1);
}

#[tokio::test]
async fn a_pause_that_someone_else_answered_is_not_called_delivered() {
    against(&[Laravel, AnviaStudio, BoxLangGateway, Genie], async |kind| {
        let scene = Scene::start(kind).await;
        let request = scene.pauses("p-1").await;
        scene.endpoint.is_answered_elsewhere("p-1");

        scene.app.api(OTTO).rejects(&request).await;

        scene.ends_as(&request, "unknown").await;
        scene.assert_counts(1, 0);
    })
    .await;
}

#[tokio::test]
async fn a_pause_that_the_framework_has_forgotten_fails_at_once() {
    against(&GUARDED, async |kind| {
        let scene = Scene::start(kind).await;
        let request = scene.pauses("p-1").await;
        scene.endpoint.forgets("p-1");

        scene.app.api(OTTO).approves(&request).await;

        scene.ends_as(&request, "failed").await["error"].text().assert_contains("404");
        scene.assert_counts(1, 0);
    })
    .await;
}

#[tokio::test]
async fn a_try_that_was_turned_away_can_be_sent_again_without_force() {
    let scene = Scene::start(Laravel).await;
    for (round, status) in [401, 419, 422].into_iter().enumerate() {
        scene.endpoint.suffers(Fault::Refuses(status));
        let request = scene.approved(&format!("p-{status}")).await;
        let delivery = scene.ends_as(&request, "failed").await;
        delivery["error"].text().assert_contains(&status.to_string());

        scene.retries(&request, json!({})).await.json(200);

        scene.ends_as(&request, "delivered").await;
        assert_eq!(scene.endpoint.executions(), round + 1);
    }
}

#[tokio::test]
async fn each_try_at_the_boxlang_gateway_is_signed_afresh() {
    let body = r#"{"decision":"approve","decidedBy":"U42"}"#;
    assert_eq!(
        gateway_signature("demo-secret", "1800000000", "n-7f3a", body),
        "f7835438170e4fbe710506649284e14b191119106ec15b959c95c1002d37abef"
    );
    let scene = Scene::start(BoxLangGateway).await;
    // The first retry can come within the same second.
    (0..2).for_each(|_| scene.endpoint.suffers(Fault::Refuses(500)));

    scene.ends_as(&scene.approved("q-5").await, "delivered").await;

    let [first, second, third] = &scene.endpoint.tries()[..] else { panic!("not three tries") };
    assert_ne!(first.header("x-nonce"), second.header("x-nonce"));
    assert_ne!(first.header("x-timestamp"), third.header("x-timestamp"));
    third.body.assert_has(json!({"decision": "approve", "decidedBy": OTTO}));
}

#[tokio::test]
async fn the_boxlang_gateway_is_given_up_once_its_request_is_too_old() {
    let scene = Scene::start(BoxLangGateway).await;
    scene.endpoint.suffers(Fault::Refuses(410));

    scene.ends_as(&scene.approved("q-5").await, "failed").await;

    scene.assert_counts(1, 0);
}

#[tokio::test]
async fn a_busy_langgraph_thread_is_tried_again() {
    let scene = Scene::start(LangGraph).await;
    scene.endpoint.suffers(Fault::Refuses(409));

    scene.ends_as(&scene.approved("p-1").await, "delivered").await;

    scene.assert_counts(2, 1);
}

#[tokio::test]
async fn a_thread_has_one_resume_in_flight_and_holds_up_no_other() {
    let scene = Scene::start(Laravel).await;
    scene.endpoint.suffers(Fault::Hangs);
    let first = scene.approved("conv-1").await;
    scene.endpoint.try_number(0).await;

    let second = scene.pauses_with("p-2", json!({"thread": "conv-1"})).await;
    scene.app.api(OTTO).approves(&second).await;
    scene.ends_as(&scene.approved("conv-2").await, "delivered").await;
    a_quiet_moment().await;
    scene.assert_counts(2, 2);
    scene.endpoint.release();

    scene.ends_as(&first, "delivered").await;
    scene.ends_as(&second, "delivered").await;
    let paths: Vec<_> = scene.endpoint.tries().into_iter().map(|sent| sent.path).collect();
    assert_eq!(paths, ["/chat/conv-1", "/chat/conv-2", "/chat/conv-1"]);
}

#[tokio::test]
async fn an_approval_withdrawn_while_the_endpoint_is_down_arrives_as_a_rejection() {
    let scene = Scene::with_endpoint_down(Laravel, &[], "").await;
    let request = scene.approved("p-1").await;
    let failed_once =
        async || scene.app.agent().reads(&request).await["delivery"]["error"].as_str().map(drop);
    eventually("a failed try", failed_once).await;

    scene.app.api("ops").cancels(&request).await.json(200);
    scene.endpoint.listen();

    scene.ends_as(&request, "delivered").await;
    scene.assert_counts(1, 0);
}
