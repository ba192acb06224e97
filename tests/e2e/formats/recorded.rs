//! A `resume` is the same value that the real framework was seen to accept.

use super::*;

#[tokio::test]
async fn a_resume_equals_the_recorded_one() {
    let app = Sayso::start_with(AGENTS).await;
    let approve = &json!({"action": "approve"});
    let arguments = refund_arguments().with(json!({"amount": 20.0}));
    let edit = &json!({"action": "edit", "arguments": arguments});

    for (agent, pause, decision, resume, part) in [
        ("langchain", "batched.pause", approve, "batched.resume.approve_reject", ""),
        ("langchain", "per_call.pause", edit, "per_call.resume.edit_reject", ""),
        ("pydantic-ai", "pause", approve, "resume.approve_reject", ""),
        ("pydantic-ai", "pause", edit, "resume.edit_reject", ""),
        ("vercel-ai", "pause.content_parts", approve, "resume.approve_reject.model_messages", "/3"),
        ("vercel-ai", "pause.ui_message", approve, "resume.approve_reject.ui_messages", "/1"),
    ] {
        let request = pauses_with(&app, agent, &recording(&format!("{agent}/{pause}"))).await;

        let decided = decides_refund(&app, &request, decision.clone()).await;

        let rejected = decided["calls"].items().iter().find(|call| call["status"] == "rejected");
        let message = rejected.expect("a rejected call")["message"].to_string();
        let recorded = recording(&format!("{agent}/{resume}")).to_string();
        let recorded = recorded.replace(r#""Keep that file.""#, &message);
        let mut recorded: Value = serde_json::from_str(&recorded).expect("JSON");
        if agent == "pydantic-ai" {
            recorded["answered_by"] = json!({"call_refund": OTTO, "call_delete": OTTO});
        }
        assert_eq!(Some(&decided["resume"]), recorded.pointer(part), "{agent}/{resume}");
    }
}

#[tokio::test]
async fn anvias_answers_are_those_that_studio_took() {
    let app = Sayso::start_with(AGENTS).await;
    let steps = recording("anvia/studio");
    let mut answered = 0;

    for pair in steps.items().windows(2).filter(|pair| pair[1]["status"] == 200) {
        let (pause, body) = (&pair[0]["reply"], &pair[1]["request"]["body"]);
        if pause["interaction"].is_null() || body["interactionId"] != pause["interaction"]["id"] {
            continue;
        }
        let request = pauses_with(&app, "anvia", pause).await;
        let mut expected = body["response"].clone();
        if expected["approved"] == true {
            app.api(OTTO).approves(&request).await;
        } else {
            expected["reason"] =
                app.api(OTTO).rejects(&request).await.only_call()["message"].clone();
        }

        assert_eq!(app.agent_named("anvia").reads(&request).await["resume"], expected);
        answered += 1;
    }
    assert_eq!(answered, 3);
}
