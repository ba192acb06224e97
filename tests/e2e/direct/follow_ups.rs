//! A resumed run that pauses again.

use super::*;
use crate::stand_in::slack::Slack;

/// The frameworks whose reply can hold the next pause.
const RUNNING: [Kind; 3] = [Laravel, AnviaStudio, LangGraph];

fn context() -> Value {
    json!({"thread": "conv-42", "run": "run-7", "tenant": "acme", "requested_by": MIA})
}

async fn pending(scene: &Scene) -> Vec<Value> {
    scene.app.api("auditor").lists("/requests?status=pending").await
}

/// Approves a first pause, after which the run pauses on `p-2`.
async fn resumes_into_a_pause(scene: &Scene) -> Request {
    scene.endpoint.pauses_again_on("p-2");
    let first = scene.pauses_with("p-1", context()).await;
    scene.app.api(OTTO).approves(&first).await
}

async fn follow_up(scene: &Scene) -> Request {
    Request(eventually("the next request", async || pending(scene).await.pop()).await)
}

/// The application's own listener reports the pause `p-2`.
async fn reports(scene: &Scene, extra: Value) -> Reply {
    let submission = context().with(json!({"pause": scene.endpoint.kind.pause("p-2")}));
    scene.app.agent().submits(submission.with(extra)).await
}

#[tokio::test]
async fn the_next_pause_opens_a_request_that_keeps_the_context() {
    against(&[Laravel, AnviaStudio, LangGraph, AgUi], async |kind| {
        let scene = Scene::start(kind).await;

        let first = resumes_into_a_pause(&scene).await;

        let next = follow_up(&scene).await;
        next.assert_has(context());
        next.only_call().assert_has(json!({"tool": "refund", "status": "pending"}));
        scene.ends_as(&first, "delivered").await;
        scene.assert_counts(1, 1);
        let own = scene.app.api(MIA).tries_to_approve(&next).await;
        assert_eq!(own.problem(403)["code"], "own_request");
        scene.app.api(OTTO).approves(&next).await;
        scene.ends_as(&next, "delivered").await;
        scene.assert_counts(2, 2);
        assert!(pending(&scene).await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn an_inherited_thread_stays_masked_when_the_next_pause_lacks_the_secret() {
    let (scene, secret) = (Scene::start(Laravel).await, "tok-51c8e7f2a9");
    scene.endpoint.pauses_again_on("p-2");
    let mut pause = scene.endpoint.pauses("p-1");
    pause["approvals"][0]["arguments"]["token"] = secret.into();
    let thread = format!("job-{secret}");

    let first = scene.app.agent().asks(json!({"pause": pause, "thread": thread})).await;
    scene.app.api(OTTO).approves(&first).await;

    let next = follow_up(&scene).await;
    assert_eq!(next["thread"], "job-[hidden]");
    assert_eq!(scene.app.agent().reads(&next).await["thread"], thread);
    scene.app.api("auditor").gets("/audit").await.text.assert_lacks(secret);
}

#[tokio::test]
async fn a_webhook_after_the_reply_makes_no_second_request() {
    against(&RUNNING, async |kind| {
        let scene = Scene::start(kind).await;
        resumes_into_a_pause(&scene).await;
        let next = follow_up(&scene).await;

        assert_eq!(reports(&scene, json!({})).await.json(200)["id"], next.id());

        assert_eq!(pending(&scene).await.len(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_webhook_before_the_reply_makes_no_second_request() {
    against(&RUNNING, async |kind| {
        let scene = Scene::start(kind).await;
        scene.endpoint.suffers(Fault::Hangs);
        let first = resumes_into_a_pause(&scene).await;
        scene.endpoint.try_number(0).await;

        let reported = Request(reports(&scene, json!({})).await.json(201));
        scene.app.api(OTTO).approves(&reported).await;
        scene.endpoint.release();

        scene.ends_as(&first, "delivered").await;
        scene.ends_as(&reported, "delivered").await;
        assert_eq!(scene.app.api("auditor").lists("/requests").await.len(), 2);
        scene.assert_counts(2, 2);
    })
    .await;
}

#[tokio::test]
async fn a_pause_is_the_same_only_in_its_tenant_thread_ids_and_arguments() {
    let scene = Scene::start(Laravel).await;
    let first = reports(&scene, json!({})).await.json(201);
    let mut dearer = Laravel.pause("p-2");
    dearer["approvals"][0]["arguments"]["amount"] = 9000.into();
    let mut other_tool = Laravel.pause("p-2");
    other_tool["approvals"][0]["tool"] = "charge".into();

    let as_event = Laravel.pause("p-2").with(json!({"type": "tool_approval_request", "id": "e-1"}));
    assert_eq!(reports(&scene, json!({"pause": as_event})).await.json(200)["id"], first["id"]);
    assert_eq!(reports(&scene, json!({"tenant": null})).await.json(200)["id"], first["id"]);
    for other in [
        json!({"thread": "conv-43"}),
        json!({"tenant": "globex"}),
        json!({"pause": Laravel.pause("p-3")}),
        json!({"pause": dearer}),
        json!({"pause": other_tool}),
    ] {
        assert_eq!(reports(&scene, other.clone()).await.status, 201, "{other}");
    }
}

#[tokio::test]
async fn a_chain_of_pauses_that_policy_allows_runs_to_its_end() {
    let allow = "[[rules]]\nname = 'all'\ntools = ['refund']\nverdict = 'allow'";
    let scene = Scene::start_with(AnviaStudio, &[], allow).await;
    ["p-2", "p-3"].iter().for_each(|id| scene.endpoint.pauses_again_on(id));

    scene.pauses("p-1").await;

    assert_eq!(scene.endpoint.try_number(2).await.body["interactionId"], "p-3");
    scene.assert_counts(3, 3);
}

#[tokio::test]
async fn a_newer_pause_in_laravels_409_is_asked_about_and_not_approved() {
    let scene = Scene::start(Laravel).await;
    let stale = scene.pauses_with("p-1", context()).await;
    scene.endpoint.forgets("p-1");
    scene.endpoint.pauses("p-2");

    scene.app.api(OTTO).approves(&stale).await;

    scene.ends_as(&stale, "unknown").await;
    follow_up(&scene).await.assert_has(context().with(json!({"calls": [{"id": "p-2"}]})));
    scene.assert_counts(1, 0);
}

#[tokio::test]
async fn a_next_pause_that_is_refused_is_reported_in_the_thread() {
    let chat = Slack::start().await.chat();
    let scene = Scene::start_with(Laravel, std::slice::from_ref(&chat), "").await;
    scene.endpoint.pauses_again_on("*");
    let request = scene.pauses("p-1").await;
    let card = chat.next_card().await;

    scene.app.api(OTTO).approves(&request).await;

    let reply = chat.next_message().await;
    assert_eq!(reply.thread, card.posted.thread);
    reply.page.text.assert_says("paused again");
    scene.ends_as(&request, "delivered").await;
    assert!(pending(&scene).await.is_empty());
}

/// Approves a pause whose resume gets this reply, and returns the delivery once it has ended.
async fn is_answered(scene: &Scene, reply: String, status: &str) -> Value {
    scene.endpoint.replies_with(reply);
    scene.ends_as(&scene.approved("p-1").await, status).await
}

/// A reply that pauses on `p-2`, with this JSON as the call's `amount`.
fn pausing_with(kind: Kind, amount: &str) -> String {
    let pause = kind.pause("p-2");
    let reply = if kind == LangGraph { json!({"__interrupt__": pause}) } else { pause };
    reply.to_string().replacen(r#""amount":"#, &format!(r#""amount":{amount},"was":"#), 1)
}

fn too_deep() -> String {
    "[".repeat(100) + &"]".repeat(100)
}

#[tokio::test]
async fn a_next_pause_is_held_to_the_limits_of_a_submission_and_its_refusal_is_on_record() {
    against(&RUNNING, async |kind| {
        for (amount, cause) in [
            (format!("\"{}\"", "9".repeat(5000)), "limits.body_bytes is 5000"),
            (too_deep(), "deeper than 64"),
            (r#"1,"amount":2"#.to_owned(), "\"amount\" appears twice"),
        ] {
            let scene = Scene::start_with(kind, &[], "[limits]\nbody_bytes = 5000").await;

            let delivery = is_answered(&scene, pausing_with(kind, &amount), "delivered").await;

            delivery["error"].text().assert_contains(cause);
            let rows = scene.app.api("auditor").lists("/audit?event=delivered").await;
            assert_eq!(rows[0]["detail"]["error"], delivery["error"]);
            assert!(pending(&scene).await.is_empty());
        }
    })
    .await;
}

#[tokio::test]
async fn a_reply_that_may_hide_a_pause_is_unknown() {
    let whole = pausing_with(LangGraph, "1");
    for (reply, cause) in [
        (whole.replacen('{', r#"{"__interrupt__":[],"#, 1), "duplicate field `__interrupt__`"),
        (whole[..whole.len() - 1].to_owned(), "EOF"),
        (" ".repeat(16 << 20) + &whole, "over the limit of 16777216 bytes"),
    ] {
        let scene = Scene::start(LangGraph).await;

        is_answered(&scene, reply, "unknown").await["error"].text().assert_contains(cause);

        scene.assert_counts(1, 1);
    }
}

#[tokio::test]
async fn the_conversation_around_a_pause_may_be_large_deep_and_ambiguous() {
    let scene = Scene::start(LangGraph).await;
    let rest = format!(r#"{{"a":{},"a":[{}0],"#, too_deep(), "0,".repeat(1 << 20));

    // There are more large replies here than sayso reads at once.
    for id in ["a", "b", "c"] {
        let reply = pausing_with(LangGraph, "1").replacen('{', &rest, 1);
        scene.endpoint.replies_with(format!("\u{FEFF}{reply}"));
        let delivery = scene.ends_as(&scene.approved(id).await, "delivered").await;
        assert!(delivery["error"].is_null(), "{delivery}");
    }

    assert_eq!(pending(&scene).await.len(), 3);
}

#[tokio::test]
async fn an_erased_pause_is_no_longer_recognised() {
    let scene = Scene::start_with(Laravel, &[], "[audit]\nerase_payloads_after = '30d'").await;
    let first = scene.pauses_with("p-2", context().with(json!({"state": 1}))).await;
    assert_eq!(reports(&scene, json!({})).await.json(200)["id"], first.id());
    scene.app.api(OTTO).rejects(&first).await;
    scene.ends_as(&first, "delivered").await;

    scene.app.advance(days(30)).await;
    let erased = async || scene.app.agent().reads(&first).await["state"].is_null().then_some(());
    scene.app.fast_forward(seconds(2), eventually("the erasure", erased)).await;

    assert_ne!(reports(&scene, json!({})).await.json(201)["id"], first.id());
}
