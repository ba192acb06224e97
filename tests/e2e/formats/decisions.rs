//! Every kind of decision, in every format.

use super::*;
use crate::stand_in::slack::Slack;

#[tokio::test]
async fn an_approval_runs_every_call_whatever_the_comment() {
    let app = Sayso::start_with(AGENTS).await;
    for sample in samples() {
        let request = sample.submit(&app, json!({})).await;
        request.assert_has(json!({"status": "pending", "calls": sample.calls, "resume": null}));

        let approval = json!({"rest": {"action": "approve", "comment": "Go ahead"}});
        let shown = app.api(OTTO).decides(&request, approval).await.json(200);

        let (_, verdicts) = sample.resumed(&app, &request).await;
        assert_eq!(verdicts, vec![Verdict::Run; sample.calls.len()]);
        shown.assert_has(json!({"resume": null, "pause": null}));
    }
}

#[tokio::test]
async fn every_call_that_is_not_approved_is_a_rejection_with_its_message() {
    let reject = |comment: Value| Some(json!({"rest": {"action": "reject", "comment": comment}}));
    let question = json!({"rest": {"action": "ask", "comment": "Why?"}});
    let endings = [
        (json!({}), Some(question), "rejected", "Question: \"Why?\" Answer the question"),
        (json!({}), reject("Keep that file.".into()), "rejected", "Keep that file."),
        (json!({}), reject(Value::Null), "rejected", OTTO),
        (json!({"tenant": "frozen"}), None, "rejected", "This tenant is frozen."),
        (json!({"expires_in": 3600}), None, "expired", "not run"),
    ];
    for (extra, decisions, status, words) in endings {
        let (app, mut asked) = (Sayso::start_with(AGENTS).await, Vec::new());
        for sample in samples() {
            let request = sample.submit(&app, extra.clone()).await;
            if let Some(decisions) = &decisions {
                app.api(OTTO).decides(&request, decisions.clone()).await.json(200);
            }
            asked.push((sample, request));
        }
        if status == "expired" {
            app.advance(hours(1)).await;
        }
        for (sample, request) in asked {
            let (decided, verdicts) = sample.resumed(&app, &request).await;
            let calls = decided["calls"].items();
            assert_eq!(verdicts, calls.iter().map(refusal_of).collect::<Vec<_>>());
            for call in calls {
                assert_eq!(call["status"], status);
                call["message"].text().assert_says(words);
            }
        }
    }
}

#[tokio::test]
async fn each_decision_reaches_its_own_call() {
    let app = Sayso::start_with(AGENTS).await;
    for sample in samples().into_iter().filter(|sample| sample.calls.len() == 2) {
        let request = sample.submit(&app, json!({})).await;

        app.api(OTTO).approves_call(&request, request["calls"][1]["id"].text()).await;
        assert!(app.agent_named(sample.agent).reads(&request).await["resume"].is_null());
        app.api(OTTO).rejects(&request).await;

        let (decided, verdicts) = sample.resumed(&app, &request).await;
        assert_eq!(verdicts, [refusal_of(&decided["calls"][0]), Verdict::Run]);
    }
}

#[tokio::test]
async fn an_edit_is_carried_whole_or_refused() {
    let app = Sayso::start_with(AGENTS).await;
    // BoxLang would take a bare parameter of this name for its own wrapper.
    let edited = json!({"order_id": 9_007_199_254_740_995_u64, "amount": 60, "correctedArgs": 1});
    for sample in samples() {
        let request = sample.submit(&app, json!({})).await;
        let mut expected = Vec::new();

        for call in request["calls"].items() {
            let edit = json!({call["id"].text(): {"action": "edit", "arguments": edited}});
            let reply = app.api(OTTO).decides(&request, json!({"decisions": edit})).await;
            if sample.can_edit(call) {
                reply.json(200);
                expected.push(Verdict::RunWith(edited.clone()));
            } else {
                reply.problem(422)["detail"].text().assert_says("edit");
                app.api(OTTO).approves_call(&request, call["id"].text()).await;
                expected.push(Verdict::Run);
            }
        }

        assert_eq!(sample.resumed(&app, &request).await.1, expected);
    }
}

#[tokio::test]
async fn a_stop_ends_the_run_or_is_refused() {
    let app = Sayso::start_with(AGENTS).await;
    for sample in samples() {
        let request = sample.submit(&app, json!({})).await;

        let stop = json!({"rest": {"action": "reject", "comment": "Enough."}, "stop": true});
        let reply = app.api(OTTO).decides(&request, stop).await;

        if sample.stops {
            reply.json(200);
            let (_, verdicts) = sample.resumed(&app, &request).await;
            assert!(verdicts.contains(&Verdict::Stop), "{verdicts:?}");
            assert!(!verdicts.contains(&Verdict::Run), "{verdicts:?}");
        } else {
            reply.problem(422)["detail"].text().assert_says("stop");
            assert_eq!(app.statuses(&request).await, vec!["pending"; sample.calls.len()]);
        }
    }
}

#[tokio::test]
async fn a_withdrawn_approval_resumes_as_a_rejection() {
    let app = Sayso::start_with(AGENTS).await;
    for sample in samples() {
        let request = sample.submit(&app, json!({})).await;
        app.api(OTTO).approves(&request).await;

        app.api("ops").cancels(&request).await.json(200);

        let (decided, verdicts) = sample.resumed(&app, &request).await;
        assert_eq!(decided.statuses(), vec!["withdrawn"; sample.calls.len()]);
        assert_eq!(verdicts, decided["calls"].items().iter().map(refusal_of).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn the_card_offers_only_what_the_framework_can_take() {
    let chat = Slack::start().await.chat();
    let app = Sayso::in_chat(&chat, AGENTS).await;
    for sample in samples() {
        sample.submit(&app, json!({})).await;
        let card = chat.next_card().await;

        for call in &sample.calls {
            let beside = |label| {
                let mut buttons = card.buttons.iter().filter(|button| button.label == label);
                buttons.any(|button| button.beside.contains(call["tool"].text()))
            };
            assert!(beside("Approve"));
            assert_eq!(beside("Edit"), sample.can_edit(call), "{call}");
        }
        let reject = card.button_beside(sample.calls[0]["tool"].text(), "Reject");
        let form = chat.person(OTTO).opens(&reject).await;
        assert_eq!(form.page.text.contains("Stop the run"), sample.stops, "{}", form.page.text);
    }
}

#[tokio::test]
async fn without_direct_the_signed_callback_holds_the_resume() {
    let app = Sayso::start_with("agents.support.format = 'genie'").await;
    let request = pauses_with(&app, "support", &pause::genie("ap-3")).await;

    app.api(OTTO).approves(&request).await;

    let expected = json!({"approvalId": "ap-3", "decision": "approved"});
    assert_eq!(app.resume.hears().await["resume"], expected);
    for path in ["/requests", &format!("/requests/{}", request.id())] {
        app.api("auditor").gets(path).await.text.assert_lacks("approvalId");
    }
}
